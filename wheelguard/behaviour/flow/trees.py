"""Keeps the syntax of the latest files at hand, and parses again what was let go."""

import ast
from collections import OrderedDict
from collections.abc import Callable, Container
from dataclasses import dataclass, field

from wheelguard.behaviour.flow.objects import Definition, Function
from wheelguard.behaviour.outline import parse_definition, parse_outline
from wheelguard.behaviour.source import Source

# Trees are some 50 times the size of their source.
_KEPT_CHARACTERS = 8 << 20


@dataclass(slots=True)
class _File:
    source: Source
    outlined: bool = False
    definitions: dict[tuple[int, int], Definition] = field(default_factory=dict)


class Trees:
    def __init__(self, read: Callable[[str], Source], vouched: Container[str]) -> None:
        self._read = read
        self._vouched = vouched
        self._files: OrderedDict[str, _File] = OrderedDict()
        self._characters = 0
        # How much source was parsed a second time.
        self.repeated = 0

    def _file(self, path: str) -> _File:
        if path not in self._files:
            self._files[path] = _File(self._read(path))
            self._characters += len(self._files[path].source.text)
            while self._characters > _KEPT_CHARACTERS and len(self._files) > 4:
                self.release(next(iter(self._files)))
        self._files.move_to_end(path)
        return self._files[path]

    def release(self, path: str) -> None:
        if file := self._files.pop(path, None):
            self._characters -= len(file.source.text)

    def module(self, path: str) -> ast.Module:
        file = self._file(path)
        outline = parse_outline(file.source) if path in self._vouched else None
        file.outlined = outline is not None
        return outline or file.source.parse()

    def define(self, function: Function, node: Definition) -> None:
        file = self._files.get(function.module.path)
        if file and not (file.outlined and _is_hollow(node)):
            file.definitions[function.position] = node

    def definition(self, function: Function) -> Definition:
        file, position = self._file(function.module.path), function.position
        if position not in file.definitions and function.module.path in self._vouched:
            self.repeated += position[0]
            node = parse_definition(file.source, position[0], function.last_line)
            if isinstance(node, Definition) and (node.lineno, node.col_offset) == position:
                file.definitions[position] = node
        if position not in file.definitions:
            self.repeated += len(file.source.text)
            nodes = (each for each in ast.walk(file.source.parse()) if isinstance(each, Definition))
            file.definitions = {(each.lineno, each.col_offset): each for each in nodes}
        return file.definitions[position]


def _is_hollow(node: Definition) -> bool:
    return not isinstance(node, ast.Lambda) and isinstance(node.body[0], ast.Pass)
