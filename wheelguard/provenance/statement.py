"""Ties a signed statement to the wheel. A verified signature alone says nothing about the file at hand."""

from urllib.parse import urlsplit

import msgspec
from msgspec import Struct, field
from packaging.utils import parse_wheel_filename

from wheelguard.provenance.proof import EvidenceError
from wheelguard.support.default_index import default_index
from wheelguard.support.intoto import PAYLOAD_TYPE, STATEMENT_TYPE, Subject
from wheelguard.support.wording import listed

# PEP 740 names this predicate after the public index's documentation site. Nothing is fetched from it.
PUBLISH_PREDICATE = f"https://docs.{urlsplit(default_index()).hostname}/attestations/publish/v1"
# The predicates that claim "I built or published this". A signed SBOM or scan result does not.
_PREDICATES = (PUBLISH_PREDICATE, "https://slsa.dev/provenance/v1")


class _Statement(Struct, rename="camel"):
    subject: list[Subject]
    predicate_type: str
    type: str = field(name="_type")


def check_statement(payload_type: str, payload: bytes, filename: str, sha256: str, *, pep740: bool) -> None:
    """Raises EvidenceError unless the payload is a statement of provenance for this very file."""
    if payload_type != PAYLOAD_TYPE:
        raise EvidenceError("invalid", "does not sign an in-toto statement", PAYLOAD_TYPE, payload_type)
    try:
        statement = msgspec.json.decode(payload, type=_Statement)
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


def _check_subjects(subjects: list[Subject], filename: str, sha256: str, *, pep740: bool) -> None:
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
        raise other_bytes(named[0].sha256, sha256)


def other_bytes(signed: str, sha256: str) -> EvidenceError:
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
