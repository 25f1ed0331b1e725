"""Turns changes into hunks, within one budget for the whole release."""

import sys
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from wheelguard.compare.review.hunks import TextDiff
from wheelguard.compare.review.line_display import clipped, displayed
from wheelguard.compare.review.texts import odd_encoding
from wheelguard.model.changes import FileReview, Hunk, Row, Sign
from wheelguard.model.policy import Limits

MOST_ROWS_PER_FILE = 20_000
MOST_ROWS_PER_WHEEL = 300_000
_MOST_SOURCE_PER_FILE = 512 << 10
_MOST_SOURCE_PER_WHEEL = 4 << 20


def row_count(hunks: Iterable[Hunk]) -> int:
    return sum(len(hunk.rows) for hunk in hunks)


class Layout:
    def __init__(self, limits: Limits, uncut: bool) -> None:
        self.limits, self.uncut = limits, uncut
        self._rows_left, self._source_left = MOST_ROWS_PER_WHEEL, _MOST_SOURCE_PER_WHEEL

    @property
    def room(self) -> int:
        """How many rows the next file may take."""
        return sys.maxsize if self.uncut else max(0, min(self._rows_left, MOST_ROWS_PER_FILE))

    def charge(self, file: FileReview) -> FileReview:
        self._rows_left -= row_count(file.hunks)
        self._source_left -= len(file.source or "")
        return file

    def diff(self, old: str, new: str) -> TextDiff:
        return TextDiff(old, new, uncut=self.uncut)

    def item(self, sign: Sign, text: str) -> Row:
        """A row of a list, which is no line of the file."""
        return Row(sign, 0, 0, (displayed if self.uncut else clipped)(text))

    def with_hunks(self, file: FileReview, diff: TextDiff, new: str, wanted: Collection[int]) -> FileReview:
        """`new` is the text that `diff` leads to."""
        hunks = diff.hunks(wanted, self.room)
        cut = diff.cut()
        expandable = bool(hunks) and diff.has_both_sides and not cut and not file.folded
        keep = expandable and len(new) <= min(self._source_left, _MOST_SOURCE_PER_FILE)
        cautions = [] if file.folded else diff.cautions() + odd_encoding(file.member.kind, new)
        return replace(
            file,
            compared=True,
            added=diff.added,
            removed=diff.removed,
            hunks=hunks,
            cautions=(*file.cautions, *cautions),
            cut=cut,
            source=new if keep else None,
        )
