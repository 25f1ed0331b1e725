"""What running one function, or one module's body, does."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelguard.behaviour.flow.values import Value
from wheelguard.behaviour.tables.sinks import Kind
from wheelguard.model.behaviour import LITERALS, Ability

COMMONPLACE = LITERALS | {Ability.EXEC, Ability.COMPUTED_IMPORT}


class Site(NamedTuple):
    path: str
    line: int
    column: int
    last_line: int
    scope: str


class Act(NamedTuple):
    """A call of a sink. While it depends on parameters it is handed to each caller, which knows more."""

    kind: Kind
    target: Value
    data: Value
    # From a call in the summarised function down to the sink.
    chain: tuple[Site, ...]
    # The abilities that were already recorded further down.
    recorded: frozenset[Ability] = frozenset()


class Use(NamedTuple):
    """An ability, at the outermost call that decides what it acts on."""

    ability: Ability
    target: str
    chain: tuple[Site, ...]
    # False when the target is up to the callers, each of which has a use of its own.
    settled: bool = True
    # Where the data was decoded, downloaded or read.
    source: Site | None = None
    # Whether a suspicious literal is executed here. For a literal, `identity` is the text's digest.
    suspect: bool = False
    identity: str = ""


class Edge(NamedTuple):
    site: Site
    callee: "Summary"
    # False for a recursive call, whose callee was not summarised yet.
    complete: bool
    # The host in an address that the call passes.
    host: str


@dataclass(eq=False, slots=True)
class Summary:
    done: bool = False
    # Finite if calls were left unfollowed: how far it was allowed to see.
    horizon: float = math.inf
    # For a summary that assumes something of its arguments, the one that assumes nothing.
    general: "Summary | None" = None
    returns: Value | None = None
    uses: dict[tuple[Ability, Site, Site, str], Use] = field(default_factory=dict)
    open_acts: dict[tuple[Site, Value, Value], Act] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    imports: list[tuple[Site, str]] = field(default_factory=list)
    # Where each origin of taint first appeared.
    sources: dict[int, Site] = field(default_factory=dict)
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
    # The attributes that are used on any parameter.
    attributes: set[str] = field(default_factory=set)
    # Whether it, or anything that it calls, uses an ability that is not commonplace.
    acts: bool = False

    def add(self, use: Use) -> None:
        self.acts = self.acts or use.ability not in COMMONPLACE
        self.uses.setdefault((use.ability, use.chain[0], use.chain[-1], use.identity), use)
