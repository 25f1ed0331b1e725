"""The parts of an in-toto statement that attestations and signed verdicts share."""

from msgspec import Struct

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


class ResourceDescriptor(Struct, frozen=True, kw_only=True):
    """A name and its digests: a file that a statement is about, or a policy."""

    name: str = ""
    digest: dict[str, str]

    @property
    def sha256(self) -> str:
        return self.digest.get("sha256", "").lower()
