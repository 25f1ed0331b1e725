"""How a call's arguments take the place of a function's parameters."""

from collections.abc import Sequence

from msgspec.structs import replace

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.frame import ANY_KEYWORD, Call
from wheelguard.behaviour.interpreter.objects import Function
from wheelguard.behaviour.interpreter.summaries import CodeSummary
from wheelguard.behaviour.interpreter.values import (
    GROUP_BITS,
    HOLE,
    ORIGINS,
    PURE,
    UNKNOWN,
    WHOLE,
    Value,
    alternatives,
    clipped,
    collection,
    opaque,
    unknowns_in,
    words,
)

_LAST_SHIFT = Budget.TAINT_BITS - GROUP_BITS


def parameter_bits(function: Function, index: int) -> int:
    """The taint bits of a parameter. When they run out, the remaining parameters share the last ones."""
    shift = function.first_bit + GROUP_BITS * index
    return 0b1111 << (shift if shift < Budget.TAINT_BITS else _LAST_SHIFT)


def called_parameters(function: Function, summary: CodeSummary) -> set[str]:
    """The names of the parameters that the function may call."""
    parameters = enumerate(function.parameters)
    return {name for index, name in parameters if summary.called & parameter_bits(function, index)}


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


# For each state of a parameter's four bits, the bits of an argument that they let through as they are.
_LET_THROUGH = [WHOLE * (group if group & 1 else group & 0b1011) for group in range(16)]


def _through(group: int, given: int) -> int:
    """What is left of an argument's taint, where a value has these of the parameter's bits."""
    kept = given & _LET_THROUGH[group]
    return kept | int.__and__(given, PURE) >> 1 if group & 0b0100 else kept


class Substitution:
    """Replaces a function's parameters, in taints and in texts, by one call's arguments."""

    __slots__ = ("_function", "_given", "_kept", "_values")

    def __init__(self, function: Function, values: Sequence[Value], *, inside: bool) -> None:
        self._function = function
        self._values = values
        # What each taint that was met becomes, apart from the bits that are kept.
        self._given: dict[int, int] = {}
        # The parameters of the functions around a closure mean something only inside those functions.
        self._kept = (1 << function.first_bit) - 1 if inside else ORIGINS

    def taint(self, taint: int) -> int:
        kept = taint & self._kept
        if taint <= ORIGINS:
            return kept
        given = self._given.get(taint)
        if given is None:
            given = self._given[taint] = self._of_arguments(int(taint))
        return kept | given if kept else given

    def _of_arguments(self, taint: int) -> int:
        result, shift = 0, self._function.first_bit
        for value in self._values:
            if not (rest := taint >> (shift if shift < Budget.TAINT_BITS else _LAST_SHIFT)):
                break
            if value.taint and (group := rest & 0b1111):
                result |= value.taint if group == 0b1111 else _through(group, value.taint)
            shift += GROUP_BITS
        return result

    def __call__(self, value: Value) -> Value:
        if value.taint <= ORIGINS:
            return value
        taint, symbols = self.taint(value.taint), self._function.symbols
        if value.items is not None:
            keys = value.keys and [self(key) if key.taint > ORIGINS else key for key in value.keys]
            items = [self(item) if item.taint > ORIGINS else item for item in value.items]
            filled = collection(items, ordered=value.ordered, keys=keys)
            return replace(filled, refs=value.refs, texts=self._texts(value), taint=taint)
        if len(value.texts) == 1 and len(value.texts[0]) == 1 and value.texts[0] in symbols:
            given = self._values[symbols.index(value.texts[0])]
            return (Value(value.refs, given.texts) if value.refs else given).tainted(taint)
        return Value(value.refs, self._texts(value), taint)

    def _texts(self, value: Value) -> tuple[str, ...]:
        texts, together = value.texts, "".join(value.texts)
        if together.isascii():
            return texts
        symbols = self._function.symbols
        for index in sorted(set(map(symbols.find, unknowns_in(together))) - {-1}):
            options = [clipped(each) for each in words(self._values[index])] or [HOLE]
            texts = alternatives(
                [clipped(text.replace(symbols[index], option, 4)) for text in texts for option in options]
            )
        return texts
