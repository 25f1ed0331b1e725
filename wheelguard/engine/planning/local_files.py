"""Finds the wheels among the files and folders that the user named."""

import os
import re
from collections.abc import Iterable

from wheelguard.errors import UsageError
from wheelguard.model.examination import Remarks
from wheelguard.model.job import WheelFile
from wheelguard.model.report import NotChecked
from wheelguard.support.names import is_wheel_name
from wheelguard.support.wording import listed
from wheelguard.wheel.names import is_release_name, is_source_name

_ARCHIVE_STARTS = (b"PK\x03\x04", b"\x1f\x8b")
_LOCK_SUFFIXES = (".txt", ".lock", ".toml", ".in")
_OTHER_DISTRIBUTIONS = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip", ".egg")


def is_release(target: str) -> bool:
    """Whether a target names a release on an index. No project's name holds a slash."""
    return ("==" in target or target.endswith("@latest")) and "/" not in target and os.sep not in target


def holds_wheels(path: str) -> bool:
    """Whether a baseline is a folder or an archive, under any name, rather than a lock."""
    if is_wheel_name(path) or is_source_name(os.path.basename(path)) or os.path.isdir(path):
        return True
    # A lock may come through a pipe, from which nothing may be read ahead.
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return file.read(4).startswith(_ARCHIVE_STARTS)


def _if_no_path_was_meant(text: str) -> str:
    if "://" in text:
        return "To check a wheel by its URL, download it first, or pin the URL in a lock."
    if name := re.fullmatch(r"([\w-]+)(?:[<>~!=@][^/\\]*)?", text):
        return f"Check the path, or write {name[1]}==VERSION or {name[1]}@latest for a release on an index."
    return "Check the path."


def named_file(path: str, role: str) -> WheelFile:
    """A file that the user named, which is examined whatever its name."""
    if not os.path.exists(path):
        raise UsageError(f"The {role} {path or '(empty)'} does not exist.", _if_no_path_was_meant(path))
    if not os.path.isfile(path):
        raise UsageError(f"The {role} {path} is not a regular file.", "Save the wheel to a file first.")
    return WheelFile(path=path, filename=os.path.basename(path), beside=path)


def wheels_below(folder: str) -> tuple[list[WheelFile], Remarks]:
    """The wheels at any depth, and remarks on what is left out or cannot be read."""
    problems: list[str] = []
    left_out: list[NotChecked] = []

    def unreadable(error: OSError) -> None:
        problems.append(f"Cannot read the folder {error.filename}: {error.strerror}.")

    def leave_out(path: str, reason: str) -> None:
        left_out.append(NotChecked(os.path.relpath(path, folder), reason))

    wheels = []
    walked = set()
    for parent, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        # A link may lead to a folder that was seen already, or to its own parent.
        if (real := os.path.realpath(parent)) in walked:
            folders.clear()
            continue
        walked.add(real)
        for name in sorted(name for name in folders if name.startswith(".")):
            leave_out(os.path.join(parent, name), "a hidden folder")
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            path = os.path.join(parent, name)
            if not is_release_name(name):
                # A whole volume of wheels may be behind it. An editor's lock file is a hidden one.
                if not (name.startswith(".") or os.path.exists(path)):
                    problems.append(f"{path} is a broken link. Mount its volume, or remove the link.")
                elif name.lower().endswith(_OTHER_DISTRIBUTIONS):
                    leave_out(path, "an archive, but by its name no wheel and no sdist")
            elif name.startswith("._"):
                leave_out(path, "file attributes saved by macOS, not a wheel")
            elif os.path.isfile(path):
                wheels.append(WheelFile(path=path, filename=name, beside=path))
            else:
                problems.append(f"{path} is a broken link or not a regular file. Replace or remove it.")
    return wheels, Remarks(problems=tuple(problems), not_checked=tuple(left_out))


def find_wheels(paths: Iterable[str]) -> tuple[list[WheelFile], Remarks]:
    """Each wheel once, however often it is named, and remarks on the folders."""
    found: dict[str, WheelFile] = {}
    remarks = []
    for path in paths:
        if path.lower().endswith(_LOCK_SUFFIXES) and os.path.isfile(path) and not holds_wheels(path):
            raise UsageError(f"The target {path} is not a wheel.", f"If it is a lock, write -r {path}.")
        wheels, more = (
            wheels_below(path) if os.path.isdir(path) else ([named_file(path, "target")], Remarks())
        )
        remarks.append(more)
        if not wheels:
            problem = f"No wheels found: {_why_none(path)}. Name a folder that holds .whl files."
            remarks.append(Remarks(problems=(problem,)))
        for wheel in wheels:
            found.setdefault(os.path.abspath(wheel.path), wheel)
    return list(found.values()), Remarks.of_all(remarks)


def _why_none(folder: str) -> str:
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return f"the folder {folder} cannot be read"
    return f"the folder {folder} holds only {listed(names, 3)}" if names else f"the folder {folder} is empty"
