"""The settings that uv.lock was resolved with. Under any others, `uv sync` locks again."""

import functools
import os
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from packaging.utils import canonicalize_name

from wheelguard.index.cutoffs import span_seconds
from wheelguard.index.installer_config import is_true, uv_tables
from wheelguard.locks.graph import needs_from
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject, array_at, table_at, value_at
from wheelguard.locks.staleness.uv_markers import Machines, pythons_around
from wheelguard.support.versions import admits

# Each setting, its key under [options] in the lock, and the values that uv does not write down.
_MODES = (
    ("resolution", "resolution-mode", ("highest",)),
    ("prerelease", "prerelease-mode", ("if-necessary", "if-necessary-or-explicit")),
    ("fork-strategy", "fork-strategy", ("requires-python",)),
)
# A uv that writes this revision keeps a lock whose cutoff is earlier than the setting.
_KEEPS_OLDER_CUTOFF = 5


class UvSettings:
    """What `uv sync` reads in the lock's folder."""

    def __init__(self, file: LockFile) -> None:
        self._tables = [table for _, table in uv_tables(file.absolute("."), as_pip=False)]

    def _values(self, name: str) -> list[Any]:
        values = (getattr(table, name.replace("-", "_")) for table in self._tables)
        return [each for each in values if each is not None]

    def in_files(self, name: str) -> Any:
        return next(iter(self._values(name)), None)

    def get(self, name: str) -> Any:
        return os.environ.get(f"UV_{name.upper().replace('-', '_')}") or self.in_files(name)

    def by_package(self, name: str) -> dict[str, Any]:
        """uv merges such tables."""
        return {key: value for each in reversed(self._values(name)) for key, value in _by_name(each).items()}

    def ignores_source_of(self, name: str) -> bool:
        listed = os.environ.get("UV_NO_SOURCES_PACKAGE", "").split()
        listed += (one for each in self._values("no-sources-package") for one in each)
        is_off = is_true(str(self.get("no-sources")))
        return is_off or any(name == canonicalize_name(each) for each in listed)


def _by_name(table: object) -> dict[str, Any]:
    return {canonicalize_name(key): each for key, each in table_at(table).items()}


def changed_settings(
    file: LockFile,
    settings: UvSettings,
    projects: Sequence[Pyproject],
    machines: Machines,
    packages: Collection[str],
) -> Iterator[str]:
    """The name of each setting that has changed. `projects` is the root and then its members."""
    yield from _changed_options(file, settings, packages)
    if _differ(
        projects[0].get("tool", "uv", "minimum-libc-version"),
        value_at(file.toml, "options", "minimum-libc-version"),
    ):
        yield "minimum-libc-version"
    yield from (name for name in ("upgrade", "upgrade-package") if settings.in_files(name))
    recorded = value_at(file.toml, "manifest", "dependency-metadata")
    if records_inputs(file) and _described(settings.in_files("dependency-metadata")) != _described(recorded):
        yield "dependency-metadata"
    for name, key in (("environments", "supported-markers"), ("required-environments", "required-markers")):
        written = projects[0].get("tool", "uv", name) or [""]
        now = list(map(str, array_at(written) or [written]))
        if machines.differ(now, file.toml.get(key) or [""]):
            yield name
    if _pythons_changed(str(file.toml.get("requires-python", "")), projects):
        yield "requires-python"
    if _conflicts_changed(file.toml.get("conflicts", ()), projects):
        yield "conflicts"


def _changed_options(file: LockFile, settings: UvSettings, packages: Collection[str]) -> Iterator[str]:
    def option(key: str) -> Any:
        return value_at(file.toml, "options", key)

    for name, key, defaults in _MODES:
        now, then = (each or defaults[0] for each in (settings.get(name), option(key)))
        if now != then and not (now in defaults and then in defaults):
            yield name
    moved = functools.partial(_cutoff_moved, may_advance=file.toml.get("revision", 0) >= _KEEPS_OLDER_CUTOFF)
    if moved(settings.get("exclude-newer"), option("exclude-newer-span") or option("exclude-newer")):
        yield "exclude-newer"
    for name, differ in (("exclude-newer-package", moved), ("prerelease-package", _differ)):
        now, then = settings.by_package(name), _by_name(option(name))
        if any(differ(now.get(each), then.get(each)) for each in now.keys() & packages | then.keys()):
            yield name


def records_inputs(file: LockFile) -> bool:
    """With uv's preview features, a lock leaves out constraints, overrides and their like."""
    return "requires-preview-features" not in file.toml


def _differ(one: object, other: object) -> bool:
    return (one or None) != (other or None)


def _moment(value: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _cutoff_moved(setting: object, locked: object, *, may_advance: bool) -> bool:
    """Each is a moment, a span or nothing."""
    locked = value_at(locked, "span") or locked
    if setting in (None, False, "false") or not locked:
        return bool(locked) != (setting not in (None, False, "false"))
    now, then = _moment(setting), _moment(locked)
    if now is None and then is None:
        return None not in (lengths := {span_seconds(setting), span_seconds(locked)}) and len(lengths) > 1
    if now is None or then is None:
        return True
    # A bare date means its end, in the time zone of whoever locked.
    slack = timedelta(days=2 if len(str(setting)) <= len("2020-01-01") else 0, seconds=1)
    return then - now > slack or (now - then > slack and not may_advance)


def _described(entries: object) -> set[tuple[str, frozenset[str]]]:
    tables = map(table_at, array_at(entries))
    return {
        (
            canonicalize_name(str(each.get("name"))),
            frozenset(need.name for need in needs_from(map(str, array_at(each, "requires-dist")))),
        )
        for each in tables
    }


def _pythons_changed(locked: str, projects: Sequence[Pyproject]) -> bool:
    """uv compares the lowest and the highest Python that all members admit."""
    written = (project.get("project", "requires-python") for project in projects)
    asked = ",".join(sorted(set(map(str, filter(None, written)))))
    pythons = pythons_around(f"{asked},{locked}")
    now, then = ([each for each in pythons if admits([specifier], each)] for specifier in (asked, locked))
    return bool(asked and now and then) and (now[0], now[-1]) != (then[0], then[-1])


def _conflicts_changed(locked: Any, projects: Sequence[Pyproject]) -> bool:
    def sides(conflict: object, owner: str) -> frozenset[tuple[str, ...]]:
        tables = [{"package": owner} | table_at(each) for each in array_at(conflict)]
        return frozenset(
            tuple(canonicalize_name(str(each.get(key, ""))) for key in ("package", "extra", "group"))
            for each in tables
        )

    written = [
        (each, project.name) for project in projects for each in project.array("tool", "uv", "conflicts")
    ]
    now, then = {sides(*each) for each in written}, {sides(each, "") for each in locked}
    # uv adds a conflict for each group that includes a conflicting one.
    inferred = {each for each in then if now and any(group for *_, group in each)}
    return not then - inferred <= now <= then
