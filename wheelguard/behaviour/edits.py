"""What an upgrade changed: the lines, functions and names of a file."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.dialects import STRING
from wheelguard.behaviour.interpreter.objects import Function, Module, with_nested
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary
from wheelguard.behaviour.outlines import outline_of, parsed
from wheelguard.behaviour.parsing import SourceText, mentioned, mentions

_IMPORT = rf"\n([ \t]*+)((?:lazy )?(?:from \S++ )?import (?:\([^()]*+\)|[^\n'\"]*+))|{STRING}|#[^\n]*+"


class FileEdit:
    """One file's lines, against those that it had in the baseline."""

    def __init__(self, lines: list[str], old_lines: list[str]) -> None:
        self._lines = lines
        self._old_lines = old_lines
        self._rebound: set[str] | None = None
        self._old_places: dict[str, list[int]] = defaultdict(list)
        for index, line in enumerate(old_lines):
            self._old_places[line].append(index)

    def _is_old(self, first: int, last: int) -> bool:
        own = self._lines[first - 1 : last]
        if not own or len(own[0]) > Budget.LINE_LENGTH or len(own[-1]) > Budget.LINE_LENGTH:
            return False
        places = self._old_places.get(own[0], [])[: Budget.LINE_CANDIDATES]
        return own in (self._old_lines[start : start + len(own)] for start in places)

    def rebound(self, module: Module) -> set[str]:
        """The variables that a changed statement binds, outside any function."""
        if self._rebound is None:
            changed = {(first, last) for _, first, last in module.bindings}
            changed = {span for span in changed if not self._is_old(*span)}
            names = {name for name, first, last in module.bindings if (first, last) in changed}
            self._rebound = names - self._imported_as_before(module, names)
        return self._rebound

    def _imported_as_before(self, module: Module, names: set[str]) -> set[str]:
        """One more name in a list of imports does not bind the others anew.

        Only the parser is believed about the new file, where text may be made to look like an import.
        """
        counts = Counter(name for name, _, _ in module.bindings)
        edited = (node for node in module.imports if not self._is_old(node.lineno, node.end_lineno or 0))
        now = {each for node in edited for each in _clauses(node, node.col_offset)}
        names = {name for name, *_ in now if name in names and counts[name] == 1}
        if not (names and mentions(old_text := "\n".join(["", *self._old_lines]), names)):
            return set()
        before = {
            clause
            for indent, text in re.findall(_IMPORT, outline_of(SourceText(old_text)).text, re.DOTALL)
            if mentions(text, names) and (tree := parsed(SourceText(text)))
            for clause in _clauses(tree.body[0], len(indent))
        }
        return names & {name for name, *_ in now & before}

    def redefined(self, module: Module) -> set[str]:
        """The baseline's names that may stand for something else now: variables, imports and subclasses."""
        edited = self.rebound(module) | {name for name, *span in module.headers if not self._is_old(*span)}
        edited -= {"__all__", "__slots__"}
        return set(mentioned("\n".join(self._old_lines), edited)) if edited else edited

    def affected(self, module: Module, uses_gain: Callable[[Module, str], bool] | None) -> list[Function]:
        """The functions whose text changed, or that use a variable whose binding changed, or a gain."""
        rebound = self.rebound(module)

        def is_affected(function: Function) -> bool:
            first, last = function.position[0], function.last_line
            if function.pinned or not self._is_old(first, last):
                return True
            text = "\n".join(self._lines[first - 1 : last])
            return mentions(text, rebound) or (uses_gain is not None and uses_gain(module, text))

        # Functions of one name go together, so that the baseline's can be chosen by name.
        chosen = {function.name for function in module.functions if is_affected(function)}
        return [function for function in module.functions if function.name in chosen]

    def is_new(self, site: CodeSite, neighbours: int = 1) -> bool:
        """Whether the baseline lacks these lines with their neighbours. Alone they may be a copy."""
        return not self._is_old(max(site.line - neighbours, 1), site.last_line + neighbours)

    def new_calls(self, functions: list[Function]) -> list[CodeSummary]:
        """What these functions call on new lines."""
        summaries = (each.summaries[()] for each in with_nested(functions) if () in each.summaries)
        return [edge.callee for summary in summaries for edge in summary.edges if self.is_new(edge.site)]

    def new_text(self, function: Function) -> str:
        """The function's lines that the baseline's file lacks."""
        lines = self._lines[function.position[0] - 1 : function.last_line]
        return "\n".join(line[: Budget.LINE_LENGTH] for line in lines if line not in self._old_places)


def _clauses(node: ast.stmt, indent: int) -> Iterator[tuple[str, object]]:
    """Each name that an import binds, with all that decides what it stands for."""
    origin = (getattr(node, "level", None), getattr(node, "module", None))
    for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
        yield alias.asname or alias.name, (indent, origin, alias.name)
