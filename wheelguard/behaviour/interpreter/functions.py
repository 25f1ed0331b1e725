"""Defines a function, summarises it, and applies its summary to the arguments of a call."""

import ast
import io
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.acts import FILE, add_combinations, judge
from wheelguard.behaviour.interpreter.commands import host_of
from wheelguard.behaviour.interpreter.frame import ANY_KEYWORD, Call, Frame
from wheelguard.behaviour.interpreter.libraries import TRACKED, instance_of
from wheelguard.behaviour.interpreter.objects import Class, Context, Function, Instance, Method, NameTable
from wheelguard.behaviour.interpreter.program import Program
from wheelguard.behaviour.interpreter.refinement import is_refined, leaves_doubt, refined
from wheelguard.behaviour.interpreter.summaries import ANY_ATTRIBUTE, CALLED, MORE_ATTRIBUTES, Act, CodeSite, CodeSummary, Edge
from wheelguard.behaviour.interpreter.trails import passing
from wheelguard.behaviour.interpreter.values import (
    DERIVED,
    FIRST_PARAMETER_BIT,
    GROUP_BITS,
    HOLE,
    ORIGINS,
    PURE,
    SOURCED,
    SURE,
    UNKNOWN,
    WHOLE,
    Value,
    alternatives,
    clipped,
    collection,
    doubted,
    held,
    is_constant,
    is_notable,
    join,
    opaque,
    retainted,
    shared,
    taint_of,
    unknowns_in,
    words,
)
from wheelguard.behaviour.parsing import Definition
from wheelguard.behaviour.tables.sinks import SINKS
from wheelguard.model.behaviour import Ability

# In a context: the call is made while a module is imported.
_AT_IMPORT = (-1, UNKNOWN)
_CALLING = ("__init__", "__call__")
_OF_A_FILE = frozenset(dir(io.TextIOWrapper) + dir(io.BufferedReader))
_LAST_SHIFT = Budget.TAINT_BITS - GROUP_BITS


def _parameter_bits(function: Function, index: int) -> int:
    """The taint bits of a parameter. When they run out, the remaining parameters share the last ones."""
    shift = function.first_bit + GROUP_BITS * index
    return 0b1111 << (shift if shift < Budget.TAINT_BITS else _LAST_SHIFT)


def called_parameters(function: Function, summary: CodeSummary) -> set[str]:
    """The names of the parameters that the function may call."""
    parameters = enumerate(function.parameters)
    return {name for index, name in parameters if summary.called & _parameter_bits(function, index)}


def bind_arguments(function: Function, call: Call) -> list[Value]:
    """A value for each parameter, in order."""
    arguments, keywords, values = call.arguments, call.keywords, []
    for index, name in enumerate(function.parameters):
        if index < function.positional and index < len(arguments):
            values.append(arguments[index])
        elif name in keywords:
            values.append(keywords[name])
        elif name.startswith("**"):
            extra = {key: value for key, value in keywords.items() if key not in function.parameters}
            keys = [UNKNOWN if key == ANY_KEYWORD else Value(texts=(key,)) for key in extra]
            values.append(collection(list(extra.values()), keys=keys))
        elif name.startswith("*"):
            values.append(collection(arguments[function.positional :], ordered=not call.spread))
        elif name in function.defaults:
            values.append(function.defaults[name])
        else:
            values.append(arguments[-1] if call.spread else opaque(keywords.get(ANY_KEYWORD, UNKNOWN).taint))
    return values


# For each state of a parameter's four bits, the bits of an argument that they let through as they are.
_LET_THROUGH = [WHOLE * (group if group & 1 else group & 0b1011) for group in range(16)]


def _through(group: int, given: int) -> int:
    """What is left of an argument's taint, where a value has these of the parameter's bits."""
    kept = given & _LET_THROUGH[group]
    return kept | int.__and__(given, PURE) >> 1 if group & 0b0100 else kept


class Substitution:
    """Replaces a function's parameters, in taints and in texts, by one call's arguments."""

    __slots__ = ("_function", "_given", "_kept", "_values")

    def __init__(self, function: Function, values: Sequence[Value], *, inside: bool) -> None:
        self._function = function
        self._values = values
        # What each taint that was met becomes, apart from the bits that are kept.
        self._given: dict[int, int] = {}
        # The parameters of the functions around a closure mean something only inside those functions.
        self._kept = (1 << function.first_bit) - 1 if inside else ORIGINS

    def taint(self, taint: int) -> int:
        kept = taint & self._kept
        if taint <= ORIGINS:
            return kept
        given = self._given.get(taint)
        if given is None:
            given = self._given[taint] = self._of_arguments(int(taint))
        return kept | given if kept else given

    def _of_arguments(self, taint: int) -> int:
        result, shift = 0, self._function.first_bit
        for value in self._values:
            if not (rest := taint >> (shift if shift < Budget.TAINT_BITS else _LAST_SHIFT)):
                break
            if value.taint and (group := rest & 0b1111):
                result |= value.taint if group == 0b1111 else _through(group, value.taint)
            shift += GROUP_BITS
        return result

    def __call__(self, value: Value) -> Value:
        if value.taint <= ORIGINS:
            return value
        taint, symbols = self.taint(value.taint), self._function.symbols
        if value.items is not None:
            keys = value.keys and [self(key) if key.taint > ORIGINS else key for key in value.keys]
            items = [self(item) if item.taint > ORIGINS else item for item in value.items]
            filled = collection(items, ordered=value.ordered, keys=keys)
            return replace(filled, refs=value.refs, texts=self._texts(value), taint=taint)
        if len(value.texts) == 1 and len(value.texts[0]) == 1 and value.texts[0] in symbols:
            given = self._values[symbols.index(value.texts[0])]
            return (Value(value.refs, given.texts) if value.refs else given).tainted(taint)
        return Value(value.refs, self._texts(value), taint)

    def _texts(self, value: Value) -> tuple[str, ...]:
        texts, together = value.texts, "".join(value.texts)
        if together.isascii():
            return texts
        symbols = self._function.symbols
        for index in sorted(set(map(symbols.find, unknowns_in(together))) - {-1}):
            options = [clipped(each) for each in words(self._values[index])] or [HOLE]
            texts = alternatives(
                [clipped(text.replace(symbols[index], option, 4)) for text in texts for option in options]
            )
        return texts


def _is_known(value: Value) -> bool:
    if value.items:
        return all(map(_is_known, value.items))
    return value.number is not None or (bool(value.texts) and all(map(is_constant, value.texts)))


def _may_act(function: Function) -> bool:
    """False only if it is known to do nothing. It is not walked for this: most callbacks are only stored."""
    summary = function.summaries.get(())
    if summary is None or not summary.done or summary.horizon < math.inf:
        return True
    return summary.acts or bool(summary.open_acts or summary.sources or summary.uses)


@dataclass(slots=True)
class Callee:
    """A function, with the summary that says which of its parameters it does something with."""

    program: Program
    function: Function
    summary: CodeSummary
    at_import: bool

    def context(self, values: Sequence[Value]) -> Context:
        """What the arguments tell that the summary lacks. It is empty for most calls."""
        context = []
        for index, value in enumerate(values):
            if value is not UNKNOWN and (known := self._worth_knowing(index, value)):
                context.append((index, known))
        if self.at_import and (context or self.summary.passes_objects):
            context.append(_AT_IMPORT)
        return tuple(context)

    def _worth_knowing(self, index: int, value: Value) -> Value | None:
        summary, owner = self.summary, self.function.owner
        if not (value.refs or summary.named or summary.read or (value.items and summary.called)):
            return None
        bits = _parameter_bits(self.function, index) & WHOLE
        if summary.named & bits and _is_known(value):
            return shared(value)
        if summary.read & bits and any(map(is_notable, words(value))):
            return shared(value)
        if value.refs:
            if index == 0 and owner and value.refs[0] in (owner, Instance(owner)):
                return None
            refs = self._refs_that_matter(value, bits)
            return Value(refs) if refs else None
        if value.items and summary.called & bits:
            held = [Value(self._refs_that_matter(item, bits)) for item in value.items]
            if any(item.refs for item in held):
                return collection(held, ordered=value.ordered and value.keys is None)
        return None

    def _refs_that_matter(self, value: Value, bits: int) -> tuple[object, ...]:
        called = bool(self.summary.called & bits)
        used = called or bool(self.summary.inspected & bits)
        kept = []
        for ref in value.refs:
            if ref == FILE[0] and not (called or self.at_import):
                matters = used and self._uses_any(bits, _OF_A_FILE.__contains__)
            elif isinstance(ref, str):
                matters = ref in SINKS or (used and ref in TRACKED)
            elif isinstance(ref, (Function, Method)):
                matters = called and _may_act(ref if isinstance(ref, Function) else ref.function)
            elif isinstance(ref, Class) or (isinstance(ref, Instance) and not ref.fields):
                # Following every object into every function costs several times the rest, so it is
                # kept for the code that runs unasked.
                made = ref if isinstance(ref, Class) else ref.owner
                matters = used and self.at_import and self._has_acting_method(made, bits)
            elif isinstance(ref, Instance) and not (called or self.at_import):
                matters = used and self._uses_any(bits, partial(_has_member, ref))
            else:
                matters = used
            if matters:
                kept.append(ref)
        return tuple(kept)

    def _uses_any(self, bits: int, is_member: Callable[[str], bool]) -> bool:
        """Whether the parameter is used as such an object. Most that get here only shared a container."""
        names = self.summary.attributes_of(bits)
        return ANY_ATTRIBUTE in names or MORE_ATTRIBUTES in names or any(map(is_member, names))

    def _has_acting_method(self, made: Class, bits: int) -> bool:
        """Whether a method that is used on the parameter, if it is of this class, may lead to an act."""
        names = self.summary.attributes_of(bits)
        if MORE_ATTRIBUTES in names or any(map(made.methods, names - self.summary.attributes_of(CALLED))):
            # Most that are only read are wrapped and never called, which one more walk of the reader shows.
            return True
        names.update(_CALLING if self.summary.called & bits else ())
        pending, walked = sorted(names), 0
        while pending and walked < Budget.METHODS_SEARCHED:
            self.program.budget.spend(1)
            for method in made.methods(pending.pop()):
                summary, walked = self.program.summary(method), walked + 1
                if summary.acts:
                    return True
                pending += sorted((used := summary.attributes_of(_parameter_bits(method, 0))) - names)
                names |= used
        return False


def _has_member(instance: Instance, name: str) -> bool:
    """Whether knowing the object could tell anything of this attribute."""
    if name.startswith("__") or any(name == key for key, _ in instance.fields):
        return True
    for each in instance.owner.lineage:
        if isinstance(each, Class):
            if name in each.scope.names or name in each.fields.names:
                return True
        elif each in TRACKED or instance_of(str(each)):
            return True
    return False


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
    frame.pinned, frame.at_import = function.pinned, _AT_IMPORT in context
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
        bits = _parameter_bits(function, index)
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
    return bool(values[0].taint & _parameter_bits(caller, 0))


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
        passed = {bits: fill.taint(bits) for bits in set(callee.attributes.values())}
        for name, bits in list(callee.attributes.items()):
            if passed[bits] > ORIGINS:
                caller.use_attribute(passed[bits], name, bits & CALLED)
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


def give_back(frame: Frame, value: Value) -> None:
    """Adds to what the function may return."""
    returns = frame.summary.returns
    frame.summary.returns = value if returns is None else join(returns, value)
