"""What a call of a sink does, and what it returns."""

from wheelguard.behaviour.flow.acts import member_at, record
from wheelguard.behaviour.flow.commands import read_command
from wheelguard.behaviour.flow.frame import ANY_KEYWORD, Call, Frame, Located
from wheelguard.behaviour.flow.libraries import instance_of
from wheelguard.behaviour.flow.strings import joined
from wheelguard.behaviour.flow.text import CONTENT, HOLE, as_path, file_path, fill, is_notable
from wheelguard.behaviour.flow.values import (
    CREDENTIALS,
    DERIVED,
    DOWNLOADED,
    ENVIRONMENT,
    ORIGINS,
    REPLY,
    UNKNOWN,
    Value,
    collection,
    join,
    join_all,
    opaque,
    taint_of,
    words,
)
from wheelguard.behaviour.source import UnreadableError
from wheelguard.behaviour.tables import patterns
from wheelguard.behaviour.tables.sinks import LOOKUPS, NOT_SENT, Argument, Kind, Sink

FILE = ("builtins.open()",)


def file_content(frame: Frame, path: Value, node: Located) -> Value:
    """What reading the file gives. The path may be that of an open file."""
    frame.summary.read |= path.taint
    taint = path.taint
    for text in path.texts:
        taint |= frame.program.files.taint_of(text)
        if is_notable(text) and patterns.CREDENTIAL_FILE.search(file_path(text)):
            taint |= frame.source(CREDENTIALS, node)
        elif "environ" in text and patterns.ENVIRONMENT_FILE.search(file_path(text)):
            taint |= frame.source(ENVIRONMENT, node)
    return Value((), tuple(CONTENT + text.removeprefix(CONTENT) for text in path.texts), taint)


def open_file(frame: Frame, path: Value, mode: Value, node: Located) -> Value:
    texts = path.texts or (frame.program.symbol(),)
    frame.summary.named |= mode.taint
    if any(letter in text for text in mode.texts for letter in "wax+"):
        record(frame, Kind.WRITE, node, path)
        return Value(FILE, texts, path.taint)
    return Value(FILE, texts, file_content(frame, path, node).taint)


def sent_data(call: Call, *, receiver: bool = True) -> Value:
    sent = (value for keyword, value in call.keywords.items() if keyword not in NOT_SENT)
    return opaque(taint_of(call.arguments) | taint_of(sent) | (call.receiver.taint if receiver else 0))


def _target(call: Call, argument: Argument) -> Value:
    position = argument[0]
    if argument[-1] == "*":
        return collection(call.arguments[position:])
    if argument[-1] == "+":
        # A program, then a list of arguments that starts with its name again.
        rest = call.get(position + 1)
        return collection([call.get(position), *(rest.items[1:] if rest.items else [rest])])
    return call.find(argument) or call.keywords.get(ANY_KEYWORD, UNKNOWN)


def call_sink(frame: Frame, name: str, sink: Sink, call: Call) -> Value:
    target = _target(call, sink.target)
    other = (sink.other and call.find(sink.other)) or UNKNOWN
    if sink.kind is Kind.PROCESS:
        return _start_process(frame, name, target, call)
    if sink.kind is Kind.REQUEST:
        return _request(frame, name, target, other if sink.other else None, call)
    if sink.kind is Kind.TRANSFER:
        record(frame, sink.kind, call.node, target, sent_data(call))
        return UNKNOWN
    if sink.kind in (Kind.EXEC, Kind.EXEC_FILE):
        return _execute(frame, sink.kind, target, call)
    if sink.kind is Kind.FEED:
        record(frame, Kind.FEED, call.node, target, call.get(0, "input"))
        return opaque(call.receiver.taint)
    if sink.kind is Kind.WRITE:
        return _write(frame, name, target, other, call)
    record(frame, sink.kind, call.node, target)
    return Value(instance_of(name))


def _start_process(frame: Frame, name: str, command: Value, call: Call) -> Value:
    if program := call.keywords.get("executable"):
        command = join(command, collection([program, command]))
    given = call.keywords.get("input") or call.keywords.get("stdin") or UNKNOWN
    record(frame, Kind.PROCESS, call.node, command, given)
    output = 0
    for text in words(command):
        output |= read_command(text).output
    for origin in (ENVIRONMENT, CREDENTIALS, DOWNLOADED):
        if output & origin:
            frame.source(origin, call.node)
    made = instance_of(name)
    # A process keeps its command, so that what is later written to it can be judged.
    return (
        Value(made, words(command), output | command.taint & ~ORIGINS & DERIVED) if made else opaque(output)
    )


def _request(frame: Frame, name: str, address: Value, saved_to: Value | None, call: Call) -> Value:
    address = address.items[0] if address.items else address
    if name in LOOKUPS and address.constant in ("localhost", "127.0.0.1", "::1", ""):
        return UNKNOWN
    record(frame, Kind.REQUEST, call.node, address, sent_data(call))
    reply = REPLY | frame.source(DOWNLOADED, call.node)
    if saved_to is None:
        made = instance_of(name)
        return Value(made, address.texts if made else (), reply)
    path = saved_to if saved_to.texts else Value(texts=(frame.program.symbol(),))
    record(frame, Kind.WRITE, call.node, path, opaque(reply))
    return collection([path, UNKNOWN]) if name.endswith("retrieve") else path


def _execute(frame: Frame, kind: Kind, code: Value, call: Call) -> Value:
    record(frame, kind, call.node, code)
    frame.summary.named |= code.taint
    results = []
    for text in code.texts:
        if kind is Kind.EXEC_FILE or text.startswith(CONTENT):
            text = _own_file(frame, text)
        if len(text) > 1 and (result := frame.run_text(fill(text, "_"), frame.site(call.node))):
            results.append(result)
    return join_all(results).tainted(code.taint & DERIVED)


def _own_file(frame: Frame, path: str) -> str:
    """The text of a file of the wheel, which is code if it is run, whatever its name."""
    member = member_at(frame, path)
    try:
        return frame.program.source(member.path).text if member else HOLE
    except UnreadableError:
        return HOLE


def _write(frame: Frame, name: str, path: Value, data: Value, call: Call) -> Value:
    if name.startswith(("shutil.", "os.")) and name != "os.write":
        if name in ("shutil.copy", "shutil.copy2", "shutil.move") and data.texts:
            # The destination may be a folder.
            named = Value(texts=tuple(as_path(text).rpartition("/")[2] for text in data.texts))
            path = join(path, joined([path, named], "/"))
        data = file_content(frame, data, call.node)
    record(frame, Kind.WRITE, call.node, path, data)
    return path.with_texts(path.texts[:1])
