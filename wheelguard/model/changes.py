"""What differs between a wheel and its baseline."""

from typing import Literal

from msgspec import Struct


class DependencyChange(Struct, frozen=True):
    """How one project's requirement changed in the default set (`extra` is null) or in one extra."""

    name: str
    change: Literal["added", "removed", "loosened", "tightened", "changed"]
    extra: str | None
    old: tuple[str, ...]
    new: tuple[str, ...]
    # Set when it moved between the default set and extras: the extras it came from or stays under.
    moved: tuple[str, ...] = ()


class FileChange(Struct, frozen=True):
    """A member that differs. `folded` says why a reviewer need not read the change."""

    path: str
    old_path: str | None
    status: Literal["added", "removed", "modified", "renamed"]
    folded: str | None = None


class FieldChange(Struct, frozen=True):
    """A change to an entry point, Requires-Python, the licence or a project URL."""

    field: str
    old: tuple[str, ...]
    new: tuple[str, ...]


class Changes(Struct, frozen=True):
    dependencies: tuple[DependencyChange, ...]
    files: tuple[FileChange, ...]
    metadata: tuple[FieldChange, ...]
