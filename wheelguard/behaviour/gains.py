"""Finds the names that let other code do more than in the baseline. Their users must be read again."""

import functools
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from wheelguard.behaviour.edits import FileEdit
from wheelguard.behaviour.interpreter.commands import host_of, label_of, read_command
from wheelguard.behaviour.interpreter.libraries import TRACKED
from wheelguard.behaviour.interpreter.objects import (
    Class,
    Function,
    Imported,
    Instance,
    Method,
    Module,
    ModuleName,
    NameTable,
)
from wheelguard.behaviour.interpreter.parameters import called_parameters
from wheelguard.behaviour.interpreter.program import Program
from wheelguard.behaviour.interpreter.values import ORIGINS, UNKNOWN, Value, is_notable, words
from wheelguard.behaviour.parsing import AS_ATTRIBUTE, SourceText, mentions
from wheelguard.behaviour.sightings import AnalysedRelease
from wheelguard.behaviour.tables.sinks import PLAIN_WORDS, SINKS, SinkKind
from wheelguard.behaviour.tables.sources import DECODERS
from wheelguard.model.release import Member

_Parts = dict[tuple[str, object], object]
# A version or a commit changes with every release, and is no program or host.
_VERSION = re.compile(r"v?\d+(?:\.\d+){0,2}(?:\.?(?:a|b|rc|dev|post)\d+)*|g?[\da-f]{7,64}|")
_CALLED = re.compile(r"(?:target=|submit\(|map\()(\w++)|(?<![\w.])(\w++)\(")
_IMPORTING = re.compile(r"\s*+(?:from|import)\s")
_RENAMING = re.compile(r"\n(?:\w++ *+[:=].*|.* as .*)")
# Any assignment, or an item on a line of its own.
_HANDING_ON = re.compile(r"\n(?:[^\n#(=]*+=(?!=)[^\n#]*+|[ \t]*+[\w.]++,?[ \t]*+(?=[#\n]))")
_NOT_CALLED = re.compile(r"\0(?![\w\0(.\[=])(?<![\w\0'\"]\0)")


def _names(scope: NameTable, prefix: str = "") -> Iterator[tuple[str, str, Value | Imported]]:
    """Each name of a module or its classes: the classes around it, the name, and its binding."""
    for name, bound in list(scope.names.items()):
        yield prefix, name, bound
        for ref in bound.refs if isinstance(bound, Value) else ():
            if isinstance(ref, Class) and ref.scope.parent is scope:
                yield from _names(ref.scope, f"{prefix}{name}.")


def _held(value: Value | None) -> Iterator[object]:
    """The sinks, notable paths and origins of data that a value stands for."""
    if value:
        yield from (ref for ref in value.refs if ref in SINKS)
        yield from (text for text in value.texts if is_notable(text))
        if value.taint & ORIGINS:
            yield value.taint & ORIGINS


def _offered(value: Value) -> Iterator[object]:
    """What a variable lets other code do: what it holds, a decoder, a sink among its items, or a command."""
    yield from _held(value)
    yield from (ref for ref in value.refs if ref in DECODERS)
    yield from (ref for item in value.items or () for ref in item.refs if ref in SINKS)
    yield from (each for text in value.texts if "|" in text for each in read_command(text).abilities)


def _targets(value: Value) -> Iterator[str]:
    """The programs and hosts that a value, or anything in it, may name."""
    for text in words(value):
        yield from (each for each in (label_of(text), host_of(text)) if not _VERSION.fullmatch(each))
    for item in value.items or ():
        yield from _targets(item)


def _meaning(program: Program, value: Value, member: str = "") -> Iterator[tuple[str, object]]:
    """All about a value that can decide what its users do, each with the class member that it is about."""
    yield from ((member, each) for each in chain(_offered(value), _targets(value)))
    for ref in (ref for each in (value, *(value.items or ())) for ref in each.refs):
        if isinstance(ref, ModuleName | Function | Method) or ref in TRACKED:
            yield member, ref.function if isinstance(ref, Method) else ref
        elif isinstance(ref, Class | Instance) and not member:
            for ancestor in (ref.owner if isinstance(ref, Instance) else ref).lineage:
                yield from ((member, each) for each in {ancestor} & TRACKED)
                for name, bound in list(ancestor.scope.names.items()) if isinstance(ancestor, Class) else ():
                    yield from _meaning(program, program.force(bound), name)


def _parts(release: AnalysedRelease, path: str, bound: Value | Imported) -> _Parts:
    """A binding's meaning, with keys that are equal across releases where a function's text is."""
    program, parts = release.finder.program, _Parts()

    def add() -> None:
        for member, part in _meaning(program, program.force(bound)):
            key = part
            if isinstance(part, Function) and part.closure is part.module.scope and "<" not in part.name:
                key = part if part.pinned else (part.module.name, part.name, release.text_of(part))
            parts[member, key] = part

    program.attempt(path, add)
    return parts


def _telling(release: AnalysedRelease, path: str, parts: _Parts, shared: _Parts) -> set[tuple[str, object]]:
    """The parts that are not shared. A function is walked, and counts by its name if it may matter."""
    program, found = release.finder.program, set[tuple[str, object]]()

    def add() -> None:
        for (member, _), part in (each for each in parts.items() if each[0] not in shared):
            if not isinstance(part, Function):
                found.add((member, part))
            elif (made := program.summary_as_root(part)).acts or made.open_acts or any(_held(made.returns)):
                found.add((member, (part.module.name, part.name)))

    program.attempt(path, add)
    return found


def gained_variables(
    new: AnalysedRelease, old: AnalysedRelease, path: str, edit: FileEdit
) -> dict[str, bool]:
    """A changed file's variables, imports and classes that gained something. True for a sink or a source."""
    module, earlier = new.finder.roots[path], old.counterpart(new.members[path])
    redefined, rebound = edit.redefined(module), edit.rebound(module)

    @functools.cache
    def before(member: Member) -> dict[tuple[str, str], Value | Imported]:
        old.finder.add_bodies([member])
        return {(prefix, name): was for prefix, name, was in _names(old.finder.roots[member.path].scope)}

    gained: dict[str, bool] = {}
    for prefix, name, bound in _names(module.scope):
        offered = _offered(bound) if isinstance(bound, Value) and name in rebound else ()
        offers, more = {("", each) for each in offered}, False
        # Nearly any text may be a program, so the rest counts only for a name that the baseline had.
        has = _parts(new, path, bound) if name in redefined else {}
        is_plain = all(isinstance(each, Function) for each in has.values())
        is_open = offers or not is_plain or (has and _telling(new, path, has, {}))
        if earlier and is_open and (was := before(earlier).get((prefix, name))):
            had = _parts(old, earlier.path, was)
            offers -= had.keys()
            own = _telling(new, path, has, had)
            more = bool(own and own - _telling(old, earlier.path, had, has))
        if offers or more:
            gained[name] = gained.get(name) or bool(offers)
    return gained


def carries_anew(function: Function, edit: FileEdit) -> bool:
    """Whether a new line makes it call an argument, pass one to a sink, or return what a sink may want."""
    summary = function.summaries.get(())
    if summary is None:
        return False
    acts = [act for act in summary.open_acts.values() if act.kind is not SinkKind.WRITE]
    if any(edit.is_new(act.chain[0]) for act in acts):
        return True
    called, text = called_parameters(function, summary), edit.new_text(function)
    if called and not called.isdisjoint(map("".join, _CALLED.findall(text))):
        return True
    given = (summary.returns or UNKNOWN, *(function.defaults.values() if acts else ()))
    if text and mentions(text.lower(), {each for value in given for each in _targets(value)}):
        return True
    if not any(_held(summary.returns)):
        return False
    own = [site for site in summary.sources.values() if site.path == function.module.path]
    through_calls = any(any(_held(callee.returns)) for callee in edit.new_calls([function]))
    return through_calls or not summary.sources or any(map(edit.is_new, own))


def getters(functions: Iterable[Function], source: SourceText, variables: set[str]) -> Iterator[str]:
    """The names of the functions that may return what one of the variables holds."""
    for function in functions:
        returned = function.summaries[()].returns if () in function.summaries else None
        if not (returned and mentions(source.between(*function.span), variables)):
            continue
        if any(chain(_offered(returned), _targets(returned))):
            yield called_as(function)


def called_as(function: Function) -> str:
    """The name by which other code calls it. For a constructor that is its class's."""
    parts = [part for part in function.name.split(".") if not part.startswith(("__", "<"))]
    return parts[-1] if parts else function.name


def uses_gain(variables: set[str], functions: set[str], module: Module, text: str) -> bool:
    """Whether a function's text uses one of the names. A call of `list` is no use of a method `list`."""
    # What a function returns or passes on matters only beside another source or sink. Unchanged
    # code is not the attacker's, so it names those plainly.
    return _uses(variables, module, text) or (_uses(functions, module, text) and mentions(text, PLAIN_WORDS))


def _uses(names: set[str], module: Module, text: str) -> bool:
    if not (names := {name for name in names if name in text} if text.isascii() else names):
        return False
    # Any other bare name is one of the function's own variables.
    is_open = module.stars or "import" in text or "global" in text
    bound = names if is_open else names & module.scope.names.keys()
    # A default value sees the names of the class too.
    header = text.partition("(")[2].partition(":\n")[0]
    return mentions(text, bound) or mentions(header, names) or mentions(text, names, AS_ATTRIBUTE)


def may_rename(source: SourceText, names: set[str]) -> bool:
    """Whether a line looks as if it gives one of the names another."""
    text = "\n".join(line for _, line in source.lines_with(names))
    plain, other = ("".join(each.findall(f"\n{text}\n")) for each in (_RENAMING, _HANDING_ON))
    return mentions(plain, names) or mentions(other, names, _NOT_CALLED)


def other_names(module: Module, source: SourceText, names: set[str], *, texts: bool) -> set[str]:
    """The module's aliases and subclasses of the names, and with `texts` the texts built from them."""
    uses = functools.cache(lambda first, last: mentions(source.between(first, last), names))
    lines = source.lines
    found = {name for name, first, last in module.headers if uses(first, last)}
    for name, first, last in module.bindings:
        bound = module.scope.names.get(name, UNKNOWN)
        if isinstance(bound, Imported):
            found |= {name} if bound.name in names else set()
        elif _IMPORTING.match(lines[first - 1]) and ";" not in lines[first - 1] + lines[last - 1]:
            # The other names of an import have nothing to do with this one.
            given = {name, *re.findall(rf"(\w++)\s++as\s++{name}\b", source.between(first, last))}
            found |= {name} if uses(first, last) and not names.isdisjoint(given) else set()
        elif uses(first, last) and (bound.refs or any(_offered(bound)) or (texts and any(_targets(bound)))):
            found.add(name)
    return found - {"__all__"}
