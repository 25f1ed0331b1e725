"""Picks, among a project's other wheels, the one to compare a wheel with."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from packaging.version import Version

from wheelguard.support.versions import parse_version
from wheelguard.wheel.filename import split_filename

_ARCHITECTURES = ("x86_64", "amd64", "aarch64", "arm64", "i686", "armv7l", "ppc64le", "s390x", "riscv64")


class Named(Protocol):
    @property
    def filename(self) -> str: ...


File = TypeVar("File", bound=Named)


def _tags(filename: str) -> list[set[str]]:
    """The Python, ABI and platform tags."""
    fields = ["", "", "", *filename.lower().removesuffix(".whl").split("-")]
    return [set(field.split(".")) for field in fields[-3:]]


def _machines(platforms: set[str]) -> set[tuple[str, str]]:
    """Each platform's system and architecture, which outlast a move from manylinux2014 to manylinux_2_28."""
    machines = set()
    for platform in platforms:
        system = platform.partition("_")[0].rstrip("0123456789")
        if platform.endswith("universal2"):
            machines |= {(system, "x86_64"), (system, "arm64")}
        else:
            machines.add((system, next((each for each in _ARCHITECTURES if platform.endswith(each)), "")))
    return machines


def likeness(filename: str, other: str) -> tuple[bool, ...]:
    """Higher for closer tags. The first item says whether one machine could install both."""
    (pythons, abis, platforms), (other_pythons, other_abis, other_platforms) = _tags(filename), _tags(other)
    same_machine = bool(_machines(platforms) & _machines(other_platforms))
    return (
        same_machine or "any" in platforms | other_platforms,
        same_machine,
        bool(abis & other_abis),
        bool(pythons & other_pythons),
        bool(platforms & other_platforms),
        platforms == other_platforms,
    )


def version_of(filename: str) -> Version:
    """A name with no readable version counts as the lowest."""
    return parse_version(split_filename(filename).version) or Version("0.dev0")


def closest_tags(filename: str, others: Sequence[File]) -> File:
    return max(others, key=lambda other: (likeness(filename, other.filename), other.filename))


def closest_release(filename: str, others: Sequence[File], *, or_higher: bool = True) -> File | None:
    """The closest lower version; failing that the same one, then the closest higher, as in a downgrade."""
    own = version_of(filename)
    versions = [(version_of(other.filename), other) for other in others]
    lower = [pair for pair in versions if pair[0] < own]
    rest = [pair for pair in versions if pair[0] == own or (or_higher and pair[0] > own)]
    if not (side := lower or rest):
        return None
    side = [pair for pair in side if likeness(filename, pair[1].filename)[0]] or side
    nearest = (max if lower else min)(version for version, _ in side)
    return closest_tags(filename, [other for version, other in side if version == nearest])
