"""Keeps the syntax of the latest files at hand for both releases, and parses again what was let go."""

import ast
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.outlines import functions_in, outline_of, parse_definition, parse_in_part, parsed
from wheelguard.behaviour.parsing import Definition, SourceText
from wheelguard.support.process import collects_garbage

Position = tuple[int, int]
_SEARCHED_ANYWAY = 1 << 18


@dataclass(slots=True)
class _ParsedFile:
    # Only an outline that the other release may want too.
    outline: ast.Module | None = None
    definitions: dict[Position, Definition] = field(default_factory=dict)
    characters: int = 0


class TreeCache:
    """Files are known by their digest. `earlier` gives the baseline's text for a path, if it has one."""

    def __init__(self, earlier: Callable[[str], SourceText | None] = lambda path: None) -> None:
        self._earlier = earlier
        self._files: OrderedDict[str, _ParsedFile] = OrderedDict()
        self._characters = 0
        # How much source was parsed a second time.
        self.repeated = 0

    def _file(self, digest: str) -> _ParsedFile:
        if digest not in self._files:
            self._files[digest] = _ParsedFile()
        self._files.move_to_end(digest)
        return self._files[digest]

    def _grow(self, digest: str, characters: int) -> _ParsedFile:
        """The file's entry, which holds that much more now."""
        file = self._file(digest)
        file.characters += characters
        self._characters += characters
        while self._characters > Budget.PARSED_CHARACTERS and len(self._files) > 1:
            self.release(next(iter(self._files)))
        return file

    def release(self, digest: str) -> None:
        if file := self._files.pop(digest, None):
            self._characters -= file.characters

    def release_all(self) -> None:
        """Frees the trees now. Left to the garbage collector, they would first be searched for cycles."""
        if collects_garbage():
            self._files.clear()
            self._characters = 0

    def vouched_module(self, digest: str, source: SourceText, *, is_shared: bool) -> ast.Module:
        """The outline of a file that the baseline holds."""
        if tree := self._file(digest).outline:
            return tree
        outline = outline_of(source)
        if not (tree := parsed(outline)):
            self._grow(digest, len(source.text))
            return source.parse()
        if is_shared:
            self._grow(digest, len(outline.text)).outline = tree
        return tree

    def changed_module(self, digest: str, source: SourceText, path: str) -> ast.Module:
        """The tree of any other file, less the bodies of the functions that the baseline's version has."""
        if had := self._functions_to_skip(source, path):
            tree, characters = parse_in_part(source, lambda text, first, last: text in had)
        else:
            tree, characters = source.parse(), len(source.text)
        self._grow(digest, characters)
        return tree

    def _functions_to_skip(self, source: SourceText, path: str) -> set[str]:
        """Those of the baseline's file, unless the search for them would take far longer than it saves."""
        earlier = self._earlier(path)
        is_worth_it = earlier and len(source.text) < _SEARCHED_ANYWAY + 8 * len(earlier.text)
        return functions_in(earlier) if earlier and is_worth_it else set()

    def define(self, digest: str, node: Definition) -> None:
        """Keeps a function's syntax for when it is walked. Its body may have been left out."""
        is_hollow = not isinstance(node, ast.Lambda) and isinstance(node.body[0], ast.Pass)
        if not is_hollow and (file := self._files.get(digest)):
            file.definitions[node.lineno, node.col_offset] = node

    def definition(
        self, digest: str, read: Callable[[], SourceText], position: Position, last_line: int
    ) -> Definition:
        """The function that starts at this line and column, with its body."""
        if node := self._file(digest).definitions.get(position):
            return node
        source = read()
        characters = sum(map(len, source.lines[position[0] - 1 : last_line]))
        # The lines before it are blank, and far cheaper than code.
        self.repeated += position[0] // 16
        alone = parse_definition(source, position[0], last_line)
        if isinstance(alone, Definition) and (alone.lineno, alone.col_offset) == position:
            self._grow(digest, characters).definitions[position] = alone
            return alone
        self.repeated += len(source.text)
        self.release(digest)
        file = self._grow(digest, len(source.text))
        nodes = (each for each in ast.walk(source.parse()) if isinstance(each, Definition))
        file.definitions = {(each.lineno, each.col_offset): each for each in nodes}
        return file.definitions[position]
