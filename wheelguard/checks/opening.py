"""Opens a wheel once and reads all of it, which is when the archive, record and metadata checks work."""

import contextlib
import os
from collections.abc import Iterator
from itertools import chain, islice

from msgspec.structs import replace

from wheelguard.checks import record
from wheelguard.checks.archive.content import Archive
from wheelguard.checks.archive.directory import Entry, list_entries
from wheelguard.checks.archive.placement import place_members, settle_collisions
from wheelguard.checks.archive.rules import LIMIT, RefusedError, past_limit
from wheelguard.checks.archive.scan import scan
from wheelguard.checks.archive.shared_file import SharedFile
from wheelguard.checks.metadata.dist_info import all_entry_points, find_dist_info, read_dist_info
from wheelguard.checks.metadata.rules import FILENAME
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Limits
from wheelguard.model.release import Member, ReleaseFacts
from wheelguard.support.inert import encodable
from wheelguard.support.names import normalise
from wheelguard.wheel.hooks import find_hooks
from wheelguard.wheel.kinds import is_run_by_python
from wheelguard.wheel.names import WheelName, split_filename

# A refusal at a limit must be quick, so a larger file goes without its digest.
_LARGEST_HASHED_WHEN_REFUSED = 256 << 20
# RECORD must list every member, so each one adds a row's worth to the room that it gets.
_BYTES_PER_ROW = 160
# As much of it as Linux reads for `#!`.
_FIRST_LINE = 256


def _line_count(data: bytes) -> int:
    """By every line end that Python knows, since hooks and entry points are split at all of them."""
    narrow = len(data) - len(data.translate(None, b"\n\r\v\f\x1c\x1d\x1e")) - data.count(b"\r\n")
    return narrow + (0 if data.isascii() else sum(data.count(end.encode()) for end in "\x85\u2028\u2029"))


class MetadataReader:
    """Reads the files that are parsed in memory. They share one limit, so many small ones cannot add up."""

    def __init__(self, archive: Archive, limits: Limits) -> None:
        self._archive = archive
        self._limits = limits
        self._size = self._lines = 0

    def read(self, member: Member, listing: list[Entry] | None = None) -> bytes:
        """Empty for a damaged member, which is a finding already. RECORD gives the entries as `listing`."""
        entries, limits, path = listing or [], self._limits, member.path
        self._size += max(0, member.size - sum(len(entry.raw_name) + _BYTES_PER_ROW for entry in entries))
        if (size := self._size) > limits.metadata_size:
            raise past_limit("The size of the metadata", "metadata-size", limits, f"{size:,} bytes", path)
        data = self._archive.read(member, member.size) if member.sha256 else b""
        self._lines += max(0, _line_count(data) - len(entries))
        if (lines := self._lines) > limits.metadata_lines:
            raise past_limit("The length of the metadata", "metadata-lines", limits, f"{lines:,} lines", path)
        return data


class OpenFile:
    """A `Release` that is a file on disk."""

    def __init__(self, source: SharedFile, archive: Archive, facts: ReleaseFacts) -> None:
        self.source, self.facts = source, facts
        self.stream, self.read = archive.stream, archive.read

    def digest(self, algorithm: str) -> str:
        """The whole file's digest, in hex."""
        return (algorithm == "sha256" and self.facts.sha256) or self.source.digest(algorithm)

    def why_no_metadata(self) -> str:
        """The archive's last flaw, which is where reading stopped, or else the metadata's first."""
        return (*self.facts.findings_of("archive")[-1:], *self.facts.findings_of("metadata"))[0].message


def _python_commands(archive: Archive, members: list[Member]) -> Iterator[str]:
    for each in members:
        if each.kind == "script" and each.sha256 and ".data/scripts/" in each.install_path:
            head = bytes(islice(chain.from_iterable(archive.stream(each)), _FIRST_LINE))
            if each.site_path is None and is_run_by_python(head):
                yield each.path


def _gather_facts(
    archive: Archive, known: ReleaseFacts, name: WheelName, limits: Limits, framing: list[Finding]
) -> tuple[ReleaseFacts, list[Finding]]:
    """Adds to `known` and to `framing`, the archive's findings. Raises RefusedError past a limit."""
    findings: list[Finding] = []
    dist_info = find_dist_info([entry.name for entry in archive.entries], name, findings)
    if dist_info and not name.valid:
        # A baseline may well be saved as old.whl.
        project, _, version = dist_info.removesuffix(".dist-info").rpartition("-")
        name = replace(name, name=normalise(project), version=version)
    members = settle_collisions(place_members(archive.entries, dist_info, name.name, framing), framing)
    prefix = f"{dist_info}/"
    files = {
        each.path.removeprefix(prefix): each for each in members if dist_info and each.path.startswith(prefix)
    }
    read = MetadataReader(archive, limits).read
    if listing := files.get("RECORD"):
        hashes_checked, found = record.check_record(archive, listing.path, read(listing, archive.entries))
    else:
        hashes_checked = 0
        found = [record.MISSING.found("The wheel has no RECORD in a top-level .dist-info folder.")]
    findings += found
    metadata, found = read_dist_info(dist_info, files, name, read, limits) if dist_info else (None, [])
    findings += found
    facts = replace(
        known,
        name=name.name,
        version=name.version,
        readable=True,
        members=tuple(members),
        dist_info=dist_info,
        metadata=metadata,
        entry_points=tuple(all_entry_points(members, read, findings)),
        hooks=tuple(find_hooks(members, read)),
        python_commands=frozenset(_python_commands(archive, members)),
        hashes_checked=hashes_checked,
    )
    return facts, findings


def digest_unless_too_large(source: SharedFile, refusal: RefusedError) -> str:
    is_too_large = refusal.finding.rule == LIMIT.name and source.size > _LARGEST_HASHED_WHEN_REFUSED
    return "" if is_too_large else source.digest("sha256")


def with_findings(facts: ReleaseFacts, findings: list[Finding]) -> ReleaseFacts:
    """A finding that names no member is about the whole file."""
    named = (each if each.subject else replace(each, subject=encodable(facts.filename)) for each in findings)
    return replace(facts, findings=tuple(named))


def _read(source: SharedFile, filename: str, limits: Limits, threads: int) -> OpenFile:
    name = split_filename(filename)
    facts = ReleaseFacts(filename=filename, sha256="", name=name.name, version=name.version, readable=False)
    framing: list[Finding] = []
    try:
        entries = list_entries(source, limits, framing)
        facts = replace(facts, sha256=scan(source, entries, threads, framing))
        facts, findings = _gather_facts(Archive(source, entries), facts, name, limits, framing)
    except RefusedError as refusal:
        entries, findings = [], [refusal.finding]
        facts = replace(facts, sha256=facts.sha256 or digest_unless_too_large(source, refusal))
    if not name.valid:
        message = "Its file name is not a wheel's, so no installer takes it."
        misnamed = FILENAME.found(message, expected="name-version-python-abi-platform.whl", observed=filename)
        findings.insert(0, misnamed)
    return OpenFile(source, Archive(source, entries), with_findings(facts, framing + findings))


@contextlib.contextmanager
def open_wheel(
    path: str | os.PathLike[str], limits: Limits, *, filename: str | None = None, threads: int = 1
) -> Iterator[OpenFile]:
    """Whatever is wrong with the content is in the facts. Only trouble with the file itself raises."""
    with contextlib.closing(SharedFile(path)) as source:
        yield _read(source, filename or os.path.basename(path), limits, threads)
        source.require_unchanged()
