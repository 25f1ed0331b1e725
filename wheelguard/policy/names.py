"""Matches a project's or an extra's name against a policy's list."""

import fnmatch
from collections.abc import Iterable

from wheelguard.support.names import normalise


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Case and the choice of `-`, `_` or `.` are ignored. `*` and `?` are wildcards."""
    return any(fnmatch.fnmatchcase(normalise(name), normalise(pattern)) for pattern in patterns)
