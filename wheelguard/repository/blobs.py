"""The ids that git would give the files of a release."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelguard.model.release import Member, Release

_TEXT = ("python", "script", "text", "image")
_LARGEST_FOLDED = 32 << 20
# What every build writes about the release. Other checks read it.
_METADATA = re.compile(r"[^/]+\.dist-info/.*|(?:.*/)?[^/]+\.egg-info/.*|PKG-INFO")


class File(NamedTuple):
    """A member, and its id with each kind of line ending."""

    member: Member
    blobs: frozenset[str]

    @property
    def path(self) -> str:
        """Where it is installed, less the `.data` folders that no repository has."""
        return re.sub(r"^[^/]+\.data/[^/]+/", "", self.member.install_path)


def folded(content: bytes) -> bytes:
    """A checkout on Windows has CRLF throughout."""
    return content.replace(b"\r\n", b"\n")


def _blob(algorithm: str, size: int, pieces: Iterable[bytes]) -> str:
    digest = hashlib.new(algorithm, b"blob %d\0" % size)
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def _blobs(release: Release, member: Member, algorithm: str) -> Iterator[str]:
    if member.kind not in _TEXT or member.size > _LARGEST_FOLDED:
        yield _blob(algorithm, member.size, release.stream(member))
        return
    content = release.read(member, _LARGEST_FOLDED)
    plain = folded(content)
    yield from (
        _blob(algorithm, len(each), [each]) for each in {content, plain, plain.replace(b"\n", b"\r\n")}
    )


def files_of(release: Release, algorithm: str) -> list[File]:
    """Every file but the metadata. Code that lies among the metadata counts."""
    return [
        File(member, frozenset(_blobs(release, member, algorithm)))
        for member in release.facts.members
        if member.kind != "text"
        or member.path.endswith(".pth")
        or not _METADATA.fullmatch(member.install_path)
    ]
