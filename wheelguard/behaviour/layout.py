"""Which members of a wheel are Python source, under which names, and which are only run by hand."""

import re
from functools import cached_property

from wheelguard.model.wheel import Member, WheelFacts

_SUFFIXES = (".py", ".pyw")
_BY_HAND_FOLDERS = frozenset(
    {"test", "tests", "testing_data", "example", "examples", "sample", "samples", "demo", "demos"}
    | {"script", "scripts", "bin", "doc", "docs", "benchmark", "benchmarks", "template", "templates"}
)
_BY_HAND_FILE = re.compile(r"test_.*|.*_tests?|tests?|conftest|setup|examples?|example_.*|__main__")


def module_name(site_path: str) -> str:
    """`a/b/__init__.py` is `a.b`."""
    return site_path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


def is_source(member: Member) -> bool:
    """By name where Python goes by the name, whatever the content. A command may have no suffix."""
    if member.install_path.lower().endswith(_SUFFIXES):
        return True
    return member.kind == "python" and is_command(member) and member.site_path is None


def is_command(member: Member) -> bool:
    """Whether it is one of the package's own programs, which its users run."""
    return ".data/scripts/" in member.install_path or member.install_path.endswith("/__main__.py")


def by_hand_marker(member: Member) -> str | None:
    """The folder or file name that marks it as a test, an example or a script, or that no import can spell."""
    *folders, stem = (member.site_path or "").rpartition(".")[0].split("/")
    for folder in folders:
        if folder in _BY_HAND_FOLDERS or not folder.isidentifier():
            return folder
    return stem if _BY_HAND_FILE.fullmatch(stem) or not stem.isidentifier() else None


def looks_run_by_hand(member: Member) -> bool:
    return by_hand_marker(member) is not None


class Layout:
    """A wheel's members, as the import system sees them."""

    def __init__(self, facts: WheelFacts) -> None:
        self.facts = facts
        self.sources = [member for member in facts.members if is_source(member)]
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

    def changed_since(self, other: "Layout") -> list[Member]:
        """The sources that `other` does not hold, with the same bytes, in the same place."""
        theirs = {(member.install_path, member.sha256) for member in other.sources}
        return [member for member in self.sources if (member.install_path, member.sha256) not in theirs]
