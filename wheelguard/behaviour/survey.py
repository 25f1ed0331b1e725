"""Gathers what chosen files of one wheel can do, and when each use runs."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelguard.behaviour.flow.objects import Function, Module, with_nested
from wheelguard.behaviour.flow.program import Program
from wheelguard.behaviour.flow.summary import Site, Summary, Use
from wheelguard.behaviour.layout import is_command
from wheelguard.behaviour.reach import uses_by_address
from wheelguard.model.behaviour import LITERALS, PLAIN, Ability, Moment
from wheelguard.model.release import Member

_LONGEST_ROUTE = 500


class Route(NamedTuple):
    """The last step of the way to a summary, and the way to that step."""

    site: Site
    before: "Route | None"


class Sighting(NamedTuple):
    use: Use
    moment: Moment
    # The file from which it was reached, and how.
    root: str
    route: Route | None = None
    # The outermost function around it, when that was surveyed for its own sake.
    function: str = ""

    def steps(self) -> list[Site]:
        """From the root to the sink. Of a very long way, only the end."""
        steps: list[Site] = []
        route = self.route
        while route and len(steps) < _LONGEST_ROUTE:
            steps.append(route.site)
            route = route.before
        return [*reversed(steps), *self.use.chain]


class Survey:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.layout = program.layout
        self.hooks: list[Module] = []
        # The modules whose bodies count, and the functions in them that count too.
        self.roots: dict[str, Module] = {}
        self.chosen: dict[str, dict[Function, None]] = {}
        # Library code that counts only for what it imports.
        self._importers: list[Summary] = []
        # Tests, examples and scripts that the library or an entry point imports after all.
        self.imported: set[str] = set()
        # The files that run at interpreter start.
        self.started: set[str] = set()
        for entry_point in self.layout.facts.entry_points:
            name = entry_point.value.partition(":")[0].strip()
            self.imported.update(each.path for each in self._run_by(name) if not is_command(each))

    def is_library(self, path: str) -> bool:
        return path in self.imported or path not in self.layout.by_hand

    def is_callable(self, member: Member) -> bool:
        """Whether its functions may run for a user of the package."""
        return self.is_library(member.path) or is_command(member)

    def add_hooks(self) -> None:
        if self.hooks:
            return
        for hook in self.layout.facts.hooks:
            if hook.kind == "path":
                self.program.search_path[hook.text.removeprefix("./").strip("/").replace("/", ".") + "."] = (
                    None
                )
        for hook in self.layout.facts.hooks:
            if hook.kind in ("pth", "start"):
                self.hooks.append(self.program.hook(hook))
            elif hook.kind == "module" and hook.path.endswith(".py"):
                self.hooks.append(self.program.module(self.program.members[hook.path]))

    def add_bodies(self, members: Iterable[Member]) -> None:
        for member in members:
            self.roots[member.path] = self.program.module(member, alone=not self.is_callable(member))
            if not self.is_callable(member):
                self.program.trees.release(member.path)

    def add_functions(self, member: Member, functions: list[Function]) -> None:
        self.chosen.setdefault(member.path, {}).update(dict.fromkeys(functions))
        self._summarise(member, functions)

    def add_imports(self, member: Member, lines: list[int]) -> None:
        """Takes note of what the module's body imports, and the functions around these lines."""
        if not lines:
            return
        module = self.program.module(member)
        around = [
            each
            for each in module.functions
            if bisect_left(lines, each.position[0]) < bisect_right(lines, each.last_line)
        ]
        self._importers += [module.body, *self._summarise(member, around)]

    def _summarise(self, member: Member, functions: list[Function]) -> list[Summary]:
        made: list[Summary] = []
        self.program.attempt(
            member.path, lambda: made.extend(map(self.program.survey, with_nested(functions)))
        )
        return made

    def functions_of(self, path: str) -> Iterator[Function]:
        return with_nested(self.chosen.get(path, ()))

    def left_out(self, member: Member) -> set[str]:
        """The names of the file's functions that were not surveyed."""
        chosen = self.chosen.get(member.path, {})
        return {each.name for each in self.program.module(member).functions if each not in chosen}

    def _run_by(self, dotted: str) -> Iterator[Member]:
        """The files that importing a module runs: its packages first."""
        parts = dotted.split(".")
        for count in range(1, len(parts) + 1):
            if member := self.layout.modules.get(".".join(parts[:count])):
                yield member

    def _code_of(self, module: Module) -> list[Summary]:
        functions = self.functions_of(module.path)
        return [module.body, *(each.summaries[()] for each in functions if () in each.summaries)]

    def find_imported(self) -> None:
        """An import inside a function counts too."""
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

    def _reached(self, roots: Iterable[Module], moment: Moment, seen: set[Summary]) -> Iterator[Sighting]:
        """The uses that running each module's body leads to, each by a shortest route."""
        for root in roots:
            queue: deque[tuple[Summary, Route | None, bool]] = deque([(root.body, None, True)])
            while queue:
                summary, route, complete = queue.popleft()
                if summary in seen and complete:
                    continue
                for use in self._uses(summary):
                    if use.settled or not complete:
                        yield Sighting(use, moment, root.path, route)
                if summary not in seen:
                    seen.add(summary)
                    queue.extend(
                        (each.callee, Route(each.site, route), each.complete) for each in summary.edges
                    )
                    queue.extend(
                        (body, Route(site, route), True) for site, body in self._imports(summary, moment)
                    )

    def _imports(self, summary: Summary, moment: Moment) -> Iterator[tuple[Site, Summary]]:
        for site, name in summary.imports:
            for member in self._run_by(name):
                if moment is Moment.START:
                    self.started.add(member.path)
                    yield site, self.program.module(member).body
                elif moment is Moment.IMPORT and member.path in self.roots:
                    yield site, self.roots[member.path].body

    def _uses(self, summary: Summary) -> list[Use]:
        return list((summary.general or summary).uses.values())

    def sightings(self) -> list[Sighting]:
        """Every use once, at the earliest moment that it runs."""
        self.find_imported()
        self.started.update(hook.path for hook in self.hooks)
        for _ in self._reached(self.hooks, Moment.START, set()):
            pass  # This reads the modules that the hooks import.
        self.program.settle()
        self.program.files.connect()
        uses_by_address(self.program)
        found: dict[tuple[Ability, Site, Site, str], Sighting] = {}
        for sighting in self._all_sightings():
            use = sighting.use
            found.setdefault((use.ability, use.chain[0], use.chain[-1], use.identity), sighting)
        return list(found.values())

    def _all_sightings(self) -> Iterator[Sighting]:
        seen: set[Summary] = set()
        hook_files = {hook.path for hook in self.hooks}
        for sighting in self._reached(self.hooks, Moment.START, seen):
            # A literal belongs to a hook only if it stands in the hook's own file.
            elsewhere = sighting.use.ability in LITERALS and sighting.use.chain[0].path not in hook_files
            yield sighting._replace(moment=Moment.IMPORT) if elsewhere else sighting
        # Top-level packages first, so that a route starts where a user's import does.
        roots = sorted(self.roots.values(), key=lambda module: (module.name.count("."), module.path))
        library = [module for module in roots if self.is_library(module.path)]
        yield from self._reached(library, Moment.IMPORT, seen)
        for path in self.chosen:
            yield from self._in_functions(path)
        for module in roots:
            command = is_command(self.program.members[module.path])
            for use in self._uses(module.main) + (self._uses(module.body) if command else []):
                if use.ability not in PLAIN:
                    yield Sighting(use, Moment.CALL if command else Moment.BY_HAND, module.path)
        yield from self._reached(roots, Moment.BY_HAND, seen)

    def _in_functions(self, path: str) -> Iterator[Sighting]:
        for outermost in self.chosen[path]:
            for function in with_nested([outermost]):
                moment = Moment.BY_HAND if function.by_hand else Moment.CALL
                for use in self._uses(function.summaries[()]) if () in function.summaries else ():
                    if not (function.by_hand and use.ability in PLAIN):
                        yield Sighting(use, moment, path, None, outermost.name)
