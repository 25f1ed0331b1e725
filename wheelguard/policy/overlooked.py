"""Notices a policy or an approvals file that a run does not read, though its author surely meant it to."""

import contextlib
import os
import re
from collections.abc import Iterator

from wheelguard.errors import UsageError
from wheelguard.model.policy import APPROVALS_FILE, POLICY_FILE, Unapplied
from wheelguard.support.user_files import read_user_text

PYPROJECT = "pyproject.toml"
_TABLE = "tool.wheelguard"


def overlooked_policies() -> Iterator[Unapplied]:
    """For a run that found no policy in the working directory."""
    yield from _overlooked(POLICY_FILE, "--policy")
    for table in _tables_like_ours(PYPROJECT):
        yield Unapplied(PYPROJECT, f"Its [{table}] table is not read.", f"Write [{_TABLE}].")
    for folder in _folders_above():
        if _tables_like_ours(path := os.path.join(folder, PYPROJECT)):
            yield _above(path, "--policy")


def overlooked_approvals() -> Iterator[Unapplied]:
    """For a run that found no approvals file in the working directory."""
    return _overlooked(APPROVALS_FILE, "--approvals")


def _overlooked(name: str, option: str) -> Iterator[Unapplied]:
    with contextlib.suppress(OSError):
        for each in sorted(each for each in os.listdir() if each != name and _meant_file(each) == name):
            yield Unapplied(
                each, f"It is not read, since its name is not {name}.", f"Rename it, or give {option}."
            )
    for folder in _folders_above():
        if os.path.isfile(path := os.path.join(folder, name)):
            yield _above(path, option)


def _above(path: str, option: str) -> Unapplied:
    message = "It is not read, since it is not in the working directory."
    return Unapplied(path, message, f"Run from its folder, or give {option} {path}.")


def project_folder() -> str:
    """The root of the repository that holds the working directory, or with none, that directory."""
    top = [os.curdir, *_folders_above()][-1]
    return top if os.path.lexists(os.path.join(top, ".git")) else os.curdir


def _folders_above() -> Iterator[str]:
    """Up to the root of the repository, or with none, of the file system."""
    folder = os.curdir
    with contextlib.suppress(OSError):
        while not os.path.lexists(os.path.join(folder, ".git")):
            parent = os.path.normpath(os.path.join(folder, os.pardir))
            if os.path.samefile(folder, parent):
                return
            yield (folder := parent)


def _meant_file(name: str) -> str | None:
    found = re.fullmatch(r"(\W*wh.*?)\.(?:to?ml|tmol)(?:\.txt|\.toml)?", name.lower())
    return found and _closest(f"{found[1]}.toml", [POLICY_FILE, APPROVALS_FILE])


def _tables_like_ours(path: str) -> list[str]:
    """By their headers alone: another tool's broken or oddly encoded file is no concern of ours."""
    try:
        text = read_user_text(path, "file") if os.path.isfile(path) else ""
    except UsageError:
        return []
    headers = re.findall(r"(?im)^[ \t]*+\[++[ \t]*+((?:tools?\.)?(wh[\w-]++))", text)
    return sorted({table for table, name in headers if _closest(name.lower(), ["wheelguard"])})


def _closest(word: str, valid: list[str]) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(word, valid, n=1, cutoff=0.85)), None)
