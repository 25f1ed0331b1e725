"""Opens files that have passed, and makes sure that what is read from them is what was judged."""

import hashlib
import io
import os
import threading
import zipfile
from collections import Counter
from collections.abc import Hashable
from time import monotonic

from msgspec import Struct

from wheelguard.gate.recent import Recent
from wheelguard.index.cache import Cache
from wheelguard.index.pruning import prune
from wheelguard.model.job import WheelFile
from wheelguard.support.stamps import stamp_of

_MOST_FILES = 50_000
_MOST_METADATA = 32 << 20
# Pruning spares what was used within twice this time, which covers a verdict's way to its first reader.
_USE_SECONDS = 30.0


class JudgedFile(io.FileIO):
    """Others can write to the cache. A read that may have met their bytes raises OSError."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        status = os.fstat(self.fileno())
        self.size, self.stamp = status.st_size, stamp_of(status)

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(-1 if size is None else size)
        status = os.fstat(self.fileno())
        # Removing or replacing a file changes its last time, and not what is open here.
        compared = None if status.st_nlink else -1
        if stamp_of(status)[:compared] != self.stamp[:compared]:
            raise OSError("The file changed after its verdict.")
        return data


class _Place(Struct):
    path: str
    # The file's stamp when it was last seen to have the right digest.
    stamp: Hashable
    used: float = float("-inf")


class JudgedFiles:
    """Thread-safe. A file is hashed once, and again whenever its stamp has changed."""

    def __init__(self, cache: Cache, most_bytes: int) -> None:
        self._cache, self._most_bytes = cache, most_bytes
        self._places: Recent[_Place] = Recent(_MOST_FILES)
        self._metadata: Recent[bytes] = Recent(_MOST_METADATA)
        self._held: Counter[str] = Counter()
        self._lock = threading.Lock()

    def admit(self, path: str, sha256: str) -> bool:
        """Whether that file has the digest. If so, `open` gives it from now on."""
        try:
            with JudgedFile(path) as file:
                is_same = hashlib.file_digest(file, "sha256").hexdigest() == sha256
                file.read(0)
        except OSError:
            return False
        if is_same:
            self._places.put(sha256, _Place(path, file.stamp))
        return is_same

    def open(self, sha256: str) -> JudgedFile | None:
        """None if it has not been admitted, or is no longer as it was then."""
        if not (place := self._places.get(sha256)):
            return None
        try:
            file = JudgedFile(place.path)
        except OSError:
            return None
        if file.stamp != place.stamp:
            file.close()
            return None
        if monotonic() - place.used > _USE_SECONDS and place.path.startswith(self._cache.folder):
            place.used = monotonic()
            self._cache.note_use(place.path)
        return file

    def metadata(self, sha256: str, file: JudgedFile, limit: int) -> bytes | None:
        """A wheel's METADATA. None unless it has exactly one, which a waiver may have let through."""
        if (known := self._metadata.get(sha256)) is not None:
            return known
        try:
            with zipfile.ZipFile(file) as archive:
                (member,) = (
                    each
                    for each in archive.infolist()
                    if each.filename.endswith(".dist-info/METADATA") and each.filename.count("/") == 1
                )
                with archive.open(member) as stream:
                    data = stream.read(limit + 1)
        except (ValueError, RuntimeError, zipfile.BadZipFile):
            return None
        return self._metadata.put(sha256, data, len(data) + 256) if len(data) <= limit else None

    def hold(self, files: list[WheelFile], file: WheelFile) -> None:
        """Keeps pruning away from the file until `files`, which it joins, are released."""
        files.append(file)
        with self._lock:
            self._held[file.sha256 or ""] += 1

    def release(self, files: list[WheelFile]) -> None:
        with self._lock:
            self._held -= Counter(each.sha256 or "" for each in files)

    def prune(self) -> bool:
        """Whether the cache is within its size now."""
        with self._lock:
            held = set(self._held)
        return not prune(self._cache, self._most_bytes, in_use_seconds=2 * _USE_SECONDS, keep=held).spared
