"""One wheel's code, read as it is needed, with a bound on the work."""

import ast
from collections import OrderedDict
from collections.abc import Callable

from wheelguard.behaviour.flow import text
from wheelguard.behaviour.flow.files import FileLedger
from wheelguard.behaviour.flow.functions import walk_function
from wheelguard.behaviour.flow.interpreter import Interpreter
from wheelguard.behaviour.flow.libraries import TRACKED
from wheelguard.behaviour.flow.names import module_attribute
from wheelguard.behaviour.flow.objects import Context, Definition, Function, Imported, Module, Scope
from wheelguard.behaviour.flow.summary import Site, Summary
from wheelguard.behaviour.flow.values import UNKNOWN, Value, join, shared
from wheelguard.behaviour.layout import Layout, module_name
from wheelguard.behaviour.source import Source, UnreadableError, read_source
from wheelguard.behaviour.tables.sources import SITE_PACKAGES
from wheelguard.model.wheel import Hook, Member
from wheelguard.wheel import OpenWheel

# A step is about one expression. Honest code takes under one for every four bytes that it has.
_STEPS_AT_START = 500_000
_STEPS_PER_BYTE = 2
# Trees are some 50 times the size of their source, so only the latest are kept.
_KEPT_SOURCE_BYTES = 8 << 20
_DEEPEST_CALL = 100


class Program:
    def __init__(self, wheel: OpenWheel, layout: Layout, size_limit: int) -> None:
        self._wheel = wheel
        self._size_limit = size_limit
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
        self._walks: dict[Summary, tuple[Function, Context]] = {}
        self._stale: dict[Summary, None] = {}
        self._definitions: OrderedDict[str, dict[tuple[int, int], Definition]] = OrderedDict()
        self._kept_bytes = 0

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
            tree = self.source(module.path).parse()
        except UnreadableError as error:
            self.unread[module.path] = error
            return
        self.fuel += _STEPS_PER_BYTE * self.members[module.path].size
        if docstring := ast.get_docstring(tree, clean=False):
            module.scope.names["__doc__"] = Value(texts=(docstring,))
        self._keep(module.path, {})
        Interpreter(self, module, module.scope, module.body).run(tree.body)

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

        self.attempt(hook.path, run)
        return module

    def _keep(self, path: str, definitions: dict[tuple[int, int], Definition]) -> None:
        if path not in self._definitions:
            self._kept_bytes += self.members[path].size
        self._definitions[path] = definitions
        while self._kept_bytes > _KEPT_SOURCE_BYTES and len(self._definitions) > 4:
            self.release(next(iter(self._definitions)))

    def release(self, path: str) -> None:
        """Lets a file's tree go. It is parsed again if it is needed."""
        if self._definitions.pop(path, None) is not None:
            self._kept_bytes -= self.members[path].size

    def define(self, function: Function, node: Definition) -> None:
        if (definitions := self._definitions.get(function.module.path)) is not None:
            definitions[function.position] = node

    def definition(self, function: Function) -> Definition:
        if function.node:
            return function.node
        path = function.module.path
        if function.position not in self._definitions.get(path, ()):
            self.fuel -= self.members[path].size // 8
            nodes = ast.walk(self.source(path).parse())
            self._keep(
                path, {(each.lineno, each.col_offset): each for each in nodes if isinstance(each, Definition)}
            )
        self._definitions.move_to_end(path)
        return self._definitions[path][function.position]

    def summary(self, function: Function, context: Context = ()) -> Summary:
        """What the function does. For a recursive or very deep call it is not `done` until `settle`."""
        summary = function.summaries.get(context)
        if summary is None:
            summary = function.summaries[context] = Summary()
            self._walks[summary] = (function, context)
            if function.module.running:
                function.module.early.append(function)
            if self._depth < _DEEPEST_CALL:
                self._walk(summary, first=not context)
            else:
                self._stale[summary] = None
        return summary

    def _walk(self, summary: Summary, *, first: bool) -> None:
        function, context = self._walks[summary]
        self._depth += 1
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
        summary.done = True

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
