"""Keeps members that can be had only in order, as a tar's are, so that checks can read them in any order.

They lie end to end in one temporary file with no name. No path of a release is ever created.
"""

import hashlib
import tempfile
from collections.abc import Iterable
from typing import NamedTuple

from wheelguard.checks.archive.directory import STORED, Entry
from wheelguard.checks.archive.rules import past_limit
from wheelguard.checks.archive.shared_file import SharedFile
from wheelguard.model.policy import Limits
from wheelguard.wheel.kinds import Sampler


class Link(NamedTuple):
    name: str
    target: str
    # A hard link's target is a name in the archive. A symbolic link's starts from its own folder.
    is_hard: bool


class Spool:
    """Takes a release's files, folders and links. Each `add_` raises RefusedError past a limit."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._written: SharedFile | None = None
        self.entries: list[Entry] = []
        self.links: list[Link] = []

    def _admit(self, *names: str) -> None:
        limits = self._limits
        if (longest := max(map(len, names))) > limits.name_length:
            raise past_limit("A name", "name-length", limits, f"{longest:,} characters", names[0][:200])
        if len(self.entries) + len(self.links) >= limits.members:
            raise past_limit("The number of members", "members", limits, f"more than {limits.members:,}")

    def add_file(self, name: str, mode: int, content: Iterable[bytes]) -> None:
        self._admit(name)
        start, digest, sampler = self._file.tell(), hashlib.sha256(), Sampler()
        for piece in content:
            self._file.write(piece)
            digest.update(piece)
            sampler.feed(piece)
        size = self._file.tell() - start
        entry = Entry(name, b"", 0, STORED, 0, size, size, start, mode, data_offset=start)
        entry.digest, entry.kind = digest.digest(), sampler.kind(name)
        self.entries.append(entry)

    def add_folder(self, name: str) -> None:
        self.add_file(name.removesuffix("/") + "/", 0, ())

    def add_link(self, name: str, target: str, *, is_hard: bool = False) -> None:
        self._admit(name, target)
        self.links.append(Link(name, target, is_hard))

    def finish(self) -> SharedFile:
        """The file in which the entries' data lies. It lasts until the spool is closed."""
        self._file.flush()
        self._written = SharedFile(self._file.fileno())
        return self._written

    def close(self) -> None:
        if self._written:
            self._written.close()
        self._file.close()
