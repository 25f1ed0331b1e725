"""Keeps source from taking the parser too much memory or time, without parsing it."""

import itertools
import re
import sys
from collections.abc import Iterator

from wheelguard.behaviour.budget import Budget, CostlyError
from wheelguard.behaviour.dialects import GRAMMAR, PLAIN_FIELDS, STRING

_STRING_OR_COMMENT = rf"({STRING}|#[^\n]*+)"
_PREFIX = re.compile(r"(?i)(?<!\w)(?:[ft]r?|r[ft])\Z")
# `1if` is two tokens.
_KEYWORD_AFTER_NUMBER = re.compile(rb"\d(?<!\w\d)\w*+(?<=if|se|or|nd|in|is|ot)")
# No character weighs more than this.
_HEAVIEST = 2
_BATCH = 40_000
_SAMPLE = 1 << 20
# The text itself is held a few times while it is parsed.
_BYTES_PER_TOKEN = 300
_LONG_IMPORTS = [
    re.compile(rf"{word}(?:[^\0-\x7f]|[\w \t\f.,]|\\\n){{100,}}+") for word in ("import", "from")
]
# After each of these the parser looks for an expression, also for a part that a slice leaves out.
_TWICE = (b";", b"(", b"[", b"{", b",:", b"::", b":,", b":]")
_NUMBER = r"\s*+[-+]?+(?:0[xX][0-9a-fA-F]++|[0-9.]++(?:[eE][-+]?+[0-9]++)?+)\s*+"
_TABLE = (
    rf"(?P<kept>[(\[](?:{_NUMBER},){{{Budget.WEIGHT}}}+)(?P<rest>(?:{_NUMBER},)*+(?:{_NUMBER}|\s*+))(?=[)\]])"
)
# What is kept of more is past the bound by itself.
_MOST_TABLES = Budget.TOKENS // (2 * Budget.WEIGHT)
_IN_NUMBERS = b"0123456789abcdefxABCDEFX+-."
_BLANK = dict.fromkeys(_IN_NUMBERS + b",", " ")
_DEPTHS = {**dict.fromkeys(b"([{", 1), **dict.fromkeys(b")]}", -1), ord("\n"): 0}
_NOT_NESTING = bytes(set(range(256)) - _DEPTHS.keys())
_WORD_BYTES = b"".join(re.findall(rb"[\w\x80-\xff]", bytes(range(256))))
# `a` for a letter, `0` for a digit, and a space for all else.
_CLASSES = re.sub(rb"\d", b"0", re.sub(rb"[^\d ]", b"a", re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))))


def affordable(text: str) -> str:
    """The text, with shorter tables of numbers if it needs that. Raises CostlyError if it is no use."""
    try:
        refuse_costly(text)
    except CostlyError:
        if b"," * Budget.WEIGHT not in text.encode(errors="replace").translate(None, _IN_NUMBERS + b" \t\n"):
            raise
        text = "".join(_with_short_tables(text))
        refuse_costly(text)
    return text


def _with_short_tables(text: str) -> Iterator[str]:
    """Only in code, and only as far as it is sure what is code."""
    is_sure = True
    for code, others in _code_and_others(text):
        is_sure = is_sure and _are_plain(_formatted(code, others))
        for stretch, other in itertools.zip_longest(code, others, fillvalue=""):
            if is_sure and len(stretch) > Budget.WEIGHT:
                yield re.sub(_TABLE, _shortened, stretch, count=_MOST_TABLES, flags=re.ASCII) + other
            else:
                yield stretch + other


def _shortened(table: re.Match[str]) -> str:
    """The analysis merges so many numbers into one unknown anyway. All else keeps its line and column."""
    return table["kept"] + table["rest"].translate(_BLANK)


def refuse_costly(text: str) -> None:
    """Raises CostlyError past `Budget.TOKENS`, `Budget.FIELD_WORK` or `Budget.IMPORT_WORK`."""
    if sum(each.count(".") * len(each) for each in _long_imports(text)) > Budget.IMPORT_WORK:
        raise CostlyError("it imports a name with too many parts")
    if _HEAVIEST * len(text) <= Budget.TOKENS and text.count("{") * len(text) <= Budget.FIELD_WORK:
        return
    weight, field_work, all_code = sys.getsizeof(text) // _BYTES_PER_TOKEN, 0, list[bytes]()
    for code, others in _code_and_others(text):
        formatted = _formatted(code, others) if "{" in text else []
        field_work += sum(each.count("{") * len(each) for each in formatted)
        if field_work > Budget.FIELD_WORK:
            raise CostlyError("it holds an f-string with too many fields")
        if not _are_plain(formatted):
            weight, all_code = weight + _tokens(text.encode(errors="replace")) + 2 * text.count("\n"), []
            break
        # A string weighs as a number does, and can be a statement by itself.
        code[: len(others)] = map(str.__add__, code, ["" if each[0] == "#" else " 0 " for each in others])
        fields, plain = (" ".join(each).encode(errors="replace") for each in (formatted, code))
        weight += _tokens(plain) + _tokens(fields) + fields.count(b"{")
        if weight > Budget.TOKENS:
            break
        all_code.append(plain)
    if weight > Budget.TOKENS or weight + 2 * _statements(b" ".join(all_code)) > Budget.TOKENS:
        raise CostlyError(f"it holds more than {Budget.TOKENS:,} tokens, counting the costly kinds twice")


def _long_imports(text: str) -> Iterator[str]:
    """The dotted names on long lines that look like imports."""
    for line in (each for pattern in _LONG_IMPORTS for each in pattern.findall(text)):
        spaced = " ".join(line.replace("\\", " ").replace(",", " ").split())
        yield from spaced.replace(" .", ".").replace(". ", ".").split()


def _code_and_others(text: str) -> Iterator[tuple[list[str], list[str]]]:
    """Stretches of code, and the string or comment that follows each, a batch at a time."""
    while text:
        parts = re.split(_STRING_OR_COMMENT, text, maxsplit=_BATCH, flags=re.DOTALL)
        text = parts.pop() if len(parts) > 2 * _BATCH else ""
        yield parts[::2], parts[1::2]


def _formatted(code: list[str], others: list[str]) -> list[str]:
    """The strings that have fields."""
    pairs = zip(code, others, strict=False)
    return [each for before, each in pairs if "{" in each and each[0] != "#" and _PREFIX.search(before[-3:])]


def _are_plain(formatted: list[str]) -> bool:
    """Since 3.12 a field can hold quotes. After such a one, whatever looks like a string may be code."""
    return GRAMMAR < (3, 12) or all(re.fullmatch(PLAIN_FIELDS, each) for each in formatted)


def _tokens(code: bytes) -> int:
    """It stops counting once that is far too many."""
    if len(code) > _SAMPLE and (count := _tokens(code[:_SAMPLE])) > Budget.TOKENS:
        return count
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
