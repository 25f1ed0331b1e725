"""Puts a wheel, its baseline and the run's settings together as one job."""

from collections.abc import Callable

from msgspec import Struct

from wheelguard.engine.planned import Context
from wheelguard.model.approval import Approval
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import Job, WheelFile


class Baseline(Struct, frozen=True):
    """A wheel's baseline and how it was chosen, or why it has none."""

    file: WheelFile | None
    check: Check
    enters_lock: bool = False

    @classmethod
    def found(cls, file: WheelFile, how: str = "") -> "Baseline":
        return cls(file, Check("ran", how))

    @classmethod
    def skipped(cls, why: str) -> "Baseline":
        return cls(None, Check("skipped", why))


NO_BASELINE = Baseline.skipped("no baseline given")
PREVIOUS = "previous"
# Called on a download thread, once the wheel itself is at hand.
FindBaseline = Callable[[WheelFile], Baseline]


class JobMaker:
    def __init__(self, context: Context, baseline_lock_names: frozenset[str] = frozenset()) -> None:
        self.context = context
        self._baseline_lock_names = baseline_lock_names
        self._approvals: dict[str, list[Approval]] = {}
        for approval in context.approvals:
            self._approvals.setdefault(approval.package, []).append(approval)

    def approvals_of(self, name: str) -> tuple[Approval, ...]:
        return tuple(self._approvals.get(name, ()))

    def job(self, name: str, wheel: WheelFile, baseline: Baseline, findings: tuple[Finding, ...] = ()) -> Job:
        old = baseline.file
        if old and old is not wheel and old.release:
            from wheelguard.rules.release import baseline_findings

            findings += tuple(baseline_findings(name, old.filename, old.release))
        request = self.context.request
        return Job(
            wheel=wheel,
            policy=self.context.policy.for_package(name),
            now=self.context.now,
            baseline=old,
            baseline_check=baseline.check,
            enters_lock=baseline.enters_lock,
            baseline_lock_names=self._baseline_lock_names,
            approvals=self.approvals_of(name),
            findings=findings,
            trust_root=request.trust_root,
            all_code=request.all_code,
            review=request.review,
            patch=request.patch,
        )
