"""Reads parts of a binary by offset or by address, within one budget for the whole file."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from wheelguard.errors import IncompleteError

# Tables may overlap, so a small file can ask for any amount of work. One step is one read or table entry.
MOST_STEPS = 2_000_000
MOST_BYTES = 256 << 20
# A longer name is cut. No name that means anything here comes near it.
LONGEST_NAME = 512
_TABLE_PIECE = 1 << 20


class UnreadableBinaryError(IncompleteError):
    """What a loader would read of a binary is damaged, or past a limit."""

    def __init__(self, flaw: str) -> None:
        super().__init__(f"Its imports cannot be read: {flaw}.", "Inspect the file by other means.")


@dataclass
class Linkage:
    """What a binary asks of the loader."""

    imports: set[str] = field(default_factory=set)
    # Symbols that it defines or passes on, and that the loader may still bind to another library's.
    rebindable: set[str] = field(default_factory=set)
    libraries: set[str] = field(default_factory=set)
    search_paths: set[str] = field(default_factory=set)


class Span(NamedTuple):
    """Addresses from `start` up to `end`, and the offset of the first in the file. None for zeros."""

    start: int
    end: int
    offset: int | None


def _visible(spans: Iterable[Span]) -> list[Span]:
    """What shows once each span is mapped over those before it, in order of address."""
    shown: list[Span] = []
    for top in (each for each in spans if each.start < each.end):
        below, shown = shown, [top]
        for start, end, offset in below:
            if start < top.start:
                shown.append(Span(start, min(end, top.start), offset))
            if end > top.end:
                rest = max(start, top.end)
                shown.append(Span(rest, end, None if offset is None else offset + rest - start))
    return sorted(shown)


class Source:
    """An open binary, and what is left of its budget."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.size = file.seek(0, 2)
        self._steps, self._bytes = MOST_STEPS, MOST_BYTES

    def spend(self, steps: int, size: int = 0) -> None:
        self._steps -= steps
        self._bytes -= size
        if self._steps < 0:
            raise UnreadableBinaryError(f"its tables have more than {MOST_STEPS:,} entries")
        if self._bytes < 0:
            raise UnreadableBinaryError(f"its tables are larger than {MOST_BYTES >> 20} MiB")

    def read(self, offset: int, size: int) -> bytes:
        """Shorter than `size` at the end of the file."""
        self._file.seek(min(offset, self.size))
        return self._file.read(size)


class Image:
    """A binary as it lies in memory. With no spans, as it lies in the file."""

    def __init__(self, source: Source, spans: Iterable[Span] | None = None) -> None:
        self.source = source
        self._spans = _visible([Span(0, source.size, 0)] if spans is None else spans)
        self._starts = [span.start for span in self._spans]

    def up_to(self, address: int, size: int) -> bytes:
        """Shorter than `size` where nothing more is mapped."""
        self.source.spend(1, size)
        data = b""
        while (wanted := size - len(data)) and (place := bisect_right(self._starts, address)):
            start, end, offset = self._spans[place - 1]
            if (step := min(wanted, end - address)) <= 0:
                break
            self.source.spend(bool(data))
            piece = bytes(step) if offset is None else self.source.read(offset + address - start, step)
            data += piece
            if len(piece) < step:
                break
            address += step
        return data

    def read(self, address: int, size: int) -> bytes:
        if len(data := self.up_to(address, size)) < size:
            raise UnreadableBinaryError("a table lies outside the file")
        return data

    def unpack(self, layout: str, address: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def pieces(self, address: int, count: int, entry_size: int) -> Iterator[bytes]:
        """A table of `count` entries, in bounded pieces of whole entries."""
        end, step = address + count * entry_size, _TABLE_PIECE // entry_size * entry_size
        return (self.read(at, min(step, end - at)) for at in range(address, end, step))

    def table(self, layout: str, address: int, count: int) -> Iterator[tuple[Any, ...]]:
        self.source.spend(count // 4)
        for piece in self.pieces(address, count, struct.calcsize(layout)):
            yield from struct.iter_unpack(layout, piece)

    def entries(self, layout: str, address: int) -> Iterator[tuple[Any, ...]]:
        """A table whose end the caller knows by its content."""
        while True:
            yield self.unpack(layout, address)
            address += struct.calcsize(layout)

    def name(self, address: int, longest: int = LONGEST_NAME) -> str:
        data = self.up_to(address, 64)
        if b"\0" not in data:
            data = self.up_to(address, longest)
        if not data:
            raise UnreadableBinaryError("a name lies outside the file")
        return as_name(data.partition(b"\0")[0])

    def path(self, address: int) -> str:
        """A name that may not be cut, since its end says what is loaded."""
        if len(path := self.name(address, 1 << 16)) >= 1 << 16:
            raise UnreadableBinaryError("a library's path is longer than 64 KiB")
        return path


def as_name(data: bytes) -> str:
    return data.decode("ascii", "backslashreplace")
