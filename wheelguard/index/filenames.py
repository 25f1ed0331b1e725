"""What a listed file's name says about it."""

import functools
import re

from packaging.version import Version

from wheelguard.support.names import normalise
from wheelguard.support.versions import expand_tags, parse_version

_SDIST = re.compile(r"(.+?)\.(?:tar\.gz|tgz|tar\.bz2|tar\.xz|tar|zip)", re.I)

# A page repeats one name, and each version, many times.
_normalise = functools.lru_cache(maxsize=4096)(normalise)
_parse_version = functools.lru_cache(maxsize=16384)(parse_version)


def is_wheel(filename: str) -> bool:
    return filename[-4:].lower() == ".whl"


def identify(filename: str) -> tuple[str, Version] | None:
    """The project and version of a wheel or an sdist. None for any file that installers ignore."""
    if is_wheel(filename):
        fields = filename.split("-")
        version = _parse_version(fields[1].replace("_", "-")) if len(fields) in (5, 6) else None
        return (_normalise(fields[0]), version) if version else None
    if not (sdist := _SDIST.fullmatch(filename[:256])):
        return None
    # Older sdists keep the hyphens of a name, and a few those of a version such as 1.0-1.
    fields = sdist[1].split("-")
    for count in (len(fields) - 2, len(fields) - 1):
        text = "-".join(fields[count:])
        if (
            count > 0
            and (count == len(fields) - 1 or "." in fields[count])
            and (version := _parse_version(text))
        ):
            return _normalise("-".join(fields[:count])), version
    return None


def tags_of(filename: str) -> frozenset[str]:
    """Each tag that a wheel's compressed tag set stands for."""
    return expand_tags("-".join(filename[:-4].split("-")[-3:]))


def build_of(filename: str) -> tuple[int, str]:
    fields = filename.split("-")
    found = re.fullmatch(r"(\d{1,30})(.*)", fields[2]) if len(fields) == 6 else None
    return (int(found[1]), found[2]) if found else (-1, "")
