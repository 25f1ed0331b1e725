"""Finds the files that take a variable from the module which holds it.

A name that is only built from a gain is often a common word. Sought everywhere, it would soon lead to all.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from wheelguard.behaviour.parsing import SourceText, mentioned
from wheelguard.support.grouping import grouped

# A variable, and the path of the module that holds it.
Relayed = tuple[str, str]
_FROM = re.compile(r"\bfrom\s++([\w.]++)\s*+import\b\s*+(\([^()]*+\)|(?:\\\n|.)*+)")


def _module_name(path: str) -> str:
    return path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]


class Relays:
    def __init__(self, variables: Iterable[Relayed]) -> None:
        self._by_path = grouped((path, name) for name, path in variables)
        self._by_module = grouped((_module_name(path), name) for name, path in variables)
        self._modules = set(self._by_module)

    def held_by(self, path: str, words: str, source: Callable[[], SourceText]) -> tuple[set[str], set[str]]:
        """The variables that a file with these words has or takes, and those that a star import gives it."""
        held, starred = set(self._by_path.get(path, ())), set[str]()
        # A relative import need not name its package.
        around = {name for name in path.split("/")[:-1] if name in self._modules}
        if modules := around.union(mentioned(words, self._modules)):
            text = source().text
            for origin, listed in _FROM.findall(text):
                for module in modules & ({origin.rpartition(".")[2]} if origin.strip(".") else around):
                    held.update(mentioned(listed, set(self._by_module[module])))
                    starred.update(self._by_module[module] if listed.startswith("*") else ())
            for module in modules:
                if names := set(mentioned(words, set(self._by_module[module]))) - held:
                    held |= names.intersection(_attributes(text, module))
        return held | starred, starred


def _attributes(text: str, module: str) -> Iterator[str]:
    """The words that follow the module's name or an alias, as in `m.a` and `getattr(m, "a")`."""
    module = re.escape(module)
    aliases = re.findall(rf"{module}\s++as\s++(\w++)", text)
    if re.search(rf"{module}['\"\])]*+[ \t]*+(?:#.*)?$(?<!import {module})", text, re.MULTILINE):
        # It may be kept under any name.
        yield from re.findall(r"[.'\"](\w++)", text)
    for name in {module, *aliases}:
        yield from re.findall(rf"{name}(?:\.__dict__)?(?=\W{{1,8}}+(\w++))", text)
