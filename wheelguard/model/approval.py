"""A recorded review of one file."""

import datetime
from typing import Annotated

from msgspec import Meta, Struct

from wheelguard.model.provenance import Publisher

Text = Annotated[str, Meta(pattern=r"\S")]

APPROVALS_FILE = "wheelguard-approved.toml"


class Accepted(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A finding that the reviewer accepted. `line` tells apart the findings in one file's code."""

    rule: Text
    subject: str
    line: int | None = None


class Approval(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Covers the bytes with this digest, and in them the listed findings alone."""

    package: Text
    version: Text
    filename: Text
    sha256: str
    # The version that the reviewer compared it with.
    baseline: str | None = None
    reason: Text
    date: datetime.date
    findings: frozenset[Accepted] = frozenset()
    publishers: tuple[Publisher, ...] = ()


class Refusal(Struct, frozen=True):
    """Something in a report that no approval can settle, and what to do about it."""

    name: str
    reason: str
    # The rule at fault. None when a check could not finish.
    rule: str | None = None
