"""Who is expected to sign a wheel, on whose word, and how the real signers compare."""

from collections.abc import Sequence

from msgspec import Struct
from packaging.version import Version

from wheelguard.checks.provenance import rules
from wheelguard.errors import IncompleteError
from wheelguard.model.findings import Finding
from wheelguard.model.job import Job
from wheelguard.model.policy import Approval
from wheelguard.model.provenance import Publisher, Signer
from wheelguard.model.rule import Details
from wheelguard.provenance.publishers import (
    ID_KEYS,
    PIPELINE_KEYS,
    Claims,
    differences,
    publisher_from_lock,
    publisher_of,
)
from wheelguard.support.versions import parse_version
from wheelguard.support.wording import listed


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
    is no reason to accept another signer than the baseline's. Nor is a repository's pin, where the base
    policy makes an error of another signer.
    """
    floor = job.floor
    if floor and floor.rules.get(rules.PUBLISHER.name) == "error" and not floor.provenance.publishers:
        return False
    if job.policy.provenance.publishers:
        return True
    new, old = job.wheel.pin, job.baseline.pin if job.baseline else None
    identities = new.attestation_identities if new else ()
    return bool(identities and old and identities == old.attestation_identities)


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


def judge_signers(
    name: str, signers: Sequence[Signer], expectation: Expectation
) -> tuple[bool, list[Finding]]:
    """Whether an expected publisher signed, and what stands out."""
    closest = {signer: _closest(signer, expectation.publishers) for signer in signers}
    exact = [signer for signer, (_, differing) in closest.items() if not differing]
    near = [signer for signer, (_, differing) in closest.items() if differing.keys() <= PIPELINE_KEYS]
    if exact or (near and expectation.version is not None):
        findings = []
        if not exact:
            message = f"Signed by the same publisher as {expectation.source}, through another workflow."
            findings.append(rules.WORKFLOW.finding(name, message, **_contrast(*closest[near[0]])))
        if strangers := [signer for signer in signers if signer not in near]:
            message = f"Also signed by {names_of(strangers)}, which {expectation.source} does not name."
            advice = "Find out who added that signature."
            findings.append(rules.PUBLISHER.finding(name, message, level="warning", advice=advice))
        return True, findings
    signer = min(signers, key=lambda each: _distance(closest[each][1]))
    return False, [_wrong_publisher(name, signer, expectation, *closest[signer])]


def _distance(differing: Claims) -> tuple[bool, int, int]:
    return "issuer" in differing, len(differing.keys() - PIPELINE_KEYS), len(differing)


def _closest(signer: Signer, pins: Sequence[Publisher]) -> tuple[Publisher, Claims]:
    return min(((pin, differences(pin, signer)) for pin in pins), key=lambda pair: _distance(pair[1]))


def names_of(identities: Sequence[Publisher] | Sequence[Signer]) -> str:
    """The first few, for a message."""
    return listed(list(dict.fromkeys(map(str, identities))), 3)


def _contrast(pin: Publisher, differing: Claims) -> Details:
    """What was expected and what the certificate says, for the keys that differ."""
    expected = " ".join(f"{key}={pin.claims[key]}" for key in differing)
    observed = (f"no {key}" if seen is None else f"{key}={seen}" for key, seen in differing.items())
    return Details(expected=expected, observed=" ".join(observed))


def _wrong_publisher(
    name: str, signer: Signer, expectation: Expectation, pin: Publisher, differing: Claims
) -> Finding:
    if "issuer" in differing and pin.issuer is None:
        contrast = Details(expected=names_of(expectation.publishers), observed=publisher_of(signer))
    else:
        contrast = _contrast(pin, differing)
    whose = f"that {expectation.source} pins" if expectation.version is None else f"of {expectation.source}"
    message = f"Signed by {signer}, not by the publisher {whose}.{_hint(pin, differing)}"
    return rules.PUBLISHER.finding(name, message, **contrast)


def _hint(pin: Publisher, differing: Claims) -> str:
    if "issuer" in differing:
        return ""
    if "repository" in differing:
        same_id = pin.repository_id is not None and "repository_id" not in differing
        return " The repository's id is the same, so it was renamed or transferred." if same_id else ""
    if differing.keys() & ID_KEYS:
        return " The name is the same but the id is not: it was deleted and registered again."
    return ""
