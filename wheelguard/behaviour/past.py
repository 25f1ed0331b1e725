"""Answers what the baseline had, reading no more of it than each question needs."""

import ast
import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.edits import FileEdit
from wheelguard.behaviour.interpreter.objects import Class, Function, Module
from wheelguard.behaviour.interpreter.summaries import CodeSite
from wheelguard.behaviour.interpreter.values import Value
from wheelguard.behaviour.parsing import SourceText, mentions
from wheelguard.behaviour.sightings import AnalysedRelease
from wheelguard.behaviour.usage import choices, off_by_default, switches
from wheelguard.support.grouping import grouped

# In a string, at its start or after a folder or another word of a command.
_QUOTED = re.compile(r"['\"/]([\w.+-]{1,200}+)(?=['\" /])| ([\w.+-]{1,200}+)['\"]")
_FEW_NAMES = 100
_DEFINED = re.compile(r"def (\w+)")
_WORD = re.compile(r"\w+")


def _is_class(value: Value) -> bool:
    return any(isinstance(ref, Class) for ref in value.refs)


def _lines(release: AnalysedRelease, path: str) -> set[str]:
    return set(release.source(path).lines) - {""}


class Past:
    """Every path is one of the new release's."""

    def __init__(self, new: AnalysedRelease, old: AnalysedRelease) -> None:
        self.new, self.old = new, old
        self._scopes = functools.cache(self._find_scopes)
        self.keeps = functools.cache(self._find_kept)
        self.has_word, self._searches = functools.cache(self._search), 0
        self._lacks_choice = functools.cache(self._find_if_new_choice)
        self._words = functools.lru_cache(maxsize=32)(lambda path: set(_WORD.findall(self.text(path))))
        self._off = functools.cache(lambda path: off_by_default(self.new.source(path).text))
        self._moved_from = functools.cache(self._find_origin)
        self.edit = functools.cache(self._make_edit)

    def path(self, path: str) -> str | None:
        """The baseline's file in that one's place."""
        earlier = self.old.counterpart(self.new.members[path])
        return earlier.path if earlier else self._moved_from(path)

    @functools.cached_property
    def _gone(self) -> dict[str, set[str]]:
        """The lines of each library file that the new release lacks."""
        members = (each for each in self.old.changed if each.path not in self.old.module_map.by_hand)
        gone = (each.path for each in members if not self.new.counterpart(each))
        return {path: _lines(self.old, path) for path in gone}

    @functools.cached_property
    def _gone_by_line(self) -> dict[str, str]:
        return {line: path for path, lines in self._gone.items() for line in lines}

    def _find_origin(self, path: str) -> str | None:
        """The file that is gone and has most of its lines in common with this one."""
        lines = _lines(self.new, path) if self._gone else set()
        votes = Counter(self._gone_by_line[line] for line in lines if line in self._gone_by_line)
        for earlier, _ in votes.most_common(1):
            had = self._gone[earlier]
            return earlier if 3 * len(lines & had) > 2 * max(len(lines), len(had)) else None
        return None

    def text(self, path: str) -> str:
        earlier = self.path(path)
        return self.old.source(earlier).text if earlier else ""

    def _make_edit(self, path: str) -> FileEdit:
        return FileEdit(self.new.reader(path), self.old.reader(self.path(path)))

    def lacks_lines(self, site: CodeSite) -> bool:
        return site.path not in self.new.unchanged and self.edit(site.path).is_new(site, neighbours=0)

    def _module(self, path: str) -> Module | None:
        earlier = self.path(path)
        return self.old.program.module(self.old.members[earlier]) if earlier else None

    def walk(self, sites: Iterable[CodeSite], *, deep: bool = True) -> None:
        """Walks the baseline's version of the code around each site, so that its ledger holds that.

        Unless `deep`, no call into an unchanged file is followed.
        """
        for path, here in grouped((site.path, site) for site in sites).items():
            if module := self._module(path):
                names = {function.name for function in self.new.functions_at(path, here)}
                wanted = [function for function in module.functions if function.name in names]
                if deep:
                    self.old.finder.summarise(self.old.members[module.path], wanted)
                else:
                    self.old.program.glance(module.path, wanted)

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
        return any(self._lacks_choice(path, guard) for guard in guards)

    def _find_if_new_choice(self, path: str, guard: ast.AST) -> bool:
        had = self._words(path)
        if any(name in self._off(path) and had.isdisjoint((name, f"_{name}")) for name in switches(guard)):
            return True
        return any(not had.issuperset(_WORD.findall(option)) for option in choices([guard]))

    def _find_kept(self, path: str, name: str) -> bool:
        """Whether the file gives the function to a variable."""
        return f"= {name}\n" in self.text(path)

    def _library(self) -> Iterator[SourceText]:
        # What was moved came from a changed file.
        members = sorted(self.old.module_map.library, key=lambda each: each.path in self.old.unchanged)
        return (self.old.source(member.path) for member in members)

    def _search(self, word: str) -> bool:
        """Past the bound every word counts as old, which excuses nothing."""
        self._searches += 1
        return self._searches > Budget.SEARCHES or any(
            mentions(each.text, {word}) for each in self._library()
        )

    @functools.cached_property
    def function_names(self) -> set[str]:
        return {name for source in self._library() for name in _DEFINED.findall(source.text)}

    def quotes(self, names: Set[str]) -> set[str]:
        """Those of the names that its library code holds in strings."""
        wanted = set(names)
        for source in self._library() if wanted else ():
            is_few = len(wanted) <= _FEW_NAMES
            text = "\n".join(line for _, line in source.lines_with(wanted)) if is_few else source.text
            wanted.difference_update(map("".join, _QUOTED.findall(text)))
            if not wanted:
                break
        return set(names) - wanted
