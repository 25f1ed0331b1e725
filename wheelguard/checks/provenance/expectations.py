"""Who is expected to sign a wheel, and on whose word."""

from collections.abc import Sequence

from msgspec import Struct
from packaging.version import Version

from wheelguard.errors import IncompleteError
from wheelguard.model.approval import Approval
from wheelguard.model.job import Job
from wheelguard.model.provenance import Publisher, Signer
from wheelguard.provenance.publishers import ID_KEYS, PIPELINE_KEYS, differences, publisher_from_lock
from wheelguard.support.versions import parse_version


class Expectation(Struct, frozen=True):
    """One of these publishers should have signed."""

    publishers: tuple[Publisher, ...]
    # For a message: "the policy", "the baseline 1.2".
    source: str
    # The version that they signed. None for a pin, which someone wrote down and which must match in full.
    version: str | None = None


def pinned(job: Job) -> list[Expectation]:
    """The policy's pins and the lock's. Both must hold, so that a lock cannot widen the policy."""
    found = []
    if job.policy.provenance.publishers:
        found.append(Expectation(job.policy.provenance.publishers, "the policy"))
    pin = job.wheel.pin
    if pin and pin.attestation_identities:
        try:
            publishers = tuple(map(publisher_from_lock, pin.attestation_identities))
        except ValueError as error:
            raise IncompleteError(
                f"An attestation identity of {pin.name} in {pin.location.path} cannot be enforced: {error}.",
                "Correct it or remove it.",
            ) from None
        found.append(Expectation(publishers, "the lock"))
    return found


def pins_replace_history(job: Job) -> bool:
    """Whether the pins alone decide.

    A lock tool copies identities from the index, so a lock's pin that came in with this very upgrade
    is no reason to accept another signer than the baseline's.
    """
    if job.policy.provenance.publishers:
        return True
    new, old = job.wheel.pin, job.baseline.pin if job.baseline else None
    return bool(
        new
        and old
        and new.attestation_identities
        and new.attestation_identities == old.attestation_identities
    )


def name_was_taken_over(history: Expectation, pins: Sequence[Expectation], signers: Sequence[Signer]) -> bool:
    """Whether the repository has its old name and a new id, which a pin by name alone would let through."""
    pinned_keys = {key for each in pins for pin in each.publishers for key in pin.claims}
    compared = [differences(old, signer).keys() for old in history.publishers for signer in signers]
    same_name = [differing for differing in compared if differing <= ID_KEYS | PIPELINE_KEYS]
    return bool(same_name) and all(differing & (ID_KEYS - pinned_keys) for differing in same_name)


def _ordinal(version: str | None) -> Version:
    return parse_version(version or "") or Version("0")


def is_older(version: str | None, than: str | None) -> bool:
    return _ordinal(version) < _ordinal(than)


def last_approved(approvals: Sequence[Approval], version: str | None, sha256: str) -> Expectation | None:
    """The publishers recorded for these bytes, or else for the nearest approved release."""
    same = [approval for approval in approvals if approval.sha256 == sha256]
    earlier = [approval for approval in approvals if not is_older(version, approval.version)]
    nearest = max(
        same or earlier or approvals,
        key=lambda approval: (_ordinal(approval.version), approval.date, bool(approval.publishers)),
        default=None,
    )
    if nearest is None or not nearest.publishers:
        return None
    return Expectation(nearest.publishers, f"the approved {nearest.version}", nearest.version)
