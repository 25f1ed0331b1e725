"""Lays the changed lines of one text file out in hunks."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from wheelguard.compare.review.edits import Edit, find_edits, group_edits
from wheelguard.compare.review.line_display import (
    LONG_LINE,
    cautions_for,
    changed_spans,
    clipped,
    displayed,
    excerpt,
    is_long,
    is_whole,
    marker,
)
from wheelguard.model.changes import Hunk, Row, Sign
from wheelguard.support.wording import counted

CONTEXT = 3
MOST_EXCERPTS = 50
_CONTEXT_WIDTH = 200
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_DEFINITION = re.compile(r"[ \t]{0,40}((?:async def|def|class) \w{1,100})")


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Only LF ends one, as in git: any other break is content to be shown."""
    return _LINE.findall(text)


def context_text(line: str) -> str:
    """An unchanged line. Nothing in it is new, so a long one may be cut short."""
    line = line.removesuffix("\n").removesuffix("\r")
    return clipped(line, _CONTEXT_WIDTH if len(line) > LONG_LINE else LONG_LINE)


class TextDiff:
    """Two versions of a text. Counts and cautions cover every change, however few rows are asked for."""

    def __init__(self, old: str, new: str, *, uncut: bool = False) -> None:
        self._uncut = uncut
        self._old, self._new = split_lines(old), split_lines(new)
        self._edits = find_edits(self._old, self._new)
        # A CR is worth showing only where it tells two lines apart.
        all_crlf = all(text.count("\r\n") == text.count("\n") for text in (old, new))
        self._line_end = "\r\n" if all_crlf else "\n"
        self._final_newline_differs = bool(old and new) and old.endswith("\n") != new.endswith("\n")
        self.has_both_sides = bool(old and new)
        self.added = sum(edit.new_end - edit.new_start for edit in self._edits)
        self.removed = sum(edit.old_end - edit.old_start for edit in self._edits)
        self._excerpts = self._lines_left_out = 0
        self._long_lines_cut = False
        self._known_spans: dict[int, list[Edit]] = {}

    def changed_lines(self) -> tuple[str, str]:
        """The text of all removed lines, and that of all added ones."""
        old = (line for edit in self._edits for line in self._old[edit.old_start : edit.old_end])
        new = (line for edit in self._edits for line in self._new[edit.new_start : edit.new_end])
        return "".join(old), "".join(new)

    def cautions(self) -> list[str]:
        return cautions_for("\n".join(map(displayed, self._added_text())))

    def _added_text(self) -> Iterator[str]:
        for edit in self._edits:
            paired = {new: old for old, new in self._long_pairs(edit)}
            for index in range(edit.new_start, edit.new_end):
                line = self._new[index].rstrip("\r\n")
                if index in paired:
                    yield from (
                        line[span.new_start : span.new_end] for span in self._spans(paired[index], index)
                    )
                else:
                    yield line.removeprefix("\ufeff") if index == 0 else line

    def _long_pairs(self, edit: Edit) -> Iterator[tuple[int, int]]:
        long_old = (index for index in range(edit.old_start, edit.old_end) if is_long(self._old[index]))
        long_new = (index for index in range(edit.new_start, edit.new_end) if is_long(self._new[index]))
        return zip(long_old, long_new, strict=False)

    def _spans(self, old_index: int, new_index: int) -> list[Edit]:
        if new_index not in self._known_spans:
            old, new = self._content(self._old[old_index]), self._content(self._new[new_index])
            at_the_end = Edit(len(old), len(old), len(new), len(new))
            self._known_spans[new_index] = changed_spans(old, new) or [at_the_end]
        return self._known_spans[new_index]

    def cut(self) -> str | None:
        """What `hunks` left out."""
        parts = []
        if self._lines_left_out:
            parts.append(f"{counted(self._lines_left_out, 'changed line')} not shown")
        if self._excerpts > MOST_EXCERPTS and not self._uncut:
            parts.append(f"{counted(self._excerpts - MOST_EXCERPTS, 'change')} in long lines not shown")
        if self._long_lines_cut:
            parts.append("long lines shortened")
        return "; ".join(parts) or None

    def hunks(self, wanted: Collection[int], most_rows: int) -> tuple[Hunk, ...]:
        """Up to `most_rows` rows, and beyond that the surroundings of each `wanted` line of the new text."""
        near = {line + step for line in wanted for step in range(-CONTEXT, CONTEXT + 1)}
        hunks: list[list[Row]] = []
        for group in group_edits(self._with_lines(wanted), 2 * CONTEXT):
            joined = False
            for row in self._rows(group):
                most_rows -= 1
                if most_rows < 0 and row.new not in near:
                    self._lines_left_out += row.sign != " " and not row.column
                    self._long_lines_cut |= bool(row.column)
                    joined = False
                elif joined:
                    hunks[-1].append(row)
                else:
                    hunks.append([row])
                    joined = True
        return tuple(Hunk(self._heading(rows), tuple(rows)) for rows in hunks)

    def _with_lines(self, wanted: Collection[int]) -> list[Edit]:
        """The edits, and an empty one at each wanted line that none of them covers."""
        starts = [edit.new_start for edit in self._edits]
        extra = []
        for index in (line - 1 for line in wanted if 1 <= line <= len(self._new)):
            place = bisect_right(starts, index)
            before = self._edits[place - 1] if place else Edit(0, 0, 0, 0)
            if index >= before.new_end:
                old_index = index - before.new_end + before.old_end
                extra.append(Edit(old_index, old_index, index, index))
        return sorted(self._edits + extra)

    def _rows(self, group: Sequence[Edit]) -> Iterator[Row]:
        done = max(0, group[0].new_start - CONTEXT)
        for edit in group:
            yield from self._context(done, edit.new_start, edit.old_start - edit.new_start)
            yield from self._changed(edit)
            done = edit.new_end
        yield from self._context(done, min(done + CONTEXT, len(self._new)), group[-1].old_end - done)

    def _context(self, start: int, end: int, shift: int) -> Iterator[Row]:
        for index in range(start, end):
            yield Row(" ", index + shift + 1, index + 1, context_text(self._new[index]))

    def _changed(self, edit: Edit) -> Iterator[Row]:
        """Long lines are paired in order. The short ones between them are always shown whole."""
        x, y = edit.old_start, edit.new_start
        for old_index, new_index in self._long_pairs(edit):
            yield from self._whole("-", x, old_index)
            yield from self._whole("+", y, new_index)
            yield from self._excerpted(old_index, new_index)
            x, y = old_index + 1, new_index + 1
        yield from self._whole("-", x, edit.old_end)
        yield from self._whole("+", y, edit.new_end)

    def _content(self, line: str) -> str:
        return line.removesuffix(self._line_end)

    def _ending(self, line: str) -> str:
        return marker("no final newline") if self._final_newline_differs and line[-1] != "\n" else ""

    def _whole(self, sign: Sign, start: int, end: int) -> Iterator[Row]:
        lines = self._old if sign == "-" else self._new
        for number, line in enumerate(lines[start:end], start + 1):
            content = self._content(line)
            self._long_lines_cut |= not self._uncut and is_long(content)
            text = (displayed if self._uncut else clipped)(content) + self._ending(line)
            yield Row(sign, number, 0, text) if sign == "-" else Row(sign, 0, number, text)

    def _excerpted(self, old_index: int, new_index: int) -> Iterator[Row]:
        old, new = self._content(self._old[old_index]), self._content(self._new[new_index])
        spans = self._spans(old_index, new_index)
        shown = spans if self._uncut else spans[: max(0, MOST_EXCERPTS - self._excerpts)]
        self._excerpts += len(spans)
        for span in shown:
            self._long_lines_cut |= not (self._uncut or is_whole(span))
            before = excerpt(old, span.old_start, span.old_end, self._uncut)
            after = excerpt(new, span.new_start, span.new_end, self._uncut)
            if span is spans[-1]:
                before += self._ending(self._old[old_index])
                after += self._ending(self._new[new_index])
            yield Row("-", old_index + 1, 0, before, span.old_start + 1)
            yield Row("+", 0, new_index + 1, after, span.new_start + 1)

    @cached_property
    def _definitions(self) -> list[tuple[int, str]]:
        found = map(_DEFINITION.match, self._new)
        return [(number, match[1]) for number, match in enumerate(found, 1) if match]

    def _heading(self, rows: Sequence[Row]) -> str:
        line = rows[0].new
        place = bisect_right(self._definitions, (line, "")) if line > 1 else 0
        return displayed(self._definitions[place - 1][1]) if place else ""
