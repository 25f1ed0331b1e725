"""Names of projects and of their files."""

import fnmatch
import re
from collections.abc import Iterable

_SEPARATORS = re.compile(r"[-_.]+")


def normalise(name: str) -> str:
    """Also right for an extra. packaging's own function costs an import of all its tag logic."""
    return _SEPARATORS.sub("-", name.strip()).lower()


def is_wheel_name(filename: str) -> bool:
    return filename.lower().endswith(".whl")


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Case and the choice of `-`, `_` or `.` are ignored. `*` and `?` are wildcards."""
    return any(fnmatch.fnmatchcase(normalise(name), normalise(pattern)) for pattern in patterns)
