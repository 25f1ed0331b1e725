"""Reads every member once: its local header, then its data into the hash, the CRC and the kind sniffer.

Inflating and hashing both release the interpreter's lock, so threads spread one wheel over several cores.
"""

import queue
import struct
import threading
from collections.abc import Iterator
from hashlib import sha256

from wheelguard.checks.archive import rules
from wheelguard.checks.archive.content import PIECE, DamagedDataError, inflate_at_once, pieces, zlib
from wheelguard.checks.archive.directory import (
    IN_ZIP64,
    NEWEST_ZIP_VERSION,
    STORED,
    UNREADABLE_FLAGS,
    UTF8_NAME,
    Entry,
    apply_extra,
)
from wheelguard.checks.archive.shared_file import SharedFile
from wheelguard.model.findings import Finding
from wheelguard.support.threads import map_on_threads
from wheelguard.wheel.kinds import Sampler, kind_of_content

# Neighbouring members share one read of this size.
_BATCH = 1 << 18
# From this size on, one thread inflates a member while another hashes it.
_WORTH_TWO_THREADS = 8 << 20
_PIECES_AHEAD = 16
_HEADER = struct.Struct("<4sBx2H4x3I2H")
_LONGEST_HEADER = _HEADER.size + 2 * 0xFFFF
_HAS_DESCRIPTOR = 0x8
_DESCRIPTORS = (struct.Struct("<III"), struct.Struct("<IQQ"))
_DESCRIPTOR_MARK = b"PK\x07\x08"


def _check_content(entry: Entry, size: int, crc: int, findings: list[Finding]) -> None:
    if size != entry.size:
        message = "Its content is not the size that the archive declares, so installers may cut or refuse it."
        findings.append(rules.SIZE_MISMATCH.found(message, entry.name, expected=entry.size, observed=size))
    if crc != entry.crc:
        message = "Its content does not match the archive's CRC."
        findings.append(
            rules.CRC_MISMATCH.found(message, entry.name, expected=f"{entry.crc:08x}", observed=f"{crc:08x}")
        )
    entry.size = size


def _scan_stream(source: SharedFile, entry: Entry, threaded: bool, findings: list[Finding]) -> None:
    digest, sampler, size, crc = sha256(), Sampler(), 0, 0
    stream = pieces(source, entry)
    try:
        for piece in _read_ahead(stream) if threaded and entry.size >= _WORTH_TWO_THREADS else stream:
            digest.update(piece)
            crc = zlib.crc32(piece, crc)
            sampler.feed(piece)
            size += len(piece)
    except DamagedDataError as damage:
        findings.append(damage.rule.found(str(damage), entry.name))
        if damage.rule is not rules.STRAY_BYTES:
            return
    entry.digest, entry.kind = digest.digest(), sampler.kind(entry.name)
    _check_content(entry, size, crc, findings)


def _scan_batch(source: SharedFile, batch: list[Entry], threaded: bool) -> list[Finding]:
    findings: list[Finding] = []
    start = batch[0].offset
    window = source.read(start, max(0, min(batch[-1].end - start, max(_BATCH, _LONGEST_HEADER))))
    for entry in batch:
        if (
            not _check_local_header(entry, window, entry.offset - start, source, findings)
            or not entry.is_readable
        ):
            continue
        content, at = None, entry.data_offset - start
        if entry.size <= PIECE and at + entry.packed <= len(window):
            packed = window[at : at + entry.packed]
            content = packed if entry.method == STORED else inflate_at_once(packed, entry.size)
        if content is None:
            _scan_stream(source, entry, threaded, findings)
            continue
        entry.digest, entry.kind = sha256(content).digest(), kind_of_content(entry.name, content)
        crc = zlib.crc32(content)
        if crc != entry.crc or len(content) != entry.size:
            _check_content(entry, len(content), crc, findings)
    return findings


def _batches(entries: list[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    for entry in entries:
        if batch and entry.end - batch[0].offset > _BATCH:
            yield batch
            batch = []
        batch.append(entry)
    if batch:
        yield batch


def scan(source: SharedFile, entries: list[Entry], threads: int, findings: list[Finding]) -> str:
    """Fills in each entry's digest and kind, and returns the sha256 of the whole file."""
    batches = list(_batches(entries))
    found: list[list[Finding]] = [[] for _ in batches]
    whole_file: list[str] = []

    def work(number: int) -> None:
        if number < len(batches):
            found[number] = _scan_batch(source, batches[number], threads > 1)
        else:
            whole_file.append(source.digest("sha256"))

    costs = [*(sum(entry.size for entry in batch) for batch in batches), source.size // 2]
    map_on_threads(work, sorted(range(len(costs)), key=costs.__getitem__, reverse=True), threads)
    findings.extend(each for batch_findings in found for each in batch_findings)
    return whole_file[0]


def _read_ahead(stream: Iterator[bytes]) -> Iterator[bytes]:
    """The same pieces, made on another thread. Read it to its end."""
    ready: queue.Queue[bytes | Exception | None] = queue.Queue(_PIECES_AHEAD)

    def produce() -> None:
        try:
            for piece in stream:
                ready.put(piece)
            ready.put(None)
        except Exception as error:
            ready.put(error)

    threading.Thread(target=produce, daemon=True).start()
    while (item := ready.get()) is not None:
        if isinstance(item, Exception):
            raise item
        yield item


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


def _check_local_header(
    entry: Entry, window: bytes, at: int, source: SharedFile, findings: list[Finding]
) -> bool:
    """Sets `entry.data_offset`. False when the data cannot be told from its neighbours'.

    pip reads the central directory, while uv streams the local headers. They must tell one story.
    """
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
