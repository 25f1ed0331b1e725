"""Methods of strings, paths, files and collections, known by their names alone."""

import ast
from collections.abc import Callable
from functools import partial
from operator import methodcaller

from wheelguard.behaviour.interpreter.acts import file_content, open_file, record, sent_data
from wheelguard.behaviour.interpreter.attributes import item, set_attribute
from wheelguard.behaviour.interpreter.folding import (
    decoded,
    extended,
    formatted,
    is_masking,
    joined,
    mapped,
    parent_folder,
)
from wheelguard.behaviour.interpreter.frame import Call, Frame
from wheelguard.behaviour.interpreter.libraries import TRACKED
from wheelguard.behaviour.interpreter.objects import NameTable
from wheelguard.behaviour.interpreter.values import (
    DECODED,
    DERIVED,
    DOWNLOADED,
    HOLE,
    REPLY,
    UNKNOWN,
    Value,
    as_path,
    basename,
    blended,
    clipped,
    collection,
    contents,
    element,
    held,
    is_notable,
    join,
    join_all,
    of_a_part,
    opaque,
)
from wheelguard.behaviour.tables.sinks import REQUEST_METHODS, SinkKind
from wheelguard.behaviour.tables.sources import DECODING_METHODS, SAME_AS_RECEIVER, SITE_PACKAGES

_SUMMARIES = frozenset(
    {"startswith", "endswith", "exists", "is_file", "is_dir", "count", "find", "hexdigest"}
)
# Other objects have methods of these names too, so they count only on what may be a path.
_PATH_MOVES = frozenset({"copy", "copy_into", "move", "move_into"})
# Methods whose result is all of their receiver in another form. Any other may give just a part.
_OF_TEXT = frozenset({*dir(str), *dir(bytes)})
_CONVERTING = ("to", "as_", "dump", "model_dump", "json", "dict", "serial", "_asdict", "__str__", "__repr__")
_REQUEST_KEYWORDS = frozenset({"json", "data", "params", "headers", "content", "files", "body"})


def change_in_place(frame: Frame, holder: ast.expr, change: Callable[[Value], Value]) -> None:
    """Changes the variable or field that holds an object, since objects themselves have no identity here."""
    if isinstance(holder, ast.Name):
        value = change(frame.look_up(holder.id))
        scope: NameTable | None = frame.scope
        while scope and holder.id not in scope.names:
            scope = scope.parent
        if scope is frame.scope:
            frame.bind(holder.id, value)
        elif scope:
            frame.store(scope, holder.id, value)
    elif isinstance(holder, ast.Attribute) and isinstance(holder.value, ast.Name):
        owner = frame.look_up(holder.value.id)
        set_attribute(frame, owner, holder.attr, change(frame.attribute(owner, holder.attr, holder)))
    elif isinstance(holder, ast.Subscript | ast.Attribute):
        taint = change(UNKNOWN).taint
        change_in_place(frame, holder.value, lambda outer: with_entry(outer, UNKNOWN, opaque(taint)))


def with_entry(holder: Value, key: Value, value: Value) -> Value:
    if holder.refs and holder.items is None:
        # `os.environ[name] = value` must leave `os.environ` as it is.
        return (
            holder
            if isinstance(holder.refs[0], str) and not holder.texts
            else holder.tainted(held(value.taint))
        )
    if holder.items is None and key.texts:
        # It is a mapping, whose other entries are unknown.
        others = opaque(holder.taint & DERIVED)
        return join(holder, collection([others, value], keys=[UNKNOWN, key], ordered=False))
    if holder.keys is None:
        return join(holder, collection([value], ordered=False)).tainted(key.taint)
    entries = collection([*(holder.items or ()), value], keys=[*holder.keys, key], ordered=holder.ordered)
    return entries.with_refs(holder.refs).tainted(holder.taint)


def _receiver_node(call: Call) -> ast.expr | None:
    node = call.node
    return node.func.value if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else None


def _add(frame: Frame, name: str, call: Call) -> Value:
    """A method that puts its arguments into its receiver."""
    added = call.arguments[-1] if call.arguments else opaque(call.taint)
    if "sys.path" in call.receiver.refs:
        for path in added.texts:
            if inside := as_path(path).partition(f"{SITE_PACKAGES}/")[2]:
                frame.program.search_path[inside.strip("/").replace("/", ".") + "."] = None
        return UNKNOWN
    taint = call.taint
    is_archive, first = "archive" in call.receiver.refs, call.arguments[0] if call.arguments else UNKNOWN
    if is_archive and name in ("add", "write") and any(map(is_notable, first.texts)):
        taint |= file_content(frame, first, call.node).taint
    if isinstance(call.node, ast.Call) and any(map(is_masking, call.node.args)):
        taint |= frame.source(DECODED, call.node)
    if call.receiver.items is not None and name in ("append", "add"):
        # A list of callbacks is worth filling in.
        frame.summary.called |= added.taint if added.texts and len(added.texts[0]) == 1 else 0

    # A stream is what is written to it. Anything else only holds what it is given.
    taint = taint if name in ("write", "extend") else held(taint)

    def change(holder: Value) -> Value:
        if holder.items is None:
            return holder if holder.refs == ("os.environ",) else holder.tainted(taint)
        if holder.keys is not None:
            return (join(holder, added) if added.keys else with_entry(holder, UNKNOWN, added)).tainted(taint)
        return extended(holder, added if name in ("extend", "update") else collection([added], ordered=False))

    if holder := _receiver_node(call):
        change_in_place(frame, holder, change)
    if is_archive:
        record(frame, SinkKind.WRITE, call.node, call.receiver, opaque(taint))
    return opaque(taint)


def _get(frame: Frame, name: str, call: Call) -> Value:
    if not call.arguments:
        return contents(call.receiver)
    found = item(frame, call.receiver, call.arguments[0], call.node)
    return join(found, call.arguments[1]) if len(call.arguments) > 1 else found


def _view(frame: Frame, name: str, call: Call) -> Value:
    mapping = call.receiver
    if mapping.keys is None:
        return opaque(mapping.taint)
    views = {"keys": element(mapping), "values": contents(mapping)}
    each = views.get(name) or collection([views["keys"], views["values"]])
    return collection([each], ordered=False)


def _read(frame: Frame, name: str, call: Call) -> Value:
    if name in ("read_text", "read_bytes") or "builtins.open()" in call.receiver.refs:
        return file_content(frame, call.receiver, call.node)
    return Value((), call.receiver.texts, call.taint)


def _write(frame: Frame, name: str, call: Call) -> Value:
    record(frame, SinkKind.WRITE, call.node, call.receiver, call.get(0, "data"))
    return UNKNOWN


def _move(frame: Frame, name: str, call: Call) -> Value:
    """`path.rename(target)` and `archive.extractall(folder)`."""
    target = call.get(1 if name == "extract" else 0, "path", "target")
    if name.endswith("_into"):
        target = joined([target, mapped(call.receiver, basename)], "/")
    record(frame, SinkKind.WRITE, call.node, target, file_content(frame, call.receiver, call.node))
    return target


def _receive(frame: Frame, name: str, call: Call) -> Value:
    connected = any(isinstance(ref, str) and ref in TRACKED for ref in call.receiver.refs)
    return opaque(call.taint | (REPLY | frame.source(DOWNLOADED, call.node) if connected else 0))


_METHODS: dict[str, Callable[[Frame, str, Call], Value]] = {
    **dict.fromkeys(("append", "extend", "insert", "add", "update", "write", "writestr", "put"), _add),
    **dict.fromkeys(("set_content", "attach", "add_header", "add_field", "setopt", "putheader"), _add),
    **dict.fromkeys(("get", "pop", "setdefault", "__getitem__"), _get),
    **dict.fromkeys(("keys", "values", "items"), _view),
    **dict.fromkeys(("read", "readline", "readlines", "read_text", "read_bytes"), _read),
    **dict.fromkeys(("write_text", "write_bytes", "symlink_to"), _write),
    **dict.fromkeys(("rename", "extractall", "extract"), _move),
    **dict.fromkeys(("recv", "recvfrom", "getresponse", "makefile"), _receive),
    "open": lambda frame, name, call: open_file(frame, call.receiver, call.get(0, "mode"), call.node),
}


def _join(separator: Value, call: Call) -> Value:
    parts, glue = call.get(0), separator.constant
    if glue is None or (parts.items is None and glue not in ("", " ")):
        return opaque(blended(call.taint))
    if parts.items is None:
        return Value((), parts.texts, blended(call.taint))
    return joined(parts.items if parts.ordered else [*parts.items, UNKNOWN], glue).tainted(call.taint)


def _replace(text: Value, call: Call) -> Value:
    old, new = call.get(0).constant, (call.get(1).texts or (HOLE,))[0]
    if not old:
        return call.unknown_result
    return mapped(text, lambda each: clipped(each).replace(old, new[:256], 256)).tainted(call.taint)


def _split(text: Value, call: Call) -> Value:
    separator = call.get(0).constant
    if text.constant is None or (call.arguments and not separator) or len(call.arguments) > 1:
        # A command that is split into words is still that command.
        return call.unknown_result if call.arguments else Value((), text.texts, call.taint)
    pieces = clipped(text.constant).split(separator)
    return collection([Value((), (piece,), text.taint) for piece in pieces])


def _below(folder: Value, call: Call) -> Value:
    return collection([joined([folder, call.get(0)], "/")], ordered=False)


def _recased(name: str, text: Value, call: Call) -> Value:
    return mapped(text, methodcaller(name))


def _trimmed(name: str, text: Value, call: Call) -> Value:
    return mapped(text, methodcaller(name, (call.get(0).constant or " \t\r\n")[:64]))


_TEXT_METHODS: dict[str, Callable[[Value, Call], Value]] = {
    "join": _join,
    "replace": _replace,
    "split": _split,
    "format": lambda text, call: formatted(text, call.arguments, call.keywords),
    "joinpath": lambda path, call: joined([path, *call.arguments], "/"),
    "with_name": lambda path, call: joined([parent_folder(path), call.get(0)], "/"),
    "with_suffix": lambda path, call: joined([path, call.get(0)]),
    "__add__": lambda text, call: joined([text, call.get(0)]),
    **dict.fromkeys(("glob", "rglob", "iterdir"), _below),
    **{name: partial(_recased, name) for name in ("lower", "upper", "title", "capitalize", "swapcase")},
    **{
        name: partial(_trimmed, name)
        for name in ("strip", "lstrip", "rstrip", "removeprefix", "removesuffix")
    },
}


def _looks_like_request(name: str, call: Call) -> bool:
    holder = _receiver_node(call)
    # A variable that only has the name of a module is not that module.
    is_collection = call.receiver.items is not None and not call.receiver.refs
    if is_collection or (isinstance(holder, ast.Name) and holder.id in TRACKED):
        return False
    address = any(
        text.startswith(("http://", "https://")) for each in call.arguments[:2] for text in each.texts
    )
    options = not _REQUEST_KEYWORDS.isdisjoint(call.keywords)
    return address and bool(call.keywords) if name == "get" else address or options or name == "sendall"


def call_unknown_method(frame: Frame, name: str, call: Call) -> Value:
    """What a method does and returns, judged by its name because its class is unknown."""
    receiver = call.receiver
    if name in REQUEST_METHODS and _looks_like_request(name, call):
        address = join_all(call.arguments[1:2] if name == "request" else call.arguments[:1])
        record(frame, SinkKind.TRANSFER, call.node, address, sent_data(call, receiver=False))
        return opaque(REPLY | frame.source(DOWNLOADED, call.node))
    if name in _METHODS:
        return _METHODS[name](frame, name, call)
    if name in _PATH_MOVES and len(call.arguments) == 1 and receiver.texts:
        return _move(frame, name, call)
    if name in SAME_AS_RECEIVER:
        return receiver
    if name in _SUMMARIES:
        return UNKNOWN
    if name in DECODING_METHODS or (name == "translate" and receiver.constant):
        return decoded(opaque(call.taint), None, frame.source(DECODED, call.node))
    method = _TEXT_METHODS.get(name)
    if method and receiver.texts:
        return method(receiver, call)
    if receiver.taint and not (name in _OF_TEXT or name.startswith(_CONVERTING)):
        call.receiver = opaque(of_a_part(receiver.taint))
    return call.unknown_result
