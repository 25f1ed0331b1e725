"""A policy after `extends` is applied."""

import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec

from wheelguard.model.policy import PackagePolicy, Waiver
from wheelguard.model.report import PolicyIdentity
from wheelguard.support.names import matches


def merge(under: Any, over: Any) -> Any:
    """Tables merge, lists add up and single values override."""
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: merge(under.get(key), value) for key, value in over.items()}
    return under + over if isinstance(under, list) and isinstance(over, list) else over


class Policy:
    """`paths` are the user's files that it came from. `ignored` is a second policy that lost to it."""

    def __init__(
        self, table: dict[str, Any], source: str, paths: Sequence[str] = (), ignored: str | None = None
    ) -> None:
        self.paths = tuple(paths)
        self.ignored = ignored
        self._shared = {key: value for key, value in table.items() if key not in ("packages", "waivers")}
        self._packages: dict[str, dict[str, Any]] = {}
        waivers = list(table.get("waivers", []))
        # Wildcards first, so that a package's own section has the last word.
        for name, section in sorted(
            table.get("packages", {}).items(), key=lambda item: not set("*?") & set(item[0])
        ):
            self._packages[name] = {key: value for key, value in section.items() if key != "waivers"}
            waivers += [waiver | {"package": name} for waiver in section.get("waivers", [])]
        self.base = msgspec.convert(self._shared, PackagePolicy)
        self.waivers = msgspec.convert(waivers, tuple[Waiver, ...])
        self._by_package: dict[str, PackagePolicy] = {}
        meaning = [self._shared, list(self._packages.items()), waivers]
        self.identity = PolicyIdentity(
            source, hashlib.sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()
        )

    def for_package(self, name: str) -> PackagePolicy:
        if name not in self._by_package:
            table = self._shared
            for pattern, section in self._packages.items():
                if matches(name, [pattern]):
                    table = merge(table, section)
            self._by_package[name] = (
                self.base if table is self._shared else msgspec.convert(table, PackagePolicy)
            )
        return self._by_package[name]
