"""Keeps a bounded number of batches in flight, and finds the wheel that kills a worker."""

import pickle
import tempfile
from collections import deque
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait

from msgspec.structs import replace

from wheelguard.engine.audit.batch import Auditor, audit_batch
from wheelguard.engine.audit.inventory import Item
from wheelguard.engine.audit.ledger import Entry, Ledger
from wheelguard.engine.cluster import ClusterError, ClusterExecutor, WorkerDiedError, cluster_executor
from wheelguard.engine.executor import available_cores
from wheelguard.engine.planned import Context
from wheelguard.engine.pool import process_pool
from wheelguard.errors import IncompleteError, UsageError, describe
from wheelguard.model.request import Progress

# A task costs a Dask scheduler about as much as a small wheel costs a worker, so wheels go in batches.
_BATCH_WHEELS = 64
_BATCH_BYTES = 32 << 20
_BATCHES_PER_SLOT = 3
_DIED = "The worker died on this wheel, also when given no other. It may need more memory."


class Dispatcher:
    def __init__(self, items: Iterable[Item], ledger: Ledger, context: Context) -> None:
        self._items = (item for item in items if ledger.wants(item.source, item.stamp))
        self._ledger, self._context = ledger, context
        self._pickled_context = pickle.dumps(replace(context, progress=Progress()))
        self._cores = context.request.jobs or available_cores()
        self._scratch: str | None = None
        # Each batch, and whether it is a second try of one wheel.
        self._running: dict[Future[list[Entry]], tuple[list[Item], bool]] = {}
        self._suspects: deque[Item] = deque()
        self._sent = 0
        self._pool_broke = False

    def run(self) -> None:
        if address := self._context.request.scheduler:
            with cluster_executor(address) as cluster:
                self._drain(cluster)
            return
        # The client owns this folder, so that a killed worker leaves no download behind.
        with tempfile.TemporaryDirectory(prefix="wheelguard-audit-") as self._scratch:
            self._drain_in_new_pool()
            # One killed process breaks a whole local pool, so another takes its place.
            while self._pool_broke:
                self._drain_in_new_pool()

    def _drain_in_new_pool(self) -> None:
        self._pool_broke = False
        with process_pool(self._cores) as pool:
            if pool.submit(int).exception():
                raise IncompleteError("Worker processes die as they start.", "Try a lower --jobs.")
            self._drain(pool)

    def _drain(self, pool: Executor) -> None:
        while True:
            self._fill(pool)
            if not self._running:
                return
            for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                self._collect(future)
            self._ledger.flush()

    def _fill(self, pool: Executor) -> None:
        slots = pool.slots if isinstance(pool, ClusterExecutor) else self._cores
        # In a local pool, only a wheel that ran with no other can be blamed.
        isolate = not isinstance(pool, ClusterExecutor)
        while not self._pool_broke and len(self._running) < slots * _BATCHES_PER_SLOT:
            retrying = bool(self._suspects) or any(again for _, again in self._running.values())
            if isolate and retrying and self._running:
                return
            again = bool(self._suspects)
            batch = [self._suspects.popleft()] if again else self._next_batch(slots)
            if not batch:
                return
            future = pool.submit(audit_batch, self._pickled_context, batch, self._scratch)
            self._running[future] = batch, again

    def _next_batch(self, slots: int) -> list[Item]:
        # Small at first, so that a small mirror still reaches every worker.
        most = min(_BATCH_WHEELS, 1 + self._sent // (4 * slots))
        batch, size = [], 0
        for item in self._items:
            batch.append(item)
            size += item.size
            if len(batch) == most or size >= _BATCH_BYTES:
                break
        self._sent += len(batch)
        self._context.progress.expect(len(batch))
        return batch

    def _collect(self, future: Future[list[Entry]]) -> None:
        batch, again = self._running.pop(future)
        try:
            entries = future.result()
        except (ClusterError, UsageError):
            raise
        except Exception as error:
            self._pool_broke |= isinstance(error, BrokenExecutor)
            if not again:
                self._suspects += batch
                return
            why = _DIED if isinstance(error, BrokenExecutor | WorkerDiedError) else describe(error)
            entries = [Auditor(self._context).give_up(batch[0], why)]
        for entry in entries:
            self._ledger.add(entry)
            self._context.progress.advance()
