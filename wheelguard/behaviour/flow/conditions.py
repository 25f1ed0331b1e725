"""Decides the few conditions that are fixed when a module is imported."""

import ast
from enum import Enum, auto

from wheelguard.behaviour.flow.frame import Frame
from wheelguard.behaviour.flow.libraries import library
from wheelguard.behaviour.flow.values import Value


class Outcome(Enum):
    TRUE = auto()
    FALSE = auto()
    # True only when the file is run as a script, and its opposite.
    MAIN = auto()
    NOT_MAIN = auto()
    EITHER = auto()


# The value of `__name__ == "__main__"`. Joined with any other value it is no longer equal to this.
IS_MAIN = Value(("__main__",), ("False",))
_OPPOSITE = {
    Outcome.TRUE: Outcome.FALSE,
    Outcome.FALSE: Outcome.TRUE,
    Outcome.MAIN: Outcome.NOT_MAIN,
    Outcome.NOT_MAIN: Outcome.MAIN,
    Outcome.EITHER: Outcome.EITHER,
}
_STRONGEST_FIRST = (Outcome.FALSE, Outcome.MAIN, Outcome.EITHER, Outcome.NOT_MAIN, Outcome.TRUE)


def decide(frame: Frame, test: ast.expr) -> Outcome:
    """Evaluates the test too, since it may hold calls. Names count by their value, not their spelling."""
    if isinstance(test, ast.Constant):
        return Outcome.TRUE if test.value else Outcome.FALSE
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _OPPOSITE[decide(frame, test.operand)]
    if isinstance(test, ast.BoolOp):
        return _combined(frame, test)
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        return _compared(frame, frame.evaluate(test.left), test.ops[0], frame.evaluate(test.comparators[0]))
    value = frame.evaluate(test)
    own_flag = isinstance(test, ast.Name) and test.id == "TYPE_CHECKING" and value.number == 0
    if own_flag or value == library("typing.TYPE_CHECKING"):
        return Outcome.FALSE
    return Outcome.MAIN if value == IS_MAIN else Outcome.EITHER


def _combined(frame: Frame, test: ast.BoolOp) -> Outcome:
    # `a or b` is `not (not a and not b)`.
    flip = _OPPOSITE if isinstance(test.op, ast.Or) else {each: each for each in Outcome}
    result = Outcome.TRUE
    for operand in test.values:
        result = min(result, flip[decide(frame, operand)], key=_STRONGEST_FIRST.index)
        if result in (Outcome.FALSE, Outcome.MAIN):
            break
    return flip[result]


def _compared(frame: Frame, left: Value, operator: ast.cmpop, right: Value) -> Outcome:
    if isinstance(operator, ast.In | ast.NotIn) and right.items and len(right.items) == 1:
        right = right.items[0]
    elif not isinstance(operator, ast.Eq | ast.NotEq):
        return Outcome.EITHER
    if {left.texts, right.texts} != {(frame.module.name,), ("__main__",)}:
        return Outcome.EITHER
    return Outcome.MAIN if isinstance(operator, ast.Eq | ast.In) else Outcome.NOT_MAIN
