"""Fills a folder with verified files: all of them, or none. A receipt remembers them for the next fetch."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from wheelguard.errors import UsageError
from wheelguard.handover.verified_files import Verified, stage
from wheelguard.index.cache import Cache
from wheelguard.index.digests import has_digest
from wheelguard.model.request import Request
from wheelguard.support.wording import counted, listed

Others = Literal["refuse", "keep", "delete"]

# What `--find-links` would offer an installer.
_INSTALLABLE = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tar.xz", ".txz", ".tar.zst")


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
    dest: str,
    files: Sequence[Verified],
    evidence: Mapping[str, bytes],
    others: Others,
    outdated: Collection[str],
) -> None:
    """Puts the files and their evidence into `dest`.

    `others` says what becomes of wheels and sdists there that this run did not verify. The `outdated`
    among them are deleted where others would be refused.
    """
    dest = os.path.abspath(dest)
    unwanted = _unwanted(dest, {each.file.filename for each in files}, others, outdated)
    # On the destination's own file system, where a rename is atomic.
    scratch = tempfile.mkdtemp(prefix=".wheelguard-", suffix=".tmp", dir=_nearest_existing(dest))
    try:
        new, old = os.path.join(scratch, "new"), os.path.join(scratch, "old")
        os.mkdir(new)
        stage(files, new)
        for name, data in evidence.items():
            Path(new, name).write_bytes(data)
        if os.path.isdir(dest):
            os.mkdir(old)
            _swap_in(dest, new, old, unwanted)
        else:
            os.makedirs(os.path.dirname(dest), exist_ok=True)
            os.rename(new, dest)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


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


def outdated_files(dest: str, request: Request, files: Sequence[Verified]) -> set[str]:
    """What the last fetch left of the same lock, or else its other versions of these projects."""
    try:
        receipt = msgspec.json.decode(Cache(request.index.cache_dir).load(*_note(dest)) or b"", type=_Receipt)
    except msgspec.DecodeError:
        return set()
    same_order = bool(receipt.order) and receipt.order == _order(request)
    names, releases = {each.name for each in files}, {(each.name, each.version) for each in files}
    wanted = {each.file.filename for each in files}
    return {
        filename
        for filename, (name, version, sha256) in receipt.files.items()
        if filename not in wanted
        and (same_order or (name in names and (name, version) not in releases))
        and os.path.isfile(path := os.path.join(dest, filename))
        and has_digest(path, (f"sha256:{sha256}",))
    }


def save_receipt(dest: str, request: Request, files: Sequence[Verified]) -> None:
    """Records what was put into `dest`. The record is in the cache, so the folder holds wheels alone."""
    listed = {each.file.filename: (each.name, each.version, each.sha256) for each in files}
    with contextlib.suppress(UnicodeError):
        Cache(request.index.cache_dir).save(
            *_note(dest), msgspec.json.encode(_Receipt(_order(request), listed))
        )


def _order(request: Request) -> str:
    locks = [os.path.realpath(lock) for lock in request.locks]
    order = ascii((locks, request.targets, request.selection, request.target))
    return hashlib.sha256(order.encode()).hexdigest() if locks else ""


def _note(dest: str) -> tuple[str, tuple[str]]:
    return "wheelhouses", (ascii(os.path.realpath(dest)),)
