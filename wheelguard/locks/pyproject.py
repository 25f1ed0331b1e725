"""What the pyproject.toml beside a lock says about it: default groups, direct requirements, sources."""

import os
from typing import Any

from packaging.utils import canonicalize_name

from wheelguard.locks.graph import Need, needs_from
from wheelguard.locks.lockfile import LockFile
from wheelguard.support.git import OutsideRepositoryError


def value_at(value: Any, *keys: str) -> Any:
    """What nested tables hold under those keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table_at(value: Any, *keys: str) -> dict[str, Any]:
    found = value_at(value, *keys)
    return found if isinstance(found, dict) else {}


def array_at(value: Any, *keys: str) -> list[Any]:
    found = value_at(value, *keys)
    return found if isinstance(found, list) else []


class Pyproject:
    """Empty where the file, or a part of it, is absent or has another shape."""

    def __init__(self, lock: LockFile, folder: str = ".") -> None:
        name = os.path.join(folder, "pyproject.toml")
        self.path = os.path.normpath(os.path.join(os.path.dirname(lock.path), name))
        try:
            file = lock.beside(name)
        except OutsideRepositoryError:
            file = None
        self.exists = file is not None
        self._document = file.toml if file else {}

    @property
    def name(self) -> str:
        return canonicalize_name(str(self.get("project", "name") or self.get("tool", "poetry", "name")))

    def get(self, *keys: str) -> Any:
        return value_at(self._document, *keys)

    def table(self, *keys: str) -> dict[str, Any]:
        return table_at(self._document, *keys)

    def array(self, *keys: str) -> list[Any]:
        return array_at(self._document, *keys)

    def needs(self, *keys: str) -> list[Need]:
        """A list of PEP 508 requirements."""
        return list(needs_from(each for each in self.array(*keys) if isinstance(each, str)))

    def needs_by_group(self, *keys: str) -> dict[str, list[Need]]:
        return {group: list(needs_from(texts)) for group, texts in self.texts_by_group(*keys).items()}

    def texts_by_group(self, *keys: str) -> dict[str, list[str]]:
        """A table of such lists, with each `include-group` taken in."""
        spelling = {canonicalize_name(name): name for name in self.table(*keys)}
        groups: dict[str, list[str]] = {}
        for group in spelling:
            members = [group]
            for member in members:
                tables = [each for each in self.array(*keys, spelling[member]) if isinstance(each, dict)]
                for other in (canonicalize_name(str(each.get("include-group"))) for each in tables):
                    if other in spelling and other not in members:
                        members.append(other)
            lines = (each for member in members for each in self.array(*keys, spelling[member]))
            groups[group] = [each for each in lines if isinstance(each, str)]
        return groups
