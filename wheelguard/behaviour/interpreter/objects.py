"""The release's own modules, classes and functions, as the interpreter meets them."""

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary
from wheelguard.behaviour.interpreter.values import FIRST_PARAMETER_BIT, Value
from wheelguard.behaviour.parsing import Definition

# What a summary assumes of some parameters, by their position.
Context = tuple[tuple[int, Value], ...]


class Imported(NamedTuple):
    """A name imported from the wheel's own module, which is read only if the name is used."""

    module: str
    name: str


@dataclass(eq=False, slots=True)
class NameTable:
    """The names of a module, a class or a function, and what each is bound to."""

    names: dict[str, Value | Imported] = field(default_factory=dict)
    parent: "NameTable | None" = None
    is_class: bool = False
    # The summaries that read each name, to be made again if it later gains something that matters.
    readers: dict[str, dict[CodeSummary, None]] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Module:
    name: str
    path: str
    package: str
    # For a test or an example that nothing imports: its calls into the wheel are not followed.
    alone: bool = False
    digest: str = ""
    body: CodeSummary = field(default_factory=CodeSummary)
    # What stands under `if __name__ == "__main__"`.
    main: CodeSummary = field(default_factory=CodeSummary)
    scope: NameTable = field(default_factory=NameTable)
    stars: list[str] = field(default_factory=list)
    # The functions and methods that are inside no other function.
    functions: "list[Function]" = field(default_factory=list)
    # Each variable or import that is bound outside any function, with the statement's first and last line.
    bindings: list[tuple[str, int, int]] = field(default_factory=list)
    # The same for each class, with the lines that name its bases.
    headers: list[tuple[str, int, int]] = field(default_factory=list)
    # In a changed file, the imports that bind its global names.
    imports: list[ast.stmt] = field(default_factory=list)
    running: bool = True
    # Functions that were summarised before the module's names were all bound.
    early: "list[Function]" = field(default_factory=list)

    def functions_around(self, lines: list[int]) -> "list[Function]":
        """Those that hold any of the lines, which are in order."""
        return [
            each
            for each in (self.functions if lines else ())
            if bisect_left(lines, each.position[0]) < bisect_right(lines, each.last_line)
        ]


class ModuleName(NamedTuple):
    """A module or package of the wheel, which may not have been read yet."""

    name: str


@dataclass(eq=False, slots=True)
class Class:
    name: str
    scope: NameTable
    # What any method stores on any instance, and which of that comes from the method's arguments.
    fields: NameTable = field(default_factory=NameTable)
    from_arguments: set[str] = field(default_factory=set)
    # The annotated names of its body, which a dataclass takes as arguments.
    annotated: list[str] = field(default_factory=list)
    # Itself, then its ancestors: classes of the wheel, and dotted names.
    lineage: tuple[object, ...] = ()
    metaclass: "Class | None" = None

    def methods(self, name: str) -> "list[Function]":
        """The functions of that name, its own or inherited."""
        for ancestor in self.lineage:
            if isinstance(ancestor, Class) and isinstance(value := ancestor.scope.names.get(name), Value):
                return [ref for ref in value.refs if isinstance(ref, Function)]
        return []


class Instance(NamedTuple):
    owner: Class
    # The functions and notable paths that this one was built with.
    fields: tuple[tuple[str, Value], ...] = ()


@dataclass(eq=False, slots=True)
class Function:
    module: Module
    name: str
    # Where its syntax is. Only a lambda and code from a string keep the node, so that trees can be let go.
    position: tuple[int, int]
    last_line: int
    node: Definition | None
    pinned: CodeSite | None
    closure: NameTable
    owner: Class | None
    # Named parameters first, then `*args` and `**kwargs` with their stars. Sure once it has been walked.
    parameters: tuple[str, ...] = ()
    positional: int = 0
    defaults: dict[str, Value] = field(default_factory=dict)
    # A nested function's parameters take the taint bits after those of the functions around it.
    first_bit: int = FIRST_PARAMETER_BIT
    kind: Literal["plain", "static", "class", "property"] = "plain"
    by_hand: bool = False
    # Whether a decorator fills its parameters from a command line.
    takes_flags: bool = False
    # One character that stands for each parameter in texts.
    symbols: str = ""
    summaries: dict[Context, CodeSummary] = field(default_factory=dict)
    # Known once it has been walked.
    nested: "list[Function]" = field(default_factory=list)

    @property
    def span(self) -> tuple[int, int]:
        """Its first and last line."""
        return self.position[0], self.last_line


def with_nested(functions: Iterable[Function]) -> Iterator[Function]:
    """Each function, then those inside it. They are looked up late, so the caller may walk it first."""
    pending = list(functions)[::-1]
    while pending:
        function = pending.pop()
        yield function
        pending += reversed(function.nested)


class Method(NamedTuple):
    function: Function
    receiver: Instance | Class


class Super(NamedTuple):
    owner: Class
    receiver: Instance | Class


class Namespace(NamedTuple):
    """The dictionary of an object's attributes, as from `vars` or `globals`."""

    owner: object


@dataclass(eq=False, slots=True)
class Deferred:
    """A call that is prepared but not made: a partial, or a thread or process that has not started."""

    kind: Literal["partial", "thread", "process"]
    target: Value
    arguments: list[Value]
    keywords: dict[str, Value]
