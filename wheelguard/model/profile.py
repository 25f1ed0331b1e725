"""What a reviewer needs to know of a package that has no baseline to be held against."""

from datetime import date

from msgspec import Struct

from wheelguard.model.release import Kind


class Profile(Struct, frozen=True, kw_only=True):
    """A package that enters a lock. What its index does not tell is null."""

    # The packages of the lock that require it.
    required_by: tuple[str, ...] = ()
    # The day of the project's first upload, and the days since then.
    first_released: date | None = None
    age_days: int | None = None
    # The day on which this file was uploaded.
    released: date | None = None
    # How many versions the index lists.
    releases: int | None = None
    # The repository or account whose signature was verified.
    publisher: str | None = None
    # Its members' bytes, unpacked, and how many members there are of each kind.
    size: int = 0
    kinds: dict[Kind, int] = {}
