"""Gathers what chosen files of one release can do, and when each use runs."""

import contextlib
import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple, TypeVar

from wheelguard.behaviour.budget import Budget, UnreadableError
from wheelguard.behaviour.building import BuildFiles
from wheelguard.behaviour.interpreter.objects import Function, Module, with_nested
from wheelguard.behaviour.interpreter.program import Program
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary, Use, add_uses_by_address
from wheelguard.behaviour.interpreter.watcher import WatchingInterpreter
from wheelguard.behaviour.module_map import ModuleMap, is_command, module_name
from wheelguard.behaviour.parsing import SourceText, mentions, read_source
from wheelguard.behaviour.tables.patterns import SCRIPT_LINE
from wheelguard.behaviour.trees import TreeCache
from wheelguard.model.behaviour import LITERALS, PLAIN, TIMELESS, UNASKED, Ability, Moment
from wheelguard.model.release import Member, Release
from wheelguard.support.inert import shorten
from wheelguard.wheel.hooks import added_folders
from wheelguard.wheel.stdlib import Python

_Kind = TypeVar("_Kind", bound=Program)
_NO_TEXT = SourceText("")


class Route(NamedTuple):
    """The last step of the way to a summary, and the way to that step."""

    site: CodeSite
    before: "Route | None"


class Sighting(NamedTuple):
    """A use, with when it runs and the way to it."""

    use: Use
    moment: Moment
    # The file from which it was reached, and how.
    root: str
    route: Route | None = None
    # The outermost function around it, when that was read for its own sake.
    function: str = ""
    # Whether the baseline's version of its place did the same in another way.
    has_precedent: bool = False

    def place(self, newness: Callable[[CodeSite], int]) -> CodeSite:
        """The line to read: the last of its newest steps."""
        return self.use.chain[0] if self.use.ability in LITERALS else max(reversed(self.steps()), key=newness)

    def steps(self) -> list[CodeSite]:
        """From the root to the sink. Of a very long way, only the end."""
        steps: list[CodeSite] = []
        # For these it does not matter who gets there.
        route = None if self.use.ability in TIMELESS else self.route
        while route and len(steps) < Budget.ROUTE_LENGTH:
            steps.append(route.site)
            route = route.before
        return [*reversed(steps), *self.use.chain]


def _uses(summary: CodeSummary) -> list[Use]:
    return list((summary.general or summary).uses.values())


class SightingFinder:
    """Walks the hooks, module bodies and functions that it is given, and lists their sightings."""

    def __init__(self, program: Program, build: BuildFiles) -> None:
        self.program = program
        self.module_map = program.module_map
        self._run_by = functools.cache(self._files_run_by)
        self.hooks: list[Module] = []
        # The modules whose bodies count, and the functions in them that count too.
        self.roots: dict[str, Module] = {}
        self.chosen: dict[str, dict[Function, None]] = {}
        # Library code that counts only for what it imports.
        self._importers: list[CodeSummary] = []
        # Tests, examples and scripts that the library or an entry point imports after all.
        self.imported: set[str] = set()
        # The files that run at interpreter start, or at build.
        self.started: set[str] = set()
        # Whether code that is only run by hand, or as a command, counts as much as the library's.
        self.counts_all = False
        self._build, self._build_scripts = build, build.scripts
        program.search_path.update(build.folders)
        self._building: list[Module] = []
        self._called_at_build: dict[str, list[CodeSummary]] = {}
        # What stands under `__main__` is skipped in an unchanged file, yet a build runs it.
        program.unchanged = program.unchanged - self._build_scripts.keys()
        for entry_point in self.module_map.facts.entry_points:
            name = entry_point.value.partition(":")[0].strip()
            self.imported.update(each.path for each in self._run_by(name) if not is_command(each))

    def is_library(self, path: str) -> bool:
        return path in self.imported or path not in self.module_map.by_hand

    def is_callable(self, member: Member) -> bool:
        """Whether its functions may run for a user of the package."""
        return self.counts_all or self.is_library(member.path) or is_command(member)

    def add_hooks(self) -> None:
        """Takes in what runs unasked: start-up hooks, and a build's scripts."""
        self._building = list(map(self.program.module, self._build_scripts.values()))
        if self.hooks:
            return
        for folder in added_folders(self.module_map.facts.hooks):
            self.program.search_path[folder.strip("/").replace("/", ".") + "."] = None
        for hook in self.module_map.facts.hooks:
            if hook.kind in ("pth", "start"):
                self.hooks.append(self.program.hook(hook))
            elif hook.kind == "module" and hook.path.endswith(".py"):
                self.hooks.append(self.program.module(self.program.members[hook.path]))

    def add_bodies(self, members: Iterable[Member]) -> None:
        for member in members:
            self.roots[member.path] = self.program.module(member, alone=not self.is_callable(member))
            if not self.is_callable(member):
                self.program.trees.release(member.sha256)

    def add_functions(self, member: Member, functions: list[Function]) -> None:
        self.chosen.setdefault(member.path, {}).update(dict.fromkeys(functions))
        self.summarise(member, functions)

    def add_everything(self) -> None:
        """Takes in every module, and every function that a user may call."""
        waiting = self.module_map.sources
        # Twice, since the library may turn out to import a test, an example or a script.
        for _ in range(2):
            for member in waiting:
                self.add_bodies([member])
                if self.is_callable(member):
                    self.add_functions(member, self.roots[member.path].functions)
            self.find_imported()
            waiting = [member for member in waiting if member.path not in self.chosen]

    def add_imports(self, member: Member, lines: list[int]) -> None:
        """Takes note of what the module's body imports, and the functions around these lines."""
        if not lines:
            return
        module = self.program.module(member)
        self._importers += [module.body, *self.summarise(member, module.functions_around(lines))]

    def summarise(self, member: Member, functions: list[Function]) -> list[CodeSummary]:
        made: list[CodeSummary] = []
        self.program.attempt(
            member.path, lambda: made.extend(map(self.program.summary_as_root, with_nested(functions)))
        )
        return made

    def left_out(self, member: Member) -> set[str]:
        """The names of the file's functions that were not read."""
        chosen = self.chosen.get(member.path, {})
        return {each.name for each in self.program.module(member).functions if each not in chosen}

    def _files_run_by(self, dotted: str) -> list[Member]:
        """The files that importing a module runs: its packages first."""
        names = accumulate(dotted.split("."), "{}.{}".format)
        return list(filter(None, map(self.module_map.modules.get, names)))

    def _code_of(self, module: Module) -> list[CodeSummary]:
        functions = with_nested(self.chosen.get(module.path, ()))
        return [module.body, *(each.summaries[()] for each in functions if () in each.summaries)]

    def find_imported(self) -> None:
        """Finds the tests, examples and scripts that library code imports, even inside a function."""
        library = (module for module in self.roots.values() if self.is_library(module.path))
        pending = self._importers + [summary for module in library for summary in self._code_of(module)]
        seen: set[str] = set()
        while pending:
            names = [name for _, name in pending.pop().imports if name not in seen]
            seen.update(names)
            for member in (member for name in names for member in self._run_by(name)):
                if not self.is_library(member.path):
                    self.imported.add(member.path)
                    self.add_bodies([member])
                    pending += self._code_of(self.roots[member.path])

    def _reached(self, roots: Iterable[Module], moment: Moment, seen: set[CodeSummary]) -> Iterator[Sighting]:
        """The uses that running each module's body leads to, each by a shortest route."""
        for root in roots:
            queue: deque[tuple[CodeSummary, Route | None, bool]] = deque(
                (summary, None, complete) for summary, complete in self._entries(root, moment)
            )
            while queue:
                summary, route, complete = queue.popleft()
                if summary in seen and complete:
                    continue
                for use in _uses(summary):
                    if use.settled or not complete:
                        yield Sighting(use, moment, root.path, route)
                if summary not in seen:
                    seen.add(summary)
                    queue.extend(
                        (each.callee, Route(each.site, route), each.complete) for each in summary.edges
                    )
                    for site, module in self._imports(summary, moment):
                        if moment is Moment.BUILD or module.body not in seen:
                            entries = self._entries(module, moment)
                            queue.extend((entry, Route(site, route), complete) for entry, complete in entries)

    def _entries(self, module: Module, moment: Moment) -> list[tuple[CodeSummary, bool]]:
        """What running the module runs, and whether each part's arguments are known."""
        if moment is not Moment.BUILD:
            return [(module.body, True)]
        if module.path not in self._called_at_build:
            member, is_script = self.program.members[module.path], module.path in self._build_scripts
            called = module.functions if is_script or self._build.is_helper(member) else []
            self._called_at_build[module.path] = [module.main] * is_script + self.summarise(member, called)
        return [(module.body, True), *((each, False) for each in self._called_at_build[module.path])]

    def _imports(self, summary: CodeSummary, moment: Moment) -> Iterator[tuple[CodeSite, Module]]:
        is_unasked, is_import = moment in UNASKED, moment is Moment.IMPORT
        for site, name in summary.imports:
            for member in self._run_by(name):
                if is_unasked:
                    self.started.add(member.path)
                    yield site, self.program.module(member)
                elif is_import and member.path in self.roots:
                    yield site, self.roots[member.path]

    def sightings(self) -> list[Sighting]:
        """Every use once, at the earliest moment that it runs."""
        self.find_imported()
        for roots, moment in ((self.hooks, Moment.START), (self._building, Moment.BUILD)):
            self.started.update(root.path for root in roots)
            for _ in self._reached(roots, moment, set()):
                pass  # This reads the modules that they import.
        self.program.settle()
        self.program.files.connect()
        add_uses_by_address(self.program.summaries())
        found: dict[tuple[Ability, CodeSite, CodeSite, str], Sighting] = {}
        for sighting in self._all_sightings():
            use = sighting.use
            found.setdefault((use.ability, use.chain[0], use.chain[-1], use.identity), sighting)
        return list(found.values())

    def _all_sightings(self) -> Iterator[Sighting]:
        seen: set[CodeSummary] = set()
        hook_files = {hook.path for hook in self.hooks}
        for sighting in self._reached(self.hooks, Moment.START, seen):
            # A literal belongs to a hook only if it stands in the hook's own file.
            elsewhere = sighting.use.ability in LITERALS and sighting.use.chain[0].path not in hook_files
            yield sighting._replace(moment=Moment.IMPORT) if elsewhere else sighting
        yield from self._reached(self._building, Moment.BUILD, seen)
        # Top-level packages first, so that a route starts where a user's import does.
        roots = sorted(self.roots.values(), key=lambda module: (module.name.count("."), module.path))
        library = [module for module in roots if self.is_library(module.path)]
        yield from self._reached(library, Moment.IMPORT, seen)
        for path in self.chosen:
            yield from self._in_functions(path)
        for module in roots:
            command = is_command(self.program.members[module.path])
            for use in _uses(module.main) + (_uses(module.body) if command else []):
                if self.counts_all or use.ability not in PLAIN:
                    yield Sighting(use, Moment.CALL if command else Moment.BY_HAND, module.path)
        yield from self._reached(roots, Moment.BY_HAND, seen)

    def _in_functions(self, path: str) -> Iterator[Sighting]:
        for outermost in self.chosen[path]:
            for function in with_nested([outermost]):
                moment = Moment.BY_HAND if function.by_hand else Moment.CALL
                for use in _uses(function.summaries[()]) if () in function.summaries else ():
                    if self.counts_all or not (function.by_hand and use.ability in PLAIN):
                        yield Sighting(use, moment, path, None, outermost.name)


class AnalysedRelease:
    """One release: its finder, its text, and which of its files the other release has too."""

    def __init__(
        self,
        wheel: Release,
        size_limit: int,
        other: Release | None = None,
        *,
        baseline_of: "AnalysedRelease | None" = None,
        python: Python = None,
    ) -> None:
        self.module_map = ModuleMap(wheel.facts, python)
        build = BuildFiles(wheel, self.module_map, size_limit)
        theirs = {(each.install_path, each.sha256) for each in other.facts.members} if other else set()
        self.unchanged = {
            each.path for each in self.module_map.sources if (each.install_path, each.sha256) in theirs
        }
        self.changed = [each for each in self.module_map.sources if each.path not in self.unchanged]
        vouched = {each.path for each in self.module_map.sources} if baseline_of else self.unchanged
        self._theirs = {each.install_path: each for each in other.facts.members} if other else {}
        self._other, self._size_limit = other, size_limit
        trees = baseline_of.program.trees if baseline_of else TreeCache(self._their_source)
        self._parts = (wheel, self.module_map, size_limit, self.unchanged, vouched, trees)
        self.program: WatchingInterpreter = WatchingInterpreter(*self._parts)
        self.finder = SightingFinder(self.program, build)
        self.members = self.finder.program.members
        self.by_install_path = {member.install_path: member for member in self.module_map.sources}
        # Else a file that cannot be decoded would be tried anew for each question about it.
        self.source = functools.lru_cache(maxsize=2)(self._read)
        self._hook_lines = {(hook.path, hook.line): hook.text for hook in wheel.facts.hooks if hook.line}

    def _their_source(self, path: str) -> SourceText | None:
        if self._other and (member := self._theirs.get(self.members[path].install_path)):
            with contextlib.suppress(UnreadableError):
                return read_source(self._other, member, self._size_limit)
        return None

    def another(self, kind: type[_Kind]) -> _Kind:
        """A program of the same release in which nothing has been walked yet."""
        program = kind(*self._parts)
        program.search_path = self.program.search_path
        return program

    def functions_at(self, path: str, sites: Iterable[CodeSite]) -> list[Function]:
        """The outermost functions that hold the sites."""
        module = self.program.modules.get(path)
        return module.functions_around(sorted(site.line for site in sites)) if module else []

    def text_of(self, function: Function) -> str:
        return self.source(function.module.path).between(*function.span)

    def _read(self, path: str) -> SourceText:
        try:
            return self.finder.program.source(path)
        except UnreadableError:
            return _NO_TEXT

    def reader(self, path: str | None) -> Callable[[], SourceText]:
        """Gives the file's text when it is asked. With no path, that is empty."""
        return functools.partial(self.source, path) if path else lambda: _NO_TEXT

    def excerpt(self, site: CodeSite) -> str:
        if hook := self._hook_lines.get((site.path, site.line)):
            return shorten(hook, 200)
        return self.source(site.path).excerpt(site.line, site.column, site.last_line)

    def counterpart(self, member: Member) -> Member | None:
        """This release's file in the place of one of the other release's."""
        return self.by_install_path.get(member.install_path)

    def reads_as_script(self, path: str) -> bool:
        """Whether a module inside a package never ends, or reads the command line. Or a stray program."""
        if self.module_map.is_stray(self.members[path]) and self.source(path).text.startswith("#!"):
            return True
        in_package = "/" in (self.members[path].site_path or "") and not path.endswith("/__init__.py")
        return in_package and SCRIPT_LINE.search(self.source(path).text) is not None

    def set_aside(self, scripts: list[Member]) -> None:
        """Treats these modules as scripts, unless the library imports them."""
        for member in scripts:
            self.module_map.by_hand[member.path] = module_name(member.site_path or "").rpartition(".")[2]
        self.find_importers(scripts)
        for member in scripts:
            if not self.finder.is_library(member.path):
                self.finder.program.modules.pop(member.path, None)
                self.finder.add_bodies([member])

    def find_importers(self, members: list[Member]) -> None:
        """Reads the library code whose text suggests that it imports one of these files."""
        markers = {self.module_map.by_hand.get(member.path, "") for member in members} - {""}

        def may_import(line: str) -> bool:
            if "import" in line or "sys.path" in line:
                return ">>>" not in line and mentions(line, markers)
            return line.strip().rstrip(",").partition(" as ")[0] in markers

        for member in self.module_map.library if markers else ():
            lines = self.source(member.path).lines_with(markers)
            self.finder.add_imports(member, [number for number, line in lines if may_import(line)])
        self.finder.find_imported()

    @functools.cached_property
    def library_digests(self) -> dict[str, bool]:
        """Each file's digest, and whether some file with that content is library code."""
        digests = dict.fromkeys((each.sha256 for each in self.members.values()), False)
        return digests | {
            each.sha256: True for each in self.members.values() if self.finder.is_library(each.path)
        }

    def scopes(self, member: Member | None) -> set[str]:
        """The names of the file's functions that are known so far, and an empty name for its body."""
        module = member and self.finder.program.modules.get(member.path)
        return {"", *(function.name for function in with_nested(module.functions))} if module else set()
