"""Each target holds a parser against an independent reader of the same bytes.

A target has `SEEDS`, `WORDS` for the fuzzer to splice in, and `check(data)`. That raises if an invariant
breaks, and otherwise says whether our parser accepted the input.
"""

from wheelguard.rules import all_rules

NAMES = ("archive", "framing", "record", "metadata", "requirements", "globs")


def any_error(family, faults):
    """Whether the default policy would fail a wheel with these faults. Each must have a rule."""
    return "error" in {all_rules()[f"{family}-{fault.kind}"].level for fault in faults}
