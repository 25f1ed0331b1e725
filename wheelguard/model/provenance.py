"""Who built a wheel: the evidence on offer, the signers it proves and the publishers expected."""

from msgspec import Struct


class Publisher(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A pin on who may sign a package."""

    kind: str
    repository: str | None = None
    workflow: str | None = None


class Signer(Struct, frozen=True):
    """An identity that a verified certificate proves."""

    issuer: str
    identity: str


class IndexEvidence(Struct, frozen=True):
    """What an index said about one file's provenance."""

    # Whether the index serves provenance at all. One that does not says nothing about its loss.
    offered: bool
    document: bytes | None = None
    # Why a linked document could not be fetched.
    problem: str | None = None
