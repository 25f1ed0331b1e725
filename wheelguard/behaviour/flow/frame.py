"""The state of one walk through a function or a module's body."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from wheelguard.behaviour.flow.objects import Class, Function, Imported, Module, Scope
from wheelguard.behaviour.flow.summary import Site, Summary
from wheelguard.behaviour.flow.values import ORIGINS, UNKNOWN, WHOLE, Value, join, opaque, taint_of
from wheelguard.behaviour.tables.sinks import RECEIVER, Argument

if TYPE_CHECKING:
    from wheelguard.behaviour.flow.program import Program

Located = ast.expr | ast.stmt
Bindings = dict[str, Value | Imported | None]
# The keyword under which a `**mapping` with unknown keys is passed.
ANY_KEYWORD = "**"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(slots=True)
class Call:
    node: Located
    arguments: Sequence[Value] = ()
    keywords: dict[str, Value] = field(default_factory=dict)
    # The object whose method is called.
    receiver: Value = UNKNOWN
    # Whether the last argument stands for any number of them.
    spread: bool = False

    def find(self, argument: Argument) -> Value | None:
        position, *keywords = argument
        if argument == RECEIVER:
            return self.receiver
        if position < len(self.arguments):
            return self.arguments[position]
        for keyword in keywords:
            if keyword in self.keywords:
                return self.keywords[str(keyword)]
        return self.arguments[-1] if self.spread else None

    def get(self, position: int, *keywords: str) -> Value:
        return self.find((position, *keywords)) or UNKNOWN

    @property
    def taint(self) -> int:
        return taint_of(self.arguments) | taint_of(self.keywords.values()) | self.receiver.taint

    @property
    def unknown_result(self) -> Value:
        """An unknown function may return any of what it is given."""
        return opaque(self.taint)


@dataclass(eq=False)
class Frame(ABC):
    program: "Program"
    module: Module
    scope: Scope
    summary: Summary
    function: Function | None = None
    # The class whose body is being read.
    owner: Class | None = None
    by_hand: bool = False
    # Whether the functions that it defines are new ones, not those of an earlier walk of the same code.
    first_walk: bool = True
    # For code from a string, the place of the call that runs it.
    pinned: Site | None = None
    text_depth: int = 0
    at_import: bool = True
    # Outside functions, the statement that is being read.
    statement: ast.stmt | None = None
    outer_names: dict[str, Scope] = field(default_factory=dict)
    # Inside a branch, what each name that it binds was before.
    journal: Bindings | None = None

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def call(self, callee: Value, call: Call) -> Value: ...

    @abstractmethod
    def attribute(self, owner: Value, name: str, node: Located) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def run(self, body: Iterable[ast.stmt]) -> None: ...

    @abstractmethod
    def run_text(self, text: str, site: Site) -> Value | None:
        """Reads code that is given as a string. None if it is not Python."""

    def site(self, node: Located) -> Site:
        scope = self.function.name if self.function else ""
        return self.pinned or Site(
            self.module.path, node.lineno, node.col_offset, node.end_lineno or 0, scope
        )

    def source(self, origin: int, node: Located) -> int:
        """Notes where data of this origin appears, and returns the origin."""
        if origin not in self.summary.sources:
            self.summary.sources[origin] = self.site(node)
        return origin

    def inspect(self, owner: Value, name: str) -> None:
        """Notes that an attribute is used on what may be a parameter."""
        if owner.taint & WHOLE > ORIGINS:
            self.summary.inspected |= owner.taint
            self.summary.attributes.add(name)

    def bind(self, name: str, value: Value | Imported) -> None:
        if name in self.outer_names:
            self.program.store(self.outer_names[name], name, self.program.force(value))
            return
        if (statement := self.statement) and not isinstance(statement, _DEFINITIONS):
            self.module.bindings.append((name, statement.lineno, statement.end_lineno or 0))
        names = self.scope.names
        if self.journal is not None and name not in self.journal:
            self.journal[name] = names.get(name)
        if self.module.early and self.scope is self.module.scope and name in names:
            self.program.forget_early(self.module)
        names[name] = value

    def enter_branch(self) -> Bindings | None:
        outer, self.journal = self.journal, {}
        return outer

    def leave_branch(self, outer: Bindings | None) -> Bindings:
        """Undoes the branch's bindings, and returns them."""
        names, made = self.scope.names, Bindings()
        for name, before in (self.journal or {}).items():
            made[name] = names.pop(name, None)
            if before is not None:
                names[name] = before
        self.journal = outer
        return made

    def merge(self, branches: Sequence[Bindings]) -> None:
        """Binds each name to what any one of the branches left in it."""
        self.statement = None
        for name in {name: None for branch in branches for name in branch}:
            before = self.scope.names.get(name)
            self.program.fuel -= len(branches)
            first, *others = [each for branch in branches if (each := branch.get(name, before))] or [UNKNOWN]
            for other in others:
                if other is not first:
                    first = join(self.program.force(first), self.program.force(other))
            self.bind(name, first)


# What a call of a library function, given by its dotted name, does and returns.
Model = Callable[[Frame, str, Call], Value]
