"""Chooses the functions of a file that an upgrade may have affected."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Set

from wheelguard.behaviour.flow.objects import Function, Module, with_nested
from wheelguard.behaviour.flow.summary import Site, Summary
from wheelguard.behaviour.reach import held
from wheelguard.behaviour.tables.sinks import Kind

_WORD = re.compile(r"\w+")
_MOST_CANDIDATES = 64
# Functions that share a long line would each cost that line, so they are all taken as changed.
_LONG_LINE = 1000
# Past this many names, one pass over the words of a text is quicker than a search for each.
_FEW_NAMES = 100


def mentions(text: str, names: Set[str]) -> bool:
    if not text.isascii():
        # Python reads identifiers in this form.
        text = unicodedata.normalize("NFKC", text)
    if len(names) > _FEW_NAMES:
        return not names.isdisjoint(_WORD.findall(text))
    return any(name in text and _word(name).search(text) for name in names)


@functools.lru_cache(maxsize=1024)
def _word(name: str) -> re.Pattern[str]:
    # The name comes first, so that the search can skip to it.
    return re.compile(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})")


class Focus:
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
        if not own or len(own[0]) > _LONG_LINE or len(own[-1]) > _LONG_LINE:
            return False
        places = self._old_places.get(own[0], [])[:_MOST_CANDIDATES]
        return any(self._old_lines[start : start + len(own)] == own for start in places)

    def rebound(self, module: Module) -> set[str]:
        """The variables that a changed statement binds, outside any function."""
        if self._rebound is None:
            changed = {(first, last) for _, first, last in module.bindings}
            changed = {span for span in changed if not self._is_old(*span)}
            self._rebound = {name for name, first, last in module.bindings if (first, last) in changed}
        return self._rebound

    def affected(self, module: Module, uses_gain: Callable[[str], bool] | None) -> list[Function]:
        """The functions whose text changed, or that use a variable whose binding changed, or a gain."""
        rebound = self.rebound(module)

        def is_affected(function: Function) -> bool:
            first, last = function.position[0], function.last_line
            if function.pinned or not self._is_old(first, last):
                return True
            text = "\n".join(self._lines[first - 1 : last])
            return mentions(text, rebound) or (uses_gain is not None and uses_gain(text))

        # Functions of one name go together, so that the baseline's can be chosen by name.
        chosen = {function.name for function in module.functions if is_affected(function)}
        return [function for function in module.functions if function.name in chosen]

    def is_new(self, site: Site) -> bool:
        """A line is new also when its neighbours are, since it may have been copied from elsewhere."""
        return not self._is_old(max(site.line - 1, 1), site.last_line + 1)

    def new_calls(self, functions: list[Function]) -> list[Summary]:
        """What these functions call on new lines."""
        summaries = (each.summaries[()] for each in with_nested(functions) if () in each.summaries)
        return [edge.callee for summary in summaries for edge in summary.edges if self.is_new(edge.site)]

    def carries_anew(self, function: Function) -> bool:
        """Whether a new line makes it pass an argument to a sink, or return a sink or tainted data."""
        summary = function.summaries.get(())
        if summary is None:
            return False
        if any(
            act.kind is not Kind.WRITE and self.is_new(act.chain[0]) for act in summary.open_acts.values()
        ):
            return True
        if not any(held(summary.returns)):
            return False
        own = [site for site in summary.sources.values() if site.path == function.module.path]
        through_calls = any(any(held(callee.returns)) for callee in self.new_calls([function]))
        return through_calls or not summary.sources or any(map(self.is_new, own))
