"""Reads who signed from a Fulcio certificate."""

from cryptography import x509
from cryptography.hazmat import asn1

from wheelguard.model.provenance import Signer
from wheelguard.provenance.proof import EvidenceError

_FULCIO = "1.3.6.1.4.1.57264.1."
_ISSUER, _REPOSITORY, _COMMIT, _REF, _REPOSITORY_ID, _OWNER_ID, _CONFIG, _ENVIRONMENT = (
    f"{_FULCIO}{number}" for number in (8, 12, 13, 14, 15, 17, 18, 23)
)
# The first form of the issuer holds bare text, not a DER string.
_OLD_ISSUER = f"{_FULCIO}1"


def signer_of(certificate: x509.Certificate) -> Signer:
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
