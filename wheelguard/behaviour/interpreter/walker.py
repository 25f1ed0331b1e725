"""Puts the interpreter together: it hands each kind of syntax to its handler."""

import ast
from collections.abc import Iterable

from wheelguard.behaviour.budget import Budget, CostlyError, UnreadableError
from wheelguard.behaviour.interpreter import attributes, statements
from wheelguard.behaviour.interpreter.calls import call_ref
from wheelguard.behaviour.interpreter.definitions import walk_function
from wheelguard.behaviour.interpreter.expressions import EXPRESSIONS, unknown_syntax
from wheelguard.behaviour.interpreter.frame import Call, Frame
from wheelguard.behaviour.interpreter.objects import Class, Context, Function, Method, Module, NameTable
from wheelguard.behaviour.interpreter.program import Program
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary
from wheelguard.behaviour.interpreter.values import UNKNOWN, Value, join
from wheelguard.behaviour.parsing import Definition, SourceText

_DIRECT = (str, Function, Method, Class)


class Walker(Frame):
    """A frame that hands each piece of syntax to the function for its kind, and pays for it."""

    attribute = attributes.attribute
    assign = statements.assign

    def evaluate(self, node: ast.expr) -> Value:
        self.budget.steps -= 1
        return EXPRESSIONS.get(type(node), unknown_syntax)(self, node)

    def call(self, callee: Value, call: Call) -> Value:
        self.summary.called |= callee.taint
        result = None
        for ref in callee.refs:
            if not isinstance(ref, _DIRECT):
                # A partial or a callable object can lead to another, with no statement between them.
                self.program.budget.require(10)
            value = call_ref(self, ref, callee, call)
            result = value if result is None else join(result, value)
        return result or call.unknown_result.tainted(callee.taint)

    def run(self, body: Iterable[ast.stmt]) -> None:
        budget = self.budget
        for node in body:
            budget.steps -= 1
            if budget.steps < 0:
                budget.require()
            self.current = node
            if self.function is None:
                self.statement = node
            self.run_statement(node)

    def run_statement(self, node: ast.stmt) -> None:
        statements.STATEMENTS.get(type(node), unknown_syntax)(self, node)

    def run_text(self, text: str, site: CodeSite) -> Value | None:
        self.program.budget.require(40 + len(text))
        try:
            body = SourceText(text.lstrip(" \t")).parse().body
        except CostlyError:
            raise
        except UnreadableError:
            return None
        if self.text_depth >= Budget.NESTED_EXECS:
            return UNKNOWN
        # It may be given a namespace of its own, so what it binds adds to the names here and hides none.
        inner = self.inner(NameTable(parent=self.scope))
        inner.pinned = site
        inner.text_depth += 1
        if len(body) == 1 and isinstance(body[0], ast.Expr):
            return inner.evaluate(body[0].value)
        inner.run(body)
        self.merge([dict(inner.scope.names), {}])
        return UNKNOWN


class Interpreter(Program):
    """A program whose code is walked by `Walker`."""

    walker: type[Walker] = Walker

    def _walk_module(self, module: Module, tree: ast.Module) -> None:
        self.walker(self, module, module.scope, module.body).run(tree.body)

    def _walk_text(self, module: Module, text: str, site: CodeSite) -> bool:
        return self.walker(self, module, module.scope, module.body).run_text(text, site) is not None

    def _walk_function(
        self, function: Function, node: Definition, context: Context, summary: CodeSummary, *, first: bool
    ) -> None:
        scope = NameTable(parent=function.closure)
        frame = self.walker(self, function.module, scope, summary, function, None, function.by_hand, first)
        walk_function(frame, function, node, context)
