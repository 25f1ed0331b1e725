"""The state of one walk through a function or a module's body."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from wheelguard.behaviour.interpreter.folding import combine
from wheelguard.behaviour.interpreter.libraries import BUILTINS, library, library_attribute
from wheelguard.behaviour.interpreter.objects import Class, Function, Imported, Module, NameTable
from wheelguard.behaviour.interpreter.program import Program
from wheelguard.behaviour.interpreter.summaries import Act, CodeSite, CodeSummary
from wheelguard.behaviour.interpreter.trails import passing, starting_at
from wheelguard.behaviour.interpreter.values import (
    DECODED,
    ORIGINS,
    UNKNOWN,
    WHOLE,
    Value,
    held,
    join,
    opaque,
    taint_of,
)
from wheelguard.behaviour.tables.sinks import RECEIVER, Argument

Located = ast.expr | ast.stmt
Bindings = dict[str, Value | Imported | None]
# The keyword under which a `**mapping` with unknown keys is passed.
ANY_KEYWORD = "**"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(slots=True)
class Call:
    """The evaluated arguments of one call."""

    node: Located
    arguments: Sequence[Value] = ()
    keywords: dict[str, Value] = field(default_factory=dict)
    # The object whose method is called.
    receiver: Value = UNKNOWN
    # Whether the last argument stands for any number of them.
    spread: bool = False

    def after(self, *first: Value) -> "Call":
        """The same call, with these arguments before its own."""
        return Call(self.node, [*first, *self.arguments], self.keywords, self.receiver, self.spread)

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
        named = taint_of(self.keywords.values()) if self.keywords else 0
        return taint_of(self.arguments) | named | self.receiver.taint

    @property
    def unknown_result(self) -> Value:
        """An unknown function may return any of what it is given. Several named arguments are like fields."""
        named = taint_of(self.keywords.values()) if self.keywords else 0
        if named and len(self.keywords) > 1:
            named = held(named)
        return opaque(taint_of(self.arguments) | named | self.receiver.taint)


@dataclass(eq=False)
class Frame(ABC):
    """One walk through a body. Syntax nests, so its handlers recurse through the abstract methods here."""

    program: Program
    module: Module
    scope: NameTable
    summary: CodeSummary
    function: Function | None = None
    # The class whose body is being read.
    owner: Class | None = None
    by_hand: bool = False
    # Whether the functions that it defines are new ones, not those of an earlier walk of the same code.
    first_walk: bool = True
    # For code from a string, the place of the call that runs it.
    pinned: CodeSite | None = None
    text_depth: int = 0
    at_import: bool = True
    # Outside functions, the statement that is being read.
    statement: ast.stmt | None = None
    # The same, inside functions too.
    current: ast.stmt | None = None
    outer_names: dict[str, NameTable] = field(default_factory=dict)
    # Inside a branch, what each name that it binds was before.
    journal: Bindings | None = None

    def __post_init__(self) -> None:
        self.budget = self.program.budget

    def inner(self, scope: NameTable) -> Self:
        """The frame for a class's body or for code from a string, which binds names of its own."""
        frame = object.__new__(type(self))
        vars(frame).update(vars(self), scope=scope, journal=None, outer_names={})
        return frame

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
    def run_text(self, text: str, site: CodeSite) -> Value | None:
        """Reads code that is given as a string. None if it is not Python."""

    def observe(self, act: Act) -> None:  # noqa: B027
        """Is shown each act as it is judged."""

    def site(self, node: Located) -> CodeSite:
        scope = self.function.name if self.function else ""
        return self.pinned or tuple.__new__(
            CodeSite, (self.module.path, node.lineno, node.col_offset, node.end_lineno or 0, scope)
        )

    def source(self, origin: int, node: Located) -> int:
        """Notes where data of this origin appears, and returns its taint."""
        site = self.site(node)
        self.summary.sources.setdefault(origin, site)
        return starting_at(origin, site)

    def store(self, scope: NameTable, name: str, value: Value) -> None:
        """Adds to a variable or a field that other functions see."""
        if value.taint & ORIGINS and self.current:
            value = passing(value, self.site(self.current))
        self.program.store(scope, name, value)

    def inspect(self, owner: Value, name: str, called: int = 0) -> None:
        """Notes that an attribute is used on what may be a parameter."""
        if (taint := int(owner.taint)) & WHOLE > ORIGINS:
            self.summary.inspected |= taint
            self.summary.use_attribute(taint, name, called)

    def look_up(self, name: str) -> Value:
        """What the name holds here."""
        scope: NameTable | None = self.outer_names.get(name, self.scope) if self.outer_names else self.scope
        while scope is not None:
            value = scope.names.get(name)
            if value is not None:
                if isinstance(value, Imported):
                    return self.program.force(value)
                if not value.refs and scope is not self.scope:
                    scope.readers.setdefault(name, {})[self.summary] = None
                return value
            scope = scope.parent
        if self.module.stars and (starred := self.program.starred(self.module, name)) is not UNKNOWN:
            return starred
        if name in BUILTINS:
            return library_attribute("builtins", name)
        if name == "__builtins__":
            return library("builtins")
        self.module.scope.readers.setdefault(name, {})[self.summary] = None
        return UNKNOWN

    def note_import(self, dotted: str, node: Located) -> None:
        """Notes that the code imports a module, if that is one of the release's."""
        if own := self.program.own_module(dotted):
            self.summary.imports.append((self.site(node), own))

    def bind(self, name: str, value: Value | Imported) -> None:
        if name in self.outer_names:
            self.store(self.outer_names[name], name, self.program.force(value))
            return
        if (statement := self.statement) and not isinstance(statement, _DEFINITIONS):
            self.module.bindings.append((name, statement.lineno, statement.end_lineno or 0))
        names = self.scope.names
        if self.journal is not None and name not in self.journal:
            self.journal[name] = names.get(name)
        if self.scope is self.module.scope:
            self.program.global_names.add(name)
            if self.module.early and name in names:
                self.program.forget_early(self.module)
        names[name] = value

    def enter_branch(self) -> Bindings | None:
        outer, self.journal = self.journal, {}
        return outer

    def leave_branch(self, outer: Bindings | None) -> Bindings:
        """Undoes the branch's bindings, and returns them."""
        names, made = self.scope.names, self.journal or {}
        for name, before in made.items():
            made[name] = names.pop(name, None)  # Only the value changes, so the loop is safe.
            if before is not None:
                names[name] = before
        self.journal = outer
        return made

    def merge(self, branches: Sequence[Bindings]) -> None:
        """Binds each name to what any one of the branches left in it."""
        self.statement = None
        if not any(branches):
            return
        for name in {name: None for branch in branches for name in branch}:
            before = self.scope.names.get(name)
            self.budget.spend(len(branches))
            first, *others = [each for branch in branches if (each := branch.get(name, before))] or [UNKNOWN]
            for other in others:
                if other is not first:
                    first = join(self.program.force(first), self.program.force(other))
            self.bind(name, first)

    def combine(self, left: Value, how: ast.operator, right: Value) -> Value:
        """One step of a chain of operators, paid for by the size of its operands."""
        self.program.budget.spend((left.weight + right.weight) // 8 + len(left.texts) * len(right.texts) // 2)
        return combine(left, how, right)

    def note_decoding(self, data: Value, node: Located) -> int:
        """Notes that a library's decoder is given the data, pays for its length, and returns the taint."""
        self.program.budget.spend(sum(map(len, data.texts)) // 16)
        self.summary.named |= data.taint
        return self.source(DECODED, node)

    def evaluate_for_each(self, target: ast.expr, items: Iterable[Value], node: ast.expr) -> list[Value]:
        """The expression's value with the target bound to each item in turn."""
        values = []
        for each in items:
            self.program.budget.require()
            self.assign(target, each)
            values.append(self.evaluate(node))
        return values


# What a call of a library function, given by its dotted name, does and returns.
Model = Callable[[Frame, str, Call], Value]
