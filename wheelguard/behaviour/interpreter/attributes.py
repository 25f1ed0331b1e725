"""Reads and writes attributes and items."""

from wheelguard.behaviour.interpreter.acts import record
from wheelguard.behaviour.interpreter.folding import parent_folder
from wheelguard.behaviour.interpreter.frame import Call, Frame, Located
from wheelguard.behaviour.interpreter.libraries import TRACKED, instance_of, library, library_attribute
from wheelguard.behaviour.interpreter.objects import (
    Class,
    Function,
    Instance,
    Method,
    ModuleName,
    Namespace,
    Super,
)
from wheelguard.behaviour.interpreter.values import (
    DECODED,
    DERIVED,
    ENVIRONMENT,
    HOLE,
    ORIGINS,
    UNKNOWN,
    Value,
    contents,
    is_constant,
    join,
    join_all,
    opaque,
)
from wheelguard.behaviour.tables.sinks import SINKS, SinkKind

# Attributes that hold all of what their object holds.
_WHOLE = frozenset({"stdout", "_data", "data", "text", "content", "raw", "body", "__dict__"})
_PATH_WORDS = ("path", "file", "filename", "dir", "folder", "executable", "binary", "script")
_HOME_VARIABLES = frozenset({"HOME", "USERPROFILE"})


def attribute(frame: Frame, owner: Value, name: str, node: Located) -> Value:
    """The value of `owner.name`."""
    frame.inspect(owner, name)
    taint = owner.taint if name in _WHOLE else owner.taint & DERIVED
    if name == "parent" and owner.texts:
        return parent_folder(owner)
    if not owner.refs:
        return _attribute_of_unknown(owner, name, taint)
    found = None
    for ref in owner.refs:
        value = _attribute_of(frame, ref, owner, name, node)
        if isinstance(ref, str):
            # A library's object stands for its path or address, and so does each part of it.
            value = (value.with_texts(owner.texts) if owner.texts else value).tainted(taint)
        found = value if found is None else join(found, value)
    return found or UNKNOWN


def _attribute_of_unknown(owner: Value, name: str, taint: int) -> Value:
    for key, value in zip(owner.keys or (), owner.items or (), strict=False):
        if key.texts == (f".{name}",):
            return value
    if len(owner.texts) == 1 and not is_constant(owner.texts[0]) and name.lower().endswith(_PATH_WORDS):
        # So that `settings.path` is the same path each time.
        return Value((), (f"{owner.texts[0][-100:]}.{name}",), taint)
    return opaque(taint)


def _attribute_of(frame: Frame, ref: object, owner: Value, name: str, node: Located) -> Value:
    if name == "__dict__":
        return Value((Namespace(ref),))
    if isinstance(ref, str):
        if ref == "ctypes.cdll" and name != "LoadLibrary":
            record(frame, SinkKind.NATIVE, node, Value(texts=(name,)))
        value = library_attribute(ref, name)
        if value.taint:
            frame.source(ENVIRONMENT, node)
        return value
    if isinstance(ref, ModuleName):
        return frame.program.module_attribute(ref.name, name)
    if isinstance(ref, Instance):
        return _instance_attribute(frame, ref, owner, name, node)
    if isinstance(ref, Class):
        return class_attribute(frame, ref.lineage, ref, name, owner.taint) or UNKNOWN
    if isinstance(ref, Super):
        return class_attribute(frame, ref.owner.lineage[1:], ref.receiver, name, owner.taint) or UNKNOWN
    if isinstance(ref, Function) and name == "__globals__":
        return Value((Namespace(ModuleName(ref.module.name)),))
    is_same = name in ("__call__", "__func__", "__wrapped__", "__code__")
    return owner if is_same else opaque(owner.taint & DERIVED)


def class_attribute(
    frame: Frame, lineage: tuple[object, ...], receiver: Instance | Class, name: str, taint: int
) -> Value | None:
    """What the first class that has the name holds under it, with functions bound to the receiver."""
    for ancestor in lineage:
        if isinstance(ancestor, Class) and name in ancestor.scope.names:
            value = frame.program.force(ancestor.scope.names[name])
            if not value.refs:
                return value
            refs = tuple(_bound(ref, receiver) if isinstance(ref, Function) else ref for ref in value.refs)
            return Value(refs, value.texts, value.taint | taint)
        if isinstance(ancestor, str):
            for made in instance_of(ancestor):
                if f"{made}.{name}" in TRACKED:
                    return library(f"{made}.{name}").tainted(taint)
    return None


def _bound(function: Function, receiver: Instance | Class) -> object:
    if function.kind == "class":
        return Method(function, receiver.owner if isinstance(receiver, Instance) else receiver)
    is_unbound = function.kind == "static" or isinstance(receiver, Class)
    return function if is_unbound else Method(function, receiver)


def _instance_attribute(frame: Frame, instance: Instance, owner: Value, name: str, node: Located) -> Value:
    if name == "__class__":
        return Value((instance.owner,))
    for key, value in instance.fields:
        if key == name:
            return value.tainted(owner.taint)
    declared = class_attribute(frame, instance.owner.lineage, instance, name, owner.taint)
    if declared and declared.refs and isinstance(first := declared.refs[0], Method):
        return frame.call(declared, Call(node)) if first.function.kind == "property" else declared
    found = [declared] if declared else []
    for ancestor in instance.owner.lineage:
        if isinstance(ancestor, Class):
            found += _field(frame, ancestor, name, owner.taint)
    if not found:
        # Perhaps a dataclass's field. A symbol makes it the same unknown in every method.
        found = [Value(texts=(frame.program.symbol(),))]
        instance.owner.fields.names[name] = found[0]
        instance.owner.from_arguments.add(name)
        return found[0].tainted(owner.taint)
    return join_all(found)


def _field(frame: Frame, owner: Class, name: str, taint: int) -> list[Value]:
    constructor = owner.scope.names.get("__init__")
    for ref in constructor.refs[:1] if isinstance(constructor, Value) else ():
        if isinstance(ref, Function):
            frame.program.summary(ref)
    owner.fields.readers.setdefault(name, {})[frame.summary] = None
    if name not in owner.fields.names:
        return []
    value = frame.program.force(owner.fields.names[name])
    return [value.tainted(taint) if name in owner.from_arguments else value]


def set_attribute(frame: Frame, owner: Value, name: str, value: Value) -> None:
    program = frame.program
    for ref in owner.refs:
        if isinstance(ref, Instance):
            program.store(ref.owner.fields, name, value)
            if value.taint > ORIGINS:
                ref.owner.from_arguments.add(name)
                frame.summary.stores[name] = value
        elif isinstance(ref, Class):
            program.store(ref.scope, name, value)
        elif isinstance(ref, ModuleName) and (member := program.module_map.modules.get(ref.name)):
            program.store(program.module(member).scope, name, value)


def named_attribute(frame: Frame, owner: Value, name: Value, node: Located) -> Value:
    """`getattr`, where the name may be computed."""
    frame.summary.inspected |= owner.taint
    if any(ref in TRACKED or isinstance(ref, ModuleName) for ref in owner.refs):
        frame.summary.named |= name.taint
    found = [attribute(frame, owner, text, node) for text in name.texts if text.isidentifier()]
    if not name.texts or not all(map(is_constant, name.texts)):
        found.append(opaque(owner.taint & DERIVED))
        for ref in owner.refs:
            if isinstance(ref, str) and f"{ref}.*" in SINKS:
                found.append(library(f"{ref}.*"))
            if ref in ("os", "builtins") and name.taint & DECODED:
                record(frame, SinkKind.EXEC, node, opaque(name.taint))
    return join_all(found)


def item(frame: Frame, owner: Value, key: Value, node: Located) -> Value:
    """`owner[key]` and `owner.get(key)`."""
    for ref in owner.refs:
        if isinstance(ref, Namespace | str) and (found := _special_item(frame, ref, key, node)):
            return found
    if owner.items is None:
        return opaque((owner.taint if key.number is not None else owner.taint & DERIVED) | key.taint)
    if owner.keys is not None and (wanted := key.constant) is not None:
        pairs = zip(owner.keys, owner.items, strict=True)
        # An entry with an unknown key may be the one. Its text is more likely to mislead than to help.
        matching = [
            value if each.constant else value.with_texts(())
            for each, value in pairs
            if each.constant in (wanted, None)
        ]
        return join_all(matching).tainted(owner.taint & DERIVED if not owner.ordered or not matching else 0)
    if owner.ordered and owner.keys is None and key.number is not None and abs(key.number) < len(owner.items):
        return owner.items[key.number]
    return contents(owner)


def _special_item(frame: Frame, ref: Namespace | str, key: Value, node: Located) -> Value | None:
    if isinstance(ref, Namespace):
        if ref.owner == ModuleName(frame.module.name):
            return join_all(frame.look_up(name) for name in key.texts)
        return named_attribute(frame, Value((ref.owner,)), key, node)
    if ref == "ctypes.cdll":
        return frame.call(library("ctypes.CDLL"), Call(node, [key]))
    if ref == "builtins":
        return named_attribute(frame, library(ref), key, node)
    if ref == "sys.modules":
        frame.summary.named |= key.taint
        return join_all(frame.program.module_value(name) for name in key.texts if is_constant(name))
    if ref == "os.environ":
        return variable(key)
    return None


def variable(name: Value) -> Value:
    """One environment variable. It keeps its name's taint, so a loop over all names is all of them."""
    return Value(texts=("~" if name.constant in _HOME_VARIABLES else HOLE,), taint=name.taint)
