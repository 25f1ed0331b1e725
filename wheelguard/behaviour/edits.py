"""What an upgrade changed: the lines, functions and names of a file."""

import ast
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Set

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.dialects import STRING
from wheelguard.behaviour.interpreter.objects import Function, Module, with_nested
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary
from wheelguard.behaviour.outlines import outline_of, parsed
from wheelguard.behaviour.parsing import SourceText, mentioned, mentions

# With more, some are common words, and finding their lines spares few functions the search.
_FEW_NAMES = 4
_BINDING = re.compile(r"\n(?:[ \t]*+(?:def|class) (\w++)|[ \t]++(\w++) = |(\w++) *+[:=])")
# Not an indented one, which may never have run.
_IMPORT = rf"\n((?:lazy )?(?:from \S++ )?import (?:\([^()]*+\)|[^\n'\"]*+))|{STRING}|#[^\n]*+"


class FileEdit:
    """One file's lines, against those that it had in the baseline."""

    def __init__(self, source: Callable[[], SourceText], earlier: Callable[[], SourceText]) -> None:
        """It does not keep the texts, since those of a large release do not all fit in memory."""
        self._source, self._earlier = source, earlier
        self._rebound: set[str] | None = None
        # How far the last lines that were found have moved.
        self._shift = 0

    def _is_old(self, first: int, last: int) -> bool:
        own, earlier = self._source().lines[first - 1 : last], self._earlier()
        if not own or len(own[0]) > Budget.LINE_LENGTH or len(own[-1]) > Budget.LINE_LENGTH:
            return False
        if own == earlier.lines[first - 1 + self._shift : last + self._shift]:
            return True
        for start in _places(earlier).get(own[0], [])[: Budget.LINE_CANDIDATES]:
            if own == earlier.lines[start : start + len(own)]:
                self._shift = start - first + 1
                return True
        return False

    def rebound(self, module: Module) -> set[str]:
        """The variables that a changed statement binds, outside any function."""
        if self._rebound is None:
            changed = {(first, last) for _, first, last in module.bindings}
            changed = {span for span in changed if not self._is_old(*span)}
            names = {name for name, first, last in module.bindings if (first, last) in changed}
            self._rebound = names - self._imported_as_before(module, names) | self._uncovered(module)
        return self._rebound

    def _uncovered(self, module: Module) -> set[str]:
        """The variables that a line which is gone may have bound again, hiding what they are now."""
        gone = set(self._earlier().lines).difference(self._source().lines)
        again = set(map("".join, _BINDING.findall("\n".join(["", *gone]))))
        return {name for name, _, _ in module.bindings if name in again} if again else again

    def _imported_as_before(self, module: Module, names: set[str]) -> set[str]:
        """One more name in a list of imports does not bind the others anew.

        Only the parser is believed about the new file, where text may be made to look like an import.
        """
        counts = Counter(name for name, _, _ in module.bindings)
        edited = (node for node in module.imports if not self._is_old(node.lineno, node.end_lineno or 0))
        now = {each for node in edited for each in _clauses(node)}
        names = {name for name, *_ in now if name in names and counts[name] == 1}
        if not (names and mentions(old_text := f"\n{self._earlier().text}", names)):
            return set()
        before = {
            clause
            for text in re.findall(_IMPORT, outline_of(SourceText(old_text)).text, re.DOTALL)
            if mentions(text, names) and (tree := parsed(SourceText(text)))
            for clause in _clauses(tree.body[0])
        }
        return names & {name for name, *_ in now & before}

    def redefined(self, module: Module) -> set[str]:
        """The baseline's names that may stand for something else now: variables, imports and subclasses."""
        edited = self.rebound(module) | {name for name, *span in module.headers if not self._is_old(*span)}
        edited -= {"__all__", "__slots__"}
        return set(mentioned(self._earlier().text, edited)) if edited else edited

    def affected(self, module: Module) -> list[Function]:
        """The functions whose text changed, or that use a variable whose binding changed."""
        rebound = self.rebound(module)
        users = set(users_of(rebound, module, self._source(), lambda text: mentions(text, rebound)))
        return [
            each for each in module.functions if each in users or each.pinned or not self._is_old(*each.span)
        ]

    def is_new(self, site: CodeSite, neighbours: int = 1) -> bool:
        """Whether the baseline lacks these lines with their neighbours. Alone they may be a copy."""
        return not self._is_old(max(site.line - neighbours, 1), site.last_line + neighbours)

    def new_calls(self, functions: list[Function]) -> list[CodeSummary]:
        """What these functions call on new lines."""
        summaries = (each.summaries[()] for each in with_nested(functions) if () in each.summaries)
        return [edge.callee for summary in summaries for edge in summary.edges if self.is_new(edge.site)]

    def new_text(self, function: Function) -> str:
        """The function's lines that the baseline's file lacks."""
        (first, last), old = function.span, _places(self._earlier())
        lines = self._source().lines[first - 1 : last]
        return "\n".join(line[: Budget.LINE_LENGTH] for line in lines if line not in old)


@functools.lru_cache(maxsize=8)
def _places(source: SourceText) -> dict[str, list[int]]:
    places = defaultdict(list)
    for index, line in enumerate(source.lines):
        places[line].append(index)
    return places


def users_of(
    names: Set[str],
    module: Module,
    source: SourceText,
    uses: Callable[[str], bool],
    besides: Container[Function] = (),
) -> list[Function]:
    """The functions that hold one of the names, and whose text `uses` it."""
    # One line may hold many lambdas.
    is_user = functools.cache(lambda first, last: uses(source.between(first, last)))
    around = module.functions
    if len(names) <= _FEW_NAMES:
        around = module.functions_around([number for number, _ in source.lines_with(names)])
    return [each for each in around if each not in besides and is_user(*each.span)]


def _clauses(node: ast.stmt) -> Iterator[tuple[str, object]]:
    """Each name that an import binds, with all that decides what it stands for."""
    origin = (getattr(node, "level", None), getattr(node, "module", None))
    for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
        yield alias.asname or alias.name, (origin, alias.name)
