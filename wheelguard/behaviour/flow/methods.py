"""Methods of strings, paths, files and collections, known by their names alone."""

import ast
from collections.abc import Callable

from wheelguard.behaviour.flow.acts import record
from wheelguard.behaviour.flow.attributes import item, set_attribute
from wheelguard.behaviour.flow.comprehensions import is_masking
from wheelguard.behaviour.flow.frame import Call, Frame
from wheelguard.behaviour.flow.libraries import TRACKED
from wheelguard.behaviour.flow.names import look_up
from wheelguard.behaviour.flow.objects import Scope
from wheelguard.behaviour.flow.sink_calls import file_content, open_file, sent_data
from wheelguard.behaviour.flow.strings import decoded, text_method
from wheelguard.behaviour.flow.text import as_path, is_notable
from wheelguard.behaviour.flow.values import (
    DECODED,
    DOWNLOADED,
    REPLY,
    UNKNOWN,
    Value,
    collection,
    contents,
    element,
    join,
    join_all,
    opaque,
)
from wheelguard.behaviour.tables.sinks import REQUEST_METHODS, Kind
from wheelguard.behaviour.tables.sources import DECODING_METHODS, SAME_AS_RECEIVER, SITE_PACKAGES

_SUMMARIES = frozenset(
    {"startswith", "endswith", "exists", "is_file", "is_dir", "count", "find", "hexdigest"}
)
_REQUEST_KEYWORDS = frozenset({"json", "data", "params", "headers", "content", "files", "body"})


def change_in_place(frame: Frame, holder: ast.expr, change: Callable[[Value], Value]) -> None:
    """Changes the variable or field that holds an object, since objects themselves have no identity here."""
    if isinstance(holder, ast.Name):
        value = change(look_up(frame, holder.id))
        scope: Scope | None = frame.scope
        while scope and holder.id not in scope.names:
            scope = scope.parent
        if scope is frame.scope:
            frame.bind(holder.id, value)
        elif scope:
            frame.program.store(scope, holder.id, value)
    elif isinstance(holder, ast.Attribute) and isinstance(holder.value, ast.Name):
        owner = look_up(frame, holder.value.id)
        set_attribute(frame, owner, holder.attr, change(frame.attribute(owner, holder.attr, holder)))
    elif isinstance(holder, ast.Subscript | ast.Attribute):
        taint = change(UNKNOWN).taint
        change_in_place(frame, holder.value, lambda outer: with_entry(outer, UNKNOWN, opaque(taint)))


def with_entry(holder: Value, key: Value, value: Value) -> Value:
    if holder.refs and holder.items is None:
        # `os.environ[name] = value` must leave `os.environ` as it is.
        return holder if isinstance(holder.refs[0], str) and not holder.texts else holder.tainted(value.taint)
    if holder.keys is None:
        return join(holder, collection([value], ordered=False)).tainted(key.taint)
    entries = collection([*(holder.items or ()), value], keys=[*holder.keys, key], ordered=holder.ordered)
    return entries.tainted(holder.taint)


def extended(holder: Value, more: Value) -> Value:
    """A list with the items of another after its own."""
    parts = [value.items if value.items is not None else (value,) for value in (holder, more)]
    ordered = holder.ordered and more.ordered
    return collection([*parts[0], *parts[1]], ordered=ordered).tainted(holder.taint | more.taint)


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
    if name in ("add", "write") and call.arguments and any(map(is_notable, call.arguments[0].texts)):
        taint |= (
            file_content(frame, call.arguments[0], call.node).taint if "archive" in call.receiver.refs else 0
        )

    if isinstance(call.node, ast.Call) and any(map(is_masking, call.node.args)):
        taint |= frame.source(DECODED, call.node)
    if call.receiver.items is not None and name in ("append", "add"):
        # A list of callbacks is worth filling in.
        frame.summary.called |= added.taint if added.texts and len(added.texts[0]) == 1 else 0

    def change(holder: Value) -> Value:
        if holder.items is None:
            return holder if holder.refs == ("os.environ",) else holder.tainted(taint)
        if holder.keys is not None:
            return (join(holder, added) if added.keys else with_entry(holder, UNKNOWN, added)).tainted(taint)
        return extended(holder, added if name in ("extend", "update") else collection([added], ordered=False))

    if holder := _receiver_node(call):
        change_in_place(frame, holder, change)
    if "archive" in call.receiver.refs:
        record(frame, Kind.WRITE, call.node, call.receiver, opaque(taint))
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
    is_file = name in ("read_text", "read_bytes") or "builtins.open()" in call.receiver.refs
    return (
        file_content(frame, call.receiver, call.node)
        if is_file
        else Value((), call.receiver.texts, call.taint)
    )


def _write(frame: Frame, name: str, call: Call) -> Value:
    record(frame, Kind.WRITE, call.node, call.receiver, call.get(0, "data"))
    return UNKNOWN


def _move(frame: Frame, name: str, call: Call) -> Value:
    """`path.rename(target)` and `archive.extractall(folder)`."""
    target = call.get(1 if name == "extract" else 0, "path", "target")
    record(frame, Kind.WRITE, call.node, target, file_content(frame, call.receiver, call.node))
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


def _looks_like_request(name: str, call: Call) -> bool:
    holder = _receiver_node(call)
    # A variable that only has the name of a module is not that module.
    if call.receiver.items is not None or (isinstance(holder, ast.Name) and holder.id in TRACKED):
        return False
    address = any(
        text.startswith(("http://", "https://")) for each in call.arguments[:2] for text in each.texts
    )
    options = not _REQUEST_KEYWORDS.isdisjoint(call.keywords)
    return address and bool(call.keywords) if name == "get" else address or options or name == "sendall"


def call_unknown_method(frame: Frame, name: str, call: Call) -> Value:
    receiver = call.receiver
    if name in REQUEST_METHODS and _looks_like_request(name, call):
        address = join_all(call.arguments[1:2] if name == "request" else call.arguments[:1])
        record(frame, Kind.TRANSFER, call.node, address, sent_data(call, receiver=False))
        return opaque(REPLY | frame.source(DOWNLOADED, call.node))
    if name in _METHODS:
        return _METHODS[name](frame, name, call)
    if name in SAME_AS_RECEIVER:
        return receiver
    if name in _SUMMARIES:
        return UNKNOWN
    if name in DECODING_METHODS or (name == "translate" and receiver.constant):
        frame.source(DECODED, call.node)
        return decoded(opaque(call.taint), None)
    return (receiver.texts and text_method(name, call)) or call.unknown_result
