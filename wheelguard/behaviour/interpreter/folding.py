"""Works out the result of operators, formatting and decoding. Bytes are kept as Latin-1 text."""

import ast
import codecs
import operator
import re
import zlib
from collections.abc import Callable, Sequence

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.values import (
    CONTENT,
    DERIVED,
    HOLE,
    UNKNOWN,
    Texts,
    Value,
    alternatives,
    blended,
    clipped,
    collection,
    concatenate,
    contents,
    is_constant,
    join,
    opaque,
    taint_of,
    words,
)
from wheelguard.behaviour.tables.sinks import READING_FLAGS

_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.BitXor: operator.xor,
    ast.BitAnd: operator.and_,
    ast.Mod: lambda left, right: left % (right or 1),
}
_FIELD = re.compile(r"\{(\w{0,40})(?:[!:.\[][^{}]{0,40})?\}")
_PERCENT = re.compile(r"%(?:\((\w{0,40})\))?[-#0 +.\d]{0,9}[sdrbif]")


def joined(parts: Sequence[Value], separator: str = "") -> Value:
    """The texts of the parts, one after another."""
    texts, taint = concatenate([words(part) for part in parts], separator), blended(taint_of(parts))
    # A secret in an authorization header is being used, not stolen.
    is_token = texts[0].startswith(("Bearer ", "bearer ", "Basic ", "token "))
    return Value((), texts, taint & DERIVED if is_token else taint)


def mapped(value: Value, change: Callable[[str], str]) -> Value:
    return Value((), alternatives(clipped(change(text)) for text in value.texts), value.taint)


def parent_folder(path: Value) -> Value:
    return mapped(path, lambda text: text.rpartition("/")[0] or HOLE)


def decoded(value: Value, decoder: Callable[[bytes], bytes] | None, mark: int) -> Value:
    """The value, with the taint `mark`. Its texts are decoded too if there is a decoder."""

    def decode(text: str) -> str:
        if text.startswith(CONTENT):
            return text
        try:
            return decoder(text.encode("latin-1")).decode("latin-1") if decoder else HOLE
        except (ValueError, zlib.error):
            return HOLE

    return Value((), alternatives(map(decode, value.texts)), blended(value.taint) | mark)


def rot13(data: bytes) -> bytes:
    return codecs.decode(data.decode("latin-1"), "rot13").encode("latin-1")


def from_numbers(numbers: Value) -> Texts:
    """The text of `bytes([104, 105])`."""
    codes = [item.number for item in numbers.items or ()]
    if not numbers.ordered or not all(code is not None and 0 <= code < 256 for code in codes):
        return ()
    return ("".join(chr(code or 0) for code in codes),)


def formatted(
    template: Value, given: Sequence[Value], named: dict[str, Value], pattern: re.Pattern[str] = _FIELD
) -> Value:
    """The template with its fields filled, by default as `str.format` does."""
    texts: list[str] = []
    for text in template.texts:
        parts: list[Texts] = []
        unnamed = iter(given)
        for index, piece in enumerate(pattern.split(clipped(text), Budget.FORMAT_FIELDS)):
            if index % 2 == 0:
                parts.append((piece,))
            elif piece and piece.isdecimal():
                parts.append(words(given[int(piece)]) if int(piece) < len(given) else ())
            else:
                parts.append(words(named.get(piece, UNKNOWN) if piece else next(unnamed, UNKNOWN)))
        texts += concatenate(parts)
    return Value((), alternatives(texts), template.taint | taint_of([*given, *named.values()]))


def _percent_formatted(template: Value, given: Value) -> Value:
    named = {key.constant or "": item for key, item in zip(given.keys or (), given.items or (), strict=False)}
    unnamed = given.items or [given] if given.keys is None else ()
    return formatted(template, unnamed, named, _PERCENT).tainted(given.taint)


def sliced(value: Value, bounds: slice | None) -> Value:
    """A slice of a list or a text. `bounds` is None when they are not constant."""
    if value.items is not None:
        exact = bounds is not None and value.ordered
        kept = value.items[bounds] if bounds and exact else [contents(value)]
        return collection(kept, ordered=exact).tainted(value.taint)
    if bounds is None:
        return Value(taint=value.taint)
    return Value(
        (), alternatives(text[bounds] if is_constant(text) else HOLE for text in value.texts), value.taint
    )


def extended(holder: Value, more: Value) -> Value:
    """A list with the items of another after its own."""
    parts = [value.items if value.items is not None else (value,) for value in (holder, more)]
    ordered = holder.ordered and more.ordered
    return collection([*parts[0], *parts[1]], ordered=ordered).tainted(holder.taint | more.taint)


def combine(left: Value, how: ast.operator, right: Value) -> Value:
    """The value of `left <how> right`."""
    taint = left.taint | right.taint
    if left.number is not None and right.number is not None:
        calculate = _ARITHMETIC.get(type(how))
        return Value(taint=taint, number=calculate(left.number, right.number) if calculate else None)
    has_text = left.texts or right.texts or left.items or right.items
    if not has_text and any(map(_is_flag, left.refs + right.refs)):
        # Flags that may write keep a name, or joining them with others would leave only those.
        return Value(("os.O_RDONLY" if only_reads(left) and only_reads(right) else "os.O_RDWR",), (), taint)
    if isinstance(how, ast.Add):
        if left.items is not None or right.items is not None:
            return extended(left, right)
        return joined([left, right]) if left.texts or right.texts else opaque(taint)
    if isinstance(how, ast.Div) and (left.texts or right.texts) and right.number is None:
        return joined([left, right], "/")
    if isinstance(how, ast.Mod) and left.texts:
        return _percent_formatted(left, right)
    if isinstance(how, ast.BitOr) and (left.items or right.items):
        return join(left, right)
    return opaque(taint)


def _is_flag(ref: object) -> bool:
    return isinstance(ref, str) and ref.startswith("os.O_")


def only_reads(flags: Value) -> bool:
    """Whether it is flags for `os.open`, none of which writes."""
    return bool(flags.refs) and READING_FLAGS.issuperset(flags.refs)


def is_masking(node: ast.expr) -> bool:
    """Whether it is an exclusive or, or shifts a character, as in `ord(letter) - 1`."""
    if not isinstance(node, ast.BinOp):
        return False
    left = node.left
    if isinstance(left, ast.Call) and isinstance(left.func, ast.Name) and left.func.id == "ord":
        return isinstance(node.op, ast.BitXor) or not any(
            isinstance(each, ast.Constant) for each in left.args
        )
    return isinstance(node.op, ast.BitXor) or is_masking(left)
