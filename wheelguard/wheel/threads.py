"""Spreads one wheel over several cores. Inflating and hashing both release the interpreter's lock.

The threads are daemons, so that Ctrl-C need not wait for a member of several gigabytes.
"""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator

_PIECES_AHEAD = 16


def run_on_threads(work: Callable[[int], None], tasks: Iterable[int], threads: int) -> None:
    waiting = deque(tasks)
    errors: list[Exception] = []

    def drain() -> None:
        while not errors:
            try:
                task = waiting.popleft()
            except IndexError:
                return
            try:
                work(task)
            except Exception as error:
                errors.append(error)

    helpers = [threading.Thread(target=drain, daemon=True) for _ in range(min(threads, len(waiting)) - 1)]
    for helper in helpers:
        helper.start()
    try:
        drain()
    finally:
        waiting.clear()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]


def read_ahead(stream: Iterator[bytes]) -> Iterator[bytes]:
    """The same pieces, made on another thread. Read it to its end."""
    ready: queue.Queue[bytes | Exception | None] = queue.Queue(_PIECES_AHEAD)

    def produce() -> None:
        try:
            for piece in stream:
                ready.put(piece)
            ready.put(None)
        except Exception as error:
            ready.put(error)

    threading.Thread(target=produce, daemon=True).start()
    while (item := ready.get()) is not None:
        if isinstance(item, Exception):
            raise item
        yield item
