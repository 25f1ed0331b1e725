"""Makes a call, whatever the callee turns out to be. Defining a class is a call too, of its metaclass."""

import ast

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.acts import record
from wheelguard.behaviour.interpreter.attributes import class_attribute, named_attribute, set_attribute
from wheelguard.behaviour.interpreter.frame import ANY_KEYWORD, Call, Frame
from wheelguard.behaviour.interpreter.functions import apply_summary, call_function
from wheelguard.behaviour.interpreter.libraries import TRACKED, library
from wheelguard.behaviour.interpreter.library_calls import call_library, is_modelled
from wheelguard.behaviour.interpreter.methods import call_unknown_method
from wheelguard.behaviour.interpreter.objects import Class, Deferred, Function, Instance, Method, NameTable
from wheelguard.behaviour.interpreter.summaries import CALLED
from wheelguard.behaviour.interpreter.values import (
    ORIGINS,
    UNKNOWN,
    Value,
    collection,
    contents,
    element,
    held,
    is_notable,
    shared,
)
from wheelguard.behaviour.tables.sinks import SINKS, SinkKind
from wheelguard.behaviour.tables.sources import WORKERS

# `sys.path.insert`, `sys.modules.get`, and methods of a decompressor or a cipher.
_CHANGE_LIBRARY_STATE = frozenset({"insert", "append", "get", "decompress", "decrypt"})


def evaluate_call(frame: Frame, node: ast.Call) -> Value:
    if not isinstance(node.func, ast.Attribute):
        callee = frame.evaluate(node.func)
        return frame.call(callee, _arguments(frame, node, UNKNOWN))
    receiver = frame.evaluate(node.func.value)
    return _call_method(frame, node.func.attr, _arguments(frame, node, receiver))


def _arguments(frame: Frame, node: ast.Call, receiver: Value) -> Call:
    arguments: list[Value] = []
    keywords: dict[str, Value] = {}
    spread = False
    for argument in node.args:
        if not isinstance(argument, ast.Starred):
            arguments.append(frame.evaluate(argument))
        elif (given := frame.evaluate(argument.value)).items is not None and given.keys is None:
            arguments += given.items
            spread = bool(arguments) and not given.ordered
        else:
            arguments.append(element(given).with_texts(given.texts))
            spread = True
    for keyword in node.keywords:
        given = frame.evaluate(keyword.value)
        if keyword.arg:
            keywords[keyword.arg] = given
        elif given.keys and given.items and given.ordered:
            keywords.update(
                zip((key.constant or ANY_KEYWORD for key in given.keys), given.items, strict=True)
            )
        else:
            keywords[ANY_KEYWORD] = contents(given)
    return Call(node, arguments, keywords, receiver, spread)


def _call_method(frame: Frame, name: str, call: Call) -> Value:
    receiver = call.receiver
    frame.inspect(receiver, name, CALLED)
    if receiver.refs:
        if name in ("start", "run") and _start(frame, name, call):
            return UNKNOWN
        if name in ("__getattribute__", "__getattr__") and len(call.arguments) == 1:
            return named_attribute(frame, receiver, call.arguments[0], call.node)
        if name == "__init__" and "target" in call.keywords and frame.function and frame.function.parameters:
            # Where `Thread.start` finds it.
            set_attribute(
                frame, frame.look_up(frame.function.parameters[0]), "_target", call.keywords["target"]
            )
        callee = frame.attribute(receiver, name, call.node)
        for ref in callee.refs:
            if not isinstance(ref, str) or is_modelled(ref):
                return frame.call(callee, call)
        if callee.refs and not (receiver.texts or receiver.taint) and name not in _CHANGE_LIBRARY_STATE:
            return frame.call(callee, call)
    if receiver.keys and (field := frame.attribute(receiver, name, call.node)).refs:
        return frame.call(field, call)
    return call_unknown_method(frame, name, call)


def _start(frame: Frame, name: str, call: Call) -> bool:
    """Starts a thread or a process, if the receiver is one."""
    started = False
    for ref in call.receiver.refs:
        if isinstance(ref, Deferred) and ref.kind != "partial":
            frame.call(ref.target, Call(call.node, ref.arguments, ref.keywords))
            forks = ref.kind == "process"
        elif (
            isinstance(ref, Instance) and name == "start" and not WORKERS.keys().isdisjoint(ref.owner.lineage)
        ):
            for member in ("start", "run", "_target"):
                frame.call(frame.attribute(call.receiver, member, call.node), Call(call.node))
            forks = "multiprocessing.Process" in ref.owner.lineage
        else:
            continue
        started = True
        if forks and name == "start":
            record(frame, SinkKind.PROCESS, call.node, Value(texts=("multiprocessing",)))
    return started


def call_ref(frame: Frame, ref: object, callee: Value, call: Call) -> Value:
    """Calls one of the things that `callee` may be."""
    if isinstance(ref, str):
        # A bound method of a library's object carries that object's text and taint.
        own = callee if call.receiver is UNKNOWN and "()" in ref else call.receiver
        return call_library(frame, ref, Call(call.node, call.arguments, call.keywords, own, call.spread))
    if isinstance(ref, Function):
        return call_function(frame, ref, call)
    if isinstance(ref, Method):
        arguments = [callee.with_refs((ref.receiver,)), *call.arguments]
        return call_function(
            frame, ref.function, Call(call.node, arguments, call.keywords, UNKNOWN, call.spread)
        )
    if isinstance(ref, Class):
        return _construct(frame, ref, Call(call.node, call.arguments, call.keywords, UNKNOWN, call.spread))
    if isinstance(ref, Deferred) and ref.kind == "partial":
        filled = call.after(*ref.arguments)
        filled.keywords = ref.keywords | call.keywords
        return frame.call(ref.target, filled)
    if isinstance(ref, Instance):
        method = class_attribute(frame, ref.owner.lineage, ref, "__call__", callee)
        if method and all(isinstance(each, Method) for each in method.refs):
            return frame.call(method, call)
    return call.unknown_result


def define_class(frame: Frame, node: ast.ClassDef) -> Value:
    bases = [frame.evaluate(base) for base in node.bases]
    keywords = {keyword.arg: frame.evaluate(keyword.value) for keyword in node.keywords}
    around = frame.owner or frame.function
    made = Class(
        f"{around.name}.{node.name}" if around else node.name, NameTable(parent=frame.scope, is_class=True)
    )
    if node.bases and not frame.function:
        frame.module.headers.append((node.name, node.lineno, node.bases[-1].end_lineno or 0))
    parents = [ref for base in bases for ref in base.refs if isinstance(ref, (Class, str))]
    inherited = [each for ref in parents for each in (ref.lineage if isinstance(ref, Class) else (ref,))]
    # A shared ancestor comes after all the classes that derive from it.
    made.lineage = (made, *reversed(dict.fromkeys(reversed(inherited))))[: Budget.ANCESTORS]
    body = frame.inner(made.scope)
    body.owner = made
    body.run(node.body)

    value = Value((made,))
    if hook := class_attribute(frame, made.lineage[1:], made, "__init_subclass__"):
        frame.call(hook, Call(node))
    inherited_kinds = (ref.metaclass for ref in parents if isinstance(ref, Class) and ref.metaclass)
    own_kinds = (ref for ref in keywords.get("metaclass", UNKNOWN).refs if isinstance(ref, Class))
    # Python takes the one that derives from all the others.
    made.metaclass = max((*own_kinds, *inherited_kinds), key=lambda each: len(each.lineage), default=None)
    if made.metaclass:
        _construct(frame, made.metaclass, Call(node, [UNKNOWN] * 3))
    return value


def _construct(frame: Frame, made: Class, call: Call) -> Value:
    """Calls a class, and returns the instance."""
    instance = Instance(made)
    if allocator := class_attribute(frame, made.lineage, made, "__new__"):
        frame.call(allocator, call.after(Value((made,))))
    for factory in made.metaclass.methods("__call__") if made.metaclass else ():
        apply_summary(frame, factory, call.after(Value((made,))))
    fields: dict[str, Value] = {}
    for name in ("__init__", "__post_init__"):
        constructor = class_attribute(frame, made.lineage, instance, name) or UNKNOWN
        for ref in constructor.refs:
            if isinstance(ref, Method):
                own = Value((instance,), taint=held(call.taint) if name == "__post_init__" else 0)
                summary, fill = apply_summary(frame, ref.function, call.after(own))
                if fill:
                    fields.update((key, fill(value)) for key, value in summary.stores.items())
    if "target" in call.keywords:
        # Where `Thread.start` finds it.
        fields["_target"] = call.keywords["target"]
    for ancestor in made.lineage:
        if ancestor in SINKS:
            frame.call(library(str(ancestor)), call)
    kept = tuple((key, shared(value)) for key, value in fields.items() if _sets_it_apart(value))
    refs, taint = (Instance(made, kept),), held(call.taint)
    if not taint & ORIGINS:
        return Value(refs, taint=taint)
    # It remembers which of its fields has the data.
    fields = fields if made.methods("__init__") else _declared_fields(made, call)
    keys = [Value(texts=(f".{name}",)) for name in fields]
    return collection(list(fields.values()), keys=keys, ordered=False).with_refs(refs).tainted(taint)


def _declared_fields(made: Class, call: Call) -> dict[str, Value]:
    """The arguments by name, for a class that takes its annotated names as a dataclass does."""
    classes = (each for each in reversed(made.lineage) if isinstance(each, Class))
    names = dict.fromkeys(name for each in classes for name in each.annotated)
    return dict(zip(names, () if call.spread else call.arguments, strict=False)) | call.keywords


def _sets_it_apart(value: Value) -> bool:
    acts = any(
        isinstance(ref, (Function, Deferred)) or _is_plain_method(ref) or ref in TRACKED for ref in value.refs
    )
    return acts or any("/" in text and is_notable(text) for text in value.texts)


def _is_plain_method(ref: object) -> bool:
    """Instances must not nest without end."""
    return isinstance(ref, Method) and not (isinstance(ref.receiver, Instance) and ref.receiver.fields)
