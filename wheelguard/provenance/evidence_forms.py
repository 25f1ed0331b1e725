"""Reads every form of evidence as Sigstore bundles. The form is told by content, not by file name."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from wheelguard.errors import UsageError
from wheelguard.model.provenance import PAYLOAD_TYPE
from wheelguard.provenance.proof import EvidenceError
from wheelguard.support.user_files import decode_user_text

MAX_ATTESTATIONS = 100

_BLANK = re.compile(r"\s*")


class Attestation(Struct, frozen=True):
    """One signature, not yet verified."""

    bundle: dict[str, Any]
    # PEP 740 is stricter than a plain bundle about what the statement may hold.
    pep740: bool


class _Material(Struct):
    certificate: str
    transparency_entries: list[dict[str, Any]]


class _Pep740Envelope(Struct):
    statement: str
    signature: str


class _Pep740Attestation(Struct):
    verification_material: _Material
    envelope: _Pep740Envelope


class _Group(Struct):
    """Its `publisher` object is not signed, so it is never read."""

    attestations: list[dict[str, Any]]


class _Provenance(Struct):
    attestation_bundles: list[_Group]


def read_attestations(data: bytes) -> list[Attestation]:
    """The signatures in a PEP 740 provenance or attestation, a bundle, or JSON Lines of those."""
    found: list[Attestation] = []
    try:
        for count, document in enumerate(_json_values(data), 1):
            found += _attestations_in(document)
            if max(count, len(found)) > MAX_ATTESTATIONS:
                raise EvidenceError("unverifiable", f"holds more than {MAX_ATTESTATIONS} attestations")
    except msgspec.ValidationError as error:
        raise EvidenceError("invalid", f"does not follow PEP 740: {error}") from None
    return found


def _json_values(data: bytes) -> Iterator[object]:
    try:
        text = decode_user_text(data, "evidence").strip()
    except UsageError:
        raise EvidenceError("invalid", "is not text") from None
    if not text:
        raise EvidenceError("invalid", "is empty")
    decoder, position = json.JSONDecoder(), 0
    while position < len(text):
        try:
            value, position = decoder.raw_decode(text, position)
        except RecursionError:
            raise EvidenceError("invalid", "is nested too deeply") from None
        except ValueError as error:
            raise EvidenceError("invalid", f"is not JSON: {error}") from None
        yield value
        position = blank.end() if (blank := _BLANK.match(text, position)) else position


def _attestations_in(document: object) -> list[Attestation]:
    if isinstance(document, dict):
        if "attestation_bundles" in document:
            _check_version(document)
            groups = msgspec.convert(document, _Provenance).attestation_bundles
            return [_from_pep740(each) for group in groups for each in group.attestations]
        if "verification_material" in document:
            return [_from_pep740(document)]
        if "verificationMaterial" in document:
            return [Attestation(document, pep740=False)]
        if document.keys() & {"payloadType", "base64Signature"}:
            raise EvidenceError("unverifiable", "holds a bare signature, not a Sigstore bundle")
    raise EvidenceError("invalid", "is neither a PEP 740 document nor a Sigstore bundle")


def _check_version(document: dict[str, Any]) -> None:
    version = document.get("version", 1)
    if version != 1:
        raise EvidenceError("unverifiable", f"has format version {version!r:.20}, and only 1 is known")


def _from_pep740(document: dict[str, Any]) -> Attestation:
    _check_version(document)
    given = msgspec.convert(document, _Pep740Attestation)
    if not given.verification_material.transparency_entries:
        raise EvidenceError("invalid", "has no transparency log entry, which PEP 740 requires")
    bundle = {
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": {
            "certificate": {"rawBytes": given.verification_material.certificate},
            # A bundle takes one entry, and one proves that the signature is public.
            "tlogEntries": given.verification_material.transparency_entries[:1],
        },
        "dsseEnvelope": {
            "payload": given.envelope.statement,
            "payloadType": PAYLOAD_TYPE,
            "signatures": [{"sig": given.envelope.signature}],
        },
    }
    return Attestation(bundle, pep740=True)
