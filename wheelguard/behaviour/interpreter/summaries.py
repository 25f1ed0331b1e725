"""What a piece of code does, and the uses that show only when several summaries are put together."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.values import (
    ORIGINS,
    SUSPECT,
    WHOLE,
    Value,
    is_sure,
)
from wheelguard.behaviour.tables.sinks import SinkKind
from wheelguard.model.behaviour import COMMONPLACE, Ability

# A use of these is as much the doing of whoever gives the address.
_DIRECTED = frozenset({Ability.DOWNLOAD_EXECUTE, Ability.SEND_ENVIRONMENT, Ability.SEND_CREDENTIALS})
_EXECUTING = (SinkKind.PROCESS, SinkKind.FEED, SinkKind.EXEC, SinkKind.EXEC_FILE, SinkKind.NATIVE)
_PARAMETERS = WHOLE & ~ORIGINS
# Stands for an attribute whose name is computed, and for those past the bound.
ANY_ATTRIBUTE = "*"
# Marks an attribute that is called, in a bit that no parameter has.
CALLED = 1


class CodeSite(NamedTuple):
    """A place in a file. `scope` is the function around it, or empty."""

    path: str
    line: int
    column: int
    last_line: int
    scope: str


class Act(NamedTuple):
    """A call of a sink. While it depends on parameters it is handed to each caller, which knows more."""

    kind: SinkKind
    target: Value
    data: Value
    # From a call in the summarised function down to the sink.
    chain: tuple[CodeSite, ...]
    # The abilities that were already recorded further down.
    recorded: frozenset[Ability] = frozenset()
    # Those that were recorded with a doubt, which a caller may remove.
    doubtful: frozenset[Ability] = frozenset()

    @property
    def taint(self) -> int:
        return self.target.taint | self.data.taint

    @property
    def runs_suspect(self) -> bool:
        return self.kind in _EXECUTING and is_sure(self.taint, SUSPECT)


class Use(NamedTuple):
    """An ability, at the outermost call that decides what it acts on."""

    ability: Ability
    target: str
    chain: tuple[CodeSite, ...]
    # False when the target is up to the callers, each of which has a use of its own.
    settled: bool = True
    # Where the data was decoded, downloaded or read. For a literal in a string, what runs that string.
    source: CodeSite | None = None
    # Whether a suspicious literal is executed here. For a literal, `identity` is the text's digest.
    suspect: bool = False
    identity: str = ""
    # Where the data was returned or stored after its source.
    trail: tuple[CodeSite, ...] = ()
    # Why it may not happen, as a clause. Empty if it is sure.
    doubt: str = ""


class Edge(NamedTuple):
    """A call of one of the release's own functions."""

    site: CodeSite
    callee: "CodeSummary"
    # False for a recursive call, whose callee was not summarised yet.
    complete: bool
    # The host in an address that the call passes.
    host: str
    # How many arguments it gives by position, and the names of the others. `**` stands for unknown ones.
    arguments: int = 0
    keywords: tuple[str, ...] = ()


@functools.lru_cache(maxsize=1 << 14)
def _also_on(bits: int, taint: int, called: int) -> int:
    """Cached so that equal numbers are one object: a large release has millions of them."""
    return bits | int.__and__(taint, _PARAMETERS) | called


@dataclass(eq=False, slots=True)
class CodeSummary:
    """What running one function, or one module's body, does."""

    done: bool = False
    # Finite if calls were left unfollowed: how far it was allowed to see.
    horizon: float = math.inf
    # For a summary that assumes something of its arguments, the one that assumes nothing.
    general: "CodeSummary | None" = None
    returns: Value | None = None
    uses: dict[tuple[Ability, CodeSite, CodeSite, str], Use] = field(default_factory=dict)
    open_acts: dict[tuple[CodeSite, Value, Value], Act] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    imports: list[tuple[CodeSite, str]] = field(default_factory=list)
    # Where each origin of taint first appeared.
    sources: dict[int, CodeSite] = field(default_factory=dict)
    # The last host that it downloaded from.
    host: str = ""
    # What a constructor stores on its instance.
    stores: dict[str, Value] = field(default_factory=dict)
    # The parameters, as taint bits, for which it pays to know more: those that are called, those whose
    # attributes are used, those whose text names or encodes something, and those that are paths to read.
    called: int = 0
    inspected: int = 0
    named: int = 0
    read: int = 0
    # Whether it hands one of the wheel's objects to code that uses it, directly or further down.
    passes_objects: bool = False
    # The attributes that are used on parameters, each with the taint bits of those, and `CALLED`.
    attributes: dict[str, int] = field(default_factory=dict)
    # Whether it, or anything that it calls, uses an ability that is not commonplace.
    acts: bool = False

    def use_attribute(self, taint: int, name: str, called: int = 0) -> None:
        """Notes it for the parameters that a value of this taint may be."""
        self.attributes[name] = _also_on(self.attributes.get(name, 0), taint, called)

    def attributes_of(self, bits: int) -> set[str]:
        """Those that may be used on the parameter with these taint bits."""
        return {name for name, used_on in self.attributes.items() if used_on & bits}

    def share_parts(self, general: "CodeSummary") -> None:
        """Saves memory. What a walk assumes of the arguments changes few of the function's calls."""
        same = dict(zip(general.edges, general.edges, strict=True))
        self.edges = [same.get(edge, edge) for edge in dict.fromkeys(self.edges)]
        if self.attributes == general.attributes:
            self.attributes = general.attributes

    def add(self, use: Use) -> None:
        self.acts = self.acts or use.ability not in COMMONPLACE
        key = (use.ability, use.chain[0], use.chain[-1], use.identity)
        if self.uses.setdefault(key, use).doubt and not use.doubt:
            self.uses[key] = use


def leads_to_an_act(summaries: list[CodeSummary]) -> bool:
    """Whether any of them, or anything that they call, uses an ability that is not commonplace."""
    pending, seen = list(summaries), set(summaries)
    while pending:
        summary = pending.pop()
        if summary.acts:
            return True
        callees = {edge.callee for edge in summary.edges} - seen
        seen |= callees
        pending += callees
    return False


def add_uses_by_address(summaries: Iterable[CodeSummary]) -> None:
    """Adds a use where a fixed address is given to a function that downloads and runs, or sends secrets."""
    below: dict[CodeSummary, list[Use]] = {}
    for summary in summaries:
        for edge in summary.edges:
            for use in _directed_uses(edge.callee, below, Budget.ADDRESS_CHAIN) if edge.host else ():
                own = ((each.ability, each.chain[-1]) for each in summary.uses.values())
                if (use.ability, use.chain[-1]) not in own:
                    summary.add(use._replace(target=edge.host, chain=(edge.site, *use.chain)))


def _directed_uses(summary: CodeSummary, known: dict[CodeSummary, list[Use]], depth: int) -> list[Use]:
    if summary not in known:
        known[summary] = found = [use for use in summary.uses.values() if use.ability in _DIRECTED]
        for edge in summary.edges if depth else ():
            if not found and not edge.host:
                inner = _directed_uses(edge.callee, known, depth - 1)
                found += [use._replace(chain=(edge.site, *use.chain)) for use in inner[:2]]
    return known[summary]
