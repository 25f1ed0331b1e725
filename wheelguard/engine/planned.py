"""The work of one run, as planning hands it to an executor."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from wheelguard.model.approval import Approval
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Finding
from wheelguard.model.job import Job
from wheelguard.model.lock import Lock, PackageChange
from wheelguard.model.report import NotChecked
from wheelguard.model.request import Progress, Request
from wheelguard.policy import Policy

# A job for a worker, or the answer already: an sdist, or a wheel that could not be had.
Work = Job | Examination


class Context(Struct, frozen=True, kw_only=True):
    """What holds for a whole run."""

    request: Request
    policy: Policy
    approvals: tuple[Approval, ...]
    now: datetime
    progress: Progress = Progress()


class Plan(Struct, kw_only=True):
    ready: list[Work] = []
    # Each needs the network, so executors call them on threads while the workers verify.
    pending: list[Callable[[], Sequence[Work]]] = []
    # Findings that concern no one wheel.
    findings: list[Finding] = []
    not_checked: list[NotChecked] = []
    # Each makes the run incomplete.
    problems: list[str] = []
    lock: Lock | None = None
    baseline_lock: Lock | None = None
    # The target's marker values. None with --all-platforms.
    environment: Mapping[str, str] | None = None
    lock_changes: tuple[PackageChange, ...] | None = None
