"""The state of a walk that also notes what the code reaches."""

import ast
import functools
from dataclasses import dataclass, field

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.frame import Located
from wheelguard.behaviour.interpreter.ledger import Errand, Ledger, Named
from wheelguard.behaviour.interpreter.summaries import Use
from wheelguard.behaviour.interpreter.values import ORIGINS, UNKNOWN, Value
from wheelguard.behaviour.interpreter.walker import Interpreter, Walker
from wheelguard.model.behaviour import Ability


class WatchedProgram(Interpreter):
    """A program whose walks keep a ledger."""

    @functools.cached_property
    def ledger(self) -> Ledger:
        return Ledger()


@dataclass(eq=False)
class Watch(Walker):
    """What is noted never changes a value, so the rest of the analysis finds the same with or without it."""

    program: WatchedProgram
    # What each expression came to, so that none is evaluated twice.
    values: dict[ast.expr, Value] = field(default_factory=dict)
    # The conditions that may decide whether the present statement runs.
    conditions: list[ast.expr] = field(default_factory=list)
    # Whether each of those asks what the user wants.
    asks: dict[ast.expr, bool] = field(default_factory=dict)
    # The variables that hold a copy of the environment.
    copies: set[str] = field(default_factory=set)
    # Whether it has built a handler that sends requests through a proxy.
    has_proxy: bool = False

    def seen(self, node: ast.expr) -> Value:
        return self.values.get(node, UNKNOWN)

    def note(self, kind: Named, text: str, node: Located) -> None:
        if not self.by_hand:
            self.program.ledger.named[kind, text, self.site(node)] = None

    def use(self, ability: Ability, node: Located, target: str = "", spelling: str = "") -> None:
        self.summary.add(Use(ability, target, (self.site(node),), identity=spelling))

    def default_of(self, value: Value) -> Value:
        """If the value is a parameter, what that is when the caller says nothing."""
        function = self.function
        if (
            function
            and len(value.texts) == 1
            and len(text := value.texts[0]) == 1
            and text in function.symbols
        ):
            return function.defaults.get(function.parameters[function.symbols.index(text)], UNKNOWN)
        return UNKNOWN

    def leave_to_callers(self, errand: Errand, value: Value) -> None:
        """If the value depends on a parameter, has each caller judge it again."""
        if self.function and value.taint > ORIGINS:
            errands = self.program.ledger.errands.setdefault(self.function, {})
            if before := errands.get((errand, value.texts)):
                errands[errand, value.texts] = before.tainted(value.taint)
            elif len(errands) < Budget.ERRANDS:
                errands[errand, value.texts] = value


def last_name(node: ast.expr) -> str:
    """`c` for `c`, `a.b.c` and `a["c"]`. Empty for anything else."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        return node.slice.value if isinstance(node.slice.value, str) else ""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def libraries_of(value: Value) -> list[str]:
    """The dotted names outside the release that the value may be."""
    return [ref for ref in value.refs if isinstance(ref, str)]
