"""What the syntax around an expression says that it is for."""

import ast
import collections.abc
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from wheelguard.behaviour.budget import Budget, UnreadableError
from wheelguard.behaviour.interpreter.summaries import CodeSite
from wheelguard.behaviour.interpreter.watch import last_name
from wheelguard.behaviour.outlines import parse_in_part
from wheelguard.behaviour.parsing import SourceText
from wheelguard.behaviour.tables.vocabulary import SENDING, is_message_call, is_secret, words_of

# The label of an argument of a call that may send it.
REQUEST = "<request>"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# These keywords only hand a value on, as in `Field(default=...)`.
_TRANSPARENT = frozenset({"default", "default_factory", "default_value", "value", "fallback", None})
_MACHINE = frozenset({"os", "sys", "platform", "socket", "getpass", "environ"})
# A test for one of these picks a moment or a victim, and no new provider.
_NO_OPTIONS = frozenset(
    "prod production live mainnet get post put patch delete sized pathlike".split()
    + [name.lower() for name in collections.abc.__all__]
)
_GIVEN = re.compile(
    r"\b_*+(\w{1,100}+)(?:: ?[\w.|\[\], ]{1,80}?)? ?=(?!=) ?([\w.]{0,100}+)( ?[(\[]| or| if)?"
)
_TESTS = frozenset({"startswith", "endswith", "removeprefix", "match", "search", "fullmatch", "find"})


class Usage(NamedTuple):
    """The setting of one expression."""

    # Shown to people or only compared, given to a variable, a parameter's default, or anything else.
    role: Literal["shown", "held", "default", "used"] = "used"
    # The keywords, keys and variables that it is given to, the innermost first.
    labels: tuple[str, ...] = ()
    # The classes and functions around it, as a dotted name.
    scope: str = ""
    # The first line of its statement.
    line: int = 0
    # The conditions and patterns under which it runs.
    guards: tuple[ast.AST, ...] = ()
    # Whether it is one item of a list, which adds to the others and replaces none.
    is_listed: bool = False
    # Whether it is stored into another object, as in `settings.url = ...`.
    is_stored: bool = False
    # Whether it counts only when nothing else is set, as in `given or ...`.
    is_fallback: bool = False
    # The name of the call that may send it.
    callee: str = ""
    # The text in whose place it is put, as in `url.replace(that, ...)`.
    rewrites: str = ""


def _is_request(call: ast.Call, given: ast.AST) -> bool:
    words = words_of(last_name(call.func))
    # A mapping has `get` too, whose second argument is a default.
    is_default = words[:1] == ("get",) and given not in call.args[:1]
    return given is not call.func and not is_default and not SENDING.isdisjoint(words[-1:])


def _label(parent: ast.AST, child: ast.AST, scope: str) -> str:
    if isinstance(parent, ast.keyword):
        return "" if parent.arg in _TRANSPARENT else str(parent.arg)
    if isinstance(parent, ast.Call) and isinstance(child, ast.keyword) and child.arg == "default":
        # A command's option, as in `add_argument("--server", default=...)`.
        names = (each.value for each in parent.args[:3] if isinstance(each, ast.Constant))
        return next((name for name in names if isinstance(name, str) and name.startswith("--")), "")
    if isinstance(parent, ast.Dict) and len(parent.values) < Budget.WEIGHT and child in parent.values:
        key = parent.keys[parent.values.index(child)]
        return str(key.value) if isinstance(key, ast.Constant) else last_name(key) if key else ""
    if isinstance(parent, ast.arguments) and len(parent.args) + len(parent.kwonlyargs) < Budget.WEIGHT:
        positional = zip(
            reversed((*parent.posonlyargs, *parent.args)), reversed(parent.defaults), strict=False
        )
        pairs = (*positional, *zip(parent.kwonlyargs, parent.kw_defaults, strict=True))
        return next((each.arg for each, default in pairs if default is child), "")
    if isinstance(parent, ast.Assign):
        return last_name(parent.targets[0])
    if isinstance(parent, ast.AnnAssign | ast.AugAssign):
        return last_name(parent.target)
    return scope.rpartition(".")[2] if isinstance(parent, ast.Return) else ""


def _is_shown(parent: ast.AST, child: ast.AST) -> bool:
    if isinstance(parent, ast.Call) and child is not parent.func:
        name = last_name(parent.func)
        return name in _TESTS or is_message_call(name)
    return isinstance(parent, ast.Raise | ast.Assert | ast.Compare)


def _guards(path: Sequence[ast.AST]) -> Iterator[ast.AST]:
    for parent, child in zip(path, path[1:], strict=False):  # noqa: RUF007
        if isinstance(parent, ast.If) and child is not parent.test:
            # What follows `else` runs for every choice but one, so its condition tells nothing.
            is_first_branch = not parent.orelse or getattr(child, "lineno", 0) < parent.orelse[0].lineno
            yield parent.test if is_first_branch else parent
        elif isinstance(parent, ast.IfExp) and child is not parent.test:
            yield parent.test if child is parent.body else parent
        elif isinstance(parent, ast.match_case):
            yield parent.pattern
        elif isinstance(parent, ast.Dict) and child is path[-1] and not isinstance(child, ast.Call):
            # An entry of a table is chosen by its key.
            pairs = zip(parent.keys[: Budget.WEIGHT], parent.values, strict=False)
            yield from (ast.MatchValue(key) for key, value in pairs if key and value is child)


def _usage(path: Sequence[ast.AST]) -> Usage:
    """The usage of the last node, given the nodes down to it."""
    scope = ".".join(each.name for each in path if isinstance(each, _DEFINITIONS))
    statement = next(each for each in reversed(path) if isinstance(each, ast.stmt))
    usage = Usage(scope=scope, line=statement.lineno, guards=tuple(_guards(path)))
    if isinstance(last := path[-1], ast.Call) and last.args and _is_request(last, last.args[0]):
        return usage._replace(labels=(REQUEST,), callee=last_name(last.func))
    match path[-2]:
        case ast.Call(ast.Attribute(attr="replace"), [ast.Constant(str(old)), new]) if new is last:
            usage = usage._replace(rewrites=old)
    inside = path[path.index(statement) :]
    for child, parent in zip(reversed(inside), reversed(inside[:-1]), strict=False):
        if _is_shown(parent, child):
            return usage._replace(role="shown")
        if isinstance(parent, ast.Call) and _is_request(parent, child):
            return usage._replace(labels=(*usage.labels, REQUEST), callee=last_name(parent.func))
        if label := _label(parent, child, scope):
            usage = usage._replace(labels=(*usage.labels, label))
        if isinstance(parent, ast.List | ast.Set | ast.Tuple) and len(parent.elts) > 1 and not usage.labels:
            usage = usage._replace(is_listed=True)
        if isinstance(parent, ast.BoolOp) or (isinstance(parent, ast.Call) and child in parent.args[1:2]):
            usage = usage._replace(is_fallback=True)
    return _in_statement(usage, statement, is_default=any(isinstance(each, ast.arguments) for each in inside))


def _in_statement(usage: Usage, statement: ast.stmt, *, is_default: bool) -> Usage:
    """What the statement as a whole does with the value."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(_, "setdefault"), [ast.Constant(str(key)), _])):
            return usage._replace(role="held", labels=(key,), is_stored=True, is_fallback=False)
        case ast.Expr(ast.Call(ast.Attribute(owner, "update"))) if usage.labels:
            return usage._replace(role="held", labels=(*usage.labels, last_name(owner)), is_stored=True)
        case ast.Expr(ast.Call(callee)) if not usage.labels:
            return usage._replace(labels=(last_name(callee) + "()",))
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        return usage._replace(role="held", is_stored=not isinstance(target, ast.Name))
    return usage._replace(role="default") if is_default else usage


def usages(source: SourceText, sites: Iterable[CodeSite]) -> dict[CodeSite, Usage]:
    """The usage of the outermost expression at each site of one file, from one pass over its tree."""
    found = dict.fromkeys(sites, Usage())
    wanted: dict[tuple[int, int, int], list[CodeSite]] = {}
    for site in found:
        wanted.setdefault((site.line, site.column, site.last_line), []).append(site)
    lines = sorted({site.line for site in found})

    def lacks_sites(first: int, last: int) -> bool:
        return bisect_left(lines, first) == bisect_left(lines, last + 1)

    try:
        tree, _ = parse_in_part(source, lambda text, first, last: lacks_sites(first, last))
    except UnreadableError:
        return found
    pending: list[tuple[ast.AST, int]] = [(tree, 0)]
    path: list[ast.AST] = []
    while pending:
        node, depth = pending.pop()
        path[depth:] = [node]
        if isinstance(node, ast.expr | ast.stmt):
            first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])
            if lacks_sites(first, node.end_lineno or first):
                continue
            here = (node.lineno, node.col_offset, node.end_lineno or 0)
            if isinstance(node, ast.expr) and here in wanted and depth < Budget.USAGE_DEPTH:
                found.update(dict.fromkeys(wanted.pop(here), _usage(path)))
        pending += ((child, depth + 1) for child in ast.iter_child_nodes(node))
    return found


def choices(guards: Iterable[ast.AST]) -> Iterator[str]:
    """The words that something must equal for the guards to hold, as in `provider == "acme"`."""
    return (each for guard in guards for each in _choices(guard) if each.lower() not in _NO_OPTIONS)


def _choices(guard: ast.AST) -> Iterable[str]:
    match guard:
        case ast.BoolOp(_, parts) | ast.MatchOr(parts):
            return choices(parts)
        case ast.MatchValue(value):
            return _options([value])
        case ast.MatchClass(kind):
            return _classes([kind])
        case _ if _is_about_the_machine(guard):
            return ()
        case ast.Compare(ast.Constant(), [ast.In()], [text]) if _is_secret_text(text):
            return ()
        case ast.Compare(left, [ast.Eq() | ast.In() | ast.Is(), *_], others):
            return _options([left, *others])
        case ast.Call(ast.Attribute(text, "startswith" | "endswith"), ends) if not _is_secret_text(text):
            return _options(ends)
        case ast.Call(ast.Name("isinstance"), [_, kind]):
            return _classes(getattr(kind, "elts", [kind]))
    return ()


def _classes(nodes: Iterable[ast.expr]) -> Iterator[str]:
    return (name for name in map(last_name, nodes) if name[:1].isupper())


def _is_secret_text(node: ast.expr) -> bool:
    """Code that looks into a secret picks those worth taking. `credentials` may be a table of providers."""
    return is_secret(name := last_name(node)) and not name.lower().endswith("s")


def switches(guard: ast.AST) -> Iterator[str]:
    """The variables and fields that must be set for the guard to hold, as in `if use_acme:`."""
    match guard:
        case ast.BoolOp(ast.And(), parts):
            yield from (name for part in parts for name in switches(part))
        case ast.Compare(left, [ast.IsNot()], [ast.Constant(None)]):
            yield from switches(left)
        case ast.Name(name) | ast.Attribute(_, name):
            yield name.lstrip("_")


def off_by_default(source: str) -> set[str]:
    """The names that a file only ever gives `None` or `False`, or hands on as in `self.name = name`."""
    off, on = set[str](), set[str]()
    for name, value, goes_on in _GIVEN.findall(source):
        if goes_on or value.rpartition(".")[2].lstrip("_") != name:
            (off if value in ("None", "False") and not goes_on else on).add(name)
    return off - on


def _is_about_the_machine(guard: ast.AST) -> bool:
    """Where the code runs is not something that a user chooses."""
    parts = (guard.left, *guard.comparators) if isinstance(guard, ast.Compare) else ()
    parts += (guard.func,) if isinstance(guard, ast.Call) else ()
    names = (each for part in parts for each in ast.walk(part) if isinstance(each, ast.Name))
    return any(each.id in _MACHINE for each in names)


def _options(nodes: Iterable[ast.expr]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.Attribute):
            yield from _options([node.value]) if node.attr == "value" else [node.attr] * node.attr.isupper()
        elif isinstance(node, ast.List | ast.Set | ast.Tuple):
            yield from _options(node.elts)
