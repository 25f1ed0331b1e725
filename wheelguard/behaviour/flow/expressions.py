"""The value of each kind of expression."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from wheelguard.behaviour.flow import strings
from wheelguard.behaviour.flow.attributes import item
from wheelguard.behaviour.flow.calls import evaluate_call
from wheelguard.behaviour.flow.comprehensions import comprehension
from wheelguard.behaviour.flow.conditions import IS_MAIN, Outcome, decide
from wheelguard.behaviour.flow.frame import Frame
from wheelguard.behaviour.flow.functions import define_function, give_back
from wheelguard.behaviour.flow.literals import literal
from wheelguard.behaviour.flow.methods import extended
from wheelguard.behaviour.flow.names import look_up
from wheelguard.behaviour.flow.objects import Class
from wheelguard.behaviour.flow.text import CONTENT
from wheelguard.behaviour.flow.values import (
    DECODED,
    UNKNOWN,
    Value,
    collection,
    contents,
    element,
    join,
    join_all,
    opaque,
    taint_of,
)

_LARGEST_NUMBER = 1 << 21
_SMALL_NUMBERS = [Value(number=number) for number in range(256)]
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.BitXor: operator.xor,
    ast.BitAnd: operator.and_,
    ast.Mod: lambda left, right: left % (right or 1),
}


def _constant(frame: Frame, node: ast.Constant) -> Value:
    value = node.value
    if isinstance(value, str):
        return literal(frame, value, node)
    if isinstance(value, bytes):
        return literal(frame, value.decode("latin-1"), node)
    if isinstance(value, int) and value < _LARGEST_NUMBER:
        return _SMALL_NUMBERS[value] if value < len(_SMALL_NUMBERS) else Value(number=value)
    return UNKNOWN


def _sequence(frame: Frame, node: ast.List | ast.Tuple | ast.Set) -> Value:
    items: list[Value] = []
    ordered = True
    for part in node.elts:
        if isinstance(part, ast.Starred):
            spread = frame.evaluate(part.value)
            items += [spread] if spread.items is None else spread.keys or spread.items
            ordered = ordered and spread.ordered
        else:
            items.append(frame.evaluate(part))
    return collection(items, ordered=ordered)


def _mapping(frame: Frame, node: ast.Dict) -> Value:
    keys, items = [], []
    for key, part in zip(node.keys, node.values, strict=True):
        keys.append(frame.evaluate(key) if key else UNKNOWN)
        items.append(frame.evaluate(part) if key else contents(frame.evaluate(part)))
    return collection(items, keys=keys, ordered=None not in node.keys)


def combine(left: Value, how: ast.operator, right: Value) -> Value:
    taint = left.taint | right.taint
    if left.number is not None and right.number is not None:
        calculate = _ARITHMETIC.get(type(how))
        return Value(taint=taint, number=calculate(left.number, right.number) if calculate else None)
    if isinstance(how, ast.Add):
        if left.items is not None or right.items is not None:
            return extended(left, right)
        return strings.joined([left, right]) if left.texts or right.texts else opaque(taint)
    if isinstance(how, ast.Div) and (left.texts or right.texts) and right.number is None:
        return strings.joined([left, right], "/")
    if isinstance(how, ast.Mod) and left.texts:
        return strings.percent_formatted(left, right)
    if isinstance(how, ast.BitOr) and (left.items or right.items):
        return join(left, right)
    return opaque(taint)


def _binary(frame: Frame, node: ast.BinOp) -> Value:
    # A long sum leans left, and is read without recursion.
    steps = [node]
    while isinstance(steps[-1].left, ast.BinOp):
        steps.append(steps[-1].left)
    value = frame.evaluate(steps[-1].left)
    for step in reversed(steps):
        right = frame.evaluate(step.right)
        frame.program.fuel -= (value.weight + right.weight) // 8 + len(value.texts) * len(right.texts) // 2
        value = combine(value, step.op, right)
    if len(steps) > 3 and all(_is_character_code(step.right) for step in steps):
        return value.tainted(frame.source(DECODED, node))
    return value


def _is_character_code(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "chr"


def _unary(frame: Frame, node: ast.UnaryOp) -> Value:
    value = frame.evaluate(node.operand)
    return Value(number=-value.number) if isinstance(node.op, ast.USub) and value.number else UNKNOWN


def _either(frame: Frame, node: ast.BoolOp) -> Value:
    values = []
    for operand in node.values[:-1]:
        if isinstance(operand, ast.Compare):
            # `__name__ == "__main__" and main()`
            stops = (Outcome.MAIN,) if isinstance(node.op, ast.And) else (Outcome.NOT_MAIN,)
            if decide(frame, operand) in stops:
                return UNKNOWN
        else:
            values.append(frame.evaluate(operand))
    return join_all([*values, frame.evaluate(node.values[-1])])


def _conditional(frame: Frame, node: ast.IfExp) -> Value:
    outcome = decide(frame, node.test)
    if outcome is Outcome.EITHER:
        return join(frame.evaluate(node.body), frame.evaluate(node.orelse))
    return frame.evaluate(node.body if outcome in (Outcome.TRUE, Outcome.NOT_MAIN) else node.orelse)


def _subscript(frame: Frame, node: ast.Subscript) -> Value:
    owner = frame.evaluate(node.value)
    if not isinstance(node.slice, ast.Slice):
        key = frame.evaluate(node.slice)
        if key.number is not None and owner.items is None and owner.constant and not owner.refs:
            return (
                item(frame, owner, key, node) if "/" in owner.constant else _character_at(owner, key.number)
            )
        # A subscripted class is still that class, as in `class Child(Base[int])`.
        return item(frame, owner, key, node) if owner.items is not None or not _is_class(owner) else owner
    bounds = (node.slice.lower, node.slice.upper, node.slice.step)
    parts = [frame.evaluate(bound) if bound else None for bound in bounds]
    numbers = [part.number if part else None for part in parts]
    known = all(part is None or part.number is not None for part in parts) and numbers[2] != 0
    value = strings.sliced(owner, slice(*numbers) if known else None)
    if numbers[2] == -1:
        frame.summary.named |= owner.taint
        if owner.constant or any(text.startswith(CONTENT) for text in owner.texts):
            return value.tainted(frame.source(DECODED, node))
    return value


def _is_class(value: Value) -> bool:
    return bool(value.refs) and isinstance(value.refs[0], Class)


def _character_at(text: Value, index: int) -> Value:
    return strings.sliced(text, slice(index, index + 1 or None))


def _formatted(frame: Frame, node: ast.JoinedStr) -> Value:
    return strings.joined([frame.evaluate(part) for part in node.values])


def _field(frame: Frame, node: ast.FormattedValue) -> Value:
    if node.format_spec:
        frame.evaluate(node.format_spec)
    value = frame.evaluate(node.value)
    return value if value.number is None else Value(texts=(str(value.number),), taint=value.taint)


def _named(frame: Frame, node: ast.NamedExpr) -> Value:
    value = frame.evaluate(node.value)
    frame.assign(node.target, value)
    return value


def _yield(frame: Frame, node: ast.Yield | ast.YieldFrom) -> Value:
    value = frame.evaluate(node.value) if node.value else UNKNOWN
    each = element(value) if isinstance(node, ast.YieldFrom) else value
    # Also the value itself, for a generator that is used as a context manager.
    give_back(frame, join(each.with_texts(each.texts), collection([each], ordered=False)))
    return UNKNOWN


def other_expression(frame: Frame, node: ast.expr) -> Value:
    """Any other kind, those of a later Python included."""
    parts = [frame.evaluate(part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    return opaque(taint_of(parts))


def _comparison(frame: Frame, node: ast.Compare) -> Value:
    if len(node.ops) == 1:
        return IS_MAIN if decide(frame, node) is Outcome.MAIN else UNKNOWN
    frame.evaluate(node.left)
    for part in node.comparators:
        frame.evaluate(part)
    return UNKNOWN


EXPRESSIONS: dict[type, Callable[[Frame, Any], Value]] = {
    ast.Constant: _constant,
    ast.Name: lambda frame, node: look_up(frame, node.id),
    ast.Attribute: lambda frame, node: frame.attribute(frame.evaluate(node.value), node.attr, node),
    ast.Call: evaluate_call,
    ast.Subscript: _subscript,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _either,
    ast.Compare: _comparison,
    ast.IfExp: _conditional,
    ast.Dict: _mapping,
    ast.JoinedStr: _formatted,
    ast.FormattedValue: _field,
    ast.NamedExpr: _named,
    ast.Lambda: lambda frame, node: Value((define_function(frame, node),)),
    ast.Await: lambda frame, node: frame.evaluate(node.value),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), _sequence),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), comprehension),
}
