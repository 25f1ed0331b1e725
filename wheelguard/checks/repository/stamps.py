"""Tells the data that a build writes into Python files, such as a version, from code."""

import ast
import re
import sys
from collections.abc import Iterator

from wheelguard.support.process import with_deep_stack

_STAMP = re.compile(
    r"(?i)(?:^|_)(?:version|commit|sha|hash|rev|revision|build|built|date|git|release|branch|tag)(?:_|$)"
)
_VERSION_FILE = re.compile(r"(?i)(?:^|[/_])(?:version|about|build_?info)\w*\.py$")
# Importing these does something.
_EGGS = frozenset({"antigravity", "this", "idlelib", "turtledemo"})
_PLAIN_CALLS = ("json.loads", "tuple", "int", "str", "dict", "frozenset")
_NO_DATA = (ast.ClassDef, ast.While, ast.For, ast.With, ast.Raise, ast.Delete, ast.Lambda)


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (each.name for each in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield "." * node.level + (node.module or "")


def _is_inert(statement: ast.stmt) -> bool:
    """Whether it can do no more than give values to the module's own names."""
    for node in ast.walk(statement):
        is_call = isinstance(node, ast.Call) and ast.unparse(node.func) not in _PLAIN_CALLS
        is_patch = isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
        is_foreign = any(name in _EGGS or name not in sys.stdlib_module_names for name in _imports(node))
        is_renamed = isinstance(node, ast.alias) and (node.asname or node.name) in _PLAIN_CALLS
        is_rebound = (
            isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in _PLAIN_CALLS
        )
        if is_call or is_patch or is_foreign or is_renamed or is_rebound or isinstance(node, _NO_DATA):
            return False
        if getattr(node, "decorator_list", None):
            return False
    return True


def _is_stamp(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return False
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    return all(isinstance(each, ast.Name) and _STAMP.search(each.id) for each in targets)


@with_deep_stack
def is_stamped(path: str, source: bytes, original: bytes) -> bool:
    """Whether the source is plain data, or is the original but for a version, a commit or its layout."""
    try:
        new, old = ([(ast.dump(each), each) for each in ast.parse(text).body] for text in (source, original))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    known = dict(old)
    if not all(_is_inert(each) for text, each in new if text not in known):
        return False
    if not old or _VERSION_FILE.search(path):
        return True
    kept, had = ([text for text, each in body if not _is_stamp(each)] for body in (new, old))
    return kept == had
