"""Reads a member's content, a bounded piece at a time."""

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from wheelguard.checks.archive import rules
from wheelguard.checks.archive.directory import STORED, Entry
from wheelguard.checks.archive.shared_file import SharedFile
from wheelguard.errors import IncompleteError
from wheelguard.model.release import Member, TooLargeError
from wheelguard.model.rule import Rule

if TYPE_CHECKING:
    import zlib
else:
    try:
        from zlib_ng import zlib_ng as zlib
    except ImportError:
        import zlib

__all__ = ["PIECE", "Archive", "DamagedDataError", "inflate_at_once", "pieces", "zlib"]

# Small enough for a piece to stay in the processor's cache between the inflater and the hash.
PIECE = 1 << 18
_PACKED_PIECE = 1 << 16
# Reading a little past the declared size lets the report say how long the content really is.
_OVERRUN = 1 << 10


class DamagedDataError(Exception):
    """The data is not one whole deflate stream of about the declared size."""

    def __init__(self, rule: Rule, message: str) -> None:
        super().__init__(message)
        self.rule = rule


def inflate_at_once(packed: bytes, size: int) -> bytes | None:
    """The content of a small member. None if anything is amiss: `pieces` then says what."""
    inflater = zlib.decompressobj(-15)
    try:
        content = inflater.decompress(packed, size + 1)
    except zlib.error:
        return None
    return content if inflater.eof and not inflater.unused_data else None


def _packed_pieces(source: SharedFile, entry: Entry, step: int) -> Iterator[bytes]:
    end = entry.data_offset + entry.packed
    return (source.read(offset, min(step, end - offset)) for offset in range(entry.data_offset, end, step))


def _inflated_pieces(source: SharedFile, entry: Entry) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-15)
    unread, allowance = entry.packed, entry.size + _OVERRUN
    for packed in _packed_pieces(source, entry, _PACKED_PIECE):
        unread -= len(packed)
        while not inflater.eof and (piece := inflater.decompress(packed, min(PIECE, allowance + 1))):
            allowance -= len(piece)
            if allowance < 0:
                raise DamagedDataError(
                    rules.SIZE_MISMATCH, f"It inflates far past its declared {entry.size:,} bytes."
                )
            yield piece
            packed = inflater.unconsumed_tail
        if inflater.eof:
            break
    if not inflater.eof:
        raise DamagedDataError(rules.CORRUPT, "Its compressed data is cut short.")
    if hidden := unread + len(inflater.unused_data):
        raise DamagedDataError(
            rules.STRAY_BYTES, f"{hidden:,} bytes hide behind the end of its compressed data."
        )


def pieces(source: SharedFile, entry: Entry) -> Iterator[bytes]:
    try:
        if entry.method == STORED:
            yield from _packed_pieces(source, entry, PIECE)
        else:
            yield from _inflated_pieces(source, entry)
    except zlib.error:
        raise DamagedDataError(rules.CORRUPT, "Its compressed data is damaged.") from None


class Archive:
    """A scanned ZIP, whose members can be read again."""

    def __init__(self, source: SharedFile, entries: list[Entry]) -> None:
        self.source = source
        self.entries = entries
        self._by_name = {entry.name: entry for entry in entries}

    def _content(self, entry: Entry) -> Iterator[bytes]:
        try:
            if not entry.digest:
                raise DamagedDataError(rules.CORRUPT, "It is damaged.")
            yield from pieces(self.source, entry)
        except DamagedDataError as damage:
            # Bytes behind the end of a stream are reported already, and leave its content whole.
            if damage.rule is not rules.STRAY_BYTES:
                raise IncompleteError(f"Cannot read {entry.name}: {damage}") from None

    def stream(self, member: Member) -> Iterator[bytes]:
        return self._content(self._by_name[member.path])

    def read(self, member: Member, limit: int) -> bytes:
        if member.size > limit:
            raise TooLargeError(f"{member.path} is {member.size:,} bytes, past the limit of {limit:,}.")
        return b"".join(self.stream(member))

    def rehash(self, entry: Entry, algorithm: str) -> bytes:
        digest = hashlib.new(algorithm)
        for piece in self._content(entry):
            digest.update(piece)
        return digest.digest()
