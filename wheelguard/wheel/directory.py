"""Lists a ZIP's central directory, duplicates and all."""

import stat
import struct
from operator import attrgetter

from msgspec import Struct

from wheelguard.model.policy import Limits
from wheelguard.model.release import Fault, Kind
from wheelguard.wheel.end_record import Directory, find_directory, is_plain_comment
from wheelguard.wheel.extra_fields import apply_extra
from wheelguard.wheel.faults import RefusedError, fault, past_limit
from wheelguard.wheel.source import Source

STORED, DEFLATED = 0, 8
UTF8_NAME = 0x800
NEWEST_ZIP_VERSION = 63
# Plain, strong and directory encryption, and patch data.
UNREADABLE_FLAGS = 0x0001 | 0x0040 | 0x2000 | 0x0020

_HEADER = struct.Struct("<4s2xB1x2H4x3I4H2x2I")
_LONGEST_RECORD = _HEADER.size + 3 * 0xFFFF
_WINDOW = 1 << 20
_UNUSUAL_MODE = (0o170000 ^ stat.S_IFREG) | stat.S_ISUID | stat.S_ISGID
_METHODS = {9: "deflate64", 12: "bzip2", 14: "LZMA", 93: "Zstandard", 95: "xz"}


class Entry(Struct, gc=False):
    """A record of the central directory, and what reading its data found."""

    name: str
    raw_name: bytes
    flags: int
    method: int
    crc: int
    size: int
    packed: int
    offset: int
    mode: int
    # Where the next entry, or the central directory, starts.
    end: int = 0
    data_offset: int = 0
    # Empty unless the data was read to its end.
    digest: bytes = b""
    kind: Kind = "opaque"

    @property
    def is_readable(self) -> bool:
        return self.method in (STORED, DEFLATED) and not self.flags & UNREADABLE_FLAGS


def _decode_name(raw: bytes, flags: int, faults: list[Fault]) -> str:
    name = raw.decode("utf-8", "surrogateescape")
    if not flags & UTF8_NAME or raw != name.encode("utf-8", "replace"):
        message = (
            "Its name is not ASCII, and not valid UTF-8 marked as such, so installers decode it differently."
        )
        faults.append(fault("ambiguous-name", message, name))
    return name


def _check_mode(entry: Entry, faults: list[Fault]) -> None:
    kind, is_folder = stat.S_IFMT(entry.mode), entry.name.endswith("/")
    if kind == stat.S_IFLNK:
        what = "a symbolic link"
    elif kind == stat.S_IFDIR and not is_folder:
        what = "a folder by its mode and a file by its name"
    elif kind not in (0, stat.S_IFREG, stat.S_IFDIR):
        what = "a device, a pipe or a socket"
    elif not is_folder:
        what = "marked setuid or setgid"
    else:
        return
    faults.append(fault("unsafe-mode", f"It is {what}.", entry.name, observed=f"mode {entry.mode:06o}"))


def _why_unsupported(entry: Entry, version: int) -> str:
    if entry.flags & UNREADABLE_FLAGS:
        return "It is encrypted, or holds patch data."
    if not entry.is_readable:
        return f"It is compressed with {_METHODS.get(entry.method, f'method {entry.method}')}, not deflate."
    if version > NEWEST_ZIP_VERSION:
        return f"It asks for ZIP version {version / 10}, which does not exist."
    return "It is said to be on another disk."


def _parse(window: bytes, at: int, limits: Limits, faults: list[Fault]) -> tuple[Entry, int]:
    """The record at that position, and the position of the next."""
    if len(window) < at + _HEADER.size or not window.startswith(b"PK\x01\x02", at):
        raise RefusedError(fault("corrupt", "The central directory holds something that is not an entry."))
    fields = _HEADER.unpack_from(window, at)
    _, version, flags, method, crc, packed, size, name_size, extra_size, comment_size, disk, mode, offset = (
        fields
    )
    extra_at = at + _HEADER.size + name_size
    following = extra_at + extra_size + comment_size
    if following > len(window):
        raise RefusedError(fault("corrupt", "An entry runs past the end of the central directory."))
    raw = window[at + _HEADER.size : extra_at]
    if name_size > limits.name_length:
        start = raw[:80].decode("utf-8", "replace") + "…"
        raise past_limit("A member's name", "name-length", limits.name_length, f"{name_size:,} bytes", start)
    name = raw.decode("ascii") if raw.isascii() else _decode_name(raw, flags, faults)
    if extra_size:
        numbers = [size, packed, offset]
        apply_extra(window[extra_at : extra_at + extra_size], raw, name, numbers, faults)
        size, packed, offset = numbers
    entry = Entry(name, raw, flags, method, crc, size, packed, offset, mode >> 16)
    if entry.mode & _UNUSUAL_MODE:
        _check_mode(entry, faults)
    if disk or version > NEWEST_ZIP_VERSION or not entry.is_readable:
        faults.append(fault("unsupported", _why_unsupported(entry, version), name))
    if comment_size and not is_plain_comment(window[following - comment_size : following]):
        faults.append(fault("stray-bytes", "Its comment is not short printable text.", name))
    return entry, following


def _read_records(source: Source, directory: Directory, limits: Limits, faults: list[Fault]) -> list[Entry]:
    if directory.count > limits.members:
        raise past_limit("The number of members", "members", limits.members, f"{directory.count:,}")
    entries: list[Entry] = []
    position, end = directory.start, directory.start + directory.size
    while position < end:
        window = source.read(position, min(_WINDOW + _LONGEST_RECORD, end - position))
        at, stop = 0, min(_WINDOW, end - position)
        while at < stop:
            entry, at = _parse(window, at, limits, faults)
            entries.append(entry)
        position += at
        if len(entries) > limits.members:
            raise past_limit("The number of members", "members", limits.members, f"{len(entries):,} or more")
    if len(entries) != directory.count:
        message = "The end record miscounts the members, so installers may see different ones."
        faults.append(fault("header-mismatch", message, expected=len(entries), observed=directory.count))
    return entries


def _check_inflated_size(total: int, packed: int, limits: Limits) -> None:
    if total > limits.inflated_size:
        raise past_limit("The inflated size", "inflated-size", limits.inflated_size, f"{total:,} bytes")
    if total > limits.inflate_ratio_floor and total > limits.inflate_ratio * packed:
        observed = f"{total / packed:,.1f} times: {total:,} bytes from {packed:,}"
        raise past_limit(
            "The ratio of inflated to packed size", "inflate-ratio", limits.inflate_ratio, observed
        )


def list_entries(source: Source, limits: Limits, faults: list[Fault]) -> list[Entry]:
    """The entries in the order of their data, each knowing the room that it has."""
    directory = find_directory(source, faults)
    entries = _read_records(source, directory, limits, faults)
    _check_inflated_size(sum(entry.size for entry in entries), source.size, limits)
    entries.sort(key=attrgetter("offset"))
    following = directory.start
    for entry in reversed(entries):
        entry.offset += directory.shift
        entry.end = following
        following = min(entry.offset, following)
    if following > directory.shift:
        message = f"{following - directory.shift:,} bytes in front of the first member belong to nothing."
        faults.append(fault("stray-bytes", message))
    return entries
