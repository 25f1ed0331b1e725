"""One wheel's code, read as it is needed, with a bound on the work."""

import ast
import contextlib
import math
from collections.abc import Callable, Iterator, Set

from wheelguard.behaviour.flow import text
from wheelguard.behaviour.flow.files import FileLedger
from wheelguard.behaviour.flow.functions import walk_function
from wheelguard.behaviour.flow.interpreter import Interpreter
from wheelguard.behaviour.flow.libraries import TRACKED
from wheelguard.behaviour.flow.names import module_attribute
from wheelguard.behaviour.flow.objects import Context, Definition, Function, Imported, Module, Scope
from wheelguard.behaviour.flow.summary import Site, Summary
from wheelguard.behaviour.flow.trees import Trees
from wheelguard.behaviour.flow.values import UNKNOWN, Value, join, shared
from wheelguard.behaviour.layout import Layout, module_name
from wheelguard.behaviour.source import Source, UnreadableError, read_source
from wheelguard.behaviour.tables.sources import SITE_PACKAGES
from wheelguard.model.release import Hook, Member, Release

# A step is about one expression. Each file that is read pays for a few walks through itself.
_STEPS_AT_START = 500_000
_STEPS_PER_BYTE = 2
_MOST_STEPS_PER_FILE = 3_000_000
_DEEPEST_CALL = 100
# From a changed function, how many calls in a row are followed through files that did not change.
# What runs at import is followed to the end.
_HORIZON = 3


class Program:
    def __init__(
        self, wheel: Release, layout: Layout, size_limit: int, unchanged: Set[str], vouched: Set[str]
    ) -> None:
        """`vouched` are the files whose bytes the baseline holds."""
        self._wheel = wheel
        self._size_limit = size_limit
        self.unchanged = unchanged
        self._horizon: float = _HORIZON
        self.trees = Trees(self.source, vouched)
        self.layout = layout
        self.members = {member.path: member for member in layout.facts.members}
        self.modules: dict[str, Module] = {}
        self.unread: dict[str, UnreadableError] = {}
        # The files whose analysis ran out of steps or of depth.
        self.abandoned: set[str] = set()
        self.files = FileLedger()
        # Folders of the wheel that were put on sys.path, as dotted prefixes.
        self.search_path: dict[str, None] = {}
        self.fuel = _STEPS_AT_START
        self.resolving: set[Imported] = set()
        self._symbols = 0
        self._depth = 0
        self._walking: set[tuple[Module, tuple[int, int]]] = set()
        self._walks: dict[Summary, tuple[Function, Context, float]] = {}
        self._stale: dict[Summary, None] = {}

    def source(self, path: str) -> Source:
        return read_source(self._wheel, self.members[path], self._size_limit)

    def summaries(self) -> list[Summary]:
        """Those of every function that has been walked."""
        return list(self._walks)

    def symbol(self) -> str:
        self._symbols += 1
        return text.symbol(self._symbols)

    def check_fuel(self) -> None:
        if self.fuel < 0:
            raise UnreadableError("following its calls takes too many steps")

    def attempt(self, path: str, work: Callable[[], object]) -> None:
        """Does some work for a file. If that passes a bound, the file is unread."""
        try:
            work()
        except (UnreadableError, RecursionError) as error:
            too_deep = UnreadableError("it is nested too deeply")
            self.unread.setdefault(path, error if isinstance(error, UnreadableError) else too_deep)
            self.abandoned.add(path)
            self.fuel = max(self.fuel, 0) + 1000

    def module(self, member: Member, *, alone: bool = False) -> Module:
        """The module, after a walk through its body. In an import cycle that walk may be unfinished."""
        if member.path not in self.modules or (self.modules[member.path].alone and not alone):
            name = module_name(member.site_path) if member.site_path else "__script__"
            package = name if member.path.endswith("/__init__.py") else name.rpartition(".")[0]
            module = self.modules[member.path] = Module(name, member.path, package, alone)
            known = {
                "__name__": name,
                "__package__": package,
                "__file__": f"{SITE_PACKAGES}/{member.site_path}",
            }
            module.scope.names.update({key: Value(texts=(value,)) for key, value in known.items()})
            self.attempt(member.path, lambda: self._run(module))
            module.running = False
            self.forget_early(module)
        return self.modules[member.path]

    def _run(self, module: Module) -> None:
        try:
            tree = self.trees.module(module.path)
        except UnreadableError as error:
            self.unread[module.path] = error
            return
        self.fuel += min(_STEPS_PER_BYTE * self.members[module.path].size, _MOST_STEPS_PER_FILE)
        if docstring := ast.get_docstring(tree, clean=False):
            module.scope.names["__doc__"] = Value(texts=(docstring,))
        with self.seeing(math.inf):
            Interpreter(self, module, module.scope, module.body).run(tree.body)

    @contextlib.contextmanager
    def seeing(self, horizon: float) -> Iterator[None]:
        before, self._horizon = self._horizon, horizon
        try:
            yield
        finally:
            self._horizon = before

    def hook(self, hook: Hook) -> Module:
        """A line of a .pth or .start file, as a module of its own."""
        module = Module("__hook__", hook.path, "", running=False)
        module.scope.names["sitedir"] = Value(texts=(SITE_PACKAGES,))
        code = hook.text
        if hook.kind == "start":
            imported, _, called = (part.strip() for part in code.partition(":"))
            code = f"import {imported}" + (f"; {imported}.{called}()" if called else "")

        def run() -> None:
            self.fuel += _STEPS_PER_BYTE * len(code)
            frame = Interpreter(self, module, module.scope, module.body)
            if frame.run_text(code, Site(hook.path, hook.line or 1, 0, 0, "")) is None:
                raise UnreadableError("it is not valid syntax for this Python", hook.line)

        with self.seeing(math.inf):
            self.attempt(hook.path, run)
        return module

    def definition(self, function: Function) -> Definition:
        before = self.trees.repeated
        node = function.node or self.trees.definition(function)
        self.fuel -= (self.trees.repeated - before) // 16
        return node

    def survey(self, function: Function) -> Summary:
        """The summary of a function that counts for its own sake."""
        with self.seeing(_HORIZON + (function.module.path in self.unchanged)):
            return self.summary(function)

    def summary(self, function: Function, context: Context = ()) -> Summary:
        """What the function does. It is not `done` for a recursive call, or one too deep or too far."""
        horizon = self._horizon - (function.module.path in self.unchanged)
        summary = function.summaries.get(context)
        if summary is not None and summary.horizon >= horizon:
            return summary
        if (function.module, function.position) in self._walking:
            # Recursion could make new closures, and so new contexts, without end.
            return function.summaries.get(()) or Summary()
        if horizon < 0:
            return Summary(horizon=horizon)
        summary = function.summaries[context] = Summary()
        self._walks[summary] = (function, context, horizon)
        if function.module.running:
            function.module.early.append(function)
        if self._depth < _DEEPEST_CALL:
            self._walk(summary, first=not context)
        else:
            self._stale[summary] = None
        return summary

    def _walk(self, summary: Summary, *, first: bool) -> None:
        function, context, horizon = self._walks[summary]
        before, self._horizon = self._horizon, horizon
        self._depth += 1
        self._walking.add((function.module, function.position))
        try:
            scope = Scope(parent=function.closure)
            frame = Interpreter(
                self, function.module, scope, summary, function, None, function.by_hand, first
            )
            walk_function(frame, function, context)
        except BaseException:
            # Whoever needs it next must meet the same bound, not half a summary.
            function.summaries.pop(context, None)
            raise
        finally:
            self._depth -= 1
            self._walking.discard((function.module, function.position))
            self._horizon = before
        summary.done = True
        if any(edge.callee.horizon < math.inf for edge in summary.edges):
            summary.horizon = horizon

    def settle(self) -> None:
        """Walks the functions that were put off, or that read something which has since changed."""
        while self._stale:
            summary, _ = self._stale.popitem()
            path = self._walks[summary][0].module.path
            self.attempt(path, lambda: self._walk(summary, first=not summary.done))  # noqa: B023

    def forget_early(self, module: Module) -> None:
        for function in module.early:
            function.summaries.clear()
        module.early.clear()

    def force(self, binding: Value | Imported) -> Value:
        return module_attribute(self, *binding) if isinstance(binding, Imported) else binding

    def store(self, scope: Scope, name: str, value: Value) -> None:
        """Adds to a global, a field or a closure's variable, which other functions may read at any time."""
        value = shared(value)
        before = self.force(scope.names[name]) if name in scope.names else None
        scope.names[name] = value if before is None else join(before, value)
        before = before or UNKNOWN
        if value.taint & ~before.taint or any(
            ref in TRACKED and ref not in before.refs for ref in value.refs
        ):
            readers = scope.readers.pop(name, ())
            self._stale.update((reader, None) for reader in readers if reader in self._walks)
