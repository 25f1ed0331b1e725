"""Finds and reads what an organisation gives its repositories: the base policy and shared approvals."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from wheelguard.errors import UsageError
from wheelguard.model.policy import APPROVALS_FILE, BASE_POLICY_VARIABLE
from wheelguard.model.rule import Catalogue
from wheelguard.policy.approvals import parse_approvals
from wheelguard.policy.floor import Floor
from wheelguard.policy.loading import load_policy
from wheelguard.policy.overlooked import project_folder
from wheelguard.policy.reviews import Entry
from wheelguard.support.user_files import is_same_file, read_user_bytes

if TYPE_CHECKING:
    from wheelguard.support.git import Commit

_SHARED = "shared approvals file"


def _read(path: str, what: str, commit: "Commit | None") -> bytes | None:
    """A file that the change under review could edit comes from the trusted commit."""
    if commit and commit.governs(path):
        return commit.read(path)
    return read_user_bytes(path, what) if os.path.lexists(path) else None


def load_floor(choice: str | None, catalogue: Catalogue, commit: "Commit | None" = None) -> Floor | None:
    """The base policy that `choice` or the environment names. Neither may take the other's place."""
    if choice == "":
        raise UsageError("--base-policy is empty.", "Give it a value, or leave it out.")
    floors = []
    for name in dict.fromkeys(filter(None, (os.environ.get(BASE_POLICY_VARIABLE), choice))):
        try:
            policy = load_policy(name, catalogue, lambda path: _read(path, "policy", commit))
        except UsageError as error:
            advice = error.advice
            if commit and commit.governs(name):
                advice += f" It lies in the repository, so it is read from {commit.ref}."
            raise UsageError(f"The base policy cannot be used. {error.cause}", advice) from None
        floors.append(Floor(policy, catalogue))
    if len({each.identity.sha256 for each in floors}) > 1:
        raise UsageError(
            f"--base-policy {choice} cannot replace {floors[0].identity.source}, which "
            f"{BASE_POLICY_VARIABLE} names.",
            "Leave the option out, and tighten the floor in the repository's own policy.",
        )
    return floors[0] if floors else None


def _is_within(path: str, folder: str) -> bool:
    return os.path.join(os.path.realpath(path), "").startswith(os.path.join(os.path.realpath(folder), ""))


def is_kept_with(floor: Floor, path: str) -> bool:
    """Whether the file lies in the base policy's folder, so that whoever can write it can write that too.

    A project is not the organisation's for lying below that folder, and its own approvals never are.
    """
    if not floor.policy.paths or is_same_file(path, APPROVALS_FILE):
        return False
    folder, project = os.path.dirname(os.path.realpath(floor.policy.paths[0])), project_folder()
    return _is_within(path, folder) and (_is_within(folder, project) or not _is_within(path, project))


def shared_entries(path: str, floor: Floor | None, commit: "Commit | None") -> Iterator[Entry]:
    """Those of the file, or of each .toml file at any depth of the folder."""
    committed = commit.files_below(path) if commit else []
    is_folder = bool(committed) or os.path.isdir(path)
    for file in _files_in(path, committed) if is_folder else [path]:
        if is_folder and floor and any(is_same_file(file, each) for each in floor.policy.paths):
            continue
        data = _read(file, _SHARED, commit)
        if data is None and not os.path.lexists(file):
            raise UsageError(f"The {_SHARED} {file} does not exist.", "Check the path.")
        trusted = parse_approvals(data or b"", file)
        is_of_base = floor is not None and is_kept_with(floor, file)
        yield from (Entry(approval=each, path=file, is_of_base=is_of_base) for each in trusted)
        if commit and commit.governs(file) and os.path.isfile(file):
            known, proposed = set(trusted), parse_approvals(read_user_bytes(file, _SHARED), file)
            added = (each for each in proposed if each not in known)
            yield from (Entry(approval=each, path=file, absent_from=commit.ref) for each in added)


def _files_in(folder: str, committed: list[str]) -> list[str]:
    def refuse(error: OSError) -> None:
        raise UsageError(
            f"Cannot list the shared approvals in {error.filename}: {error.strerror}.", "Check the path."
        )

    found = set(committed)
    for parent, folders, names in os.walk(folder, onerror=refuse) if os.path.isdir(folder) else ():
        folders[:] = [each for each in folders if not each.startswith(".")]
        found.update(os.path.join(parent, name) for name in names)
    return sorted(
        path
        for path in found
        if path.lower().endswith(".toml")
        and not any(part.startswith(".") for part in os.path.relpath(path, folder).split(os.sep))
    )
