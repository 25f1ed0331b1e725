"""Which files of a source release run when it is built, beyond those that its settings name."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache

from wheelguard.behaviour.budget import UnreadableError
from wheelguard.behaviour.idle_commands import command_classes, idle_methods, may_wake
from wheelguard.behaviour.module_map import ModuleMap, absolute_name
from wheelguard.behaviour.parsing import SourceText, mentions, read_source
from wheelguard.model.release import Member, Release
from wheelguard.support.grouping import grouped
from wheelguard.support.process import with_deep_stack

_LOADING_A_FILE = frozenset(
    "exec execfile runpy spec_from_file_location SourceFileLoader load_source".split()
)
_RUNNING_A_FILE = _LOADING_A_FILE | frozenset(
    "subprocess system popen spawn run_setup cffi_modules finalize_distribution_options writers".split()
)
_BUILD_TOOLS = frozenset(
    "setuptools distutils hatchling bdist_wheel build_wheel build_ext pdm_build_initialize".split()
)
_MAIN = frozenset({"__main__"})
_SEARCHING = re.compile(r"sys\.path|addsitedir|from sys import .*\bpath\b|zipimport")
_PATH = re.compile(r"[\w./\\+-]++")
# As in `python -m tools.make`, or an entry point.
_MODULE = re.compile(r"(?<!\S)-m ++([\w.]++)|= *+([\w.]++):\w")
_RUN_MODULE = re.compile(r"""run_module\(\s*+['"]([\w.]++)""")
# So many files have these names that a mention tells nothing, unless their folder is named too.
_COMMON_NAMES = ("__init__.py", "__main__.py", "setup.py", "conftest.py")
_SHELL, _IMPORTABLE = (".sh", ".bash", ".bat", ".cmd", ".ps1", ".pl"), (".zip", ".egg", ".whl", ".pyz")
# Each import of a foreign name is looked for in all of them.
_MOST_FOLDERS = 256
_CROWD = 64


def _name(member: Member) -> str:
    return member.install_path.rpartition("/")[2]


def _folder(member: Member) -> str:
    return member.install_path.rpartition("/")[0]


def _strings(tree: ast.AST) -> Iterator[ast.Constant]:
    """Apart from docstrings."""
    prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    return (
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in prose
    )


def _imports(tree: ast.AST, package: str) -> Iterator[tuple[str, str]]:
    """Each name that an import binds, with a module that it may load."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((each.asname or each.name.partition(".")[0], each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = absolute_name(package, node.module or "", node.level)
            yield from ((each.asname or each.name, f"{base}.{each.name}".lstrip(".")) for each in node.names)


class BuildFiles:
    """Follows the build's scripts to what they name. A Python file of any name joins the map's sources."""

    def __init__(self, release: Release, module_map: ModuleMap, size_limit: int) -> None:
        self._release, self._map, self._size_limit = release, module_map, size_limit
        # The files that are run as programs, and those together with the helpers that they import.
        self.scripts: dict[str, Member] = {}
        self.code: dict[str, Member] = {}
        # The programs and importable archives that they name, and that no check reads.
        self.unread: dict[str, Member] = {}
        self.folders: dict[str, None] = {}
        self._waiting: list[Member] = []
        self._idle: list[tuple[Member, list[str]]] = []
        self._idle_names: set[str] = set()
        # Many scripts can name one large file, or a name that many files have.
        self._crowd = cache(self._by_parent)
        self._holds_code, self._mentions = cache(self._parses_as_code), cache(self._search_text)
        if not (build := release.facts.build):
            return
        members = {each.path: each for each in release.facts.members}
        self._sources = {each.path for each in module_map.sources}
        self._by_name = grouped((_name(each), each) for each in members.values())
        self._by_folder = grouped((_folder(each), each) for each in module_map.sources)
        self._folders_named = grouped((each.rpartition("/")[2], each) for each in self._by_folder)
        self._search(build.backend_path, is_first=True)
        self._search(module_map.import_roots)
        # The library's modules count as at import already.
        for path in (*build.scripts, *(each for each in build.imports if each in module_map.by_hand)):
            self._run(members[path])
        self._follow()
        settings = [each for each in members.values() if each.install_path in ("setup.cfg", "pyproject.toml")]
        others = (each for each in (*self.code.values(), *settings) if each.install_path != "setup.py")
        if self._idle and any(may_wake(self._text(each), self._idle_names) for each in others):
            for member, texts in self._idle:
                self._take_named(member, texts)
            self._follow()

    def is_helper(self, member: Member) -> bool:
        """Whether a backend may call any function of a module that the build imports."""
        site_path, own = member.site_path or "", f"{self._map.facts.name.replace('-', '_')}.py"
        return (
            member.path in self.code
            or member.path in self._map.by_hand
            or ("/" not in site_path and site_path != own)
            or self._mentions(member, _BUILD_TOOLS)
        )

    def _text(self, member: Member) -> str:
        try:
            return read_source(self._release, member, self._size_limit).text
        except UnreadableError:
            return ""  # The code check reports it.

    def _tree(self, member: Member) -> ast.Module:
        try:
            return SourceText(self._text(member)).parse()
        except UnreadableError:
            return ast.Module([], [])

    def _search_text(self, member: Member, names: frozenset[str]) -> bool:
        return mentions(self._text(member), names)

    def _parses_as_code(self, member: Member) -> bool:
        return any(isinstance(each, ast.Import | ast.Call) for each in ast.walk(self._tree(member)))

    def _add(self, member: Member) -> None:
        if member.path not in self.code:
            self.code[member.path] = member
            self._waiting.append(member)

    def _run(self, member: Member) -> None:
        if member.path not in self._sources:
            self._sources.add(member.path)
            self._map.sources.append(member)
        self.scripts[member.path] = member
        self._search([_folder(member)])
        self._add(member)

    def _search(self, folders: Iterable[str], *, is_first: bool = False) -> None:
        """`is_first` if they may come before the standard library, whose modules they then replace."""
        for folder in folders:
            if folder.strip(".") and len(self.folders) < _MOST_FOLDERS:
                self.folders[f"{folder.replace('/', '.')}."] = None
            for member in self._by_folder.pop(folder, ()) if is_first and folder.strip(".") else ():
                if (
                    _name(member).removesuffix(".py") in self._map.standard
                    and member.path in self._map.by_hand
                ):
                    self._run(member)

    def _modules(self, dotted: str) -> Iterator[Member]:
        parts = dotted.split(".", 32)
        for prefix in () if parts[0] in self._map.standard else ("", *self.folders):
            if self._map.holds(prefix + parts[0]):
                names = (prefix + ".".join(parts[: count + 1]) for count in range(len(parts)))
                yield from filter(None, map(self._map.modules.get, names))
                return

    def _follow(self) -> None:
        while self._waiting:
            member = self._waiting.pop()
            tree, text = self._tree(member), self._text(member)
            idle = idle_methods(tree, text) if member.install_path == "setup.py" else {}
            skipped = {node for methods in idle.values() for each in methods for node in _strings(each)}
            self._idle_names.update(idle)
            self._idle += [(member, [str(each.value) for each in skipped])] * bool(skipped)
            self._take_named(member, [str(each.value) for each in _strings(tree) if each not in skipped])
            commands = command_classes(tree)
            for bound, dotted in dict.fromkeys(_imports(tree, _folder(member).replace("/", "."))):
                modules = list(self._modules(dotted))
                for each in modules:
                    if self.is_helper(each) or (bound in commands and each is modules[-1]):
                        self._add(each)
                if not modules and _SEARCHING.search(text):
                    self._take_outside(dotted)

    def _take_outside(self, dotted: str) -> None:
        """A project in a subdirectory can import from the rest of its repository."""
        for part in dotted.split(".", 32) if dotted.partition(".")[0] not in self._map.standard else ():
            folders = (each for each in self._folders_named.get(part, ()) if each.startswith("../"))
            packages = (each for folder in folders for each in self._by_folder.pop(folder, ()))
            for each in [*self._by_name.get(f"{part}.py", ()), *packages]:
                if each.site_path is None:
                    self._run(each)

    def _called(self, name: str, places: set[str]) -> Iterable[Member]:
        """The files of that name. Of a crowd, only those in a folder that is named too."""
        if len(found := self._by_name.get(name, [])) <= _CROWD:
            return found
        by_parent = self._crowd(name)
        return (each for parent in sorted(by_parent.keys() & places) for each in by_parent[parent])

    def _by_parent(self, name: str) -> dict[str, list[Member]]:
        return grouped((_folder(each).rpartition("/")[2], each) for each in self._by_name[name])

    def _take_named(self, script: Member, texts: list[str]) -> None:
        code = self._text(script)
        paths = {each.replace("\\", "/") for text in texts for each in _PATH.findall(text)}.union(texts)
        words = {word for each in paths for word in each.split("/")}
        if searches := bool(_SEARCHING.search(code)):
            folders = (each for word in sorted(words) for each in self._folders_named.pop(word, ()))
            self._search(folders, is_first=True)
        places = {"", _folder(script).rpartition("/")[2], *words}
        runs, loads = mentions(code, _RUNNING_A_FILE), mentions(code, _LOADING_A_FILE)
        for member in (each for word in sorted(words) for each in self._called(word, places)):
            name, parent = _name(member), _folder(member).rpartition("/")[2]
            is_near = parent in words or _folder(member) in ("", _folder(script))
            if member.path in self.scripts:
                continue
            if member.path in self._sources:
                is_program = member.path in self._map.by_hand or self._mentions(member, _MAIN)
                if runs and is_program and (is_near or name not in _COMMON_NAMES):
                    self._run(member)
            elif is_near and ((loads and member.kind == "text") or (runs and member.kind == "python")):
                if self._holds_code(member):
                    self._run(member)
            elif (searches and name.endswith(_IMPORTABLE)) or (
                runs and (name.endswith(_SHELL) or (is_near and member.kind == "script"))
            ):
                self._take_program(member)
        if runs:
            self._take_commands(texts, words, code)

    def _take_commands(self, texts: list[str], words: set[str], code: str) -> None:
        """What a command runs without naming its file."""
        for member in self._by_name.get("Makefile", ()) if "make" in words else ():
            if not _folder(member):
                self._take_program(member)
        named = _MODULE.findall(" ".join(texts)) + _RUN_MODULE.findall(code)
        for dotted in dict.fromkeys(map("".join, named)):
            for member in self._modules(f"{dotted}.__main__"):
                if member.path in self._map.by_hand:
                    self._run(member)

    def _take_program(self, member: Member) -> None:
        """A shell script is not read, but the Python files that it names are."""
        if member.path not in self.unread:
            self.unread[member.path] = member
            names = {each.rpartition("/")[2] for each in _PATH.findall(self._text(member))}
            for name in sorted(names.difference(_COMMON_NAMES)) if _name(member) != "Makefile" else ():
                for each in self._by_name.get(name, ()):
                    if each.path in self._map.by_hand:
                        self._run(each)


@with_deep_stack
def build_files(release: Release, size_limit: int) -> BuildFiles:
    return BuildFiles(release, ModuleMap(release.facts), size_limit)
