"""Which members of a wheel are Python source, under which names, and which are only run by hand."""

import re
from collections.abc import Container
from functools import cached_property

from wheelguard.model.release import Member, ReleaseFacts
from wheelguard.wheel.stdlib import Python, lasting_modules, standard_modules

_SUFFIXES = (".py", ".pyw")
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


def module_name(site_path: str) -> str:
    """`a/b/__init__.py` is `a.b`."""
    return site_path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


def _is_source(member: Member) -> bool:
    """By name where Python goes by the name, whatever the content. A command may have no suffix."""
    if member.install_path.lower().endswith(_SUFFIXES):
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


class ModuleMap:
    """A wheel's members, as the import system sees them."""

    def __init__(self, facts: ReleaseFacts, python: Python = None) -> None:
        self.facts = facts
        # The target's standard library, which comes first on sys.path. With no target, what all share.
        self.standard = standard_modules(python) if python else lasting_modules()
        self.sources = [member for member in facts.members if _is_source(member)]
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
        tops = {name.partition(".")[0] for name in self.modules}
        # A top-level name that is the project itself is what users import, whatever it sounds like.
        project = self.facts.name.replace("-", "_")
        own = {name for name in tops if name.lower() in (project, *project.split("_"))}
        if all(name in _BY_HAND_FOLDERS or _BY_HAND_FILE.fullmatch(name) for name in tops):
            own = own or tops
        markers = ((member.path, _by_hand_marker(member, own)) for member in self.sources)
        return {path: marker for path, marker in markers if marker is not None}

    @cached_property
    def library(self) -> list[Member]:
        return [member for member in self.sources if member.path not in self.by_hand]


def absolute_name(package: str, dotted: str, level: int) -> str:
    """The module that an import with this many leading dots names, from inside the package."""
    if not level:
        return dotted
    parts = package.split(".")
    return ".".join(filter(None, [*parts[: max(len(parts) - level + 1, 0)], dotted]))
