"""Refuses source that would take the parser too much memory or time, without parsing it."""

import itertools
import re

from wheelguard.behaviour.budget import Budget, UnreadableError
from wheelguard.behaviour.dialects import STRING

_STRING_OR_COMMENT = rf"({STRING})|#[^\n]*+"
_FORMATTED = re.compile(r"(?i)(?<!\w)(?:[ft]r?|r[ft])\Z")
# No character weighs more than this.
_HEAVIEST = 2
_DEPTHS = {**dict.fromkeys(b"([{", 1), **dict.fromkeys(b")]}", -1), ord("\n"): 0}
_NOT_NESTING = bytes(set(range(256)) - _DEPTHS.keys())
_WORD_BYTES = b"".join(re.findall(rb"[\w\x80-\xff]", bytes(range(256))))
# `a` for a letter, `0` for a digit, and a space for all else.
_CLASSES = re.sub(rb"\d", b"0", re.sub(rb"[^\d ]", b"a", re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))))


def refuse_costly(text: str) -> None:
    """Raises UnreadableError past `Budget.TOKENS` or `Budget.FIELD_WORK`."""
    if _HEAVIEST * len(text) <= Budget.TOKENS and text.count("{") * len(text) <= Budget.FIELD_WORK:
        return
    # Code, then a string or None for a comment, and so on. Each takes a line or a token, which are bounded.
    parts = re.split(_STRING_OR_COMMENT, text, maxsplit=Budget.TOKENS + Budget.LINES, flags=re.DOTALL)
    code, strings = parts[::2], parts[1::2]
    pairs = zip(code, strings, strict=False)
    formatted = [each for before, each in pairs if each and "{" in each and _FORMATTED.search(before[-3:])]
    if sum(each.count("{") * len(each) for each in formatted) > Budget.FIELD_WORK:
        raise UnreadableError("it holds an f-string with too many fields")
    fields = " ".join(formatted).encode(errors="replace")
    plain = " ".join(code).encode(errors="replace")
    weight = len(strings) - strings.count(None) + _tokens(plain) + _tokens(fields) + fields.count(b"{")
    if weight > Budget.TOKENS or weight + 2 * _statements(plain) > Budget.TOKENS:
        raise UnreadableError(
            f"it holds more than {Budget.TOKENS:,} tokens, counting each name and end of a statement twice"
        )


def _tokens(code: bytes) -> int:
    classes = (b" " + code).translate(_CLASSES)
    signs = code.translate(None, _WORD_BYTES + b" \t\n")
    return 2 * classes.count(b" a") + classes.count(b" 0") + len(signs) + signs.count(b";")


def _statements(code: bytes) -> int:
    """The lines that hold code and end outside all brackets."""
    lines = b"\n".join(code.translate(None, b" \t").split())
    nesting = lines.translate(None, _NOT_NESTING)
    depths = itertools.accumulate(map(_DEPTHS.__getitem__, nesting))
    return sum(depth <= 0 for depth in itertools.compress(depths, map(ord("\n").__eq__, nesting)))
