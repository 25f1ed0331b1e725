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


def sdist_stem(filename: str) -> str | None:
    """The name less its suffix, if that is one which installers take for an sdist's."""
    found = re.fullmatch(r"(?is)(.+?)\.(?:tar\.gz|tgz|tar\.bz2|tar\.xz|tar|zip)", filename[:256])
    return found[1] if found else None


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Case and the choice of `-`, `_` or `.` are ignored. `*` and `?` are wildcards."""
    return any(fnmatch.fnmatchcase(normalise(name), normalise(pattern)) for pattern in patterns)


def slips(name: str) -> set[str]:
    """Two names share one of these if a letter was dropped, added, changed or moved. Not so a digit."""
    bare = normalise(name).replace("-", "")
    if not 2 < len(bare) < 100:
        return {bare}
    return {bare, *(bare[:at] + bare[at + 1 :] for at, each in enumerate(bare) if each.isalpha())}


class NamePatterns:
    """Many patterns as `matches` takes them, of which a name is tried against only a few."""

    def __init__(self, patterns: Iterable[str]) -> None:
        # By the longest part with no wildcard, which a matching name must hold.
        self._by_part: dict[str, list[tuple[int, str]]] = {}
        for position, pattern in enumerate(map(normalise, patterns)):
            part = max(re.split(r"[*?]", pattern), key=len)
            self._by_part.setdefault(part, []).append((position, pattern))
        self._sizes = {len(part) for part in self._by_part}

    def matching(self, name: str) -> list[int]:
        """The positions of the patterns that match, in order."""
        name = normalise(name)
        parts = {name[start : start + size] for size in self._sizes for start in range(len(name) - size + 1)}
        return sorted(
            position
            for part in parts
            for position, pattern in self._by_part.get(part, ())
            if pattern == name or (pattern != part and fnmatch.fnmatchcase(name, pattern))
        )
