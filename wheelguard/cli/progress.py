"""The progress bar, drawn on standard error when that is a terminal."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator

from wheelguard.model.request import Progress

_BAR_WIDTH = 24
_QUIET_SECONDS = 0.2
_REDRAW_SECONDS = 0.05


class _Bar(Progress):
    """click's own bar cannot grow its total, or show bytes beside it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._total = self._done = self._bytes = self._drawn = 0
        self._next_draw = time.monotonic() + _QUIET_SECONDS

    def expect(self, wheels: int) -> None:
        self._add(total=wheels)

    def advance(self) -> None:
        self._add(done=1)

    def downloaded(self, size: int) -> None:
        self._add(size=size)

    def _add(self, total: int = 0, done: int = 0, size: int = 0) -> None:
        with self._lock:
            self._total += total
            self._done += done
            self._bytes += size
            if time.monotonic() < self._next_draw:
                return
            self._next_draw = time.monotonic() + _REDRAW_SECONDS
            filled = min(_BAR_WIDTH, _BAR_WIDTH * self._done // max(1, self._total))
            fetched = f", {self._bytes / 1e6:,.0f} MB downloaded" if self._bytes else ""
            self._draw(f"[{'#' * filled:-<{_BAR_WIDTH}}] {self._done:,}/{self._total:,} checked{fetched}")

    def _draw(self, line: str) -> None:
        sys.stderr.write(f"\r{line:<{self._drawn}}\r")
        sys.stderr.flush()
        self._drawn = len(line)

    def close(self) -> None:
        with self._lock:
            self._next_draw = float("inf")
            if self._drawn:
                self._draw("")


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that is erased at the end, or off a terminal a Progress that shows nothing."""
    if sys.stderr is None or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield Progress()
        return
    with contextlib.closing(_Bar()) as bar:
        yield bar
