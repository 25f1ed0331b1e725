"""The changed tokens of a very long line, such as a minified bundle, each with a little context."""

import re
from collections.abc import Iterator
from itertools import accumulate

from wheelguard.compare.review.display import clipped, displayed
from wheelguard.compare.review.edits import Edit, common_ends, find_edits

_CONTEXT = 40
_MOST_CHANGED = 400
# Pieces end at punctuation, so that an insertion leaves the later ones as they were.
_PIECE = re.compile(r"[^;{},>]*[;{},>]+|[^;{},>]+")


def changed_spans(old: str, new: str) -> list[Edit]:
    """The ranges of characters that differ. Close neighbours are joined while they fit one excerpt."""
    old_pieces, new_pieces = _PIECE.findall(old), _PIECE.findall(new)
    old_at, new_at = ([0, *accumulate(map(len, pieces))] for pieces in (old_pieces, new_pieces))
    spans: list[Edit] = []
    for edit in find_edits(old_pieces, new_pieces):
        x, old_end = old_at[edit.old_start], old_at[edit.old_end]
        y, new_end = new_at[edit.new_start], new_at[edit.new_end]
        head, tail = common_ends(old[x:old_end], new[y:new_end])
        span = Edit(x + head, old_end - tail, y + head, new_end - tail)
        if spans and span.new_start - spans[-1].new_end <= _CONTEXT:
            joined = spans[-1]._replace(old_end=span.old_end, new_end=span.new_end)
            if is_whole(joined):
                spans[-1] = joined
                continue
        spans.append(span)
    return spans


def is_whole(span: Edit) -> bool:
    """Whether its excerpts leave nothing out."""
    return max(span.old_end - span.old_start, span.new_end - span.new_start) <= _MOST_CHANGED


def _parts(line: str, start: int, end: int) -> Iterator[str]:
    if start > _CONTEXT:
        yield "…"
    yield displayed(line[max(0, start - _CONTEXT) : start])
    yield clipped(line[start:end], _MOST_CHANGED)
    yield displayed(line[end : end + _CONTEXT])
    if end + _CONTEXT < len(line):
        yield "…"


def excerpt(line: str, start: int, end: int) -> str:
    return "".join(_parts(line, start, end))
