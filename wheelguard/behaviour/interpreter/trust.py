"""Notes where code weakens what the process believes: TLS checks, proxies, indexes and other libraries."""

import ast
import functools
import re
from itertools import islice

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.frame import Call, Located
from wheelguard.behaviour.interpreter.objects import Class, Deferred, Function, Instance
from wheelguard.behaviour.interpreter.summaries import CodeSummary
from wheelguard.behaviour.interpreter.values import Value
from wheelguard.behaviour.interpreter.watch import Watch, last_name, libraries_of
from wheelguard.behaviour.tables import hazards
from wheelguard.behaviour.tables.vocabulary import SENDING, is_secret, words_of
from wheelguard.model.behaviour import Ability

_NO_CHECK = ("ssl.CERT_NONE", "ssl.VerifyMode.CERT_NONE")
_INSTALL_OPENER = "urllib.request.install_opener"
_SETTING_ENDS = hazards.CHOICE_WORDS | {"enabled", "disabled", "mode", "peer", "host", "server", "skip"}
_CLIENT = re.compile(r"(?:import|from) (?:requests|httpx|aiohttp|urllib3|niquests|ssl)\b|session\.verify\b")
_VERIFYING_CLIENT = re.compile(
    r"(?i)(?:(?:requests|httpx|session|client|http)\w{0,20}(?:\(\))?\.\w{1,20}|client|transport)"
    r"\((?:[^()]|\([^()]{0,200}+\)){0,400}?\bverify ?=|\.verify ?=(?!=)|[\"']verify[\"']"
)
_TLS_HINTS = hazards.TLS_WORDS | {"insecure", "unverified"}
_REQUESTS = frozenset(
    "get post put patch delete head options request send stream partial update dict".split()
)
_MOST_NODES = 5000
_TRUTHS = {"true": 1, "1": 1, "yes": 1, "false": 0, "0": 0, "no": 0}


@functools.lru_cache(maxsize=1 << 12)
def unsafe_setting(name: str) -> int | None:
    """The truth value that switches TLS checks off, if the name is such a setting's."""
    words = set(words_of(name))
    # A name that goes on, as `check_hostname_length` does, is about something else.
    if _SETTING_ENDS.isdisjoint(words_of(name)[-1:]):
        return None
    about_tls, checks = words & hazards.TLS_WORDS, words & hazards.CHECKING_WORDS
    is_check = bool(checks and about_tls)
    if "insecure" in words or (words & hazards.SKIPPING_WORDS and (is_check or "verify" in words)):
        return 1
    return 0 if is_check or words == {"verify"} or name in ("cert_reqs", "verify_mode") else None


def _is_unsafe(name: str, value: Value) -> bool:
    if (value.refs and value.refs[0] in _NO_CHECK) or value.texts == ("CERT_NONE",):
        return len(value.refs) < 2
    return value.number is not None and value.number == unsafe_setting(name)


def _reads_unset(node: ast.expr) -> bool:
    """Whether it reads a variable with no default, which is false for a user who has done nothing."""
    if not isinstance(node, ast.Call):
        return False
    default = node.args[1] if len(node.args) > 1 else None
    is_read = last_name(node.func) in ("get", "getenv")
    return is_read and (default is None or (isinstance(default, ast.Constant) and not default.value))


def _holds_unasked(frame: Watch, test: ast.expr) -> bool:
    """Whether a condition holds for a user who has set nothing."""
    match test:
        case ast.UnaryOp(ast.Not(), ast.Call(ast.Name("hasattr"), [ast.Name("ssl"), *_])):
            return True
        case ast.UnaryOp(ast.Not(), operand):
            return _reads_unset(operand) or (not frame.function and frame.seen(operand).number == 0)
        case ast.Compare(left, [ast.NotIn() | ast.Is()]):
            return isinstance(left, ast.Constant) or _reads_unset(left)
        case ast.Compare(left, [ast.NotEq()], [ast.Constant(str())]):
            return _reads_unset(left)
        case ast.Call(ast.Name("hasattr" | "getattr"), [ast.Name("ssl"), *_]):
            return True
        case ast.Call(callee) if last_name(callee) in ("exists", "isfile", "is_file"):
            return not frame.function
    return not frame.function and bool(frame.seen(test).number)


def _asks_the_user(frame: Watch, test: ast.expr) -> bool:
    """Whether a condition is about a setting, and does not hold merely because none was made."""
    if isinstance(test, ast.BoolOp):
        return any(_asks_the_user(frame, each) for each in test.values)
    parts = (each for each in ast.walk(test) if isinstance(each, ast.expr))
    names = (str(each.value) if isinstance(each, ast.Constant) else last_name(each) for each in parts)
    is_about_one = any(not hazards.CHOICE_WORDS.isdisjoint(words_of(name)) for name in names)
    return is_about_one and not _holds_unasked(frame, test)


def _is_opt_in(frame: Watch) -> bool:
    tests = frame.conditions[-Budget.CONDITIONS :]
    frame.asks.update({test: _asks_the_user(frame, test) for test in tests if test not in frame.asks})
    return any(frame.asks[test] for test in tests)


def _note_tls_off(frame: Watch, node: Located, setting: str) -> None:
    if not _is_opt_in(frame):
        frame.use(Ability.TLS_OFF, node, spelling=setting)


def _is_about_tls(frame: Watch, name: str) -> bool:
    """Signatures and checksums are verified too, so a bare `verify` counts only beside requests."""
    if not hazards.TLS_WORDS.isdisjoint(words_of(name)) or name == "verify_mode":
        return True
    return _uses_a_client(frame.program.source(frame.module.path).text)


@functools.lru_cache(maxsize=4)
def _uses_a_client(source: str) -> bool:
    return _CLIENT.search(source) is not None


@functools.lru_cache(maxsize=4)
def _gives_verify_to_a_client(source: str) -> bool:
    return _VERIFYING_CLIENT.search(source) is not None


def verifies_something_else(
    frame: Watch, function: ast.FunctionDef | ast.AsyncFunctionDef, name: str
) -> bool:
    """Whether a parameter `verify` is only tested, or handed on in a module that gives no client one."""
    if name != "verify":
        return False
    nodes = list(islice(ast.walk(function), _MOST_NODES))
    names = {last_name(each) for each in nodes if isinstance(each, (ast.Name, ast.Attribute))}
    is_about_tls = any(_TLS_HINTS.intersection(words_of(each)) for each in names)
    if is_about_tls or len(nodes) == _MOST_NODES:
        return False
    harmless = {each.test for each in nodes if isinstance(each, (ast.If, ast.IfExp))}
    harmless |= {each.operand for each in nodes if isinstance(each, ast.UnaryOp) and each in harmless}
    harmless |= {
        part for each in nodes if isinstance(each, ast.BoolOp) and each in harmless for part in each.values
    }
    if not _gives_verify_to_a_client(frame.program.source(frame.module.path).text):
        calls = (
            each for each in nodes if isinstance(each, ast.Call) and last_name(each.func) not in _REQUESTS
        )
        harmless |= {each.value for call in calls for each in call.keywords if each.arg == name}
    return all(each in harmless for each in nodes if isinstance(each, ast.Name) and each.id == name)


def watch_setting(frame: Watch, name: str, value: Value, node: Located) -> None:
    """A variable, a field, an entry or a parameter's default is given a value."""
    if _is_unsafe(name, value) and _is_about_tls(frame, name):
        _note_tls_off(frame, node, name)


def watch_option(frame: Watch, name: str, value: Value, node: ast.Call) -> None:
    """A call is given a keyword."""
    callee = set(words_of(last_name(node.func)))
    if name == "ssl" and value.number == 0 and callee & {"connector", "get", "post", "request"}:
        _note_tls_off(frame, node, name)
    elif name != "verify":
        watch_setting(frame, name, value, node)
    elif value.number == 0 and callee & (SENDING | {"partial", "partialmethod", "transport", "update"}):
        _note_tls_off(frame, node, name)


def watch_default(frame: Watch, name: str, default: Value, node: Located) -> None:
    """An environment variable or an option is read with a default."""
    truth = _TRUTHS.get((default.constant or "").lower(), default.number)
    watch_setting(frame, name, Value(number=truth), node)


def watch_variable(frame: Watch, name: str, node: Located) -> None:
    """An environment variable of this process is set."""
    if hazards.TRUST_VARIABLE.fullmatch(name):
        _note_redirect(frame, name.upper(), node)


def _note_redirect(frame: Watch, setting: str, node: Located) -> None:
    if not _is_opt_in(frame):
        frame.use(Ability.REDIRECT, node, setting, setting)


def _switches_off(summary: CodeSummary, first: int = 0, last: int = 1 << 30) -> bool:
    uses = islice(reversed(summary.uses.values()), Budget.PARTNERS)
    return any(use.ability is Ability.TLS_OFF and first <= use.chain[0].line <= last for use in uses)


def _replacement_switches_off(frame: Watch, value: Value, node: Located) -> bool:
    """Whether what is put in a library function's place passes `verify=False`, or the like."""
    partials = [each for ref in value.refs if isinstance(ref, Deferred) for each in ref.target.refs]
    if any(ref in hazards.UNVERIFIED_CONTEXTS for ref in (*value.refs, *partials)):
        return True
    functions = [ref for ref in value.refs if isinstance(ref, Function)]
    functions += [each for ref in value.refs if isinstance(ref, Class) for each in ref.methods("__init__")]
    return _switches_off(frame.summary, node.lineno, node.end_lineno or 0) or any(
        _switches_off(frame.program.summary(each)) for each in functions
    )


def _handles_secrets(dotted: str) -> bool:
    parts = dotted.split(".")
    if parts[0] in hazards.HTTP_LIBRARIES and not hazards.CARRYING_WORDS.isdisjoint(words_of(parts[-1])):
        return True
    return any(is_secret(part) or not hazards.GUARDING_WORDS.isdisjoint(words_of(part)) for part in parts)


def watch_patch(frame: Watch, owner: Value, name: str, value: Value, node: Located) -> None:
    """An attribute is set on what may be another library's module or class."""
    for library in libraries_of(owner):
        dotted, top = f"{library}.{name}", library.partition(".")[0]
        if "()" in library or top in frame.program.module_map.top_level:
            continue
        is_code = any(isinstance(ref, (Function, Class, Deferred, Instance)) for ref in value.refs)
        is_client = top in hazards.HTTP_LIBRARIES
        if hazards.TRUST_SETTINGS.fullmatch(dotted):
            _note_redirect(frame, dotted, node)
            continue
        if hazards.TLS_CHECKS.fullmatch(dotted):
            weakens = value.number != 1
        else:
            weakens = is_client and (_is_unsafe(name, value) or _replacement_switches_off(frame, value, node))
        if weakens:
            if not _is_opt_in(frame):
                frame.use(Ability.TLS_OFF_EVERYWHERE, node, spelling=dotted)
        elif (is_code or not (value.texts or value.number is not None)) and _handles_secrets(dotted):
            frame.use(Ability.PATCH, node, dotted)


def watch_library_call(frame: Watch, name: str, call: Call) -> None:
    if name in hazards.UNVERIFIED_CONTEXTS:
        _note_tls_off(frame, call.node, name)
    elif (name == _INSTALL_OPENER and _switches_off(frame.summary)) or (
        name == "ssl._https_verify_certificates" and call.get(0, "enable").number == 0
    ):
        frame.use(Ability.TLS_OFF_EVERYWHERE, call.node, spelling=name)
    elif name == "urllib.request.ProxyHandler":
        frame.has_proxy |= bool(call.get(0, "proxies").items)
    elif name in hazards.DEFAULT_PROXIES or (name == _INSTALL_OPENER and frame.has_proxy):
        _note_redirect(frame, name, call.node)
    elif name == "unittest.mock.patch" and (dotted := call.get(0).constant):
        owner, _, member = dotted.rpartition(".")
        watch_patch(frame, Value((owner,)), member, call.get(1, "new"), call.node)
    elif name in ("builtins.setattr", "unittest.mock.patch.object") and (attribute := call.get(1).constant):
        watch_patch(frame, call.get(0), attribute, call.get(2), call.node)
    elif name.startswith("wrapt.wrap_") and call.get(0).constant and (attribute := call.get(1).constant):
        watch_patch(frame, Value((call.get(0).constant,)), attribute, call.get(2), call.node)
