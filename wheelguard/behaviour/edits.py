"""What an upgrade changed: the lines, functions and names of a file."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.objects import Function, Module, with_nested
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary
from wheelguard.behaviour.parsing import mentioned, mentions

_IMPORT = re.compile(r"\n([ \t]*+(?:lazy )?)(?:from (\S++) )?import (\([^()]*+\)|.*)")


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
            # One more name in a list of imports does not bind the others anew.
            kept = names and (now := _clauses(self._lines, names)) and now & _clauses(self._old_lines, names)
            counts = Counter(name for name, _, _ in module.bindings) if kept else Counter[str]()
            self._rebound = names - {each[-1] for each in kept or () if counts[each[-1]] == 1}
        return self._rebound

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


def _clauses(lines: list[str], names: set[str]) -> set[tuple[str, ...]]:
    """What is imported beside the names: indentation, origin, what, and last the name that it gets."""
    return {
        (indent, origin, *clause.split())
        for indent, origin, listed in _IMPORT.findall("\n".join(["", *lines]))
        if mentions(listed, names)
        for clause in re.sub(r"#.*|[()]", "", listed).split(",")
    }
