"""An outline, with its bodies parsed one by one, is the same as the whole tree."""

import ast
import inspect
import pydoc
import textwrap
import tokenize
import typing

import pytest

from wheelguard.behaviour.parsing import SourceText, parse_definition, parse_outline

AWKWARD = '''
def a(x=(1, ")"), y=lambda: 0) -> "a:b":  # c
    """
def not_one():
    pass
"""
# a comment at the margin
    return x
class B:
\tasync def c(
\t\tself,
\t):
\t\tdef inner():
\t\t\treturn "#"
\tz = 1
def one_line(): return 1
'''


def outermost(node):
    for child in ast.iter_child_nodes(node):
        yield from [child] if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef) else outermost(child)


@pytest.mark.parametrize(
    "text", [AWKWARD, *map(inspect.getsource, (pydoc, textwrap, tokenize, typing))], ids=len
)
def test_each_function_is_the_same_from_the_outline(text):
    source = SourceText(text)
    whole, outline = source.parse(), parse_outline(source)
    assert len(list(ast.walk(outline))) < len(list(ast.walk(whole)))
    for full, hollow in zip(outermost(whole), outermost(outline), strict=True):
        parsed = parse_definition(source, hollow.lineno, hollow.end_lineno)
        full.decorator_list = []
        assert ast.dump(parsed, include_attributes=True) == ast.dump(full, include_attributes=True)


def test_a_body_that_runs_into_the_margin_has_no_outline():
    assert parse_outline(SourceText("\ndef f():\n    x = (\n1)\n")) is None
