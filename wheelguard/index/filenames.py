"""What a listed file's name says about it."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator

from packaging.version import Version

from wheelguard.index.listing import ListedFile
from wheelguard.support.names import is_wheel_name, normalise
from wheelguard.support.versions import expand_tags, parse_version

_SDIST = re.compile(r"(.+?)\.(?:tar\.gz|tgz|tar\.bz2|tar\.xz|tar|zip)", re.I)


@functools.lru_cache(maxsize=16384)
def identify(filename: str) -> tuple[str, Version] | None:
    """The project and version of a wheel or an sdist. None for any file that installers ignore."""
    if is_wheel_name(filename):
        fields = filename.split("-")
        version = parse_version(fields[1].replace("_", "-")) if len(fields) in (5, 6) else None
        return (normalise(fields[0]), version) if version else None
    if not (sdist := _SDIST.fullmatch(filename[:256])):
        return None
    # Older sdists keep the hyphens of a name, and a few those of a version such as 1.0-1.
    fields = sdist[1].split("-")
    for count in (len(fields) - 2, len(fields) - 1):
        text = "-".join(fields[count:])
        if (
            count > 0
            and (count == len(fields) - 1 or "." in fields[count])
            and (version := parse_version(text))
        ):
            return normalise("-".join(fields[:count])), version
    return None


def _stem(file: ListedFile) -> str:
    name = file.filename
    return name.rsplit("-", 3)[0] + "/" if name.endswith(".whl") else name


def by_release(files: Iterable[ListedFile]) -> Iterator[tuple[str, Version, list[ListedFile]]]:
    """Runs of files with one project and version. Pages list thousands, and each run is parsed only once."""
    for _, run in itertools.groupby(files, _stem):
        together = list(run)
        if identity := identify(together[0].filename):
            yield *identity, together


def maybe_of(version: Version, files: Iterable[ListedFile]) -> list[ListedFile]:
    """The files whose names hold the version's numbers, however padded. Far quicker than parsing each."""
    numbers = re.sub(r"(?:\.0)+$", "", ".".join(map(str, version.release))).split(".")
    holds = re.compile(r"[-!vV]0*" + r"\.0*".join(numbers) + r"(?:\.0+)*(?!\.?\d)").search
    return [file for file in files if holds(file.filename)]


def tags_of(filename: str) -> frozenset[str]:
    """Each tag that a wheel's compressed tag set stands for."""
    return expand_tags("-".join(filename[:-4].split("-")[-3:]))


def build_of(filename: str) -> tuple[int, str]:
    fields = filename.split("-")
    found = re.fullmatch(r"(\d{1,30})(.*)", fields[2]) if len(fields) == 6 else None
    return (int(found[1]), found[2]) if found else (-1, "")
