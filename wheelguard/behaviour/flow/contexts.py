"""Decides when a function is worth summarising again, for what one call's arguments are known to be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wheelguard.behaviour.flow.binding import parameter_bits
from wheelguard.behaviour.flow.libraries import TRACKED
from wheelguard.behaviour.flow.objects import Class, Context, Function, Instance, Method
from wheelguard.behaviour.flow.summary import Summary
from wheelguard.behaviour.flow.text import is_constant, is_notable
from wheelguard.behaviour.flow.values import UNKNOWN, WHOLE, Value, collection, shared, words
from wheelguard.behaviour.tables.sinks import SINKS

if TYPE_CHECKING:
    from wheelguard.behaviour.flow.program import Program

# In a context: the call is made while a module is imported.
AT_IMPORT = (-1, UNKNOWN)
_MOST_METHODS = 60


def _is_known(value: Value) -> bool:
    if value.items:
        return all(map(_is_known, value.items))
    return value.number is not None or (bool(value.texts) and all(map(is_constant, value.texts)))


def _may_act(function: Function) -> bool:
    """It is not walked to find out: most functions that are handed over are only stored or wrapped."""
    summary = function.summaries.get(())
    if summary is None or not summary.done or summary.horizon < math.inf:
        return True
    return summary.acts or bool(summary.open_acts or summary.sources or summary.uses)


@dataclass(slots=True)
class Callee:
    """A function, with the summary that says which of its parameters it does something with."""

    program: "Program"
    function: Function
    summary: Summary
    at_import: bool

    def context(self, values: Sequence[Value]) -> Context:
        """What the arguments tell that the summary lacks. It is empty for most calls."""
        context = []
        for index, value in enumerate(values):
            if value is not UNKNOWN and (known := self._worth_knowing(index, value)):
                context.append((index, known))
        if self.at_import and (context or self.summary.passes_objects):
            context.append(AT_IMPORT)
        return tuple(context)

    def _worth_knowing(self, index: int, value: Value) -> Value | None:
        summary, owner = self.summary, self.function.owner
        bits = parameter_bits(self.function, index) & WHOLE
        if summary.named & bits and _is_known(value):
            return shared(value)
        if summary.read & bits and any(map(is_notable, words(value))):
            return shared(value)
        if value.refs:
            if index == 0 and owner and value.refs[0] in (owner, Instance(owner)):
                return None
            refs = self._refs_that_matter(value, bits)
            return Value(refs) if refs else None
        if value.items and summary.called & bits:
            held = [Value(self._refs_that_matter(item, bits)) for item in value.items]
            if any(item.refs for item in held):
                return collection(held, ordered=value.ordered and value.keys is None)
        return None

    def _refs_that_matter(self, value: Value, bits: int) -> tuple[object, ...]:
        called = bool(self.summary.called & bits)
        used = called or bool(self.summary.inspected & bits)
        kept = []
        for ref in value.refs:
            if isinstance(ref, str):
                matters = ref in SINKS or (used and ref in TRACKED)
            elif isinstance(ref, Function | Method):
                matters = called and _may_act(ref if isinstance(ref, Function) else ref.function)
            elif isinstance(ref, Class) or (isinstance(ref, Instance) and not ref.fields):
                # Following every object into every function costs several times the rest, so it is
                # kept for the code that runs unasked.
                matters = (
                    used
                    and self.at_import
                    and self._has_acting_method(ref if isinstance(ref, Class) else ref.owner)
                )
            else:
                matters = used
            if matters:
                kept.append(ref)
        return tuple(kept)

    def _has_acting_method(self, made: Class) -> bool:
        """Whether a method that the callee may use on an object of this class leads to an act."""
        names = {*self.summary.attributes, *(("__init__", "__call__") if self.summary.called else ())}
        pending, walked = sorted(names), 0
        while pending and walked < _MOST_METHODS:
            self.program.fuel -= 1
            for method in made.methods(pending.pop()):
                summary, walked = self.program.summary(method), walked + 1
                if summary.acts:
                    return True
                pending += sorted(summary.attributes - names)
                names |= summary.attributes
        return False
