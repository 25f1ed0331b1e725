"""What a local copy of OSV's records says about a release, and which copy that was."""

from datetime import datetime

from msgspec import Struct


class Advisory(Struct, frozen=True, kw_only=True):
    """The records that are aliases of each other, as they bear on one release."""

    id: str
    aliases: tuple[str, ...] = ()
    summary: str
    malicious: bool = False
    # As the record words it, such as `high`.
    severity: str | None = None
    # The first later version that a record names as its fix, and that no alias still affects.
    fixed_in: str | None = None
    # It covers the project's name whatever the version, and does not list this one.
    whole_project: bool = False

    @property
    def ids(self) -> tuple[str, ...]:
        return self.id, *self.aliases


class AdvisoryChanges(Struct, frozen=True, kw_only=True):
    """A release's advisories against its baseline's. With no baseline, it brings all that it has."""

    fixes: tuple[Advisory, ...] = ()
    brings: tuple[Advisory, ...] = ()
    keeps: tuple[Advisory, ...] = ()


class AdvisoryCopy(Struct, frozen=True, kw_only=True):
    """Which copy of the records a run used."""

    # The path that the run named, or the address that the kept copy came from.
    source: str
    # When its newest record last changed. Copying a file, or a stale mirror, cannot make that later.
    date: datetime | None = None
    # Only for the kept copy.
    refreshed: datetime | None = None
    records: int = 0
    # A digest of what the records say.
    sha256: str = ""

    @property
    def dated(self) -> str:
        """Its date, as reports word it."""
        return f"the newest record is of {self.date:%Y-%m-%d}" if self.date else "no record has a date"
