"""Finds a ZIP's central directory and lists its entries, duplicates and all."""

import stat
import struct
from operator import attrgetter

from msgspec import Struct

from wheelguard.checks.archive import rules
from wheelguard.checks.archive.rules import RefusedError, past_limit
from wheelguard.checks.archive.shared_file import SharedFile
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Limits
from wheelguard.model.release import Kind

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
_END = struct.Struct("<4s4H2IH")
_LOCATOR = struct.Struct("<4sIQI")
_END64 = struct.Struct("<4sQ2H2I4Q")
_LONGEST_COMMENT = 256
_COMMENT_BYTES = bytes(range(0x20, 0x7F)) + b"\t\r\n"

_A_ZIP = "a ZIP archive"
# What people save as a release by mistake, by its first bytes.
_LOOKALIKES = (
    (b"<", "It is an HTML or XML page, most likely an error page from an index or a proxy."),
    (b"{", "It is JSON, most likely an error reply from an index or a proxy."),
    (b"version https://git-lfs", "It is a Git LFS pointer. `git lfs pull` fetches the wheel."),
)
_ZIP_LOOKALIKES = (
    (b"\x1f\x8b", "It is gzip data, such as an sdist (.tar.gz), not a wheel."),
    (b"PK\x03\x04", "It is truncated: it starts as a ZIP, but the central directory at its end is missing."),
)
IN_ZIP64 = 0xFFFFFFFF
_ZIP64 = 0x0001
_UNICODE_PATH = 0x7075
_FIELD = struct.Struct("<HH")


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


class Directory(Struct, frozen=True):
    """Where the central directory lies."""

    start: int
    size: int
    count: int
    # How far the whole archive was pushed by bytes put in front of it.
    shift: int


def _decode_name(raw: bytes, flags: int, findings: list[Finding]) -> str:
    name = raw.decode("utf-8", "surrogateescape")
    if not flags & UTF8_NAME or raw != name.encode("utf-8", "replace"):
        message = (
            "Its name is not ASCII, and not valid UTF-8 marked as such, so installers decode it differently."
        )
        findings.append(rules.AMBIGUOUS_NAME.found(message, name))
    return name


def _check_mode(entry: Entry, findings: list[Finding]) -> None:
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
    findings.append(rules.UNSAFE_MODE.found(f"It is {what}.", entry.name, observed=f"mode {entry.mode:06o}"))


def _why_unsupported(entry: Entry, version: int) -> str:
    if entry.flags & UNREADABLE_FLAGS:
        return "It is encrypted, or holds patch data."
    if not entry.is_readable:
        return f"It is compressed with {_METHODS.get(entry.method, f'method {entry.method}')}, not deflate."
    if version > NEWEST_ZIP_VERSION:
        return f"It asks for ZIP version {version / 10}, which does not exist."
    return "It is said to be on another disk."


def _parse(window: bytes, at: int, limits: Limits, findings: list[Finding]) -> tuple[Entry, int]:
    """The record at that position, and the position of the next."""
    if len(window) < at + _HEADER.size or not window.startswith(b"PK\x01\x02", at):
        raise RefusedError(rules.CORRUPT.found("The central directory holds something that is not an entry."))
    fields = _HEADER.unpack_from(window, at)
    _, version, flags, method, crc, packed, size, name_size, extra_size, comment_size, disk, mode, offset = (
        fields
    )
    extra_at = at + _HEADER.size + name_size
    following = extra_at + extra_size + comment_size
    if following > len(window):
        raise RefusedError(rules.CORRUPT.found("An entry runs past the end of the central directory."))
    raw = window[at + _HEADER.size : extra_at]
    if name_size > limits.name_length:
        start = raw[:80].decode("utf-8", "replace") + "…"
        raise past_limit("A member's name", "name-length", limits, f"{name_size:,} bytes", start)
    name = raw.decode("ascii") if raw.isascii() else _decode_name(raw, flags, findings)
    if extra_size:
        numbers = [size, packed, offset]
        apply_extra(window[extra_at : extra_at + extra_size], raw, name, numbers, findings)
        size, packed, offset = numbers
    entry = Entry(name, raw, flags, method, crc, size, packed, offset, mode >> 16)
    if entry.mode & _UNUSUAL_MODE:
        _check_mode(entry, findings)
    if disk or version > NEWEST_ZIP_VERSION or not entry.is_readable:
        findings.append(rules.UNSUPPORTED.found(_why_unsupported(entry, version), name))
    if comment_size and not is_plain_comment(window[following - comment_size : following]):
        findings.append(rules.STRAY_BYTES.found("Its comment is not short printable text.", name))
    return entry, following


def _read_records(
    source: SharedFile, directory: Directory, limits: Limits, findings: list[Finding]
) -> list[Entry]:
    if directory.count > limits.members:
        raise past_limit("The number of members", "members", limits, f"{directory.count:,}")
    entries: list[Entry] = []
    position, end = directory.start, directory.start + directory.size
    while position < end:
        window = source.read(position, min(_WINDOW + _LONGEST_RECORD, end - position))
        at, stop = 0, min(_WINDOW, end - position)
        while at < stop:
            entry, at = _parse(window, at, limits, findings)
            entries.append(entry)
        position += at
        if len(entries) > limits.members:
            raise past_limit("The number of members", "members", limits, f"{len(entries):,} or more")
    if len(entries) != directory.count:
        message = "The end record miscounts the members, so installers may see different ones."
        findings.append(rules.HEADER_MISMATCH.found(message, expected=len(entries), observed=directory.count))
    return entries


def check_inflated_size(total: int, packed: int, limits: Limits) -> None:
    if total > limits.inflated_size:
        raise past_limit("The inflated size", "inflated-size", limits, f"{total:,} bytes")
    if total > limits.inflate_ratio_floor and total > limits.inflate_ratio * packed:
        observed = f"{total / packed:,.1f} times: {total:,} bytes from {packed:,}"
        raise past_limit("The ratio of inflated to packed size", "inflate-ratio", limits, observed)


def list_entries(source: SharedFile, limits: Limits, findings: list[Finding]) -> list[Entry]:
    """The entries in the order of their data, each knowing the room that it has."""
    directory = find_directory(source, findings)
    entries = _read_records(source, directory, limits, findings)
    check_inflated_size(sum(entry.size for entry in entries), source.size, limits)
    entries.sort(key=attrgetter("offset"))
    following = directory.start
    for entry in reversed(entries):
        entry.offset += directory.shift
        entry.end = following
        following = min(entry.offset, following)
    if following > directory.shift:
        message = f"{following - directory.shift:,} bytes in front of the first member belong to nothing."
        findings.append(rules.STRAY_BYTES.found(message))
    return entries


def is_plain_comment(comment: bytes) -> bool:
    """Short and printable, so that it can hold no record of another archive."""
    return len(comment) <= _LONGEST_COMMENT and not comment.translate(None, _COMMENT_BYTES)


def not_an_archive(source: SharedFile, expected: str = _A_ZIP) -> RefusedError:
    head = source.read(0, 512).lstrip(b"\xef\xbb\xbf \t\r\n")
    lookalikes = _LOOKALIKES + (_ZIP_LOOKALIKES if expected == _A_ZIP else ())
    known = (message for start, message in lookalikes if head.startswith(start))
    message = next(known, f"It is not {expected}.") if source.size else "The file is empty."
    return RefusedError(rules.CORRUPT.found(message, expected=expected, observed=f"{source.size:,} bytes"))


def _end_record(source: SharedFile) -> tuple[int, bytes, int]:
    """Where the file's last stretch starts, its bytes, and where in them the end record is, or -1."""
    window_at = max(0, source.size - _END.size - 0xFFFF)
    window = source.read(window_at, source.size - window_at)
    return window_at, window, window.rfind(b"PK\x05\x06", 0, max(0, len(window) - _END.size + 4))


def ends_as_zip(source: SharedFile) -> bool:
    """Whether `zipfile.is_zipfile` holds on some Python. Older ones look for no more than this."""
    return _end_record(source)[2] >= 0


def _check_tail(tail: bytes, comment_size: int, findings: list[Finding]) -> None:
    if len(tail) < comment_size:
        message = "It is truncated: the archive comment is cut short."
        findings.append(rules.CORRUPT.found(message, expected=comment_size, observed=len(tail)))
    elif len(tail) > comment_size:
        findings.append(
            rules.STRAY_BYTES.found(f"{len(tail) - comment_size:,} bytes follow the end of the archive.")
        )
    if not is_plain_comment(tail[:comment_size]):
        message = f"The archive comment, of {comment_size:,} bytes, is not short printable text."
        findings.append(rules.STRAY_BYTES.found(message))


def _read_zip64(
    source: SharedFile, locator_at: int, short: list[int], findings: list[Finding]
) -> tuple[list[int], int]:
    """The zip64 values, and where their record starts."""
    _, disk, claimed_at, disks = _LOCATOR.unpack(source.read(locator_at, _LOCATOR.size))
    start = locator_at - _END64.size
    record = source.read(start, _END64.size)
    if not record.startswith(b"PK\x06\x06"):
        raise RefusedError(rules.CORRUPT.found("The zip64 end record is not in front of its locator."))
    _, length, _, _, *values = _END64.unpack(record)
    placeholders = [0xFFFF] * 4 + [0xFFFFFFFF] * 2
    agree = all(old in (new, mark) for old, new, mark in zip(short, values, placeholders, strict=True))
    if not agree or disk or disks > 1 or length != _END64.size - 12 or claimed_at != values[4] + values[5]:
        findings.append(
            rules.HEADER_MISMATCH.found("The zip64 end records disagree with the plain end record.")
        )
    return values, start


def find_directory(source: SharedFile, findings: list[Finding]) -> Directory:
    window_at, window, found = _end_record(source)
    if found < 0:
        raise not_an_archive(source)
    _, *values, comment_size = _END.unpack_from(window, found)
    _check_tail(window[found + _END.size :], comment_size, findings)
    end = window_at + found
    if source.read(end - _LOCATOR.size, 4) == b"PK\x06\x07":
        values, end = _read_zip64(source, end - _LOCATOR.size, values, findings)
    disk, first_disk, count_here, count, size, offset = values
    if disk or first_disk or count_here != count:
        findings.append(rules.UNSUPPORTED.found("The end record says that the archive spans several disks."))
    gap = end - size - offset
    if gap < 0:
        message = (
            "It is truncated or damaged: the central directory does not fit where the end record puts it."
        )
        raise RefusedError(rules.CORRUPT.found(message))
    if gap and source.read(offset + gap, 4) != b"PK\x01\x02":
        findings.append(
            rules.STRAY_BYTES.found(f"{gap:,} bytes after the central directory belong to nothing.")
        )
        gap = 0
    elif gap:
        message = f"The archive's offsets are out by {gap:,} bytes: data or another archive was put in front."
        findings.append(rules.STRAY_BYTES.found(message))
    return Directory(offset + gap, size, count, gap)


def _resolve(field: bytes, numbers: list[int]) -> bool:
    """Puts the zip64 values in the place of their placeholders. False if readers could differ on them."""
    values = [int.from_bytes(field[at : at + 8], "little") for at in range(0, len(field) - 7, 8)]
    wanted = [index for index, number in enumerate(numbers) if number == IN_ZIP64]
    for index, value in zip(wanted, values, strict=False):
        numbers[index] = value
    # Some writers give every value, needed or not, and some readers then take them by position.
    shared = min(len(values), len(numbers))
    return len(values) == len(wanted) or (len(values) > len(wanted) and values[:shared] == numbers[:shared])


def apply_extra(
    extra: bytes, raw_name: bytes, name: str, numbers: list[int], findings: list[Finding]
) -> None:
    """Checks one header's fields. `numbers` are its size, packed size and, if it has one, offset."""
    position = 0
    seen_zip64 = False
    while position + _FIELD.size <= len(extra):
        identifier, size = _FIELD.unpack_from(extra, position)
        position += _FIELD.size + size
        if position > len(extra):
            findings.append(rules.CORRUPT.found("An extra field runs past the end of its header.", name))
        elif identifier == _ZIP64:
            if seen_zip64 or not _resolve(extra[position - size : position], numbers):
                findings.append(rules.HEADER_MISMATCH.found("Its zip64 field can be read in two ways.", name))
            seen_zip64 = True
        elif identifier == _UNICODE_PATH and (other := extra[position - size + 5 : position]) != raw_name:
            message = "A Unicode path field gives it a second name, which only some installers use."
            observed = other.decode("utf-8", "backslashreplace")
            findings.append(rules.AMBIGUOUS_NAME.found(message, name, expected=name, observed=observed))
