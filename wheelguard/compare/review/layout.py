"""Lays out one file after another, within a budget for the whole wheel."""

from collections.abc import Collection

from msgspec.structs import replace

from wheelguard.compare.files import is_executable
from wheelguard.compare.review.folding import Folder
from wheelguard.compare.review.hunks import TextDiff
from wheelguard.model.changes import FileChange
from wheelguard.model.review import FileReview
from wheelguard.model.wheel import Member
from wheelguard.wheel import OpenWheel

MOST_ROWS_PER_FILE = 20_000
MOST_ROWS_PER_WHEEL = 300_000
_MOST_SOURCE_PER_FILE = 512 << 10
_MOST_SOURCE_PER_WHEEL = 4 << 20
_TEXT_KINDS = frozenset({"python", "script", "text"})
# An SVG is an image and text at once.
_SOMETIMES_TEXT = frozenset({"image", "opaque"})


class Layout:
    def __init__(self, old: OpenWheel | None, new: OpenWheel, folder: Folder | None, most_bytes: int) -> None:
        self._old, self._new, self._folder, self._most_bytes = old, new, folder, most_bytes
        self._rows_left, self._source_left = MOST_ROWS_PER_WHEEL, _MOST_SOURCE_PER_WHEEL

    def changed(
        self, change: FileChange, old: Member | None, new: Member | None, wanted: Collection[int]
    ) -> FileReview:
        file = FileReview(path=change.path, status=change.status, old=old, new=new)
        if old and new and is_executable(new) and not is_executable(old):
            file = replace(file, cautions=("now executable",))
        texts = self._texts(old, new) if wanted or not file.same_bytes else None
        if self._folder and old and new:
            file = replace(file, folded=self._folder.reason(change, old, new, texts))
        if texts:
            return self._with_hunks(file, texts, wanted)
        if not file.same_bytes and file.member.kind in _TEXT_KINDS and self._too_large(old, new):
            return replace(file, cut="too large to compare by line (limits.source-size)")
        return file

    def unchanged(self, member: Member, wanted: Collection[int]) -> FileReview:
        file = FileReview(path=member.path, status="unchanged", old=None, new=member)
        text = None if self._too_large(member) else self._text(self._new, member)
        return file if text is None else self._with_hunks(file, (text, text), wanted)

    def _too_large(self, *members: Member | None) -> bool:
        return any(member.size > self._most_bytes for member in members if member)

    def _texts(self, old: Member | None, new: Member | None) -> tuple[str, str] | None:
        """Both contents. What was binary and is now text is read as if it were new."""
        if self._too_large(old, new) or (after := self._text(self._new, new)) is None:
            return None
        before = self._text(self._old, old)
        return None if before is None and new is None else (before or "", after)

    def _text(self, wheel: OpenWheel | None, member: Member | None) -> str | None:
        if wheel is None or member is None:
            return ""
        if member.kind in _TEXT_KINDS:
            return wheel.read(member, self._most_bytes).decode("utf-8", "surrogateescape")
        if member.kind not in _SOMETIMES_TEXT:
            return None
        data = wheel.read(member, self._most_bytes)
        try:
            return None if b"\0" in data else data.decode()
        except UnicodeDecodeError:
            return None

    def _with_hunks(self, file: FileReview, texts: tuple[str, str], wanted: Collection[int]) -> FileReview:
        diff = TextDiff(*texts)
        hunks = diff.hunks(wanted, min(self._rows_left, MOST_ROWS_PER_FILE))
        self._rows_left -= sum(len(hunk.rows) for hunk in hunks)
        source, cut = texts[1], diff.cut()
        expandable = bool(hunks and all(texts)) and not cut and not file.folded
        keep = expandable and len(source) <= min(self._source_left, _MOST_SOURCE_PER_FILE)
        self._source_left -= keep * len(source)
        return replace(
            file,
            compared=True,
            added=diff.added,
            removed=diff.removed,
            hunks=hunks,
            cautions=(*file.cautions, *(() if file.folded else diff.cautions())),
            cut=cut,
            source=source if keep else None,
        )
