"""Reads a lock of any format into the pins that a target installs."""

import contextlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelguard.errors import UsageError
from wheelguard.locks.formats import parse_lock
from wheelguard.locks.lockfile import LockFile, read_from_disk
from wheelguard.locks.merge import merge_locks
from wheelguard.locks.scope import InstallScope, group_name
from wheelguard.locks.staleness import staleness
from wheelguard.model.lock import Lock
from wheelguard.model.request import LockSelection, Request
from wheelguard.support.lazy import import_on_first_use
from wheelguard.support.user_files import read_user_bytes
from wheelguard.support.wording import listed

__all__ = ["is_lock", "merge_locks", "read_lock", "read_locks"]

if not TYPE_CHECKING:
    __getattr__ = import_on_first_use(__name__)

Environment = Mapping[str, str] | None


def is_lock(path: str) -> bool:
    """Whether a path that may name a wheel, a folder or a lock names a lock. A pipe counts."""
    return os.path.exists(path) and not os.path.isdir(path) and not path.lower().endswith(".whl")


def read_lock(
    path: str, selection: LockSelection, ref: str | None = None, environment: Environment = None
) -> Lock:
    """One lock, from disk or from a git commit. With no `environment`, the pins of every platform."""
    return _read(path, ref, InstallScope(selection, environment, is_baseline=ref is not None))


def read_locks(request: Request, environment: Environment) -> tuple[Lock, Lock | None]:
    """The request's locks as one, and the lock that --since or --baseline names, if any."""
    if request.since is not None and request.baseline is not None:
        raise UsageError("--since and --baseline both name a baseline.", "Give one of them.")
    paths = list(dict.fromkeys(request.locks))
    scope = InstallScope(request.selection, environment)
    lock = merge_locks([_read(path, request.at, scope) for path in paths])
    if lock.format == "absent":
        raise UsageError(f"{request.at} holds no {lock.path}.", "Name the lock by its path at that commit.")
    if lock.format == "requirements" and lock.left_out and request.at is None:
        from wheelguard.locks.staleness.unmet import of_local_projects

        lock = replace(lock, stale=tuple(of_local_projects(lock, scope)))
    # `fetch` and `install` hand over the pins themselves, and with --env nothing is left to install.
    if lock.format == "requirements" and request.purpose == "verify" and not (request.env or request.at):
        from wheelguard.locks.staleness.overruled import overruled

        lock = replace(lock, stale=(*lock.stale, *overruled(lock, paths, scope, request.target.python)))
    _refuse_unknown_selection(request.selection, lock)
    earlier = InstallScope(request.selection, environment, is_baseline=True)
    if request.since is not None:
        return lock, merge_locks([_read_earlier(path, request.since, request.at, earlier) for path in paths])
    if request.baseline is not None and is_lock(request.baseline):
        return lock, _read(request.baseline, None, earlier)
    return lock, None


def included_by(path: str, ref: str) -> list[str]:
    """The files that a requirements file takes in at that commit, as far as it can be read."""
    from wheelguard.support.git import Commit

    commit, asked = Commit(ref, path), list[str]()

    def read(other: str) -> bytes | None:
        data = commit.read(other)
        asked.append(other)
        return data

    scope = InstallScope(LockSelection(), None, is_baseline=True)
    with contextlib.suppress(UsageError):
        data = commit.read(path)
        if data is None or parse_lock(LockFile(path, data, read, ref), scope).format != "requirements":
            return []
    return asked


def _read(path: str, ref: str | None, scope: InstallScope) -> Lock:
    if ref is None:
        file = LockFile(path, read_user_bytes(path, "lock"), read_from_disk)
        lock = parse_lock(file, scope)
        return lock if scope.is_baseline else replace(lock, stale=staleness(file, lock, scope))
    from wheelguard.support.git import Commit

    commit = Commit(ref, path)
    data = commit.read(path)
    if data is None:
        return Lock(path=path, format="absent", pins=())
    return parse_lock(LockFile(path, data, commit.read, ref), scope)


def _read_earlier(path: str, since: str, at: str | None, scope: InstallScope) -> Lock:
    """The lock at `since`, under whichever name it had then."""
    lock = _read(path, since, scope)
    if lock.format != "absent":
        return lock
    from wheelguard.locks.finding import former_path

    former = former_path(path, since, at)
    return _read(former, since, scope) if former else lock


def _refuse_unknown_selection(selection: LockSelection, lock: Lock) -> None:
    asked = [("group", group_name(name), lock.groups) for name in (*selection.groups, *selection.no_groups)]
    asked += [("extra", canonicalize_name(name), lock.extras) for name in selection.extras]
    for kind, name, offered in asked:
        if name not in offered:
            advice = f"It has {listed(sorted(offered), 20)}." if offered else f"It has no {kind}s at all."
            raise UsageError(f"{lock.path} has no {kind} {name!r}.", advice)
