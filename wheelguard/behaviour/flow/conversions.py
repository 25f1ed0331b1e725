"""Library calls that decode, build or open data."""

import ast

from wheelguard.behaviour.flow import strings
from wheelguard.behaviour.flow.acts import record
from wheelguard.behaviour.flow.attributes import variable
from wheelguard.behaviour.flow.comprehensions import is_masking
from wheelguard.behaviour.flow.frame import Call, Frame, Model
from wheelguard.behaviour.flow.sink_calls import FILE, file_content, open_file
from wheelguard.behaviour.flow.text import basename
from wheelguard.behaviour.flow.values import (
    DECODED,
    SUSPECT,
    UNKNOWN,
    Value,
    collection,
    contents,
    element,
    join,
    join_all,
)
from wheelguard.behaviour.tables import sources
from wheelguard.behaviour.tables.sinks import Kind


def _decode(frame: Frame, name: str, call: Call) -> Value:
    data = call.get(0, "s", "data", "fileobj")
    frame.summary.named |= data.taint
    frame.program.fuel -= sum(map(len, data.texts)) // 16
    frame.source(DECODED, call.node)
    if name.endswith((".open", "File")):
        data = file_content(frame, data, call.node)
    return strings.decoded(data, sources.DECODERS[name])


def _codec(frame: Frame, name: str, call: Call) -> Value:
    codec = (call.get(1, "encoding").constant or "").lower().replace("_", "").replace("-", "")
    if codec == "rot13":
        frame.summary.named |= call.get(0).taint
        frame.source(DECODED, call.node)
        return strings.decoded(call.get(0), strings.rot13)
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
    texts = strings.from_numbers(given)
    return Value((), texts, given.taint | (frame.source(DECODED, call.node) if texts else 0))


def _open(frame: Frame, name: str, call: Call) -> Value:
    mode = call.get(1, "mode", "flags")
    if name == "os.open":
        mode = Value(texts=("r" if mode.refs == ("os.O_RDONLY",) else "w",))
    return open_file(frame, call.get(0, "file", "path"), mode, call.node)


def _archive(frame: Frame, name: str, call: Call) -> Value:
    content = file_content(frame, call.get(0, "name", "file", "fileobj"), call.node)
    return Value(("archive",), content.texts, content.taint)


def _temporary_file(frame: Frame, name: str, call: Call) -> Value:
    file = Value(FILE, (frame.program.symbol(),))
    return collection([file, file]) if name == "tempfile.mkstemp" else file


def _print(frame: Frame, name: str, call: Call) -> Value:
    if (file := call.keywords.get("file")) and FILE[0] in file.refs:
        record(frame, Kind.WRITE, call.node, file, strings.joined(call.arguments, " "))
    return UNKNOWN


def _listing(frame: Frame, name: str, call: Call) -> Value:
    folder = call.get(0, "top", "path", "pathname")
    below = folder if name.startswith("glob.") else strings.joined([folder, UNKNOWN], "/")
    return collection([collection([below, UNKNOWN, UNKNOWN]) if name == "os.walk" else below], ordered=False)


def _package_folder(frame: Frame, name: str, call: Call) -> Value:
    package = (call.get(0).constant or frame.module.package).replace(".", "/")
    path = strings.joined([Value(texts=(f"{sources.SITE_PACKAGES}/{package}",)), *call.arguments[1:]], "/")
    return file_content(frame, path, call.node) if name == "pkgutil.get_data" else path


def _unquote(frame: Frame, name: str, call: Call) -> Value:
    """Unquoting an address is everyday work. Unquoting a constant hides it."""
    if not call.get(0).constant:
        return call.unknown_result
    frame.source(DECODED, call.node)
    return strings.decoded(call.get(0), None)


def _unpickle(frame: Frame, name: str, call: Call) -> Value:
    """A pickle can run code, but honest programs decode pickles often. Only an encoded literal counts."""
    if call.taint & SUSPECT:
        record(frame, Kind.EXEC, call.node, call.unknown_result)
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


def _constant(frame: Frame, name: str, call: Call) -> Value:
    if name in sources.SITE_LISTS:
        return collection([Value(texts=(sources.SITE_PACKAGES,))], ordered=False)
    return Value(texts=(sources.CONSTANT_CALLS[name],))


CONVERSIONS: dict[str, Model] = {
    **dict.fromkeys(sources.SUMMARIES, lambda frame, name, call: UNKNOWN),
    **dict.fromkeys(
        sources.SAME_AS_ARGUMENT, lambda frame, name, call: call.get(0, "url").tainted(call.taint)
    ),
    **dict.fromkeys(sources.JOINS, lambda frame, name, call: strings.joined(call.arguments, "/")),
    **dict.fromkeys([*sources.CONSTANT_CALLS, *sources.SITE_LISTS], _constant),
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
    "builtins.chr": _character,
    "functools.wraps": lambda frame, name, call: Value(("functools.wraps()",)),
    "builtins.ord": _ordinal,
    "builtins.next": lambda frame, name, call: element(call.get(0)),
    "builtins.print": _print,
    "builtins.reversed": lambda frame, name, call: strings.sliced(call.get(0), slice(None, None, -1)),
    "os.getenv": lambda frame, name, call: join_all([variable(call.get(0)), *call.arguments[1:2]]),
    "os.path.dirname": lambda frame, name, call: strings.parent_folder(call.get(0)),
    "os.path.basename": lambda frame, name, call: strings.mapped(call.get(0), basename),
    "typing.cast": lambda frame, name, call: call.get(1),
    "urllib.parse.unquote": _unquote,
}
