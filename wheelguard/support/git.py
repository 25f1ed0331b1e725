"""Reads files as a git commit holds them, whatever the working tree says."""

import functools
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from wheelguard.errors import UsageError
from wheelguard.support.user_files import MAX_USER_FILE_BYTES

_TIMEOUT_SECONDS = 120
# Neither a replacement ref nor a bare repository committed into the checkout may stand in for the commit.
GIT = ("git", "--no-replace-objects", "-c", "safe.bareRepository=explicit")
# A hook of the user's own repository sets these, and they would send git there.
_PLACES = r"GIT_(?:\w*DIR\w*|WORK_TREE|INDEX_FILE|SHALLOW_FILE|NAMESPACE|QUARANTINE_PATH)"


class OutsideRepositoryError(UsageError):
    """A path that no commit of the repository can hold."""


def _git(folder: str, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    command = [*GIT, "-C", folder, *arguments]
    try:
        return subprocess.run(command, input=given, capture_output=True, timeout=_TIMEOUT_SECONDS)
    except OSError as error:
        raise UsageError(
            f"Cannot run git: {error.strerror}.", "--since and --policy-ref need git on the PATH."
        ) from None
    except subprocess.TimeoutExpired:
        raise UsageError(
            f"git gave no answer in {_TIMEOUT_SECONDS} s.", "Fetch the commit first, then try again."
        ) from None


def environment_apart() -> dict[str, str]:
    """The environment for git in a repository that is not the user's own."""
    return {key: value for key, value in os.environ.items() if not re.fullmatch(_PLACES, key)}


def complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    first_line = result.stderr.decode(errors="replace").strip().partition("\n")[0]
    return first_line.removeprefix("fatal: ").rstrip(".")


def _below(root: str, path: str) -> str | None:
    """The path from `root`. Links above the root are followed; links below it are the commit's business."""
    parent, parts = os.path.abspath(path), list[str]()
    found = None
    while True:
        if os.path.realpath(parent) == root:
            found = "/".join(reversed(parts))
        parent, name = os.path.split(parent)
        if not name:
            return found
        parts.append(name)


def _repository_root(path: str) -> str:
    """The working directory's repository if it holds `path`, else the one around `path`."""
    for folder in (".", os.path.dirname(os.path.abspath(path))):
        result = _git(folder, "rev-parse", "--show-toplevel")
        if result.returncode == 0:
            root = os.path.realpath(os.fsdecode(result.stdout.rstrip(b"\r\n")))
            if _below(root, path) is not None:
                return root
    raise UsageError(
        f"Cannot read {path} from git: {complaint(result) or 'it is outside the repository'}.",
        "--since and --policy-ref work inside a git checkout.",
    )


class Change(NamedTuple):
    """A commit, and the names that the files in question had in it."""

    commit: str
    date: datetime
    subject: str
    paths: tuple[str, ...]


class Commit:
    """One commit, resolved once, of the repository that holds `path`."""

    def __init__(self, ref: str, path: str = "wheelguard.toml") -> None:
        self.ref = ref
        self._root = _repository_root(path)
        self._id = self._resolve()

    @property
    def id(self) -> str | None:
        return self._id

    def _resolve(self) -> str | None:
        """The commit's id. None for the HEAD of a branch that has no commit yet, and so no files."""
        name = f"{self.ref}^{{commit}}"
        result = _git(self._root, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
        commit = result.stdout.decode(errors="replace").strip()
        if result.returncode == 0 and commit.isalnum():
            return commit
        if self.ref == "HEAD" and _git(self._root, "symbolic-ref", "--quiet", "HEAD").returncode == 0:
            return None
        raise UsageError(
            f"git knows no commit {self.ref!r}.",
            "Check the spelling. In a shallow clone, fetch it first: git fetch --depth=1 origin REF.",
        )

    def read(self, path: str) -> bytes | None:
        """The file that the commit holds at a path of the working tree, or None if it holds none."""
        inside = _below(self._root, path)
        if inside is None or "\n" in inside:
            raise OutsideRepositoryError(
                f"{path} is outside the repository, so it cannot be read from {self.ref}.",
                "Commit the file, and name it by its path in the checkout.",
            )
        if self._id is None:
            return None
        wanted = os.fsencode(f"{self._id}:{inside}\n")
        header = self._cat_file("--batch-check", wanted).partition(b"\n")[0].split()
        if header[-1] == b"missing" or header[0] == b"notdir":
            self._require_unlisted(inside)
            return None
        if len(header) != 3 or header[1] != b"blob":
            raise UsageError(
                f"At {self.ref}, {path} is a folder or a link that leads to no file in the repository.",
                "Name a file that the commit holds.",
            )
        size = int(header[2])
        if size > MAX_USER_FILE_BYTES:
            raise UsageError(
                f"At {self.ref}, {path} is larger than {MAX_USER_FILE_BYTES >> 20} MiB.", "Check the path."
            )
        return self._cat_file("--batch", header[0] + b"\n").partition(b"\n")[2][:size]

    def departed(self, later: "Commit | None") -> dict[str, str | None]:
        """The files that a later commit, or the working tree, no longer has, and what each was renamed to."""
        if self._id is None:
            return {}
        options = (
            "--name-status",
            "-z",
            "--find-renames",
            "--diff-filter=DR",
            "--no-ext-diff",
            "--no-relative",
        )
        words = iter(
            self._ask("diff", *options, self._id, *([str(later._id)] if later else []), "--").split("\0")
        )
        return {
            self._from_here(next(words)): self._from_here(next(words)) if status[0] == "R" else None
            for status in words
            if status
        }

    def changes_to(self, paths: Sequence[str], count: int, parts: Sequence[str] = ()) -> Iterator[Change]:
        """The last first parents that changed those files or their `parts`.

        One file alone is followed through renames.
        """
        inside = [f":(literal){_below(self._root, path)}" for path in (*paths, *parts)]
        options = [
            "-z",
            "--first-parent",
            "--no-show-signature",
            "--name-status",
            "--diff-filter=AMR",
            f"-{count}",
        ]
        options += ["--format=%x00%x00%H %cI %s", *["--follow"] * (len(inside) == 1)]
        log = self._ask("log", *options, self._id, "--", *inside) if self._id else ""
        for entry in filter(None, log.split("\0\0")):
            heading, *files = entry.strip("\0").split("\0")
            commit, date, subject = heading.split(" ", 2)
            names = (self._from_here(files[-1]),) if len(inside) == 1 else tuple(paths)
            yield Change(commit, datetime.fromisoformat(date), subject, names)

    def _from_here(self, inside: str) -> str:
        return os.path.relpath(os.path.join(self._root, inside))

    def _ask(self, *arguments: str) -> str:
        result = _git(self._root, *arguments)
        if result.returncode:
            raise UsageError(
                f"git cannot read from {self.ref}: {complaint(result)}.", "Fetch that commit in full."
            )
        return os.fsdecode(result.stdout)

    def governs(self, path: str) -> bool:
        """Whether a change to the repository can decide what is at that path.

        It can if this commit or the checkout holds the file, or a link or a submodule on the way to it.
        """
        ways = {_below(self._root, each) for each in (path, os.path.realpath(path))}
        return any(
            "/".join(parts[:length]) in self._tracked
            for parts in (way.split("/") for way in ways if way)
            for length in range(1, len(parts) + 1)
        )

    def files_below(self, folder: str) -> list[str]:
        """The paths, starting with `folder`, of what this commit or the checkout holds below it."""
        inside = _below(self._root, folder)
        if inside is None:
            return []
        prefix = f"{inside}/" if inside else ""
        return [
            os.path.join(folder, each[len(prefix) :]) for each in self._tracked if each.startswith(prefix)
        ]

    @functools.cached_property
    def _tracked(self) -> set[str]:
        return set(
            self._ask("ls-files", "-z", *([f"--with-tree={self._id}"] if self._id else [])).split("\0")[:-1]
        )

    def _require_unlisted(self, inside: str) -> None:
        """git says "missing" too for a listed file whose content a partial or damaged clone lacks."""
        listing = _git(self._root, "--literal-pathspecs", "ls-tree", str(self._id), "--", inside)
        if listing.returncode or listing.stdout:
            raise UsageError(
                f"This clone lacks the content of {inside} at {self.ref}.", "Fetch that commit in full."
            )

    def _cat_file(self, mode: str, wanted: bytes) -> bytes:
        result = _git(self._root, "cat-file", mode, "--follow-symlinks", given=wanted)
        if result.returncode or not result.stdout:
            raise UsageError(
                f"git cannot read from {self.ref}: {complaint(result)}.", "Fetch that commit in full."
            )
        return result.stdout
