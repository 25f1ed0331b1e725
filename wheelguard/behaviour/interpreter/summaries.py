"""What a piece of code does, and the uses that show only when several summaries are put together."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.values import (
    CONTENT,
    DECODED,
    DOWNLOADED,
    HOLE,
    ORIGINS,
    SUSPECT,
    Value,
    as_path,
    basename,
    fill,
    is_constant,
)
from wheelguard.behaviour.tables.sinks import SinkKind
from wheelguard.behaviour.tables.sources import SITE_PACKAGES
from wheelguard.model.behaviour import COMMONPLACE, Ability

# A use of these is as much the doing of whoever gives the address.
_DIRECTED = frozenset({Ability.DOWNLOAD_EXECUTE, Ability.SEND_ENVIRONMENT, Ability.SEND_CREDENTIALS})
_EXECUTING = (SinkKind.PROCESS, SinkKind.FEED, SinkKind.EXEC, SinkKind.EXEC_FILE, SinkKind.NATIVE)
_EXECUTED = {DOWNLOADED: Ability.DOWNLOAD_EXECUTE, DECODED: Ability.DECODE_EXECUTE}
# Folders that hold much else, so that a write into one says nothing about the rest.
_SHARED_FOLDERS = frozenset({"", ".", "~", "/tmp", SITE_PACKAGES, HOLE})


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

    @property
    def taint(self) -> int:
        return self.target.taint | self.data.taint

    @property
    def runs_suspect(self) -> bool:
        return self.kind in _EXECUTING and bool(self.taint & SUSPECT)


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


class Edge(NamedTuple):
    """A call of one of the release's own functions."""

    site: CodeSite
    callee: "CodeSummary"
    # False for a recursive call, whose callee was not summarised yet.
    complete: bool
    # The host in an address that the call passes.
    host: str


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
    # The attributes that are used on any parameter.
    attributes: set[str] = field(default_factory=set)
    # Whether it, or anything that it calls, uses an ability that is not commonplace.
    acts: bool = False

    def add(self, use: Use) -> None:
        self.acts = self.acts or use.ability not in COMMONPLACE
        self.uses.setdefault((use.ability, use.chain[0], use.chain[-1], use.identity), use)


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


class _Written(NamedTuple):
    taint: int
    site: CodeSite
    # Where a download came from.
    host: str


def _keys(path: str) -> Iterator[str]:
    """What identifies a file: its whole path, and its name where that is more than an unknown."""
    path = as_path(path.removeprefix(CONTENT)).rstrip("/").removeprefix("./")
    if path not in _SHARED_FOLDERS and (HOLE not in path or len(fill(path, "")) > 3):
        yield path
    if len(name := basename(path)) > 1 and is_constant(name):
        yield name


class FileLedger:
    """Follows data through files: what is written to a path in one place, and run from it in another."""

    def __init__(self) -> None:
        self._written: dict[str, _Written] = {}
        self._copies: dict[tuple[str, str], None] = {}
        self._runs: dict[tuple[CodeSummary, str, CodeSite, CodeSite], Act] = {}

    def write(self, path: str, taint: int, site: CodeSite, host: str) -> None:
        for key in _keys(path) if taint & ORIGINS else ():
            before = self._written.get(key, _Written(0, site, host))
            self._written[key] = _Written(before.taint | taint & ORIGINS, before.site, before.host or host)

    def copy(self, origin: str, path: str) -> None:
        self._copies[origin, path] = None

    def run(self, summary: CodeSummary, paths: Iterable[str], act: Act) -> None:
        for path in paths:
            self._runs.setdefault((summary, path, act.chain[0], act.chain[-1]), act)

    def _find(self, path: str) -> _Written | None:
        """The write to this file, or to a folder above it, as when an archive is unpacked."""
        if not self._written:
            return None
        keys = list(_keys(path))
        parts = as_path(path.removeprefix(CONTENT)).split("/")[:-1]
        keys += ("/".join(parts[:count]) for count in range(len(parts), max(len(parts) - 4, 0), -1))
        return next((self._written[key] for key in keys if key in self._written), None)

    def taint_of(self, path: str) -> int:
        written = self._find(path)
        return written.taint if written else 0

    def connect(self) -> None:
        """Adds a use for each run of a file that was downloaded or decoded."""
        for _ in range(Budget.COPY_CHAIN):
            for origin, path in self._copies:
                if written := self._find(origin):
                    self.write(path, *written)
        # A run is handed up through its callers. Only the innermost that knows the file is a use.
        found: set[tuple[CodeSite, ...]] = set()
        for (summary, path, *_), act in sorted(self._runs.items(), key=lambda run: len(run[1].chain)):
            written = self._find(path)
            if written and not any(act.chain[start:] in found for start in range(1, len(act.chain))):
                found.add(act.chain)
                if taint := written.taint & DOWNLOADED or written.taint & DECODED:
                    label = written.host if taint == DOWNLOADED else ""
                    (summary.general or summary).add(
                        Use(_EXECUTED[taint], label, act.chain, source=written.site)
                    )
