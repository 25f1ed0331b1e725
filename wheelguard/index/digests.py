"""Hashes written as `algorithm:hex`, and whether bytes match them."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterable

from wheelguard.index.failures import OtherBytesError
from wheelguard.support.stamps import stamp_of


def algorithm_of(digest: str) -> str:
    return digest.partition(":")[0]


def agreement(digests: Iterable[str], accepted: tuple[str, ...]) -> bool | None:
    """Whether a file with these digests is an accepted one. None when they share no algorithm."""
    listed = set(digests)
    if not listed.isdisjoint(accepted):
        return True
    algorithms = set(map(algorithm_of, listed))
    return False if accepted and all(algorithm_of(each) in algorithms for each in accepted) else None


class Promise:
    """Checks bytes as they come. They must match every `listed` digest, and one of any `accepted`."""

    def __init__(self, filename: str, listed: tuple[str, ...], accepted: tuple[str, ...]) -> None:
        self._filename, self._listed, self._accepted = filename, listed, accepted
        names = {"sha256", *map(algorithm_of, listed + accepted)} & hashlib.algorithms_guaranteed
        self._hashes = {
            name: hashlib.new(name, usedforsecurity=False) for name in names if not name.startswith("shake")
        }

    def update(self, chunk: bytes) -> None:
        for each in self._hashes.values():
            each.update(chunk)

    def read(self, path: str, copy: Callable[[bytes], object] = lambda _: None) -> "Promise":
        """Feeds in a whole file. `copy` gets the very bytes that are hashed."""
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(1 << 20):
                self.update(chunk)
                copy(chunk)
        return self

    def keep(self) -> str:
        """The sha256 of the bytes so far. Raises OtherBytesError if they are not the promised ones."""
        seen = {name: f"{name}:{each.hexdigest()}" for name, each in self._hashes.items()}
        if self._accepted and set(self._accepted).isdisjoint(seen.values()):
            raise OtherBytesError(self._filename, self._accepted, seen["sha256"], by_index=False)
        for digest in self._listed:
            if (observed := seen[algorithm_of(digest)]) != digest:
                raise OtherBytesError(self._filename, (digest,), observed, by_index=True)
        return seen["sha256"][7:]


def sha256_of(path: str) -> str:
    return Promise(path, (), ()).read(path).keep()


def last_sha256_of(path: str) -> str:
    """Without reading a file again that shows no sign of change. So it is no proof of what the file holds."""
    return _sha256_when(path, stamp_of(os.stat(path)))


@functools.lru_cache(maxsize=1 << 12)
def _sha256_when(path: str, stamp: tuple[int, ...]) -> str:
    return sha256_of(path)


def has_digest(path: str, accepted: tuple[str, ...]) -> bool:
    """Whether the file can be read and matches one of the digests, if any are given."""
    try:
        Promise(path, (), accepted).read(path).keep()
    except (OtherBytesError, OSError):
        return False
    return True
