"""Chooses a wheel's baseline among the files on this machine: a named one, a folder's, or an approved one."""

import contextlib
import os
from collections.abc import Sequence
from typing import Protocol, TypeVar

from packaging.version import Version

from wheelguard.engine.plan import NO_BASELINE, Baseline
from wheelguard.engine.planning.local_files import named_file, wheels_below
from wheelguard.errors import UsageError
from wheelguard.index.cache import Cache
from wheelguard.index.digests import has_digest, sha256_of
from wheelguard.model.approval import Approval
from wheelguard.model.examination import Remarks
from wheelguard.model.findings import Check
from wheelguard.model.job import WheelFile
from wheelguard.support.names import is_wheel_name
from wheelguard.support.versions import parse_version
from wheelguard.support.wording import listed
from wheelguard.wheel.filename import split_filename

_ARCHITECTURES = ("x86_64", "amd64", "aarch64", "arm64", "i686", "armv7l", "ppc64le", "s390x", "riscv64")
LAST_APPROVED = "the last approved release"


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
    return max(others, key=lambda other: (_likeness(filename, other.filename), other.filename))


def closest_release(filename: str, others: Sequence[File], *, or_higher: bool = True) -> File | None:
    """The closest lower version; failing that the same one, then the closest higher, as in a downgrade."""
    own = version_of(filename)
    versions = [(version_of(other.filename), other) for other in others]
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
            self.remarks = Remarks(problems=remarks.problems)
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
            return Baseline.found(self._named)
        wheels = self._projects.get(name.name, [])
        # A folder may be its own baseline: then each wheel is compared with the one before it.
        others = [each for each in wheels if os.path.abspath(each.path) != os.path.abspath(wheel.path)]
        if found := closest_release(wheel.filename, others, or_higher=len(others) == len(wheels)):
            return Baseline.found(found)
        return Baseline.skipped(f"{self._path} holds no earlier wheel of {name.name}")


def own_approval(wheel: WheelFile, approvals: Sequence[Approval]) -> Baseline | None:
    """Approved bytes are their own baseline: nothing in them is new to the reviewer."""
    with contextlib.suppress(OSError):
        sha256 = wheel.sha256 or sha256_of(wheel.path)
        if any(approval.sha256 == sha256 for approval in approvals):
            return Baseline.found(wheel, "these bytes are approved")
    return None


def last_approved(wheel: WheelFile, approvals: Sequence[Approval], *, only_lower: bool) -> Approval | None:
    own = version_of(wheel.filename)
    wheels = [each for each in approvals if is_wheel_name(each.filename)]
    return closest_release(
        wheel.filename, [each for each in wheels if not only_lower or version_of(each.filename) < own]
    )


def approved_at_hand(approval: Approval, wheel: WheelFile, cache: Cache) -> WheelFile | None:
    """The approved bytes, if they lie beside the wheel or in the cache."""
    filename, accepted = os.path.basename(approval.filename), (f"sha256:{approval.sha256}",)
    if wheel.beside:
        path = os.path.join(os.path.dirname(wheel.beside), filename)
        if os.path.isfile(path) and has_digest(path, accepted):
            return WheelFile(path=path, filename=filename, sha256=approval.sha256, beside=path)
    if cached := cache.find(approval.package, filename, (), accepted):
        return WheelFile(path=cached[0], filename=filename, sha256=approval.sha256)
    return None


def approved_baseline(wheel: WheelFile, approvals: Sequence[Approval], cache_dir: str | None) -> Baseline:
    """For a run that may not use the network."""
    if not approvals:
        return NO_BASELINE
    if itself := own_approval(wheel, approvals):
        return itself
    if not (approval := last_approved(wheel, approvals, only_lower=False)):
        return NO_BASELINE
    if file := approved_at_hand(approval, wheel, Cache(cache_dir)):
        return Baseline.found(file, LAST_APPROVED)
    cause = f"{LAST_APPROVED.capitalize()}, {approval.version}, is not on this machine."
    return Baseline(
        None, Check("failed", f"{cause} Name it with --baseline, or fetch it with --baseline previous.")
    )
