"""The work of one run, as planning hands it on, and the context that it is done in."""

import sys
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct

from wheelguard.engine.repositories import access_for
from wheelguard.errors import IncompleteError
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import Job, WheelFile
from wheelguard.model.lock import Lock
from wheelguard.model.policy import PackagePolicy
from wheelguard.model.request import Progress, Request
from wheelguard.policy.criteria import Criteria
from wheelguard.wheel.names import split_filename

if TYPE_CHECKING:
    from wheelguard.advisories.copy import Advisories
    from wheelguard.index.client import Session

PREVIOUS = "previous"

# Starts the run's session with the indexes, given the locks that may name some.
Connect = Callable[[Sequence[Lock]], "Session"]
# A job for a worker, the answer for a package with no file to examine, or a remark on the run.
Work = Job | Examination | Remarks
# Needs the network to say what the work is, so it is called on a thread while the workers verify.
Download = Callable[[], Sequence[Work]]


class EngineClosedError(IncompleteError):
    """The engine was closed while a run still needed its workers."""

    def __init__(self) -> None:
        super().__init__("The engine was closed during the run.")


class Plan(Struct, frozen=True, kw_only=True):
    """All that one run has to do."""

    ready: tuple[Work, ...] = ()
    pending: tuple[Download, ...] = ()
    lock: Lock | None = None
    baseline_lock: Lock | None = None
    # The target's marker values. None with --all-platforms.
    markers: Mapping[str, str] | None = None


class Baseline(Struct, frozen=True):
    """A wheel's baseline and how it was chosen, or why it has none."""

    file: WheelFile | None
    check: Check
    enters_lock: bool = False
    # The digest of a wheel that stands as its own baseline because it is approved.
    approved: str | None = None

    @classmethod
    def found(cls, file: WheelFile, how: str = "") -> "Baseline":
        return cls(file, Check("ran", how))

    @classmethod
    def skipped(cls, why: str) -> "Baseline":
        return cls(None, Check("skipped", why))

    @classmethod
    def entering(cls, why: str) -> "Baseline":
        """For a project that the baseline lacks, in which everything is therefore new."""
        return cls(None, Check("skipped", why), enters_lock=True)


NO_BASELINE = Baseline.skipped("no baseline given")
# Called on a download thread, once the wheel itself is at hand.
FindBaseline = Callable[[WheelFile], Baseline]


class Context(Struct, frozen=True, kw_only=True):
    """What holds for a whole run."""

    request: Request
    criteria: Criteria
    now: datetime
    # None when there is no copy.
    advisories: "Advisories | None" = None
    progress: Progress = Progress()
    # The target's Python. None with --all-platforms.
    python: tuple[int, int] | None = sys.version_info[:2]
    # The packages of the lock that this one is compared with.
    baseline_lock_names: frozenset[str] = frozenset()
    # The packages that only the new lock holds. None unless two locks are compared.
    entering_names: frozenset[str] | None = None

    def policy_for(self, name: str) -> PackagePolicy:
        return self.criteria.policy.for_package(name)

    def fixes(self, name: str, filename: str, baseline: str | None) -> tuple[str, ...]:
        """The advisories that name the file's release as their fix, and that the baseline file has."""
        if not self.advisories:
            return ()
        new, old = (split_filename(each).version if each else None for each in (filename, baseline))
        # A fix that has entered the lock stays excused while the lock leaves it as it is.
        return self.advisories.fixed_by(name, new or "", None if old == new else old)

    def job(self, name: str, wheel: WheelFile, baseline: Baseline, findings: tuple[Finding, ...] = ()) -> Job:
        """The job for a file of the project `name`, with what planning found about it."""
        floor = self.criteria.floor
        if baseline.approved and self.criteria.unvouched_rules(name, baseline.approved):
            baseline = Baseline.skipped("under the base policy, the repository's approval is no baseline")
        # With none given, a baseline is the last approved release.
        last = None if self.request.baseline or self.request.since else baseline.file
        return Job(
            wheel=wheel,
            policy=self.policy_for(name),
            floor=floor.policy.for_package(name) if floor else None,
            now=self.now,
            python=self.python,
            baseline=baseline.file,
            baseline_check=baseline.check,
            unvouched_rules=tuple(self.criteria.unvouched_rules(name, last.sha256)) if last else (),
            enters_lock=baseline.enters_lock,
            baseline_lock_names=self.baseline_lock_names,
            entering_names=self.entering_names if wheel.pin else None,
            approvals=self.criteria.approvals_of(name),
            fixes=self.fixes(name, wheel.filename, baseline.file.filename if baseline.file else None),
            findings=findings,
            trust_root=self.request.trust_root,
            repository=access_for(self.request, name, self.policy_for(name)),
            all_code=self.request.all_code,
            review=self.request.review,
            uncut=self.request.uncut,
            patch=self.request.patch,
        )
