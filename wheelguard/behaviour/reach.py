"""Which abilities each function reaches through its calls, and what a module offers to the others."""

from collections import defaultdict
from collections.abc import Iterator

from wheelguard.behaviour.flow.objects import Class, Function, Module, Scope
from wheelguard.behaviour.flow.program import Program
from wheelguard.behaviour.flow.summary import Summary, Use
from wheelguard.behaviour.flow.values import ORIGINS, Value
from wheelguard.behaviour.tables.sinks import SINKS
from wheelguard.model.behaviour import LITERALS, Ability

# A use of these is as much the doing of whoever gives the address.
_DIRECTED = frozenset({Ability.DOWNLOAD_EXECUTE, Ability.SEND_ENVIRONMENT, Ability.SEND_CREDENTIALS})
_LONGEST_WAY = 4

Reach = dict[Summary, set[Ability]]


def abilities_reached(program: Program) -> Reach:
    callers: dict[Summary, list[Summary]] = defaultdict(list)
    pending = []
    for summary in program.summaries():
        for edge in summary.edges:
            callers[edge.callee].append(summary)
        pending += [(summary, use.ability) for use in summary.uses.values() if use.ability not in LITERALS]
    reach: Reach = defaultdict(set)
    while pending:
        summary, ability = pending.pop()
        if ability not in reach[summary]:
            reach[summary].add(ability)
            pending += [(caller, ability) for caller in callers[summary]]
    return reach


def uses_by_address(program: Program) -> None:
    """Adds a use where a call gives a fixed address to a function that downloads and runs, or sends secrets."""
    bodies = [summary for module in program.modules.values() for summary in (module.body, module.main)]
    below: dict[Summary, list[Use]] = {}
    for summary in (*bodies, *program.summaries()):
        for edge in summary.edges:
            for use in _directed_uses(edge.callee, below, _LONGEST_WAY) if edge.host else ():
                if not any(
                    own.chain[-1] == use.chain[-1]
                    for own in summary.uses.values()
                    if own.ability is use.ability
                ):
                    summary.add(use._replace(target=edge.host, chain=(edge.site, *use.chain)))


def _directed_uses(summary: Summary, known: dict[Summary, list[Use]], depth: int) -> list[Use]:
    if summary not in known:
        known[summary] = found = [use for use in summary.uses.values() if use.ability in _DIRECTED]
        for edge in summary.edges if depth else ():
            if not found and not edge.host:
                inner = _directed_uses(edge.callee, known, depth - 1)
                found += [use._replace(chain=(edge.site, *use.chain)) for use in inner[:2]]
    return known[summary]


def offers(module: Module, reach: Reach) -> Iterator[tuple[str, object]]:
    """Each name by which other files may gain something, and what: an ability, a sink or an origin of data."""
    for function in module.functions:
        if summary := function.summaries.get(()):
            name = _called_as(function)
            yield from ((name, ability) for ability in reach.get(summary, ()))
            yield from _held(name, summary.returns)
    yield from _in_scope(module.scope, module)


def _in_scope(scope: Scope, module: Module) -> Iterator[tuple[str, object]]:
    for name, value in scope.names.items():
        if isinstance(value, Value):
            yield from _held(name, value)
            for ref in value.refs:
                if isinstance(ref, Class) and ref.scope.parent is scope:
                    yield from _in_scope(ref.scope, module)


def _held(name: str, value: Value | None) -> Iterator[tuple[str, object]]:
    if value:
        yield from ((name, ref) for ref in value.refs if ref in SINKS)
        if value.taint & ORIGINS:
            yield name, value.taint & ORIGINS


def _called_as(function: Function) -> str:
    """A constructor is called by its class's name."""
    parts = [part for part in function.name.split(".") if not part.startswith(("__", "<"))]
    return parts[-1] if parts else function.name
