"""Gathers the facts about one wheel from its scanned archive."""

from msgspec.structs import replace

from wheelguard.model.policy import Limits
from wheelguard.model.release import EntryPoint, Fault, Member, Metadata, ReleaseFacts
from wheelguard.support.names import normalise
from wheelguard.wheel.archive import Archive
from wheelguard.wheel.collisions import settle_collisions
from wheelguard.wheel.directory import Entry
from wheelguard.wheel.entry_points import is_entry_points_file, read_entry_points
from wheelguard.wheel.faults import fault, past_limit
from wheelguard.wheel.filename import WheelName
from wheelguard.wheel.hooks import find_hooks
from wheelguard.wheel.identity import check_folder_name, check_metadata, check_wheel_file
from wheelguard.wheel.layout import find_dist_info, place_members
from wheelguard.wheel.metadata import read_metadata
from wheelguard.wheel.record import parse_record
from wheelguard.wheel.record_check import RecordCheck

# RECORD must list every member, so each one adds a row's worth to the room that it gets.
_BYTES_PER_ROW = 160


def _line_count(data: bytes) -> int:
    """By every line end that Python knows, since hooks and entry points are split at all of them."""
    narrow = len(data) - len(data.translate(None, b"\n\r\v\f\x1c\x1d\x1e")) - data.count(b"\r\n")
    return narrow + (0 if data.isascii() else sum(data.count(end.encode()) for end in "\x85\u2028\u2029"))


class _Budget:
    """Reads the files that are parsed in memory. They share one limit, so many small ones cannot add up."""

    def __init__(self, archive: Archive, limits: Limits) -> None:
        self._archive = archive
        self._limits = limits
        self._size = self._lines = 0

    def read(self, member: Member, listing: list[Entry] | None = None) -> bytes:
        """Empty for a damaged member, which is a fault already. RECORD gives the entries as `listing`."""
        entries = listing or []
        self._size += max(0, member.size - sum(len(entry.raw_name) + _BYTES_PER_ROW for entry in entries))
        limit = self._limits.metadata_size
        if self._size > limit:
            raise past_limit(
                "The size of the metadata", "metadata-size", limit, f"{self._size:,} bytes", member.path
            )
        data = self._archive.read(member, member.size) if member.sha256 else b""
        self._lines += max(0, _line_count(data) - len(entries))
        limit = self._limits.metadata_lines
        if self._lines > limit:
            raise past_limit(
                "The length of the metadata", "metadata-lines", limit, f"{self._lines:,} lines", member.path
            )
        return data


def _check_record(archive: Archive, record: Member | None, budget: _Budget) -> tuple[int, list[Fault]]:
    if record is None:
        return 0, [fault("missing", "The wheel has no RECORD in a top-level .dist-info folder.")]
    rows, faults = parse_record(budget.read(record, archive.entries), record.path)
    if not rows:
        return 0, faults or [fault("unreadable", "It is empty or damaged.", record.path)]
    check = RecordCheck(archive.entries, record.path, archive.rehash)
    check.run(rows)
    return check.hashes_checked, faults + check.faults


def _mind_requires_txt(metadata: Metadata, member: Member, data: bytes, faults: list[Fault]) -> Metadata:
    lines = (line.strip() for line in data.decode("utf-8", "replace").splitlines())
    first = next((line for line in lines if line and not line.startswith(("#", "["))), None)
    if first is None:
        return metadata
    message = "METADATA lists no requirement, so pip takes them from this file, and uv does not."
    faults.append(fault("requirements-unreadable", message, member.path, observed=first[:300]))
    return replace(metadata, requirements_certain=False)


def _read_dist_info(
    dist_info: str, files: dict[str, Member], name: WheelName, budget: _Budget, limits: Limits
) -> tuple[Metadata | None, list[Fault]]:
    faults = list(check_folder_name(dist_info, name)) if name.valid else []
    faults += [
        fault("missing", f"The wheel has no {file}.", f"{dist_info}/{file}")
        for file in ("METADATA", "WHEEL")
        if file not in files
    ]
    if (wheel := files.get("WHEEL")) and wheel.sha256:
        faults += check_wheel_file(wheel.path, budget.read(wheel), name)
    if not (member := files.get("METADATA")) or not member.sha256:
        return None, faults
    metadata, metadata_faults = read_metadata(member.path, budget.read(member), limits)
    if (fallback := files.get("requires.txt")) and not metadata.requirements:
        metadata = _mind_requires_txt(metadata, fallback, budget.read(fallback), faults)
    return metadata, [*faults, *metadata_faults, *check_metadata(metadata, name)]


def _read_all_entry_points(members: list[Member], budget: _Budget, faults: list[Fault]) -> list[EntryPoint]:
    entry_points: list[EntryPoint] = []
    for member in members:
        if (
            member.site_path
            and "-info" in member.site_path.lower()
            and is_entry_points_file(member.site_path)
        ):
            found, found_faults = read_entry_points(member.path, budget.read(member))
            entry_points += found
            faults += found_faults
    return entry_points


def gather_facts(
    archive: Archive, known: ReleaseFacts, name: WheelName, limits: Limits, archive_faults: list[Fault]
) -> ReleaseFacts:
    """`known` holds what the file's name and digest say. Raises RefusedError past a limit."""
    metadata_faults = list(known.metadata_faults)
    dist_info = find_dist_info(archive.entries, name, metadata_faults)
    if dist_info and not name.valid:
        # A baseline may well be saved as old.whl.
        project, _, version = dist_info.removesuffix(".dist-info").rpartition("-")
        name = replace(name, name=normalise(project), version=version)
    members = settle_collisions(
        place_members(archive.entries, dist_info, name.name, archive_faults), archive_faults
    )
    prefix = f"{dist_info}/"
    files = {
        each.path.removeprefix(prefix): each for each in members if dist_info and each.path.startswith(prefix)
    }
    budget = _Budget(archive, limits)
    hashes_checked, record_faults = _check_record(archive, files.get("RECORD"), budget)
    metadata, found = _read_dist_info(dist_info, files, name, budget, limits) if dist_info else (None, [])
    metadata_faults += found
    entry_points = _read_all_entry_points(members, budget, metadata_faults)
    return replace(
        known,
        name=name.name,
        version=name.version,
        readable=True,
        members=tuple(members),
        dist_info=dist_info,
        metadata=metadata,
        entry_points=tuple(entry_points),
        hooks=tuple(find_hooks(members, budget.read)),
        hashes_checked=hashes_checked,
        archive_faults=tuple(archive_faults),
        record_faults=tuple(record_faults),
        metadata_faults=tuple(metadata_faults),
    )
