"""Python's ways to reach a module, an attribute or a function without writing its name, or its call."""

from wheelguard.behaviour.flow import strings
from wheelguard.behaviour.flow.acts import record
from wheelguard.behaviour.flow.attributes import named_attribute, set_attribute
from wheelguard.behaviour.flow.frame import Call, Frame, Model
from wheelguard.behaviour.flow.libraries import library
from wheelguard.behaviour.flow.names import absolute_name, look_up, module_value, note_import
from wheelguard.behaviour.flow.objects import Class, Deferred, Instance, ModuleName, Namespace, Super
from wheelguard.behaviour.flow.text import is_constant
from wheelguard.behaviour.flow.values import DECODED, UNKNOWN, Value, collection, element, join, join_all
from wheelguard.behaviour.tables import sources
from wheelguard.behaviour.tables.sinks import Kind


def _import(frame: Frame, name: str, call: Call) -> Value:
    wanted = call.get(0, "name", "mod_name")
    frame.summary.named |= wanted.taint
    record(frame, Kind.IMPORT, call.node, wanted)
    found = []
    for text in filter(is_constant, wanted.texts):
        if name == "builtins.__import__":
            dotted = absolute_name(frame.module.package, text, call.get(4, "level").number or 0)
        else:
            package = call.get(1, "package").constant or frame.module.package
            dotted = absolute_name(package, text.lstrip("."), len(text) - len(text.lstrip(".")))
        module, _, member = dotted.partition(":")
        note_import(frame, module, call.node)
        if name == "builtins.__import__" and not call.get(3, "fromlist").items:
            module = module.partition(".")[0]
        value = module_value(frame.program, module)
        found.append(frame.attribute(value, member, call.node) if member else value)
    return join_all(found)


def _getattr(frame: Frame, name: str, call: Call) -> Value:
    found = named_attribute(frame, call.get(0), call.get(1), call.node)
    return join(found, call.arguments[2]) if len(call.arguments) > 2 else found


def _setattr(frame: Frame, name: str, call: Call) -> Value:
    if attribute := call.get(1).constant:
        set_attribute(frame, call.get(0), attribute, call.get(2))
    return UNKNOWN


def _namespace(frame: Frame, name: str, call: Call) -> Value:
    owners = call.get(0).refs if call.arguments else (ModuleName(frame.module.name),)
    return Value(tuple(map(Namespace, owners)), taint=call.taint)


def _super(frame: Frame, name: str, call: Call) -> Value:
    function = frame.function
    if not (function and function.owner and function.parameters):
        return UNKNOWN
    own = look_up(frame, function.parameters[0])
    frame.summary.inspected |= own.taint
    receivers = (ref for ref in own.refs if isinstance(ref, Instance | Class))
    return Value(tuple(Super(function.owner, ref) for ref in receivers), taint=own.taint)


def _partial(frame: Frame, name: str, call: Call) -> Value:
    frame.summary.called |= call.get(0).taint
    return Value(
        (Deferred("partial", call.get(0), list(call.arguments[1:]), call.keywords),), taint=call.taint
    )


def _getter(frame: Frame, name: str, call: Call) -> Value:
    """`attrgetter` and `methodcaller`, as partials of a function that takes the object last."""
    return Value((Deferred("partial", library(f"{name}.apply"), list(call.arguments), call.keywords),))


def _apply_getter(frame: Frame, name: str, call: Call) -> Value:
    if len(call.arguments) < 2:
        return UNKNOWN
    found = named_attribute(frame, call.arguments[-1], call.arguments[0], call.node)
    return (
        found
        if "attrgetter" in name
        else frame.call(found, Call(call.node, call.arguments[1:-1], call.keywords))
    )


def _worker(frame: Frame, name: str, call: Call) -> Value:
    target, given = (call.find(argument) or UNKNOWN for argument in sources.WORKERS[name])
    frame.summary.called |= target.taint
    named = call.keywords.get("kwargs", UNKNOWN)
    keywords = {
        key.constant or "": value for key, value in zip(named.keys or (), named.items or (), strict=False)
    }
    arguments = list(given.items or [element(given)] * bool(given.taint))
    return Value((Deferred("process" if "Process" in name else "thread", target, arguments, keywords),))


def _run(frame: Frame, name: str, call: Call) -> Value:
    argument = sources.RUNNERS[name]
    return frame.call(
        call.find(argument) or UNKNOWN, Call(call.node, call.arguments[argument[0] + 1 :], call.keywords)
    )


def _map(frame: Frame, name: str, call: Call) -> Value:
    argument = sources.MAPPERS[name]
    function, given = call.find(argument) or UNKNOWN, call.arguments[argument[0] + 1 :]
    if name == "builtins.filter":
        frame.call(function, Call(call.node, [element(each) for each in given]))
        return call.get(1)
    if function.refs == ("builtins.chr",) and given:
        return Value((), strings.from_numbers(given[0]), call.taint | frame.source(DECODED, call.node))
    unpacked = given and given[0].items and ("start_new" in name or "apply" in name)
    arguments = given[0].items or () if unpacked else [element(each) for each in given]
    return collection([frame.call(function, Call(call.node, arguments))], ordered=False)


def _ordering(frame: Frame, name: str, call: Call) -> Value:
    if key := call.keywords.get("key"):
        frame.call(key, Call(call.node, [element(call.get(0))]))
    return call.get(0) if name == "builtins.sorted" else call.unknown_result


def _reduce(frame: Frame, name: str, call: Call) -> Value:
    return frame.call(call.get(0), Call(call.node, [call.get(2), element(call.get(1))])).tainted(call.taint)


REFLECTION: dict[str, Model] = {
    **dict.fromkeys(sources.RUNNERS, _run),
    **dict.fromkeys(sources.MAPPERS, _map),
    **dict.fromkeys(sources.WORKERS, _worker),
    **dict.fromkeys(sources.IMPORTERS, _import),
    **dict.fromkeys(["builtins.vars", "builtins.globals", "builtins.locals"], _namespace),
    **dict.fromkeys(["builtins.sorted", "builtins.min", "builtins.max"], _ordering),
    **dict.fromkeys(["operator.attrgetter", "operator.methodcaller"], _getter),
    **dict.fromkeys(["operator.attrgetter.apply", "operator.methodcaller.apply"], _apply_getter),
    "builtins.getattr": _getattr,
    "builtins.setattr": _setattr,
    "builtins.super": _super,
    "functools.partial": _partial,
    "functools.reduce": _reduce,
    "importlib.util.find_spec": lambda frame, name, call: module_value(
        frame.program, call.get(0).constant or "?"
    ),
}
