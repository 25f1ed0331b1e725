"""Inflates every member once, feeding the hash, the CRC and the kind sniffer together.

Inflating and hashing both release the interpreter's lock, so threads spread one wheel over several cores.
"""

import queue
import threading
from collections.abc import Iterator
from hashlib import sha256

from wheelguard.checks.archive import rules
from wheelguard.checks.archive.content import PIECE, DamagedDataError, inflate_at_once, pieces, zlib
from wheelguard.checks.archive.directory import STORED, Entry
from wheelguard.checks.archive.local_header import LONGEST_HEADER, check_local_header
from wheelguard.checks.archive.shared_file import SharedFile
from wheelguard.model.findings import Finding
from wheelguard.support.threads import map_on_threads
from wheelguard.wheel.kinds import Sampler, kind_of_content

# Neighbouring members share one read of this size.
_BATCH = 1 << 18
# From this size on, one thread inflates a member while another hashes it.
_WORTH_TWO_THREADS = 8 << 20
_PIECES_AHEAD = 16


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
    window = source.read(start, max(0, min(batch[-1].end - start, max(_BATCH, LONGEST_HEADER))))
    for entry in batch:
        if (
            not check_local_header(entry, window, entry.offset - start, source, findings)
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
