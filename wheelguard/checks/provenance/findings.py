"""Holds the signers against an expectation, and words what is wrong."""

from collections.abc import Iterator, Sequence

from wheelguard.checks.provenance.expectations import Expectation, is_older
from wheelguard.checks.provenance.rules import (
    INVALID,
    LOST,
    MISSING,
    PUBLISHER,
    UNPINNED,
    UNVERIFIABLE,
    WORKFLOW,
)
from wheelguard.model.findings import Finding
from wheelguard.model.provenance import Publisher, Signer
from wheelguard.provenance.proof import Rejection
from wheelguard.provenance.publishers import ID_KEYS, PIPELINE_KEYS, Claims, differences, publisher_of
from wheelguard.support.wording import listed

_REFRESH = (
    "If Sigstore has new keys, run `wheelguard trust-root refresh --out FILE` and pass `--trust-root FILE`. "
    "A private instance needs its own root there. Otherwise do not install this wheel."
)


def rejected(rejection: Rejection) -> Finding:
    return (UNVERIFIABLE if rejection.flaw == "unverifiable" else INVALID).finding(
        rejection.source,
        f"The evidence {rejection.reason}.",
        expected=rejection.expected,
        observed=rejection.observed,
        advice=_REFRESH if rejection.flaw == "unknown-keys" else None,
    )


def missing(name: str, pins: Sequence[Expectation], why: str) -> Finding:
    demand = f"{pins[0].source.capitalize()} pins a publisher" if pins else "The policy requires provenance"
    expected = _names(pins[0].publishers) if pins else None
    return MISSING.finding(name, f"{demand}, but {why}.", expected=expected)


def lost(name: str, version: str | None, history: Expectation) -> Finding:
    older = is_older(version, history.version)
    line = ", though it is on an older line" if older else ""
    return LOST.finding(
        name,
        f"{history.source.capitalize()} was signed, and this release is not{line}.",
        expected=_names(history.publishers),
        observed="no attestation",
        level="warning" if older else None,
    )


def unpinned(name: str, signers: Sequence[Signer]) -> Finding:
    return UNPINNED.finding(name, f"Signed by {_names(signers)}, which nothing pins.")


def judge_signers(
    name: str, signers: Sequence[Signer], expectation: Expectation
) -> tuple[bool, list[Finding]]:
    """Whether an expected publisher signed, and what stands out."""
    closest = {signer: _closest(signer, expectation.publishers) for signer in signers}
    exact = [signer for signer, (_, differing) in closest.items() if not differing]
    near = [signer for signer, (_, differing) in closest.items() if differing.keys() <= PIPELINE_KEYS]
    if exact or (near and expectation.version is not None):
        findings = [] if exact else [_renamed(name, expectation, *closest[near[0]])]
        strangers = [signer for signer in signers if signer not in near]
        return True, findings + list(_also_signed(name, strangers, expectation))
    signer = min(signers, key=lambda each: _distance(closest[each][1]))
    return False, [_wrong_publisher(name, signer, expectation, *closest[signer])]


def _distance(differing: Claims) -> tuple[bool, int, int]:
    return "issuer" in differing, len(differing.keys() - PIPELINE_KEYS), len(differing)


def _closest(signer: Signer, pins: Sequence[Publisher]) -> tuple[Publisher, Claims]:
    return min(((pin, differences(pin, signer)) for pin in pins), key=lambda pair: _distance(pair[1]))


def _names(identities: Sequence[Publisher] | Sequence[Signer]) -> str:
    return listed(list(dict.fromkeys(map(str, identities))), 3)


def _contrast(pin: Publisher, differing: Claims) -> tuple[str, str]:
    """What was expected and what the certificate says, for the keys that differ."""
    expected = " ".join(f"{key}={pin.claims[key]}" for key in differing)
    observed = (f"no {key}" if seen is None else f"{key}={seen}" for key, seen in differing.items())
    return expected, " ".join(observed)


def _renamed(name: str, history: Expectation, pin: Publisher, differing: Claims) -> Finding:
    expected, observed = _contrast(pin, differing)
    message = f"Signed by the same publisher as {history.source}, through another workflow."
    return WORKFLOW.finding(name, message, expected=expected, observed=observed)


def _also_signed(name: str, strangers: Sequence[Signer], expectation: Expectation) -> Iterator[Finding]:
    if strangers:
        message = f"Also signed by {_names(strangers)}, which {expectation.source} does not name."
        yield PUBLISHER.finding(name, message, level="warning", advice="Find out who added that signature.")


def _wrong_publisher(
    name: str, signer: Signer, expectation: Expectation, pin: Publisher, differing: Claims
) -> Finding:
    if "issuer" in differing and pin.issuer is None:
        expected, observed = _names(expectation.publishers), str(publisher_of(signer))
    else:
        expected, observed = _contrast(pin, differing)
    whose = f"that {expectation.source} pins" if expectation.version is None else f"of {expectation.source}"
    message = f"Signed by {signer}, not by the publisher {whose}.{_hint(pin, differing)}"
    return PUBLISHER.finding(name, message, expected=expected, observed=observed)


def _hint(pin: Publisher, differing: Claims) -> str:
    if "issuer" in differing:
        return ""
    if "repository" in differing:
        same_id = pin.repository_id is not None and "repository_id" not in differing
        return " The repository's id is the same, so it was renamed or transferred." if same_id else ""
    if differing.keys() & ID_KEYS:
        return " The name is the same but the id is not: it was deleted and registered again."
    return ""
