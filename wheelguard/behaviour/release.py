"""One side of a comparison: a wheel's survey, and its source for excerpts and searches."""

import functools
from collections import defaultdict

from wheelguard.behaviour.flow.objects import with_nested
from wheelguard.behaviour.flow.summary import Site
from wheelguard.behaviour.focus import mentions
from wheelguard.behaviour.layout import Layout, by_hand_marker, looks_run_by_hand
from wheelguard.behaviour.novelty import Described
from wheelguard.behaviour.reach import called_as, carries_data, variables
from wheelguard.behaviour.source import Source, UnreadableError
from wheelguard.behaviour.survey import Sighting, Survey
from wheelguard.model.wheel import Member
from wheelguard.support.inert import shorten
from wheelguard.wheel import OpenWheel

_FEW_NAMES = 20


class Release:
    def __init__(self, wheel: OpenWheel, size_limit: int) -> None:
        self.layout = Layout(wheel.facts)
        self.survey = Survey(wheel, self.layout, size_limit)
        self.members = self.survey.program.members
        self.by_install_path = {member.install_path: member for member in self.layout.sources}
        self.source = functools.lru_cache(maxsize=16)(self._source)
        self.lines = functools.lru_cache(maxsize=16)(self._lines)
        self._hook_lines = {(hook.path, hook.line): hook.text for hook in wheel.facts.hooks if hook.line}

    @functools.cached_property
    def library(self) -> list[Member]:
        return [member for member in self.layout.sources if not looks_run_by_hand(member)]

    def _source(self, path: str) -> Source:
        try:
            return self.survey.program.source(path)
        except UnreadableError:
            return Source("")

    def _lines(self, path: str) -> frozenset[str]:
        return frozenset(line.strip() for line in self.source(path).lines)

    def excerpt(self, site: Site) -> str:
        if hook := self._hook_lines.get((site.path, site.line)):
            return shorten(hook, 200)
        return self.source(site.path).excerpt(site.line, site.column, site.last_line)

    def counterpart(self, member: Member) -> Member | None:
        """This release's file in the place of one of the other release's."""
        return self.by_install_path.get(member.install_path)

    def find_importers(self, members: list[Member]) -> None:
        """Surveys the library code whose text suggests that it imports one of these files."""
        markers = set(filter(None, map(by_hand_marker, members)))

        def may_import(line: str) -> bool:
            if "import" in line or "sys.path" in line:
                return ">>>" not in line and mentions(line, markers)
            return line.strip().rstrip(",").partition(" as ")[0] in markers

        for member in self.library if markers else ():
            source = self._source(member.path)
            if len(markers) > _FEW_NAMES or any(marker in source.text for marker in markers):
                if lines := [number for number, line in enumerate(source.lines, 1) if may_import(line)]:
                    self.survey.add_imports(member, lines)
        self.survey.find_imported()

    @functools.cached_property
    def _by_digest(self) -> dict[str, list[Member]]:
        members = defaultdict(list)
        for member in self.members.values():
            members[member.sha256].append(member)
        return members

    def with_digest(self, sha256: str) -> list[Member]:
        return self._by_digest.get(sha256, [])

    def offered_variables(self) -> set[tuple[str, str, object]]:
        """The library's variables that hold a sink or tainted data: the file, the name, and which."""
        modules = (module for module in self.survey.roots.values() if self.survey.is_library(module.path))
        return {
            (self.members[each.path].install_path, *held)
            for each in modules
            for held in variables(each.scope)
        }

    def offered_functions(self) -> set[str]:
        """The names of the surveyed functions that return tainted data, or pass an argument to a sink."""
        return {
            called_as(each) for chosen in self.survey.chosen.values() for each in chosen if carries_data(each)
        }

    def scopes(self, member: Member | None) -> set[str]:
        module = member and self.survey.program.modules.get(member.path)
        return {"", *(function.name for function in with_nested(module.functions))} if module else set()

    def describe(self, sightings: list[Sighting], other: "Release") -> list[Described]:
        scopes = functools.cache(lambda path: other.scopes(other.counterpart(self.members[path])))
        described = []
        for sighting in sorted(sightings, key=lambda each: each.use.chain[0]):
            site = sighting.use.chain[0]
            path = self.members[site.path].install_path
            code, kept = self.excerpt(site), site.scope in scopes(site.path)
            theirs = other.counterpart(self.members[site.path])
            unchanged = theirs is not None and theirs.sha256 == self.members[site.path].sha256
            described.append(
                Described(sighting, path, site.scope, code, sighting.use.target, kept, unchanged)
            )
        return described
