"""Which copy a run uses, and the files that it is made of."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from wheelguard.errors import UsageError
from wheelguard.support.cache_folder import cache_folder

if TYPE_CHECKING:
    from wheelguard.advisories.copy import Advisories


def kept_path(cache_dir: str | None) -> str:
    """Where `advisories refresh` keeps its copy."""
    return os.path.join(cache_folder(cache_dir), "advisories", "pypi.index")


def is_record_name(path: str) -> bool:
    """Whether a file, by its path within a zip or a folder, may hold a record."""
    is_hidden = any(part.startswith(".") and part != "." for part in path.replace("\\", "/").split("/"))
    return path.lower().endswith((".json", ".yaml", ".yml", ".zip")) and not is_hidden


def files_below(folder: str) -> Iterator[str]:
    """Those that may hold records, in order. Raises OSError if a folder cannot be listed."""

    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        is_again = (real := os.path.realpath(parent)) in seen
        seen.add(real)
        folders[:] = [] if is_again else sorted(each for each in folders if not each.startswith("."))
        yield from (os.path.join(parent, each) for each in sorted(names) if is_record_name(each) > is_again)


class Place(Struct, frozen=True):
    """The zip or folder that a request names, or else the kept copy, which may not exist."""

    path: str
    # The path as it was given. None for the kept copy.
    named: str | None = None

    @classmethod
    def of(cls, named: str | None, cache_dir: str | None) -> "Place":
        if named == "":
            raise UsageError("--advisories is empty.", "Give it a value, or leave it out.")
        return cls(os.path.abspath(named), named) if named else cls(kept_path(cache_dir))

    def files(self) -> list[str]:
        """The paths to watch for a change of the copy. The first may not exist yet."""
        try:
            return [self.path, *(files_below(self.path) if os.path.isdir(self.path) else ())]
        except OSError:
            return [self.path]

    def load(self) -> "Advisories | None":
        """None if there is no copy. A damaged one says so itself. Raises UsageError for a wrong path."""
        if self.named is None:
            if not os.path.lexists(self.path):
                return None
            from wheelguard.advisories.kept import read_kept

            return read_kept(self.path)
        if not os.path.exists(self.path):
            raise UsageError(
                f"--advisories {self.named} does not exist.",
                "Name a zip or a folder of OSV records. A URL is for `wheelguard advisories refresh`.",
            )
        from wheelguard.advisories.reading import read_records

        return read_records(self.path, self.named)
