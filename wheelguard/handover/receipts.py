"""Remembers what the last fetch put into a folder, so that the next may replace that and nothing else."""

import contextlib
import hashlib
import os
from collections.abc import Sequence

import msgspec

from wheelguard.handover.verified_files import Verified
from wheelguard.index.cache import Cache
from wheelguard.index.digests import has_digest
from wheelguard.model.request import Request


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
