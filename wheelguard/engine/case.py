"""What a check is given: one open wheel, its baseline, and the examination to fill in."""

from collections.abc import Iterable

from msgspec import Struct

from wheelguard.model.examination import Examination
from wheelguard.model.findings import Finding
from wheelguard.model.job import Job
from wheelguard.wheel import OpenWheel


class Case(Struct, frozen=True):
    job: Job
    wheel: OpenWheel
    # None when there is none, or it cannot be relied on. `wheel` itself when the bytes are the same.
    baseline: OpenWheel | None
    examination: Examination

    def add(self, findings: Iterable[Finding]) -> None:
        self.examination.findings.extend(findings)
