"""Applies a function's summary to the arguments of a call."""

from functools import partial

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.acts import judge
from wheelguard.behaviour.interpreter.commands import host_of
from wheelguard.behaviour.interpreter.contexts import Callee
from wheelguard.behaviour.interpreter.frame import ANY_KEYWORD, Call, Frame
from wheelguard.behaviour.interpreter.objects import Class, Context, Function, Instance, NameTable
from wheelguard.behaviour.interpreter.parameters import Substitution, bind_arguments, parameter_bits
from wheelguard.behaviour.interpreter.refinement import is_refined, leaves_doubt, refined
from wheelguard.behaviour.interpreter.summaries import (
    ANY_ATTRIBUTE,
    CALLED,
    Act,
    CodeSite,
    CodeSummary,
    Edge,
)
from wheelguard.behaviour.interpreter.trails import passing
from wheelguard.behaviour.interpreter.values import (
    FIRST_PARAMETER_BIT,
    ORIGINS,
    SOURCED,
    SURE,
    UNKNOWN,
    WHOLE,
    Value,
    doubted,
    held,
    opaque,
    retainted,
    taint_of,
)
from wheelguard.model.behaviour import Ability


def _is_inside(scope: NameTable | None, closure: NameTable) -> bool:
    while scope is not None and scope is not closure:
        scope = scope.parent
    return scope is closure


def call_function(frame: Frame, function: Function, call: Call) -> Value:
    summary, fill = apply_summary(frame, function, call)
    if fill is None:
        # Nothing is known of a function that is too far off. One that calls itself mostly hands its data on.
        return opaque(doubted(call.taint) if summary.horizon < 0 else held(call.taint))
    if summary.returns is None:
        return UNKNOWN
    result = fill(summary.returns)
    return passing(result, frame.site(call.node)) if summary.returns.taint & SOURCED else result


def apply_summary(frame: Frame, function: Function, call: Call) -> tuple[CodeSummary, Substitution | None]:
    """Adds what the callee does to the caller. There is no substitution for an unfinished summary."""
    caller, site = frame.summary, frame.site(call.node)
    general = frame.program.summary_for_call(function)
    values = bind_arguments(function, call)
    summary, context = _summary_for(frame, function, general, values)
    if summary.done and taint_of(values) & ORIGINS & SURE:
        summary, values = _refine(frame, function, summary, context, values, site)
    keywords = (*call.keywords, ANY_KEYWORD) if call.spread else tuple(call.keywords)
    caller.edges.append(Edge(site, summary, summary.done, _host_passed(call), len(call.arguments), keywords))
    caller.acts = caller.acts or summary.acts
    if not summary.done:
        if frame.function is None:
            # The callee imports this module. Which of the two is read first must not change what is found.
            frame.program.put_off(frame.module.path, partial(apply_summary, frame, function, call))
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
        chain = (site, *act.chain)
        judge(frame, Act(act.kind, fill(act.target), fill(act.data), chain, act.recorded, act.doubtful))
    if summary.stores and _continues_construction(frame.function, function, values):
        caller.stores.update((name, fill(value)) for name, value in summary.stores.items())
    return summary, fill


def _continues_construction(caller: Function | None, callee: Function, values: list[Value]) -> bool:
    """Whether one constructor hands its object to another, as in `super().__init__(...)`."""
    if not (caller and values and caller.name.endswith(".__init__") and callee.name.endswith(".__init__")):
        return False
    return bool(values[0].taint & parameter_bits(caller, 0))


def _refine(
    frame: Frame,
    function: Function,
    summary: CodeSummary,
    context: Context,
    values: list[Value],
    site: CodeSite,
) -> tuple[CodeSummary, list[Value]]:
    """A summary that knows where the arguments' data is, if that matters, and what is left to fill in."""
    if leaves_doubt(summary, taint_of(values), Substitution(function, values, inside=False).taint):
        context = refined(context, values, site)
        if context in function.summaries or sum(map(is_refined, function.summaries)) < Budget.REFINEMENTS:
            general, special = summary.general or summary, frame.program.summary(function, context)
            if special.done and special is not general:
                special.general = general
                return special, [retainted(value, lambda taint: taint & ~ORIGINS) for value in values]
    return summary, values


def _summary_for(
    frame: Frame, function: Function, general: CodeSummary, values: list[Value]
) -> tuple[CodeSummary, Context]:
    program, summary = frame.program, general
    assumed: Context = ()
    # Knowing one argument, such as a module, can make another worth knowing, such as a name in it.
    for _ in range(2):
        context = Callee(program, function, summary, frame.at_import).context(values) if summary.done else ()
        if context and (special := program.summary(function, context)) is not general:
            summary, special.general, assumed = special, general, context
        if not (context and summary.named & ~general.named):
            break
    return summary, assumed


def _inherit_interests(
    caller: CodeSummary, callee: CodeSummary, fill: Substitution, values: list[Value]
) -> None:
    """What the callee does with a parameter, the caller does with whatever it passed there."""
    if callee.called or callee.named or callee.read:
        caller.called |= fill.taint(callee.called)
        caller.named |= fill.taint(callee.named)
        caller.read |= fill.taint(callee.read)
    inspected = fill.taint(callee.inspected & WHOLE)
    if inspected > ORIGINS:
        caller.inspected |= inspected
        passed = {bits: fill.taint(bits & ~CALLED) for bits in set(callee.attributes.values())}
        has_room = len(caller.attributes) < Budget.ATTRIBUTES
        for name, bits in list(callee.attributes.items()):
            if passed[bits] > ORIGINS:
                known = name if has_room or name in caller.attributes else ANY_ATTRIBUTE
                caller.use_attribute(passed[bits], known, bits & CALLED)
    if not caller.passes_objects:
        objects = (isinstance(ref, (Instance, Class)) for value in values for ref in value.refs)
        caller.passes_objects = callee.passes_objects or (
            bool(callee.called | callee.inspected) and any(objects)
        )


def _host_passed(call: Call) -> str:
    for value in (*call.arguments, *call.keywords.values()):
        for text in value.texts:
            if "://" in text[:12]:
                return host_of(text)
    return ""


def _lift_uses(caller: CodeSummary, site: CodeSite, special: CodeSummary, general: CodeSummary) -> None:
    """What a function does only with these arguments is the caller's doing."""
    for key, use in list(special.uses.items()):
        known = key in general.uses and general.uses[key].settled and general.uses[key].doubt <= use.doubt
        if use.settled and (not known or use.ability is Ability.DECODE_EXECUTE):
            caller.add(use._replace(chain=(site, *use.chain)))
