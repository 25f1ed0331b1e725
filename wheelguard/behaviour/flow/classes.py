"""Defines classes and builds their instances."""

import ast
from dataclasses import replace

from wheelguard.behaviour.flow.attributes import class_attribute
from wheelguard.behaviour.flow.frame import Call, Frame
from wheelguard.behaviour.flow.functions import apply_summary
from wheelguard.behaviour.flow.libraries import TRACKED, library
from wheelguard.behaviour.flow.objects import Class, Deferred, Function, Instance, Method, Scope
from wheelguard.behaviour.flow.text import is_notable
from wheelguard.behaviour.flow.values import UNKNOWN, Value, shared
from wheelguard.behaviour.tables.sinks import SINKS

_MOST_ANCESTORS = 24


def define_class(frame: Frame, node: ast.ClassDef) -> Value:
    bases = [frame.evaluate(base) for base in node.bases]
    keywords = {keyword.arg: frame.evaluate(keyword.value) for keyword in node.keywords}
    around = frame.owner or frame.function
    made = Class(
        f"{around.name}.{node.name}" if around else node.name, Scope(parent=frame.scope, is_class=True)
    )
    parents = [ref for base in bases for ref in base.refs if isinstance(ref, Class | str)]
    inherited = [each for ref in parents for each in (ref.lineage if isinstance(ref, Class) else (ref,))]
    # A shared ancestor comes after all the classes that derive from it.
    made.lineage = (made, *reversed(dict.fromkeys(reversed(inherited))))[:_MOST_ANCESTORS]
    replace(frame, scope=made.scope, owner=made, journal=None, outer_names={}).run(node.body)

    value = Value((made,))
    if hook := class_attribute(frame, made.lineage[1:], made, "__init_subclass__", 0):
        frame.call(hook, Call(node))
    inherited_kinds = (ref.metaclass for ref in parents if isinstance(ref, Class) and ref.metaclass)
    own_kinds = (ref for ref in keywords.get("metaclass", UNKNOWN).refs if isinstance(ref, Class))
    made.metaclass = next(own_kinds, None) or next(inherited_kinds, None)
    if made.metaclass:
        construct(frame, made.metaclass, Call(node, [UNKNOWN] * 3))
    return value


def construct(frame: Frame, made: Class, call: Call) -> Value:
    instance = Instance(made)
    if allocator := class_attribute(frame, made.lineage, made, "__new__", 0):
        frame.call(allocator, replace(call, arguments=[Value((made,)), *call.arguments]))
    for factory in made.metaclass.methods("__call__") if made.metaclass else ():
        apply_summary(frame, factory, replace(call, arguments=[Value((made,)), *call.arguments]))
    fields: dict[str, Value] = {}
    for name in ("__init__", "__post_init__"):
        constructor = class_attribute(frame, made.lineage, instance, name, 0) or UNKNOWN
        for ref in constructor.refs:
            if isinstance(ref, Method):
                own = Value((instance,), taint=call.taint if name == "__post_init__" else 0)
                with_self = replace(call, arguments=[own, *call.arguments])
                summary, fill = apply_summary(frame, ref.function, with_self)
                if fill:
                    fields.update((key, fill(value)) for key, value in summary.stores.items())
    if "target" in call.keywords:
        # Where `Thread.start` finds it.
        fields["_target"] = call.keywords["target"]
    for ancestor in made.lineage:
        if ancestor in SINKS:
            frame.call(library(str(ancestor)), call)
    kept = tuple((key, shared(value)) for key, value in fields.items() if _sets_it_apart(value))
    return Value((Instance(made, kept),), taint=call.taint)


def _sets_it_apart(value: Value) -> bool:
    acts = any(
        isinstance(ref, Function | Deferred) or _is_plain_method(ref) or ref in TRACKED for ref in value.refs
    )
    return acts or any("/" in text and is_notable(text) for text in value.texts)


def _is_plain_method(ref: object) -> bool:
    """Instances must not nest without end."""
    return isinstance(ref, Method) and not (isinstance(ref.receiver, Instance) and ref.receiver.fields)
