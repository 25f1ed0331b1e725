"""Tells what a build writes into Python files, such as a version, from code."""

import ast
import re

from wheelguard.support.process import with_deep_stack

_STAMP = re.compile(
    r"(?i)(?:^|_)(?:version|commit|sha|hash|rev|revision|build|built|date|git|release|branch|tag)(?:_|$)"
)
_VERSION_FILE = re.compile(r"(?i)(?:^|[/_])(?:version|about|build_?info)\w*\.py$")
_PLAIN_MODULES = ("__future__", "typing", "json", "sys")
_PLAIN_CALLS = ("json.loads", "tuple", "int", "str", "dict", "frozenset")
# Bound to anything else, these would make a plain call do more.
_CALLED_NAMES = frozenset(each.partition(".")[0] for each in _PLAIN_CALLS)
_NO_DATA = (ast.ClassDef, ast.While, ast.For, ast.With, ast.Raise, ast.Delete, ast.Lambda, ast.AugAssign)


def _is_inert(node: ast.AST, may_define: bool) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(attr="split" | "partition" | "strip" | "join")):
            return True
        case ast.Call():
            return ast.unparse(node.func) in _PLAIN_CALLS
        case ast.Import():
            return all(each.name in _PLAIN_MODULES and not each.asname for each in node.names)
        case ast.ImportFrom():
            is_plain = node.module in _PLAIN_MODULES and not node.level
            return is_plain and not any(each.asname for each in node.names)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return may_define and not node.decorator_list and node.name not in _CALLED_NAMES
        case ast.Name(ctx=ast.Store(), id=name) | ast.arg(arg=name):
            return name not in _CALLED_NAMES
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return False
    return not isinstance(node, _NO_DATA)


def _is_word(node: ast.AST) -> bool:
    """A version, a commit or a date. A switch, a number, a path or a URL is a setting."""
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and "/" not in node.value


def _outline(statement: ast.stmt, stamped: set[str]) -> str:
    """The statement, less its value if that is a stamp or is known to be one in the other version."""
    if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        names = " ".join(map(ast.unparse, targets))
        if names in stamped or (all(map(_STAMP.search, names.split())) and _is_word(statement.value)):
            return names
    return ast.dump(statement)


@with_deep_stack
def is_stamped(path: str, source: bytes, original: bytes, *, is_committed: bool) -> bool:
    """Whether the source is plain data, or is the original but for a version, a commit or its layout.

    Plain data may take the place of a committed file only if that is a version file.
    """
    try:
        new, old = ast.parse(source), ast.parse(original)
        is_version_file = bool(_VERSION_FILE.search(path))
        if (is_version_file or not is_committed) and all(
            _is_inert(n, is_version_file) for n in ast.walk(new)
        ):
            return True
        outline = [_outline(each, set()) for each in new.body]
        stamped = set(outline)
        return outline == [_outline(each, stamped) for each in old.body]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
