"""Turns the call of a sink into uses of abilities, as soon as enough is known of its arguments."""

import posixpath
from collections.abc import Iterator

from wheelguard.behaviour.flow.commands import host_of, leads_to_code, read_command
from wheelguard.behaviour.flow.frame import Frame, Located
from wheelguard.behaviour.flow.summary import Act, Use
from wheelguard.behaviour.flow.text import CONTENT, HOLE, as_path, basename, file_path, fill, is_constant
from wheelguard.behaviour.flow.values import (
    CREDENTIALS,
    DECODED,
    DOWNLOADED,
    ENVIRONMENT,
    ORIGINS,
    REPLY,
    SUSPECT,
    UNKNOWN,
    Value,
    words,
)
from wheelguard.behaviour.tables import patterns
from wheelguard.behaviour.tables.sinks import Kind
from wheelguard.behaviour.tables.sources import SITE_PACKAGES
from wheelguard.model.behaviour import Ability
from wheelguard.model.release import Member

_PLAIN = {
    Kind.PROCESS: Ability.PROCESS,
    Kind.REQUEST: Ability.NETWORK,
    Kind.EXEC: Ability.EXEC,
    Kind.EXEC_FILE: Ability.EXEC,
    Kind.IMPORT: Ability.COMPUTED_IMPORT,
    Kind.NATIVE: Ability.NATIVE,
}
_ORIGIN = {
    Ability.DECODE_EXECUTE: DECODED,
    Ability.DOWNLOAD_EXECUTE: DOWNLOADED,
    Ability.SEND_ENVIRONMENT: ENVIRONMENT,
    Ability.SEND_CREDENTIALS: CREDENTIALS,
}
_EXECUTING = (Kind.PROCESS, Kind.FEED, Kind.EXEC, Kind.EXEC_FILE, Kind.NATIVE)
_MOST_OPEN_ACTS = 48
_LONGEST_CHAIN = 12

# An ability that takes more than the sink alone, and what it acts on.
Combination = tuple[Ability, str]


def record(frame: Frame, kind: Kind, node: Located, target: Value, data: Value = UNKNOWN) -> None:
    judge(frame, Act(kind, target, data, (frame.site(node),)))


def judge(frame: Frame, act: Act) -> None:
    """Records what the act is known to do, and leaves it open if the callers can add to that."""
    summary, texts = frame.summary, words(act.target) or (HOLE,)
    frame.program.fuel -= 10 + act.target.weight + sum(map(len, texts)) // 16
    if act.kind in (Kind.REQUEST, Kind.TRANSFER):
        summary.host = _label(act.kind, texts) or summary.host
    recorded = act.recorded | add_combinations(frame, act, texts)
    is_open = (
        act.target.taint | act.data.taint > ORIGINS
        and len(summary.open_acts) < _MOST_OPEN_ACTS
        and len(act.chain) < _LONGEST_CHAIN
    )
    plain = _PLAIN.get(act.kind)
    if plain and plain not in recorded and not _is_plain_import(act, texts):
        label = _label(act.kind, texts)
        fixed = label and not (act.kind is Kind.PROCESS and read_command(texts[0]).interprets)
        settled = bool(fixed) or not is_open or act.target.taint <= ORIGINS
        if settled or len(act.chain) == 1:
            suspect = act.kind in _EXECUTING and bool((act.target.taint | act.data.taint) & SUSPECT)
            summary.add(Use(plain, label, act.chain, settled, suspect=suspect))
        if settled:
            recorded |= {plain}
    _follow_files(frame, act, texts)
    if is_open:
        summary.open_acts.setdefault((act.chain[-1], act.target, act.data), act._replace(recorded=recorded))


def add_combinations(frame: Frame, act: Act, texts: tuple[str, ...]) -> frozenset[Ability]:
    found = {
        ability: label for ability, label in _combinations(frame, act, texts) if ability not in act.recorded
    }
    for ability, label in found.items():
        source = frame.summary.sources.get(_ORIGIN.get(ability, 0))
        suspect = act.kind in _EXECUTING and bool((act.target.taint | act.data.taint) & SUSPECT)
        target = label or (frame.summary.host if ability is Ability.DOWNLOAD_EXECUTE else "")
        frame.summary.add(Use(ability, target, act.chain, source=source, suspect=suspect))
    return frozenset(found)


def _is_plain_import(act: Act, texts: tuple[str, ...]) -> bool:
    return act.kind is Kind.IMPORT and all(map(is_constant, texts))


def _label(kind: Kind, texts: tuple[str, ...]) -> str:
    """The programs, hosts or files that the act may concern."""
    if kind is Kind.PROCESS:
        labels = {read_command(text).label for text in texts}
    elif kind in (Kind.REQUEST, Kind.TRANSFER):
        labels = {host_of(text) for text in texts}
    elif kind in (Kind.NATIVE, Kind.EXEC_FILE):
        labels = {name for text in texts if is_constant(name := basename(text)[:60])}
    else:
        return ""
    return ", ".join(sorted(labels - {""}))


def _combinations(frame: Frame, act: Act, texts: tuple[str, ...]) -> Iterator[Combination]:
    taint = act.target.taint | act.data.taint
    if act.kind in (Kind.PROCESS, Kind.FEED):
        yield from _of_command(frame, act, texts)
    elif act.kind in (Kind.REQUEST, Kind.TRANSFER):
        yield from _sent(taint, _label(act.kind, texts))
    elif act.kind is Kind.EXEC:
        yield from _executed(taint)
    elif act.kind is Kind.IMPORT and not all(map(is_constant, texts)):
        yield from _executed(taint & DECODED if taint & SUSPECT else 0)
    elif act.kind is Kind.WRITE:
        yield from _persisted(act, texts)
    elif act.kind is Kind.NATIVE:
        for text in texts:
            member = member_at(frame, text)
            if member and member.kind.startswith("native") and not patterns.NATIVE_NAME.search(member.path):
                yield Ability.DISGUISED_NATIVE, basename(member.path)


def _persisted(act: Act, texts: tuple[str, ...]) -> Iterator[Combination]:
    hook_line = any(text.lstrip().startswith("import ") for text in act.data.texts)
    # Opening the file was the act. Each write to it is not another.
    is_open = "builtins.open()" in act.target.refs
    for path in map(file_path, texts):
        by_name = patterns.STARTUP_FILE.search(path)
        if (by_name and not is_open) or (not by_name and hook_line and patterns.PTH_FILE.search(path)):
            yield Ability.PERSIST, fill(basename(path), "…")[:60]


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
    """Something that another function picked out of a reply is nearly always a name or an address."""
    source = frame.summary.sources.get(DOWNLOADED)
    return taint if taint & REPLY or (source and source.scope == act.chain[0].scope) else taint & ~DOWNLOADED


def _of_command(frame: Frame, act: Act, texts: tuple[str, ...]) -> Iterator[Combination]:
    code = _without_distant_downloads(frame, act, _code_taint(act.target)) if act.kind is Kind.PROCESS else 0
    for command in map(read_command, texts):
        yield from ((ability, command.host) for ability in sorted(command.abilities, key=str))
        if command.interprets:
            yield from _executed(code | (0 if command.has_script else act.data.taint))
        elif command.runs_unknown or act.target.items or act.target.constant:
            yield from _executed(code)
        if command.transfers:
            yield from _sent(act.target.taint | act.data.taint, command.host)


def member_at(frame: Frame, path: str) -> Member | None:
    """The wheel's own file at a path that was built from `__file__`."""
    inside = as_path(path.removeprefix(CONTENT)).partition(f"{SITE_PACKAGES}/")[2]
    return frame.program.layout.by_site_path.get(posixpath.normpath(inside)) if inside else None


def _follow_files(frame: Frame, act: Act, texts: tuple[str, ...]) -> None:
    files = frame.program.files
    for text in texts:
        if act.kind is Kind.WRITE:
            files.write(
                text,
                _without_distant_downloads(frame, act, act.data.taint),
                frame.summary.sources.get(DOWNLOADED, act.chain[0]),
                frame.summary.host,
            )
            for origin in act.data.texts:
                if origin.startswith(CONTENT):
                    files.copy(origin, text)
        elif act.kind is Kind.PROCESS:
            command = read_command(text)
            for path in command.saves:
                files.write(path, DOWNLOADED, act.chain[0], command.host)
            files.run(frame.summary, command.runs, act)
        elif act.kind in (Kind.EXEC_FILE, Kind.NATIVE) or (
            act.kind is Kind.EXEC and text.startswith(CONTENT)
        ):
            files.run(frame.summary, [text], act)
