"""The projects that build code asks for: in `setup_requires`, or in a backend's `get_requires_for_` hook."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from packaging import requirements as pep508

from wheelguard.behaviour.budget import UnreadableError
from wheelguard.behaviour.parsing import SourceText, read_source
from wheelguard.model.release import Member, Release, Requirement
from wheelguard.support.names import normalise
from wheelguard.support.process import with_deep_stack

_ASKS = re.compile(r"setup_requires|fetch_build_eggs|get_requires_for_build_wheel|def dependencies")
_LONGEST_REQUIREMENT = 1000


def _key(node: ast.AST | None) -> str:
    """The name by which code refers to a variable, an attribute or an item."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return name
        case ast.Constant(str(name)):
            return name
    return ""


def _values_by_key(tree: ast.Module) -> dict[str, list[ast.expr]]:
    """Whatever is assigned or added to each name anywhere in the file, or returned by a function of it."""
    values: dict[str, list[ast.expr]] = defaultdict(list)
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    values[_key(target)].append(value)
            case ast.AugAssign(target, _, value) | ast.AnnAssign(target, _, ast.expr() as value):
                values[_key(target)].append(value)
            case ast.keyword(str(name), value) if _ASKS.fullmatch(name):
                values[name].append(value)
            case ast.Dict(keys, items):
                for key, item in zip(keys, items, strict=True):
                    values[_key(key)].append(item)
            case ast.Call(ast.Attribute(owner, "append" | "extend" | "insert" | "add"), [*_, value]):
                values[_key(owner)].append(value)
            case ast.Call(function, [value, *_]) if _key(function) == "fetch_build_eggs":
                values["fetch_build_eggs"].append(value)
            case ast.Call(_, [ast.Constant("setup_requires"), value]):
                values["setup_requires"].append(value)
            case ast.FunctionDef(name):
                values[name] += _returned(node)
    return values


def _returned(function: ast.FunctionDef) -> Iterator[ast.expr]:
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Return) and node.value:
            yield node.value
        elif not isinstance(node, ast.expr | ast.FunctionDef):
            waiting += ast.iter_child_nodes(node)


def _leaves(tree: ast.Module, *, is_hatch: bool) -> Iterator[ast.expr]:
    """The expressions that the lists are made of, with the file's own names followed."""
    values = _values_by_key(tree)
    if is_hatch:
        hooks = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))
        asked = (value for each in hooks if each.name == "dependencies" for value in _returned(each))
        values["get_requires_for_build_wheel"] += asked
    waiting = [each for key in list(values) if _ASKS.fullmatch(key) for each in values.pop(key)]
    followed: set[str] = set()
    while waiting:
        match node := waiting.pop():
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.BoolOp(_, items):
                waiting += items
            case ast.BinOp(first, ast.Add(), second) | ast.IfExp(_, first, second):
                waiting += (first, second)
            case ast.Starred(inner):
                waiting.append(inner)
            case ast.Constant():
                yield node
            case _:
                key = _key(node.func if isinstance(node, ast.Call) else node)
                if key and key in values:
                    followed.add(key)
                    waiting += values.pop(key)
                # A backend that wraps another passes on what that one asks for.
                elif key not in followed and not _ASKS.fullmatch(key):
                    yield node


def _requirements(node: ast.expr, source: SourceText, path: str) -> Iterator[Requirement]:
    def line(name: str, url: str | None, text: str) -> Requirement:
        return Requirement(name, (), "", url, None, True, (), text, node.lineno, path)

    if not isinstance(node, ast.Constant):
        yield line("", None, source.excerpt(node.lineno, node.col_offset, node.end_lineno or 0))
        return
    for text in filter(None, map(str.strip, node.value.splitlines())) if isinstance(node.value, str) else ():
        try:
            parsed = pep508.Requirement(text[:_LONGEST_REQUIREMENT])
        except ValueError:
            yield line("", None, text[:_LONGEST_REQUIREMENT])
        else:
            yield line(normalise(parsed.name), parsed.url, text)


@with_deep_stack
def asked_for_by_code(release: Release, code: Iterable[Member], size_limit: int) -> list[Requirement]:
    """An expression whose value cannot be told comes as a requirement with no name."""
    is_hatch = release.facts.build is not None and "hatch" in release.facts.build.backend
    found: list[Requirement] = []
    for member in code:
        try:
            source = read_source(release, member, size_limit)
            leaves = _leaves(source.parse(), is_hatch=is_hatch) if _ASKS.search(source.text) else ()
        except UnreadableError:
            continue  # The code check reports it.
        found += (each for leaf in leaves for each in _requirements(leaf, source, member.path))
    return sorted(found, key=lambda each: (each.path, each.line))
