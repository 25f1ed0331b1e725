"""What calls outside the release do: those that reach or run other code, and those that make data."""

import ast
import functools

from msgspec.structs import replace

from wheelguard.behaviour.interpreter.acts import FILE, call_sink, file_content, open_file, record
from wheelguard.behaviour.interpreter.attributes import named_attribute, set_attribute, variable
from wheelguard.behaviour.interpreter.folding import (
    decoded,
    from_numbers,
    is_masking,
    joined,
    mapped,
    only_reads,
    parent_folder,
    rot13,
    sliced,
)
from wheelguard.behaviour.interpreter.frame import ANY_KEYWORD, Call, Frame, Model
from wheelguard.behaviour.interpreter.libraries import instance_of, library
from wheelguard.behaviour.interpreter.objects import Class, Deferred, Instance, ModuleName, Namespace, Super
from wheelguard.behaviour.interpreter.summaries import ANY_ATTRIBUTE
from wheelguard.behaviour.interpreter.trails import starting_in
from wheelguard.behaviour.interpreter.values import (
    DECODED,
    SUSPECT,
    UNKNOWN,
    Value,
    basename,
    collection,
    contents,
    doubted,
    element,
    is_constant,
    join,
    join_all,
)
from wheelguard.behaviour.module_map import absolute_name
from wheelguard.behaviour.tables import sources
from wheelguard.behaviour.tables.sinks import CONNECTING_CLASSES, SINKS, Sink, SinkKind


def call_library(frame: Frame, name: str, call: Call) -> Value:
    """What calling the dotted name outside the release does and returns."""
    if model := _model(name):
        return model(frame, name, call)
    made = instance_of(name)
    # A client stands for the address that it is built with.
    return Value(made, call.get(0, "host", "base_url").texts, call.taint) if made else call.unknown_result


def is_modelled(name: str) -> bool:
    return _model(name) is not None or bool(instance_of(name))


@functools.lru_cache(maxsize=1 << 14)
def _model(name: str) -> Model | None:
    owner = name.rpartition(".")[0]
    sink = SINKS.get(name) or (SINKS.get(f"{owner}.*") if owner.endswith("()") else None)
    if sink:
        return lambda frame, name, call: call_sink(frame, name, sink, call)
    return _connect if name in CONNECTING_CLASSES else _REFLECTION.get(name) or _CONVERSIONS.get(name)


def _connect(frame: Frame, name: str, call: Call) -> Value:
    if call.find((0, "host")):
        call_sink(frame, name, Sink(SinkKind.REQUEST, (0, "host")), call)
    return Value(instance_of(name), call.get(0, "host").texts)


def _import(frame: Frame, name: str, call: Call) -> Value:
    wanted = call.get(0, "name", "mod_name")
    frame.summary.named |= wanted.taint
    record(frame, SinkKind.IMPORT, call.node, wanted)
    found = []
    for text in filter(is_constant, wanted.texts):
        if name == "builtins.__import__":
            dotted = absolute_name(frame.module.package, text, call.get(4, "level").number or 0)
        else:
            package = call.get(1, "package").constant or frame.module.package
            dotted = absolute_name(package, text.lstrip("."), len(text) - len(text.lstrip(".")))
        module, _, member = dotted.partition(":")
        frame.note_import(module, call.node)
        if name == "builtins.__import__" and not call.get(3, "fromlist").items:
            module = module.partition(".")[0]
        value = frame.program.module_value(module)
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
    frame.inspect(call.get(0), "__dict__")
    owners = call.get(0).refs if call.arguments else (ModuleName(frame.module.name),)
    return Value(tuple(map(Namespace, owners)), taint=call.taint)


def _super(frame: Frame, name: str, call: Call) -> Value:
    function = frame.function
    if not (function and function.owner and function.parameters):
        return UNKNOWN
    own = frame.look_up(function.parameters[0])
    frame.summary.inspected |= own.taint
    frame.summary.use_attribute(own.taint, ANY_ATTRIBUTE)
    receivers = (ref for ref in own.refs if isinstance(ref, Instance | Class))
    return own.with_refs(tuple(Super(function.owner, ref) for ref in receivers))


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
    if "attrgetter" in name:
        return found
    return frame.call(found, Call(call.node, call.arguments[1:-1], call.keywords))


def _worker(frame: Frame, name: str, call: Call) -> Value:
    target, given = (call.find(argument) or UNKNOWN for argument in sources.WORKERS[name])
    frame.summary.called |= target.taint
    named = call.keywords.get("kwargs", UNKNOWN)
    keywords = {
        key.constant or "": value for key, value in zip(named.keys or (), named.items or (), strict=False)
    }
    parts = (call.find(sources.WORKERS[name][1]), call.keywords.get("kwargs"))
    if "" in keywords or any(part and not part.ordered for part in parts):
        keywords[ANY_KEYWORD] = UNKNOWN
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
        return Value((), from_numbers(given[0]), call.taint | frame.source(DECODED, call.node))
    unpacked = given and given[0].items and ("start_new" in name or "apply" in name)
    arguments = given[0].items or () if unpacked else [element(each) for each in given]
    return collection([frame.call(function, Call(call.node, arguments))], ordered=False)


def _ordering(frame: Frame, name: str, call: Call) -> Value:
    if key := call.keywords.get("key"):
        frame.call(key, Call(call.node, [element(call.get(0))]))
    return call.get(0) if name == "builtins.sorted" else call.unknown_result


def _reduce(frame: Frame, name: str, call: Call) -> Value:
    return frame.call(call.get(0), Call(call.node, [call.get(2), element(call.get(1))])).tainted(call.taint)


_REFLECTION: dict[str, Model] = {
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
    "importlib.util.find_spec": lambda frame, name, call: frame.program.module_value(
        call.get(0).constant or "?"
    ),
}


def _decode(frame: Frame, name: str, call: Call) -> Value:
    data = call.get(0, "s", "data", "fileobj")
    mark = frame.note_decoding(data, call.node)
    if name.endswith((".open", "File")):
        data = file_content(frame, data, call.node)
    return decoded(data, sources.DECODERS[name], mark)


def _codec(frame: Frame, name: str, call: Call) -> Value:
    codec = (call.get(1, "encoding").constant or "").lower().replace("_", "").replace("-", "")
    if codec == "rot13":
        frame.summary.named |= call.get(0).taint
        return decoded(call.get(0), rot13, frame.source(DECODED, call.node))
    decoder = sources.HIDING_CODECS.get(codec.removesuffix("codec"))
    return _decode(frame, decoder, call) if decoder and name == "codecs.decode" else call.get(0)


def _character(frame: Frame, name: str, call: Call) -> Value:
    code = call.get(0)
    texts = (chr(code.number),) if code.number is not None and 0 <= code.number < 0xD800 else ()
    # `chr(10)` and `chr(code)` are ways to write a character. A cipher on the code is a way to hide text.
    node = call.node
    masked = isinstance(node, ast.Call) and any(is_masking(each) for each in node.args)
    return Value((), texts, code.taint | (frame.source(DECODED, node) if masked else 0))


def _ordinal(frame: Frame, name: str, call: Call) -> Value:
    text = call.get(0).constant or ""
    return Value(taint=call.taint, number=ord(text) if len(text) == 1 else None)


def _bytes(frame: Frame, name: str, call: Call) -> Value:
    given = call.get(0)
    if not given.items:
        return given
    texts = from_numbers(given)
    return Value((), texts, given.taint | (frame.source(DECODED, call.node) if texts else 0))


def _open(frame: Frame, name: str, call: Call) -> Value:
    mode = call.get(1, "mode", "flags")
    path = call.get(0, "file", "path")
    if path.taint:
        # A file's name is not its content. Only beside the source is it likely to be where that was saved.
        near = starting_in(path.taint, frame.site(call.node))
        path = Value(path.refs, path.texts, doubted(path.taint) | near)
    if name == "os.open" and only_reads(mode):
        # Not yet an open file, so that a write to it still counts.
        return replace(open_file(frame, path, UNKNOWN, call.node), refs=())
    return open_file(frame, path, Value(texts=("w",)) if name == "os.open" else mode, call.node)


def _archive(frame: Frame, name: str, call: Call) -> Value:
    content = file_content(frame, call.get(0, "name", "file", "fileobj"), call.node)
    return Value(("archive",), content.texts, content.taint)


def _temporary_file(frame: Frame, name: str, call: Call) -> Value:
    file = Value(FILE, (frame.program.symbol(),))
    return collection([file, file]) if name == "tempfile.mkstemp" else file


def _print(frame: Frame, name: str, call: Call) -> Value:
    file = call.keywords.get("file", UNKNOWN)
    frame.inspect(file, "write")
    if FILE[0] in file.refs:
        record(frame, SinkKind.WRITE, call.node, file, joined(call.arguments, " "))
    return UNKNOWN


def _listing(frame: Frame, name: str, call: Call) -> Value:
    folder = call.get(0, "top", "path", "pathname")
    below = folder if name.startswith("glob.") else joined([folder, UNKNOWN], "/")
    return collection([collection([below, UNKNOWN, UNKNOWN]) if name == "os.walk" else below], ordered=False)


def _package_folder(frame: Frame, name: str, call: Call) -> Value:
    package = (call.get(0).constant or frame.module.package).replace(".", "/")
    path = joined([Value(texts=(f"{sources.SITE_PACKAGES}/{package}",)), *call.arguments[1:]], "/")
    return file_content(frame, path, call.node) if name == "pkgutil.get_data" else path


def _unquote(frame: Frame, name: str, call: Call) -> Value:
    """Unquoting an address is everyday work. Unquoting a constant hides it."""
    if not call.get(0).constant:
        return call.unknown_result
    return decoded(call.get(0), None, frame.source(DECODED, call.node))


def _unpickle(frame: Frame, name: str, call: Call) -> Value:
    """A pickle can run code, but honest programs decode pickles often. Only an encoded literal counts."""
    if call.taint & SUSPECT:
        record(frame, SinkKind.EXEC, call.node, call.unknown_result)
    return call.unknown_result


def _dictionary(frame: Frame, name: str, call: Call) -> Value:
    # A namespace is a mapping whose keys start with a dot.
    mark = "." if name == "types.SimpleNamespace" else ""
    keys, items = [Value(texts=(mark + key,)) for key in call.keywords], list(call.keywords.values())
    if not call.arguments:
        return collection(items, keys=keys)
    given = call.arguments[0]
    if given.keys is not None:
        return join(given, collection(items, keys=keys))
    return collection([contents(given), *items], keys=[UNKNOWN, *keys], ordered=False)


def _pairs(frame: Frame, name: str, call: Call) -> Value:
    columns = [UNKNOWN, call.get(0)] if name == "builtins.enumerate" else call.arguments
    return collection([collection([element(each) for each in columns])], ordered=False)


def _known_place(frame: Frame, name: str, call: Call) -> Value:
    if name in sources.SITE_LISTS:
        return collection([Value(texts=(sources.SITE_PACKAGES,))], ordered=False)
    return Value(texts=(sources.CONSTANT_CALLS[name],))


_CONVERSIONS: dict[str, Model] = {
    **dict.fromkeys(sources.SUMMARIES, lambda frame, name, call: UNKNOWN),
    **dict.fromkeys(
        sources.SAME_AS_ARGUMENT, lambda frame, name, call: call.get(0, "url").tainted(call.taint)
    ),
    **dict.fromkeys(sources.JOINS, lambda frame, name, call: joined(call.arguments, "/")),
    **dict.fromkeys([*sources.CONSTANT_CALLS, *sources.SITE_LISTS], _known_place),
    **dict.fromkeys(sources.DECODERS, _decode),
    **dict.fromkeys(sources.LISTINGS, _listing),
    **dict.fromkeys(sources.TEMPORARY_FILES, _temporary_file),
    **dict.fromkeys(sources.ARCHIVES, _archive),
    **dict.fromkeys(["builtins.bytes", "builtins.bytearray"], _bytes),
    **dict.fromkeys(["builtins.open", "os.open"], _open),
    **dict.fromkeys(["builtins.dict", "types.SimpleNamespace"], _dictionary),
    **dict.fromkeys(["builtins.enumerate", "builtins.zip"], _pairs),
    **dict.fromkeys(["codecs.decode", "codecs.encode"], _codec),
    **dict.fromkeys(["pickle.loads", "dill.loads", "cloudpickle.loads"], _unpickle),
    **dict.fromkeys(["importlib.resources.files", "pkgutil.get_data"], _package_folder),
    **dict.fromkeys(
        ["inspect.getfile", "inspect.getsourcefile"],
        lambda frame, name, call: frame.attribute(call.get(0), "__file__", call.node),
    ),
    "builtins.chr": _character,
    "functools.wraps": lambda frame, name, call: Value(("functools.wraps()",)),
    "builtins.ord": _ordinal,
    "builtins.next": lambda frame, name, call: element(call.get(0)),
    "builtins.print": _print,
    "builtins.reversed": lambda frame, name, call: sliced(call.get(0), slice(None, None, -1)),
    "os.getenv": lambda frame, name, call: join_all([variable(call.get(0)), *call.arguments[1:2]]),
    "os.path.dirname": lambda frame, name, call: parent_folder(call.get(0)),
    "os.path.basename": lambda frame, name, call: mapped(call.get(0), basename),
    "typing.cast": lambda frame, name, call: call.get(1),
    "urllib.parse.unquote": _unquote,
}
