"""A file that has no name in the cache until it is complete."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import BinaryIO

_ABANDONED_AFTER = 24 * 3600


class Scratch:
    def __init__(self, file: BinaryIO, path: str, *, anonymous: bool) -> None:
        self.write = file.write
        self._file, self._path, self._anonymous = file, path, anonymous

    def publish(self, destination: str) -> None:
        """Atomic, so that concurrent runs see the old file or the new one."""
        self._file.flush()
        os.makedirs(os.path.dirname(destination), exist_ok=True)
        if self._anonymous:
            descriptor = self._file.fileno()
            # Passing a directory descriptor makes Python call linkat, which can follow this link.
            os.link(f"/proc/self/fd/{descriptor}", self._path, src_dir_fd=descriptor, follow_symlinks=True)
        self._file.close()
        os.replace(self._path, destination)


def _open_anonymous(folder: str) -> int | None:
    """On Linux, a file that vanishes with the process, however that ends."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def _sweep(folder: str) -> None:
    """Removes what killed runs left behind, on systems with no anonymous files."""
    for name in os.listdir(folder):
        with contextlib.suppress(OSError):
            if time.time() - os.stat(path := os.path.join(folder, name)).st_mtime > _ABANDONED_AFTER:
                os.unlink(path)


@contextlib.contextmanager
def scratch_file(folder: str) -> Iterator[Scratch]:
    os.makedirs(folder, exist_ok=True)
    _sweep(folder)
    path = os.path.join(folder, os.urandom(8).hex())
    descriptor = _open_anonymous(folder)
    try:
        with open(path, "xb") if descriptor is None else open(descriptor, "wb") as file:
            yield Scratch(file, path, anonymous=descriptor is not None)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)
