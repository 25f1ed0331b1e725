"""One side of a comparison: a wheel's survey, and its source for excerpts and searches."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection

from wheelguard.behaviour.flow.summary import Site
from wheelguard.behaviour.layout import Layout, looks_run_by_hand
from wheelguard.behaviour.novelty import Described
from wheelguard.behaviour.reach import abilities_reached, offers
from wheelguard.behaviour.source import Source, UnreadableError
from wheelguard.behaviour.survey import Sighting, Survey
from wheelguard.model.wheel import Member
from wheelguard.support.inert import shorten
from wheelguard.wheel import OpenWheel

# Past this many names, one pass over a file's words is quicker than a search for each.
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

    def mentioning(self, names: Collection[str], among: list[Member]) -> list[Member]:
        def mentions(text: str) -> bool:
            if len(names) <= _FEW_NAMES and not any(name in text for name in names):
                return False
            return not set(re.findall(r"\w+", text)).isdisjoint(names)

        return [member for member in among if names and mentions(self._source(member.path).text)]

    def importing(self, names: Collection[str]) -> list[Member]:
        """The library files that may import one of these names, judged by their text."""

        def may_import(line: str) -> bool:
            listed = line.strip().rstrip(",").partition(" as ")[0] in names
            return listed or (
                ("import" in line or "sys.path" in line) and any(name in line for name in names)
            )

        candidates = self.mentioning(names, self.library)
        return [member for member in candidates if any(map(may_import, self._source(member.path).lines))]

    @functools.cached_property
    def _by_digest(self) -> dict[str, list[Member]]:
        members = defaultdict(list)
        for member in self.members.values():
            members[member.sha256].append(member)
        return members

    def with_digest(self, sha256: str) -> list[Member]:
        return self._by_digest.get(sha256, [])

    def offers(self, members: list[Member]) -> set[tuple[str, str, object]]:
        """What these library files offer to the others: the file, a name in it, and what comes with the name."""
        reach = abilities_reached(self.survey.program)
        whole = self.survey.whole
        return {
            (member.install_path, name, what)
            for member in members
            if member.path in whole and self.survey.is_library(member.path)
            for name, what in offers(whole[member.path], reach)
        }

    def scopes(self, member: Member | None) -> set[str]:
        module = member and self.survey.program.modules.get(member.path)
        return {"", *(function.name for function in module.functions)} if module else set()

    def describe(self, sightings: list[Sighting], other: "Release") -> list[Described]:
        scopes = functools.cache(lambda path: other.scopes(other.counterpart(self.members[path])))
        described = []
        for sighting in sorted(sightings, key=lambda each: each.use.chain[0]):
            site = sighting.use.chain[0]
            path = self.members[site.path].install_path
            code, kept = self.excerpt(site), site.scope in scopes(site.path)
            described.append(Described(sighting, path, site.scope, code, sighting.use.target, kept))
        return described
