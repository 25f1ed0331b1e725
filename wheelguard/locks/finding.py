"""Finds a project's locks, and what a lock was called at an earlier commit."""

import glob
import os
from fnmatch import fnmatch

from wheelguard.locks.formats import usual_lock_names
from wheelguard.support.git import Commit

_DEEPEST = 3
_NOT_THE_PROJECT = frozenset(
    "test tests fixtures testdata example examples doc docs node_modules vendor build dist".split()
)


def find_locks(folder: str = "", depth: int = 0) -> tuple[str, ...]:
    """The folder's own locks of the most preferred kind, or with none, those of its subfolders."""
    for pattern in usual_lock_names():
        if found := sorted(glob.glob(os.path.join(glob.escape(folder), pattern))):
            return tuple(found)
    inner = sorted(glob.glob(os.path.join(glob.escape(folder), "*", ""))) if depth < _DEEPEST else []
    return tuple(
        lock
        for each in map(os.path.normpath, inner)
        if os.path.basename(each).lower() not in _NOT_THE_PROJECT
        and not os.path.exists(os.path.join(each, "pyvenv.cfg"))
        for lock in find_locks(each, depth + 1)
    )


def former_path(path: str, since: str, at: str | None) -> str | None:
    """The file of `since` whose place the lock has in `at` or the working tree, if just one fits."""
    departed = Commit(since, path).departed(Commit(at, path) if at else None)
    folder, name = os.path.split(here := os.path.relpath(path))
    deleted = [os.path.split(old) for old, new in departed.items() if new is None]
    for fitting in (
        [os.path.split(old) for old, new in departed.items() if new == here],
        # git misses a move that is not staged, or that came with a large change.
        [each for each in deleted if each[1] == name],
        [
            each
            for each in deleted
            if each[0] == folder and any(fnmatch(each[1], usual) for usual in usual_lock_names())
        ],
    ):
        if len(fitting) == 1:
            return os.path.join(*fitting[0])
    return None
