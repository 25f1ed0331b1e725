"""Gets a plan's work done: downloads on threads, and wheels on every core as they arrive."""

import contextlib
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wheelguard.engine.planned import Context, Plan, Work
from wheelguard.engine.worker import abandoned, examine
from wheelguard.errors import UsageError, describe
from wheelguard.model.examination import Examination
from wheelguard.model.job import Job

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_DOWNLOADS = 8
# Less work than this is done sooner than processes are started.
_WORTH_PROCESSES = 1 << 20
_WORTH_THREADS = 1 << 20
_ALWAYS_THREADED = 64 << 20
_WORKER_DIED = "A worker process was killed, perhaps for lack of memory. Run again, with a lower --jobs."


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size(job: Job) -> int:
    paths = {each.path for each in (job.wheel, job.baseline) if each}
    try:
        return sum(map(os.path.getsize, paths))
    except OSError:
        return 0


def _pool(
    plan: Plan, context: Context, cores: int, sizes: Sequence[int]
) -> "contextlib.AbstractContextManager[Executor | None]":
    if context.request.scheduler:
        from wheelguard.engine.cluster import cluster_executor

        return cluster_executor(context.request.scheduler)
    workers = min(cores, len(sizes) + len(plan.pending))
    if workers < 2 or (not plan.pending and sum(sizes) < _WORTH_PROCESSES):
        return contextlib.nullcontext()
    from wheelguard.engine.pool import process_pool

    return process_pool(workers)


class _NoWorkersError(Exception):
    """Nothing that is still to be downloaded could be checked, so there is no point in waiting for it."""


class _Run:
    """Threads and workers only post what they have to a queue. The calling thread does the rest."""

    def __init__(
        self, plan: Plan, context: Context, pool: "Executor | None", cores: int, total_size: int
    ) -> None:
        self._plan, self._progress, self._pool, self._cores = plan, context.progress, pool, cores
        is_alone = len(plan.ready) + len(plan.pending) == 1
        # A wheel that is more than one core's share of the work would keep the others waiting.
        share = 0 if is_alone else _ALWAYS_THREADED if plan.pending else total_size // cores
        self._threaded_from = max(_WORTH_THREADS, min(share, _ALWAYS_THREADED))
        self._waiting = deque(plan.pending)
        self._events: queue.SimpleQueue[Sequence[Work] | Exception] = queue.SimpleQueue()
        self._awaited = len(plan.pending)
        self._done: list[Examination] = []

    def _resolve_pending(self) -> None:
        while True:
            try:
                resolve: Callable[[], Sequence[Work]] = self._waiting.popleft()
            except IndexError:
                return
            try:
                self._events.put(resolve())
            except Exception as error:
                self._events.put(error)

    def _collect(self, job: Job, future: "Future[Examination]") -> None:
        try:
            self._events.put([future.result()])
        except BaseException as error:
            from concurrent.futures import BrokenExecutor

            worker_died = isinstance(error, BrokenExecutor)
            if worker_died and self._plan.pending:
                self._events.put(_NoWorkersError())
            self._events.put([abandoned(job, _WORKER_DIED if worker_died else describe(error))])

    def _start(self, work: Work) -> None:
        if isinstance(work, Job):
            job = replace(work, threads=self._cores) if _size(work) >= self._threaded_from else work
            if self._pool:
                self._pool.submit(examine, job).add_done_callback(lambda done: self._collect(job, done))
                self._awaited += 1
                return
            work = examine(job)
        self._done.append(work)
        self._progress.advance()

    def finish(self, ready: Sequence[Work]) -> list[Examination]:
        for _ in range(min(max(_DOWNLOADS, self._cores), len(self._waiting))):
            threading.Thread(target=self._resolve_pending, daemon=True).start()
        try:
            for work in ready:
                self._start(work)
            while self._awaited:
                event = self._events.get()
                self._awaited -= 1
                if isinstance(event, UsageError):
                    raise event
                if isinstance(event, _NoWorkersError):
                    self._plan.problems.append(_WORKER_DIED)
                    break
                if isinstance(event, Exception):
                    self._plan.problems.append(describe(event))
                    continue
                for work in event:
                    self._start(work)
        finally:
            self._waiting.clear()
        return self._done


def execute(plan: Plan, context: Context) -> list[Examination]:
    """One examination for each piece of work, in an order that does not depend on timing."""
    cores = context.request.jobs or available_cores()
    sized = [(_size(work) if isinstance(work, Job) else 0, work) for work in plan.ready]
    sized.sort(key=lambda pair: pair[0], reverse=True)
    sizes = [size for size, work in sized if isinstance(work, Job)]
    context.progress.expect(len(plan.ready) + len(plan.pending))
    with _pool(plan, context, cores, sizes) as pool:
        done = _Run(plan, context, pool, cores, sum(sizes)).finish([work for _, work in sized])
    return sorted(
        done, key=lambda each: (each.name, each.filename or "", each.version or "", each.sha256 or "")
    )
