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
    # Set when no index told these facts about the file: the check's outcome, and why.
    unknown: Check | None = None
