"""Answers what the baseline had, reading no more of it than each question needs."""

import ast
import functools
import re
from collections.abc import Iterable, Set

from wheelguard.behaviour.edits import FileEdit
from wheelguard.behaviour.interpreter.objects import Class, Function, Module
from wheelguard.behaviour.interpreter.summaries import CodeSite
from wheelguard.behaviour.interpreter.values import Value
from wheelguard.behaviour.parsing import mentioned, mentions
from wheelguard.behaviour.sightings import AnalysedRelease
from wheelguard.behaviour.usage import choices
from wheelguard.support.grouping import grouped

# In a string, at its start or after a folder or another word of a command.
_QUOTED = re.compile(r"\0(?=['\" /])(?<=['\"/]\0)|\0(?=['\"])(?<= \0)")


def _is_class(value: Value) -> bool:
    return any(isinstance(ref, Class) for ref in value.refs)


class Past:
    """Every path is one of the new release's."""

    def __init__(self, new: AnalysedRelease, old: AnalysedRelease) -> None:
        self.new, self.old = new, old
        self._scopes = functools.cache(self._find_scopes)
        self.edit = functools.lru_cache(maxsize=32)(self._make_edit)

    def path(self, path: str) -> str | None:
        """The baseline's file in that one's place."""
        earlier = self.old.counterpart(self.new.members[path])
        return earlier.path if earlier else None

    def text(self, path: str) -> str:
        earlier = self.path(path)
        return self.old.source(earlier).text if earlier else ""

    def _make_edit(self, path: str) -> FileEdit:
        return FileEdit(self.new.source(path).lines, self.text(path).split("\n"))

    def lacks_lines(self, site: CodeSite) -> bool:
        return site.path not in self.new.unchanged and self.edit(site.path).is_new(site, neighbours=0)

    def _module(self, path: str) -> Module | None:
        earlier = self.path(path)
        return self.old.program.module(self.old.members[earlier]) if earlier else None

    def walk(self, sites: Iterable[CodeSite]) -> None:
        """Walks the baseline's version of the code around each site, so that its ledger holds that."""
        for path, here in grouped((site.path, site) for site in sites).items():
            if module := self._module(path):
                names = {function.name for function in self.new.functions_at(path, here)}
                wanted = [function for function in module.functions if function.name in names]
                self.old.finder.summarise(self.old.members[module.path], wanted)

    def _find_scopes(self, path: str) -> dict[str, list[Function]]:
        module = self._module(path)
        functions = module.functions if module else []
        bound = module.scope.names.items() if module else ()
        classes = [each.name.rpartition(".")[0] for each in functions]
        classes += [name for name, value in bound if isinstance(value, Value) and _is_class(value)]
        named = grouped((each.name, each) for each in functions if "<" not in each.name)
        return {name: list[Function]() for name in classes} | named

    def has_scope(self, path: str, scope: str) -> bool:
        """Whether it had the file, the class or the function, or the function around that."""
        if not scope:
            return self.path(path) is not None
        scopes, parts = self._scopes(path), scope.split(".")
        return scope in scopes or any(scopes.get(".".join(parts[:count])) for count in range(1, len(parts)))

    def function_text(self, path: str, scope: str) -> str | None:
        """None if the scope was no function."""
        functions = self._scopes(path).get(scope)
        return "\n".join(map(self.old.text_of, functions)) if functions else None

    def lacks_choice(self, path: str, guards: Iterable[ast.AST]) -> bool:
        """Whether the guards hold only for an option that the file did not have, such as a new provider."""
        return any(not mentions(self.text(path), {word}) for word in choices(guards) if word)

    def names(self, names: Set[str], *, quoted: bool = False) -> set[str]:
        """Those of the names that its library code holds as words, or with `quoted` in strings."""
        found: set[str] = set()
        # What was moved came from a changed file.
        for member in sorted(self.old.module_map.library, key=lambda each: each.path in self.old.unchanged):
            if len(found) == len(names):
                break
            text, wanted = self.old.source(member.path).text, names - found
            found.update(mentioned(text, wanted, _QUOTED) if quoted else mentioned(text, wanted))
        return found
