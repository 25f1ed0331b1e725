"""A worker's task in an audit: some wheels in, their finished lines out."""

import contextlib
import os
import pickle
import tempfile
from collections.abc import Iterator, Sequence

from msgspec import structs

from wheelguard.engine.audit.inventory import Item
from wheelguard.engine.audit.ledger import LedgerEntry
from wheelguard.engine.examine import abandoned
from wheelguard.engine.pipeline import Pipeline
from wheelguard.engine.plan import Baseline, Context
from wheelguard.engine.planning.obtain import Subject
from wheelguard.engine.shared_storage import SeenFile
from wheelguard.engine.workers import Workers
from wheelguard.errors import IncompleteError, describe
from wheelguard.index.client import IndexClient, Session
from wheelguard.index.listing import Offer
from wheelguard.model.examination import Examination
from wheelguard.model.job import Job, WheelFile
from wheelguard.model.report import AuditResult
from wheelguard.model.request import Progress
from wheelguard.wheel.filename import split_filename

_ALONE = Baseline.skipped("an audit judges each wheel on its own")


@contextlib.contextmanager
def index_session(context: Context, cache_dir: str) -> Iterator[Session]:
    """A mirror would flood the engine's cache, so an audit uses a folder of its own."""
    options = structs.replace(context.request.index, cache_dir=cache_dir)
    with contextlib.closing(IndexClient(options)) as client:
        yield client.session((), lambda name: context.policy_for(name).limits, Progress())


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
        filename = item.file.filename if isinstance(item.file, Offer) else os.path.basename(item.file.path)
        return self._entry(item, abandoned(self._job(WheelFile(path="", filename=filename)), why))

    def _job(self, wheel: WheelFile) -> Job:
        return self._context.job(split_filename(wheel.filename).name, wheel, _ALONE)

    def _entry(self, item: Item, work: Job | Examination) -> LedgerEntry:
        fields = structs.asdict(self._pipeline.result_alone(work))
        return LedgerEntry.of(AuditResult(**fields, source=item.source, stamp=item.stamp))


def audit_batch(pickled_context: bytes, items: Sequence[Item], scratch: str | None) -> list[LedgerEntry]:
    """The context is pickled once for the whole audit, not once for each batch."""
    context: Context = pickle.loads(pickled_context)
    auditor = Auditor(context)
    entries = [auditor.from_disk(item, item.file) for item in items if isinstance(item.file, SeenFile)]
    if offers := [(item, item.file) for item in items if isinstance(item.file, Offer)]:
        with (
            tempfile.TemporaryDirectory(prefix="wheelguard-audit-", dir=scratch) as folder,
            index_session(context, folder) as client,
        ):
            entries += [auditor.from_index(item, offer, client) for item, offer in offers]
    return entries
