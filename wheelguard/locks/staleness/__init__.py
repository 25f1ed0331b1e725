"""Whether a lock still stands for its project. If not, its tool may lock again and install other files."""

import os

from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.scope import InstallScope
from wheelguard.model.lock import Lock, Staleness


def staleness(file: LockFile, lock: Lock, scope: InstallScope) -> tuple[Staleness, ...]:
    """How the lock differs from the project beside it. A copy under another name stands for no project."""
    if os.path.basename(file.path) != lock.format:
        return ()
    if lock.format == "uv.lock":
        from wheelguard.locks.staleness import uv

        return tuple(uv.differences(file, lock, scope))
    from wheelguard.locks.staleness import by_digest

    return tuple(by_digest.differences(file, lock, scope))
