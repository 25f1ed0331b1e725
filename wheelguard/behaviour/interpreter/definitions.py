"""Defines a function, and walks it to make its summary."""

import ast
import operator
from functools import partial

from msgspec.structs import replace

from wheelguard.behaviour.interpreter.acts import add_combinations
from wheelguard.behaviour.interpreter.contexts import AT_IMPORT
from wheelguard.behaviour.interpreter.frame import Frame
from wheelguard.behaviour.interpreter.objects import Context, Function, Instance
from wheelguard.behaviour.interpreter.parameters import Substitution, parameter_bits
from wheelguard.behaviour.interpreter.refinement import is_refined
from wheelguard.behaviour.interpreter.values import (
    DERIVED,
    FIRST_PARAMETER_BIT,
    GROUP_BITS,
    ORIGINS,
    UNKNOWN,
    Value,
    doubted,
    join,
    retainted,
    words,
)
from wheelguard.behaviour.parsing import Definition


def _sign(frame: Frame, function: Function, given: ast.arguments) -> None:
    """Gives the function its parameters, and computes their default values."""
    if not (given.args or given.posonlyargs or given.kwonlyargs or given.vararg or given.kwarg):
        return
    names = [each.arg for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)]
    function.positional = len(names) - len(given.kwonlyargs)
    if written := (*given.defaults, *given.kw_defaults):
        pairs = zip(names[-len(written) :], written, strict=True)
        function.defaults = {name: frame.evaluate(default) for name, default in pairs if default}
    if given.vararg:
        names.append(f"*{given.vararg.arg}")
    if given.kwarg:
        names.append(f"**{given.kwarg.arg}")
    function.parameters = tuple(names)


def define_function(frame: Frame, node: Definition) -> Function:
    """The function that a `def` or `lambda` makes."""
    closure, outer = frame.scope, frame.function
    while closure.is_class and closure.parent:
        closure = closure.parent
    around = frame.owner or outer
    name = "<lambda>" if isinstance(node, ast.Lambda) else node.name
    function = Function(
        module=frame.module,
        name=f"{around.name}.{name}" if around else name,
        position=(node.lineno, node.col_offset),
        last_line=node.end_lineno or node.lineno,
        node=node if frame.pinned or isinstance(node, ast.Lambda) else None,
        pinned=frame.pinned,
        closure=closure,
        owner=frame.owner,
        first_bit=outer.first_bit + GROUP_BITS * len(outer.parameters) if outer else FIRST_PARAMETER_BIT,
        by_hand=frame.by_hand,
    )
    _sign(frame, function, node.args)
    if not function.node:
        frame.program.trees.define(frame.module.digest, node)
    if frame.first_walk:
        (outer.nested if outer else frame.module.functions).append(function)
    return function


def walk_function(frame: Frame, function: Function, node: Definition, context: Context) -> None:
    """Fills the frame's summary, from parameters of which only the context is known."""
    if not function.parameters:
        # An outline leaves most signatures out.
        _sign(frame, function, node.args)
    known = dict(context)
    frame.pinned, frame.at_import = function.pinned, AT_IMPORT in context
    if frame.first_walk:
        function.nested.clear()
    function.symbols = function.symbols or "".join(frame.program.symbol() for _ in function.parameters)
    for index, name in enumerate(function.parameters):
        given = known.get(index) or function.defaults.get(name, UNKNOWN)
        if index not in known and given is not UNKNOWN:
            given = given.with_texts(())
        refs = given.refs
        if index == 0 and not refs and function.owner and function.kind != "static":
            refs = (function.owner if function.kind == "class" else Instance(function.owner),)
        texts = given.texts or (function.symbols[index],)
        bits = parameter_bits(function, index)
        taint = bits | given.taint & ORIGINS
        if given.items and is_refined(context):
            # A part may also be something that the caller was given.
            given = retainted(given, partial(operator.or_, doubted(bits) & DERIVED))
        frame.scope.names[name.lstrip("*")] = replace(given, refs=refs, texts=texts, taint=taint)
    if isinstance(node, ast.Lambda):
        frame.summary.returns = frame.evaluate(node.body)
    else:
        frame.run(node.body)
    if frame.summary.open_acts and not context:
        _try_defaults(frame, function)


def _try_defaults(frame: Frame, function: Function) -> None:
    """Judges the open acts with the default values, which callers outside the wheel may leave as they are."""
    if any(default.texts for default in function.defaults.values()):
        values = [function.defaults.get(name, UNKNOWN) for name in function.parameters]
        fill = Substitution(function, values, inside=False)
        for key, act in frame.summary.open_acts.items():
            filled = act._replace(target=fill(act.target), data=fill(act.data))
            judged = add_combinations(frame, filled, words(filled.target))
            frame.summary.open_acts[key] = act._replace(recorded=judged.recorded, doubtful=judged.doubtful)


def give_back(frame: Frame, value: Value) -> None:
    """Adds to what the function may return."""
    returns = frame.summary.returns
    frame.summary.returns = value if returns is None else join(returns, value)
