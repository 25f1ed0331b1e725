"""Finds the files that may use a variable which is only built from a gain.

Its name is often a common word. Sought everywhere, such a word would soon lead to all of a large release.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.parsing import AS_ATTRIBUTE, SourceText, mentioned
from wheelguard.support.grouping import grouped

# A variable, and the path of the module that holds it.
Relayed = tuple[str, str]
# The last part of each module that a file imports from, and the text that lists the names.
Imports = list[tuple[str, str]]
# It starts with a literal, so that the engine can skip to it.
_FROM = re.compile(
    r"from(?<!\wfrom)\b[\s\\]*+([\w.]++)[\s\\]*+import\b\s*+(\((?:[^)#]++|#.*)*+\)|(?:\\\n|.)*+)"
)


def _module_name(path: str) -> str:
    return path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]


def from_imports(source: SourceText) -> Imports:
    return [(origin.rpartition(".")[2], listed) for origin, listed in _FROM.findall(source.text)]


class Relays:
    def __init__(self, variables: Iterable[Relayed], words: Iterable[str]) -> None:
        """`words` are those of each of the release's files."""
        self._by_path = grouped((path, name) for name, path in variables)
        self._by_module = grouped((_module_name(path), name) for name, path in variables)
        self._modules = set(self._by_module)
        names = {name for name, _ in variables}
        # All that `held_by` looks for among a file's words.
        self.words = self._modules | names
        every = list(words) if names else []
        counted = every if len(every) > Budget.READABLE_MODULES else ()
        files = Counter(name for each in counted for name in mentioned(each, names))
        self._rare = {name for name in names if files[name] <= Budget.NAMESAKES}

    def held_by(
        self, path: str, words: str, source: Callable[[], SourceText], imports: Callable[[], Imports]
    ) -> tuple[set[str], set[str]]:
        """The variables that a file with these words may use, and those that a star import gives it."""
        held, starred = {*self._by_path.get(path, ()), *mentioned(words, self._rare)}, set[str]()
        # A relative import need not name its package.
        around = {name for name in path.split("/")[:-1] if name in self._modules}
        if modules := around.union(mentioned(words, self._modules)):
            for origin, listed in imports():
                for module in modules & ({origin} if origin else around):
                    held.update(mentioned(listed, set(self._by_module[module])))
                    starred.update(self._by_module[module] if listed.startswith("*") else ())
            # The module, or a class from it, may be kept under any name.
            for module in mentioned(words, modules):
                if names := set(mentioned(words, set(self._by_module[module]))) - held:
                    held.update(mentioned(source().text, names, AS_ATTRIBUTE))
        return held | starred, starred
