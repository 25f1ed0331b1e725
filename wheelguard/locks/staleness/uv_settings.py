"""The settings that uv.lock was resolved with. Under any others, `uv sync` locks again."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from packaging.utils import canonicalize_name

from wheelguard.index.installer_config import read_uv_config, uv_tables
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject, value_at
from wheelguard.locks.staleness.uv_markers import PYTHONS, Machines
from wheelguard.locks.staleness.uv_requirements import address
from wheelguard.support.versions import admits

# Each setting, its key under [options] in the lock, and the values that uv does not write down.
_MODES = (
    ("resolution", "resolution-mode", ("highest",)),
    ("prerelease", "prerelease-mode", ("if-necessary", "if-necessary-or-explicit")),
    ("fork-strategy", "fork-strategy", ("requires-python",)),
)


def changed_settings(file: LockFile, projects: Sequence[Pyproject], machines: Machines) -> Iterator[str]:
    """The name of each setting that has changed. `projects` is the root and then its members."""
    tables = [table for _, table in uv_tables(file.absolute("."), as_pip=False)]

    def setting(name: str) -> Any:
        values = (getattr(table, name.replace("-", "_")) for table in tables)
        return next((each for each in values if each is not None), None)

    def variable(name: str) -> Any:
        return os.environ.get(f"UV_{name.upper().replace('-', '_')}") or setting(name)

    for name, key, defaults in _MODES:
        now, then = (each or defaults[0] for each in (variable(name), value_at(file.toml, "options", key)))
        if now != then and not (now in defaults and then in defaults):
            yield name
    if _cutoff_moved(variable("exclude-newer"), value_at(file.toml, "options") or {}):
        yield "exclude-newer"
    yield from (name for name in ("upgrade", "upgrade-package") if setting(name))
    if _described(setting("dependency-metadata")) != _described(
        value_at(file.toml, "manifest", "dependency-metadata")
    ):
        yield "dependency-metadata"
    for name, key in (("environments", "supported-markers"), ("required-environments", "required-markers")):
        written = projects[0].get("tool", "uv", name) or [""]
        now = [written] if isinstance(written, str) else list(map(str, written))
        if machines.differ(now, file.toml.get(key) or [""]):
            yield name
    if _pythons_changed(str(file.toml.get("requires-python", "")), projects):
        yield "requires-python"
    if any(project.array("tool", "uv", "conflicts") for project in projects) != bool(
        file.toml.get("conflicts")
    ):
        yield "conflicts"


def _moment(value: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _cutoff_moved(setting: object, options: dict[str, Any]) -> bool:
    """A span such as `7 days` counts as unchanged while the lock has any."""
    locked, span = options.get("exclude-newer"), options.get("exclude-newer-span")
    if setting in (None, False, "false"):
        return bool(locked or span)
    now, then = _moment(setting), _moment(locked)
    if now is None or then is None or span:
        return not (now is None and span)
    # A bare date means its end, in the time zone of whoever locked.
    return abs(then - now) > timedelta(days=2 if len(str(setting)) <= len("2020-01-01") else 0, seconds=1)


def _described(entries: object) -> set[tuple[str, int]]:
    tables = [each for each in entries if isinstance(each, dict)] if isinstance(entries, list) else []
    return {(canonicalize_name(str(each.get("name"))), len(each.get("requires-dist", ()))) for each in tables}


def _pythons_changed(locked: str, projects: Sequence[Pyproject]) -> bool:
    """uv compares the lowest and the highest Python that all members admit."""
    asked = ",".join(str(each) for project in projects if (each := project.get("project", "requires-python")))
    now, then = ([each for each in PYTHONS if admits([specifier], each)] for specifier in (asked, locked))
    return bool(asked and now and then) and (now[0], now[-1]) != (then[0], then[-1])


def retired_indexes(file: LockFile, projects: Sequence[Pyproject]) -> set[str]:
    """The lock's indexes that a project with indexes of its own no longer names.

    An index that only the machine's settings name is taken for a mirror, and changes nothing.
    """
    own = [each for each in projects[0].array("tool", "uv", "index") if isinstance(each, dict)]
    has_default = projects[0].get("tool", "uv", "index-url") or any(each.get("default") for each in own)
    if not (own or has_default):
        return set()
    known = list(read_uv_config(file.absolute(".")).urls)
    known += (
        str(value_at(each, "url")) for project in projects for each in project.array("tool", "uv", "index")
    )
    if not has_default:
        from pypi_simple import PYPI_SIMPLE_ENDPOINT

        known.append(PYPI_SIMPLE_ENDPOINT)
    used = {str(value_at(each, "source", "registry")) for each in file.toml.get("package", ())}
    addresses = set(map(address, known))
    return {each for each in used if each.startswith("http") and address(each) not in addresses}
