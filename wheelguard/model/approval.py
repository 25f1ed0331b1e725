"""A recorded review of one file."""

from datetime import date

from msgspec import Struct

from wheelguard.model.provenance import Publisher


class Approval(Struct, frozen=True, kw_only=True):
    package: str
    version: str
    filename: str
    sha256: str
    reason: str
    date: date
    publishers: tuple[Publisher, ...] = ()
