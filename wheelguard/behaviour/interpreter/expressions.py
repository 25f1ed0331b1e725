"""The value of each kind of expression, and the conditions that are fixed at import."""

import ast
import hashlib
from collections.abc import Callable
from enum import IntEnum, auto
from typing import Any, NoReturn

from wheelguard.behaviour.budget import Budget, UnreadableError
from wheelguard.behaviour.interpreter.attributes import item
from wheelguard.behaviour.interpreter.calls import evaluate_call
from wheelguard.behaviour.interpreter.definitions import define_function, give_back
from wheelguard.behaviour.interpreter.folding import is_masking, joined, sliced
from wheelguard.behaviour.interpreter.frame import Frame, Located
from wheelguard.behaviour.interpreter.libraries import library
from wheelguard.behaviour.interpreter.objects import Class, NameTable
from wheelguard.behaviour.interpreter.summaries import Use
from wheelguard.behaviour.interpreter.values import (
    CONTENT,
    DECODED,
    ENVIRONMENT,
    ORIGINS,
    SUSPECT,
    UNKNOWN,
    WHOLE,
    Value,
    collection,
    contents,
    element,
    join,
    join_all,
    opaque,
    taint_of,
)
from wheelguard.behaviour.tables import patterns
from wheelguard.behaviour.tables.patterns import SECRET_PREFIX, classify_literal

# The value of `__name__ == "__main__"`. Joined with any other value it is no longer equal to this.
_IS_MAIN = Value(("__main__",), ("False",))
_TYPE_CHECKING = library("typing.TYPE_CHECKING")
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
_SHORTEST_ADDRESS = len("1.1.1.1")
_SMALL_NUMBERS = [Value(number=number) for number in range(256)]


class Truth(IntEnum):
    """Of two that are joined by `and`, the first here wins. MAIN is true only when run as a script."""

    FALSE = auto()
    MAIN = auto()
    EITHER = auto()
    NOT_MAIN = auto()
    TRUE = auto()


# Looking a member up in its enumeration is slow.
_EITHER = Truth.EITHER
_OPPOSITE = dict(zip(Truth, reversed(Truth), strict=True))
_SAME = {each: each for each in Truth}


def decide(frame: Frame, test: ast.expr) -> Truth:
    """Which way a condition goes at import. It is evaluated too, since it may hold calls."""
    if isinstance(test, ast.Constant):
        return Truth.TRUE if test.value else Truth.FALSE
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _OPPOSITE[decide(frame, test.operand)]
    if isinstance(test, ast.BoolOp):
        return _combined(frame, test)
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        return _compared(frame, frame.evaluate(test.left), test.ops[0], frame.evaluate(test.comparators[0]))
    value = frame.evaluate(test)
    own_flag = isinstance(test, ast.Name) and test.id == "TYPE_CHECKING" and value.number == 0
    if own_flag or value == _TYPE_CHECKING:
        return Truth.FALSE
    return Truth.MAIN if value == _IS_MAIN else _EITHER


def _combined(frame: Frame, test: ast.BoolOp) -> Truth:
    # `a or b` is `not (not a and not b)`.
    flip = _OPPOSITE if isinstance(test.op, ast.Or) else _SAME
    result = Truth.TRUE
    for operand in test.values:
        result = min(result, flip[decide(frame, operand)])
        if result in (Truth.FALSE, Truth.MAIN):
            break
    return flip[result]


def _compared(frame: Frame, left: Value, operator: ast.cmpop, right: Value) -> Truth:
    if isinstance(operator, (ast.In, ast.NotIn)) and right.items and len(right.items) == 1:
        right = right.items[0]
    elif not isinstance(operator, (ast.Eq, ast.NotEq)):
        return _EITHER
    if {left.texts, right.texts} != {(frame.module.name,), ("__main__",)}:
        return _EITHER
    return Truth.MAIN if isinstance(operator, (ast.Eq, ast.In)) else Truth.NOT_MAIN


def _comprehension(frame: Frame, node: Comprehension) -> Value:
    first = frame.evaluate(node.generators[0].iter)
    outer, journal = frame.scope, frame.journal
    frame.scope, frame.journal = NameTable(parent=outer), None
    try:
        if isinstance(node, (ast.ListComp, ast.GeneratorExp)) and _may_decode(node):
            frame.summary.named |= first.taint
            codes = _codes(first)
            made = frame.evaluate_for_each(node.generators[0].target, codes or [element(first)], node.elt)
            hides = first.items or first.constant or is_masking(node.elt)
            return collection(made, ordered=bool(codes)).tainted(frame.source(DECODED, node) if hides else 0)
        for index, clause in enumerate(node.generators):
            each = element(frame.evaluate(clause.iter) if index else first)
            if each.taint and any(keeps_own_variables(frame, test) for test in clause.ifs):
                each = without_environment(each)
            frame.assign(clause.target, each)
            for test in clause.ifs:
                frame.evaluate(test)
        return _collected(frame, node)
    finally:
        frame.scope, frame.journal = outer, journal


def _collected(frame: Frame, node: Comprehension) -> Value:
    """What a comprehension makes, once its variables are bound."""
    if isinstance(node, ast.DictComp):
        key = frame.evaluate(node.key)
        # `{**each for ...}` has no value.
        key, value = (key, frame.evaluate(node.value)) if node.value else (element(key), contents(key))
        return collection([value], keys=[key], ordered=False)
    if isinstance(node.elt, ast.Starred):
        return collection([element(frame.evaluate(node.elt.value))], ordered=False)
    return collection([frame.evaluate(node.elt)], ordered=False)


def _may_decode(node: ast.ListComp | ast.GeneratorExp) -> bool:
    """Whether it maps character codes one by one, as in `chr(code ^ 7) for code in data`."""
    maps_codes = _is_character_code(node.elt) or is_masking(node.elt)
    return maps_codes and len(node.generators) == 1 and not node.generators[0].ifs


def _codes(given: Value) -> list[Value]:
    if given.ordered and given.keys is None:
        return list(given.items or ())
    text = given.constant or ""
    if len(text) > Budget.UNROLLED:
        return []
    # Bytes and text are kept alike, so each element is both a character and its code.
    return [Value((), (each,), given.taint, number=ord(each)) for each in text]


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
    return Value(value.refs, value.texts, value.taint & (~WHOLE | ORIGINS) & ~ENVIRONMENT)


def _literal(frame: Frame, text: str, node: Located) -> Value:
    may_matter = len(text) >= patterns.LONG_LITERAL or (len(text) >= _SHORTEST_ADDRESS and "." in text)
    if not (may_matter and (found := classify_literal(text))):
        return Value((), (text,))
    ability, label = found
    identity = label or hashlib.sha256("".join(text.split()).encode(errors="replace")).hexdigest()
    frame.summary.add(Use(ability, label, (frame.site(node),), source=frame.pinned, identity=identity))
    return Value((), (text,), SUSPECT)


def _constant(frame: Frame, node: ast.Constant) -> Value:
    value = node.value
    if isinstance(value, str):
        return _literal(frame, value, node)
    if value is None:
        return UNKNOWN
    if isinstance(value, bytes):
        return _literal(frame, value.decode("latin-1"), node)
    if isinstance(value, int) and value < Budget.NUMBER:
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


def _binary(frame: Frame, node: ast.BinOp) -> Value:
    # A long sum leans left, and is read without recursion.
    steps = [node]
    while isinstance(steps[-1].left, ast.BinOp):
        steps.append(steps[-1].left)
    value = frame.evaluate(steps[-1].left)
    for step in reversed(steps):
        value = frame.combine(value, step.op, frame.evaluate(step.right))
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
            stops = (Truth.MAIN,) if isinstance(node.op, ast.And) else (Truth.NOT_MAIN,)
            if decide(frame, operand) in stops:
                return UNKNOWN
        else:
            values.append(frame.evaluate(operand))
    return join_all([*values, frame.evaluate(node.values[-1])])


def _conditional(frame: Frame, node: ast.IfExp) -> Value:
    outcome = decide(frame, node.test)
    if outcome is Truth.EITHER:
        return join(frame.evaluate(node.body), frame.evaluate(node.orelse))
    return frame.evaluate(node.body if outcome in (Truth.TRUE, Truth.NOT_MAIN) else node.orelse)


def _subscript(frame: Frame, node: ast.Subscript) -> Value:
    owner = frame.evaluate(node.value)
    if not isinstance(node.slice, ast.Slice):
        key = frame.evaluate(node.slice)
        if owner.items is None and owner.refs and isinstance(owner.refs[0], Class):
            return owner  # As in `class Child(Base[int])`.
        is_word = owner.items is None and not owner.refs and owner.constant and "/" not in owner.constant
        if is_word and key.number is not None:
            return sliced(owner, slice(key.number, key.number + 1 or None))
        return item(frame, owner, key, node)
    bounds = (node.slice.lower, node.slice.upper, node.slice.step)
    parts = [frame.evaluate(bound) if bound else None for bound in bounds]
    numbers = [part.number if part else None for part in parts]
    known = all(part is None or part.number is not None for part in parts) and numbers[2] != 0
    value = sliced(owner, slice(*numbers) if known else None)
    if numbers[2] == -1:
        frame.summary.named |= owner.taint
        if owner.constant or any(text.startswith(CONTENT) for text in owner.texts):
            return value.tainted(frame.source(DECODED, node))
    return value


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


def unknown_syntax(frame: Frame, node: ast.AST | None) -> NoReturn:
    """Refuses the file for a node that a later Python added, or a part that it made optional."""
    raise UnreadableError(
        f"it uses syntax that is newer than this wheelguard ({type(node).__name__})",
        getattr(node, "lineno", None),
        "Upgrade wheelguard, or read the file and approve it.",
    )


def _parts(frame: Frame, node: ast.expr) -> Value:
    """A kind that does no more than evaluate what it holds."""
    parts = [frame.evaluate(part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    return opaque(taint_of(parts))


def _comparison(frame: Frame, node: ast.Compare) -> Value:
    if len(node.ops) == 1:
        return _IS_MAIN if decide(frame, node) is Truth.MAIN else UNKNOWN
    _parts(frame, node)
    return UNKNOWN


EXPRESSIONS: dict[type, Callable[[Frame, Any], Value]] = {
    ast.Constant: _constant,
    ast.Name: lambda frame, node: frame.look_up(node.id),
    ast.Attribute: lambda frame, node: frame.attribute(frame.evaluate(node.value), node.attr, node),
    ast.Call: evaluate_call,
    ast.Subscript: _subscript,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _either,
    ast.Compare: _comparison,
    ast.IfExp: _conditional,
    ast.Dict: _mapping,
    ast.JoinedStr: lambda frame, node: joined([frame.evaluate(part) for part in node.values]),
    ast.FormattedValue: _field,
    ast.NamedExpr: _named,
    ast.Lambda: lambda frame, node: Value((define_function(frame, node),)),
    ast.Await: lambda frame, node: frame.evaluate(node.value),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), _sequence),
    **dict.fromkeys((ast.Starred, ast.Slice), _parts),
    **{getattr(ast, name): _parts for name in ("TemplateStr", "Interpolation") if hasattr(ast, name)},
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), _comprehension),
}
