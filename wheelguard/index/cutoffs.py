"""The settings under which pip and uv pass over files that were uploaded lately, and take older ones."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from wheelguard.index.installer_config import pip_settings, uv_tables
from wheelguard.support.names import normalise

_SPAN_PART = re.compile(r"(?<!\d)(\d{1,9})\s?([wdhms])", re.I)
_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}


def span_seconds(span: object) -> int | None:
    """The length of `P7D` or `7 days`. None for a spelling with fractions or a clock."""
    parts = [] if re.search(r"[.:]|,\d", str(span)) else _SPAN_PART.findall(str(span))
    return sum(int(count) * _SECONDS[unit.lower()] for count, unit in parts) if parts else None


def _moments(setting: object, now: datetime) -> Iterator[datetime]:
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if (seconds := span_seconds(setting)) is not None:
            yield now - timedelta(seconds=seconds)
            return
        moment = datetime.fromisoformat(str(setting))
        yield moment.astimezone()
        if moment.tzinfo is None:
            # To pip a bare date means its start, and to uv its end.
            yield moment.astimezone() + timedelta(days=1)


class Cutoffs:
    """pip's `uploaded-prior-to`, and uv's `exclude-newer` and `exclude-newer-package`."""

    def __init__(self, python: str | None, now: datetime) -> None:
        """`python` names the interpreter whose pip.conf counts."""
        self._python, self._now = python, now

    @functools.cached_property
    def _settings(self) -> list[tuple[str | None, object]]:
        """Each value, after the package that it is limited to, if any."""
        values: list[object] = [
            value for key, value in pip_settings(self._python) if key == "uploaded-prior-to"
        ]
        tables = [table for _, table in uv_tables()]
        values += [os.environ.get("UV_EXCLUDE_NEWER"), *(table.exclude_newer for table in tables)]
        by_package = (each for table in tables if isinstance(each := table.exclude_newer_package, dict))
        return [
            *((None, value) for value in values if value),
            *((normalise(name), value) for each in by_package for name, value in each.items()),
        ]

    def of(self, name: str) -> frozenset[datetime]:
        values = (value for package, value in self._settings if package in (None, name))
        return frozenset(moment for value in values for moment in _moments(value, self._now))
