"""Settles the target and reads the locks together, since each depends on the other."""

import os
from collections.abc import Mapping

from msgspec.structs import replace

from wheelguard.engine.plan import PREVIOUS
from wheelguard.engine.planning.local_files import holds_wheels, is_release
from wheelguard.engine.planning.target_python import is_named, nearest_admitted, project_python, told
from wheelguard.errors import UsageError
from wheelguard.index.target import Target, resolve_target
from wheelguard.model.lock import Lock
from wheelguard.model.request import Request

# The request's locks as one, and the lock to compare it with.
Locks = tuple[Lock | None, Lock | None]


def _read_locks(request: Request, markers: Mapping[str, str] | None) -> Locks:
    baseline = request.baseline
    if request.since and not request.locks:
        raise UsageError("--since compares a lock with its past, and none is named.", "Add -r LOCK.")
    if request.at and not request.locks:
        raise UsageError("--at reads a lock from a commit, and none is named.", "Add -r LOCK.")
    if request.locks:
        from wheelguard.locks import read_locks

        return read_locks(request, markers)
    if baseline and baseline != PREVIOUS and not (is_release(baseline) or holds_wheels(baseline)):
        from wheelguard.locks import is_lock, read_lock

        if is_lock(baseline):
            return None, read_lock(baseline, request.selection, environment=markers)
    return None, None


def _for_python(request: Request, version: str | None, why: str) -> tuple[Target | None, str, Locks]:
    target = resolve_target(replace(request.target, python_version=version) if version else request.target)
    line = told(target.python if target else None, why)
    return target, line, _read_locks(request, target.environment if target else None)


def target_and_locks(request: Request) -> tuple[Target | None, str, Locks]:
    """The target, what to tell the reader of its Python, and the locks as that target reads them."""
    version, why = project_python(request)
    # A lock that comes through a pipe can be read only once.
    if is_named(request.target) or not (
        request.locks and (request.at or all(map(os.path.isfile, request.locks)))
    ):
        return _for_python(request, version, why)
    from wheelguard.locks.scope import OtherPythonError

    try:
        target, _, (lock, _) = first = _for_python(request, version, why)
    except OtherPythonError as error:
        if not (admitted := nearest_admitted(error.pythons, version)):
            raise
        return _for_python(request, admitted, f"as the lock is for {' or '.join(error.pythons)}")
    if lock and target and lock.python and not target.admits(f"=={lock.python}.*"):
        return _for_python(request, lock.python, "as the lock asks")
    return first
