"""Lays out one file after another, within a budget for the whole wheel."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from wheelguard.compare.files import is_executable
from wheelguard.compare.pairing import TEXT_KINDS
from wheelguard.compare.review.folding import Folder
from wheelguard.compare.review.hunks import TextDiff
from wheelguard.compare.review.reading import exact_text, odd_encoding, readable
from wheelguard.model.changes import FileChange, FileReview
from wheelguard.model.release import Member, Release

MOST_ROWS_PER_FILE = 20_000
MOST_ROWS_PER_WHEEL = 300_000
_MOST_SOURCE_PER_FILE = 512 << 10
_MOST_SOURCE_PER_WHEEL = 4 << 20


def _role_changes(old: Member, new: Member) -> Iterator[str]:
    if is_executable(new) and not is_executable(old):
        yield "now executable"
    if old.kind != new.kind and old.size and new.size:
        yield f"was {old.kind}, now {new.kind}"


class Layout:
    def __init__(self, old: Release | None, new: Release, folder: Folder | None, most_bytes: int) -> None:
        self._old, self._new, self._folder, self._most_bytes = old, new, folder, most_bytes
        self._rows_left, self._source_left = MOST_ROWS_PER_WHEEL, _MOST_SOURCE_PER_WHEEL

    def changed(
        self, change: FileChange, old: Member | None, new: Member | None, wanted: Collection[int]
    ) -> FileReview:
        file = FileReview(path=change.path, status=change.status, old=old, new=new)
        before = after = None
        if wanted or not file.same_bytes:
            before, after = self._text(self._old, old), self._text(self._new, new)
        if self._folder and old and new:
            texts = None if before is None or after is None else (before, after)
            folded = self._folder.reason(change, old, new, texts)
            file = replace(file, folded=folded, cautions=tuple(_role_changes(old, new)))
        if after is not None and (before is not None or new):
            # What could not be read as text before is shown whole.
            shown = readable(old, before) if old and before else "", readable(new, after) if new else ""
            return self._with_hunks(file, *shown, wanted)
        if not file.same_bytes and file.member.kind in TEXT_KINDS:
            return replace(file, cut="too large to compare by line (limits.source-size, or 500,000 lines)")
        return file

    def cited(self, member: Member, wanted: Collection[int]) -> FileReview:
        file = FileReview(path=member.path, status="cited", old=None, new=member)
        if not wanted or (text := self._text(self._new, member)) is None:
            return file
        text = readable(member, text)
        return self._with_hunks(file, text, text, wanted)

    def _text(self, wheel: Release | None, member: Member | None) -> str | None:
        return exact_text(wheel, member, self._most_bytes) if wheel and member else ""

    def _with_hunks(self, file: FileReview, old: str, new: str, wanted: Collection[int]) -> FileReview:
        diff = TextDiff(old, new)
        hunks = diff.hunks(wanted, min(self._rows_left, MOST_ROWS_PER_FILE))
        self._rows_left -= sum(len(hunk.rows) for hunk in hunks)
        cut = diff.cut()
        expandable = bool(hunks and old and new) and not cut and not file.folded
        keep = expandable and len(new) <= min(self._source_left, _MOST_SOURCE_PER_FILE)
        self._source_left -= keep * len(new)
        return replace(
            file,
            compared=True,
            added=diff.added,
            removed=diff.removed,
            hunks=hunks,
            cautions=(
                *file.cautions,
                *(() if file.folded else (*diff.cautions(), *odd_encoding(file.member, new))),
            ),
            cut=cut,
            source=new if keep else None,
        )
