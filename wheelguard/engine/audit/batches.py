"""Sends an audit's wheels to workers in a bounded number of batches, and gets their finished lines back."""

import contextlib
import os
import pickle
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from msgspec import structs
from msgspec.structs import replace

from wheelguard.advisories.copy import Advisories
from wheelguard.engine.audit.inventory import Item
from wheelguard.engine.audit.ledger import Ledger, LedgerEntry
from wheelguard.engine.cluster import ClusterError, ClusterExecutor
from wheelguard.engine.examine import abandoned
from wheelguard.engine.pipeline import Pipeline
from wheelguard.engine.plan import Baseline, Context, EngineClosedError
from wheelguard.engine.planning.obtain import Subject
from wheelguard.engine.pool import ProcessPool
from wheelguard.engine.shared_storage import SeenFile
from wheelguard.engine.worker_process import WorkerDiedError
from wheelguard.engine.workers import Workers
from wheelguard.errors import IncompleteError, UsageError, describe
from wheelguard.index.client import IndexClient, Session
from wheelguard.index.listing import Offer
from wheelguard.model.examination import Examination
from wheelguard.model.job import Job, WheelFile
from wheelguard.model.report import AuditResult
from wheelguard.model.request import Progress
from wheelguard.support.folders import scratch_folder
from wheelguard.wheel.names import split_filename

_ALONE = Baseline.skipped("an audit judges each wheel on its own")
# A task costs a Dask scheduler about as much as a small wheel costs a worker, so wheels go in batches.
_BATCH_WHEELS = 64
_BATCH_BYTES = 32 << 20
_BATCHES_PER_SLOT = 3
_DIED = "The worker died on this wheel, also when given no other. It may need more memory."


@contextlib.contextmanager
def index_session(context: Context, cache_dir: str) -> Iterator[Session]:
    """A mirror would flood the engine's cache, so an audit uses a folder of its own."""
    options = structs.replace(context.request.index, cache_dir=cache_dir)
    with contextlib.closing(IndexClient(options)) as client:
        yield client.session((), lambda name: context.policy_for(name).limits, Progress())


def _filename(item: Item) -> str:
    return item.file.filename if isinstance(item.file, Offer) else os.path.basename(item.file.path)


class Auditor:
    """Sends each wheel through the pipeline, as `verify` would if it were the only target."""

    def __init__(self, context: Context) -> None:
        self._context = structs.replace(context, progress=Progress())
        self._pipeline = Pipeline(self._context, Workers(jobs=1))

    def from_disk(self, item: Item, file: SeenFile) -> LedgerEntry:
        try:
            file.require_same()
        except (IncompleteError, OSError) as error:
            return self.give_up(item, describe(error))
        wheel = WheelFile(path=file.path, filename=os.path.basename(file.path), beside=file.path)
        return self._entry(item, self._job(wheel))

    def from_index(self, item: Item, offer: Offer, client: Session) -> LedgerEntry:
        try:
            wheel = client.fetch(offer)
        except IncompleteError as error:
            return self._entry(item, Subject(offer.project, None).unavailable(error, offer.filename))
        try:
            return self._entry(item, self._job(wheel))
        finally:
            # A file:// index is read in place.
            if wheel.path.startswith(client.cache.folder + os.sep):
                os.unlink(wheel.path)

    def give_up(self, item: Item, why: str) -> LedgerEntry:
        return self._entry(item, abandoned(self._job(WheelFile(path="", filename=_filename(item))), why))

    def _job(self, wheel: WheelFile) -> Job:
        return self._context.job(split_filename(wheel.filename).name, wheel, _ALONE)

    def _entry(self, item: Item, work: Job | Examination) -> LedgerEntry:
        fields = structs.asdict(self._pipeline.result_alone(work))
        return LedgerEntry.of(AuditResult(**fields, source=item.source, stamp=item.stamp))


def audit_batch(
    pickled_context: bytes, items: Sequence[Item], scratch: str | None, advisories: Advisories | None
) -> list[LedgerEntry]:
    """The context is pickled once for the whole audit, and each batch brings its own advisories."""
    context: Context = pickle.loads(pickled_context)
    auditor = Auditor(replace(context, advisories=advisories))
    entries = [auditor.from_disk(item, item.file) for item in items if isinstance(item.file, SeenFile)]
    if offers := [(item, item.file) for item in items if isinstance(item.file, Offer)]:
        with (
            tempfile.TemporaryDirectory(prefix="wheelguard-audit-", dir=scratch) as folder,
            index_session(context, folder) as client,
        ):
            entries += [auditor.from_index(item, offer, client) for item, offer in offers]
    return entries


class Dispatcher:
    """Sends the items to workers, and their entries to the ledger. A batch that fails is tried singly."""

    def __init__(self, items: Iterable[Item], ledger: Ledger, context: Context, workers: Workers) -> None:
        self._items = (item for item in items if ledger.wants(item.source, item.stamp))
        self._ledger, self._context = ledger, context
        self._pickled_context = pickle.dumps(replace(context, progress=Progress(), advisories=None))
        self._workers = workers
        self._scratch: str | None = None
        # Each batch, and whether it is a second try of one wheel.
        self._running: dict[Future[list[LedgerEntry]], tuple[list[Item], bool]] = {}
        self._suspects: deque[Item] = deque()
        self._sent = 0

    def run(self) -> None:
        if address := self._workers.scheduler:
            self._drain(self._workers.cluster(address))
            return
        # Even on one core, so that a wheel which kills its process does not end the audit.
        pool = self._workers.processes(self._workers.cores)
        if pool.submit(int).exception():
            raise IncompleteError("Worker processes die as they start.", "Try a lower --jobs.")
        # The client owns this folder, so that a killed worker leaves no download behind.
        with scratch_folder() as self._scratch:
            self._drain(pool)

    def _drain(self, pool: ProcessPool | ClusterExecutor) -> None:
        try:
            while self._fill(pool):
                for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                    self._collect(future)
                self._ledger.flush()
        finally:
            pool.withdraw(self._running)

    def _fill(self, pool: ProcessPool | ClusterExecutor) -> bool:
        """Says whether any batch is in flight."""
        while len(self._running) < pool.slots * _BATCHES_PER_SLOT:
            again = bool(self._suspects)
            batch = [self._suspects.popleft()] if again else self._next_batch(pool.slots)
            if not batch:
                break
            copy = self._context.advisories
            own = copy and copy.only(split_filename(_filename(item)).name for item in batch)
            future = pool.submit(audit_batch, self._pickled_context, batch, self._scratch, own)
            self._running[future] = batch, again
        return bool(self._running)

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

    def _collect(self, future: Future[list[LedgerEntry]]) -> None:
        batch, again = self._running.pop(future)
        try:
            entries = future.result()
        except (ClusterError, EngineClosedError, UsageError):
            raise
        except Exception as error:
            if not again:
                self._suspects += batch
                return
            why = _DIED if isinstance(error, WorkerDiedError) else describe(error)
            entries = [Auditor(self._context).give_up(batch[0], why)]
        for entry in entries:
            self._ledger.add(entry)
            self._context.progress.advance()
