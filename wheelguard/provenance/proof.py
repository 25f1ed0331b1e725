"""What a wheel's evidence proved, and what was wrong with the rest."""

from typing import Literal

from msgspec import Struct

from wheelguard.model.provenance import Signer

# `invalid` evidence is damaged, forged or for another file. `unknown-keys` evidence was signed outside the
# trust root. `unverifiable` evidence could not be checked, which says nothing about its honesty.
Flaw = Literal["invalid", "unknown-keys", "unverifiable"]


class EvidenceError(Exception):
    """Why one piece of evidence proves nothing. `reason` continues a sentence that starts with its name."""

    def __init__(
        self, flaw: Flaw, reason: str, expected: str | None = None, observed: str | None = None
    ) -> None:
        super().__init__(reason)
        # What a Rejection holds after its source.
        self.details = flaw, reason, expected, observed


class Rejection(Struct, frozen=True):
    """One piece of evidence that proves nothing, and why."""

    source: str
    flaw: Flaw
    reason: str
    expected: str | None = None
    observed: str | None = None

    def __str__(self) -> str:
        return f"{self.source} {self.reason}"


class Proof(Struct, frozen=True):
    """The verified signers of one wheel, and the evidence that was rejected."""

    signers: tuple[Signer, ...] = ()
    rejections: tuple[Rejection, ...] = ()
    # The trust root that judged the evidence. None when there was nothing to judge.
    trust_root: str | None = None
