"""An archive whose members have been listed, and can be read again by name."""

import hashlib
from collections.abc import Iterator

from wheelguard.errors import IncompleteError
from wheelguard.model.release import Member, TooLargeError
from wheelguard.wheel.directory import Entry
from wheelguard.wheel.inflate import DamagedDataError, pieces
from wheelguard.wheel.source import Source


class Archive:
    def __init__(self, source: Source, entries: list[Entry]) -> None:
        self.source = source
        self.entries = entries
        self._by_name = {entry.name: entry for entry in entries}

    def _content(self, entry: Entry) -> Iterator[bytes]:
        try:
            if not entry.digest:
                raise DamagedDataError("corrupt", "It is damaged.")
            yield from pieces(self.source, entry)
        except DamagedDataError as damage:
            # Bytes behind the end of a stream are reported already, and leave its content whole.
            if damage.kind != "stray-bytes":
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
