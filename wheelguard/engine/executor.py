"""Gets a plan's work done: downloads on threads, and wheels on every core as they arrive."""

import functools
import heapq
import itertools
import os
import queue
import threading
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wheelguard.engine.examine import abandoned, examine, examine_here
from wheelguard.engine.plan import Plan, Work
from wheelguard.engine.workers import Workers
from wheelguard.errors import UsageError, describe
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.job import Job
from wheelguard.model.request import Progress

if TYPE_CHECKING:
    from concurrent.futures import Future

_DOWNLOADS = 8
# Less work than this is done sooner than processes are started.
_WORTH_PROCESSES = 1 << 20
_WORTH_THREADS = 1 << 20
_ALWAYS_THREADED = 64 << 20
# About how many times as long a wheel takes when its code is analysed.
_UPGRADE_WEIGHT = 20


def execute(plan: Plan, workers: Workers, progress: Progress) -> tuple[list[Examination], list[Remarks]]:
    """An examination for each package, in an order that does not depend on timing, and the remarks."""
    done = _Execution(plan, workers, progress).finish()
    examinations = sorted(
        (each for each in done if isinstance(each, Examination)),
        key=lambda each: (each.name, each.filename or "", each.version or "", each.sha256 or ""),
    )
    return examinations, [each for each in done if isinstance(each, Remarks)]


def _size(work: Work) -> int:
    if not isinstance(work, Job):
        return 0
    try:
        return sum(map(os.path.getsize, {each.path for each in (work.wheel, work.baseline) if each}))
    except OSError:
        return 0


def _is_analysed(job: Job) -> bool:
    return job.baseline.filename != job.wheel.filename if job.baseline else job.enters_lock or job.all_code


class _Execution:
    """Threads and workers only post what they have to a queue. The calling thread does the rest."""

    def __init__(self, plan: Plan, workers: Workers, progress: Progress) -> None:
        self._progress, self._workers, self._cores = progress, workers, workers.cores
        self._ready = sorted(((_size(each), each) for each in plan.ready), key=lambda pair: -pair[0])
        total_size = sum(size for size, _ in self._ready)
        packages = len(plan.pending) + sum(not isinstance(each, Remarks) for each in plan.ready)
        jobs = len(plan.pending) + sum(isinstance(each, Job) for each in plan.ready)
        progress.expect(packages)
        self._executor = workers.executor(jobs if plan.pending or total_size >= _WORTH_PROCESSES else 1)
        # A wheel that is more than one core's share of the work would keep the others waiting.
        share = 0 if packages == 1 else _ALWAYS_THREADED if plan.pending else total_size // self._cores
        self._threaded_from = max(_WORTH_THREADS, min(share, _ALWAYS_THREADED))
        self._waiting = deque(plan.pending)
        self._events: queue.SimpleQueue[Sequence[Work] | Exception] = queue.SimpleQueue()
        self._awaited = len(plan.pending)
        self._held: list[tuple[int, int, Job]] = []
        self._arrivals = itertools.count()
        self._running: set[Future[Examination]] = set()
        self._done: list[Examination | Remarks] = []

    def finish(self) -> list[Examination | Remarks]:
        try:
            for _ in range(min(max(_DOWNLOADS, self._cores), len(self._waiting))):
                threading.Thread(target=self._download, daemon=True).start()
            for size, work in self._ready:
                self._start(work, size)
            self._submit()
            while self._awaited:
                event = self._events.get()
                self._awaited -= 1
                if isinstance(event, UsageError):
                    raise event
                for work in [Remarks(problems=(describe(event),))] if isinstance(event, Exception) else event:
                    self._start(work, _size(work))
                self._submit()
        finally:
            # The workers may be serving other runs, so one that ends early takes only its own work back.
            self._waiting.clear()
            if self._executor:
                self._executor.withdraw(list(self._running))
        return self._done

    def _download(self) -> None:
        while True:
            try:
                download = self._waiting.popleft()
            except IndexError:
                return
            try:
                self._events.put(download())
            except Exception as error:
                self._events.put(error)

    def _start(self, work: Work, size: int) -> None:
        if isinstance(work, Job):
            job = replace(work, threads=self._cores) if size >= self._threaded_from else work
            if self._executor or not (examination := examine_here(job)):
                weight = _UPGRADE_WEIGHT if _is_analysed(job) else 1
                heapq.heappush(self._held, (-size * weight, next(self._arrivals), job))
                return
            work = examination
        self._done.append(work)
        if isinstance(work, Examination):
            self._progress.advance()

    def _submit(self) -> None:
        """Hands the workers the longest of the held jobs, and no more than keeps them busy."""
        while self._held and (self._workers.scheduler or len(self._running) < 2 * self._cores):
            job = heapq.heappop(self._held)[-1]
            self._executor = self._executor or self._workers.processes(1)
            future = self._executor.submit(examine, job)
            self._running.add(future)
            self._awaited += 1
            future.add_done_callback(functools.partial(self._collect, job))

    def _collect(self, job: Job, future: "Future[Examination]") -> None:
        self._running.discard(future)
        try:
            self._events.put([future.result()])
        except Exception as error:
            self._events.put([abandoned(job, describe(error))])
