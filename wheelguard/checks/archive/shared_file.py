"""One open file that many threads read by offset."""

import hashlib
import os
import stat
import threading

from wheelguard.errors import IncompleteError

_DIGEST_STEP = 1 << 18


class SharedFile:
    """It is read, never mapped: a mapped file counts as memory, and kills the process if it shrinks."""

    def __init__(self, path: str | os.PathLike[str] | int) -> None:
        """Takes a path, or the descriptor of an open file."""
        self._path = path
        # Without O_NONBLOCK, opening a named pipe would wait for ever.
        flags = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
        self._descriptor = os.dup(path) if isinstance(path, int) else os.open(path, flags)
        self._lock = threading.Lock()
        self._opened = os.fstat(self._descriptor)
        self.size = self._opened.st_size
        if not stat.S_ISREG(self._opened.st_mode):
            self.close()
            raise IncompleteError(f"{self._path} is not a regular file.", "Save the wheel to disk first.")

    def read(self, offset: int, size: int) -> bytes:
        """Shorter than `size` at the end of the file."""
        if not 0 <= offset < self.size:
            return b""
        if hasattr(os, "pread"):
            return os.pread(self._descriptor, size, offset)
        with self._lock:
            os.lseek(self._descriptor, offset, os.SEEK_SET)
            return os.read(self._descriptor, size)

    def digest(self, algorithm: str) -> str:
        digest = hashlib.new(algorithm)
        for offset in range(0, self.size, _DIGEST_STEP):
            digest.update(self.read(offset, _DIGEST_STEP))
        return digest.hexdigest()

    def require_unchanged(self) -> None:
        """The file's digest and its members come from separate reads, which must have seen one content."""
        then, now = self._opened, os.fstat(self._descriptor)
        # ctime shows a write whose mtime was put back. Replacing or linking the file moves it too.
        touched = now.st_ctime_ns != then.st_ctime_ns and now.st_nlink == then.st_nlink
        if touched or (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
            raise IncompleteError(
                f"{self._path} changed while it was being checked.", "Run again once nothing writes to it."
            )

    def close(self) -> None:
        os.close(self._descriptor)
