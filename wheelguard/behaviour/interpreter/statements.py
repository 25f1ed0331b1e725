"""The effect of each kind of statement. Every branch that may run is walked, and the results are joined."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.attributes import class_attribute, set_attribute
from wheelguard.behaviour.interpreter.calls import define_class
from wheelguard.behaviour.interpreter.definitions import define_function, give_back
from wheelguard.behaviour.interpreter.expressions import (
    Truth,
    decide,
    keeps_own_variables,
    without_environment,
)
from wheelguard.behaviour.interpreter.folding import combine
from wheelguard.behaviour.interpreter.frame import Bindings, Call, Frame
from wheelguard.behaviour.interpreter.libraries import BUILTINS, exported_by, library
from wheelguard.behaviour.interpreter.methods import change_in_place, with_entry
from wheelguard.behaviour.interpreter.objects import Function, Imported, Instance, ModuleName, Namespace
from wheelguard.behaviour.interpreter.values import (
    HOLE,
    ORIGINS,
    UNKNOWN,
    Value,
    collection,
    doubted,
    element,
    held,
    join,
    of_a_part,
    opaque,
    retainted,
)
from wheelguard.behaviour.module_map import absolute_name

_LEAVES = (ast.Name, ast.Constant)
_HAS_TYPE_PARAMETERS = hasattr(ast, "TypeVar")
_METHOD_KINDS: dict[object, Any] = {
    "builtins.staticmethod": "static",
    "builtins.classmethod": "class",
    "builtins.property": "property",
    "functools.cached_property": "property",
}
_IMPLICIT_KINDS: dict[str, Any] = {
    "__init_subclass__": "class",
    "__class_getitem__": "class",
    "__new__": "static",
}


def _module(frame: Frame, dotted: str) -> Value:
    if frame.module.alone and frame.program.own_module(dotted):
        return library(dotted)
    return frame.program.module_value(dotted)


def _keep_import(frame: Frame, node: ast.stmt) -> None:
    if frame.scope is frame.module.scope and frame.module.path not in frame.program.unchanged:
        frame.module.imports.append(node)


def _import_modules(frame: Frame, node: ast.Import) -> None:
    _keep_import(frame, node)
    for alias in node.names:
        frame.note_import(alias.name, node)
        bound = alias.name if alias.asname else alias.name.partition(".")[0]
        frame.bind(alias.asname or bound, _module(frame, bound))


def _import_from(frame: Frame, node: ast.ImportFrom) -> None:
    _keep_import(frame, node)
    dotted = absolute_name(frame.module.package, node.module or "", node.level)
    frame.note_import(dotted, node)
    module = _module(frame, dotted)
    origin = module.refs[0]
    for alias in node.names:
        if not isinstance(origin, ModuleName):
            for name in exported_by(str(origin)) if alias.name == "*" else [alias.name]:
                frame.bind(alias.asname or name, frame.attribute(module, name, node))
        elif alias.name == "*":
            frame.program.import_star(frame.module, origin.name)
        else:
            frame.note_import(f"{origin.name}.{alias.name}", node)
            frame.bind(alias.asname or alias.name, Imported(origin.name, alias.name))


def assign(frame: Frame, target: ast.expr, value: Value) -> None:
    """Binds a name, or stores into an attribute, an item or each part of a tuple."""
    if isinstance(target, ast.Name):
        if not value.refs and value.items is None and value.number is None and len(value.texts) < 2:
            # An unknown gets a symbol, so that two uses of one path can be told to be the same.
            text = value.texts[0] if value.texts else HOLE
            if HOLE in text:
                value = Value((), (text.replace(HOLE, frame.program.symbol(), 1),), value.taint)
        frame.bind(target.id, value)
    elif isinstance(target, (ast.Tuple, ast.List)):
        exact = value.items if value.keys is None and len(value.items or ()) == len(target.elts) else None
        parts = exact if exact and value.ordered else [_any_part(value)] * len(target.elts)
        for each, part in zip(target.elts, parts, strict=True):
            assign(frame, each, part)
    elif isinstance(target, ast.Starred):
        assign(frame, target.value, value)
    elif isinstance(target, ast.Attribute):
        _assign_attribute(frame, target, value)
    elif isinstance(target, ast.Subscript):
        owner, key = frame.evaluate(target.value), frame.evaluate(target.slice)
        if Namespace(ModuleName(frame.module.name)) in owner.refs and key.constant:
            frame.store(frame.module.scope, key.constant, value)
        change_in_place(frame, target.value, lambda holder: with_entry(holder, key, value))


def _any_part(value: Value) -> Value:
    """`reader, writer = await open_connection(...)` gives two parts of one library object."""
    if value.items is None and value.refs and isinstance(value.refs[0], str):
        return value
    return element(value) if value.items is not None else opaque(of_a_part(value.taint))


def _assign_attribute(frame: Frame, target: ast.Attribute, value: Value) -> None:
    owner = frame.evaluate(target.value)
    if not (value.texts or value.refs or value.items is not None):
        value = Value((), (frame.program.symbol(),), value.taint)
    if value.taint & ORIGINS and _is_one_object(frame, target.value, owner):
        # The other objects of its class only may be this one.
        set_attribute(frame, owner, target.attr, retainted(value, doubted))
        field = collection([value], keys=[Value(texts=(f".{target.attr}",))], ordered=False)
        change_in_place(frame, target.value, lambda holder: join(holder, field.with_refs(holder.refs)))
        return
    set_attribute(frame, owner, target.attr, value)
    # A field of the wheel's own class keeps its origins apart from the other fields'.
    taint = value.taint & ~ORIGINS if owner.refs and not isinstance(owner.refs[0], str) else value.taint
    if taint & ~owner.taint and isinstance(target.value, ast.Name) and (owner.texts or owner.taint):
        change_in_place(frame, target.value, lambda holder: holder.tainted(held(taint)))


def _is_one_object(frame: Frame, holder: ast.expr, owner: Value) -> bool:
    """Whether it is a local variable, and no parameter, that holds an object of the wheel's class."""
    if not (frame.function and isinstance(holder, ast.Name) and holder.id in frame.scope.names):
        return False
    is_instance = bool(owner.refs) and all(isinstance(ref, Instance) for ref in owner.refs)
    return is_instance and holder.id not in frame.function.parameters


def _assignment(frame: Frame, node: ast.Assign) -> None:
    value = frame.evaluate(node.value)
    for target in node.targets:
        assign(frame, target, value)


def _annotated(frame: Frame, node: ast.AnnAssign) -> None:
    if frame.owner and isinstance(node.target, ast.Name):
        frame.owner.annotated.append(node.target.id)
    if node.value:
        assign(frame, node.target, frame.evaluate(node.value))
    if frame.function is None:
        _annotation(frame, node.annotation)


def _annotation(frame: Frame, node: ast.expr | None) -> None:
    """An annotation is an expression like any other, but only one with a call can do anything."""
    if node and _holds_call(node):
        frame.evaluate(node)


def _holds_call(node: ast.expr) -> bool:
    parts: list[Any] = [node]
    for part in parts:
        if (kind := type(part)) in _LEAVES:
            continue
        if kind is ast.Subscript:
            parts += (part.value, part.slice)
        elif kind is ast.Attribute:
            parts.append(part.value)
        elif kind is ast.BinOp:
            parts += (part.left, part.right)
        elif kind in (ast.Tuple, ast.List):
            parts += part.elts
        else:
            return True
    return False


def _augmented(frame: Frame, node: ast.AugAssign) -> None:
    assign(frame, node.target, combine(frame.evaluate(node.target), node.op, frame.evaluate(node.value)))


def _expression(frame: Frame, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):
        frame.evaluate(node.value)


def _branch(frame: Frame, body: Sequence[ast.stmt]) -> Bindings:
    if not body:
        return {}
    outer = frame.enter_branch()
    frame.run(body)
    return frame.leave_branch(outer)


def _if(frame: Frame, node: ast.If) -> None:
    outcome = decide(frame, node.test)
    if outcome is Truth.EITHER:
        frame.merge([_branch(frame, node.body), _branch(frame, node.orelse)])
        return
    taken, other = (
        (node.body, node.orelse) if outcome in (Truth.TRUE, Truth.NOT_MAIN) else (node.orelse, node.body)
    )
    if outcome in (Truth.MAIN, Truth.NOT_MAIN) and frame.module.path not in frame.program.unchanged:
        with frame.program.seeing(Budget.MAIN_HORIZON):
            _branch(replace(frame, summary=frame.module.main, by_hand=True, at_import=False), other)
    frame.run(taken)


def _loop(frame: Frame, node: ast.For | ast.AsyncFor | ast.While) -> None:
    # A second round carries back to the top of the body what the first one downloaded or decoded.
    for _ in range(2):
        origins = len(frame.summary.sources)
        outer = frame.enter_branch()
        if isinstance(node, ast.While):
            frame.evaluate(node.test)
        else:
            assign(frame, node.target, _loop_element(frame, node))
        frame.run(node.body)
        frame.merge([frame.leave_branch(outer), {}])
        if len(frame.summary.sources) == origins:
            break
    frame.merge([_branch(frame, node.orelse), {}])


def _loop_element(frame: Frame, node: ast.For | ast.AsyncFor) -> Value:
    each = element(frame.evaluate(node.iter))
    only = node.body[0]
    if each.taint and len(node.body) == 1 and isinstance(only, ast.If) and not only.orelse:
        return without_environment(each) if keeps_own_variables(frame, only.test) else each
    return each


def _try(frame: Frame, node: ast.Try | ast.TryStar) -> None:
    frame.merge([_branch(frame, [*node.body, *node.orelse]), {}])
    handled: list[Bindings] = [{}]
    for handler in node.handlers:
        outer = frame.enter_branch()
        if handler.type:
            frame.evaluate(handler.type)
        if handler.name:
            frame.bind(handler.name, UNKNOWN)
        frame.run(handler.body)
        handled.append(frame.leave_branch(outer))
    frame.merge(handled)
    frame.run(node.finalbody)


def _with(frame: Frame, node: ast.With | ast.AsyncWith) -> None:
    prefix = "__a" if isinstance(node, ast.AsyncWith) else "__"
    for entry in node.items:
        value = manager = frame.evaluate(entry.context_expr)
        for ref in (each for each in manager.refs if isinstance(each, Instance)):
            for name in ("enter__", "exit__"):
                if method := class_attribute(frame, ref.owner.lineage, ref, prefix + name, manager):
                    result = frame.call(method, Call(entry.context_expr))
                    value = join(value, result) if name == "enter__" else value
        if entry.optional_vars:
            bound = value if value.items is None or value.keys else value.with_texts(value.texts)
            assign(frame, entry.optional_vars, bound)
    frame.run(node.body)


def _match(frame: Frame, node: ast.Match) -> None:
    subject = frame.evaluate(node.subject)
    branches: list[Bindings] = [{}]
    for case in node.cases:
        outer = frame.enter_branch()
        for pattern in ast.walk(case.pattern):
            if isinstance(pattern, (ast.MatchAs, ast.MatchStar)) and pattern.name:
                frame.bind(pattern.name, subject if pattern is case.pattern else element(subject))
        if case.guard:
            frame.evaluate(case.guard)
        frame.run(case.body)
        branches.append(frame.leave_branch(outer))
    frame.merge(branches)


def _decorated(
    frame: Frame, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, value: Value
) -> Value:
    """The definition, or whatever function a decorator puts in its place."""
    defined = value.refs[0]
    if _HAS_TYPE_PARAMETERS:
        _type_parameters(frame, node)
    for expression in reversed(node.decorator_list):
        decorator = frame.evaluate(expression)
        match expression:
            case ast.Call(ast.Attribute(attr="option")) if isinstance(defined, Function):
                defined.takes_flags = True
        if isinstance(defined, Function) and decorator.refs and decorator.refs[0] in _METHOD_KINDS:
            defined.kind = _METHOD_KINDS[decorator.refs[0]]
        elif (result := frame.call(decorator, Call(expression, [value]))).refs:
            kept = tuple(ref for ref in result.refs if not _awaits_a_function(frame, ref, decorator))
            value = Value(join(value, Value(kept)).refs)
    return value


def _awaits_a_function(frame: Frame, returned: object, decorator: Value) -> bool:
    """Whether it is the `inner` of `return inner if function is None else inner(function)`."""
    outer = decorator.refs[0] if decorator.refs else None
    if not (isinstance(outer, Function) and isinstance(returned, Function) and () in outer.summaries):
        return False
    is_optional = bool(outer.positional) and outer.defaults.get(outer.parameters[0]) is UNKNOWN
    if not (is_optional and returned.name.rpartition(".")[0] == outer.name and returned.positional == 1):
        return False
    called = (frame.program.function_of(edge.callee) for edge in outer.summaries[()].edges if edge.arguments)
    return any(each and each.name == returned.name for each in called)


def _function(frame: Frame, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    function = define_function(frame, node)
    function.kind = _IMPLICIT_KINDS.get(node.name, "plain")
    given = node.args
    for parameter in (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg):
        if parameter and parameter.annotation and type(parameter.annotation) not in _LEAVES:
            _annotation(frame, parameter.annotation)
    _annotation(frame, node.returns)
    frame.bind(node.name, _decorated(frame, node, Value((function,))))


def _outer_names(frame: Frame, node: ast.Global | ast.Nonlocal) -> None:
    for name in node.names:
        scope = frame.scope.parent
        while scope and scope.parent and (isinstance(node, ast.Global) or name not in scope.names):
            scope = scope.parent
        if scope:
            frame.outer_names[name] = scope


def _delete(frame: Frame, node: ast.Delete) -> None:
    for target in node.targets:
        # The name is kept for the functions that ran before, unless deleting it uncovers a builtin.
        if not isinstance(target, ast.Name):
            frame.evaluate(target)
        elif target.id in BUILTINS:
            frame.scope.names.pop(target.id, None)


def _parts(frame: Frame, node: ast.stmt) -> None:
    """A kind that does no more than evaluate what it holds."""
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.expr):
            frame.evaluate(part)


def _type_parameters(frame: Frame, node: ast.stmt) -> None:
    """A bound or a default runs when anything looks at it, so it counts as running now."""
    for parameter in getattr(node, "type_params", ()):
        for name in ("bound", "default_value"):
            _annotation(frame, getattr(parameter, name, None))


def _type_alias(frame: Frame, node: Any) -> None:
    _type_parameters(frame, node)
    assign(frame, node.name, frame.evaluate(node.value))


STATEMENTS: dict[type, Callable[[Frame, Any], None]] = {
    ast.Assign: _assignment,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Expr: _expression,
    ast.If: _if,
    ast.Match: _match,
    ast.Delete: _delete,
    ast.Import: _import_modules,
    ast.ImportFrom: _import_from,
    ast.Return: lambda frame, node: give_back(frame, frame.evaluate(node.value)) if node.value else None,
    ast.ClassDef: lambda frame, node: frame.bind(
        node.name, _decorated(frame, node, define_class(frame, node))
    ),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), _loop),
    **dict.fromkeys((ast.Try, ast.TryStar), _try),
    **dict.fromkeys((ast.With, ast.AsyncWith), _with),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), _function),
    **dict.fromkeys((ast.Global, ast.Nonlocal), _outer_names),
    **dict.fromkeys((ast.Pass, ast.Break, ast.Continue, ast.Raise, ast.Assert), _parts),
    **({ast.TypeAlias: _type_alias} if hasattr(ast, "TypeAlias") else {}),
}
