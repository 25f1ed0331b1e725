"""The order in which a reviewer should read findings, packages and files."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, get_args

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import LEVELS, Finding
from wheelguard.model.release import Kind
from wheelguard.model.report import Result
from wheelguard.support.grouping import grouped

Tier = Literal["flagged", "exposed", "binary", "code", "tests", "data", "folded"]
TIERS: tuple[Tier, ...] = get_args(Tier)
TIER_TITLES: dict[Tier, str] = {
    "flagged": "With a finding or a caution",
    "exposed": "Where the exposure is",
    "binary": "Binaries",
    "code": "Other code",
    "tests": "Tests",
    "data": "Data and documents",
    "folded": "Folded",
}
BINARY_KINDS = frozenset({"native-library", "native-executable", "bytecode", "wasm", "pickle"})
# Text that a browser, a template engine, a compiler or an interpreter acts on.
_CODE_SUFFIXES = frozenset(
    "js mjs cjs jsx ts tsx svelte vue html htm j2 jinja jinja2 mako tmpl tpl pth start sql ipynb "
    "c cc cpp cu pyx lua pl rb php r tcl cmake".split()
)
# Types are declared there, and nothing runs them.
_DECLARATIONS = (".pyi", ".d.ts")
_TEST_PATH = re.compile(r"(?:^|/)(?:_?tests?/|(?:test_[^/]*|conftest)\.py$)|_tests?\.py$")
_VERDICTS = ("fail", "incomplete", "pass")


def urgency(finding: Finding) -> tuple[bool, int, bool, bool, bool]:
    """A sort key for findings: by level; then malware, what no review can accept, and what code newly does.

    The waived come last.
    """
    rule = CATALOGUE.rule_of(finding)
    return (
        finding.waived is not None,
        LEVELS.index(finding.level),
        not rule.means_malware,
        not rule.beyond_review,
        rule.quotes != "code",
    )


def is_told_by_exposure(finding: Finding) -> bool:
    """Whether the finding only marks a part of the exposure, so that the two are shown as one."""
    return CATALOGUE.rule_of(finding).family == "exposure" and not finding.blocks


def gravity(result: Result) -> tuple[object, ...]:
    """A sort key for packages: by verdict, by gravest finding, then those with any exposure."""
    serious = sorted(urgency(each) for each in result.findings if each.level != "note")[:1]
    return _VERDICTS.index(result.verdict), not serious, serious, not (result.exposure or result.profile)


def exposed_paths(exposure: Iterable[Exposure], holder: Callable[[str], str]) -> dict[str, list[Exposure]]:
    """Each file that the exposure points to, in its order, with what is new there."""
    return grouped(
        (path, each)
        for each in exposure
        for path in dict.fromkeys(holder(place.path) for place in each.places)
    )


def tier_by_nature(path: str, kind: Kind) -> Tier:
    """The tier of a file that nothing points to. A binary is one wherever it lies."""
    if kind in BINARY_KINDS:
        return "binary"
    if _TEST_PATH.search(path):
        return "tests"
    is_code = kind in ("python", "script") or path.rpartition(".")[2].lower() in _CODE_SUFFIXES
    return "code" if is_code and not path.endswith(_DECLARATIONS) else "data"
