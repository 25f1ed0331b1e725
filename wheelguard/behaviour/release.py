"""One side of a comparison: a wheel's survey, and its source for excerpts and searches."""

import functools
from collections import defaultdict
from collections.abc import Callable

from wheelguard.behaviour.flow.objects import with_nested
from wheelguard.behaviour.flow.program import Program
from wheelguard.behaviour.flow.summary import Site
from wheelguard.behaviour.focus import mentions
from wheelguard.behaviour.layout import Layout, module_name
from wheelguard.behaviour.novelty import Described
from wheelguard.behaviour.reach import variables
from wheelguard.behaviour.source import Source, UnreadableError
from wheelguard.behaviour.survey import Sighting, Survey
from wheelguard.behaviour.tables.patterns import SCRIPT_LINE
from wheelguard.model.release import Member, Release
from wheelguard.support.inert import shorten


class Side:
    def __init__(
        self, wheel: Release, size_limit: int, other: Release | None = None, *, is_baseline: bool = False
    ) -> None:
        self.layout = Layout(wheel.facts)
        theirs = {(each.install_path, each.sha256) for each in other.facts.members} if other else set()
        self.unchanged = {
            each.path for each in self.layout.sources if (each.install_path, each.sha256) in theirs
        }
        self.changed = [each for each in self.layout.sources if each.path not in self.unchanged]
        vouched = {each.path for each in self.layout.sources} if is_baseline else self.unchanged
        self.survey = Survey(Program(wheel, self.layout, size_limit, self.unchanged, vouched))
        self.members = self.survey.program.members
        self.by_install_path = {member.install_path: member for member in self.layout.sources}
        self.source = functools.lru_cache(maxsize=16)(self._source)
        self.lines = functools.lru_cache(maxsize=16)(self._lines)
        self._hook_lines = {(hook.path, hook.line): hook.text for hook in wheel.facts.hooks if hook.line}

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

    def reads_as_script(self, path: str) -> bool:
        in_package = "/" in (self.members[path].site_path or "") and not path.endswith("/__init__.py")
        return in_package and SCRIPT_LINE.search(self.source(path).text) is not None

    def set_aside(self, scripts: list[Member]) -> None:
        for member in scripts:
            self.layout.by_hand[member.path] = module_name(member.site_path or "").rpartition(".")[2]
        self.find_importers(scripts)
        for member in scripts:
            if not self.survey.is_library(member.path):
                self.survey.program.modules.pop(member.path, None)
                self.survey.add_bodies([member])

    def find_importers(self, members: list[Member]) -> None:
        """Surveys the library code whose text suggests that it imports one of these files."""
        markers = {
            self.layout.by_hand[member.path] for member in members if member.path in self.layout.by_hand
        } - {""}

        def may_import(line: str) -> bool:
            if "import" in line or "sys.path" in line:
                return ">>>" not in line and mentions(line, markers)
            return line.strip().rstrip(",").partition(" as ")[0] in markers

        for member in self.layout.library if markers else ():
            source = self._source(member.path)
            if mentions(source.text, markers):
                lines = [number for number, line in enumerate(source.lines, 1) if may_import(line)]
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

    def offered_variables(self, counts: Callable[[str, str], bool]) -> set[tuple[str, str, object]]:
        """The library's variables that hold a sink or tainted data: the file, the name, and which."""
        return {
            (self.members[path].install_path, name, what)
            for path, module in self.survey.roots.items()
            if self.survey.is_library(path)
            for name, what in variables(module.scope)
            if counts(path, name)
        }

    def scopes(self, member: Member | None) -> set[str]:
        module = member and self.survey.program.modules.get(member.path)
        return {"", *(function.name for function in with_nested(module.functions))} if module else set()

    def describe(self, sightings: list[Sighting], other: "Side") -> list[Described]:
        scopes = functools.cache(lambda path: other.scopes(other.counterpart(self.members[path])))
        described = []
        for sighting in sorted(sightings, key=lambda each: each.use.chain[0]):
            site = sighting.use.chain[0]
            path = self.members[site.path].install_path
            code, kept = self.excerpt(site), site.scope in scopes(site.path)
            unchanged = all(step.path in self.unchanged for step in sighting.use.chain)
            described.append(
                Described(sighting, path, site.scope, code, sighting.use.target, kept, unchanged)
            )
        return described
