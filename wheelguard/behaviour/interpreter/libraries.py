"""Dotted names outside the release, in the one spelling that the tables use."""

import builtins
import functools

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.values import ENVIRONMENT, Value
from wheelguard.behaviour.tables import sources
from wheelguard.behaviour.tables.sinks import ALIASES, CONNECTING_CLASSES, REEXPORTED, SINKS
from wheelguard.wheel.stdlib import standard_modules

BUILTINS = frozenset(name for name in vars(builtins) if not name.startswith("_")) | {
    "__import__",
    "__lazy_import__",
    "frozendict",
}
_VENDOR_FOLDERS = ("._vendor.", ".vendor.", ".vendored.", "._vendored.", ".extern.")
_ACTIVE = [*SINKS, *CONNECTING_CLASSES, *sources.RUNNERS, *sources.MAPPERS, *sources.WORKERS]


def _prefixes(name: str) -> list[str]:
    parts = name.split(".")
    dotted = [".".join(parts[: count + 1]) for count in range(len(parts))]
    return dotted + [each.removesuffix("()") for each in dotted]


# The names on the way to something that acts: `socket`, `socket.socket`, `socket.socket()`.
TRACKED = frozenset(prefix for name in (*_ACTIVE, *sources.DECODERS) for prefix in _prefixes(name))
_OBJECTS = TRACKED | {prefix for name in (*ALIASES, *sources.SAME_AS_ARGUMENT) for prefix in _prefixes(name)}

_KNOWN_MODULES = standard_modules(None) | TRACKED


def installed_at(module: str, *, folder: bool = False) -> Value:
    """Where another package's module lies, as its `__file__` or its `__path__` gives it."""
    path = f"{sources.SITE_PACKAGES}/{module.replace('.', '/')}"
    if folder:
        return Value(items=(Value(texts=(path,)),), ordered=True, weight=2)
    return Value(texts=(f"{path}.py" if "." in module else f"{path}/__init__.py",))


@functools.lru_cache(maxsize=1 << 14)
def library(name: str) -> Value:
    """The value of a dotted name outside the release."""
    name = ALIASES.get(name, name)
    if name == "os.environ":
        return Value((name,), taint=ENVIRONMENT)
    if name == "sys.path":
        return Value((name,), items=(Value(texts=(sources.SITE_PACKAGES,)),), weight=2)
    if name.endswith((".__file__", ".__path__", ".__spec__.origin")) and "()" not in name:
        return installed_at(name.partition(".__")[0], folder=name.endswith("__path__"))
    return Value((name,), (sources.CONSTANTS[name],) if name in sources.CONSTANTS else ())


@functools.lru_cache(maxsize=1 << 14)
def library_attribute(owner: str, name: str) -> Value:
    if name in REEXPORTED and owner != "builtins" and owner.partition(".")[0] in _KNOWN_MODULES:
        return library(REEXPORTED[name])
    # `__value__` is what a `type` statement names.
    if name in ("__call__", "__value__") or len(owner) > Budget.NAME_LENGTH:
        return library(owner)
    # `find_spec` is taken to give the module itself.
    if name in ("origin", "submodule_search_locations") and "()" not in owner:
        return installed_at(owner, folder=name != "origin")
    if owner == "ctypes.cdll" and name != "LoadLibrary":
        return library("ctypes.CDLL()")
    return library(f"{owner}.{name}")


@functools.lru_cache(maxsize=1 << 12)
def library_module(dotted: str) -> Value:
    first, *rest = dotted.split(".")
    value = library(first)
    for name in rest:
        value = library_attribute(str(value.refs[0]), name)
    return value


def instance_of(name: str) -> tuple[str, ...]:
    """The name of what calling `name` returns, if the tables know any of its methods."""
    made = ALIASES.get(f"{name}()", f"{name}()")
    return (made,) if made in _OBJECTS else ()


@functools.lru_cache(maxsize=256)
def exported_by(module: str) -> list[str]:
    """The names that matter among those that `from module import *` binds."""
    known = [
        *_OBJECTS,
        *ALIASES,
        *sources.CONSTANTS,
        *sources.JOINS,
        "os.environ",
        "os.getenv",
        "sys.modules",
    ]
    known += ["importlib.import_module", "functools.partial", "codecs.decode"]
    found = {name.rpartition(".")[2] for name in known if name.rpartition(".")[0] == module}
    return sorted(name for name in found if name.isidentifier())


def upstream_name(dotted: str) -> str | None:
    """For a copy of a library that the tables know, that library's name."""
    for folder in _VENDOR_FOLDERS:
        dotted = dotted.rpartition(folder)[2]
    return dotted if dotted in TRACKED or dotted.partition(".")[0] == "six" else None
