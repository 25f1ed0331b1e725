"""Measures the cache, and removes what was used longest ago while other processes go on using it."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Collection, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import Struct

from wheelguard.index.cache import APPROVED, CLONES, Cache
from wheelguard.support.folders import one_writer_at_a_time

# A run holds a file's path from its download to its verdict, so a file that was used lately may be needed.
IN_USE_SECONDS = 3600
# What an index can say again. Other notes, such as a wheelhouse's receipt, are small and cannot be had anew.
_ANSWERS = ("listings", "provenance", "downloads", "commits")
# Clones count as releases, under a name that no project has.
_CLONED = "(git clones)"
_DIGEST = re.compile(r"[0-9a-f]{64}")


class CacheUsage(Struct, frozen=True, kw_only=True):
    """What the cache holds. Sizes are in bytes."""

    folder: str
    # Releases and index answers together.
    size: int
    releases: int
    answers: int
    # The size of each project's releases, the largest first.
    projects: dict[str, int]


class Pruned(Struct, frozen=True, kw_only=True):
    """What a pruning removed, and what it left. Sizes are in bytes."""

    removed: int
    freed: int
    # What was due for removal and stayed: a run may be using it, it is approved, or it cannot be deleted.
    spared: int
    left: CacheUsage


class _Entry(NamedTuple):
    used: float
    size: int
    # A release's folder or an answer's file. Its time of change is the time of the last use.
    path: str
    # None for an answer.
    project: str | None


def _inside(folder: str) -> list[os.DirEntry[str]]:
    """Links are left alone, so that nothing outside the cache is ever counted or removed."""
    try:
        with os.scandir(folder) as entries:
            return [each for each in entries if not each.is_symlink()]
    except OSError:
        return []


def _size_below(folder: str) -> int:
    return sum(_size_below(each.path) if each.is_dir() else each.stat().st_size for each in _inside(folder))


def _entries(cache: Cache) -> Iterator[_Entry]:
    """Only what is named as the cache names it: --cache-dir may be a folder that holds other things too."""
    for kind in _inside(cache.folder):
        if kind.name == "files":
            found = [(each, unquote(one.name)) for one in _inside(kind.path) for each in _inside(one.path)]
            for each, project in found:
                with contextlib.suppress(OSError):
                    if _DIGEST.fullmatch(each.name) and each.is_dir():
                        size = sum(file.stat().st_size for file in _inside(each.path))
                        yield _Entry(each.stat().st_mtime, size, each.path, project)
        elif kind.name == CLONES:
            for each in _inside(kind.path):
                with contextlib.suppress(OSError):
                    if _DIGEST.fullmatch(each.name) and each.is_dir():
                        yield _Entry(each.stat().st_mtime, _size_below(each.path), each.path, _CLONED)
        elif kind.name in _ANSWERS:
            for each in _inside(kind.path):
                with contextlib.suppress(OSError):
                    if _DIGEST.fullmatch(each.name) and each.is_file():
                        yield _Entry(each.stat().st_mtime, each.stat().st_size, each.path, None)


def _usage(cache: Cache, entries: Collection[_Entry]) -> CacheUsage:
    projects: dict[str, int] = {}
    for each in entries:
        if each.project is not None:
            projects[each.project] = projects.get(each.project, 0) + each.size
    answers = sum(each.project is None for each in entries)
    return CacheUsage(
        folder=cache.folder,
        size=sum(each.size for each in entries),
        releases=len(entries) - answers,
        answers=answers,
        projects=dict(sorted(projects.items(), key=lambda pair: (-pair[1], pair[0]))),
    )


def measure(cache: Cache) -> CacheUsage:
    return _usage(cache, list(_entries(cache)))


def _remove(entry: _Entry) -> bool:
    """False if it has been used since it was measured, or cannot be deleted."""
    try:
        if entry.project is None:
            os.unlink(entry.path)
            return True
        # `Cache.note_use` takes the same lock, so a file is either noted in time or not found.
        with one_writer_at_a_time(entry.path):
            if os.stat(entry.path).st_mtime != entry.used:
                return False
            if entry.project == _CLONED:
                shutil.rmtree(entry.path)
            for file in _inside(entry.path):
                os.unlink(file.path)
            with contextlib.suppress(OSError):
                os.rmdir(entry.path)
                os.rmdir(os.path.dirname(entry.path))
    except FileNotFoundError:
        pass
    except OSError:
        return False
    return True


def prune(
    cache: Cache,
    max_size: int | None = None,
    *,
    unused_seconds: float | None = None,
    in_use_seconds: float = IN_USE_SECONDS,
    keep: Collection[str] = (),
    keep_approved: bool = True,
    dry_run: bool = False,
) -> Pruned:
    """Removes what has not been used for `unused_seconds`, and then the least lately used down to `max_size`.

    A release stays if it was used within `in_use_seconds`, if its sha256 is in `keep`, or if `approve` put it
    there, since no index need have that one.
    """
    now, entries = time.time(), sorted(_entries(cache), key=lambda each: each.used)
    size = before = sum(each.size for each in entries)
    stale, left = 0, []

    def is_needed(entry: _Entry) -> bool:
        sha256 = os.path.basename(entry.path)
        return entry.project is not None and (
            (in_use_seconds > 0 and now - entry.used < in_use_seconds)
            or sha256 in keep
            or (keep_approved and cache.load(APPROVED, (sha256,)) is not None)
        )

    for entry in entries:
        is_stale = unused_seconds is not None and now - entry.used >= unused_seconds
        is_due = is_stale or (max_size is not None and (size > max_size or not max_size))
        if is_due and not is_needed(entry) and (dry_run or _remove(entry)):
            size -= entry.size
        else:
            left.append(entry)
            stale += entry.size if is_stale else 0
    return Pruned(
        removed=len(entries) - len(left),
        freed=before - size,
        spared=max(stale, 0 if max_size is None else size - max_size),
        left=_usage(cache, left),
    )
