"""Finds the unconditional imports that a wheel's default requirements do not answer for."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from wheelguard.behaviour.budget import UnreadableError
from wheelguard.behaviour.module_map import ModuleMap, module_name
from wheelguard.behaviour.outlines import outline_of, parsed
from wheelguard.behaviour.parsing import SourceText, mentions, read_source
from wheelguard.behaviour.project_names import OTHER_PYTHONS, may_provide, provides
from wheelguard.model.behaviour import ForeignImport, ImportFacts
from wheelguard.model.findings import Place
from wheelguard.model.release import Member, Release
from wheelguard.wheel.stdlib import Python, standard_modules

# A quick first look, so that only the files that may matter are parsed.
_IMPORT_LINE = re.compile(r"\n[ \t]*+(?:from[ \t]++(\w++)[\w.]*+[ \t\\]|import[ \t]++([\w., \t]++))")
# Helpers for other people's tests, which have a test runner at hand.
_TEST_HELPER = re.compile(r"(?:^|[/_])(?:testing|pytest)[/_.]")


class _Imports:
    """The imports of one wheel's library code."""

    def __init__(self, wheel: Release, limit: int, python: Python) -> None:
        self._standard = standard_modules(python) | OTHER_PYTHONS
        self._wheel = wheel
        self._limit = limit
        self._mentions: dict[str, frozenset[str]] = {}
        self.module_map = ModuleMap(wheel.facts)
        self.library = self.module_map.library

    def _source(self, member: Member) -> SourceText:
        try:
            return read_source(self._wheel, member, self._limit)
        except UnreadableError:
            return SourceText("")  # The code check reports it.

    def mentioned(self, members: Iterable[Member]) -> set[str]:
        """The foreign names on lines that look like imports, guarded or not."""
        names: set[str] = set()
        for member in members:
            if member.path not in self._mentions:
                self._mentions[member.path] = frozenset(_names_on_import_lines(self._source(member).text))
            names |= self._mentions[member.path]
        return names - self._standard - self.module_map.top_level

    def _imports_in(self, member: Member, names: set[str]) -> Iterator[tuple[str, Place]]:
        source = self._source(member)
        if not mentions(source.text, names) or names.isdisjoint(self.mentioned([member])):
            return
        outline = outline_of(source)
        if names.isdisjoint(_names_on_import_lines(outline.text)):
            return
        tree = parsed(outline) or parsed(source)
        for name, line in dict.fromkeys(_unconditional(tree.body if tree else [])):
            if name in names:
                yield name, Place(member.path, line, source.excerpt(line))

    def places(self, names: set[str], members: list[Member]) -> dict[str, list[Place]]:
        """Where each of the names is imported unconditionally."""
        found = defaultdict(list)
        for member in members if names else ():
            for name, place in self._imports_in(member, names):
                found[name].append(place)
        return found

    def imported(self, names: set[str], members: list[Member]) -> set[str]:
        """Those of the names that the files import unconditionally. It stops when all are found."""
        missing = set(names)
        for member in members:
            if missing:
                missing -= {name for name, _ in self._imports_in(member, missing)}
        return names - missing


def _names_on_import_lines(text: str) -> Iterator[str]:
    for origin, listed in _IMPORT_LINE.findall("\n" + text.replace(";", "\n")):
        for part in (origin or listed).split(","):
            yield from part.replace(".", " ").split()[:1]


def _unconditional(body: list[ast.stmt]) -> Iterator[tuple[str, int]]:
    for node in body:
        if getattr(node, "is_lazy", False):
            continue
        if isinstance(node, ast.Import):
            yield from ((alias.name.partition(".")[0], node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0], node.lineno
        elif isinstance(node, ast.ClassDef) or (isinstance(node, ast.Try) and not node.handlers):
            yield from _unconditional(node.body)
        elif isinstance(node, ast.If) and any(isinstance(inner, ast.Raise) for inner in node.body):
            return  # What follows runs only if the module's own check passes.


def _projects(wheel: Release | None) -> tuple[frozenset[str], frozenset[str]]:
    """The projects that are required by default, and those required only under an extra."""
    listed = wheel.facts.metadata.requirements if wheel and wheel.facts.metadata else ()
    default = frozenset(requirement.name for requirement in listed if requirement.default)
    return default, frozenset(requirement.name for requirement in listed) - default


def _matching(names: set[str], projects: Iterable[str], test: Callable[[str, str], bool]) -> set[str]:
    return {name for project in projects for name in names if test(project, name)}


def import_facts(wheel: Release, baseline: Release | None, limit: int, python: Python) -> ImportFacts | None:
    """The imports that are new, or that a changed requirement concerns. None when there are none."""
    default, optional = _projects(wheel)
    old_default, old_optional = _projects(baseline)
    removed = old_default - default
    newly_optional = optional - old_optional - old_default if baseline else frozenset()
    new = _Imports(wheel, limit, python)
    old = _Imports(baseline, limit, python) if baseline else None

    known = {(member.install_path, member.sha256) for member in old.library} if old else set()
    changed = [member for member in new.library if (member.install_path, member.sha256) not in known]
    fresh = new.mentioned(changed)
    fresh -= _matching(fresh, default, may_provide)
    if old and fresh:
        changed.sort(key=lambda each: each.size)
        paths, fresh = {each.install_path for each in changed}, new.imported(fresh, changed)
        likely = sorted(old.library, key=lambda each: (each.install_path not in paths, each.size))
        fresh -= old.imported(fresh, likely)
    # A removed project's import name may be unlike its own: only its wheel, if at hand, can tell.
    concerned = new.mentioned(new.library) if removed or newly_optional else set()
    if not removed:
        concerned = _matching(concerned, newly_optional, provides)
    named = _matching(concerned, removed | newly_optional, provides)
    concerned -= _matching(concerned, default, provides) | (
        _matching(concerned, default, may_provide) - named
    )

    places = new.places(
        fresh | concerned, [each for each in new.library if not _TEST_HELPER.search(each.path)]
    )
    if not places:
        return None
    everything = new.mentioned(new.library)
    earlier = {member.install_path for member in old.library} if old else set()
    central = {
        member.path
        for member in new.library
        if member.install_path in earlier or "." not in module_name(member.site_path or "")
    }
    return ImportFacts(
        imports=tuple(
            ForeignImport(name, tuple(found), name in fresh, any(place.path in central for place in found))
            for name, found in sorted(places.items())
        ),
        default=default,
        recognised=frozenset(project for project in default if _matching(everything, [project], provides)),
        optional=optional,
        removed=removed,
        newly_optional=newly_optional,
    )
