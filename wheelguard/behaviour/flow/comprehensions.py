"""Comprehensions, and the filters in loops that keep only a program's own environment variables."""

import ast

from wheelguard.behaviour.flow.frame import Frame
from wheelguard.behaviour.flow.objects import Scope
from wheelguard.behaviour.flow.values import ENVIRONMENT, ORIGINS, WHOLE, Value, collection, element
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
            if codes := _codes(first, node):
                return collection([_apply(frame, node, code) for code in codes])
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


def _may_decode(node: ast.ListComp | ast.GeneratorExp) -> bool:
    """Whether it maps character codes one by one, as in `chr(code ^ 7) for code in data`."""
    made = node.elt
    is_chr = isinstance(made, ast.Call) and isinstance(made.func, ast.Name) and made.func.id == "chr"
    is_xor = isinstance(made, ast.BinOp) and isinstance(made.op, ast.BitXor)
    return (is_chr or is_xor) and len(node.generators) == 1 and not node.generators[0].ifs


def _codes(given: Value, node: ast.ListComp | ast.GeneratorExp) -> list[Value]:
    if given.ordered and given.keys is None:
        return list(given.items or ())
    # Bytes and text are kept alike, so each element is both a character and its code.
    text = given.constant or ""
    return [
        Value((), (each,), given.taint, number=ord(each))
        for each in text[: _MOST_UNROLLED * (len(text) <= _MOST_UNROLLED)]
    ]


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
