"""Matches arguments to parameters, and puts them into what a summary says of those parameters."""

from collections.abc import Sequence

from wheelguard.behaviour.flow.frame import ANY_KEYWORD, Call
from wheelguard.behaviour.flow.libraries import TRACKED
from wheelguard.behaviour.flow.objects import Class, Context, Deferred, Function, Instance, Method, ModuleName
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
    shared,
    words,
)
from wheelguard.behaviour.tables.sinks import SINKS


def parameter_bits(function: Function, index: int) -> int:
    """Past the last bits, parameters share them."""
    return 0b11 << min(function.first_bit + 2 * index, MOST_BITS - 2)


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
            values.append(arguments[-1] if call.spread else keywords.get(ANY_KEYWORD, UNKNOWN))
    return values


def context_for(function: Function, summary: Summary, values: Sequence[Value]) -> Context:
    """What the arguments tell that the general summary lacks. It is empty for most calls."""
    context = []
    for index, value in enumerate(values):
        if not (value.refs or value.texts or value.items or value.number is not None):
            continue
        bits = parameter_bits(function, index) & WHOLE
        refs = tuple(ref for ref in value.refs if _matters(ref, function, summary, bits, index))
        if summary.named & bits and _is_known(value):
            context.append((index, shared(value)))
        elif summary.read & bits and any(map(is_notable, value.texts)):
            context.append((index, Value(refs, value.texts)))
        elif refs:
            context.append((index, Value(refs)))
        elif value.items and summary.called & bits:
            held = [Value(item.refs) for item in value.items]
            if any(item.refs for item in held):
                context.append((index, collection(held, ordered=value.ordered and value.keys is None)))
        elif value.items and summary.read & bits and any(is_notable(text) for text in words(value)):
            context.append((index, shared(value)))
    return tuple(context)


def _is_known(value: Value) -> bool:
    if value.items:
        return all(map(_is_known, value.items))
    return value.number is not None or (bool(value.texts) and all(map(is_constant, value.texts)))


def _matters(ref: object, function: Function, summary: Summary, bits: int, index: int) -> bool:
    if isinstance(ref, str):
        return ref in TRACKED and bool((summary.called | summary.inspected) & bits or ref in SINKS)
    if index == 0 and function.owner and ref in (function.owner, Instance(function.owner)):
        return False
    if isinstance(ref, Function | Method | Class | Deferred) and summary.called & bits:
        return True
    return isinstance(ref, Instance | Class | ModuleName | Deferred) and bool(summary.inspected & bits)


class Substitution:
    """Replaces a function's parameters, in taints and in texts, by one call's arguments."""

    __slots__ = ("_function", "_kept", "_values")

    def __init__(self, function: Function, values: Sequence[Value], *, inside: bool) -> None:
        self._function = function
        self._values = values
        # The parameters of the functions around a closure mean something only inside those functions.
        self._kept = (1 << function.first_bit) - 1 if inside else ORIGINS

    def taint(self, taint: int) -> int:
        result = taint & self._kept
        if taint > ORIGINS:
            for index, value in enumerate(self._values):
                if value.taint and (bits := taint & parameter_bits(self._function, index)):
                    result |= value.taint if bits & WHOLE else value.taint & DERIVED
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
        texts = value.texts
        for symbol, given in zip(self._function.symbols if texts else "", self._values, strict=False):
            if any(symbol in text for text in texts):
                options = words(given) or (HOLE,)
                texts = alternatives(
                    clipped(text.replace(symbol, clipped(option), 4)) for text in texts for option in options
                )
        return texts
