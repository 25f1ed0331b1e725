"""Verifies evidence offline: its signature, the file that its statement is about, and who signed.

A verified signature alone says nothing about the file at hand.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import msgspec
from cryptography import x509
from cryptography.hazmat import asn1
from msgspec import Struct, field
from packaging.utils import parse_wheel_filename
from pypi_simple import PYPI_SIMPLE_ENDPOINT
from sigstore.hashes import Hashed
from sigstore.models import Bundle
from sigstore_models.common.v1 import HashAlgorithm

from wheelguard.model.provenance import PAYLOAD_TYPE, STATEMENT_TYPE, ResourceDescriptor, Signer
from wheelguard.provenance.evidence_forms import Attestation, read_attestations
from wheelguard.provenance.proof import EvidenceError, Proof, Rejection
from wheelguard.provenance.trust_root import TrustRoot, first_cause, load_trust_root
from wheelguard.support.wording import listed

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
            _check_statement(payload_type, payload, filename, sha256, pep740=attestation.pep740)
        else:
            _verify_bare_signature(bundle, sha256, root)
        return _signer_of(bundle.signing_certificate)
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
        raise _other_bytes(stated.digest.hex(), sha256)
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


# PEP 740 names this predicate after the public index's documentation site. Nothing is fetched from it.
PUBLISH_PREDICATE = f"https://docs.{urlsplit(PYPI_SIMPLE_ENDPOINT).hostname}/attestations/publish/v1"
# The predicates that claim "I built or published this". A signed SBOM or scan result does not.
_PREDICATES = (PUBLISH_PREDICATE, "https://slsa.dev/provenance/v1")
_FULCIO = "1.3.6.1.4.1.57264.1."
_ISSUER, _REPOSITORY, _COMMIT, _REF, _REPOSITORY_ID, _OWNER_ID, _CONFIG, _ENVIRONMENT = (
    f"{_FULCIO}{number}" for number in (8, 12, 13, 14, 15, 17, 18, 23)
)
# The first form of the issuer holds bare text, not a DER string.
_OLD_ISSUER = f"{_FULCIO}1"


class _SignedStatement(Struct, rename="camel"):
    subject: list[ResourceDescriptor]
    predicate_type: str
    type: str = field(name="_type")


def _check_statement(payload_type: str, payload: bytes, filename: str, sha256: str, *, pep740: bool) -> None:
    """Raises EvidenceError unless the payload is a statement of provenance for this very file."""
    if payload_type != PAYLOAD_TYPE:
        raise EvidenceError("invalid", "does not sign an in-toto statement", PAYLOAD_TYPE, payload_type)
    try:
        statement = msgspec.json.decode(payload, type=_SignedStatement)
    except (ValueError, RecursionError) as error:
        raise EvidenceError("invalid", f"signs a malformed statement: {error}") from None
    if statement.type != STATEMENT_TYPE:
        raise EvidenceError("invalid", "signs another type of statement", STATEMENT_TYPE, statement.type)
    if not statement.subject or (pep740 and len(statement.subject) > 1):
        raise EvidenceError("invalid", "does not name exactly one file", "1", str(len(statement.subject)))
    _check_subjects(statement.subject, filename, sha256, pep740=pep740)
    if statement.predicate_type not in _PREDICATES:
        raise EvidenceError(
            "invalid" if pep740 else "unverifiable",
            f"signs {statement.predicate_type:.200}, which is not a statement of provenance",
            " or ".join(_PREDICATES),
            statement.predicate_type,
        )


def _check_subjects(subjects: list[ResourceDescriptor], filename: str, sha256: str, *, pep740: bool) -> None:
    # Outside PEP 740, build tools may name a subject by its path.
    named = [
        subject
        for subject in subjects
        if _same_wheel(subject.name if pep740 else subject.name.rpartition("/")[2], filename)
    ]
    if not named:
        others = listed([subject.name for subject in subjects], 3)
        raise EvidenceError("invalid", "was signed for another file", filename, others)
    if all(subject.sha256 != sha256 for subject in named):
        raise _other_bytes(named[0].sha256, sha256)


def _other_bytes(signed: str, sha256: str) -> EvidenceError:
    """The error for evidence that signs the digest `signed`, and not the wheel's."""
    expected = f"sha256:{signed}" if signed else "a sha256 digest in the statement"
    return EvidenceError(
        "invalid", "was signed for other bytes than this wheel's", expected, f"sha256:{sha256}"
    )


def _same_wheel(signed: str, filename: str) -> bool:
    """Indexes and mirrors may normalise a name's spelling and reorder its tags."""
    if signed == filename:
        return True
    # Dotted tags multiply, so a long name is never expanded.
    if len(signed) > 255:
        return False
    try:
        return parse_wheel_filename(signed) == parse_wheel_filename(filename)
    except ValueError:
        return False


def _signer_of(certificate: x509.Certificate) -> Signer:
    """The certificate's claims. They mean something only once it has been verified."""
    values = {
        extension.oid.dotted_string: extension.value.value
        for extension in certificate.extensions
        if isinstance(extension.value, x509.UnrecognizedExtension)
    }

    def claim(oid: str) -> str | None:
        return asn1.decode_der(str, values[oid]) or None if oid in values else None

    issuer = claim(_ISSUER) or values.get(_OLD_ISSUER, b"").decode()
    if not issuer.strip():
        raise EvidenceError(
            "invalid", "has a certificate that names no issuer, so its identity means nothing"
        )
    repository, ref, commit = claim(_REPOSITORY), claim(_REF), claim(_COMMIT)
    return Signer(
        issuer=issuer,
        identity=_identity(certificate),
        repository=repository,
        workflow=_workflow(claim(_CONFIG), repository, (ref, commit)),
        ref=ref,
        commit=commit,
        environment=claim(_ENVIRONMENT),
        repository_id=claim(_REPOSITORY_ID),
        owner_id=claim(_OWNER_ID),
        issued=certificate.not_valid_before_utc,
    )


def _identity(certificate: x509.Certificate) -> str:
    for name in certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value:
        if isinstance(name, x509.UniformResourceIdentifier | x509.RFC822Name):
            return name.value
        if isinstance(name, x509.OtherName):
            return asn1.decode_der(str, name.value)
    raise EvidenceError("invalid", "has a certificate that names nobody")


def _workflow(config: str | None, repository: str | None, revisions: tuple[str | None, ...]) -> str | None:
    """The build configuration, less the repository before it and the revision after it."""
    if not config:
        return None
    # A file name and a ref may both hold `@`, so only the certificate's own revision is cut off.
    for revision in revisions:
        if revision and config.endswith(f"@{revision}"):
            config = config.removesuffix(f"@{revision}")
            break
    # GitLab doubles the slash, because a single one may lead to another project in a subgroup.
    for start in (f"{repository}//", f"{repository}/.github/"):
        if config.startswith(start):
            return config.removeprefix(f"{repository}/").lstrip("/")
    return config
