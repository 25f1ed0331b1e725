"""Reads a zip or a folder of records, within limits."""

import functools
import hashlib
import io
import os
import zipfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import IO

import msgspec
from msgspec.structs import replace

from wheelguard.advisories.copy import Advisories, packed
from wheelguard.advisories.osv import OsvRecord, is_malware_id
from wheelguard.advisories.place import files_below, is_record_name
from wheelguard.advisories.records import Record
from wheelguard.errors import IncompleteError, WheelguardError, describe
from wheelguard.model.advisories import AdvisoryCopy
from wheelguard.support.inert import encodable, shorten
from wheelguard.support.signals import raise_if_stopped
from wheelguard.support.user_files import decode_user_text
from wheelguard.support.wording import counted

LARGEST_ZIP = 512 << 20
LARGEST_RECORD = 16 << 20
LARGEST_TOTAL = 2 << 30
MOST_FILES = 1_000_000
_DEEPEST_YAML = 50
_decode = msgspec.json.Decoder(OsvRecord).decode

Opener = Callable[[], IO[bytes]]


def _too_much(what: str) -> IncompleteError:
    return IncompleteError(f"It is past the limit of {what}.")


def _members(path: str) -> Iterator[tuple[str, int, Opener]]:
    if os.path.getsize(path) > LARGEST_ZIP:
        raise _too_much(f"{LARGEST_ZIP >> 20} MiB for a zip")
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if is_record_name(each.filename)]
        if sum(each.file_size for each in members) > LARGEST_TOTAL:
            raise _too_much(f"{LARGEST_TOTAL >> 30} GiB of records")
        for each in members:
            # zipfile puts no bound on what the other methods inflate in one step.
            if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise IncompleteError(f"{shorten(each.filename, 100)} is neither stored nor deflated.")
            yield each.filename, each.file_size, functools.partial(archive.open, each)


def _files(path: str) -> Iterator[tuple[str, int, Opener]]:
    """Each file's name, its size, and how to open it."""
    is_folder = os.path.isdir(path)
    for file in files_below(path) if is_folder else [path]:
        name = os.path.relpath(file, path) if is_folder else os.path.basename(file)
        if not os.path.isfile(file):
            raise IncompleteError(f"{name} is not a regular file.")
        if name.lower().endswith((".json", ".yaml", ".yml")):
            yield name, os.path.getsize(file), functools.partial(io.FileIO, file)
        else:
            yield from _members(file)


def _from_yaml(text: str, name: str) -> OsvRecord | None:
    try:
        import yaml  # type: ignore[import-untyped]
    except ImportError:
        raise IncompleteError("Reading YAML takes PyYAML: install wheelguard[yaml].") from None
    # Every value stays text, so that version 1.10 does not become 1.1.
    loader, depth = getattr(yaml, "CBaseLoader", yaml.BaseLoader), 0
    for event in yaml.parse(text, loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST_YAML or isinstance(event, yaml.AliasEvent):
            raise IncompleteError("It nests too deep, or repeats parts by alias.")
    document = yaml.load(text, loader)
    # A clone of a database holds its settings too. A record's file is named after its id.
    is_record = isinstance(document, dict) and ("id" in document or "affected" in document)
    if not is_record and not any(map(str.isdigit, os.path.basename(name))):
        return None
    if isinstance(document, dict):
        document = {key: value for key, value in document.items() if value not in ("", "null", "~")}
    return msgspec.convert(document, OsvRecord)


def _parse(name: str, size: int, opener: Opener) -> OsvRecord | None:
    if size > LARGEST_RECORD:
        raise _too_much(f"{LARGEST_RECORD >> 20} MiB for a record")
    with opener() as file:
        text = decode_user_text(file.read(size + 1), "Its text")
    return _from_yaml(text, name) if name.lower().endswith((".yaml", ".yml")) else _decode(text)


def _why(error: Exception) -> str:
    if isinstance(error, WheelguardError | OSError):
        return describe(error)
    return f"{shorten(' '.join(str(error).split()), 200).rstrip('.')}."


class _Collection:
    """The newest state of each record, however many files hold it."""

    def __init__(self) -> None:
        self._by_id: dict[str, tuple[datetime, bool, list[tuple[str, Record]]]] = {}
        self._horizon = datetime.now(UTC) + timedelta(days=1)
        self._newest: datetime | None = None

    def add(self, record: OsvRecord) -> None:
        changed, entries = record.changed, list(record.by_project())
        # One record with a date in the future must not keep the copy young.
        if changed and entries and changed <= self._horizon:
            self._newest = max(changed, self._newest or changed)
        changed = changed or datetime.min.replace(tzinfo=UTC)
        is_withdrawn, standing = bool(record.withdrawn), [] if record.withdrawn else entries
        known = self._by_id.get(record.id)
        if known and known[0] == changed:
            self._by_id[record.id] = changed, is_withdrawn and known[1], known[2] + standing
        elif (entries or is_withdrawn) and (not known or known[0] < changed):
            self._by_id[record.id] = changed, is_withdrawn, standing

    def as_copy(self, source: str) -> Advisories:
        withdrawn = {name for name, (_, is_withdrawn, _) in self._by_id.items() if is_withdrawn}
        by_project: dict[str, list[Record]] = {}
        for _, (_, _, entries) in sorted(self._by_id.items()):
            for project, record in entries:
                if record.malware == "alias" and set(filter(is_malware_id, record.aliases)) <= withdrawn:
                    record = replace(record, malware=None)
                by_project.setdefault(project, []).append(record)
        sha256 = hashlib.sha256(msgspec.msgpack.encode(by_project)).hexdigest()
        identity = AdvisoryCopy(source=source, date=self._newest, records=len(self._by_id), sha256=sha256)
        return Advisories(identity, {name: packed(records) for name, records in by_project.items()})


def read_records(path: str, source: str, advice: str = "Get a fresh copy.") -> Advisories:
    """All that can be read. `source` names the copy in a report, and `advice` ends a word on damage."""
    collection, faults, total = _Collection(), [], 0
    # Broad, since zipfile, zlib, msgspec and PyYAML each have errors of their own for bad input.
    try:
        for count, (name, size, opener) in enumerate(_files(path), 1):
            raise_if_stopped()
            if (total := total + size) > LARGEST_TOTAL or count > MOST_FILES:
                raise _too_much(f"{LARGEST_TOTAL >> 30} GiB of records, or {MOST_FILES:,} files")
            try:
                if record := _parse(name, size, opener):
                    collection.add(record)
            except Exception as error:
                faults.append(f"{shorten(name, 100)} cannot be read as an OSV record. {_why(error)}")
    except Exception as error:
        faults.insert(0, _why(error))
    found = collection.as_copy(encodable(source))
    if not faults and found.identity.records:
        return found
    first = faults[0] if faults else "It holds no record of a PyPI package."
    more = f" There {'is' if len(faults) == 2 else 'are'} {counted(len(faults) - 1, 'more fault')}."
    damage = f"The advisories in {source} are damaged. {first}{more * (len(faults) > 1)} {advice}"
    return replace(found, damage=encodable(damage))
