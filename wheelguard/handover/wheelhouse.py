"""Fills a folder with verified files: all of them, or none. A receipt remembers them for the next fetch."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from wheelguard.errors import UsageError
from wheelguard.handover.verified_files import Verified, stage
from wheelguard.index.cache import Cache
from wheelguard.index.digests import has_digest
from wheelguard.model.request import Request
from wheelguard.support.folders import one_writer_at_a_time, scratch_folder
from wheelguard.support.signals import raise_if_stopped, uninterrupted
from wheelguard.support.wording import counted, listed

Others = Literal["refuse", "keep", "delete"]

# What `--find-links` would offer an installer.
_INSTALLABLE = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tar.xz", ".txz", ".tar.zst")
# Receipts are in the cache, so that the folder holds wheels alone. One is written before the swap and one
# after it, so that the next fetch knows the files even if this one is killed.
_BEGUN, _DONE = "wheelhouses-begun", "wheelhouses"


def check_destination(dest: str) -> None:
    """Raises UsageError unless `dest` is a writable folder, or can be made one."""
    existing = _nearest_existing(dest)
    if not dest or not os.path.isdir(existing):
        raise UsageError(
            f"Cannot fetch into {dest!r}: it is not a folder.", "Give --dest a folder or a new name."
        )
    if not os.access(existing, os.W_OK | os.X_OK):
        raise UsageError(f"Cannot fetch into {dest}: {existing} is not writable.", "Choose another --dest.")


def fill_wheelhouse(
    dest: str, request: Request, files: Sequence[Verified], evidence: Mapping[str, bytes], others: Others
) -> None:
    """Puts the files and their evidence into `dest`, once any other fetch into it has ended.

    `others` says what becomes of wheels and sdists there that this run did not verify. Those that the last
    fetch left and that are now outdated are deleted where others would be refused.
    """
    dest, cache = os.path.abspath(dest), Cache(request.index.cache_dir)
    receipt = _Receipt(
        _order(request), {each.file.filename: (each.name, each.version, each.sha256) for each in files}
    )
    # The scratch folder is on the destination's own file system, where a rename is atomic.
    with _locked(dest) as existing, scratch_folder(existing) as scratch:
        done, begun = _load(cache, _DONE, dest), _load(cache, _BEGUN, dest)
        outdated = _outdated(dest, done, receipt)
        if begun != done:
            outdated |= _outdated(dest, begun, receipt)
        unwanted = _unwanted(dest, receipt.files, others, outdated)
        new, old = os.path.join(scratch, "new"), os.path.join(scratch, "old")
        os.mkdir(new)
        stage(files, new)
        for name, data in evidence.items():
            Path(new, name).write_bytes(data)
        raise_if_stopped()
        # The lock on `new` goes with it if it becomes the destination.
        with one_writer_at_a_time(new), uninterrupted():
            _save(cache, _BEGUN, dest, receipt)
            if existing == dest:
                os.mkdir(old)
                _swap_in(dest, new, old, unwanted)
            else:
                os.makedirs(os.path.dirname(dest), exist_ok=True)
                os.rename(new, dest)
            _save(cache, _DONE, dest, receipt)


@contextlib.contextmanager
def _locked(dest: str) -> Iterator[str]:
    """Locks and gives `dest`, or while there is none, the nearest folder above it."""
    while True:
        existing = _nearest_existing(dest)
        with one_writer_at_a_time(existing):
            if _nearest_existing(dest) == existing:
                yield existing
                return


def _nearest_existing(path: str) -> str:
    path = os.path.abspath(path)
    while not os.path.lexists(path) and os.path.dirname(path) != path:
        path = os.path.dirname(path)
    return path


def _unwanted(dest: str, wanted: Collection[str], others: Others, outdated: Collection[str]) -> list[str]:
    if others == "keep" or not os.path.isdir(dest):
        return []
    with os.scandir(dest) as entries:
        present = sorted(entry.name for entry in entries if not entry.is_dir())
    unverified = [name for name in present if name.lower().endswith(_INSTALLABLE) and name not in wanted]
    foreign = [name for name in unverified if name not in outdated]
    if foreign and others == "refuse":
        raise UsageError(
            f"{dest} holds {counted(len(foreign), 'file')} that an installer could pick and that this run "
            f"did not verify: {listed(foreign, 3)}.",
            "Nothing was changed. Add `--others delete` or `--others keep`, or choose an empty folder.",
        )
    gone = set(unverified)
    return [name for name in present if name in gone or name.partition(".whl.")[0] + ".whl" in gone]


def _swap_in(dest: str, new: str, old: str, unwanted: Sequence[str]) -> None:
    """Moves the new files in and the displaced ones out, and moves all back if that cannot be finished."""
    arriving = sorted(os.listdir(new))
    for name in arriving:
        if os.path.isdir(os.path.join(dest, name)):
            raise UsageError(f"{os.path.join(dest, name)} is a folder.", "Move it away. Nothing was changed.")
    leaving = [
        name for name in dict.fromkeys((*unwanted, *arriving)) if os.path.lexists(os.path.join(dest, name))
    ]
    moves = [(os.path.join(dest, name), os.path.join(old, name)) for name in leaving]
    moves += [(os.path.join(new, name), os.path.join(dest, name)) for name in arriving]
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            os.replace(source, target)
    except BaseException:
        for source, target in reversed(begun):
            with contextlib.suppress(OSError):
                os.replace(target, source)
        raise


class _Receipt(msgspec.Struct, frozen=True):
    # The locks, groups and platforms that were asked for. Empty if no lock was.
    order: str
    # The name, version and sha256 of each file, by its file name.
    files: dict[str, tuple[str, str, str]]


def _outdated(dest: str, last: _Receipt, now: _Receipt) -> set[str]:
    """What the last fetch left of the same lock, or else its other versions of these projects."""
    same_order = bool(last.order) and last.order == now.order
    releases = {(name, version) for name, version, _ in now.files.values()}
    names = {name for name, _ in releases}
    return {
        filename
        for filename, (name, version, sha256) in last.files.items()
        if filename not in now.files
        and (same_order or (name in names and (name, version) not in releases))
        and os.path.isfile(path := os.path.join(dest, filename))
        and has_digest(path, (f"sha256:{sha256}",))
    }


def _load(cache: Cache, kind: str, dest: str) -> _Receipt:
    try:
        return msgspec.json.decode(cache.load(kind, _key(dest)) or b"", type=_Receipt)
    except msgspec.DecodeError:
        return _Receipt("", {})


def _save(cache: Cache, kind: str, dest: str, receipt: _Receipt) -> None:
    with contextlib.suppress(UnicodeError):
        cache.save(kind, _key(dest), msgspec.json.encode(receipt))


def _order(request: Request) -> str:
    locks = [os.path.realpath(lock) for lock in request.locks]
    order = ascii((locks, request.targets, request.selection, request.target))
    return hashlib.sha256(order.encode()).hexdigest() if locks else ""


def _key(dest: str) -> tuple[str]:
    return (ascii(os.path.realpath(dest)),)
