"""Holds a member's local header and data descriptor against the central directory.

pip reads the central directory, while uv streams the local headers. They must tell one story.
"""

import struct

from wheelguard.checks.archive import rules
from wheelguard.checks.archive.directory import (
    IN_ZIP64,
    NEWEST_ZIP_VERSION,
    UNREADABLE_FLAGS,
    UTF8_NAME,
    Entry,
    apply_extra,
)
from wheelguard.checks.archive.shared_file import SharedFile
from wheelguard.model.findings import Finding

_HEADER = struct.Struct("<4sBx2H4x3I2H")
LONGEST_HEADER = _HEADER.size + 2 * 0xFFFF
_HAS_DESCRIPTOR = 0x8
_DESCRIPTORS = (struct.Struct("<III"), struct.Struct("<IQQ"))
_DESCRIPTOR_MARK = b"PK\x07\x08"


def _mismatch(entry: Entry, where: str, what: str, expected: object, observed: object) -> Finding:
    message = f"Its {where} and the central directory disagree on its {what}."
    return rules.HEADER_MISMATCH.found(message, entry.name, expected=expected, observed=observed)


def _compare_numbers(entry: Entry, where: str, numbers: tuple[int, ...], deferred: bool) -> list[Finding]:
    """`numbers` are the CRC, the packed size and the size. Those left to a descriptor may be blank."""
    central = (entry.crc, entry.packed, entry.size)
    return [
        _mismatch(entry, where, what, expected, observed)
        for what, expected, observed in zip(("CRC", "packed size", "size"), central, numbers, strict=True)
        if observed != expected and not (deferred and observed in (0, IN_ZIP64))
    ]


def _check_descriptor(entry: Entry, source: SharedFile, room: int) -> list[Finding]:
    trailer = source.read(entry.end - room, min(room, 24))
    readings = [
        (start + layout.size, layout.unpack_from(trailer, start))
        for start in ((4, 0) if trailer.startswith(_DESCRIPTOR_MARK) else (0,))
        for layout in _DESCRIPTORS
        if start + layout.size <= len(trailer)
    ]
    if not readings:
        return [rules.HEADER_MISMATCH.found("Its data descriptor is missing.", entry.name)]
    agreeing = [size for size, numbers in readings if numbers == (entry.crc, entry.packed, entry.size)]
    if agreeing:
        return [] if room in agreeing else [_stray(entry, room - max(agreeing))]
    numbers = dict(readings).get(room, readings[0][1])
    return _compare_numbers(entry, "data descriptor", numbers, deferred=False)


def _stray(entry: Entry, count: int) -> Finding:
    message = (
        f"{count:,} bytes after it belong to nothing. An installer that streams may find a member there."
    )
    return rules.STRAY_BYTES.found(message, entry.name)


def _compare_identity(entry: Entry, name: bytes, flags: int, method: int) -> list[Finding]:
    significant = UNREADABLE_FLAGS | _HAS_DESCRIPTOR | (0 if name.isascii() else UTF8_NAME)
    pairs = (
        ("name", entry.name, name.decode("utf-8", "surrogateescape")),
        ("flags", hex(entry.flags & significant), hex(flags & significant)),
        ("compression method", entry.method, method),
    )
    return [_mismatch(entry, "local header", what, old, new) for what, old, new in pairs if old != new]


def check_local_header(
    entry: Entry, window: bytes, at: int, source: SharedFile, findings: list[Finding]
) -> bool:
    """Sets `entry.data_offset`. False when the data cannot be told from its neighbours'."""
    if entry.end - entry.offset < _HEADER.size:
        message = "It starts where another member does, or outside the archive's data."
        findings.append(rules.OVERLAP.found(message, entry.name))
        return False
    mark, version, flags, method, crc, packed, size, name_size, extra_size = _HEADER.unpack_from(window, at)
    if mark != b"PK\x03\x04":
        findings.append(
            rules.CORRUPT.found("There is no local header where the directory puts it.", entry.name)
        )
        return False
    if version > NEWEST_ZIP_VERSION:
        findings.append(
            rules.UNSUPPORTED.found(
                "Its local header asks for a ZIP version that does not exist.", entry.name
            )
        )
    entry.data_offset = entry.offset + _HEADER.size + name_size + extra_size
    room: int = entry.end - entry.data_offset - entry.packed
    extra_at = at + _HEADER.size + name_size
    name = window[at + _HEADER.size : extra_at]
    if name != entry.raw_name or flags != entry.flags or method != entry.method:
        findings += _compare_identity(entry, name, flags, method)
    if extra_size:
        numbers = [size, packed]
        apply_extra(window[extra_at : extra_at + extra_size], entry.raw_name, entry.name, numbers, findings)
        size, packed = numbers
    deferred = bool(flags & _HAS_DESCRIPTOR)
    if crc != entry.crc or packed != entry.packed or size != entry.size:
        findings += _compare_numbers(entry, "local header", (crc, packed, size), deferred)
    if room < 0:
        findings.append(
            rules.OVERLAP.found(f"Its data runs {-room:,} bytes into what follows it.", entry.name)
        )
    elif deferred:
        findings += _check_descriptor(entry, source, room)
    elif room:
        findings.append(_stray(entry, room))
    return room >= 0
