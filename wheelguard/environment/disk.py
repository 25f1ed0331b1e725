"""Reads files that anyone may have tampered with: a pipe or a device in a file's place never blocks."""

import errno
import hashlib
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from typing import BinaryIO, Literal

from msgspec import Struct

from wheelguard.support.threads import map_on_threads

SMALL_FILE_BYTES = 1 << 20
_CHUNK = 1 << 20
_FILES_PER_TASK = 32


class OnDisk(Struct, frozen=True, gc=False):
    status: Literal["file", "missing", "other", "unreadable"]
    digests: dict[str, bytes] = {}
    # What it is, or why it could not be read.
    detail: str = ""


def open_regular(path: str) -> BinaryIO:
    """Follows links, which uv can install in place of files."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", path)
    flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
    return open(os.open(path, flags), "rb")


def read_bytes(path: str, limit: int) -> bytes:
    with open_regular(path) as file:
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            raise OSError(errno.EFBIG, f"Larger than the limit of {limit:,} bytes", path)
        return file.read(size)


def read_text(path: str) -> str:
    """A small file that may well be absent. What cannot be read is empty."""
    try:
        return read_bytes(path, SMALL_FILE_BYTES).decode("utf-8-sig", "replace")
    except OSError:
        return ""


def hash_files(wanted: Mapping[str, Collection[str]], limit: int, threads: int) -> dict[str, OnDisk]:
    """The state of each path, with a digest by each of the algorithms given for it."""
    paths = list(wanted)
    tasks = [paths[start : start + _FILES_PER_TASK] for start in range(0, len(paths), _FILES_PER_TASK)]
    done = map_on_threads(lambda task: [_state(path, wanted[path], limit) for path in task], tasks, threads)
    return dict(zip(paths, (state for states in done for state in states), strict=True))


def _state(path: str, algorithms: Collection[str], limit: int) -> OnDisk:
    hashes = {name: hashlib.new(name) for name in algorithms}
    try:
        with open_regular(path) as file:
            left = size = os.fstat(file.fileno()).st_size
            if size > limit:
                return OnDisk("other", detail=f"{size:,} bytes, which no wheel may hold")
            while left and (chunk := file.read(min(left, _CHUNK))):
                left -= len(chunk)
                for each in hashes.values():
                    each.update(chunk)
    except (FileNotFoundError, NotADirectoryError):
        return OnDisk("missing")
    except OSError as error:
        if error.errno in (errno.EINVAL, errno.ELOOP):
            return OnDisk("other", detail="not a regular file")
        return OnDisk("unreadable", detail=error.strerror or "")
    return OnDisk("file", {name: each.digest() for name, each in hashes.items()})


def walk(folder: str, unreadable: list[OSError]) -> Iterator[str]:
    """Everything below the folder but real folders. A link to a folder is listed, and not followed."""
    waiting = [folder]
    while waiting:
        try:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                    else:
                        yield entry.path
        except FileNotFoundError:
            continue
        except OSError as error:
            unreadable.append(error)
