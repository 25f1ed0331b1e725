"""Chooses a wheel's baseline among other files of its project, such as those in a folder."""

import os
from collections.abc import Collection, Sequence
from typing import Protocol, TypeVar

from packaging.version import Version

from wheelguard.engine.plan import Baseline
from wheelguard.engine.planning.local_files import named_file, wheels_below
from wheelguard.errors import UsageError
from wheelguard.model.examination import Remarks
from wheelguard.model.findings import Check
from wheelguard.model.job import WheelFile
from wheelguard.support.names import is_wheel_name
from wheelguard.support.versions import parse_version
from wheelguard.support.wording import listed
from wheelguard.wheel.names import is_source_name, split_filename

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


def _likeness(filename: str, other: str) -> tuple[bool, ...]:
    """Higher for closer tags. The first item says whether one machine could install both."""
    if not (is_wheel_name(filename) and is_wheel_name(other)):
        return (is_wheel_name(filename) == is_wheel_name(other), "-any." in other)
    (pythons, abis, platforms), (other_pythons, other_abis, other_platforms) = _tags(filename), _tags(other)
    same_machine = bool(_machines(platforms) & _machines(other_platforms))
    return (
        same_machine or "any" in platforms | other_platforms,
        same_machine,
        bool(abis & other_abis),
        bool(pythons & other_pythons),
        bool(platforms & other_platforms),
        platforms == other_platforms,
        pythons == other_pythons,
    )


def version_of(filename: str) -> Version:
    """A name with no readable version counts as the lowest."""
    return parse_version(split_filename(filename).version) or Version("0.dev0")


def can_follow(filename: str, baseline: str) -> bool:
    """An sdist may be compared with a wheel. A wheel never is with an sdist, which holds much more."""
    return is_wheel_name(baseline) or not is_wheel_name(filename)


def closest_tags(filename: str, others: Sequence[File]) -> File:
    return max(others, key=lambda other: (_likeness(filename, other.filename), other.filename))


def closest_release(filename: str, others: Sequence[File], *, or_higher: bool = True) -> File | None:
    """The closest lower version; failing that the same one, then the closest higher, as in a downgrade."""
    own = version_of(filename)
    versions = [(version_of(each.filename), each) for each in others if can_follow(filename, each.filename)]
    lower = [pair for pair in versions if pair[0] < own]
    rest = [pair for pair in versions if pair[0] == own or (or_higher and pair[0] > own)]
    if not (side := lower or rest):
        return None
    side = [pair for pair in side if _likeness(filename, pair[1].filename)[0]] or side
    nearest = (max if lower else min)(version for version, _ in side)
    return closest_tags(filename, [other for version, other in side if version == nearest])


def require_same_project(baseline: str, project: str, names: Sequence[str]) -> None:
    if names and project not in names:
        raise UsageError(
            f"The baseline {baseline} is a release of {project}, not of {listed(sorted(set(names)), 3)}.",
            "Name an earlier release of the same project.",
        )


def unrelated(baseline: str, held: Collection[str], names: Sequence[str]) -> tuple[str, ...]:
    """The problem with a baseline that holds none of the projects under examination, if it is one."""
    if held and (not names or any(name in held for name in names)):
        return ()
    lacks = f"no release of {listed(sorted(set(names)), 3)}" if held else "no wheel"
    advice = "Check the path, or leave out --baseline for a first release."
    return (f"The baseline {baseline} holds {lacks}, so nothing was compared. {advice}",)


class LocalBaseline:
    """The wheel or the folder that --baseline names."""

    def __init__(self, path: str, names: Sequence[str]) -> None:
        """`names` are the projects under examination, as far as their file names tell."""
        self._path = path
        self._projects: dict[str, list[WheelFile]] = {}
        self._named: WheelFile | None = None
        self.remarks = Remarks()
        if os.path.isdir(path):
            wheels, remarks = wheels_below(path)
            for wheel in wheels:
                self._projects.setdefault(split_filename(wheel.filename).name, []).append(wheel)
            self.remarks = Remarks(problems=remarks.problems + unrelated(path, self._projects, names))
        else:
            self._named = named_file(path, "baseline")
            if (name := split_filename(self._named.filename)).valid:
                require_same_project(path, name.name, names)

    def find(self, wheel: WheelFile) -> Baseline:
        name = split_filename(wheel.filename)
        if self._named:
            old = split_filename(self._named.filename)
            if old.valid and name.valid and old.name != name.name:
                return Baseline.skipped(f"the baseline is a release of {old.name}")
            if is_source_name(self._named.filename) and is_wheel_name(wheel.filename):
                why = f"The baseline {self._path} is an sdist, which a wheel cannot be compared with."
                return Baseline(None, Check("failed", f"{why} Name the old release's wheel."))
            return Baseline.found(self._named)
        wheels = [
            each for each in self._projects.get(name.name, ()) if can_follow(wheel.filename, each.filename)
        ]
        if not wheels:
            return Baseline.entering(f"{self._path} holds no wheel of {name.name}")
        # A folder may be its own baseline: then each wheel is compared with the one before it.
        others = [each for each in wheels if os.path.abspath(each.path) != os.path.abspath(wheel.path)]
        if found := closest_release(wheel.filename, others, or_higher=len(others) == len(wheels)):
            return Baseline.found(found)
        return Baseline.skipped(f"{self._path} holds no earlier wheel of {name.name}")
