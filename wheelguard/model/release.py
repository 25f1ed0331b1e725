"""What an index says about a file."""

from datetime import datetime

from msgspec import Struct

from wheelguard.model.findings import Check


class Release(Struct, frozen=True, kw_only=True):
    # The index's URL, with no credentials.
    index: str
    uploaded: datetime | None = None
    yanked: bool = False
    yank_reason: str | None = None
    project_status: str | None = None
    status_reason: str | None = None
    # When the index said so, if the answer comes from the cache.
    as_of: datetime | None = None
    # Set when the index was asked and did not tell: why, and whether that skips or fails the check.
    unknown: Check | None = None
