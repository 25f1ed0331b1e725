"""Writes a file whole or not at all."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

from wheelguard.support.signals import raise_if_stopped


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], mode: int | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends well.

    With no `mode`, an existing file keeps its permissions and a new one follows the umask.
    """
    existing = os.stat(path) if os.path.exists(path) else None
    if existing and not stat.S_ISREG(existing.st_mode):
        # A pipe or a device such as /dev/stdout must be written to, not replaced.
        with open(path, "wb") as device:
            yield device
        return
    target = os.path.realpath(path)
    scratch = os.path.join(os.path.dirname(target), f".wheelguard-{os.urandom(8).hex()}.tmp")
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    try:
        with open(os.open(scratch, flags, 0o666 if mode is None else mode), "wb") as file:
            if existing and mode is None:
                os.chmod(scratch, stat.S_IMODE(existing.st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        raise_if_stopped()
        os.replace(scratch, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(scratch)
        if isinstance(error, OSError) and error.filename in (None, scratch):
            error.filename = os.fspath(path)
        raise


def write_atomically(path: str | os.PathLike[str], data: bytes, mode: int | None = None) -> None:
    with replacing(path, mode) as file:
        file.write(data)
