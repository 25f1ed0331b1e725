"""Folders that a run has to itself: one that it locks, and one that it makes and removes."""

import contextlib
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator

from wheelguard.support.signals import uninterrupted


@contextlib.contextmanager
def one_writer_at_a_time(folder: str) -> Iterator[None]:
    """Waits for the folder's lock. The system lifts it when its holder dies, and it leaves no file there."""
    if sys.platform == "win32":
        import msvcrt

        name = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(folder)))).hexdigest()
        with open(os.path.join(tempfile.gettempdir(), f"wheelguard-{name}.lock"), "wb") as lock:
            msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
            yield
    else:
        import fcntl

        with contextlib.ExitStack() as held:
            # Some network file systems cannot lock a folder, and a drop folder cannot be opened.
            with contextlib.suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield


@contextlib.contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[str]:
    """A private folder in `parent`, or else among the temporary files, that no signal leaves behind."""
    path = None
    try:
        with uninterrupted():
            path = tempfile.mkdtemp(".tmp", ".wheelguard-", parent)
        yield path
    finally:
        with uninterrupted():
            if path:
                shutil.rmtree(path, ignore_errors=True)
