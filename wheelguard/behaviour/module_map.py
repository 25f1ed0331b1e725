"""Which members of a wheel are Python source, under which names, and which are only run by hand."""

import re
from collections.abc import Container
from functools import cached_property

from wheelguard.model.release import Member, ReleaseFacts
from wheelguard.wheel.stdlib import Python, lasting_modules, standard_modules

_SUFFIXES = (".py", ".pyw")
# Each import of a foreign name is looked for in all of them.
_MOST_ROOTS = 16
_BY_HAND_FOLDERS = frozenset(
    {
        "test",
        "tests",
        "example",
        "examples",
        "samples",
        "demos",
        "script",
        "scripts",
        "docs",
        "benchmarks",
        "templates",
    }
)
_BY_HAND_FILE = re.compile(
    r"test_.*|.*_tests?|tests?|conftest|setup|examples?|example_.*|.*_example|__main__"
)
# A source tree also holds what only its developers run.
_FOR_DEVELOPERS = _BY_HAND_FOLDERS | frozenset(
    "doc demo sample bench benches benchmark asv_bench galleries tutorials testing tool tools devtools dev "
    "ci etc bin misc maint maint_tools build_tools utils extras contrib release buildutils perf fuzz fuzzing "
    "integration integration_tests unittests e2e resources fixtures requirements".split()
)
_DEVELOPERS_FILE = re.compile(r"noxfile|tasks|fabfile|dodo|pavement|run_?tests|make_?\w*|release|bootstrap")


def module_name(site_path: str) -> str:
    """`a/b/__init__.py` is `a.b`."""
    return site_path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


def _is_source(member: Member, facts: ReleaseFacts) -> bool:
    """By name where Python goes by the name, whatever the content. A command may have no suffix."""
    if member.install_path.lower().endswith(_SUFFIXES) or member.path in facts.python_commands:
        return True
    return member.kind == "python" and is_command(member) and member.site_path is None


def is_command(member: Member) -> bool:
    """Whether it is one of the package's own programs, which its users run."""
    return ".data/scripts/" in member.install_path or member.install_path.endswith("/__main__.py")


def _by_hand_marker(member: Member, own_names: Container[str]) -> str | None:
    """The folder or file name that marks a test, an example or a script, or that no import can spell."""
    if member.site_path is None:
        return ""
    *folders, stem = member.site_path.rpartition(".")[0].split("/")
    for depth, name in enumerate((*folders, stem)):
        marks = name in _BY_HAND_FOLDERS if depth < len(folders) else _BY_HAND_FILE.fullmatch(name)
        if not name.isidentifier() or (marks and (depth or name not in own_names)):
            return name
    return None


def _source_marker(member: Member, packages: Container[str], own_names: Container[str]) -> str | None:
    """The same in a source tree, where the folders above a package are no part of any module's name."""
    if member.site_path is None:
        return ""
    *folders, stem = member.site_path.rpartition(".")[0].split("/")
    is_inside = False
    for depth, name in enumerate(folders):
        marks = name in _BY_HAND_FOLDERS if is_inside else name.lower() in _FOR_DEVELOPERS or name[0] == "."
        if (marks and (is_inside or name not in own_names)) or (is_inside and not name.isidentifier()):
            return name
        is_inside = is_inside or name in own_names or "/".join(folders[: depth + 1]) in packages
    marks = bool(_BY_HAND_FILE.fullmatch(stem) or (not folders and _DEVELOPERS_FILE.fullmatch(stem)))
    return stem if not stem.isidentifier() or (marks and (is_inside or stem not in own_names)) else None


class ModuleMap:
    """A wheel's members, as the import system sees them."""

    def __init__(self, facts: ReleaseFacts, python: Python = None) -> None:
        self.facts = facts
        # The target's standard library, which comes first on sys.path. With no target, what all share.
        self.standard = standard_modules(python) if python else lasting_modules()
        self.sources = [member for member in facts.members if _is_source(member, facts)]
        self.modules: dict[str, Member] = {}
        self.packages: set[str] = set()
        for member in self.sources:
            if member.site_path is not None:
                self._add(member, module_name(member.site_path))

    def _add(self, member: Member, name: str) -> None:
        # A package wins over a module of the same name.
        if name not in self.modules or member.path.endswith("/__init__.py"):
            self.modules[name] = member
        while (name := name.rpartition(".")[0]) and name not in self.packages:
            self.packages.add(name)

    def holds(self, name: str) -> bool:
        return name in self.modules or name in self.packages

    @cached_property
    def by_site_path(self) -> dict[str, Member]:
        return {member.site_path: member for member in self.facts.members if member.site_path}

    @cached_property
    def top_level(self) -> frozenset[str]:
        """Every name that the wheel makes importable, extension modules included."""
        return frozenset(path.partition("/")[0].partition(".")[0] for path in self.by_site_path)

    @cached_property
    def by_hand(self) -> dict[str, str]:
        """The sources that look like tests, examples or scripts, each with the name that marks it."""
        # A top-level name that is the project itself is what users import, whatever it sounds like.
        project = self.facts.name.replace("-", "_")
        if self.facts.build:
            found = ((each.path, _source_marker(each, self._regular, {project})) for each in self.sources)
            return {path: marker for path, marker in found if marker is not None}
        tops = {name.partition(".")[0] for name in self.modules}
        own = {name for name in tops if name.lower() in (project, *project.split("_"))}
        if all(name in _BY_HAND_FOLDERS or _BY_HAND_FILE.fullmatch(name) for name in tops):
            own = own or tops
        markers = ((member.path, _by_hand_marker(member, own)) for member in self.sources)
        return {path: marker for path, marker in markers if marker is not None}

    @cached_property
    def _regular(self) -> frozenset[str]:
        """The folders that have an `__init__.py`."""
        paths = (each.site_path or "" for each in self.sources)
        return frozenset(path.removesuffix("/__init__.py") for path in paths if path.endswith("/__init__.py"))

    def is_stray(self, member: Member) -> bool:
        """Whether a file of a source tree is in no package, below a folder that no import can spell."""
        *folders, _ = (member.site_path or "").split("/")
        return (
            bool(self.facts.build)
            and not all(map(str.isidentifier, folders[:-1]))
            and "/".join(folders) not in self._regular
        )

    @property
    def import_roots(self) -> list[str]:
        """In a source tree, the folders such as `src` whose content is installed under top-level names."""
        folders = {(each.site_path or "").rpartition("/")[0] for each in self.library} & self._regular
        parents = {folder.rpartition("/")[0] for folder in folders} - self._regular
        return sorted({"src", "lib", *parents} - {""}, key=lambda each: (each.count("/"), each))[:_MOST_ROOTS]

    @cached_property
    def library(self) -> list[Member]:
        return [member for member in self.sources if member.path not in self.by_hand]


def absolute_name(package: str, dotted: str, level: int) -> str:
    """The module that an import with this many leading dots names, from inside the package."""
    if not level:
        return dotted
    parts = package.split(".")
    return ".".join(filter(None, [*parts[: max(len(parts) - level + 1, 0)], dotted]))
