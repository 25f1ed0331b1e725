"""Joins the parts of the walk, which call each other through the frame."""

import ast
from collections.abc import Iterable
from dataclasses import replace

from wheelguard.behaviour.flow import attributes, calls, statements
from wheelguard.behaviour.flow.expressions import EXPRESSIONS, other_expression
from wheelguard.behaviour.flow.frame import Frame
from wheelguard.behaviour.flow.objects import Scope
from wheelguard.behaviour.flow.summary import Site
from wheelguard.behaviour.flow.values import UNKNOWN, Value
from wheelguard.behaviour.source import Source, UnreadableError

_DEEPEST_TEXT = 8


class Interpreter(Frame):
    call = calls.call_value
    attribute = attributes.attribute
    assign = statements.assign

    def evaluate(self, node: ast.expr) -> Value:
        self.program.fuel -= 1
        return EXPRESSIONS.get(type(node), other_expression)(self, node)

    def run(self, body: Iterable[ast.stmt]) -> None:
        for node in body:
            self.program.fuel -= 1
            self.program.check_fuel()
            if self.function is None:
                self.statement = node
            statements.STATEMENTS.get(type(node), statements.other_statement)(self, node)

    def run_text(self, text: str, site: Site) -> Value | None:
        self.program.fuel -= 40 + len(text)
        self.program.check_fuel()
        try:
            body = Source(text.lstrip(" \t")).parse().body
        except UnreadableError:
            return None
        if self.text_depth >= _DEEPEST_TEXT:
            return UNKNOWN
        # It may be given a namespace of its own, so what it binds adds to the names here and hides none.
        inner = replace(self, scope=Scope(parent=self.scope), pinned=site, journal=None, outer_names={})
        inner.text_depth += 1
        if len(body) == 1 and isinstance(body[0], ast.Expr):
            return inner.evaluate(body[0].value)
        inner.run(body)
        self.merge([dict(inner.scope.names), {}])
        return UNKNOWN
