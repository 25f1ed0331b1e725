"""Follows data through the files that code writes and runs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.summaries import Act, CodeSite, CodeSummary, Use
from wheelguard.behaviour.interpreter.trails import traced_use
from wheelguard.behaviour.interpreter.values import (
    CONTENT,
    DECODED,
    DOWNLOADED,
    HOLE,
    ORIGINS,
    as_path,
    basename,
    fill,
    is_constant,
    is_sure,
)
from wheelguard.behaviour.tables.sources import SITE_PACKAGES
from wheelguard.model.behaviour import Ability

_EXECUTED = {DOWNLOADED: Ability.DOWNLOAD_EXECUTE, DECODED: Ability.DECODE_EXECUTE}
# Folders that hold much else, so that a write into one says nothing about the rest.
_SHARED_FOLDERS = frozenset({"", ".", "~", "/tmp", SITE_PACKAGES, HOLE})


class _Written(NamedTuple):
    taint: int
    site: CodeSite
    # Where a download came from.
    host: str


def _keys(path: str) -> Iterator[str]:
    """What identifies a file: its whole path, and its name where that is more than an unknown."""
    path = as_path(path.removeprefix(CONTENT)).rstrip("/").removeprefix("./")
    if path not in _SHARED_FOLDERS and (HOLE not in path or len(fill(path, "")) > 3):
        yield path
    if len(name := basename(path)) > 1 and is_constant(name):
        yield name


class FileLedger:
    """Follows data through files: what is written to a path in one place, and run from it in another."""

    def __init__(self) -> None:
        self._written: dict[str, _Written] = {}
        self._copies: dict[tuple[str, str], None] = {}
        self._runs: dict[tuple[CodeSummary, str, CodeSite, CodeSite], Act] = {}

    def write(self, path: str, taint: int, site: CodeSite, host: str) -> None:
        for key in _keys(path) if taint & ORIGINS else ():
            before = self._written.get(key, _Written(0, site, host))
            self._written[key] = _Written(before.taint | taint & ORIGINS, before.site, before.host or host)

    def copy(self, origin: str, path: str) -> None:
        self._copies[origin, path] = None

    def run(self, summary: CodeSummary, paths: Iterable[str], act: Act) -> None:
        for path in paths:
            self._runs.setdefault((summary, path, act.chain[0], act.chain[-1]), act)

    def _find(self, path: str) -> _Written | None:
        """The write to this file, or to a folder above it, as when an archive is unpacked."""
        if not self._written:
            return None
        keys = list(_keys(path))
        parts = as_path(path.removeprefix(CONTENT)).split("/")[:-1]
        keys += ("/".join(parts[:count]) for count in range(len(parts), max(len(parts) - 4, 0), -1))
        return next((self._written[key] for key in keys if key in self._written), None)

    def taint_of(self, path: str) -> int:
        written = self._find(path)
        return written.taint if written else 0

    def connect(self) -> None:
        """Adds a use for each run of a file that was downloaded or decoded."""
        for _ in range(Budget.COPY_CHAIN):
            for origin, path in self._copies:
                if written := self._find(origin):
                    self.write(path, *written)
        # A run is handed up through its callers. Only the innermost that knows the file is a use.
        found: set[tuple[CodeSite, ...]] = set()
        for (summary, path, *_), act in sorted(self._runs.items(), key=lambda run: len(run[1].chain)):
            written = self._find(path)
            if written and not any(act.chain[start:] in found for start in range(1, len(act.chain))):
                found.add(act.chain)
                _add_run(summary.general or summary, act, written)


def _add_run(summary: CodeSummary, act: Act, written: _Written) -> None:
    origins = [origin for origin in _EXECUTED if written.taint & origin]
    if origins:
        origin = max(origins, key=lambda each: is_sure(written.taint, each))
        use = Use(_EXECUTED[origin], written.host if origin == DOWNLOADED else "", act.chain)
        summary.add(traced_use(use, written.taint, origin, written.site))
