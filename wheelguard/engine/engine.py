"""The long-lived object behind every verification."""

import functools
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from wheelguard.advisories.place import Place
from wheelguard.checks.table import CATALOGUE
from wheelguard.engine.pipeline import Pipeline
from wheelguard.engine.plan import Context, EngineClosedError
from wheelguard.engine.planning import make_plan
from wheelguard.engine.repositories import check_places
from wheelguard.engine.workers import Workers
from wheelguard.errors import UsageError
from wheelguard.model.advisories import Advisory
from wheelguard.model.lock import Lock
from wheelguard.model.policy import Unapplied
from wheelguard.model.report import AuditSummary, Replay, Report
from wheelguard.model.request import IndexOptions, Progress, Request, StrPath, StrPaths, as_strings
from wheelguard.policy.criteria import Criteria, load_criteria
from wheelguard.support.process import working_directory

if TYPE_CHECKING:
    from wheelguard.index.client import IndexClient, Session
    from wheelguard.model.digest import Digest

# The fields of a request that an engine fixes for its life.
_SETTINGS = (
    "policy",
    "policy_ref",
    "approvals",
    "base_policy",
    "shared_approvals",
    "trust_root",
    "advisories",
    "index",
    "jobs",
    "scheduler",
)
_UNSET = Request()


class _Resources:
    """An engine's workers and its connections to indexes, in one process."""

    def __init__(self, settings: Request) -> None:
        self.workers = Workers(settings.jobs, settings.scheduler)
        self.client: IndexClient | None = None
        self.lock = threading.Lock()


def _release(by_process: dict[int, _Resources]) -> None:
    if own := by_process.get(os.getpid()):
        own.workers.close()
        if own.client:
            own.client.close()


def _without_approvals(context: Context) -> Context:
    criteria, request = context.criteria, context.request
    given = [
        ("--approvals", request.approvals),
        *(("--shared-approvals", each) for each in request.shared_approvals),
    ]
    idle = [
        Unapplied(path, "A replay takes no approvals.", f"Leave out {option}.")
        for option, path in given
        if path
    ]
    return replace(
        context, criteria=Criteria(criteria.policy, (), [*criteria.overlooked, *idle], criteria.floor)
    )


class Engine:
    """Owns a policy, its approvals, the connections to indexes and the worker processes, for many runs.

    Threads can share one. Close it, or use it in a `with` block, to end its workers. The arguments are the
    fields of `Request` with the same names. Raises UsageError if the policy or the approvals are wrong.
    """

    _default_policy = "default"

    def __init__(
        self,
        *,
        policy: StrPath | None = None,
        policy_ref: str | None = None,
        approvals: StrPath | None = None,
        base_policy: StrPath | None = None,
        shared_approvals: StrPaths = (),
        trust_root: StrPath | None = None,
        advisories: StrPath | None = None,
        index: IndexOptions = _UNSET.index,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        # As Any, since a request also takes paths for its strings.
        paths: dict[str, Any] = {"policy": policy, "approvals": approvals, "trust_root": trust_root}
        paths |= {"base_policy": base_policy, "shared_approvals": shared_approvals, "advisories": advisories}
        self._settings = Request(**paths, policy_ref=policy_ref, index=index, jobs=jobs, scheduler=scheduler)
        self._folder = working_directory()
        # Workers read it at every run, wherever the caller has gone by then.
        self._trust_root = os.path.abspath(trust_root) if trust_root else None
        self._place = Place.of(self._settings.advisories, index.cache_dir)
        self._criteria, self._advisories = self._load(), self._place.load()
        self._by_process: dict[int, _Resources] = {}
        weakref.finalize(self, _release, self._by_process)
        self._closed = False

    @classmethod
    def for_request(cls, request: Request) -> Self:
        """An engine with the request's policy, approvals, trust root, indexes and workers."""
        return cls(**{name: getattr(request, name) for name in _SETTINGS})

    def verify(
        self, request: Request, *, progress: Progress | None = None, now: datetime | None = None
    ) -> Report:
        """The same as `wheelguard.verify`. The request may repeat the engine's settings, not change them."""
        return self._verify(self._context(request, progress, now))

    def replay(
        self,
        name: str,
        last: int,
        request: Request | None = None,
        *,
        until: str | None = None,
        progress: Progress | None = None,
        now: datetime | None = None,
    ) -> Replay:
        """The same as `wheelguard.replay`."""
        from wheelguard.engine.replay import as_replay, plan_history

        context = _without_approvals(self._context(request or _UNSET, progress, now))
        plan = plan_history(context, self._session(context, ()), name, last, until)
        return as_replay(Pipeline(context, self._own.workers).report(plan))

    def replay_lock(
        self, request: Request, last: int, *, until: str | None = None, progress: Progress | None = None
    ) -> Replay:
        """The same as `wheelguard.replay_lock`."""
        from wheelguard.engine.lock_replay import replay_lock

        return replay_lock(
            _without_approvals(self._context(request, progress, None)), last, until, self._verify
        )

    def audit(
        self,
        request: Request,
        out: StrPath,
        *,
        projects: Sequence[str] = (),
        resume: bool | None = None,
        progress: Progress | None = None,
        now: datetime | None = None,
    ) -> AuditSummary:
        """The same as `wheelguard.audit`."""
        from wheelguard.engine.audit import audit_mirror

        context = self._context(request, progress, now)
        return audit_mirror(context, self._own.workers, os.fspath(out), as_strings(projects), resume)

    def watch(
        self,
        request: Request,
        state: StrPath,
        *,
        publish: "Callable[[Digest], object] | None" = None,
        last: int | None = None,
        progress: Progress | None = None,
        now: datetime | None = None,
    ) -> "Digest":
        """The same as `wheelguard.watch`."""
        from wheelguard.engine.watch import look_for_news
        from wheelguard.engine.watch.commands import with_commands
        from wheelguard.engine.watch.state import load_state, save_state

        memories, context = load_state(path := os.fspath(state)), self._context(request, progress, now)
        connect = functools.partial(self._session, context)
        found = look_for_news(context, connect, self._own.workers, memories, last)
        digest = with_commands(found, self.complete(request), path, last)
        if publish:
            publish(digest)
        save_state(path, memories)
        return digest

    def complete(self, request: Request) -> Request:
        """The request with the engine's settings filled in, as `with_next_command` needs it.

        Raises UsageError if it gives one of them another value.
        """
        settings = {name: getattr(self._settings, name) for name in _SETTINGS}
        for name, own in settings.items():
            if getattr(request, name) not in (own, getattr(_UNSET, name)):
                raise UsageError(
                    f"The request's `{name}` is not the engine's.", "Leave it unset, or use another engine."
                )
        return replace(request, **settings)

    def reload(self) -> None:
        """Reads the policies, all approvals and the advisories again, for the runs that start from now on.

        Raises UsageError if they are wrong, and the last good ones then stay in force.
        """
        self._require_same_folder()
        with self._own.lock:
            self._criteria, self._advisories = self._load(), self._place.load()

    def advisories_for(self, name: str, version: str | None) -> tuple[Advisory, ...]:
        """The advisories that match a release, malware first, before any policy. It needs no file."""
        return self._advisories.matching(name, version) if self._advisories else ()

    def advisory_files(self) -> list[str]:
        """The paths whose change calls for a `reload`. The kept copy's is listed before it exists too."""
        return self._place.files()

    def close(self) -> None:
        """Ends the workers and closes the connections. A run that is still going becomes incomplete."""
        with self._own.lock:
            self._closed = True
        _release(self._by_process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _own(self) -> _Resources:
        """A forked copy of the engine must neither use nor end what its parent started."""
        pid = os.getpid()
        return self._by_process.get(pid) or self._by_process.setdefault(pid, _Resources(self._settings))

    def _require_same_folder(self) -> None:
        if working_directory() != self._folder:
            # Another folder's policy, or the default one, would take the place of this one.
            raise UsageError(f"This engine's policy was found from {self._folder}.", "Reload it from there.")

    def _load(self) -> Criteria:
        criteria = load_criteria(self._settings, CATALOGUE, self._default_policy)
        if self._settings.trust_root:
            from wheelguard.provenance.trust_root import load_trust_root

            # Refused before any work, even if no wheel turns out to need it.
            load_trust_root(self._settings.trust_root)
        return criteria

    def _context(self, request: Request, progress: Progress | None, now: datetime | None) -> Context:
        if self._closed:
            raise UsageError("This engine is closed.", "Make a new one.")
        check_places(request)
        return Context(
            request=replace(self.complete(request), trust_root=self._trust_root),
            criteria=self._criteria,
            advisories=self._advisories,
            now=(now or datetime.now(UTC)).astimezone(UTC),
            progress=progress or Progress(),
        )

    def _verify(self, context: Context) -> Report:
        plan = make_plan(context, lambda locks: self._session(context, locks))
        return Pipeline(context, self._own.workers).report(plan)

    def _session(self, context: Context, locks: Sequence[Lock]) -> "Session":
        # A run on local files never comes here, so it loads no index code.
        from wheelguard.index.client import IndexClient

        with self._own.lock:
            if self._closed:
                raise EngineClosedError
            client = self._own.client = self._own.client or IndexClient(self._settings.index)
        return client.session(
            locks,
            lambda name: context.policy_for(name).limits,
            context.progress,
            context.request.target.python,
        )
