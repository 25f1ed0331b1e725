"""What functions lead to through their calls, and what a module offers to the others."""

from collections.abc import Iterator

from wheelguard.behaviour.flow.objects import Class, Function, Scope
from wheelguard.behaviour.flow.program import Program
from wheelguard.behaviour.flow.summary import Summary, Use
from wheelguard.behaviour.flow.text import is_notable
from wheelguard.behaviour.flow.values import ORIGINS, Value
from wheelguard.behaviour.tables.sinks import SINKS
from wheelguard.model.behaviour import Ability

# A use of these is as much the doing of whoever gives the address.
_DIRECTED = frozenset({Ability.DOWNLOAD_EXECUTE, Ability.SEND_ENVIRONMENT, Ability.SEND_CREDENTIALS})
_LONGEST_WAY = 4


def leads_to_an_act(summaries: list[Summary]) -> bool:
    pending, seen = list(summaries), set(summaries)
    while pending:
        summary = pending.pop()
        if summary.acts:
            return True
        callees = {edge.callee for edge in summary.edges} - seen
        seen |= callees
        pending += callees
    return False


def uses_by_address(program: Program) -> None:
    """Adds a use where a fixed address is given to a function that downloads and runs, or sends secrets."""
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


def variables(scope: Scope) -> Iterator[tuple[str, object]]:
    """Each name of a module or its classes, with a sink or the origins of data that it holds."""
    for name, value in scope.names.items():
        if isinstance(value, Value):
            yield from ((name, what) for what in held(value))
            for ref in value.refs:
                if isinstance(ref, Class) and ref.scope.parent is scope:
                    yield from variables(ref.scope)


def held(value: Value | None) -> Iterator[object]:
    if value:
        yield from (ref for ref in value.refs if ref in SINKS)
        yield from (text for text in value.texts if is_notable(text))
        if value.taint & ORIGINS:
            yield value.taint & ORIGINS


def called_as(function: Function) -> str:
    """A constructor is called by its class's name."""
    parts = [part for part in function.name.split(".") if not part.startswith(("__", "<"))]
    return parts[-1] if parts else function.name
