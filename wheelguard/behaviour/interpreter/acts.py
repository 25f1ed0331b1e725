"""Turns the call of a sink into uses of abilities, as soon as enough is known of its arguments."""

import posixpath
from collections.abc import Iterator

from wheelguard.behaviour.budget import Budget, UnreadableError
from wheelguard.behaviour.interpreter.commands import host_of, leads_to_code, read_command
from wheelguard.behaviour.interpreter.folding import joined
from wheelguard.behaviour.interpreter.frame import ANY_KEYWORD, Call, Frame, Located
from wheelguard.behaviour.interpreter.libraries import instance_of
from wheelguard.behaviour.interpreter.summaries import Act, Use
from wheelguard.behaviour.interpreter.trails import starting_at, traced_use
from wheelguard.behaviour.interpreter.values import (
    CONTENT,
    CREDENTIALS,
    DECODED,
    DERIVED,
    DOWNLOADED,
    ENVIRONMENT,
    HOLE,
    ORIGINS,
    REPLY,
    SUSPECT,
    UNKNOWN,
    Value,
    as_path,
    basename,
    collection,
    file_path,
    fill,
    is_constant,
    is_notable,
    join,
    join_all,
    opaque,
    retainted,
    taint_of,
    words,
)
from wheelguard.behaviour.tables import patterns
from wheelguard.behaviour.tables.sinks import LOOKUPS, NOT_SENT, Argument, Sink, SinkKind
from wheelguard.behaviour.tables.sources import SITE_PACKAGES
from wheelguard.model.behaviour import Ability
from wheelguard.model.release import Member

FILE = ("builtins.open()",)
_PLAIN = {
    SinkKind.PROCESS: Ability.PROCESS,
    SinkKind.REQUEST: Ability.NETWORK,
    SinkKind.EXEC: Ability.EXEC,
    SinkKind.EXEC_FILE: Ability.EXEC,
    SinkKind.IMPORT: Ability.COMPUTED_IMPORT,
    SinkKind.NATIVE: Ability.NATIVE,
}
_ORIGIN = {
    Ability.DECODE_EXECUTE: DECODED,
    Ability.DOWNLOAD_EXECUTE: DOWNLOADED,
    Ability.SEND_ENVIRONMENT: ENVIRONMENT,
    Ability.SEND_CREDENTIALS: CREDENTIALS,
}

# An ability that takes more than the sink alone, and what it acts on.
Combination = tuple[Ability, str]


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
        record(frame, SinkKind.WRITE, node, path)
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
    """Records the act of a call from the table of sinks, and returns what the call gives."""
    target = _target(call, sink.target)
    other = (sink.other and call.find(sink.other)) or UNKNOWN
    if sink.only_shows:
        target = retainted(target, lambda taint: taint & ~(DOWNLOADED | REPLY))
    if sink.kind is SinkKind.PROCESS:
        return _start_process(frame, name, target, call)
    if sink.kind is SinkKind.REQUEST:
        return _request(frame, name, target, other if sink.other else None, call)
    if sink.kind is SinkKind.TRANSFER:
        record(frame, sink.kind, call.node, target, sent_data(call))
        return UNKNOWN
    if sink.kind in (SinkKind.EXEC, SinkKind.EXEC_FILE):
        return _execute(frame, sink.kind, target, call)
    if sink.kind is SinkKind.FEED:
        record(frame, SinkKind.FEED, call.node, target, call.get(0, "input"))
        return opaque(call.receiver.taint)
    if sink.kind is SinkKind.WRITE:
        return _write_file(frame, name, target, other, call)
    record(frame, sink.kind, call.node, target)
    return Value(instance_of(name))


def _start_process(frame: Frame, name: str, command: Value, call: Call) -> Value:
    if program := call.keywords.get("executable"):
        command = join(command, collection([program, command]))
    given = call.keywords.get("input") or call.keywords.get("stdin") or UNKNOWN
    record(frame, SinkKind.PROCESS, call.node, command, given)
    output = 0
    for text in words(command):
        output |= read_command(text).output
    for origin in (ENVIRONMENT, CREDENTIALS, DOWNLOADED):
        if output & origin:
            output = output & ~origin | frame.source(origin, call.node)
    made = instance_of(name)
    # A process keeps its command, so that what is later written to it can be judged.
    kept = command.taint & ~ORIGINS & DERIVED
    return Value(made, words(command), output | kept) if made else opaque(output)


def _request(frame: Frame, name: str, address: Value, saved_to: Value | None, call: Call) -> Value:
    address = address.items[0] if address.items else address
    if name in LOOKUPS and address.constant in ("localhost", "127.0.0.1", "::1", ""):
        return UNKNOWN
    record(frame, SinkKind.REQUEST, call.node, address, sent_data(call))
    if name in LOOKUPS:
        # It gives an address, and a command that names one does not run a download.
        return UNKNOWN
    reply = REPLY | frame.source(DOWNLOADED, call.node)
    if saved_to is None:
        made = instance_of(name)
        return Value(made, address.texts if made else (), reply)
    path = saved_to if saved_to.texts else Value(texts=(frame.program.symbol(),))
    record(frame, SinkKind.WRITE, call.node, path, opaque(reply))
    return collection([path, UNKNOWN]) if name.endswith("retrieve") else path


def _execute(frame: Frame, kind: SinkKind, code: Value, call: Call) -> Value:
    record(frame, kind, call.node, code)
    frame.summary.named |= code.taint
    results = []
    for text in code.texts:
        if kind is SinkKind.EXEC_FILE or text.startswith(CONTENT):
            text = _own_file(frame, text)
        if len(text) > 1 and (result := frame.run_text(fill(text, "_"), frame.site(call.node))):
            results.append(result)
    return join_all(results).tainted(code.taint & DERIVED)


def _own_file(frame: Frame, path: str) -> str:
    """The text of a file of the wheel, which is code if it is run, whatever its name."""
    member = _member_at(frame, path)
    try:
        return frame.program.source(member.path).text if member else HOLE
    except UnreadableError:
        return HOLE


def _write_file(frame: Frame, name: str, path: Value, data: Value, call: Call) -> Value:
    if name.startswith(("shutil.", "os.")) and "write" not in name:
        if name in ("shutil.copy", "shutil.copy2", "shutil.move") and data.texts:
            # The destination may be a folder.
            named = Value(texts=tuple(as_path(text).rpartition("/")[2] for text in data.texts))
            path = join(path, joined([path, named], "/"))
        data = file_content(frame, data, call.node)
    record(frame, SinkKind.WRITE, call.node, path, data)
    return path.with_texts(path.texts[:1])


def record(frame: Frame, kind: SinkKind, node: Located, target: Value, data: Value = UNKNOWN) -> None:
    """Notes that the code at `node` calls a sink of this kind on `target`, handing it `data`."""
    judge(frame, Act(kind, target, data, (frame.site(node),)))


def judge(frame: Frame, act: Act) -> None:
    """Records what the act is known to do, and leaves it open if the callers can add to that."""
    summary, texts = frame.summary, words(act.target) or (HOLE,)
    frame.program.budget.spend(10 + act.target.weight + sum(map(len, texts)) // 16)
    if act.kind in (SinkKind.REQUEST, SinkKind.TRANSFER):
        summary.host = _label(act.kind, texts) or summary.host
    frame.observe(act)
    act = add_combinations(frame, act, texts)
    recorded = act.recorded
    is_open = (
        act.taint > ORIGINS
        and len(summary.open_acts) < Budget.OPEN_ACTS
        and len(act.chain) < Budget.ACT_CHAIN
    )
    plain = _PLAIN.get(act.kind)
    is_fixed_import = act.kind is SinkKind.IMPORT and all(map(is_constant, texts))
    if plain and plain not in recorded and not is_fixed_import:
        label = _label(act.kind, texts)
        fixed = label and not (act.kind is SinkKind.PROCESS and read_command(texts[0]).may_run_more)
        settled = bool(fixed) or not is_open or act.target.taint <= ORIGINS
        if settled or len(act.chain) == 1:
            summary.add(Use(plain, label, act.chain, settled, suspect=act.runs_suspect))
        if settled:
            recorded |= {plain}
    _follow_files(frame, act, texts)
    if is_open:
        summary.open_acts.setdefault((act.chain[-1], act.target, act.data), act._replace(recorded=recorded))


def add_combinations(frame: Frame, act: Act, texts: tuple[str, ...]) -> Act:
    """Adds the uses that take more than the sink alone, such as running a download. The act notes them."""
    # Each path that a write may go to is a use, or which one stood for the rest would decide what is new.
    found = {
        (ability, label if act.kind is SinkKind.WRITE else ""): label
        for ability, label in _combinations(frame, act, texts)
        if ability not in act.recorded
    }
    for (ability, path), label in found.items():
        target = label or (frame.summary.host if ability is Ability.DOWNLOAD_EXECUTE else "")
        use = Use(ability, target, act.chain, suspect=act.runs_suspect, identity=path)
        if taint := _data_taint(act, ability, texts):
            use = traced_use(use, taint, _ORIGIN[ability])
        if not use.doubt:
            frame.summary.add(use)
            act = act._replace(recorded=act.recorded | {ability})
        elif ability not in act.doubtful:
            frame.summary.add(use)
            act = act._replace(doubtful=act.doubtful | {ability})
    return act


def _data_taint(act: Act, ability: Ability, texts: tuple[str, ...]) -> int:
    """The taint that gives the act this ability. None is needed where a command's own words do."""
    taint = act.taint
    if act.kind in (SinkKind.PROCESS, SinkKind.FEED):
        if any(ability in read_command(text).abilities for text in texts):
            return 0
        if ability in (Ability.DECODE_EXECUTE, Ability.DOWNLOAD_EXECUTE):
            taint = _code_taint(act.target) | act.data.taint
    return taint & _ORIGIN.get(ability, 0)


def _label(kind: SinkKind, texts: tuple[str, ...]) -> str:
    """The programs, hosts or files that the act may concern."""
    if kind is SinkKind.PROCESS:
        labels = {label for text in texts for label in read_command(text).labels}
    elif kind in (SinkKind.REQUEST, SinkKind.TRANSFER):
        labels = {host_of(text) for text in texts}
    elif kind in (SinkKind.NATIVE, SinkKind.EXEC_FILE):
        labels = {name for text in texts if is_constant(name := basename(text)[:60])}
    else:
        return ""
    return ", ".join(sorted(labels - {""}))


def _combinations(frame: Frame, act: Act, texts: tuple[str, ...]) -> Iterator[Combination]:
    if act.kind in (SinkKind.PROCESS, SinkKind.FEED):
        yield from _of_command(frame, act, texts)
    elif act.kind in (SinkKind.REQUEST, SinkKind.TRANSFER):
        yield from _sent(act.taint, _label(act.kind, texts))
    elif act.kind is SinkKind.EXEC:
        yield from _executed(act.taint)
    elif act.kind is SinkKind.IMPORT and not all(map(is_constant, texts)):
        yield from _executed(act.taint & DECODED if act.taint & SUSPECT else 0)
    elif act.kind is SinkKind.WRITE:
        yield from _persisted(frame, act, texts)
    elif act.kind is SinkKind.NATIVE:
        for text in texts:
            member = _member_at(frame, text)
            if member and member.kind.startswith("native") and not patterns.NATIVE_NAME.search(member.path):
                yield Ability.DISGUISED_NATIVE, basename(member.path)


def _persisted(frame: Frame, act: Act, texts: tuple[str, ...]) -> Iterator[Combination]:
    hook_line = any(text.lstrip().startswith("import ") for text in act.data.texts)
    # Opening the file was the act. Each write to it is not another.
    is_open = "builtins.open()" in act.target.refs
    for path in map(file_path, texts):
        by_name = patterns.STARTUP_FILE.search(path)
        if (by_name and not is_open) or (not by_name and hook_line and patterns.PTH_FILE.search(path)):
            yield Ability.PERSIST, fill(basename(path), "…")[:60]
        elif not is_open and (planted := _planted(frame, path)):
            yield Ability.PLANT, fill(planted, "…")[-80:]


def _planted(frame: Frame, path: str) -> str:
    """The telling end of the path, if it is that of a tool's hook or of another package's file."""
    if hook := patterns.TOOL_HOOK.search(path):
        return path[hook.start() :].lstrip("/")
    # A source tree does not lie among the installed packages, so only asking for them leads there.
    is_source = frame.program.module_map.facts.build
    if is_source and not patterns.FINDS_PACKAGES.search(frame.program.source(frame.module.path).text):
        return ""
    inside = posixpath.normpath(path).partition(f"{SITE_PACKAGES}/")[2] if path else ""
    package = inside.partition("/")[0].removesuffix(".py")
    is_anothers = package.isidentifier() and package not in frame.program.module_map.top_level
    return inside if is_anothers and package != inside else ""


def _executed(taint: int) -> Iterator[Combination]:
    if taint & DOWNLOADED:
        yield Ability.DOWNLOAD_EXECUTE, ""
    if taint & DECODED:
        yield Ability.DECODE_EXECUTE, ""


def _sent(taint: int, host: str) -> Iterator[Combination]:
    if taint & ENVIRONMENT:
        yield Ability.SEND_ENVIRONMENT, host
    if taint & CREDENTIALS:
        yield Ability.SEND_CREDENTIALS, host


def _code_taint(command: Value) -> int:
    """The taint of the words that say what to run. A program's other arguments are data."""
    if not command.items:
        return command.taint
    taint = unknowns = 0
    for item in command.items:
        taint |= _code_taint(item)
        word = item.constant
        if word is None:
            unknowns += 1
            if unknowns == 2 or not any(read_command(text).interprets for text in words(command)):
                break
        elif not leads_to_code(word):
            break
    return taint


def _without_distant_downloads(frame: Frame, act: Act, taint: int) -> int:
    """Drops DOWNLOADED for a part of a reply that another function picked: it is nearly always a name."""
    source = frame.summary.sources.get(DOWNLOADED)
    return taint if taint & REPLY or (source and source.scope == act.chain[0].scope) else taint & ~DOWNLOADED


def _of_command(frame: Frame, act: Act, texts: tuple[str, ...]) -> Iterator[Combination]:
    code = _code_taint(act.target) if act.kind is SinkKind.PROCESS else 0
    code = _without_distant_downloads(frame, act, code)
    for command in map(read_command, texts):
        yield from ((ability, command.host) for ability in sorted(command.abilities, key=str))
        if command.interprets:
            yield from _executed(code | (0 if command.has_script else act.data.taint))
        elif command.runs_unknown or act.target.items or act.target.constant:
            yield from _executed(code)
        if command.transfers:
            yield from _sent(act.taint, command.host)


def _member_at(frame: Frame, path: str) -> Member | None:
    """The wheel's own file at a path that was built from `__file__`."""
    inside = as_path(path.removeprefix(CONTENT)).partition(f"{SITE_PACKAGES}/")[2]
    return frame.program.module_map.by_site_path.get(posixpath.normpath(inside)) if inside else None


def _follow_files(frame: Frame, act: Act, texts: tuple[str, ...]) -> None:
    files = frame.program.files
    for text in texts:
        if act.kind is SinkKind.WRITE:
            taint = _without_distant_downloads(frame, act, act.data.taint)
            files.write(text, taint, act.chain[0], frame.summary.host)
            for origin in act.data.texts:
                if origin.startswith(CONTENT):
                    files.copy(origin, text)
        elif act.kind is SinkKind.PROCESS:
            command = read_command(text)
            for path in command.saves:
                files.write(path, starting_at(DOWNLOADED, act.chain[0]), act.chain[0], command.host)
            files.run(frame.summary, command.runs, act)
        elif act.kind in (SinkKind.EXEC_FILE, SinkKind.NATIVE) or (
            act.kind is SinkKind.EXEC and text.startswith(CONTENT)
        ):
            files.run(frame.summary, [text], act)
