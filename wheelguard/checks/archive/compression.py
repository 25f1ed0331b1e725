"""Undoes the compression around a tar archive, and refuses what only some readers would go on to."""

import bz2
import io
import lzma
from collections.abc import Callable, Iterator
from typing import Protocol

from wheelguard.checks.archive import rules
from wheelguard.checks.archive.content import PIECE, zlib
from wheelguard.checks.archive.directory import ends_as_zip, not_an_archive
from wheelguard.checks.archive.rules import RefusedError
from wheelguard.checks.archive.shared_file import SharedFile

_STEP = 1 << 16
# Four times what `xz -9` needs. A header can ask for gigabytes.
_XZ_MEMORY = 256 << 20


class _Inflater(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


# By the file's last suffix, since installers go by the name too.
_FORMATS: dict[str, tuple[bytes, Callable[[], _Inflater]]] = {
    "gz": (b"\x1f\x8b", lambda: zlib.decompressobj(31)),
    "tgz": (b"\x1f\x8b", lambda: zlib.decompressobj(31)),
    "bz2": (b"BZh", bz2.BZ2Decompressor),
    "xz": (b"\xfd7zXZ", lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, _XZ_MEMORY)),
}


def _packed(source: SharedFile) -> Iterator[bytes]:
    return (source.read(offset, _STEP) for offset in range(0, source.size, _STEP))


def _inflated(source: SharedFile, inflater: _Inflater) -> Iterator[bytes]:
    steps = _packed(source)
    for packed in steps:
        while not inflater.eof:
            try:
                piece = inflater.decompress(packed, PIECE)
            except (zlib.error, lzma.LZMAError, OSError):
                raise RefusedError(rules.CORRUPT.found("Its compressed data is damaged.")) from None
            packed = getattr(inflater, "unconsumed_tail", b"")
            if not (piece or packed):
                break
            yield piece
        if inflater.eof:
            if inflater.unused_data.strip(b"\0") or any(each.strip(b"\0") for each in steps):
                message = "More follows its first compressed stream. pip reads on, and uv does not."
                raise RefusedError(rules.STRAY_BYTES.found(message))
            return
    raise RefusedError(rules.CORRUPT.found("It is truncated: its compressed data is cut short."))


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._left = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        left = self._left or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(left))
        buffer[:size], self._left = left[:size], left[size:]
        return size


def _looks_compressed(start: bytes) -> bool:
    if start.startswith((b"\x1f\x8b", b"BZh", b"\x28\xb5\x2f\xfd")) or start[1:4] == b"\x2a\x4d\x18":
        return True
    # The older LZMA format has no mark.
    try:
        lzma.LZMADecompressor(memlimit=_XZ_MEMORY).decompress(start, 1)
    except lzma.LZMAError as error:
        return "Memory" in str(error)
    return True


def tar_stream(source: SharedFile, filename: str) -> io.BufferedIOBase:
    """The tar archive in the file. This, and reading from it, can raise RefusedError."""
    suffix = filename.rpartition(".")[2].lower()
    mark, inflater = _FORMATS.get(suffix, (b"", None))
    if not source.size or source.read(0, len(mark)) != mark:
        raise not_an_archive(source, f"a .{suffix} archive")
    if not inflater and _looks_compressed(source.read(0, 512)):
        message = "It starts like a compressed file, which pip unpacks whatever its name."
        raise RefusedError(rules.STRAY_BYTES.found(message))
    if ends_as_zip(source):
        message = "It is also a ZIP archive, which older releases of pip unpack in place of the tar."
        raise RefusedError(rules.STRAY_BYTES.found(message))
    return io.BufferedReader(_Pieces(_inflated(source, inflater()) if inflater else _packed(source)), PIECE)
