"""Shows a rebuilt JavaScript bundle by what is new in it.

A minifier picks short names anew on each run, so nearly every statement differs. Here a bundle is cut
into pieces at punctuation, and a piece is new unless the old bundle has it, after the same piece, but for
those names. That is no proof that the rest is the same, so a bundle is never folded this way.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from wheelguard.compare.review.hunks import MOST_EXCERPTS, TextDiff
from wheelguard.compare.review.layout import Layout, row_count
from wheelguard.compare.review.line_display import LONG_LINE, cautions_for, displayed
from wheelguard.compare.review.texts import exact_text
from wheelguard.model.changes import FileChange, FileReview, Hunk, Row
from wheelguard.model.release import Release
from wheelguard.support.wording import counted

_VIEW = (
    "What is new in the bundle. Names of up to three characters, hashes in file names and what was removed "
    "are not compared."
)
_SUFFIXES = (".js", ".mjs", ".cjs")
# All but a minifier's names. No string reaches past its piece, so a misread quote spoils only that one.
_LASTING = re.compile(
    r"""(?:[^\w$"'`.]++|"[^"\n]*+"|'[^'\n]*+'|`[^`\n]*+`|\.\.\.|\.[\w$]*+|["'`]"""
    r"|(?<![\w$])(?:[\w$]{4,}+|\d\w*+))++",
    re.ASCII,
)
_FILE_HASH = re.compile(r"[-.](?:[0-9a-f]{16,20}|[\w-]{8})(?=\.(?:m?js|css)\b)")
_TELLING = re.compile(
    r"fetch|eval|Function\(|XMLHttpRequest|WebSocket|EventSource|sendBeacon|postMessage|cookie|atob"
    r"|fromCharCode|Storage|child_process|process\.env|password|clipboard|ethereum|[\"'`]script[\"'`]"
    r"|(?:s:|p:|[\"'`])//(?!www\.w3\.org/)\w"
)
_NEW_RUN = re.compile(rb"\0++(?:\x01{1,2}\0++)*+")
_IN_LINE = re.compile(r"[^ \t\r\n][^\n]*+")
_WIDEST_ROW, _CONTEXT = 300, 30
# Up to this many changed pieces, the plain excerpts are as short, and exact.
_FEW_PIECES = 12
_MOST_POOLED_BYTES = 16 << 20


class _Span(NamedTuple):
    start: int
    end: int
    is_telling: bool


def _broken(text: str) -> str:
    """With a line end in place of each mark that ends a piece."""
    for mark in ";{},":
        text = text.replace(mark, "\n")
    return text


def _keys(broken: str) -> Iterator[int]:
    """A key for each piece. Python's hash of a string is salted anew in each run, so none can be aimed at."""
    outline = "_".join(_LASTING.findall(_FILE_HASH.sub("", f"\n{broken} ")))
    return map(hash, pairwise(outline.split("\n")))


def _new_runs(text: str, pieces: Sequence[str], is_known: bytes) -> Iterator[tuple[int, int]]:
    """Where the new pieces lie, line by line. A few known pieces between two new ones do not part them."""
    sizes = [0, *accumulate(map(len, pieces))]
    for run in _NEW_RUN.finditer(is_known):
        start, end = (sizes[index] + index for index in run.span())
        yield from (each.span() for each in _IN_LINE.finditer(text, start, end))


def _passages(text: str, start: int, end: int) -> Iterator[_Span]:
    """A run cut into rows. One starts just before each telling word, so that what follows is whole."""
    while start < end:
        word = _TELLING.search(text, start, end + _CONTEXT // 2)
        lead = word.start() - _CONTEXT if word and word.start() < end else end
        lead = lead if lead > start + _CONTEXT or lead == end else start
        yield from (_Span(at, min(lead, at + _WIDEST_ROW), False) for at in range(start, lead, _WIDEST_ROW))
        start = min(end, lead + _WIDEST_ROW)
        if lead < start:
            yield _Span(lead, start, True)


def _row(text: str, span: _Span, line_starts: Sequence[int]) -> Row:
    line = bisect_right(line_starts, span.start)
    line_start = line_starts[line - 1]
    first = max(line_start, span.start - _CONTEXT)
    after, line_end, _ = text[span.end : span.end + _CONTEXT].partition("\n")
    goes_on = not line_end and span.end + _CONTEXT < len(text)
    shown = "…" * (first > line_start) + displayed(text[first : span.end] + after) + "…" * goes_on
    return Row("+", 0, line, shown, span.start - line_start + 1)


class BundleViews:
    def __init__(self, old: Release | None, changes: Sequence[FileChange], layout: Layout) -> None:
        self._old, self._changes, self._layout = old, changes, layout

    @cached_property
    def _pool(self) -> set[int]:
        """The pieces of the scripts that are gone, from which a bundle with no partner may have been made."""
        gone = {each.path for each in self._changes if each.status == "removed"}
        keys: set[int] = set()
        left = _MOST_POOLED_BYTES
        for member in self._old.facts.members if self._old else ():
            if self._old and member.path in gone and member.path.endswith(_SUFFIXES) and member.size <= left:
                left -= member.size
                text = exact_text(self._old, member, self._layout.limits.source_size) or ""
                keys.update(_keys(_broken(text)))
        return keys

    def _hunks(self, text: str, spans: list[_Span]) -> tuple[list[Hunk], int]:
        """What names a sensitive call or an address comes first. Also gives how many spans are left out."""
        parts: dict[str, list[_Span]] = {"new, with a sensitive word or an address": [], "new": []}
        telling, plain = parts.values()
        for span in spans:
            (telling if span.is_telling else plain).append(span)
        hunks, room = [], self._layout.room
        starts = [0, *(found.end() for found in re.finditer("\n", text))]
        for heading, part in parts.items():
            most = MOST_EXCERPTS * (10 if part is telling else 1)
            if shown := part if self._layout.uncut else part[: min(room, most)]:
                hunks.append(Hunk(heading, tuple(_row(text, span, starts) for span in shown)))
                room -= len(shown)
        return hunks, len(spans) - sum(len(hunk.rows) for hunk in hunks)

    def view(
        self, file: FileReview, old: str, new: str, diff: TextDiff, wanted: Collection[int]
    ) -> FileReview | None:
        """None for what is no bundle, or changed so little that its own lines say it better."""
        if not file.path.endswith(_SUFFIXES):
            return None
        removed, added = diff.changed_lines()
        long = sum(len(line) for line in added.split("\n") if len(line) > LONG_LINE)
        if not long or 2 * long < len(added):
            return None
        broken = _broken(new)
        pieces = broken.split("\n")
        old = _broken(old)
        unseen = set(pieces).difference(old.split("\n"))
        size = max(sum(map(len, unseen)), abs(len(added) - len(removed)))
        if old and len(unseen) <= _FEW_PIECES and size <= _WIDEST_ROW:
            return None
        known = set(_keys(old)) if old else self._pool
        runs = _new_runs(new, pieces, bytes(map(known.__contains__, _keys(broken))))
        spans = [span for run in runs for span in _passages(new, *run)]
        hunks, left_out = self._hunks(new, spans)
        fresh = "\n".join(displayed(new[start:end]) for start, end, _ in spans)
        view, cuts = _VIEW, [f"{counted(left_out, 'new passage')} not shown"] * bool(left_out)
        if self._layout.uncut or (old and len(unseen) <= MOST_EXCERPTS):
            view = "What is new in the bundle, then the changes to its text."
            hunks += diff.hunks(wanted, self._layout.room - row_count(hunks))
            cuts += filter(None, [diff.cut()])
        return replace(
            file,
            compared=True,
            added=diff.added,
            removed=diff.removed,
            view=view,
            summary=f"{'rebuilt' if old else 'a bundle'}, with {counted(len(spans), 'new passage')}",
            hunks=tuple(hunks),
            cautions=(*file.cautions, *cautions_for(fresh)),
            cut="; ".join(cuts) or None,
        )
