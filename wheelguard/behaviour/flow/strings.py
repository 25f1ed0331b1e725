"""Folds the building and decoding of strings. Bytes are kept as Latin-1 text."""

import codecs
import re
import zlib
from collections.abc import Callable, Sequence

from wheelguard.behaviour.flow.frame import Call
from wheelguard.behaviour.flow.text import (
    CONTENT,
    HOLE,
    Texts,
    alternatives,
    clipped,
    concatenate,
    is_constant,
)
from wheelguard.behaviour.flow.values import (
    DECODED,
    DERIVED,
    UNKNOWN,
    Value,
    collection,
    contents,
    taint_of,
    words,
)

_FIELD = re.compile(r"\{(\w{0,40})(?:[!:.\[][^{}]{0,40})?\}")
_PERCENT = re.compile(r"%(?:\((\w{0,40})\))?[-#0 +.\d]{0,9}[sdrbif]")
_MOST_FIELDS = 64
_CASES: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    "title": str.title,
    "capitalize": str.capitalize,
    "swapcase": str.swapcase,
}
_TRIMS: dict[str, Callable[[str, str], str]] = {
    "strip": str.strip,
    "lstrip": str.lstrip,
    "rstrip": str.rstrip,
    "removeprefix": str.removeprefix,
    "removesuffix": str.removesuffix,
}


def joined(parts: Sequence[Value], separator: str = "") -> Value:
    texts, taint = concatenate([words(part) for part in parts], separator), taint_of(parts)
    # A token that is presented as one is being used, not taken.
    return Value(
        (),
        texts,
        taint & DERIVED if texts[0].startswith(("Bearer ", "bearer ", "Basic ", "token ")) else taint,
    )


def mapped(value: Value, change: Callable[[str], str]) -> Value:
    return Value((), alternatives(clipped(change(text)) for text in value.texts), value.taint)


def parent_folder(path: Value) -> Value:
    return mapped(path, lambda text: text.rpartition("/")[0] or HOLE)


def decoded(value: Value, decoder: Callable[[bytes], bytes] | None) -> Value:
    def decode(text: str) -> str:
        if text.startswith(CONTENT):
            return text
        try:
            return decoder(text.encode("latin-1")).decode("latin-1") if decoder else HOLE
        except (ValueError, zlib.error):
            return HOLE

    return Value((), alternatives(map(decode, value.texts)), value.taint | DECODED)


def rot13(data: bytes) -> bytes:
    return codecs.decode(data.decode("latin-1"), "rot13").encode("latin-1")


def from_numbers(numbers: Value) -> Texts:
    """The text of `bytes([104, 105])`."""
    codes = [item.number for item in numbers.items or ()]
    if not numbers.ordered or not all(code is not None and 0 <= code < 256 for code in codes):
        return ()
    return ("".join(chr(code or 0) for code in codes),)


def _filled(
    template: Value, pattern: re.Pattern[str], given: Sequence[Value], named: dict[str, Value]
) -> Value:
    texts: list[str] = []
    for text in template.texts:
        parts: list[Texts] = []
        unnamed = iter(given)
        for index, piece in enumerate(pattern.split(clipped(text), _MOST_FIELDS)):
            if index % 2 == 0:
                parts.append((piece,))
            elif piece and piece.isdecimal():
                parts.append(words(given[int(piece)]) if int(piece) < len(given) else ())
            else:
                parts.append(words(named.get(piece, UNKNOWN) if piece else next(unnamed, UNKNOWN)))
        texts += concatenate(parts)
    return Value((), alternatives(texts), template.taint | taint_of([*given, *named.values()]))


def percent_formatted(template: Value, given: Value) -> Value:
    if given.keys is None:
        return _filled(template, _PERCENT, given.items or [given], {}).tainted(given.taint)
    named = {key.constant or "": item for key, item in zip(given.keys, given.items or (), strict=True)}
    return _filled(template, _PERCENT, (), named).tainted(given.taint)


def _join(separator: Value, call: Call) -> Value:
    parts, glue = call.get(0), separator.constant
    if glue is None or (parts.items is None and glue not in ("", " ")):
        return call.unknown_result
    if parts.items is None:
        return Value((), parts.texts, call.taint)
    return joined(parts.items if parts.ordered else [*parts.items, UNKNOWN], glue).tainted(call.taint)


def _replace(text: Value, call: Call) -> Value:
    old, new = call.get(0).constant, (call.get(1).texts or (HOLE,))[0]
    if not old:
        return call.unknown_result
    return mapped(text, lambda each: clipped(each).replace(old, new[:256], 256)).tainted(call.taint)


def _split(text: Value, call: Call) -> Value:
    separator = call.get(0).constant
    if text.constant is None or (call.arguments and not separator) or len(call.arguments) > 1:
        # A command that is split into words is still that command.
        return call.unknown_result if call.arguments else Value((), text.texts, call.taint)
    pieces = clipped(text.constant).split(separator)
    return collection([Value((), (piece,), text.taint) for piece in pieces])


def _sibling(path: Value, call: Call) -> Value:
    return joined([parent_folder(path), call.get(0)], "/")


def _below(folder: Value, call: Call) -> Value:
    return collection([joined([folder, call.get(0)], "/")], ordered=False)


_METHODS: dict[str, Callable[[Value, Call], Value]] = {
    "join": _join,
    "replace": _replace,
    "split": _split,
    "format": lambda text, call: _filled(text, _FIELD, call.arguments, call.keywords),
    "joinpath": lambda path, call: joined([path, *call.arguments], "/"),
    "with_name": _sibling,
    "with_suffix": lambda path, call: joined([path, call.get(0)]),
    "__add__": lambda text, call: joined([text, call.get(0)]),
    **dict.fromkeys(("glob", "rglob", "iterdir"), _below),
}


def text_method(name: str, call: Call) -> Value | None:
    """The result of a method of a string or a path. None for any other method."""
    text = call.receiver
    if name in _METHODS:
        return _METHODS[name](text, call)
    if name in _CASES:
        return mapped(text, _CASES[name])
    if name in _TRIMS:
        trimmed = call.get(0).constant or " \t\r\n"
        return mapped(text, lambda each: _TRIMS[name](each, trimmed[:64]))
    return None


def sliced(value: Value, bounds: slice | None) -> Value:
    """`bounds` is None when they are not constant."""
    if value.items is not None:
        exact = bounds is not None and value.ordered
        kept = value.items[bounds] if bounds and exact else [contents(value)]
        return collection(kept, ordered=exact).tainted(value.taint)
    if bounds is None:
        return Value(taint=value.taint)
    return Value(
        (), alternatives(text[bounds] if is_constant(text) else HOLE for text in value.texts), value.taint
    )
