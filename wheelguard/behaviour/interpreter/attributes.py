"""Reads and writes attributes and items."""

from msgspec.structs import replace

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
from wheelguard.behaviour.interpreter.summaries import ANY_ATTRIBUTE
from wheelguard.behaviour.interpreter.values import (
    DECODED,
    DERIVED,
    ENVIRONMENT,
    HOLE,
    ORIGINS,
    PURE,
    SURE,
    UNKNOWN,
    WHOLE,
    Value,
    blended,
    contents,
    doubted,
    is_constant,
    join,
    join_all,
    of_a_part,
    opaque,
    retainted,
    taint_of,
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


def _own_field(owner: Value, name: str) -> Value | None:
    """What this one object was given under the name. Its fields are entries whose keys start with a dot."""
    wanted = (f".{name}",)
    entries = zip(owner.keys or (), owner.items or (), strict=False)
    found = [value for key, value in entries if key.texts == wanted]
    return join_all(found) if found else None


def _attribute_of_unknown(owner: Value, name: str, taint: int) -> Value:
    if owner.keys and (own := _own_field(owner, name)):
        return own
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
        return Value(value.refs, taint=frame.source(ENVIRONMENT, node)) if value.taint else value
    if isinstance(ref, ModuleName):
        return frame.program.module_attribute(ref.name, name)
    if isinstance(ref, Instance):
        return _instance_attribute(frame, ref, owner, name, node)
    if isinstance(ref, Class):
        return class_attribute(frame, ref.lineage, ref, name, owner) or UNKNOWN
    if isinstance(ref, Super):
        return class_attribute(frame, ref.owner.lineage[1:], ref.receiver, name, owner) or UNKNOWN
    if isinstance(ref, Function) and name == "__globals__":
        return Value((Namespace(ModuleName(ref.module.name)),))
    is_same = name in ("__call__", "__func__", "__wrapped__", "__code__")
    return owner if is_same else opaque(owner.taint & DERIVED)


def class_attribute(
    frame: Frame, lineage: tuple[object, ...], receiver: Instance | Class, name: str, holder: Value = UNKNOWN
) -> Value | None:
    """What the first class that has the name holds under it, with functions bound to the receiver."""
    for ancestor in lineage:
        if isinstance(ancestor, Class) and name in ancestor.scope.names:
            value = frame.program.force(ancestor.scope.names[name])
            if not value.refs:
                return value
            refs = tuple(_bound(ref, receiver) if isinstance(ref, Function) else ref for ref in value.refs)
            if holder.keys and isinstance(refs[0], Method):
                return holder.with_refs(refs)
            return Value(refs, value.texts, value.taint | holder.taint)
        if isinstance(ancestor, str):
            for made in instance_of(ancestor):
                if f"{made}.{name}" in TRACKED:
                    return library(f"{made}.{name}").tainted(holder.taint)
    return None


def _bound(function: Function, receiver: Instance | Class) -> object:
    if function.kind == "class":
        return Method(function, receiver.owner if isinstance(receiver, Instance) else receiver)
    is_unbound = function.kind == "static" or isinstance(receiver, Class)
    return function if is_unbound else Method(function, receiver)


def _instance_attribute(frame: Frame, instance: Instance, owner: Value, name: str, node: Located) -> Value:
    if name == "__class__":
        return Value((instance.owner,))
    own = _own_field(owner, name) if owner.keys else None
    # What the object was built from may be in this field, or in another.
    taint = doubted(owner.taint) if own is None else doubted(owner.taint & ~ORIGINS) | own.taint
    for key, value in instance.fields:
        if key == name:
            return value.tainted(taint)
    declared = class_attribute(frame, instance.owner.lineage, instance, name, owner)
    if declared and declared.refs and isinstance(first := declared.refs[0], Method):
        return frame.call(declared, Call(node)) if first.function.kind == "property" else declared
    found = [declared] if declared else []
    for ancestor in instance.owner.lineage:
        if isinstance(ancestor, Class):
            found += _field(frame, ancestor, name, taint)
    if not found:
        # Perhaps a dataclass's field. A symbol makes it the same unknown in every method.
        found = [Value(texts=(frame.program.symbol(),))]
        instance.owner.fields.names[name] = found[0]
        instance.owner.from_arguments.add(name)
        found = [found[0].tainted(taint)]
    value = join_all(found)
    if own and own.items and value.items is None:
        return replace(own, refs=value.refs, texts=value.texts).tainted(value.taint)
    return value.tainted(own.taint) if own else value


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
            frame.store(ref.owner.fields, name, value)
            if value.taint > ORIGINS:
                ref.owner.from_arguments.add(name)
                frame.summary.stores[name] = value
        elif isinstance(ref, Class):
            frame.store(ref.scope, name, value)
        elif isinstance(ref, ModuleName) and (member := program.module_map.modules.get(ref.name)):
            frame.store(program.module(member).scope, name, value)


def named_attribute(frame: Frame, owner: Value, name: Value, node: Located) -> Value:
    """`getattr`, where the name may be computed."""
    frame.summary.inspected |= owner.taint
    frame.summary.use_attribute(owner.taint, ANY_ATTRIBUTE)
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
        if isinstance(ref, (Namespace, str)) and (found := _special_item(frame, ref, key, node)):
            return found
    if owner.items is None:
        part = owner.taint & DERIVED if key.number is None else of_a_part(owner.taint)
        # A key is not its value, unless both come from the same data, as in a loop over a mapping's keys.
        return opaque(part | doubted(key.taint) | key.taint & owner.taint if key.taint else part)
    if owner.keys is not None:
        return _entry(owner, key)
    if owner.ordered and owner.keys is None and key.number is not None and abs(key.number) < len(owner.items):
        return owner.items[key.number]
    return contents(owner)


def _entry(mapping: Value, key: Value) -> Value:
    """What a mapping may hold under the key."""
    wanted = key.constant
    named, unnamed = [], []
    for each, value in zip(mapping.keys or (), mapping.items or (), strict=True):
        if (each.texts and each.texts == key.texts) or (wanted is None and each.constant is not None):
            named.append(value)
        elif each.constant is None:
            # The entries of another mapping, as in `{**os.environ}`, are not each all of it.
            is_copied = wanted is not None and (not each.texts or each.taint & value.taint & WHOLE)
            value = Value(value.refs, (), value.taint & DERIVED) if is_copied else value
            # It may be the one. Its text is more likely to mislead than to help.
            unnamed.append(value if wanted is None else value.with_texts(()))
    # An entry under an unknown key is surely the data only if whichever else may be meant is too.
    common = -1
    for value in named + unnamed if unnamed else ():
        common &= int(blended(value.taint))
    unsure = SURE & ORIGINS & ~common
    unnamed = [
        retainted(each, lambda taint: taint & ~unsure) if each.taint & unsure else each for each in unnamed
    ]
    found = join_all(named + unnamed)
    if wanted is None:
        return found.tainted(doubted(mapping.taint) | mapping.taint & (PURE | key.taint))
    if mapping.ordered and (named or unnamed):
        return found
    # What the mapping has from elsewhere than its known entries may be under any key.
    explained = 0 if mapping.taint & PURE & ORIGINS else int(taint_of(mapping.items or ())) & ORIGINS
    return found.tainted(mapping.taint & DERIVED & ~explained)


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
