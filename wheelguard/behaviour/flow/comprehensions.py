"""Comprehensions, and the filters in loops that keep only a program's own environment variables."""

import ast

from wheelguard.behaviour.flow.frame import Frame
from wheelguard.behaviour.flow.objects import Scope
from wheelguard.behaviour.flow.values import DECODED, ENVIRONMENT, ORIGINS, WHOLE, Value, collection, element
from wheelguard.behaviour.tables.patterns import SECRET_PREFIX

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
_MOST_UNROLLED = 256


def comprehension(frame: Frame, node: Comprehension) -> Value:
    first = frame.evaluate(node.generators[0].iter)
    outer, journal = frame.scope, frame.journal
    frame.scope, frame.journal = Scope(parent=outer), None
    try:
        if isinstance(node, ast.ListComp | ast.GeneratorExp) and _may_decode(node):
            frame.summary.named |= first.taint
            codes = _codes(first)
            made = [_apply(frame, node, code) for code in codes or [element(first)]]
            hides = first.items or first.constant or is_masking(node.elt)
            return collection(made, ordered=bool(codes)).tainted(frame.source(DECODED, node) if hides else 0)
        for index, clause in enumerate(node.generators):
            each = element(frame.evaluate(clause.iter) if index else first)
            if each.taint and any(keeps_own_variables(frame, test) for test in clause.ifs):
                each = without_environment(each)
            frame.assign(clause.target, each)
            for test in clause.ifs:
                frame.evaluate(test)
        if isinstance(node, ast.DictComp):
            return collection([frame.evaluate(node.value)], keys=[frame.evaluate(node.key)], ordered=False)
        return collection([frame.evaluate(node.elt)], ordered=False)
    finally:
        frame.scope, frame.journal = outer, journal


def is_masking(node: ast.expr) -> bool:
    """Whether it is an exclusive or, or shifts a character, as in `ord(letter) - 1`."""
    if not isinstance(node, ast.BinOp):
        return False
    left = node.left
    if isinstance(left, ast.Call) and isinstance(left.func, ast.Name) and left.func.id == "ord":
        return isinstance(node.op, ast.BitXor) or not any(
            isinstance(each, ast.Constant) for each in left.args
        )
    return isinstance(node.op, ast.BitXor) or is_masking(left)


def _may_decode(node: ast.ListComp | ast.GeneratorExp) -> bool:
    """Whether it maps character codes one by one, as in `chr(code ^ 7) for code in data`."""
    made = node.elt
    is_chr = isinstance(made, ast.Call) and isinstance(made.func, ast.Name) and made.func.id == "chr"
    return (is_chr or is_masking(made)) and len(node.generators) == 1 and not node.generators[0].ifs


def _codes(given: Value) -> list[Value]:
    if given.ordered and given.keys is None:
        return list(given.items or ())
    text = given.constant or ""
    if len(text) > _MOST_UNROLLED:
        return []
    # Bytes and text are kept alike, so each element is both a character and its code.
    return [Value((), (each,), given.taint, number=ord(each)) for each in text]


def _apply(frame: Frame, node: ast.ListComp | ast.GeneratorExp, code: Value) -> Value:
    frame.program.check_fuel()
    frame.assign(node.generators[0].target, code)
    return frame.evaluate(node.elt)


def keeps_own_variables(frame: Frame, test: ast.expr) -> bool:
    """Whether the test is like `name.startswith("MYAPP_")`."""
    if isinstance(test, ast.BoolOp):
        combine = any if isinstance(test.op, ast.And) else all
        return combine(keeps_own_variables(frame, part) for part in test.values)
    if not (isinstance(test, ast.Call) and isinstance(test.func, ast.Attribute) and len(test.args) == 1):
        return False
    if test.func.attr != "startswith":
        return False
    given = frame.evaluate(test.args[0])
    prefixes = [each.constant for each in given.items or (given,)]
    return all(prefix and len(prefix) > 2 and not SECRET_PREFIX.search(prefix) for prefix in prefixes)


def without_environment(value: Value) -> Value:
    return Value(value.refs, value.texts, value.taint & ~WHOLE | value.taint & ~ENVIRONMENT & ORIGINS)
