"""A member's content, a bounded piece at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from wheelguard.wheel.directory import STORED, Entry
from wheelguard.wheel.source import Source

if TYPE_CHECKING:
    import zlib
else:
    try:
        from zlib_ng import zlib_ng as zlib
    except ImportError:
        import zlib

__all__ = ["PIECE", "DamagedDataError", "inflate_at_once", "pieces", "zlib"]

# Small enough for a piece to stay in the processor's cache between the inflater and the hash.
PIECE = 1 << 18
_PACKED_PIECE = 1 << 16
# Reading a little past the declared size lets the report say how long the content really is.
_OVERRUN = 1 << 10


class DamagedDataError(Exception):
    """The data is not one whole deflate stream of about the declared size."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def inflate_at_once(packed: bytes, size: int) -> bytes | None:
    """The content of a small member. None if anything is amiss: `pieces` then says what."""
    inflater = zlib.decompressobj(-15)
    try:
        content = inflater.decompress(packed, size + 1)
    except zlib.error:
        return None
    return content if inflater.eof and not inflater.unused_data else None


def _packed_pieces(source: Source, entry: Entry, step: int) -> Iterator[bytes]:
    end = entry.data_offset + entry.packed
    return (source.read(offset, min(step, end - offset)) for offset in range(entry.data_offset, end, step))


def _inflated_pieces(source: Source, entry: Entry) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-15)
    unread, allowance = entry.packed, entry.size + _OVERRUN
    for packed in _packed_pieces(source, entry, _PACKED_PIECE):
        unread -= len(packed)
        while not inflater.eof and (piece := inflater.decompress(packed, min(PIECE, allowance + 1))):
            allowance -= len(piece)
            if allowance < 0:
                raise DamagedDataError(
                    "size-mismatch", f"It inflates far past its declared {entry.size:,} bytes."
                )
            yield piece
            packed = inflater.unconsumed_tail
        if inflater.eof:
            break
    if not inflater.eof:
        raise DamagedDataError("corrupt", "Its compressed data is cut short.")
    if hidden := unread + len(inflater.unused_data):
        raise DamagedDataError("stray-bytes", f"{hidden:,} bytes hide behind the end of its compressed data.")


def pieces(source: Source, entry: Entry) -> Iterator[bytes]:
    try:
        if entry.method == STORED:
            yield from _packed_pieces(source, entry, PIECE)
        else:
            yield from _inflated_pieces(source, entry)
    except zlib.error:
        raise DamagedDataError("corrupt", "Its compressed data is damaged.") from None
