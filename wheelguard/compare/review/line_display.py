"""Shows a line so that nothing in it can hide. A very long one is shown as excerpts of its changes."""

import functools
import re
from itertools import accumulate

from wheelguard.compare.review.edits import Edit, common_ends, find_edits
from wheelguard.support.inert import visible

# Past this many characters, a line is shown as excerpts.
LONG_LINE = 1_000
_WIDE_GAP = 80
_TAB_WIDTH = 8
_LEAST_GAP = _WIDE_GAP // _TAB_WIDTH

_UNUSUAL = re.compile(r"[^\t -~]+")
# The markers' own brackets, and the blank of Braille.
_ALWAYS_SPELLED = frozenset("⟨⟩\u2800")
_GAP = re.compile(rf"[ \t]{{{_LEAST_GAP},}}")
_CODE_POINT = re.compile(r"⟨U\+([0-9A-F]+)⟩")
_PUSHED_TEXT = re.compile(r"⟨[\d,]+ blank columns⟩.")
_BIDIRECTIONAL = frozenset({0x61C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)})
# Spelled out like the rest, but everyday: a form feed, a no-break space, the marks of an emoji's
# style, and the brackets of the markers themselves.
_EVERYDAY = frozenset({0x0C, 0xA0, 0xFE0E, 0xFE0F, 0x27E8, 0x27E9})
_EXCERPT_CONTEXT = 40
_MOST_CHANGED = 400
# Pieces end at punctuation, so that an insertion leaves the later ones as they were.
_PIECE = re.compile(r"[^;{},>]*[;{},>]+|[^;{},>]+")


def marker(text: str) -> str:
    return f"⟨{text}⟩"


def _is_plain(text: str) -> bool:
    return _ALWAYS_SPELLED.isdisjoint(text) and visible(text) == text


@functools.lru_cache(maxsize=4096)
def _spell(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return marker(f"byte 0x{ord(character) - 0xDC00:02X}")
    if character == "\r":
        return marker("CR")
    return character if _is_plain(character) else marker(f"U+{ord(character):04X}")


def _spell_run(found: re.Match[str]) -> str:
    return found[0] if _is_plain(found[0]) else "".join(map(_spell, found[0]))


def _close_gap(found: re.Match[str]) -> str:
    width = len(found[0]) + found[0].count("\t") * (_TAB_WIDTH - 1)
    return found[0] if width < _WIDE_GAP else marker(f"{width:,} blank columns")


def displayed(text: str) -> str:
    """The text with markers for invisible characters, stray bytes and wide runs of white space."""
    if text.isascii() and text.isprintable() and " " * _WIDE_GAP not in text:
        return text
    return _GAP.sub(_close_gap, _UNUSUAL.sub(_spell_run, text))


def is_long(line: str, most: int = LONG_LINE) -> bool:
    """Whether the line exceeds `most`. A run of white space counts as one, so it cannot hide code."""
    return len(line) > most and len(_take(line, most)) < len(line)


def clipped(text: str, most: int = LONG_LINE) -> str:
    """The text as displayed, with the middle left out if it is longer than `most`."""
    if not is_long(text, most):
        return displayed(text)
    head, tail = _take(text, most * 2 // 3), _take(text[::-1], most // 3)[::-1]
    left_out = len(text) - len(head) - len(tail)
    return displayed(head) + marker(f"{left_out:,} characters left out") + displayed(tail)


def _take(text: str, count: int) -> str:
    """The first characters, with a run of white space counted as one."""
    position, end = 0, count
    while gap := _GAP.search(text, position, end + _LEAST_GAP - 1):
        position = (_GAP.match(text, gap.start()) or gap).end()
        end += position - gap.start() - 1
    return text[:end]


def cautions_for(shown: str) -> list[str]:
    """What the markers in displayed text reveal."""
    points = {int(digits, 16) for digits in _CODE_POINT.findall(shown)} - _EVERYDAY
    signs = {
        "bidirectional characters": points & _BIDIRECTIONAL,
        "invisible characters": points - _BIDIRECTIONAL,
        "a line break that looks like none": re.search(r"⟨CR⟩[^\n⟨]", shown),
        "text pushed far to the right": _PUSHED_TEXT.search(shown),
    }
    return [caution for caution, seen in signs.items() if seen]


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
        if spans and span.new_start - spans[-1].new_end <= _EXCERPT_CONTEXT:
            joined = spans[-1]._replace(old_end=span.old_end, new_end=span.new_end)
            if is_whole(joined):
                spans[-1] = joined
                continue
        spans.append(span)
    return spans


def is_whole(span: Edit) -> bool:
    """Whether its excerpts leave nothing out."""
    return max(span.old_end - span.old_start, span.new_end - span.new_start) <= _MOST_CHANGED


def excerpt(line: str, start: int, end: int, uncut: bool = False) -> str:
    """That range of the line as displayed, with a little context on each side."""
    first, last = max(0, start - _EXCERPT_CONTEXT), end + _EXCERPT_CONTEXT
    changed = displayed(line[start:end]) if uncut else clipped(line[start:end], _MOST_CHANGED)
    shown = displayed(line[first:start]) + changed + displayed(line[end:last])
    return ("…" if first else "") + shown + ("…" if last < len(line) else "")
