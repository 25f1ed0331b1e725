"""Decides where work runs: in this process, in local worker processes, or on a Dask cluster."""

import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from wheelguard.engine.plan import EngineClosedError
from wheelguard.support.process import is_claimed

if TYPE_CHECKING:
    from wheelguard.engine.cluster import ClusterExecutor
    from wheelguard.engine.pool import ProcessPool

Task = TypeVar("Task")
Answer = TypeVar("Answer")


class Workers:
    """Starts nothing until a run needs it, and keeps what it started until it is closed. Thread-safe."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.cores = max(1, jobs or available or 1)
        self.scheduler = scheduler
        # For a process that has other things to do meanwhile: not even a lone job runs in it.
        self.always_apart = False
        self._lock = threading.Lock()
        self._pool: ProcessPool | None = None
        self._cluster: ClusterExecutor | None = None
        self._connection = contextlib.ExitStack()
        self._closed = False

    def executor(self, tasks: int) -> "ProcessPool | ClusterExecutor | None":
        """Where to run that many tasks at once. None means in the calling thread."""
        if self.scheduler:
            return self.cluster(self.scheduler)
        return self.processes(tasks) if min(self.cores, tasks) > 1 or self.always_apart else None

    def spread(self, function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
        """The function's answer for each task, worked out on this machine."""
        # The function may make process-wide settings, so it never runs in a caller's process.
        if not tasks or (min(self.cores, len(tasks)) == 1 and is_claimed() and not self.always_apart):
            return list(map(function, tasks))
        return list(self.processes(len(tasks)).map(function, tasks))

    def processes(self, wanted: int) -> "ProcessPool":
        """The local pool, with that many workers ready. Ask before starting threads, so that it can fork."""
        from wheelguard.engine.pool import ProcessPool

        with self._lock:
            self._require_open()
            self._pool = self._pool or ProcessPool(self.cores)
            self._pool.warm_up(wanted)
            return self._pool

    def cluster(self, address: str) -> "ClusterExecutor":
        """The connection to the scheduler. One that has failed is made anew."""
        from wheelguard.engine.cluster import cluster_executor

        with self._lock:
            self._require_open()
            if self._cluster is None or self._cluster.failure:
                self._connection.close()
                self._cluster = self._connection.enter_context(cluster_executor(address))
            return self._cluster

    def close(self) -> None:
        with self._lock, self._connection:
            self._closed = True
            if self._pool:
                self._pool.shutdown()

    def _require_open(self) -> None:
        if self._closed:
            raise EngineClosedError
