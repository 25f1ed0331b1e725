"""What an upgrade changed: the lines and functions of a file, and the names that gained something."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.commands import read_command
from wheelguard.behaviour.interpreter.objects import Class, Function, Imported, Module, NameTable, with_nested
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary
from wheelguard.behaviour.interpreter.values import ORIGINS, Value, is_notable
from wheelguard.behaviour.parsing import mentions
from wheelguard.behaviour.sightings import AnalysedRelease
from wheelguard.behaviour.tables.sinks import SINKS, SinkKind
from wheelguard.behaviour.tables.sources import DECODERS


class FileEdit:
    """One file's lines, against those that it had in the baseline."""

    def __init__(self, lines: list[str], old_lines: list[str]) -> None:
        self._lines = lines
        self._old_lines = old_lines
        self._rebound: set[str] | None = None
        self._old_places: dict[str, list[int]] = defaultdict(list)
        for index, line in enumerate(old_lines):
            self._old_places[line].append(index)

    def _is_old(self, first: int, last: int) -> bool:
        own = self._lines[first - 1 : last]
        if not own or len(own[0]) > Budget.LINE_LENGTH or len(own[-1]) > Budget.LINE_LENGTH:
            return False
        places = self._old_places.get(own[0], [])[: Budget.LINE_CANDIDATES]
        return any(self._old_lines[start : start + len(own)] == own for start in places)

    def rebound(self, module: Module) -> set[str]:
        """The variables that a changed statement binds, outside any function."""
        if self._rebound is None:
            changed = {(first, last) for _, first, last in module.bindings}
            changed = {span for span in changed if not self._is_old(*span)}
            self._rebound = {name for name, first, last in module.bindings if (first, last) in changed}
        return self._rebound

    def affected(self, module: Module, uses_gain: Callable[[str], bool] | None) -> list[Function]:
        """The functions whose text changed, or that use a variable whose binding changed, or a gain."""
        rebound = self.rebound(module)

        def is_affected(function: Function) -> bool:
            first, last = function.position[0], function.last_line
            if function.pinned or not self._is_old(first, last):
                return True
            text = "\n".join(self._lines[first - 1 : last])
            return mentions(text, rebound) or (uses_gain is not None and uses_gain(text))

        # Functions of one name go together, so that the baseline's can be chosen by name.
        chosen = {function.name for function in module.functions if is_affected(function)}
        return [function for function in module.functions if function.name in chosen]

    def is_new(self, site: CodeSite) -> bool:
        """A line is new also when its neighbours are, since it may have been copied from elsewhere."""
        return not self._is_old(max(site.line - 1, 1), site.last_line + 1)

    def new_calls(self, functions: list[Function]) -> list[CodeSummary]:
        """What these functions call on new lines."""
        summaries = (each.summaries[()] for each in with_nested(functions) if () in each.summaries)
        return [edge.callee for summary in summaries for edge in summary.edges if self.is_new(edge.site)]

    def carries_anew(self, function: Function) -> bool:
        """Whether a new line makes it pass an argument to a sink, or return a sink or tainted data."""
        summary = function.summaries.get(())
        if summary is None:
            return False
        if any(
            act.kind is not SinkKind.WRITE and self.is_new(act.chain[0]) for act in summary.open_acts.values()
        ):
            return True
        if not any(_held(summary.returns)):
            return False
        own = [site for site in summary.sources.values() if site.path == function.module.path]
        through_calls = any(any(_held(callee.returns)) for callee in self.new_calls([function]))
        return through_calls or not summary.sources or any(map(self.is_new, own))


def _variables(scope: NameTable) -> Iterator[tuple[str, Value]]:
    """Each name of a module or its classes, with its value."""
    for name, value in scope.names.items():
        if isinstance(value, Value):
            yield name, value
            for ref in value.refs:
                if isinstance(ref, Class) and ref.scope.parent is scope:
                    yield from _variables(ref.scope)


def _offered(value: Value) -> Iterator[object]:
    """What a variable lets other code do: what it holds, a decoder, a sink among its items, or a command."""
    yield from _held(value)
    yield from (ref for ref in value.refs if ref in DECODERS)
    yield from (ref for item in value.items or () for ref in item.refs if ref in SINKS)
    yield from (each for text in value.texts if "|" in text for each in read_command(text).abilities)


def _held(value: Value | None) -> Iterator[object]:
    """The sinks, notable paths and origins of data that a value stands for."""
    if value:
        yield from (ref for ref in value.refs if ref in SINKS)
        yield from (text for text in value.texts if is_notable(text))
        if value.taint & ORIGINS:
            yield value.taint & ORIGINS


def called_as(function: Function) -> str:
    """A constructor is called by its class's name."""
    parts = [part for part in function.name.split(".") if not part.startswith(("__", "<"))]
    return parts[-1] if parts else function.name


def offered_variables(
    release: AnalysedRelease, counts: Callable[[str, str], bool]
) -> set[tuple[str, str, object]]:
    """The library's variables that hold a sink or tainted data: the file, the name, and which."""
    return {
        (release.members[path].install_path, name, what)
        for path, module in release.finder.roots.items()
        if release.finder.is_library(path)
        for name, value in _variables(module.scope)
        if counts(path, name)
        for what in _offered(value)
    }


def other_names(module: Module, lines: list[str], gained: set[str]) -> set[str]:
    """The further names that the module gives to what the gained variables hold."""
    uses_gain = functools.cache(lambda first, last: mentions("\n".join(lines[first - 1 : last]), gained))
    found = set()
    for name, first, last in module.bindings:
        bound = module.scope.names.get(name)
        if isinstance(bound, Imported):
            if bound.name in gained:
                found.add(name)
        elif bound and uses_gain(first, last) and any(_offered(bound)):
            found.add(name)
    return found - gained
