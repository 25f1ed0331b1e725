"""Slow work that requests share, and that goes on when they hang up."""

import queue
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

Answer = TypeVar("Answer")


class NotYetError(Exception):
    """The answer is being worked out."""


class BusyError(Exception):
    """Too much is waiting already."""


class Errands:
    """A bounded queue for a few threads. ThreadPoolExecutor's would keep a stopped gate's process alive."""

    def __init__(self, threads: int, most_waiting: int) -> None:
        self._most_threads, self._most_waiting = threads, most_waiting
        self._threads = 0
        self._lock = threading.Lock()
        self._open: dict[Hashable, Future[Any]] = {}
        self._queue: queue.SimpleQueue[tuple[Hashable, Callable[[], Any]] | None] = queue.SimpleQueue()
        self._closed = False

    def __len__(self) -> int:
        return len(self._open)

    def share(self, key: Hashable, work: Callable[[], Answer]) -> Future[Answer]:
        """Starts the work, unless some with that key is unfinished. Raises BusyError."""
        with self._lock:
            if key not in self._open:
                if self._closed or len(self._open) >= self._most_waiting:
                    raise BusyError
                if self._threads < min(len(self._open) + 1, self._most_threads):
                    threading.Thread(target=self._run, daemon=True).start()
                    self._threads += 1
                self._open[key] = Future()
                self._queue.put((key, work))
            return self._open[key]

    def close(self) -> None:
        """Whoever waits gets a BusyError."""
        with self._lock:
            self._closed = True
            abandoned, self._open = self._open, {}
        for future in abandoned.values():
            future.set_exception(BusyError())
        for _ in range(self._threads):
            self._queue.put(None)

    def _run(self) -> None:
        for key, work in iter(self._queue.get, None):
            if not self._closed:
                self._do(key, work)

    def _do(self, key: Hashable, work: Callable[[], Any]) -> None:
        try:
            answer, error = work(), None
        except Exception as failure:
            answer, error = None, failure
        with self._lock:
            future = self._open.pop(key, None)
        if future and error:
            future.set_exception(error)
        elif future:
            future.set_result(answer)


# Gives a future's answer within the given seconds, or the request's own. Raises NotYetError or BusyError.
Wait = Callable[[Future[Any], float | None], Any]
