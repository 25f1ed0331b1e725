"""What differs between a release and its baseline: listed for the report, and laid out for a reviewer."""

from typing import Literal

from msgspec import Struct

from wheelguard.model.release import Kind, Member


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
    # By its content. Null only in a report of an older wheelguard.
    kind: Kind | None = None


class FieldChange(Struct, frozen=True):
    """A change to an entry point, Requires-Python, the licence or a project URL."""

    field: str
    old: tuple[str, ...]
    new: tuple[str, ...]


class Changes(Struct, frozen=True):
    dependencies: tuple[DependencyChange, ...]
    files: tuple[FileChange, ...]
    metadata: tuple[FieldChange, ...]


Sign = Literal[" ", "-", "+"]
Status = Literal["added", "removed", "modified", "renamed", "cited"]


class Row(Struct, frozen=True, gc=False, array_like=True, omit_defaults=True):
    """A line, or an excerpt of a long one. A side that lacks the line has the number 0."""

    sign: Sign
    old: int
    new: int
    # What cannot be seen is spelled out between ⟨ and ⟩, which stand for nothing else.
    text: str
    # Where an excerpt's change starts. 0 for a whole line.
    column: int = 0
    # Why a changed line means less than it seems to.
    aside: str = ""


class Hunk(Struct, frozen=True, array_like=True):
    # The definition that the hunk lies in.
    heading: str
    rows: tuple[Row, ...]


class FileReview(Struct, frozen=True, kw_only=True):
    """A file that changed, or one that is here only because a finding cites it."""

    path: str
    status: Status
    old: Member | None
    new: Member | None
    folded: str | None = None
    # False when the file is binary or too large, so that its lines were not compared.
    compared: bool = False
    added: int = 0
    removed: int = 0
    hunks: tuple[Hunk, ...] = ()
    # What deserves a close look, such as invisible characters in added lines.
    cautions: tuple[str, ...] = ()
    # What the hunks leave out.
    cut: str | None = None
    # The whole new text, so that a page can show more context. Kept only while a budget lasts.
    source: str | None = None
    # Set when the hunks are not the file's own lines: what they are, such as its imports or its inside.
    view: str | None = None
    # How it changed, in a few words, where counts of lines do not say.
    summary: str | None = None

    @property
    def member(self) -> Member:
        member = self.new or self.old
        assert member is not None
        return member

    @property
    def same_bytes(self) -> bool:
        return self.old is not None and self.new is not None and self.old.sha256 == self.new.sha256


class FilePatch(Struct, frozen=True, kw_only=True):
    """One file's part of a git patch, less the lines that name it."""

    old: Member | None
    new: Member | None
    # Git's ids of the two contents, which a binary patch needs. None for a text patch.
    blobs: tuple[str, str] | None = None
    body: bytes = b""


class Review(Struct, frozen=True, kw_only=True):
    """The content of the changes between a wheel and its baseline."""

    files: tuple[FileReview, ...] = ()
    # What a line-by-line reader of METADATA would take for a change in requirements, and is none.
    requirement_notes: tuple[str, ...] = ()
    # None unless it was asked for and there is something to compare with.
    patch: tuple[FilePatch, ...] | None = None
