"""Defines functions and classes, summarises a function, and applies a summary at a call."""

import ast

from wheelguard.behaviour.flow.acts import add_combinations, judge
from wheelguard.behaviour.flow.binding import Substitution, bind_arguments, parameter_bits
from wheelguard.behaviour.flow.commands import host_of
from wheelguard.behaviour.flow.contexts import AT_IMPORT, Callee
from wheelguard.behaviour.flow.frame import Call, Frame
from wheelguard.behaviour.flow.objects import Class, Context, Definition, Function, Instance, Scope
from wheelguard.behaviour.flow.summary import Act, Edge, Site, Summary
from wheelguard.behaviour.flow.values import (
    FIRST_PARAMETER_BIT,
    ORIGINS,
    UNKNOWN,
    WHOLE,
    Value,
    join,
    opaque,
    words,
)
from wheelguard.model.behaviour import Ability

_MOST_ATTRIBUTES = 100


def define_function(frame: Frame, node: Definition) -> Function:
    """Default values are computed here, where the definition stands."""
    given = node.args
    positional = [each.arg for each in (*given.posonlyargs, *given.args)]
    names = positional + [each.arg for each in given.kwonlyargs]
    names += [stars + each.arg for stars, each in (("*", given.vararg), ("**", given.kwarg)) if each]
    written = zip(
        (*positional[len(positional) - len(given.defaults) :], *(each.arg for each in given.kwonlyargs)),
        (*given.defaults, *given.kw_defaults),
        strict=True,
    )
    defaults = {name: frame.evaluate(default) for name, default in written if default}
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
        node=node if frame.pinned else None,
        pinned=frame.pinned,
        closure=closure,
        owner=frame.owner,
        parameters=tuple(names),
        positional=len(positional),
        defaults=defaults,
        first_bit=outer.first_bit + 2 * len(outer.parameters) if outer else FIRST_PARAMETER_BIT,
        by_hand=frame.by_hand,
    )
    if not frame.pinned:
        frame.program.trees.define(function, node)
    if frame.first_walk:
        (outer.nested if outer else frame.module.functions).append(function)
    return function


def walk_function(frame: Frame, function: Function, context: Context) -> None:
    node, known = frame.program.definition(function), dict(context)
    frame.pinned, frame.at_import = function.pinned, AT_IMPORT in context
    if frame.first_walk:
        function.nested.clear()
    frame.program.fuel -= 10 + len(function.parameters)
    function.symbols = function.symbols or "".join(frame.program.symbol() for _ in function.parameters)
    for index, name in enumerate(function.parameters):
        given = known.get(index) or function.defaults.get(name, UNKNOWN).with_texts(())
        refs = given.refs
        if index == 0 and not refs and function.owner and function.kind != "static":
            refs = (function.owner if function.kind == "class" else Instance(function.owner),)
        texts = given.texts or (function.symbols[index],)
        taint = parameter_bits(function, index) | given.taint & ORIGINS
        frame.scope.names[name.lstrip("*")] = Value(
            refs, texts, taint, given.items, given.keys, given.ordered, given.number, given.weight
        )
    if isinstance(node, ast.Lambda):
        frame.summary.returns = frame.evaluate(node.body)
    else:
        frame.run(node.body)
    if frame.summary.open_acts and not context:
        _try_defaults(frame, function)


def _try_defaults(frame: Frame, function: Function) -> None:
    """Callers outside the wheel get the default values."""
    if any(default.texts for default in function.defaults.values()):
        values = [function.defaults.get(name, UNKNOWN) for name in function.parameters]
        fill = Substitution(function, values, inside=False)
        for key, act in frame.summary.open_acts.items():
            filled = act._replace(target=fill(act.target), data=fill(act.data))
            found = add_combinations(frame, filled, words(filled.target))
            frame.summary.open_acts[key] = act._replace(recorded=act.recorded | found)


def _is_inside(scope: Scope | None, closure: Scope) -> bool:
    while scope is not None and scope is not closure:
        scope = scope.parent
    return scope is closure


def call_function(frame: Frame, function: Function, call: Call) -> Value:
    summary, fill = apply_summary(frame, function, call)
    if fill is None:
        return opaque(call.taint)
    return fill(summary.returns) if summary.returns else UNKNOWN


def apply_summary(frame: Frame, function: Function, call: Call) -> tuple[Summary, Substitution | None]:
    """Adds what the callee does to the caller. There is no substitution for an unfinished summary."""
    caller, site = frame.summary, frame.site(call.node)
    frame.program.fuel -= 4 + len(function.parameters)
    frame.program.check_fuel()
    values = bind_arguments(function, call)
    summary = _summary_for(frame, function, values)
    caller.edges.append(Edge(site, summary, summary.done, _host_passed(call)))
    caller.acts = caller.acts or summary.acts
    if not summary.done:
        return summary, None
    if summary.general:
        _lift_uses(caller, site, summary, summary.general)

    nested = function.first_bit > FIRST_PARAMETER_BIT
    fill = Substitution(function, values, inside=nested and _is_inside(frame.scope, function.closure))
    if frame.function:
        _inherit_interests(caller, summary, fill, values)
    for origin, place in summary.sources.items():
        if summary.returns and summary.returns.taint & origin:
            caller.sources.setdefault(origin, place)
            caller.host = summary.host or caller.host
    for act in list(summary.open_acts.values()):
        judge(frame, Act(act.kind, fill(act.target), fill(act.data), (site, *act.chain), act.recorded))
    return summary, fill


def _summary_for(frame: Frame, function: Function, values: list[Value]) -> Summary:
    program = frame.program
    summary = general = program.summary(function)
    # Knowing one argument, such as a module, can make another worth knowing, such as a name in it.
    for _ in range(2):
        context = Callee(program, function, summary, frame.at_import).context(values) if summary.done else ()
        if context and (special := program.summary(function, context)) is not general:
            summary, special.general = special, general
        if not (context and summary.named & ~general.named):
            break
    return summary


def _inherit_interests(caller: Summary, callee: Summary, fill: Substitution, values: list[Value]) -> None:
    """What the callee does with a parameter, the caller does with whatever it passed there."""
    if callee.called or callee.named or callee.read:
        caller.called |= fill.taint(callee.called)
        caller.named |= fill.taint(callee.named)
        caller.read |= fill.taint(callee.read)
    inspected = fill.taint(callee.inspected & WHOLE)
    if inspected > ORIGINS:
        caller.inspected |= inspected
        if len(caller.attributes) < _MOST_ATTRIBUTES:
            caller.attributes |= callee.attributes
    if not caller.passes_objects:
        objects = (isinstance(ref, Instance | Class) for value in values for ref in value.refs)
        caller.passes_objects = callee.passes_objects or (
            bool(callee.called | callee.inspected) and any(objects)
        )


def _host_passed(call: Call) -> str:
    for value in (*call.arguments, *call.keywords.values()):
        for text in value.texts:
            if "://" in text[:12]:
                return host_of(text)
    return ""


def _lift_uses(caller: Summary, site: Site, special: Summary, general: Summary) -> None:
    """What a function does only with these arguments is the caller's doing."""
    for key, use in list(special.uses.items()):
        known = key in general.uses and general.uses[key].settled
        if use.settled and (not known or use.ability is Ability.DECODE_EXECUTE):
            caller.add(use._replace(chain=(site, *use.chain)))


def give_back(frame: Frame, value: Value) -> None:
    returns = frame.summary.returns
    frame.summary.returns = value if returns is None else join(returns, value)
