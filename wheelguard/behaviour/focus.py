"""Chooses the functions of a file that an upgrade may have affected."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Set

from wheelguard.behaviour.flow.objects import Function, Module, with_nested
from wheelguard.behaviour.flow.summary import Summary

_WORD = re.compile(r"\w+")
_MOST_CANDIDATES = 64
# Functions that share a long line would each cost that line, so they are all taken as changed.
_LONG_LINE = 1000
# Past this many names, one pass over the words of a text is quicker than a search for each.
_FEW_NAMES = 60


def mentions(text: str, names: Set[str]) -> bool:
    if not text.isascii():
        # Python reads identifiers in this form.
        text = unicodedata.normalize("NFKC", text)
    if len(names) <= _FEW_NAMES and not any(name in text for name in names):
        return False
    return not names.isdisjoint(_WORD.findall(text))


class Focus:
    """One file's lines, against those that it had in the baseline."""

    def __init__(self, lines: list[str], old_lines: list[str]) -> None:
        self._lines = lines
        self._old_lines = old_lines
        self._old_places: dict[str, list[int]] = defaultdict(list)
        for index, line in enumerate(old_lines):
            self._old_places[line].append(index)

    def _is_old(self, first: int, last: int) -> bool:
        own = self._lines[first - 1 : last]
        if not own or len(own[0]) > _LONG_LINE or len(own[-1]) > _LONG_LINE:
            return False
        places = self._old_places.get(own[0], [])[:_MOST_CANDIDATES]
        return any(self._old_lines[start : start + len(own)] == own for start in places)

    def affected(self, module: Module, uses_gain: Callable[[str], bool] | None) -> list[Function]:
        """The functions whose text changed, or that use a variable whose binding changed, or a gain."""
        rebound = {name for name, first, last in module.bindings if not self._is_old(first, last)}

        def is_affected(function: Function) -> bool:
            first, last = function.position[0], function.last_line
            if function.pinned or not self._is_old(first, last):
                return True
            text = "\n".join(self._lines[first - 1 : last])
            return mentions(text, rebound) or (uses_gain is not None and uses_gain(text))

        # Functions of one name go together, so that the baseline's can be chosen by name.
        chosen = {function.name for function in module.functions if is_affected(function)}
        return [function for function in module.functions if function.name in chosen]

    def new_calls(self, functions: list[Function]) -> list[Summary]:
        """What these functions call on lines that are new, or have a new neighbour."""
        summaries = (each.summaries[()] for each in with_nested(functions) if () in each.summaries)
        edges = (edge for summary in summaries for edge in summary.edges)
        return [
            each.callee
            for each in edges
            if not self._is_old(max(each.site.line - 1, 1), each.site.last_line + 1)
        ]
