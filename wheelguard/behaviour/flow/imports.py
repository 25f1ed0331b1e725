"""Import statements."""

import ast

from wheelguard.behaviour.flow.frame import Frame
from wheelguard.behaviour.flow.libraries import exported_by, library
from wheelguard.behaviour.flow.names import absolute_name, module_value, note_import, own_module
from wheelguard.behaviour.flow.objects import Imported, ModuleName
from wheelguard.behaviour.flow.values import Value


def _module(frame: Frame, dotted: str) -> Value:
    if frame.module.alone and own_module(frame.program, dotted):
        return library(dotted)
    return module_value(frame.program, dotted)


def import_modules(frame: Frame, node: ast.Import) -> None:
    for alias in node.names:
        note_import(frame, alias.name, node)
        bound = alias.name if alias.asname else alias.name.partition(".")[0]
        frame.bind(alias.asname or bound, _module(frame, bound))


def import_from(frame: Frame, node: ast.ImportFrom) -> None:
    dotted = absolute_name(frame.module.package, node.module or "", node.level)
    note_import(frame, dotted, node)
    module = _module(frame, dotted)
    origin = module.refs[0]
    for alias in node.names:
        if not isinstance(origin, ModuleName):
            for name in exported_by(str(origin)) if alias.name == "*" else [alias.name]:
                frame.bind(alias.asname or name, frame.attribute(module, name, node))
        elif alias.name == "*":
            frame.module.stars.append(origin.name)
        else:
            note_import(frame, f"{origin.name}.{alias.name}", node)
            frame.bind(alias.asname or alias.name, Imported(origin.name, alias.name))
