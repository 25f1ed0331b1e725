"""Finds the names that let other code do more than in the baseline. Their users must be read again."""

import functools
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from wheelguard.behaviour.edits import FileEdit
from wheelguard.behaviour.interpreter.commands import host_of, read_command
from wheelguard.behaviour.interpreter.functions import called_parameters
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
from wheelguard.behaviour.interpreter.program import Program
from wheelguard.behaviour.interpreter.summaries import CodeSummary
from wheelguard.behaviour.interpreter.values import ORIGINS, UNKNOWN, Value, is_notable, words
from wheelguard.behaviour.parsing import mentions
from wheelguard.behaviour.sightings import AnalysedRelease
from wheelguard.behaviour.tables.sinks import SINKS, SinkKind
from wheelguard.behaviour.tables.sources import DECODERS
from wheelguard.model.release import Member

# A version or a commit changes with every release, and is no program or host.
_VERSION = re.compile(r"v?\d+(?:\.\d+){0,2}(?:\.?(?:a|b|rc|dev|post)\d+)*|g?[\da-f]{7,64}|")
_CALLED = re.compile(r"(?:target=|submit\(|map\()(\w++)|(?<![\w.])(\w++)\(")
_RENAMING = re.compile(r"\n(?:\w++ *+[:=].*|[ \t]++\w++ = [\w.]++(?=\n)|.* as .*)")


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
        yield from (
            each for each in (read_command(text).label, host_of(text)) if not _VERSION.fullmatch(each)
        )
    for item in value.items or ():
        yield from _targets(item)


def _meaning(program: Program, value: Value, *, is_member: bool = False) -> Iterator[object]:
    """All about a value that can decide what its users do, in terms that hold across releases."""
    yield from _offered(value)
    yield from _targets(value)
    for ref in (ref for each in (value, *(value.items or ())) for ref in each.refs):
        if isinstance(ref, ModuleName) or ref in TRACKED:
            yield ref
        elif isinstance(ref, Function | Method):
            function = ref.function if isinstance(ref, Method) else ref
            summary = program.summary_as_root(function)
            if summary.acts or summary.open_acts or any(_held(summary.returns)):
                yield function.module.name, function.name
        elif isinstance(ref, Class | Instance) and not is_member:
            for ancestor in (ref.owner if isinstance(ref, Instance) else ref).lineage:
                yield from {ancestor} & TRACKED
                for name, bound in list(ancestor.scope.names.items()) if isinstance(ancestor, Class) else ():
                    yield from (
                        (name, each) for each in _meaning(program, program.force(bound), is_member=True)
                    )


def gained_variables(
    new: AnalysedRelease, old: AnalysedRelease, path: str, edit: FileEdit
) -> dict[str, bool]:
    """A changed file's variables, imports and classes that gained something. True for a sink or a source."""
    module, earlier = new.finder.roots[path], old.counterpart(new.members[path])
    redefined = edit.redefined(module)

    def meaning(program: Program, path: str, bound: Value | Imported) -> set[object]:
        parts: set[object] = set()
        program.attempt(path, lambda: parts.update(_meaning(program, program.force(bound))))
        return parts

    @functools.cache
    def before(member: Member) -> dict[tuple[str, str], Value | Imported]:
        old.finder.add_bodies([member])
        return {(prefix, name): was for prefix, name, was in _names(old.finder.roots[member.path].scope)}

    gained: dict[str, bool] = {}
    for prefix, name, bound in _names(module.scope):
        offers = set(_offered(bound)) if isinstance(bound, Value) and name in edit.rebound(module) else set()
        # Nearly any text may be a program, so the rest counts only for a name that the baseline had.
        more = meaning(new.finder.program, path, bound) if name in redefined else set()
        was = before(earlier).get((prefix, name)) if earlier and (offers or more) else None
        had = meaning(old.finder.program, earlier.path, was) if earlier and was else more - offers
        if (offers | more) - had:
            gained[name] = gained.get(name) or bool(offers - had)
    return gained


def carries_anew(function: Function, edit: FileEdit) -> bool:
    """Whether a new line makes it call an argument, pass one to a sink, or return what a sink may want."""
    summary = function.summaries.get(())
    if summary is None:
        return False
    acts = [act for act in summary.open_acts.values() if act.kind is not SinkKind.WRITE]
    if any(edit.is_new(act.chain[0]) for act in acts):
        return True
    called = called_parameters(function, summary)
    if called and not called.isdisjoint(map("".join, _CALLED.findall(edit.new_text(function)))):
        return True
    given = (summary.returns or UNKNOWN, *(function.defaults.values() if acts else ()))
    targets = {each for value in given for each in _targets(value)}
    if targets and mentions(edit.new_text(function).lower(), targets):
        return True
    if not any(_held(summary.returns)):
        return False
    own = [site for site in summary.sources.values() if site.path == function.module.path]
    through_calls = any(any(_held(callee.returns)) for callee in edit.new_calls([function]))
    return through_calls or not summary.sources or any(map(edit.is_new, own))


def getters(functions: Iterable[Function], lines: list[str], variables: set[str]) -> Iterator[str]:
    """The names of the functions that may return what one of the variables holds."""
    for function in functions:
        returned = function.summaries.get((), CodeSummary()).returns or UNKNOWN
        text = "\n".join(lines[function.position[0] - 1 : function.last_line])
        if any(chain(_offered(returned), _targets(returned))) and mentions(text, variables):
            yield called_as(function)


def called_as(function: Function) -> str:
    """The name by which other code calls it. For a constructor that is its class's."""
    parts = [part for part in function.name.split(".") if not part.startswith(("__", "<"))]
    return parts[-1] if parts else function.name


def may_rename(text: str, names: set[str]) -> bool:
    """Whether a line of the text looks as if it gives one of the names another."""
    return mentions("".join(_RENAMING.findall(f"\n{text}\n")), names)


def other_names(module: Module, lines: list[str], names: set[str], *, texts: bool) -> set[str]:
    """The module's aliases and subclasses of the names, and with `texts` the texts built from them."""
    uses = functools.cache(lambda first, last: mentions("\n".join(lines[first - 1 : last]), names))
    found = {name for name, first, last in module.headers if uses(first, last)}
    for name, first, last in module.bindings:
        bound = module.scope.names.get(name, UNKNOWN)
        if isinstance(bound, Imported):
            found |= {name} if bound.name in names else set()
        elif uses(first, last) and (bound.refs or any(_offered(bound)) or (texts and any(_targets(bound)))):
            found.add(name)
    return found - {"__all__"}
