"""Shows a line of a file so that nothing in it can hide."""

import functools
import re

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
    """A run of white space counts as one character: it must not push code into the part left out."""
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
