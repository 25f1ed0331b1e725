"""One release's code, read as it is needed."""

import ast
import contextlib
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Set
from typing import cast

from wheelguard.behaviour.budget import Budget, UnreadableError
from wheelguard.behaviour.dialects import GRAMMAR
from wheelguard.behaviour.interpreter.files import FileLedger
from wheelguard.behaviour.interpreter.libraries import TRACKED, library, library_module, upstream_name
from wheelguard.behaviour.interpreter.objects import (
    Context,
    Function,
    Imported,
    Module,
    ModuleName,
    NameTable,
    with_nested,
)
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary
from wheelguard.behaviour.interpreter.values import UNKNOWN, Value, join, numbered_symbol, shared
from wheelguard.behaviour.module_map import ModuleMap, module_name
from wheelguard.behaviour.parsing import Definition, SourceText, read_source
from wheelguard.behaviour.tables.sources import SITE_PACKAGES
from wheelguard.behaviour.trees import TreeCache
from wheelguard.model.release import Hook, Member, Release
from wheelguard.support.process import deeper

_UNKNOWN_FUNCTION = cast(ast.Lambda, ast.parse("lambda: None", mode="eval").body)


@functools.lru_cache(maxsize=1 << 14)
def _own_module_value(dotted: str) -> Value:
    upstream = upstream_name(dotted)
    return library_module(upstream) if upstream and upstream != dotted else Value((ModuleName(dotted),))


class Program(ABC):
    """The modules and summaries of one release, each made when it is first needed.

    Walking code asks for summaries, and making a summary walks code. `Interpreter` supplies the walks.
    """

    def __init__(
        self,
        wheel: Release,
        module_map: ModuleMap,
        size_limit: int,
        unchanged: Set[str],
        vouched: Set[str],
        trees: TreeCache,
    ) -> None:
        """Calls into `unchanged` files are followed only to the horizon, and `vouched` ones are outlined."""
        self._wheel = wheel
        self._size_limit = size_limit
        self.unchanged = unchanged
        self._horizon: float = Budget.HORIZON
        self._vouched = vouched
        self.trees = trees
        self.module_map = module_map
        self.members = {member.path: member for member in module_map.facts.members}
        self.modules: dict[str, Module] = {}
        self.unread: dict[str, UnreadableError] = {}
        # The files whose analysis ran out of steps or of depth.
        self.abandoned: set[str] = set()
        self.files = FileLedger()
        # Folders of the wheel that were put on sys.path, as dotted prefixes.
        self.search_path: dict[str, None] = {}
        self.budget = Budget()
        self._resolving: set[Imported] = set()
        # Every name that any module has had, and the modules whose star imports have all been read to their
        # ends. Together they tell at once that a builtin comes from no star import.
        self.global_names: set[str] = set()
        self._stars_read: set[str] = set()
        self._nested_modules = 0
        self._symbols = 0
        self._walking: set[tuple[Module, tuple[int, int]]] = set()
        self._walks: dict[CodeSummary, tuple[Function, Context, float]] = {}
        self._stale: dict[CodeSummary, None] = {}
        self._put_off: list[tuple[str, Callable[[], object], float]] = []

    @abstractmethod
    def _walk_module(self, module: Module, tree: ast.Module) -> None: ...

    @abstractmethod
    def _walk_text(self, module: Module, text: str, site: CodeSite) -> bool:
        """Walks the text as the module's body. False if it is not Python."""

    @abstractmethod
    def _walk_function(
        self, function: Function, node: Definition, context: Context, summary: CodeSummary, *, first: bool
    ) -> None: ...

    def source(self, path: str) -> SourceText:
        return read_source(self._wheel, self.members[path], self._size_limit)

    def summaries(self) -> list[CodeSummary]:
        """Those of every module and function that has been walked."""
        bodies = [summary for module in self.modules.values() for summary in (module.body, module.main)]
        return [*bodies, *self._walks]

    def function_of(self, summary: CodeSummary) -> Function | None:
        return self._walks[summary][0] if summary in self._walks else None

    def symbol(self) -> str:
        """A character that stands for one particular unknown text."""
        self._symbols += 1
        return numbered_symbol(self._symbols)

    def attempt(self, path: str, work: Callable[[], object]) -> None:
        """Does some work for a file. If that passes a bound, the file is unread."""
        try:
            work()
        except (UnreadableError, RecursionError) as error:
            too_deep = UnreadableError("it is nested too deeply")
            self.unread.setdefault(path, error.bare() if isinstance(error, UnreadableError) else too_deep)
            self.abandoned.add(path)
            self.budget.recover()

    def module(self, member: Member, *, alone: bool = False) -> Module:
        """The module, after a walk through its body. In an import cycle that walk may be unfinished."""
        if member.path not in self.modules or (self.modules[member.path].alone and not alone):
            name = module_name(member.site_path) if member.site_path else "__script__"
            package = name if member.path.endswith("/__init__.py") else name.rpartition(".")[0]
            module = self.modules[member.path] = Module(name, member.path, package, alone, member.sha256)
            file = f"{SITE_PACKAGES}/{member.site_path}"
            known = {"__name__": name, "__package__": package, "__file__": file}
            module.scope.names.update({key: Value(texts=(value,)) for key, value in known.items()})
            self.attempt(member.path, lambda: self._run(module))
            module.running = False
            self.forget_early(module)
        return self.modules[member.path]

    def _run(self, module: Module) -> None:
        path = module.path
        try:
            if path in self._vouched:
                is_shared = path in self.unchanged
                tree = self.trees.vouched_module(module.digest, self.source(path), is_shared=is_shared)
            else:
                tree = self.trees.changed_module(module.digest, self.source(path), path)
        except UnreadableError as error:
            self.unread[module.path] = error.bare()
            return
        self.budget.earn(self.members[module.path].size)
        if docstring := ast.get_docstring(tree, clean=False):
            module.scope.names["__doc__"] = Value(texts=(docstring,))
        # Depth is bounded for the syntax of each file, so a chain of imports must not use it up.
        room = Budget.FRAMES_PER_MODULE if self._nested_modules < Budget.NESTED_MODULES else 0
        self._nested_modules += 1
        try:
            with self.seeing(math.inf), deeper(room):
                self._walk_module(module, tree)
        finally:
            self._nested_modules -= 1

    @contextlib.contextmanager
    def seeing(self, horizon: float) -> Iterator[None]:
        """Sets how many calls in a row are followed through unchanged files."""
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
            self.budget.earn_for_hook(len(code))
            if not self._walk_text(module, code, CodeSite(hook.path, hook.line or 1, 0, 0, "")):
                raise UnreadableError(f"it is not valid syntax for Python 3.{GRAMMAR[1]}", hook.line)

        with self.seeing(math.inf):
            self.attempt(hook.path, run)
        return module

    def definition(self, function: Function) -> Definition:
        """The function's syntax, with its body."""
        before, module = self.trees.repeated, function.module
        try:
            return function.node or self.trees.definition(
                module.digest, lambda: self.source(module.path), function.position, function.last_line
            )
        except UnreadableError as error:
            # The body was left out when the file was parsed, so its fault shows only now.
            self.unread.setdefault(module.path, error.bare())
            if module.path in self.unchanged and len(self._walking) == 1 and not self._nested_modules:
                # Nothing calls it, so it is no more news than an unchanged file that does not parse at all.
                return _UNKNOWN_FUNCTION
            raise UnreadableError(
                f"it calls into {module.path}, and {error.reason}", advice=error.advice
            ) from None
        finally:
            self.budget.spend((self.trees.repeated - before) // 16)

    def summary_for_call(self, function: Function) -> CodeSummary:
        """The function's general summary. Every call of the release's own code is paid for here."""
        self.budget.require(4 + len(function.parameters))
        summary = self.summary(function)
        # Each call goes through them all.
        self.budget.spend(max(0, len(summary.attributes) - Budget.FREE_ATTRIBUTES))
        return summary

    def summary_as_root(self, function: Function) -> CodeSummary:
        """The summary of a function that counts for its own sake."""
        with self.seeing(Budget.HORIZON + (function.module.path in self.unchanged)):
            return self.summary(function)

    def glance(self, path: str, functions: list[Function]) -> None:
        """Walks a file's functions, and follows no call into an unchanged file."""
        with self.seeing(path in self.unchanged):
            self.attempt(path, lambda: list(map(self.summary, with_nested(functions))))

    def summary(self, function: Function, context: Context = ()) -> CodeSummary:
        """What the function does. It is not `done` for a recursive call, or one too deep or too far."""
        horizon = self._horizon - (function.module.path in self.unchanged)
        summary = function.summaries.get(context)
        if summary is not None and summary.horizon >= horizon:
            return summary
        if (function.module, function.position) in self._walking:
            # Recursion could make new closures, and so new contexts, without end.
            return function.summaries.get(()) or CodeSummary()
        if horizon < 0:
            return CodeSummary(horizon=horizon)
        summary = function.summaries[context] = CodeSummary()
        self._walks[summary] = (function, context, horizon)
        if function.module.running:
            function.module.early.append(function)
        if len(self._walking) < Budget.CALL_DEPTH:
            self._walk(summary, first=not context)
        else:
            self._stale[summary] = None
        return summary

    def _walk(self, summary: CodeSummary, *, first: bool) -> None:
        function, context, horizon = self._walks[summary]
        before, self._horizon = self._horizon, horizon
        self._walking.add((function.module, function.position))
        try:
            node = self.definition(function)
            self.budget.spend(10 + len(function.parameters))
            # It may be shared since an earlier walk.
            summary.attributes = dict(summary.attributes)
            self._walk_function(function, node, context, summary, first=first)
        except BaseException:
            # Whoever needs it next must meet the same bound, not half a summary.
            function.summaries.pop(context, None)
            raise
        finally:
            self._walking.discard((function.module, function.position))
            self._horizon = before
        summary.done = True
        if context and (general := function.summaries.get(())) and general.done:
            summary.share_parts(general)
        if any(edge.callee.horizon < math.inf for edge in summary.edges):
            summary.horizon = horizon

    def put_off(self, path: str, work: Callable[[], object]) -> None:
        """Leaves work that needs a function which is still being walked to `settle`."""
        if self._walking:
            self._put_off.append((path, work, self._horizon))

    def settle(self) -> None:
        """Does what was put off, and walks the functions that read something which has since changed."""
        while self._put_off:
            path, work, horizon = self._put_off.pop()
            with self.seeing(horizon):
                self.attempt(path, work)
        while self._stale:
            summary, _ = self._stale.popitem()
            path = self._walks[summary][0].module.path
            self.attempt(path, lambda: self._walk(summary, first=not summary.done))  # noqa: B023

    def forget_early(self, module: Module) -> None:
        """Drops the summaries that were made before the module's names were all bound."""
        for function in module.early:
            function.summaries.clear()
        module.early.clear()

    def force(self, binding: Value | Imported) -> Value:
        """The value of a binding. An imported name is looked up now."""
        return self.module_attribute(*binding) if isinstance(binding, Imported) else binding

    def store(self, scope: NameTable, name: str, value: Value) -> None:
        """Adds to a global, a field or a closure's variable, which other functions may read at any time."""
        value = shared(value)
        if scope.parent is None:
            self.global_names.add(name)
        before = self.force(scope.names[name]) if name in scope.names else None
        scope.names[name] = value if before is None else join(before, value)
        before = before or UNKNOWN
        if value.taint & ~before.taint or any(
            ref in TRACKED and ref not in before.refs for ref in value.refs
        ):
            readers = scope.readers.pop(name, ())
            self._stale.update((reader, None) for reader in readers if reader in self._walks)

    def own_module(self, dotted: str) -> str | None:
        """The name under which the wheel holds a module. The standard library comes first on sys.path."""
        if dotted.partition(".")[0] in self.module_map.standard:
            return None
        if self.module_map.holds(dotted):
            return dotted
        if not self.search_path:
            return None
        return next(
            (name for prefix in self.search_path if self.module_map.holds(name := prefix + dotted)), None
        )

    def module_value(self, dotted: str) -> Value:
        """What importing the dotted name gives: a module of the release, or a library."""
        own = self.own_module(dotted)
        if own is None:
            return library_module(dotted)
        return _own_module_value(own)

    def module_attribute(self, dotted: str, name: str) -> Value:
        """What a name holds in one of the release's modules, which is walked if it has not been."""
        wanted = Imported(dotted, name)
        member = self.module_map.modules.get(dotted)
        value = UNKNOWN
        if member and wanted not in self._resolving:
            module = self.module(member)
            self._resolving.add(wanted)
            try:
                bound = module.scope.names.get(name)
                value = self.force(bound) if bound else self.starred(module, name)
            finally:
                self._resolving.discard(wanted)
        if not value.refs and self.module_map.holds(f"{dotted}.{name}"):
            return self.module_value(f"{dotted}.{name}")
        # The wheel may itself be a library that the tables know.
        return join(value, library(f"{dotted}.{name}")) if f"{dotted}.{name}" in TRACKED else value

    def starred(self, module: Module, name: str) -> Value:
        """A name that may come from a star import of the wheel's own modules."""
        pending, seen, tried = list(module.stars), {module.name}, 0
        try:
            while pending:
                origin, tried = pending.pop(), tried + 1
                if origin in seen or (name not in self.global_names and origin in self._stars_read):
                    continue
                if member := self.module_map.modules.get(origin):
                    seen.add(origin)
                    other = self.module(member)
                    if name in other.scope.names and not name.startswith("__"):
                        return self.module_attribute(origin, name)
                    pending += other.stars
        finally:
            self.budget.spend(1 + tried // Budget.STARS_PER_STEP)
        self._stars_read |= seen
        return UNKNOWN

    def import_star(self, module: Module, origin: str) -> None:
        module.stars.append(origin)
        if module.name in self._stars_read:
            self._stars_read.clear()
