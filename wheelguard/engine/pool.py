"""A pool of worker processes, in which one that dies costs only the call that it had.

ProcessPoolExecutor fails every call then, and waits for ever if the worker was halfway through an answer.
"""

import contextlib
import functools
import pickle
import queue
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, InvalidStateError
from typing import Any

from wheelguard.engine.plan import EngineClosedError
from wheelguard.engine.worker_process import WorkerProcess, pack_call
from wheelguard.errors import IncompleteError


class ProcessPool(Executor):
    """Up to `slots` workers, each fed by a thread. Both are started as calls need them."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._lock = threading.Lock()
        self._calls: queue.SimpleQueue[tuple[Future[Any], bytes] | None] = queue.SimpleQueue()
        self._unfinished = 0
        self._feeders: list[threading.Thread] = []
        self._idle: list[WorkerProcess] = []
        self._busy: dict[Future[Any], WorkerProcess] = {}
        self._closed = False

    def warm_up(self, wanted: int) -> None:
        """Has that many workers running, and replaces those that died since the last run."""
        with self._lock:
            for worker in [each for each in self._idle if each.process.poll() is not None]:
                self._idle.remove(worker)
                worker.stop()
            while len(self._idle) + len(self._busy) < min(wanted, self.slots):
                self._idle.append(WorkerProcess())

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        call = pack_call(functools.partial(function, *arguments, **keywords))
        with self._lock:
            if not self._closed and len(self._feeders) < min(self._unfinished + 1, self.slots):
                # With no thread to be had, those that run already take this call too.
                with contextlib.suppress(RuntimeError):
                    feeder = threading.Thread(target=self._feed, daemon=True)
                    feeder.start()
                    self._feeders.append(feeder)
            if self._closed:
                future.set_exception(EngineClosedError())
            elif not self._feeders:
                future.set_exception(
                    IncompleteError("No thread could be started.", "Raise the limit on them.")
                )
            else:
                self._calls.put((future, call))
                self._unfinished += 1
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Kills the workers at once. Every unfinished call fails."""
        with self._lock:
            self._closed = True
            for worker in (*self._idle, *self._busy.values()):
                worker.process.kill()
        for _ in self._feeders:
            self._calls.put(None)
        for feeder in self._feeders:
            feeder.join()
        while self._idle:
            self._idle.pop().stop()

    def withdraw(self, futures: Iterable[Future[Any]]) -> None:
        """Drops these calls and kills the workers that are at them. Other runs' calls go on."""
        with self._lock:
            for future in futures:
                if not future.cancel() and future in self._busy:
                    self._busy.pop(future).process.kill()

    def _feed(self) -> None:
        for future, call in iter(self._calls.get, None):
            try:
                result, error = self._exchange(future, call)
            except Exception as failure:
                result, error = None, EngineClosedError() if self._closed else failure
            with self._lock:
                self._unfinished -= 1
            with contextlib.suppress(InvalidStateError):
                if error:
                    future.set_exception(error)
                else:
                    future.set_result(result)

    def _exchange(self, future: Future[Any], call: bytes) -> Any:
        with self._lock:
            if not future.set_running_or_notify_cancel() or self._closed:
                raise EngineClosedError()
            worker = self._busy[future] = self._idle.pop() if self._idle else WorkerProcess()
        answer = None
        try:
            answer = worker.exchange(call)
        finally:
            with self._lock:
                is_wanted = self._busy.pop(future, None)
                if answer and is_wanted:
                    self._idle.append(worker)
                else:
                    worker.stop()
        return pickle.loads(answer)
