"""The members of a uv or PDM workspace, as the tool finds them on disk."""

import fnmatch
import glob
import os
from collections.abc import Iterator

from wheelguard.errors import UsageError
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject


def members_of(file: LockFile, root: Pyproject, tool: str) -> Iterator[Pyproject]:
    """Each but the root, in the order of their paths."""
    top = os.path.dirname(os.path.abspath(root.path))
    included, excluded = (
        [os.path.normpath(str(each)) for each in root.array("tool", tool, "workspace", key)]
        for key in ("members", "exclude")
    )
    folders = {
        os.path.dirname(path)
        for pattern in included
        for path in glob.glob(
            os.path.join(pattern, "pyproject.toml"), root_dir=top, recursive=True, include_hidden=True
        )
    }
    for folder in sorted(folders - {"", "."}):
        if not any(fnmatch.fnmatch(folder, pattern) for pattern in excluded):
            project = Pyproject(file, os.path.relpath(os.path.join(top, folder), file.absolute(".")))
            if project.get("tool", tool, "managed") is not False:
                yield project


def enclosing_workspace(file: LockFile, project: Pyproject, tool: str) -> Pyproject | None:
    """The root of which the lock's project is a member. The tool then reads that root's lock."""
    if project.get("tool", tool, "workspace") is not None:
        return None
    here = file.absolute(".")
    for depth in range(1, here.count(os.sep) + 1):
        try:
            outer = Pyproject(file, os.path.join(*[os.pardir] * depth))
            paths = [os.path.abspath(each.path) for each in members_of(file, outer, tool)]
        except UsageError:
            # Another project's broken file says nothing of this lock.
            return None
        if outer.exists:
            return outer if os.path.abspath(project.path) in paths else None
    return None
