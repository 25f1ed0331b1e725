"""Finds a ZIP's central directory from the records at the end of the file."""

import struct

from msgspec import Struct

from wheelguard.model.release import Fault
from wheelguard.wheel.faults import RefusedError, fault
from wheelguard.wheel.source import Source

_END = struct.Struct("<4s4H2IH")
_LOCATOR = struct.Struct("<4sIQI")
_END64 = struct.Struct("<4sQ2H2I4Q")
_LONGEST_COMMENT = 256
_COMMENT_BYTES = bytes(range(0x20, 0x7F)) + b"\t\r\n"

# What people save as a wheel by mistake, by its first bytes.
_LOOKALIKES = (
    (b"\x1f\x8b", "It is gzip data, such as an sdist (.tar.gz), not a wheel."),
    (b"<", "It is an HTML or XML page, most likely an error page from an index or a proxy."),
    (b"{", "It is JSON, most likely an error reply from an index or a proxy."),
    (b"version https://git-lfs", "It is a Git LFS pointer. `git lfs pull` fetches the wheel."),
    (b"PK\x03\x04", "It is truncated: it starts as a ZIP, but the central directory at its end is missing."),
)


class Directory(Struct, frozen=True):
    """Where the central directory lies."""

    start: int
    size: int
    count: int
    # How far the whole archive was pushed by bytes put in front of it.
    shift: int


def is_plain_comment(comment: bytes) -> bool:
    """Short and printable, so that it can hold no record of another archive."""
    return len(comment) <= _LONGEST_COMMENT and not comment.translate(None, _COMMENT_BYTES)


def _not_a_zip(source: Source) -> RefusedError:
    head = source.read(0, 512).lstrip(b"\xef\xbb\xbf \t\r\n")
    known = (message for start, message in _LOOKALIKES if head.startswith(start))
    message = next(known, "It is not a ZIP archive.") if source.size else "The file is empty."
    return RefusedError(
        fault("corrupt", message, expected="a ZIP archive", observed=f"{source.size:,} bytes")
    )


def _check_tail(tail: bytes, comment_size: int, faults: list[Fault]) -> None:
    if len(tail) < comment_size:
        message = "It is truncated: the archive comment is cut short."
        faults.append(fault("corrupt", message, expected=comment_size, observed=len(tail)))
    elif len(tail) > comment_size:
        faults.append(
            fault("stray-bytes", f"{len(tail) - comment_size:,} bytes follow the end of the archive.")
        )
    if not is_plain_comment(tail[:comment_size]):
        message = f"The archive comment, of {comment_size:,} bytes, is not short printable text."
        faults.append(fault("stray-bytes", message))


def _read_zip64(
    source: Source, locator_at: int, short: list[int], faults: list[Fault]
) -> tuple[list[int], int]:
    """The zip64 values, and where their record starts."""
    _, disk, claimed_at, disks = _LOCATOR.unpack(source.read(locator_at, _LOCATOR.size))
    start = locator_at - _END64.size
    record = source.read(start, _END64.size)
    if not record.startswith(b"PK\x06\x06"):
        raise RefusedError(fault("corrupt", "The zip64 end record is not in front of its locator."))
    _, length, _, _, *values = _END64.unpack(record)
    placeholders = [0xFFFF] * 4 + [0xFFFFFFFF] * 2
    agree = all(old in (new, mark) for old, new, mark in zip(short, values, placeholders, strict=True))
    if not agree or disk or disks > 1 or length != _END64.size - 12 or claimed_at != values[4] + values[5]:
        faults.append(fault("header-mismatch", "The zip64 end records disagree with the plain end record."))
    return values, start


def find_directory(source: Source, faults: list[Fault]) -> Directory:
    window_at = max(0, source.size - _END.size - 0xFFFF)
    window = source.read(window_at, source.size - window_at)
    found = window.rfind(b"PK\x05\x06", 0, max(0, len(window) - _END.size + 4))
    if found < 0:
        raise _not_a_zip(source)
    _, *values, comment_size = _END.unpack_from(window, found)
    _check_tail(window[found + _END.size :], comment_size, faults)
    end = window_at + found
    if source.read(end - _LOCATOR.size, 4) == b"PK\x06\x07":
        values, end = _read_zip64(source, end - _LOCATOR.size, values, faults)
    disk, first_disk, count_here, count, size, offset = values
    if disk or first_disk or count_here != count:
        faults.append(fault("unsupported", "The end record says that the archive spans several disks."))
    gap = end - size - offset
    if gap < 0:
        message = (
            "It is truncated or damaged: the central directory does not fit where the end record puts it."
        )
        raise RefusedError(fault("corrupt", message))
    if gap and source.read(offset + gap, 4) != b"PK\x01\x02":
        faults.append(fault("stray-bytes", f"{gap:,} bytes after the central directory belong to nothing."))
        gap = 0
    elif gap:
        message = f"The archive's offsets are out by {gap:,} bytes: data or another archive was put in front."
        faults.append(fault("stray-bytes", message))
    return Directory(offset + gap, size, count, gap)
