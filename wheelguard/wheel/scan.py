"""Inflates every member once, feeding the hash, the CRC and the kind sniffer together."""

from collections.abc import Iterator
from hashlib import sha256

from wheelguard.model.release import Fault
from wheelguard.wheel.directory import STORED, Entry
from wheelguard.wheel.faults import fault
from wheelguard.wheel.inflate import PIECE, DamagedDataError, inflate_at_once, pieces, zlib
from wheelguard.wheel.kinds import Sampler, kind_of_content
from wheelguard.wheel.local_header import LONGEST_HEADER, check_local_header
from wheelguard.wheel.source import Source
from wheelguard.wheel.threads import read_ahead, run_on_threads

# Neighbouring members share one read of this size.
_BATCH = 1 << 18
# From this size on, one thread inflates a member while another hashes it.
_WORTH_TWO_THREADS = 8 << 20


def _check_content(entry: Entry, size: int, crc: int, faults: list[Fault]) -> None:
    if size != entry.size:
        message = "Its content is not the size that the archive declares, so installers may cut or refuse it."
        faults.append(fault("size-mismatch", message, entry.name, expected=entry.size, observed=size))
    if crc != entry.crc:
        message = "Its content does not match the archive's CRC."
        faults.append(
            fault("crc-mismatch", message, entry.name, expected=f"{entry.crc:08x}", observed=f"{crc:08x}")
        )
    entry.size = size


def _scan_stream(source: Source, entry: Entry, threaded: bool, faults: list[Fault]) -> None:
    digest, sampler, size, crc = sha256(), Sampler(), 0, 0
    stream = pieces(source, entry)
    try:
        for piece in read_ahead(stream) if threaded and entry.size >= _WORTH_TWO_THREADS else stream:
            digest.update(piece)
            crc = zlib.crc32(piece, crc)
            sampler.feed(piece)
            size += len(piece)
    except DamagedDataError as damage:
        faults.append(fault(damage.kind, str(damage), entry.name))
        if damage.kind != "stray-bytes":
            return
    entry.digest, entry.kind = digest.digest(), sampler.kind(entry.name)
    _check_content(entry, size, crc, faults)


def _scan_batch(source: Source, batch: list[Entry], threaded: bool) -> list[Fault]:
    faults: list[Fault] = []
    start = batch[0].offset
    window = source.read(start, max(0, min(batch[-1].end - start, max(_BATCH, LONGEST_HEADER))))
    for entry in batch:
        if (
            not check_local_header(entry, window, entry.offset - start, source, faults)
            or not entry.is_readable
        ):
            continue
        content, at = None, entry.data_offset - start
        if entry.size <= PIECE and at + entry.packed <= len(window):
            packed = window[at : at + entry.packed]
            content = packed if entry.method == STORED else inflate_at_once(packed, entry.size)
        if content is None:
            _scan_stream(source, entry, threaded, faults)
            continue
        entry.digest, entry.kind = sha256(content).digest(), kind_of_content(entry.name, content)
        crc = zlib.crc32(content)
        if crc != entry.crc or len(content) != entry.size:
            _check_content(entry, len(content), crc, faults)
    return faults


def _batches(entries: list[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    for entry in entries:
        if batch and entry.end - batch[0].offset > _BATCH:
            yield batch
            batch = []
        batch.append(entry)
    if batch:
        yield batch


def scan(source: Source, entries: list[Entry], threads: int, faults: list[Fault]) -> str:
    """Fills in each entry's digest and kind, and returns the sha256 of the whole file."""
    batches = list(_batches(entries))
    found: list[list[Fault]] = [[] for _ in batches]
    whole_file: list[str] = []

    def work(number: int) -> None:
        if number < len(batches):
            found[number] = _scan_batch(source, batches[number], threads > 1)
        else:
            whole_file.append(source.digest("sha256"))

    costs = [*(sum(entry.size for entry in batch) for batch in batches), source.size // 2]
    run_on_threads(work, sorted(range(len(costs)), key=costs.__getitem__, reverse=True), threads)
    faults.extend(each for batch_faults in found for each in batch_faults)
    return whole_file[0]
