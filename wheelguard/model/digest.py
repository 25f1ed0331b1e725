"""What `watch` answers: a report on what is new since its last run."""

from datetime import date
from typing import Literal

from msgspec import Struct

from wheelguard.model.findings import Verdict
from wheelguard.model.report import Report


class DigestEntry(Struct, frozen=True, kw_only=True):
    """One line of a digest: a release that an upgrade could take, or news of one that is in use."""

    kind: Literal["release", "in-use"]
    name: str
    version: str | None
    # The version that it was compared with.
    baseline: str | None = None
    verdict: Verdict
    summary: str
    # The day on which it was first reported.
    since: date
    # What approves it or, where nothing may, explains why. For what waits, what shows its review again.
    command: str | None = None
    # Its positions among the digest's results.
    results: tuple[int, ...] = ()


class Digest(Report, frozen=True, kw_only=True):
    """A report whose verdict, results and findings are those of `news` alone. The worst come first."""

    # How many projects were looked at.
    watched: int = 0
    news: tuple[DigestEntry, ...] = ()
    # What an earlier run reported as failing, and nobody has settled.
    waiting: tuple[DigestEntry, ...] = ()
