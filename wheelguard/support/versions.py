"""Versions and tags, read without raising."""

import functools
import itertools
import re
from collections.abc import Iterable

from packaging.version import InvalidVersion, Version

from wheelguard.support.names import normalise, sdist_stem


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except (InvalidVersion, ValueError):
        return None


def identify_sdist(filename: str) -> tuple[str, Version] | None:
    """The project and version that an sdist's file name gives."""
    # Older sdists keep the hyphens of a name, and a few those of a version such as 1.0-1.
    fields = (sdist_stem(filename) or "").split("-")
    for count in (len(fields) - 2, len(fields) - 1):
        may_start_version = count > 0 and (count == len(fields) - 1 or "." in fields[count])
        if may_start_version and (version := parse_version("-".join(fields[count:]))):
            return normalise("-".join(fields[:count])), version
    return None


def same_version(first: str, second: str) -> bool:
    # Old tools wrote `_` for every `+`, `!` and `-` of a version in a file's or a folder's name.
    if re.sub(r"[+!-]", "_", first) == re.sub(r"[+!-]", "_", second):
        return True
    parsed = parse_version(first)
    return parsed is not None and parsed == parse_version(second)


@functools.lru_cache(maxsize=16)
def expand_tags(compressed: str) -> frozenset[str]:
    """`py2.py3-none-any` as its two tags."""
    parts = (part.split(".")[:32] for part in compressed.lower().split("-")[:3])
    return frozenset("-".join(tag) for tag in itertools.product(*parts))


def admits(alternatives: Iterable[str], version: str) -> bool:
    """Whether the version meets one of the specifiers. Installers ignore one that they cannot read."""
    # Not at the top: it brings in all of packaging's tag logic.
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        return any(SpecifierSet(each).contains(version, prereleases=True) for each in alternatives)
    except InvalidSpecifier:
        return True
