"""Finds the uses that import reaches only under an option which nothing at import asks for.

The interpreter takes every branch, so `setup()` seems to run all of `def setup(check=False)`.
"""

import ast
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wheelguard.behaviour.budget import Budget, UnreadableError
from wheelguard.behaviour.interpreter.frame import ANY_KEYWORD
from wheelguard.behaviour.interpreter.objects import Function
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary, Edge
from wheelguard.behaviour.parsing import Definition
from wheelguard.behaviour.sightings import Sighting, SightingFinder
from wheelguard.model.behaviour import Ability, Moment

_Scope = tuple[str, str]


class _Guard(NamedTuple):
    """A stretch of a function that runs only if an option is given."""

    option: str
    test: ast.expr
    start: tuple[int, int]
    end: tuple[int, int]

    def covers(self, site: CodeSite) -> bool:
        return self.start <= (site.line, site.column) < self.end


def _is_a_switch(default: ast.expr | None) -> bool:
    return isinstance(default, ast.Constant) and isinstance(default.value, bool | None)


def _options(node: Definition, *, are_flags: bool) -> dict[str, object]:
    """The parameters that are on or off unless given, and that the function never binds again."""
    given = node.args
    pairs = [
        *zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False),
        *zip(given.kwonlyargs, given.kw_defaults, strict=True),
    ]
    options = {name.arg: getattr(default, "value", None) for name, default in pairs if _is_a_switch(default)}
    if are_flags:
        options |= {name.arg: None for name in (*given.args, *given.kwonlyargs)}
    for part in ast.walk(node) if options else ():
        if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load):
            options.pop(part.id, None)
        elif part is not node:
            # An import, a definition, an exception or a pattern.
            for field in ("name", "asname", "rest"):
                options.pop(str(getattr(part, field, "")).partition(".")[0], None)
    return options


def _needed(test: ast.expr, outcome: bool, options: dict[str, object]) -> str | None:
    """An option that must be given for the test to have this outcome."""
    match test:
        case ast.Name(name) if name in options and bool(options[name]) != outcome:
            return name
        case ast.UnaryOp(ast.Not(), operand):
            return _needed(operand, not outcome, options)
        case ast.BoolOp(how, parts) if isinstance(how, ast.And) == outcome:
            return next(filter(None, (_needed(part, outcome, options) for part in parts)), None)
        case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as how], [ast.Constant(value)]):
            is_default = isinstance(how, ast.Is) == outcome
            return name if name in options and (options[name] is value) != is_default else None
    return None


def _guards(body: list[ast.stmt], options: dict[str, object]) -> Iterator[_Guard]:
    for index, node in enumerate(body):
        if isinstance(node, ast.If):
            leaves = isinstance(node.body[-1], ast.Return | ast.Raise)
            other = node.orelse + (body[index + 1 :] if leaves else [])
            for outcome, part in ((True, node.body), (False, other)):
                if part and (option := _needed(node.test, outcome, options)):
                    end = (part[-1].end_lineno or 0, part[-1].end_col_offset or 0)
                    yield _Guard(option, node.test, (part[0].lineno, part[0].col_offset), end)
        if isinstance(node, ast.If | ast.Try | ast.With | ast.For | ast.While):
            yield from _guards(node.body, options)
            yield from _guards(getattr(node, "orelse", []), options)


class UnaskedOptions:
    """Judges sightings by all the calls that import makes, and not only by the route that is shown."""

    def __init__(self, finder: SightingFinder, is_new: Callable[[CodeSite], bool]) -> None:
        self._finder, self._is_new = finder, is_new
        self._closed = functools.cache(self._closed_guards)
        self._live = functools.lru_cache(maxsize=Budget.OPTIONS)(self._live_scopes)

    def with_doubt(self, sighting: Sighting) -> Sighting:
        use = sighting.use
        if sighting.moment is not Moment.IMPORT or use.ability not in (Ability.PROCESS, Ability.NETWORK):
            return sighting
        for scope in dict.fromkeys((step.path, step.scope) for step in sighting.steps() if step.scope):
            guards = self._closed(scope)
            on_the_way = (step for step in reversed(sighting.steps()) if guards and step.path == scope[0])
            guard = next((each for step in on_the_way for each in guards if each.covers(step)), None)
            if (
                guard
                and self._live.cache_info().misses < Budget.OPTIONS
                and self._is_cut_off(sighting, scope)
            ):
                doubt = f"{scope[1]}() must be given {guard.option}, and no call at import is seen to give it"
                return sighting._replace(use=use._replace(doubt=doubt))
        return sighting

    def _is_cut_off(self, sighting: Sighting, scope: _Scope) -> bool:
        ends = (sighting.use.chain[0], sighting.use.chain[-1])
        live = self._live(scope)
        return any(
            self._is_closed(end, scope) or (end.scope and (end.path, end.scope) not in live) for end in ends
        )

    def _is_closed(self, site: CodeSite, scope: _Scope) -> bool:
        return site.path == scope[0] and any(guard.covers(site) for guard in self._closed(scope))

    def _calls(self, is_open: Callable[[CodeSite], bool]) -> Iterator[tuple[Function, Edge]]:
        """Every call that a module's body leads to, through the open sites."""
        program = self._finder.program
        pending = [module.body for module in (*self._finder.hooks, *program.modules.values())]
        seen: set[CodeSummary] = set()
        while pending:
            for edge in pending.pop().edges:
                if is_open(edge.site) and (function := program.function_of(edge.callee)):
                    yield function, edge
                    if edge.callee not in seen:
                        seen.add(edge.callee)
                        pending.append(edge.callee)

    def _live_scopes(self, scope: _Scope) -> set[_Scope]:
        calls = self._calls(lambda site: not self._is_closed(site, scope))
        return {(function.module.path, function.name) for function, _ in calls}

    @functools.cached_property
    def _callers(self) -> dict[_Scope, list[tuple[Function, Edge]]]:
        found = defaultdict(list)
        for function, edge in self._calls(lambda site: True):
            found[function.module.path, function.name].append((function, edge))
        return found

    @functools.cached_property
    def _named(self) -> set[str]:
        return {name for calls in self._callers.values() for _, edge in calls for name in edge.keywords}

    def _closed_guards(self, scope: _Scope) -> list[_Guard]:
        """The function's guards whose option no call at import gives."""
        calls = self._callers.get(scope, [])
        functions = {function.position: function for function, _ in calls}
        if len(functions) != 1 or (function := calls[0][0]).pinned:
            return []
        try:
            node = self._finder.program.definition(function)
        except UnreadableError:
            return []
        given = {name for _, edge in calls for name in edge.keywords}
        if function.takes_flags:
            # Its arguments are words of a command line, which may turn any option on.
            given.add(ANY_KEYWORD)
        else:
            given.update(
                function.parameters[: function.positional][: max(edge.arguments for _, edge in calls)]
            )
        options = _options(node, are_flags=function.takes_flags)
        options = {name: value for name, value in options.items() if name not in given}
        guards = [] if isinstance(node, ast.Lambda) else list(_guards(node.body, options))[: Budget.OPTIONS]
        if ANY_KEYWORD not in given:
            return guards
        # Unknown arguments may hold the option. Only a guard that the baseline had gets the benefit of that.
        return [
            guard
            for guard in guards
            if guard.option not in self._named
            and not self._is_new(CodeSite(scope[0], guard.test.lineno, 0, guard.test.lineno, scope[1]))
            and not any(ANY_KEYWORD in edge.keywords and self._is_new(edge.site) for _, edge in calls)
        ]
