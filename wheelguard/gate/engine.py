"""The engine as a gate uses it: one file at a time, under terms that an edit can replace."""

from collections.abc import Mapping
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.engine.engine import Engine
from wheelguard.engine.judge import Judge
from wheelguard.engine.pipeline import Pipeline
from wheelguard.engine.plan import Context, Plan, Work
from wheelguard.engine.repositories import check_places
from wheelguard.errors import IncompleteError
from wheelguard.index.client import Session
from wheelguard.index.digests import sha256_of
from wheelguard.model.examination import Remarks
from wheelguard.model.lock import Pin, by_name
from wheelguard.model.report import Report
from wheelguard.model.request import Request


class Terms(Struct, frozen=True, eq=False):
    """All that files are judged by, as it was read at one moment. Each is equal only to itself."""

    context: Context
    # The pins of the request's locks, which serve as baselines.
    pins: Mapping[str, list[Pin]]
    # With the files that they include.
    lock_files: frozenset[str]
    trust_root_sha256: str | None

    def at_present(self) -> Context:
        return replace(self.context, now=datetime.now(UTC))


class GateEngine(Engine):
    """Does all examining in worker processes, so that it neither slows the server nor takes it down."""

    _default_policy = "gate"

    def terms(self, request: Request) -> Terms:
        """From what the engine last loaded, and the request's locks as they are now. Raises UsageError."""
        check_places(request, is_for_any=True)
        pins: tuple[Pin, ...] = ()
        if request.locks:
            from wheelguard.locks import read_lock

            selection = replace(request.selection, all_groups=True, all_extras=True)
            pins = tuple(pin for path in request.locks for pin in read_lock(path, selection).pins)
        # Nobody knows which Python the next client has.
        context = replace(self._context(replace(request, locks=()), None, None), python=None)
        root = context.request.trust_root
        files = frozenset(pin.location.path for pin in pins)
        return Terms(context, by_name(pins), files, sha256_of(root) if root else None)

    def reread_terms(self, request: Request) -> Terms:
        """All but the advisories. Raises UsageError."""
        self._require_same_folder()
        self._criteria = self._load()
        return self.terms(request)

    def reread_advisories(self) -> None:
        """Raises WheelguardError if a whole copy would give way to a damaged one."""
        old, new = self._advisories, self._place.load()
        if new and new.damage and old and not old.damage:
            raise IncompleteError(new.damage)
        self._advisories = new

    def with_advisories(self, terms: Terms) -> Terms:
        return replace(terms, context=replace(terms.context, advisories=self._advisories))

    def session(self, terms: Terms) -> Session:
        return self._session(terms.context, ())

    def judge(self, context: Context, work: Work) -> Report:
        workers = self._own.workers
        workers.always_apart = True
        return Pipeline(context, workers).report(Plan(ready=(work,)))

    def connect(self) -> None:
        """Raises now if there is a scheduler that cannot be reached."""
        workers = self._own.workers
        if workers.scheduler:
            workers.cluster(workers.scheduler)

    @property
    def cores(self) -> int:
        return self._own.workers.cores


def empty_report(context: Context) -> Report:
    """What there is to say with no file: the policy's identity, and the settings that have no effect."""
    judge = Judge(context)
    return replace(judge.report((), Remarks()), verdict="pass", problems=(), findings=judge.unapplied())
