"""Reads one Requires-Dist line."""

import functools
import re

from packaging import requirements as pep508

from wheelguard.model.release import Requirement
from wheelguard.support.credentials import redact
from wheelguard.support.names import normalise
from wheelguard.wheel.markers import comparisons, holds, may_hold, named_extra, parse_marker

# A report repeats a line for each of its extras, so with more than these it counts under any.
_MOST_EXTRAS = 64
# A name and extras, then versions that predate PEP 440, as in `pytz (>dev)` or `numpy>=1.*`.
_LEGACY = re.compile(
    r"(?P<head>[\w.-]++\s*+(?:\[[\w.,\s-]*+\])?)\s*+\(?\s*+"
    r"(?P<versions>(?:[<>=!~]{1,3}+\s*+[\w.*+!'\"-]++[\s,]*+)++)\)?\s*+(?P<marker>;.*)?",
    re.ASCII,
)


@functools.lru_cache(maxsize=512)
def _scope(marker: str | None) -> tuple[bool, tuple[str, ...]]:
    """Whether it is required with no extra, and if not, the extras that can bring it in."""
    tree = parse_marker(marker)
    if holds(tree, lambda comparison: may_hold(comparison, "")):
        return True, ()
    tests = [each for each in comparisons(tree) if (each.operator == "==") == bool(named_extra(each))]
    # `*` is any extra, as in `extra != ""`.
    extras = {normalise(name) or "*" for each in tests if (name := named_extra(each)) is not None}
    return False, tuple(sorted(extras)) if len(extras) <= _MOST_EXTRAS else ("*",)


def _parse(text: str) -> pep508.Requirement | None:
    try:
        return pep508.Requirement(text)
    except (ValueError, SyntaxError):
        return None


def parse_requirement(text: str, line: int) -> tuple[Requirement | None, bool]:
    """The requirement, or None if it is unreadable, and whether its versions are in a legacy form."""
    parsed, legacy = _parse(text), None
    if parsed is None and (legacy := _LEGACY.fullmatch(text)):
        parsed = _parse(f"{legacy['head']} {legacy['marker'] or ''}")
    if parsed is None:
        return None, False
    marker = str(parsed.marker) if parsed.marker else None
    default, under_extras = _scope(marker)
    requirement = Requirement(
        name=normalise(parsed.name),
        extras=tuple(sorted({normalise(extra) for extra in parsed.extras})),
        specifier="".join(legacy["versions"].split()) if legacy else str(parsed.specifier),
        url=parsed.url,
        marker=marker,
        default=default,
        under_extras=under_extras,
        text=redact(text),
        line=line,
    )
    return requirement, legacy is not None
