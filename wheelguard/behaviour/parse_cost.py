"""Refuses source that would take the parser too much memory or time, without parsing it."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from wheelguard.behaviour.budget import Budget, UnreadableError
from wheelguard.behaviour.dialects import GRAMMAR, PLAIN_FIELDS, STRING

_STRING_OR_COMMENT = rf"({STRING})|#[^\n]*+"
_FORMATTED = re.compile(r"(?i)(?<!\w)(?:[ft]r?|r[ft])\Z")
# `1if` is two tokens.
_KEYWORD_AFTER_NUMBER = re.compile(rb"\d(?<!\w\d)\w*+(?<=if|se|or|nd|in|is|ot)")
# No character weighs more than this.
_HEAVIEST = 2
_BATCH = 40_000
# After each of these the parser looks for an expression, also for a part that a slice leaves out.
_TWICE = (b";", b"(", b"[", b"{", b",:", b"::", b":,", b":]")
_NUMBER = r"\s*+[-+]?+(?:0[xX][0-9a-fA-F]++|[0-9.]++(?:[eE][-+]?+[0-9]++)?+)\s*+"
_TABLE = rf"[(\[](?:{_NUMBER},){{{Budget.WEIGHT},}}+(?:{_NUMBER}|\s*+)[)\]]"
_BLANK = str.maketrans(dict.fromkeys("0123456789abcdefxABCDEFX+-.,", " "))
_DEPTHS = {**dict.fromkeys(b"([{", 1), **dict.fromkeys(b")]}", -1), ord("\n"): 0}
_NOT_NESTING = bytes(set(range(256)) - _DEPTHS.keys())
_WORD_BYTES = b"".join(re.findall(rb"[\w\x80-\xff]", bytes(range(256))))
# `a` for a letter, `0` for a digit, and a space for all else.
_CLASSES = re.sub(rb"\d", b"0", re.sub(rb"[^\d ]", b"a", re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))))


def affordable(text: str) -> str:
    """The text, with shorter tables of numbers if it needs that. Raises UnreadableError if it is no use."""
    try:
        refuse_costly(text)
    except UnreadableError:
        text, tables = re.subn(_TABLE, _shortened, text, flags=re.ASCII)
        if not tables:
            raise
        refuse_costly(text)
    return text


def _shortened(table: re.Match[str]) -> str:
    """The analysis merges so many items into one anyway. The end is kept, as a comment may hold the start."""
    start = table[0].rsplit(",", Budget.WEIGHT + 1)[0]
    cut = len(start) + 1 if "," in start else 0
    return table[0][:cut].translate(_BLANK) + table[0][cut:]


def refuse_costly(text: str) -> None:
    """Raises UnreadableError past `Budget.TOKENS` or `Budget.FIELD_WORK`."""
    if _HEAVIEST * len(text) <= Budget.TOKENS and text.count("{") * len(text) <= Budget.FIELD_WORK:
        return
    weight, field_work, all_code = 0, 0, list[bytes]()
    for code, strings in _code_and_strings(text):
        pairs = zip(code, strings, strict=False) if "{" in text else ()
        formatted = [
            each for before, each in pairs if each and "{" in each and _FORMATTED.search(before[-3:])
        ]
        field_work += sum(each.count("{") * len(each) for each in formatted)
        if field_work > Budget.FIELD_WORK:
            raise UnreadableError("it holds an f-string with too many fields")
        if GRAMMAR >= (3, 12) and not all(re.fullmatch(PLAIN_FIELDS, each) for each in formatted):
            # A field can hold quotes, so whatever looks like a string may be code.
            weight, all_code = _tokens(text.encode(errors="replace")) + 2 * text.count("\n"), []
            break
        # A string weighs as a number does, and can be a statement by itself.
        code[: len(strings)] = map(str.__add__, code, [" 0 " if each else "" for each in strings])
        fields, plain = (" ".join(each).encode(errors="replace") for each in (formatted, code))
        weight += _tokens(plain) + _tokens(fields) + fields.count(b"{")
        if weight > Budget.TOKENS:
            break
        all_code.append(plain)
    if weight > Budget.TOKENS or weight + 2 * _statements(b" ".join(all_code)) > Budget.TOKENS:
        raise UnreadableError(f"it holds more than {Budget.TOKENS:,} tokens, counting the costly kinds twice")


def _code_and_strings(text: str) -> Iterator[tuple[list[str], list[Any]]]:
    """Stretches of code, and the string or None for the comment that follows each, a batch at a time."""
    while text:
        parts = re.split(_STRING_OR_COMMENT, text, maxsplit=_BATCH, flags=re.DOTALL)
        text = parts.pop() if len(parts) > 2 * _BATCH else ""
        yield parts[::2], parts[1::2]


def _tokens(code: bytes) -> int:
    classes = (b" " + code).translate(_CLASSES)
    signs = code.translate(None, _WORD_BYTES + b" \t\n")
    names = classes.count(b" a") + (len(_KEYWORD_AFTER_NUMBER.findall(code)) if b"0a" in classes else 0)
    twice = sum(map(code.translate(None, b" \t\f\\\n").count, _TWICE))
    return 2 * names + classes.count(b" 0") + len(signs) + twice


def _statements(code: bytes) -> int:
    """The lines that hold code and end outside all brackets."""
    lines = b"\n".join(code.translate(None, b" \t").split())
    nesting = lines.translate(None, _NOT_NESTING)
    depths = itertools.accumulate(map(_DEPTHS.__getitem__, nesting))
    return sum(depth <= 0 for depth in itertools.compress(depths, map(ord("\n").__eq__, nesting)))
