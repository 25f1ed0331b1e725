"""Verifies evidence against a trust root, offline."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from sigstore.hashes import Hashed
from sigstore.models import Bundle
from sigstore_models.common.v1 import HashAlgorithm

from wheelguard.model.provenance import Signer
from wheelguard.provenance.claims import check_statement, other_bytes, signer_of
from wheelguard.provenance.evidence_forms import Attestation, read_attestations
from wheelguard.provenance.proof import EvidenceError, Proof, Rejection
from wheelguard.provenance.trust_root import TrustRoot, first_cause, load_trust_root

_MEDIA_TYPES = tuple(kind.value for kind in Bundle.BundleType)
_LOG_ENTRY_TYPES = ("dsse 0.0.1", "hashedrekord 0.0.1", "hashedrekord 0.0.2")
_NEWER_FIELD = "Extra inputs are not permitted"


class _AnySigner:
    """Lets every identity through, on purpose: the rules judge the signer once it is proved."""

    def verify(self, cert: object) -> None:
        return None


def verify_evidence(files: Mapping[str, bytes], filename: str, sha256: str, trust_root: str | None) -> Proof:
    """Judges every signature in the evidence files of one wheel."""
    root = load_trust_root(trust_root)
    signers: dict[Signer, None] = {}
    rejections: dict[Rejection, None] = {}

    @contextlib.contextmanager
    def rejecting(source: str) -> Iterator[None]:
        try:
            yield
        except EvidenceError as error:
            rejections[Rejection(source, *error.details)] = None

    for source, data in files.items():
        with rejecting(source):
            for attestation in read_attestations(data):
                with rejecting(source):
                    signers[_verify(attestation, filename, sha256, root)] = None
    return Proof(tuple(signers), tuple(rejections), str(root))


def _verify(attestation: Attestation, filename: str, sha256: str, root: TrustRoot) -> Signer:
    # On crafted input the library raises errors of many unrelated types. Each is a refusal.
    try:
        _refuse_unsupported(attestation.bundle)
        bundle = Bundle.from_json(json.dumps(attestation.bundle))
    except EvidenceError:
        raise
    except Exception as error:
        cause = first_cause(error)
        if cause.endswith(_NEWER_FIELD):
            raise EvidenceError("unverifiable", f"may be in a newer format: {cause}") from None
        raise EvidenceError("invalid", f"is malformed: {cause}") from None
    try:
        # Each branch checks the certificate, its timestamp, the log entry and the signature.
        if "dsseEnvelope" in attestation.bundle:
            payload_type, payload = root.verifier.verify_dsse(bundle, _AnySigner())
            check_statement(payload_type, payload, filename, sha256, pep740=attestation.pep740)
        else:
            _verify_bare_signature(bundle, sha256, root)
        return signer_of(bundle.signing_certificate)
    except EvidenceError:
        raise
    except Exception as error:
        if unknown := root.unknown_key(bundle):
            reason = f"comes from a {unknown} that the trust root {root} does not know"
            raise EvidenceError("unknown-keys", reason) from None
        raise EvidenceError("invalid", f"does not verify: {first_cause(error)}") from None


def _verify_bare_signature(bundle: Bundle, sha256: str, root: TrustRoot) -> None:
    signature = bundle._inner.message_signature
    stated = signature.message_digest if signature else None
    if stated and stated.algorithm != HashAlgorithm.SHA2_256:
        raise EvidenceError("unverifiable", f"signs a {stated.algorithm.value} digest, not a SHA-256 one")
    if stated and stated.digest.hex() != sha256:
        raise other_bytes(stated.digest.hex(), sha256)
    digest = Hashed(algorithm=HashAlgorithm.SHA2_256, digest=bytes.fromhex(sha256))
    root.verifier.verify_artifact(digest, bundle, _AnySigner())


def _refuse_unsupported(bundle: dict[str, Any]) -> None:
    """Tells honest bundles that the library cannot load from damaged ones."""
    material = bundle["verificationMaterial"]
    entries = material.get("tlogEntries")
    if bundle["mediaType"] not in _MEDIA_TYPES:
        reason = f"has the unknown format {bundle['mediaType']:.100}"
    elif "publicKey" in material:
        reason = "was signed with a bare key, which names nobody"
    elif not entries:
        reason = "has no transparency log entry, as with bundles from GitHub's own certificate authority"
    elif (entry_type := "{kind} {version}".format_map(entries[0]["kindVersion"])) not in _LOG_ENTRY_TYPES:
        reason = f"has a log entry of the unsupported type {entry_type:.100}"
    elif bundle["mediaType"] == Bundle.BundleType.BUNDLE_0_1 and not _has_checkpoint(entries[0]):
        reason = "is in an early format that holds no proof of inclusion in the log"
    else:
        return
    raise EvidenceError("unverifiable", reason)


def _has_checkpoint(entry: dict[str, Any]) -> bool:
    return bool((entry.get("inclusionProof") or {}).get("checkpoint"))
