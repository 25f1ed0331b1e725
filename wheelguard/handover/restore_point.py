"""Puts a virtual environment back as it was. Neither pip nor uv undoes a run that stops midway."""

import contextlib
import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterator

from wheelguard.checks.installed.inventory import read_record
from wheelguard.environment.bytecode import is_cache, source_of
from wheelguard.environment.layout import Environment, find_environment, list_distributions
from wheelguard.errors import UsageError
from wheelguard.model.policy import Limits
from wheelguard.support.folders import one_writer_at_a_time, scratch_folder
from wheelguard.support.signals import raise_if_stopped, uninterrupted

# The root may be a project's own folder too, so nothing is ever deleted outside these.
_INSTALLERS_FOLDERS = frozenset({"lib", "lib64", "bin", "scripts", "include", "share", "etc"})
_UVS_LOCK = ".lock"
_FOLDER, _LEFT_ALONE = (0,), (1,)

# Each path, with what tells whether it has changed.
_State = dict[str, tuple[int, ...]]


@contextlib.contextmanager
def restore_point(python: str, names: Collection[str]) -> Iterator[Callable[[], bool]]:
    """Gives a function that undoes an install of these packages, and says whether all of it is undone.

    It first waits for any other install into the environment, whose files an undo would take for its own.
    """
    try:
        env = find_environment(python)
    except UsageError:
        env = None
    # Any other installation than a virtual one shares its folders with the rest of the system.
    if env is None or not env.is_venv:
        with one_writer_at_a_time(env.root if env else os.path.dirname(python)):
            yield lambda: False
        return
    with one_writer_at_a_time(env.root), scratch_folder(env.root) as store:
        before = _state(env.root)
        kept = {
            path: os.path.join(store, str(number))
            for number, path in enumerate(_files_of(names, before, env))
        }
        for path, copy in kept.items():
            _keep(path, copy)
        raise_if_stopped()
        yield lambda: _restore(env.root, before, kept)


def _state(root: str) -> _State:
    state: _State = {}
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        with os.scandir(folder) as entries:
            for entry in entries:
                if folder == root and entry.name.lower() not in _INSTALLERS_FOLDERS:
                    if entry.name != _UVS_LOCK:
                        state[entry.path] = _LEFT_ALONE
                    continue
                status = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(status.st_mode):
                    state[entry.path] = _FOLDER
                    waiting.append(entry.path)
                else:
                    state[entry.path] = (status.st_mode, status.st_size, status.st_mtime_ns)
    return state


def _files_of(names: Collection[str], state: _State, env: Environment) -> list[str]:
    """What uninstalling these packages deletes."""
    infos = [each.info for each in list_distributions(env) if each.name in names]
    listed = {path for info in infos for path in read_record(info, env, Limits())[0]}
    return [
        path
        for path, signs in state.items()
        if signs not in (_FOLDER, _LEFT_ALONE)
        and (path in listed or (is_cache(path) and source_of(path) in listed))
    ]


def _keep(path: str, copy: str) -> None:
    # Installers delete a file before they write its successor, so a link keeps it at no cost.
    try:
        os.link(path, copy, follow_symlinks=False)
    except (OSError, NotImplementedError):
        shutil.copy2(path, copy, follow_symlinks=False)


@uninterrupted()
def _restore(root: str, before: _State, kept: dict[str, str]) -> bool:
    try:
        now = _state(root)
        for path in sorted(now, reverse=True):
            is_new = path not in before or (now[path] == _FOLDER) != (before[path] == _FOLDER)
            if is_new and now[path] != _LEFT_ALONE:
                (os.rmdir if now[path] == _FOLDER else os.unlink)(path)
        for path in before:
            if before[path] == _FOLDER:
                os.makedirs(path, exist_ok=True)
        for path, copy in kept.items():
            os.replace(copy, path)
        return _state(root) == before
    except OSError:
        return False
