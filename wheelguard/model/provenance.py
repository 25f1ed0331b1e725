"""Who built a wheel: in-toto statements, the signers they prove and the publishers expected."""

from datetime import datetime
from typing import Any

from msgspec import UNSET, Struct, structs

from wheelguard.support.wording import nearest

# For each kind of publisher, the keys that a pin needs and those that it may add.
PUBLISHER_KEYS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "GitHub": (("repository",), ("workflow", "environment", "repository_id", "owner_id")),
    "GitLab": (("repository",), ("workflow_filepath", "environment", "repository_id", "owner_id")),
    "Google": (("email",), ()),
    "CircleCI": (("project_id",), ("pipeline_definition_id", "vcs_origin", "vcs_ref")),
    "OIDC": (("issuer",), ("identity", "repository", "environment", "repository_id", "owner_id")),
}
PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


class Publisher(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A pin on who may sign a package. Each key that is set must match the signer's certificate."""

    kind: str = "OIDC"
    issuer: str | None = None
    identity: str | None = None
    repository: str | None = None
    workflow: str | None = None
    workflow_filepath: str | None = None
    environment: str | None = None
    repository_id: int | None = None
    owner_id: int | None = None
    email: str | None = None
    project_id: str | None = None
    pipeline_definition_id: str | None = None
    vcs_origin: str | None = None
    vcs_ref: str | None = None

    def __post_init__(self) -> None:
        structs.force_setattr(self, "kind", _known_kind(self.kind))
        _check_keys(self.kind, self.claims)
        _check_spelling(self)

    @property
    def claims(self) -> dict[str, str | int]:
        """The keys that are set, other than `kind`."""
        values = structs.asdict(self)
        return {key: value for key, value in values.items() if key != "kind" and value is not None}

    def __str__(self) -> str:
        return " ".join([self.kind, *(f"{key}={value}" for key, value in self.claims.items())])


class Signer(Struct, frozen=True, kw_only=True):
    """An identity that a verified certificate proves. Nothing here comes from an unsigned field."""

    issuer: str
    # The certificate's subject. It holds the tag, and a reusable workflow makes it name another repository.
    identity: str
    # The URL of the source repository.
    repository: str | None = None
    # The build configuration that ran, as a path in that repository where it lies there.
    workflow: str | None = None
    ref: str | None = None
    commit: str | None = None
    environment: str | None = None
    repository_id: str | None = None
    owner_id: str | None = None
    # When the certificate was issued. It lasts for minutes, so this dates the signature.
    issued: datetime | None = None

    def __str__(self) -> str:
        if not self.repository:
            return f"{self.identity} through {self.issuer}"
        facts = (self.workflow, self.ref, self.commit and f"commit {self.commit[:12]}")
        shown = ", ".join(filter(None, facts))
        return f"{self.repository} ({shown})" if shown else self.repository


class IndexEvidence(Struct, frozen=True):
    """What an index said about one file's provenance."""

    # Whether the index serves provenance at all. One that does not says nothing about its loss.
    offered: bool
    document: bytes | None = None
    # Why a linked document could not be fetched.
    problem: str | None = None


class ResourceDescriptor(Struct, frozen=True, kw_only=True):
    """A name and its digests: a file that a statement is about, or a policy."""

    name: str = ""
    digest: dict[str, str]
    annotations: Any = UNSET

    @property
    def sha256(self) -> str:
        return self.digest.get("sha256", "").lower()


def _known_kind(kind: str) -> str:
    kinds = {known.lower(): known for known in PUBLISHER_KEYS}
    if kind.lower() not in kinds:
        raise ValueError(
            f"Unknown publisher kind {kind!r}. Did you mean {kinds[nearest(kind, kinds)]!r}? "
            f"The kinds are {', '.join(PUBLISHER_KEYS)}"
        )
    return kinds[kind.lower()]


def _check_keys(kind: str, claims: dict[str, str | int]) -> None:
    needed, optional = PUBLISHER_KEYS[kind]
    what = "A publisher with no `kind`, or of kind OIDC," if kind == "OIDC" else f"A {kind} publisher"
    for key, value in claims.items():
        if key not in needed + optional:
            raise ValueError(f"{what} has no `{key}`. Its keys are {', '.join(needed + optional)}")
        if not str(value).strip():
            raise ValueError(f"A publisher's `{key}` is empty. Give a value or remove the key")
    for key in needed:
        if key not in claims:
            raise ValueError(f"{what} needs `{key}`")
    if kind == "OIDC" and not claims.keys() & {"identity", "repository"}:
        raise ValueError(f"{what} needs `identity` or `repository`: anyone can sign through an issuer")


def _check_spelling(pin: Publisher) -> None:
    """Refuses the common ways to write a pin that could never match."""
    if pin.kind in ("GitHub", "GitLab") and pin.repository:
        parts = pin.repository.split("/")
        if len(parts) < 2 or not all(parts) or (pin.kind == "GitHub" and len(parts) > 2):
            raise ValueError(f"A {pin.kind} `repository` is written OWNER/NAME, not {pin.repository!r}")
    if pin.workflow and "/" in pin.workflow:
        raise ValueError(f"A GitHub `workflow` is a file name such as release.yml, not {pin.workflow!r}")
