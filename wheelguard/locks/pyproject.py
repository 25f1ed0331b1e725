"""What the pyproject.toml beside a lock says about it: default groups, direct requirements, sources."""

import os
from typing import Any

from packaging.utils import canonicalize_name

from wheelguard.locks.graph import Need, needs_from
from wheelguard.locks.lockfile import LockFile
from wheelguard.support.git import OutsideRepositoryError


class Pyproject:
    """Empty where the file, or a part of it, is absent or has another shape."""

    def __init__(self, lock: LockFile, folder: str = ".") -> None:
        try:
            self.file = lock.beside(os.path.join(folder, "pyproject.toml"))
        except OutsideRepositoryError:
            self.file = None
        self.exists = self.file is not None
        self._document = self.file.toml if self.file else {}

    def get(self, *keys: str) -> Any:
        value: Any = self._document
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def table(self, *keys: str) -> dict[str, Any]:
        value = self.get(*keys)
        return value if isinstance(value, dict) else {}

    def array(self, *keys: str) -> list[Any]:
        value = self.get(*keys)
        return value if isinstance(value, list) else []

    def needs(self, *keys: str) -> list[Need]:
        """A list of PEP 508 requirements."""
        return list(needs_from(each for each in self.array(*keys) if isinstance(each, str)))

    def needs_by_group(self, *keys: str) -> dict[str, list[Need]]:
        """A table of such lists, with each `include-group` taken in."""
        spelling = {canonicalize_name(name): name for name in self.table(*keys)}
        groups: dict[str, list[Need]] = {}
        for group in spelling:
            members = [group]
            for member in members:
                tables = [each for each in self.array(*keys, spelling[member]) if isinstance(each, dict)]
                for other in (canonicalize_name(str(each.get("include-group"))) for each in tables):
                    if other in spelling and other not in members:
                        members.append(other)
            groups[group] = [need for member in members for need in self.needs(*keys, spelling[member])]
        return groups
