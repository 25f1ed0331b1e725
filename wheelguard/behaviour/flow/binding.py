"""Matches arguments to parameters, and puts them into what a summary says of those parameters."""

from collections.abc import Sequence

from wheelguard.behaviour.flow.frame import ANY_KEYWORD, Call
from wheelguard.behaviour.flow.libraries import TRACKED
from wheelguard.behaviour.flow.objects import Class, Context, Function, Instance, Method
from wheelguard.behaviour.flow.summary import Summary
from wheelguard.behaviour.flow.text import HOLE, alternatives, clipped, is_constant, is_notable
from wheelguard.behaviour.flow.values import (
    DERIVED,
    MOST_BITS,
    ORIGINS,
    UNKNOWN,
    WHOLE,
    Value,
    collection,
    opaque,
    shared,
    words,
)
from wheelguard.behaviour.tables.sinks import SINKS

# In a context: the call is made while a module is imported.
AT_IMPORT = (-1, UNKNOWN)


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


def context_for(function: Function, summary: Summary, values: Sequence[Value], *, at_import: bool) -> Context:
    """What the arguments tell that the general summary lacks. It is empty for most calls."""
    context = []
    for index, value in enumerate(values):
        if value is not UNKNOWN and (known := _worth_knowing(function, summary, index, value, at_import)):
            context.append((index, known))
    if at_import and (context or summary.passes_objects):
        context.append(AT_IMPORT)
    return tuple(context)


def _worth_knowing(
    function: Function, summary: Summary, index: int, value: Value, at_import: bool
) -> Value | None:
    bits = parameter_bits(function, index) & WHOLE
    if summary.named & bits and _is_known(value):
        return shared(value)
    if summary.read & bits and any(map(is_notable, words(value))):
        return shared(value)
    if value.refs:
        if index == 0 and function.owner and value.refs[0] in (function.owner, (function.owner, ())):
            return None
        refs = tuple(ref for ref in value.refs if _matters(ref, summary, bits, at_import))
        return Value(refs) if refs else None
    if value.items and summary.called & bits:
        held = [
            Value(tuple(ref for ref in item.refs if _matters(ref, summary, bits, False)))
            for item in value.items
        ]
        if any(item.refs for item in held):
            return collection(held, ordered=value.ordered and value.keys is None)
    return None


def _is_known(value: Value) -> bool:
    if value.items:
        return all(map(_is_known, value.items))
    return value.number is not None or (bool(value.texts) and all(map(is_constant, value.texts)))


def _matters(ref: object, summary: Summary, bits: int, at_import: bool) -> bool:
    if isinstance(ref, str):
        return ref in TRACKED and bool((summary.called | summary.inspected) & bits or ref in SINKS)
    if isinstance(ref, Class) or (isinstance(ref, Instance) and not ref.fields):
        # Following every object into every function costs several times the rest, so it is kept for
        # the code that runs unasked.
        return at_import and bool((summary.called | summary.inspected) & bits)
    if isinstance(ref, Function | Method):
        return bool(summary.called & bits)
    return bool((summary.called | summary.inspected) & bits)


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
