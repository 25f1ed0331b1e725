"""Walks code as `Walker` does, and shows each value and act to those who note what the code reaches."""

import ast
import re
from collections.abc import Callable, Iterable
from typing import Any

from wheelguard.behaviour.interpreter import hazards, trust
from wheelguard.behaviour.interpreter.commands import read_command
from wheelguard.behaviour.interpreter.expressions import EXPRESSIONS, unknown_syntax
from wheelguard.behaviour.interpreter.frame import Call, Located
from wheelguard.behaviour.interpreter.ledger import Named
from wheelguard.behaviour.interpreter.objects import Class, Function, Method, Namespace
from wheelguard.behaviour.interpreter.statements import STATEMENTS
from wheelguard.behaviour.interpreter.summaries import Act, Use
from wheelguard.behaviour.interpreter.values import (
    CONTENT,
    ENVIRONMENT,
    UNKNOWN,
    Value,
    is_constant,
    opaque,
    taint_of,
    words,
)
from wheelguard.behaviour.interpreter.walker import Walker
from wheelguard.behaviour.interpreter.watch import Watch, WatchedProgram, last_name
from wheelguard.behaviour.tables.hazards import DELETING_METHODS, STREAMS
from wheelguard.behaviour.tables.sinks import SinkKind
from wheelguard.behaviour.tables.vocabulary import ADDRESSES, CONNECTING, HOSTS, MESSAGES, words_of
from wheelguard.model.behaviour import Ability

_BARE_HOST = re.compile(r"[^\s/@]{1,200}\.[\w-]{1,63}(?::\d{1,5})?(?:/\S{0,200})?")
# No file, module or attribute is named like these, so they are hosts wherever they stand.
_SURE_ENDINGS = (".com", ".org", ".xyz", ".ru", ".onion", ".invalid")
_FILE_ENDINGS = (".pt", ".py", ".sh", ".md", ".so", ".rs", ".pl", ".tf", ".in", ".zip", ".mov", ".data")
_WITH_PORT = re.compile(r"[\w.-]{1,200}\.[a-z]{2,63}:(?:80|443|\d{4,5})")
_LOGIN = re.compile(r"(?<![^ ])[\w.-]{1,60}@([\w.-]{1,200})")
_SHELL_SCRIPT = re.compile(r"(?:/\w{1,9}){0,3}/?(?:ba|z|da)?sh -l?c ")
_FAR = 4
_FIRST_PORT = 21
_COPYING = ("scp ", "rsync ", "sftp ", "ssh ")
_NAMES = frozenset({"k", "key", "keys", "name", "names"})
_QUIET_OPTIONS = frozenset({"stdout", "capture_output"})
_ECHOING = frozenset({"system", "run", "call", "check_call", "Popen"})


def _is_environment(value: Value) -> bool:
    return "os.environ" in value.refs


def _is_stream(refs: tuple[object, ...]) -> bool:
    for ref in refs:  # noqa: SIM110
        if isinstance(ref, str) and ref.startswith(STREAMS):
            return True
    return False


def _is_copy(frame: Watch, node: ast.expr) -> bool:
    return "copy" in last_name(node.func) if isinstance(node, ast.Call) else last_name(node) in frame.copies


def _note_hosts(frame: Watch, value: Value, node: Located) -> None:
    for each in (value, *(value.items or ())):
        for text in filter(_BARE_HOST.fullmatch, each.texts):
            frame.note("address", text, node)


def _bound(frame: Watch, name: str, node: ast.expr) -> None:
    """A name is given the expression's value."""
    value = frame.seen(node)
    if value is UNKNOWN:
        return
    if value.number is not None or value.refs:
        trust.watch_setting(frame, name, value, node)
    elif (value.texts or value.items) and not HOSTS.isdisjoint(words_of(name)[-2:]):
        _note_hosts(frame, value, node)


def _keywords(frame: Watch, node: ast.Call) -> None:
    for keyword in node.keywords:
        if keyword.arg in ("envvar", "env_var"):
            hazards.read_variable(frame, frame.seen(keyword.value), keyword.value)
        elif keyword.arg:
            value = frame.seen(keyword.value)
            if value.number is None and value.constant != "CERT_NONE":
                _bound(frame, keyword.arg, keyword.value)
            else:
                trust.watch_option(frame, keyword.arg, value, node)


def _call(frame: Watch, node: ast.Call) -> None:
    name = last_name(node.func)
    receiver = frame.seen(node.func.value) if isinstance(node.func, ast.Attribute) else None
    owners = receiver.refs if receiver else ()
    if node.keywords:
        _keywords(frame, node)
    if "os.environ" in owners:
        is_copy = isinstance(node.func, ast.Attribute) and _is_copy(frame, node.func.value)
        hazards.watch_environment_method(frame, node, name, is_copy=is_copy)
    elif name in MESSAGES or (owners and _is_stream(owners)):
        given = (*node.args, *(each.value for each in node.keywords))
        # A variable's name gives nothing away.
        shown = (each for each in given if _NAMES.isdisjoint(words_of(last_name(each))[-1:]))
        taint = taint_of(frame.seen(each.value if isinstance(each, ast.Starred) else each) for each in shown)
        hazards.show(frame, opaque(taint), node)
    elif receiver and name in DELETING_METHODS and not receiver.refs:
        hazards.delete(frame, receiver, node)
    elif name in _ECHOING and _echoes_environment(frame, node):
        hazards.show(frame, opaque(ENVIRONMENT), node)
    elif len(node.args) == 2 and (first := frame.seen(node.args[0]).constant):
        second = frame.seen(node.args[1])
        if name in ("setdefault", "get", "pop"):
            trust.watch_default(frame, first, second, node)
        elif name == "replace" and _BARE_HOST.fullmatch(first) and _holds_an_address(node.func):
            _note_hosts(frame, second, node.args[1])
    if node.args and frame.seen(node.args[0]).texts:
        _given_host(frame, name, node.args)


def _given_host(frame: Watch, callee: str, given: list[ast.expr]) -> None:
    """`connect("demo.invalid")` and `settings.get("host", "demo.invalid")`."""
    first = frame.seen(given[0])
    if not CONNECTING.isdisjoint(words_of(callee)[-1:]):
        _note_hosts(frame, first, given[0])
    elif callee in ("get", "getenv", "setdefault") and len(given) == 2:
        _bound(frame, first.constant or "", given[1])
    else:
        _host_and_port(frame, given)


def _host_and_port(frame: Watch, given: list[ast.expr]) -> None:
    if len(given) > 1 and (frame.seen(given[1]).number or 0) >= _FIRST_PORT:
        _note_hosts(frame, frame.seen(given[0]), given[0])


def _holds_an_address(method: ast.expr) -> bool:
    owner = last_name(method.value) if isinstance(method, ast.Attribute) else ""
    return not (ADDRESSES | HOSTS).isdisjoint(words_of(owner))


def _echoes_environment(frame: Watch, node: ast.Call) -> bool:
    if not node.args or not _QUIET_OPTIONS.isdisjoint(each.arg for each in node.keywords):
        return False
    return any(read_command(text).prints_environment for text in words(frame.seen(node.args[0])))


def _subscript(frame: Watch, node: ast.Subscript) -> None:
    if _is_environment(frame.seen(node.value)):
        hazards.read_variable(frame, frame.seen(node.slice), node)


def _mapping(frame: Watch, node: ast.Dict) -> None:
    for key, value in zip(node.keys, node.values, strict=True):
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            _bound(frame, key.value, value)


def _condition(frame: Watch, test: ast.expr) -> None:
    """`"NAME" in os.environ`. A condition's own value is never asked for, only those of its operands."""
    if isinstance(test, ast.Compare) and _is_environment(frame.seen(test.comparators[0])):
        hazards.read_variable(frame, frame.seen(test.left), test)
    elif isinstance(test, (ast.BoolOp, ast.UnaryOp)):
        for part in test.values if isinstance(test, ast.BoolOp) else [test.operand]:
            _condition(frame, part)


def _assigned(frame: Watch, target: ast.expr, given: ast.expr, node: ast.stmt) -> None:
    value = frame.seen(given)
    _bound(frame, last_name(target), given)
    if _is_environment(value) and _is_copy(frame, given):
        frame.copies.add(last_name(target))
    if isinstance(target, ast.Attribute):
        trust.watch_patch(frame, frame.seen(target.value), target.attr, value, node)
    elif isinstance(target, ast.Subscript) and _is_environment(frame.seen(target.value)):
        change = hazards.read_variable if _is_copy(frame, target.value) else hazards.set_variable
        change(frame, frame.seen(target.slice), node)
    elif isinstance(target, ast.Subscript):
        owners = tuple(ref.owner for ref in frame.seen(target.value).refs if isinstance(ref, Namespace))
        trust.watch_patch(frame, Value(owners), frame.seen(target.slice).constant or "", value, node)


def _assignment(frame: Watch, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value:
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            _assigned(frame, target, node.value, node)


def _merged_into(frame: Watch, node: ast.AugAssign) -> None:
    if _is_environment(frame.seen(node.target)) and not _is_copy(frame, node.target):
        for name in frame.seen(node.value).keys or ():
            hazards.set_variable(frame, name, node)


def _defaults(frame: Watch, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    given = node.args
    if not (given.defaults or given.kw_defaults):
        return
    positional = zip(reversed((*given.posonlyargs, *given.args)), reversed(given.defaults), strict=False)
    for parameter, default in (*positional, *zip(given.kwonlyargs, given.kw_defaults, strict=True)):
        if default and not trust.verifies_something_else(frame, node, parameter.arg):
            _bound(frame, parameter.arg, default)


_WATCHED: dict[type, Callable[[Watch, Any], None]] = {
    ast.Call: _call,
    ast.Subscript: _subscript,
    ast.Dict: _mapping,
    ast.Tuple: lambda frame, node: _host_and_port(frame, node.elts),
    ast.Compare: _condition,
    ast.AugAssign: _merged_into,
    **dict.fromkeys((ast.If, ast.IfExp), lambda frame, node: _condition(frame, node.test)),
    **dict.fromkeys((ast.Assign, ast.AnnAssign), _assignment),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), _defaults),
}


class Watcher(Watch):
    """Hands each piece of syntax, once it has been walked, to the function that watches its kind."""

    def evaluate(self, node: ast.expr) -> Value:
        # These are the hottest lines, so they do what `Walker` does without calling it.
        self.budget.steps -= 1
        kind = type(node)
        if kind is ast.Name:
            value = self.values[node] = self.look_up(node.id)  # type: ignore[attr-defined]
        else:
            if kind is ast.IfExp:
                self.conditions.append(node.test)  # type: ignore[attr-defined]
            value = self.values[node] = EXPRESSIONS.get(kind, unknown_syntax)(self, node)
        for text in value.texts:
            if "." in text and (
                "://" in text
                or "@" in text
                or text.endswith(_SURE_ENDINGS)
                or (":" in text and _WITH_PORT.fullmatch(text))
            ):
                self.note("address", text, node)
        if kind in _WATCHED:
            _WATCHED[kind](self, node)
        return value

    def run_statement(self, node: ast.stmt) -> None:
        conditions, kind = self.conditions, type(node)
        asked = len(conditions)
        if kind is ast.If:
            conditions.append(node.test)  # type: ignore[attr-defined]
        STATEMENTS.get(kind, unknown_syntax)(self, node)
        if kind in _WATCHED:
            _WATCHED[kind](self, node)
        # In a function, a condition also decides what follows it, by returning early.
        if self.function is None:
            del conditions[asked:]
        elif kind is ast.If and not _may_leave(node):  # type: ignore[arg-type]
            del conditions[asked]

    def call(self, callee: Value, call: Call) -> Value:
        result = Walker.call(self, callee, call)
        errands = self.program.ledger.errands
        for ref in callee.refs:
            if isinstance(ref, str):
                hazards.watch_library_call(self, ref, call)
            elif isinstance(ref, Function):
                if ref in errands:
                    hazards.run_errands(self, ref, call)
            elif isinstance(ref, Method):
                if ref.function in errands:
                    hazards.run_errands(self, ref.function, call.after(UNKNOWN))
            elif isinstance(ref, Class):
                hazards.watch_construction(self, ref, call)
        return result

    def observe(self, act: Act) -> None:
        texts = words(act.target)
        # A process that only runs a function is no other program.
        if act.kind is SinkKind.PROCESS and texts != ("multiprocessing",):
            for command in map(read_command, texts):
                # Handed down through many calls, such a word is the key of a setting that holds a command.
                programs = [each for each in command.programs if len(act.chain) < _FAR or "_" not in each]
                self._note_act("program", programs, act)
                self._note_requests(command.addresses, act)
            for text in texts:
                self._note_requests(_LOGIN.findall(text) if text.startswith(_COPYING) else (), act)
                if len(act.chain) == 1 and _SHELL_SCRIPT.match(text) and not is_constant(text):
                    self.summary.add(Use(Ability.SHELL, "", act.chain, identity="sh -c"))
        elif act.kind is SinkKind.WRITE:
            self._note_act("write", (text for text in texts if not text.startswith(CONTENT)), act)
        elif act.kind in (SinkKind.REQUEST, SinkKind.TRANSFER):
            self._note_requests(texts, act)

    def _note_requests(self, texts: Iterable[str], act: Act) -> None:
        addresses = [text for text in texts if "." in text]
        if len(act.chain) > 1:
            # Many functions take a file's name or a URL, and some suffixes are also countries.
            addresses = [text for text in addresses if "://" in text or not text.endswith(_FILE_ENDINGS)]
        self.program.ledger.requested.update(addresses)
        self._note_act("address", addresses, act)

    def _note_act(self, kind: Named, texts: Iterable[str], act: Act) -> None:
        """Each caller judges an open act again. Only the innermost that knows the text names it."""
        named = self.program.ledger.named
        for text in () if self.by_hand else texts:
            is_news = len(text) > 1 and (kind, text, act.chain[0]) not in named
            if is_news and not any((kind, text, site) in named for site in act.chain[:0:-1]):
                named[kind, text, act.chain[0]] = None


def _may_leave(node: ast.If) -> bool:
    ends = (*node.body[-1:], *node.orelse[-1:])
    return not all(isinstance(each, (ast.Assign, ast.AugAssign, ast.Expr)) for each in ends)


class WatchingInterpreter(WatchedProgram):
    """A program whose code is walked by `Watcher`."""

    walker: type[Walker] = Watcher
