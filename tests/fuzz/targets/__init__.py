"""Each target holds a parser against an independent reader of the same bytes.

A target has `SEEDS`, `WORDS` for the fuzzer to splice in, and `check(data)`. That raises if an invariant
breaks, and otherwise says whether our parser accepted the input.
"""

from wheelguard.checks.table import CATALOGUE

NAMES = (
    "archive",
    "tar",
    "framing",
    "record",
    "metadata",
    "requirements",
    "globs",
    "native",
    "texts",
    "pickles",
    "packed",
)


def any_error(findings):
    """Whether the default policy would fail a wheel with these findings. Each must have a rule."""
    return "error" in {CATALOGUE.rules[finding.rule].level for finding in findings}
