"""Makes a call, whatever the callee turns out to be."""

import ast
from dataclasses import replace

from wheelguard.behaviour.flow.acts import record
from wheelguard.behaviour.flow.attributes import class_attribute, named_attribute, set_attribute
from wheelguard.behaviour.flow.classes import construct
from wheelguard.behaviour.flow.frame import ANY_KEYWORD, Call, Frame
from wheelguard.behaviour.flow.functions import call_function
from wheelguard.behaviour.flow.library_calls import call_library, is_modelled
from wheelguard.behaviour.flow.methods import call_unknown_method
from wheelguard.behaviour.flow.names import look_up
from wheelguard.behaviour.flow.objects import Class, Deferred, Function, Instance, Method
from wheelguard.behaviour.flow.values import UNKNOWN, Value, contents, element, join
from wheelguard.behaviour.tables.sinks import Kind
from wheelguard.behaviour.tables.sources import WORKERS


def evaluate_call(frame: Frame, node: ast.Call) -> Value:
    if not isinstance(node.func, ast.Attribute):
        callee = frame.evaluate(node.func)
        return frame.call(callee, _arguments(frame, node, UNKNOWN))
    receiver = frame.evaluate(node.func.value)
    return call_method(frame, node.func.attr, _arguments(frame, node, receiver))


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


def call_method(frame: Frame, name: str, call: Call) -> Value:
    receiver = call.receiver
    frame.inspect(receiver, name)
    if receiver.refs:
        if name in ("start", "run") and _start(frame, name, call):
            return UNKNOWN
        if name in ("__getattribute__", "__getattr__") and len(call.arguments) == 1:
            return named_attribute(frame, receiver, call.arguments[0], call.node)
        if name == "__init__" and "target" in call.keywords and frame.function and frame.function.parameters:
            # Where `Thread.start` finds it.
            set_attribute(
                frame, look_up(frame, frame.function.parameters[0]), "_target", call.keywords["target"]
            )
        callee = frame.attribute(receiver, name, call.node)
        if any(not isinstance(ref, str) or is_modelled(ref) for ref in callee.refs):
            return frame.call(callee, call)
        if callee.refs and not (receiver.texts or receiver.taint) and name not in _CHANGE_LIBRARY_STATE:
            return frame.call(callee, call)
    if receiver.keys and (field := frame.attribute(receiver, name, call.node)).refs:
        return frame.call(field, call)
    return call_unknown_method(frame, name, call)


# `sys.path.insert`, `sys.modules.get`, and methods of a decompressor or a cipher.
_CHANGE_LIBRARY_STATE = frozenset({"insert", "append", "get", "decompress", "decrypt"})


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
            record(frame, Kind.PROCESS, call.node, Value(texts=("multiprocessing",)))
    return started


def call_value(frame: Frame, callee: Value, call: Call) -> Value:
    frame.summary.called |= callee.taint
    result = None
    for ref in callee.refs:
        value = _call_ref(frame, ref, callee, call)
        result = value if result is None else join(result, value)
    return result or call.unknown_result.tainted(callee.taint)


def _call_ref(frame: Frame, ref: object, callee: Value, call: Call) -> Value:
    if isinstance(ref, str):
        # A bound method of a library's object carries that object's text and taint.
        own = callee if call.receiver is UNKNOWN and "()" in ref else call.receiver
        return call_library(frame, ref, Call(call.node, call.arguments, call.keywords, own, call.spread))
    if isinstance(ref, Function):
        return call_function(frame, ref, call)
    if isinstance(ref, Method):
        arguments = [Value((ref.receiver,), (), callee.taint), *call.arguments]
        return call_function(
            frame, ref.function, Call(call.node, arguments, call.keywords, UNKNOWN, call.spread)
        )
    if isinstance(ref, Class):
        return construct(frame, ref, Call(call.node, call.arguments, call.keywords, UNKNOWN, call.spread))
    frame.program.fuel -= 10
    frame.program.check_fuel()
    if isinstance(ref, Deferred) and ref.kind == "partial":
        filled = replace(
            call, arguments=[*ref.arguments, *call.arguments], keywords=ref.keywords | call.keywords
        )
        return frame.call(ref.target, filled)
    if isinstance(ref, Instance):
        method = class_attribute(frame, ref.owner.lineage, ref, "__call__", callee.taint)
        if method and all(isinstance(each, Method) for each in method.refs):
            return frame.call(method, call)
    return call.unknown_result
