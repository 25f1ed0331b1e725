"""Reads a signer as a publisher, and holds it against a pin."""

import re
from collections.abc import Iterable, Mapping

import msgspec

from wheelguard.model.provenance import Publisher, Signer

Claims = dict[str, str | int | None]

_GITHUB = "https://token.actions.githubusercontent.com"
_GITLAB = "https://gitlab.com"
_GOOGLE = "https://accounts.google.com"
_CIRCLECI = re.compile(r"https://oidc\.circleci\.com(/org/[0-9a-f-]+)?")
_CIRCLECI_PIPELINE = re.compile(r"https://circleci\.com/api/v2/projects/([^/]+)/pipeline-definitions/([^/]+)")
# The services themselves ignore letter case in these.
_CASELESS = frozenset(
    {"repository", "environment", "email", "project_id", "pipeline_definition_id", "vcs_origin"}
)
# Keys that say how a publisher builds, not who it is.
PIPELINE_KEYS = frozenset({"workflow", "workflow_filepath", "pipeline_definition_id"})
# Keys that outlast a rename, and that nobody else can ever get.
ID_KEYS = frozenset({"repository_id", "owner_id"})
# Keys that honest releases vary, so that a recorded pin leaves them out.
_UNRECORDED = frozenset({"environment", "vcs_ref"})


def _below(text: str | None, prefix: str) -> str | None:
    return text[len(prefix) :] if text and text.startswith(prefix) else None


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 19 else None


def _claims(signer: Signer, kind: str) -> Claims | None:
    """What the certificate says for each key of that kind of pin. None when another issuer vouched for it."""
    shared: Claims = {
        "environment": signer.environment,
        "repository_id": _number(signer.repository_id),
        "owner_id": _number(signer.owner_id),
    }
    if kind == "GitHub" and signer.issuer == _GITHUB:
        workflow = _below(signer.workflow, ".github/workflows/")
        return {"repository": _below(signer.repository, "https://github.com/"), "workflow": workflow} | shared
    if kind == "GitLab" and signer.issuer == _GITLAB:
        repository = _below(signer.repository, f"{_GITLAB}/")
        return {"repository": repository, "workflow_filepath": signer.workflow} | shared
    if kind == "Google" and signer.issuer == _GOOGLE:
        return {"email": signer.identity}
    if kind == "CircleCI" and _CIRCLECI.fullmatch(signer.issuer):
        pipeline = _CIRCLECI_PIPELINE.fullmatch(signer.identity)
        return {
            "project_id": pipeline[1] if pipeline else None,
            "pipeline_definition_id": pipeline[2] if pipeline else None,
            "vcs_origin": signer.repository,
            "vcs_ref": signer.ref,
        }
    if kind == "OIDC":
        return {
            "issuer": signer.issuer,
            "identity": signer.identity,
            "repository": signer.repository,
        } | shared
    return None


def _same(key: str, pinned: str | int, seen: str | int | None) -> bool:
    if key in _CASELESS and isinstance(seen, str) and seen.isascii():
        return str(pinned).lower() == seen.lower()
    return pinned == seen


def differences(pin: Publisher, signer: Signer) -> Claims:
    """The keys of the pin that the signer does not match, each with the certificate's value."""
    seen = _claims(signer, pin.kind)
    if seen is None:
        return {"issuer": signer.issuer}
    return {key: seen[key] for key, pinned in pin.claims.items() if not _same(key, pinned, seen[key])}


def publisher_of(signer: Signer) -> Publisher:
    """The pin that this signer matches, and that its later releases will match too."""
    for kind in ("GitHub", "GitLab", "Google", "CircleCI"):
        if claims := _claims(signer, kind):
            try:
                return _recorded(kind, claims)
            except msgspec.ValidationError:
                break
    plain = _claims(signer, "OIDC") or {}
    # A build's identity holds its tag, so the repository is the part that lasts.
    return _recorded("OIDC", plain | {"identity": None} if signer.repository else plain)


def _recorded(kind: str, claims: Claims) -> Publisher:
    lasting = {key: value for key, value in claims.items() if key not in _UNRECORDED}
    return msgspec.convert({"kind": kind} | lasting, Publisher)


def publishers_of(signers: Iterable[Signer]) -> tuple[Publisher, ...]:
    """One pin for each distinct publisher among the signers."""
    return tuple(dict.fromkeys(map(publisher_of, signers)))


def publisher_from_lock(identity: Mapping[str, object]) -> Publisher:
    """An entry of pylock.toml's `attestation-identities`. Raises ValueError if it cannot be enforced."""
    # Lock tools copy the index's publisher object, which spells "not set" as an empty value.
    given = {key: value for key, value in identity.items() if value not in ("", None, {})}
    try:
        return msgspec.convert(given, Publisher, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
