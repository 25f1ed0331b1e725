"""Matches arguments to parameters, and puts them into what a summary says of those parameters."""

from collections.abc import Sequence

from wheelguard.behaviour.flow.frame import ANY_KEYWORD, Call
from wheelguard.behaviour.flow.objects import Function
from wheelguard.behaviour.flow.text import HOLE, alternatives, clipped
from wheelguard.behaviour.flow.values import (
    DERIVED,
    MOST_BITS,
    ORIGINS,
    UNKNOWN,
    WHOLE,
    Value,
    collection,
    opaque,
    words,
)


def parameter_bits(function: Function, index: int) -> int:
    """Past the last bits, parameters share them."""
    shift = function.first_bit + 2 * index
    return 0b11 << (shift if shift < MOST_BITS else MOST_BITS - 2)


def bind_arguments(function: Function, call: Call) -> list[Value]:
    """A value for each parameter, in order."""
    arguments, keywords, values = call.arguments, call.keywords, []
    for index, name in enumerate(function.parameters):
        if index < function.positional and index < len(arguments):
            values.append(arguments[index])
        elif name in keywords:
            values.append(keywords[name])
        elif name.startswith("**"):
            extra = {key: value for key, value in keywords.items() if key not in function.parameters}
            keys = [UNKNOWN if key == ANY_KEYWORD else Value(texts=(key,)) for key in extra]
            values.append(collection(list(extra.values()), keys=keys))
        elif name.startswith("*"):
            values.append(collection(arguments[function.positional :], ordered=not call.spread))
        elif name in function.defaults:
            values.append(function.defaults[name])
        else:
            values.append(arguments[-1] if call.spread else opaque(keywords.get(ANY_KEYWORD, UNKNOWN).taint))
    return values


class Substitution:
    """Replaces a function's parameters, in taints and in texts, by one call's arguments."""

    __slots__ = ("_function", "_kept", "_tainted", "_values")

    def __init__(self, function: Function, values: Sequence[Value], *, inside: bool) -> None:
        self._function = function
        self._values = values
        self._tainted = [
            (parameter_bits(function, at), each.taint) for at, each in enumerate(values) if each.taint
        ]
        # The parameters of the functions around a closure mean something only inside those functions.
        self._kept = (1 << function.first_bit) - 1 if inside else ORIGINS

    def taint(self, taint: int) -> int:
        result = taint & self._kept
        if taint > ORIGINS:
            for bits, given in self._tainted:
                if bits := taint & bits:
                    result |= given if bits & WHOLE else given & DERIVED
        return result

    def __call__(self, value: Value) -> Value:
        if value.taint <= ORIGINS:
            return value
        taint, symbols = self.taint(value.taint), self._function.symbols
        if value.items is not None:
            keys = value.keys and [self(key) for key in value.keys]
            held = collection([self(item) for item in value.items], ordered=value.ordered, keys=keys)
            texts = self._texts(value)
            return Value(value.refs, texts, taint, held.items, held.keys, held.ordered, None, held.weight)
        if len(value.texts) == 1 and len(value.texts[0]) == 1 and value.texts[0] in symbols:
            given = self._values[symbols.index(value.texts[0])]
            return (Value(value.refs, given.texts) if value.refs else given).tainted(taint)
        return Value(value.refs, self._texts(value), taint)

    def _texts(self, value: Value) -> tuple[str, ...]:
        texts, together = value.texts, "".join(value.texts)
        for symbol, given in zip(self._function.symbols if texts else "", self._values, strict=False):
            if symbol in together:
                options = words(given) or (HOLE,)
                texts = alternatives(
                    clipped(text.replace(symbol, clipped(option), 4)) for text in texts for option in options
                )
        return texts
