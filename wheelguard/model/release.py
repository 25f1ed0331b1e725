"""What an index says about a file."""

from datetime import datetime

from msgspec import Struct


class Release(Struct, frozen=True, kw_only=True):
    # The index's URL, with no credentials.
    index: str
    uploaded: datetime | None = None
    yanked: bool = False
    yank_reason: str | None = None
    project_status: str | None = None
    status_reason: str | None = None
