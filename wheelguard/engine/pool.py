"""Worker processes that never outlive the run.

Each has a pipe of its own. ProcessPoolExecutor shares one, and waits for ever when a worker is killed
halfway through sending a result.
"""

import contextlib
import gc
import multiprocessing
import os
import queue
import signal
import sys
import threading
import types
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

_Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _serve(pipe: Connection) -> None:
    # Ctrl-C reaches every process of the group. The parent alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Facts and syntax trees hold no cycles, yet at the default threshold they are searched over and over.
    gc.freeze()
    gc.enable()
    gc.set_threshold(50_000, 20, 20)
    with contextlib.suppress(EOFError, OSError):
        while True:
            function, arguments, keywords = pipe.recv()
            try:
                pipe.send((function(*arguments, **keywords), None))
            except Exception as error:
                pipe.send((None, error))


@contextlib.contextmanager
def _main_module_hidden() -> Iterator[None]:
    """A spawned worker would run the caller's script again. Ours need nothing from it."""
    script = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


class _Pool(Executor):
    """Once one worker dies, the rest are stopped, and every unfinished call fails with BrokenExecutor."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Future[Any], _Call] | None] = queue.SimpleQueue()
        self._workers: list[BaseProcess] = []
        self._feeders: list[threading.Thread] = []

    def start(self, size: int) -> None:
        # Forking saves each worker its imports, but is safe only while no other thread can hold a lock.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        context = multiprocessing.get_context("fork") if can_fork else multiprocessing.get_context("spawn")
        pipes = []
        for _ in range(size):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            worker = context.Process(target=_serve, args=(theirs,), daemon=True)
            with theirs, _main_module_hidden():
                worker.start()
            self._workers.append(worker)
        for pipe in pipes:
            feeder = threading.Thread(target=self._feed, args=(pipe,), daemon=True)
            feeder.start()
            self._feeders.append(feeder)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, (function, arguments, keywords)))
        return future

    def _exchange(self, pipe: Connection, call: _Call) -> Any:
        try:
            pipe.send(call)
            result, error = pipe.recv()
        except (EOFError, OSError):
            self._kill()
            raise BrokenExecutor("A worker process was killed.") from None
        if error:
            raise error
        return result

    def _feed(self, pipe: Connection) -> None:
        with pipe:
            for future, call in iter(self._calls.get, None):
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(self._exchange(pipe, call))
                    except Exception as error:
                        future.set_exception(error)

    def _kill(self) -> None:
        for worker in self._workers:
            worker.kill()

    def close(self) -> None:
        self._kill()
        for _ in self._feeders:
            self._calls.put(None)
        for feeder in self._feeders:
            feeder.join()
        for worker in self._workers:
            worker.join()


@contextlib.contextmanager
def process_pool(size: int) -> Iterator[Executor]:
    """Enter it before any download thread starts. Leaving it drops whatever is unfinished."""
    with contextlib.closing(_Pool()) as pool:
        pool.start(size)
        yield pool
