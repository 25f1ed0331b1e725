"""Opens a wheel once, reads all of it, and keeps it open for those who need a member's content."""

import contextlib
import os
from collections.abc import Iterator

from msgspec.structs import replace

from wheelguard.model.policy import Limits
from wheelguard.model.release import Fault, ReleaseFacts
from wheelguard.wheel.archive import Archive
from wheelguard.wheel.directory import Entry, list_entries
from wheelguard.wheel.facts import gather_facts
from wheelguard.wheel.faults import RefusedError, fault
from wheelguard.wheel.filename import split_filename
from wheelguard.wheel.scan import scan
from wheelguard.wheel.source import Source

# A refusal at a limit must be quick, so a larger file goes without its digest.
_LARGEST_HASHED_WHEN_REFUSED = 256 << 20


class OpenWheel(Archive):
    def __init__(self, source: Source, entries: list[Entry], facts: ReleaseFacts) -> None:
        super().__init__(source, entries)
        self.facts = facts

    def digest(self, algorithm: str) -> str:
        """The whole file's digest, in hex."""
        return (
            self.facts.sha256
            if algorithm == "sha256" and self.facts.sha256
            else self.source.digest(algorithm)
        )


def _read(source: Source, filename: str, limits: Limits, threads: int) -> OpenWheel:
    name = split_filename(filename)
    known = ReleaseFacts(filename=filename, sha256="", name=name.name, version=name.version, readable=False)
    if not name.valid:
        message = "Its file name is not a wheel's, so no installer takes it."
        misnamed = fault(
            "filename", message, expected="name-version-python-abi-platform.whl", observed=filename
        )
        known = replace(known, metadata_faults=(misnamed,))
    faults: list[Fault] = []
    try:
        entries = list_entries(source, limits, faults)
        known = replace(known, sha256=scan(source, entries, threads, faults))
        return OpenWheel(source, entries, gather_facts(Archive(source, entries), known, name, limits, faults))
    except RefusedError as refusal:
        if not known.sha256 and (
            refusal.fault.kind != "limit" or source.size <= _LARGEST_HASHED_WHEN_REFUSED
        ):
            known = replace(known, sha256=source.digest("sha256"))
        return OpenWheel(source, [], replace(known, archive_faults=(*faults, refusal.fault)))


@contextlib.contextmanager
def open_wheel(
    path: str | os.PathLike[str], limits: Limits, *, filename: str | None = None, threads: int = 1
) -> Iterator[OpenWheel]:
    """Whatever is wrong with the content is in the facts. Only trouble with the file itself raises."""
    with contextlib.closing(Source(path)) as source:
        yield _read(source, filename or os.path.basename(path), limits, threads)
        source.require_unchanged()
