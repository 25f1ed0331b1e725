"""Files by digest, and what indexes last said about them. It holds no verdict, URL or credential."""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from wheelguard.index.digests import Promise
from wheelguard.index.failures import OtherBytesError
from wheelguard.index.listing import ListedFile, Listing
from wheelguard.model.findings import Check
from wheelguard.support.cache_folder import cache_folder
from wheelguard.support.folders import one_writer_at_a_time

_ABANDONED_AFTER = 24 * 3600
# The kind of note that marks a file as one that no index need have.
APPROVED = "approved"
# The folder of git clones, each under a digest of its URL.
CLONES = "repositories"


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


class Scratch:
    """A file that has no name in the cache until it is complete."""

    def __init__(self, file: BinaryIO, path: str, *, anonymous: bool) -> None:
        self.write = file.write
        self._file, self._path, self._anonymous = file, path, anonymous

    def publish(self, destination: str, tries: int = 20) -> None:
        """Atomic, so that concurrent runs see the old file or the new one."""
        self._file.flush()
        if self._anonymous:
            descriptor = self._file.fileno()
            # Passing a directory descriptor makes Python call linkat, which can follow this link.
            os.link(f"/proc/self/fd/{descriptor}", self._path, src_dir_fd=descriptor, follow_symlinks=True)
        self._file.close()
        while True:
            try:
                os.makedirs(os.path.dirname(destination), exist_ok=True)
                return os.replace(self._path, destination)
            except (FileNotFoundError, FileExistsError):
                # Pruning removes a folder that it has emptied, perhaps just between those two steps.
                tries -= 1
                if not tries:
                    raise


@contextlib.contextmanager
def scratch_file(folder: str) -> Iterator[Scratch]:
    """Opens a new file in the folder, and removes it unless it is published."""
    os.makedirs(folder, exist_ok=True)
    # On systems with no anonymous files, killed runs leave theirs behind.
    for old in Path(folder).iterdir():
        with contextlib.suppress(OSError):
            if time.time() - old.stat().st_mtime > _ABANDONED_AFTER:
                old.unlink()
    path, descriptor = os.path.join(folder, os.urandom(8).hex()), None
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        # On Linux, a file that vanishes with the process, however that ends.
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    try:
        with open(path, "xb") if descriptor is None else open(descriptor, "wb") as file:
            yield Scratch(file, path, anonymous=descriptor is not None)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)


class Cache:
    """The cache in that folder, or else in WHEELGUARD_CACHE_DIR or the user's cache folder."""

    def __init__(self, folder: str | None = None) -> None:
        self.folder = cache_folder(folder)

    def scratch(self) -> AbstractContextManager[Scratch]:
        return scratch_file(os.path.join(self.folder, "partial"))

    def path_for(self, project: str, sha256: str, filename: str) -> str:
        return os.path.join(self._folder_of(project), sha256, filename)

    def largest_of(self, project: str) -> int | None:
        """The size of the project's largest file. None if none is kept."""
        with contextlib.suppress(OSError):
            paths = Path(self._folder_of(project)).glob("*/*")
            return max((path.stat().st_size for path in paths), default=None)
        return None

    def listing_of(self, project: str, accepted: tuple[str, ...]) -> Listing:
        """The project's files that are kept under one of these digests."""
        folder = self._folder_of(project)
        files = tuple(
            ListedFile(filename, "", {"sha256": sha256})
            for sha256 in _names_in(folder)
            if f"sha256:{sha256}" in accepted
            for filename in _names_in(os.path.join(folder, sha256))
        )
        unknown = Check("skipped", "found in the cache by its hash, with no answer from an index")
        return Listing(project=project, source="the cache", files=files, unknown=unknown)

    def find(
        self, project: str, filename: str, listed: tuple[str, ...], accepted: tuple[str, ...]
    ) -> tuple[str, str] | None:
        """The path and sha256 of the promised bytes. They are hashed again, since caches get poisoned."""
        folder = self._folder_of(project)
        paths = {sha256: self.path_for(project, sha256, filename) for sha256 in _names_in(folder)}
        kept = [(path, sha256) for sha256, path in paths.items() if os.path.isfile(path)]
        with contextlib.suppress(OSError):
            kept.sort(key=lambda entry: -os.path.getmtime(entry[0]))
        for path, sha256 in kept:
            with contextlib.suppress(OSError, OtherBytesError):
                if Promise(filename, listed, accepted).read(path).keep() == sha256:
                    self.note_use(path)
                    if os.path.isfile(path):
                        return path, sha256
        return None

    def note_use(self, path: str) -> None:
        """Keeps pruning away from that file for a while. The time is its folder's, not its own."""
        folder = os.path.dirname(path)
        with contextlib.suppress(OSError), one_writer_at_a_time(folder):
            os.utime(folder)

    def keep(self, project: str, filename: str, path: str, sha256: str) -> None:
        """Copies in a local file, such as an approved one that a later run will want as its baseline."""
        promise = Promise(filename, (), (f"sha256:{sha256}",))
        with self.scratch() as scratch:
            scratch.publish(self.path_for(project, promise.read(path, scratch.write).keep(), filename))
        self.save(APPROVED, (sha256,), b"")

    def save_listing(self, listing: Listing) -> None:
        """Addresses are dropped: they may hold secrets, and an offline run follows none."""
        files = [replace(file, url="") for file in listing.files]
        if listing.offers_provenance:
            files = [replace(file, provenance="" if file.provenance else msgspec.UNSET) for file in files]
        kept = replace(listing, source="", base="", files=tuple(files), as_of=datetime.now(UTC))
        self.save("listings", (listing.source, listing.project), msgspec.json.encode(kept))

    def load_listing(self, source: str, project: str) -> Listing | None:
        try:
            kept = msgspec.json.decode(self.load("listings", (source, project)) or b"", type=Listing)
            return replace(kept, source=source)
        except (msgspec.DecodeError, UnicodeError):
            return None

    def _folder_of(self, project: str) -> str:
        return os.path.join(self.folder, "files", quote(project, safe=""))

    def save(self, kind: str, key: tuple[str, ...], data: bytes) -> None:
        """Keeps a note of that kind. Only a later run needs it, so a read-only cache is no error."""
        with contextlib.suppress(OSError), self.scratch() as scratch:
            scratch.write(data)
            scratch.publish(self._note_path(kind, key))

    def load(self, kind: str, key: tuple[str, ...]) -> bytes | None:
        """What `save` kept, if anything."""
        with contextlib.suppress(OSError):
            return Path(self._note_path(kind, key)).read_bytes()
        return None

    def _note_path(self, kind: str, key: tuple[str, ...]) -> str:
        name = hashlib.sha256("\0".join(key).encode("utf-8", "backslashreplace")).hexdigest()
        return os.path.join(self.folder, kind, name)
