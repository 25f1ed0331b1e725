"""Decides what a call's arguments tell that is worth another walk of the function."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.acts import FILE
from wheelguard.behaviour.interpreter.libraries import TRACKED, instance_of
from wheelguard.behaviour.interpreter.objects import Class, Context, Function, Instance, Method
from wheelguard.behaviour.interpreter.parameters import parameter_bits
from wheelguard.behaviour.interpreter.program import Program
from wheelguard.behaviour.interpreter.summaries import ANY_ATTRIBUTE, CALLED, CodeSummary
from wheelguard.behaviour.interpreter.values import (
    UNKNOWN,
    WHOLE,
    Value,
    collection,
    is_constant,
    is_notable,
    shared,
    words,
)
from wheelguard.behaviour.tables.sinks import SINKS

# In a context: the call is made while a module is imported.
AT_IMPORT = (-1, UNKNOWN)
_CALLING = ("__init__", "__call__")
_OF_A_FILE = frozenset(dir(io.TextIOWrapper) + dir(io.BufferedReader))


def _is_known(value: Value) -> bool:
    if value.items:
        return all(map(_is_known, value.items))
    return value.number is not None or (bool(value.texts) and all(map(is_constant, value.texts)))


def _may_act(function: Function) -> bool:
    """False only if it is known to do nothing. It is not walked for this: most callbacks are only stored."""
    summary = function.summaries.get(())
    if summary is None or not summary.done or summary.horizon < math.inf:
        return True
    return summary.acts or bool(summary.open_acts or summary.sources or summary.uses)


@dataclass(slots=True)
class Callee:
    """A function, with the summary that says which of its parameters it does something with."""

    program: Program
    function: Function
    summary: CodeSummary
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
        if not (value.refs or summary.named or summary.read or (value.items and summary.called)):
            return None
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
            if ref == FILE[0] and not (called or self.at_import):
                matters = used and self._uses_any(bits, _OF_A_FILE.__contains__)
            elif isinstance(ref, str):
                matters = ref in SINKS or (used and ref in TRACKED)
            elif isinstance(ref, (Function, Method)):
                matters = called and _may_act(ref if isinstance(ref, Function) else ref.function)
            elif isinstance(ref, Class) or (isinstance(ref, Instance) and not ref.fields):
                # Following every object into every function costs several times the rest, so it is
                # kept for the code that runs unasked.
                matters = used and self.at_import and self._has_acting_method(ref, bits)
            elif isinstance(ref, Instance) and not (called or self.at_import):
                matters = used and self._uses_any(bits, partial(_has_member, ref))
            else:
                matters = used
            if matters:
                kept.append(ref)
        return tuple(kept)

    def _uses_any(self, bits: int, is_member: Callable[[str], bool]) -> bool:
        """Whether the parameter is used as such an object. Most that get here only shared a container."""
        names = self.summary.attributes_of(bits)
        return ANY_ATTRIBUTE in names or any(map(is_member, names))

    def _has_acting_method(self, given: Class | Instance, bits: int) -> bool:
        """Whether a method that is used on the parameter, if it is this one, may lead to an act."""
        made, names = given if isinstance(given, Class) else given.owner, self.summary.attributes_of(bits)
        if made is given and any(map(made.methods, names - self.summary.attributes_of(CALLED))):
            # Most that are only read from a class are wrapped, which one more walk of the reader shows.
            return True
        names.update(_CALLING if self.summary.called & bits else ())
        pending, walked = sorted(names), 0
        while pending and walked < Budget.METHODS_SEARCHED:
            self.program.budget.spend(1)
            for method in made.methods(pending.pop()):
                summary, walked = self.program.summary(method), walked + 1
                if summary.acts:
                    return True
                pending += sorted(summary.attributes.keys() - names)
                names.update(summary.attributes)
        return False


def _has_member(instance: Instance, name: str) -> bool:
    """Whether knowing the object could tell anything of this attribute."""
    if name.startswith("__") or any(name == key for key, _ in instance.fields):
        return True
    for each in instance.owner.lineage:
        if isinstance(each, Class):
            if name in each.scope.names or name in each.fields.names:
                return True
        elif each in TRACKED or instance_of(str(each)):
            return True
    return False
