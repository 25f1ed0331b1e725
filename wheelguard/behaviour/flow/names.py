"""Resolves names and imports."""

import builtins
import sys
from typing import TYPE_CHECKING

from wheelguard.behaviour.flow.frame import Frame, Located
from wheelguard.behaviour.flow.libraries import TRACKED, library, library_attribute, library_module
from wheelguard.behaviour.flow.objects import Imported, Module, ModuleName, Scope
from wheelguard.behaviour.flow.values import UNKNOWN, Value, join

if TYPE_CHECKING:
    from wheelguard.behaviour.flow.program import Program

BUILTINS = frozenset(name for name in vars(builtins) if not name.startswith("_")) | {"__import__"}
_VENDOR_FOLDERS = ("._vendor.", ".vendor.", ".vendored.", "._vendored.", ".extern.")


def look_up(frame: Frame, name: str) -> Value:
    scope: Scope | None = frame.outer_names.get(name, frame.scope) if frame.outer_names else frame.scope
    while scope is not None:
        value = scope.names.get(name)
        if value is not None:
            if isinstance(value, Imported):
                return frame.program.force(value)
            if not value.refs and scope is not frame.scope:
                scope.readers.setdefault(name, {})[frame.summary] = None
            return value
        scope = scope.parent
    if frame.module.stars and (starred := _starred(frame.program, frame.module, name)) is not UNKNOWN:
        return starred
    if name in BUILTINS:
        return library_attribute("builtins", name)
    if name == "__builtins__":
        return library("builtins")
    frame.module.scope.readers.setdefault(name, {})[frame.summary] = None
    return UNKNOWN


def _starred(program: "Program", module: Module, name: str) -> Value:
    """A name that may come from a star import of the wheel's own modules."""
    pending, seen = list(module.stars), {module.name}
    while pending:
        origin = pending.pop()
        program.fuel -= 1
        if origin not in seen and (member := program.layout.modules.get(origin)):
            seen.add(origin)
            other = program.module(member)
            if name in other.scope.names and not name.startswith("__"):
                return module_attribute(program, origin, name)
            pending += other.stars
    return UNKNOWN


def own_module(program: "Program", dotted: str) -> str | None:
    """The name under which the wheel holds a module. The standard library comes first on sys.path."""
    if dotted.partition(".")[0] in sys.stdlib_module_names:
        return None
    if program.layout.holds(dotted):
        return dotted
    return next(
        (name for prefix in program.search_path if program.layout.holds(name := prefix + dotted)), None
    )


def upstream_name(dotted: str) -> str | None:
    """For a copy of a library that the tables know, that library's name."""
    for folder in _VENDOR_FOLDERS:
        dotted = dotted.rpartition(folder)[2]
    return dotted if dotted in TRACKED or dotted.partition(".")[0] == "six" else None


def module_value(program: "Program", dotted: str) -> Value:
    own = own_module(program, dotted)
    if own is None:
        return library_module(dotted)
    upstream = upstream_name(own)
    return library_module(upstream) if upstream and upstream != own else Value((ModuleName(own),))


def module_attribute(program: "Program", dotted: str, name: str) -> Value:
    wanted = Imported(dotted, name)
    member = program.layout.modules.get(dotted)
    value = UNKNOWN
    if member and wanted not in program.resolving:
        module = program.module(member)
        program.resolving.add(wanted)
        try:
            bound = module.scope.names.get(name)
            value = program.force(bound) if bound else _starred(program, module, name)
        finally:
            program.resolving.discard(wanted)
    if not value.refs and program.layout.holds(f"{dotted}.{name}"):
        return module_value(program, f"{dotted}.{name}")
    # The wheel may itself be a library that the tables know.
    return join(value, library(f"{dotted}.{name}")) if f"{dotted}.{name}" in TRACKED else value


def absolute_name(package: str, dotted: str, level: int) -> str:
    if not level:
        return dotted
    parts = package.split(".")
    return ".".join(filter(None, [*parts[: max(len(parts) - level + 1, 0)], dotted]))


def note_import(frame: Frame, dotted: str, node: Located) -> None:
    if own := own_module(frame.program, dotted):
        frame.summary.imports.append((frame.site(node), own))
