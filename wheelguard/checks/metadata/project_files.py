"""A source release's pyproject.toml and setup.cfg, as data."""

import configparser
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from wheelguard.checks.metadata import rules
from wheelguard.checks.metadata.fields import Header, read_requirement
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Limits
from wheelguard.model.release import Member, Requirement

# Finding a line takes a search of the file, so a very long list is placed on the first line.
_MOST_PLACED = 2000


def strings_in(value: object) -> Iterator[str]:
    """Every string in a TOML value, at any depth."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)


class ProjectFiles:
    """`files` are the members by their path from the project's folder. What is wrong goes to `findings`."""

    def __init__(
        self,
        files: Mapping[str, Member],
        read: Callable[[Member], bytes],
        limits: Limits,
        findings: list[Finding],
    ) -> None:
        self.files = files
        self._read, self._limits, self._findings = read, limits, findings
        self._texts: dict[str, str] = {}
        self._placed = 0
        self._toml = self._parsed("pyproject.toml", tomllib.loads) or {}
        if hatch := self._parsed("hatch.toml", tomllib.loads):
            self._toml["tool"] = {**self.table("tool"), "hatch": self.table("tool", "hatch") | hatch}
        self._cfg = configparser.ConfigParser(interpolation=None, strict=False)
        self._parsed("setup.cfg", self._cfg.read_string)

    @cached_property
    def python_names(self) -> frozenset[str]:
        """The names of the Python files, and of the folders that they are in."""
        paths = (each.removesuffix(".py") for each in self.files if each.endswith(".py"))
        return frozenset(part for path in paths for part in path.split("/"))

    def text(self, file: str) -> str:
        if file not in self._texts:
            member = self.files.get(file)
            self._texts[file] = self._read(member).decode("utf-8-sig", "replace") if member else ""
        return self._texts[file]

    def _parsed(self, file: str, parse: Callable[[str], dict[str, Any] | None]) -> dict[str, Any] | None:
        try:
            return parse(self.text(file))
        except (ValueError, RecursionError, configparser.Error) as error:
            message = "It cannot be parsed, so what it requires and what it runs are unknown."
            path, why = self.files[file].path, str(error)[:200]
            self._findings.append(rules.REQUIREMENTS_UNREADABLE.found(message, path, observed=why))
            return None

    def value(self, *keys: str) -> object:
        """What pyproject.toml holds under those keys, or None."""
        value: object = self._toml
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def table(self, *keys: str) -> dict[str, object]:
        return value if isinstance(value := self.value(*keys), dict) else {}

    def strings(self, *keys: str) -> Iterator[str]:
        return strings_in(self.value(*keys))

    def keys(self, section: str) -> list[str]:
        """The keys of a section of setup.cfg."""
        return self._cfg.options(section) if self._cfg.has_section(section) else []

    def setting(self, section: str, key: str) -> list[str]:
        """A list in setup.cfg. One line is split at semicolons, as setuptools does it."""
        value = "\n".join(
            self._cfg[section][each] for each in self.keys(section) if each.replace("-", "_") == key
        )
        items = map(str.strip, value.splitlines() if "\n" in value else value.split(";"))
        return [each.partition(" #")[0] for each in items if each and not each.startswith(("#", "file:"))]

    def line_of(self, file: str, text: str) -> int:
        self._placed += 1
        at = self.text(file).find(text) if self._placed <= _MOST_PLACED else 0
        return self.text(file).count("\n", 0, max(at, 0)) + 1

    def requirements(self, file: str, texts: Iterable[str]) -> Iterator[Requirement]:
        """Those texts of a file as requirements. Raises RefusedError past a limit."""
        for text in texts:
            path, line = self.files[file].path, self.line_of(file, text.partition(";")[0].strip())
            if found := read_requirement(Header("", text, line), path, self._limits, self._findings):
                yield replace(found, path=path)
