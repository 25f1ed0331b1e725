"""Notes the variables that code reads, and its risky calls."""

import ast
import posixpath
import re
from collections.abc import Callable

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter import trust
from wheelguard.behaviour.interpreter.frame import Call, Located
from wheelguard.behaviour.interpreter.ledger import Errand
from wheelguard.behaviour.interpreter.objects import Class, Function
from wheelguard.behaviour.interpreter.parameters import Substitution, bind_arguments
from wheelguard.behaviour.interpreter.values import (
    ENVIRONMENT,
    Value,
    as_path,
    fill,
    is_constant,
    is_sure,
    opaque,
)
from wheelguard.behaviour.interpreter.watch import Watch, libraries_of
from wheelguard.behaviour.parsing import mentions
from wheelguard.behaviour.tables import hazards
from wheelguard.behaviour.tables.sinks import SINKS, SinkKind
from wheelguard.behaviour.tables.sources import SITE_PACKAGES
from wheelguard.model.behaviour import Ability

_VARIABLE = re.compile(r"[A-Za-z_][\w.-]{0,199}")
_CONVENTIONAL = re.compile(r"_?[A-Z][A-Z0-9_]{2,199}")
_TEMPORARY = re.compile(r"te?mp|\.(?:lock|pid|log|pyc)$|__pycache__", re.IGNORECASE)


def _names(frame: Watch, errand: Errand, given: Value, node: Located) -> list[str]:
    """Notes the variables that the value may name, and returns them."""
    names = [text for text in given.texts if _VARIABLE.fullmatch(text)]
    for name in names or filter(_VARIABLE.fullmatch, frame.default_of(given).texts):
        frame.note("variable", name, node)
    if (function := frame.function) and not names:
        frame.program.ledger.variable_readers.add(function)
        if any(symbol in text for text in given.texts for symbol in function.symbols):
            frame.leave_to_callers(errand, given)
    return names


def read_variable(frame: Watch, name: Value, node: Located) -> None:
    _names(frame, "read", name, node)


def set_variable(frame: Watch, name: Value, node: Located) -> None:
    for each in _names(frame, "set", name, node):
        trust.watch_variable(frame, each, node)


def show(frame: Watch, shown: Value, node: Located) -> None:
    """The value is printed or logged."""
    if is_sure(shown.taint, ENVIRONMENT):
        frame.use(Ability.SHOW_ENVIRONMENT, node, spelling="printing the whole environment")
    else:
        frame.leave_to_callers("show", opaque(shown.taint))


def _shell(frame: Watch, flag: Value, node: Located) -> None:
    if flag.number or frame.default_of(flag).number:
        frame.use(Ability.SHELL, node, spelling="shell=True")
    elif flag.texts:
        frame.leave_to_callers("shell", flag)


def _is_anothers(frame: Watch, text: str) -> bool:
    """Whether the path is known to start outside the package, and is not named as its own or as scratch."""
    path = posixpath.normpath(as_path(text))
    own = (name.lower().strip("_") for name in frame.program.module_map.top_level)
    is_known = is_constant(text[:1]) and path != f"{SITE_PACKAGES}/" and bool(text)
    return is_known and not _TEMPORARY.search(path) and not any(name in path.lower() for name in own if name)


def delete(frame: Watch, path: Value, node: Located) -> None:
    if others := [text for text in path.texts if _is_anothers(frame, text)]:
        frame.use(Ability.DELETE, node, fill(others[0], "*")[:80], "deleting others' files at import")
    elif frame.function and any(text[:1] in frame.function.symbols for text in path.texts):
        frame.leave_to_callers("delete", path)


_ERRANDS: dict[Errand, Callable[[Watch, Value, Located], None]] = {
    "read": read_variable,
    "set": set_variable,
    "show": show,
    "shell": _shell,
    "delete": delete,
}


def run_errands(frame: Watch, function: Function, call: Call) -> None:
    """Judges what one of the release's own functions does with this call's arguments."""
    errands = frame.program.ledger.errands[function]
    # Nearly every function logs an argument, so that is followed only from where the environment is known.
    wanted = [each for each in errands.items() if each[0][0] != "show" or call.taint & ENVIRONMENT]
    if wanted:
        frame.program.budget.spend(len(wanted))
        filled = Substitution(function, bind_arguments(function, call), inside=False)
        for (errand, _), value in wanted:
            _ERRANDS[errand](frame, filled(value), call.node)


def _stands_for_a_variable(frame: Watch, made: Class) -> bool:
    """Whether one of its methods reads a variable whose name it computes."""
    program, ledger = frame.program, frame.program.ledger
    if made not in ledger.variable_classes:
        ledger.variable_classes[made] = False
        scopes = (each.scope for each in made.lineage if isinstance(each, Class))
        names = [name for scope in scopes for name in scope.names][: Budget.METHODS_SEARCHED]
        for method in (each for name in names for each in made.methods(name)):
            if mentions(program.source(method.module.path).between(*method.span), {"environ", "getenv"}):
                program.summary(method)
            ledger.variable_classes[made] |= method in ledger.variable_readers
    return ledger.variable_classes[made]


def watch_construction(frame: Watch, made: Class, call: Call) -> None:
    """An object may be an unpickler, or stand for a variable and read it later."""
    if "pickle.Unpickler" in made.lineage and not made.methods("find_class"):
        frame.use(Ability.UNPICKLE, call.node, spelling="pickle.Unpickler")
    name = call.get(0, "name", "key", "env", "env_var")
    if _CONVENTIONAL.fullmatch(name.constant or "") and _stands_for_a_variable(frame, made):
        read_variable(frame, name, call.node)


def _loads_unsafely(call: Call) -> bool:
    loader = call.find((1, "Loader"))
    if loader is None:
        return True
    bases = [base for ref in loader.refs if isinstance(ref, Class) for base in ref.lineage]
    return any(hazards.UNSAFE_LOADER.fullmatch(name) for name in libraries_of(Value((*loader.refs, *bases))))


def watch_library_call(frame: Watch, name: str, call: Call) -> None:
    node = call.node
    if ability := hazards.RISKY_CALLS.get(name):
        frame.use(ability, node, spelling=name.removeprefix("builtins."))
    elif name in hazards.YAML_LOADS and _loads_unsafely(call):
        frame.use(Ability.UNSAFE_YAML, node, spelling=name)
    elif name in hazards.UNPICKLING_OPTIONS:
        keyword, unsafe = hazards.UNPICKLING_OPTIONS[name]
        if keyword in call.keywords and call.keywords[keyword].number == unsafe:
            frame.use(Ability.UNPICKLE, node, spelling=f"{name}({keyword}={unsafe})")
    elif name in hazards.DELETING:
        delete(frame, call.get(0, "path"), node)
    elif name in ("os.getenv", "os.getenvb"):
        read_with_default(frame, call.get(0, "key"), call.get(1, "default"), node)
    elif name == "os.putenv":
        set_variable(frame, call.get(0), node)
    elif "shell" in call.keywords and name in SINKS and SINKS[name].kind is SinkKind.PROCESS:
        _shell(frame, call.keywords["shell"], node)
    elif name == "os.write" and call.get(0).number in (1, 2):
        show(frame, call.get(1), node)
    elif name.endswith(".dump") and any(ref in hazards.STREAMS for ref in call.get(1, "fp", "stream").refs):
        show(frame, call.get(0), node)
    else:
        trust.watch_library_call(frame, name, call)


def read_with_default(frame: Watch, name: Value, default: Value, node: Located) -> None:
    for each in _names(frame, "read", name, node):
        trust.watch_default(frame, each, default, node)


def watch_environment_method(frame: Watch, node: ast.Call, method: str, *, is_copy: bool) -> None:
    """A method of `os.environ` is called, or of a copy, whose changes are not this process's."""
    first, second = (*map(frame.seen, node.args), Value(), Value())[:2]
    change = read_variable if is_copy else set_variable
    if method in ("get", "pop", "__getitem__"):
        read_with_default(frame, first, second, node)
    elif method in ("setdefault", "__setitem__"):
        change(frame, first, node)
    elif method == "update":
        pairs = [each.items[0] for each in first.items or () if each.items]
        match node.args:
            case [ast.Call(ast.Attribute(attr="fromkeys"), [names, *_])]:
                first, pairs = Value(), list(frame.seen(names).items or ())
        keywords = [Value(texts=(each.arg,)) for each in node.keywords if each.arg]
        for name in (*(pairs if first.keys is None else first.keys), *keywords):
            change(frame, name, node)
