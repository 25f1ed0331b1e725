"""Notices edits to what the gate judges by, and puts the good ones in force."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from time import thread_time

from wheelguard.errors import describe
from wheelguard.gate.engine import GateEngine
from wheelguard.gate.keeper import Keeper
from wheelguard.model.policy import APPROVALS_FILE, POLICY_FILE
from wheelguard.model.request import Request
from wheelguard.policy.overlooked import PYPROJECT
from wheelguard.support.stamps import stamp_of

_POLL_SECONDS = 0.25
# A folder of many thousand records is looked at less often, so that it takes a tenth of a core at most.
_REST_FACTOR = 9


def _stamps(paths: Iterable[str]) -> dict[str, object]:
    stamps: dict[str, object] = {}
    for path in paths:
        with contextlib.suppress(OSError):
            stamps[path] = stamp_of(os.stat(path))
    return stamps


class _Watch:
    """Polls, since no notice of a change works on every file system."""

    def __init__(
        self, subject: str, look: Callable[[], object], reload: Callable[[], object], keeper: Keeper
    ) -> None:
        self._subject, self._look, self._reload, self._keeper = subject, look, reload, keeper
        self._loaded = self._seen = look()

    def run(self, closing: threading.Event, *, retries: bool) -> None:
        """With `retries`, a broken edit is tried again unasked: a file that is not watched may mend it."""
        cost = 0.0
        while not closing.wait(max(_POLL_SECONDS, cost * _REST_FACTOR)):
            started, before, self._seen = thread_time(), self._seen, self._look()
            cost = thread_time() - started
            is_due = self._seen != self._loaded or (retries and self._subject in self._keeper.broken_edits)
            # An edit counts once it has stood for one poll, so that a file is not read half saved.
            if is_due and self._seen == before:
                self._loaded = self._seen
                self._take_up()

    def _take_up(self) -> None:
        broken, log = self._keeper.broken_edits, self._keeper.journal.log
        try:
            self._reload()
        except Exception as error:
            problem = f"{describe(error)} The last good settings stay in force."
            if broken.get(self._subject) != problem:
                broken[self._subject] = problem
                log("reload-failed", subject=self._subject, reason=problem)
        else:
            broken.pop(self._subject, None)
            log("reloaded", subject=self._subject)


class Edits:
    """The advisories are watched apart: they are slow to read, and a broken policy must not hold them up."""

    def __init__(self, engine: GateEngine, request: Request, keeper: Keeper) -> None:
        self._engine, self._request, self._keeper = engine, request, keeper
        self._adopting = threading.Lock()
        self._policy = _Watch("policy", self._look, self._reload_policy, keeper)
        self._advisories = _Watch(
            "advisories", lambda: _stamps(engine.advisory_files()), self._reload_advisories, keeper
        )

    def watch_until(self, closing: threading.Event) -> None:
        for watch in (self._policy, self._advisories):
            settings = {"retries": watch is self._policy}
            threading.Thread(target=watch.run, args=(closing,), kwargs=settings, daemon=True).start()

    def _reload_policy(self) -> None:
        with self._adopting:
            self._keeper.adopt(self._engine.reread_terms(self._request))

    def _reload_advisories(self) -> None:
        self._engine.reread_advisories()
        with self._adopting:
            self._keeper.adopt(self._engine.with_advisories(self._keeper.terms))

    def _look(self) -> object:
        commit = None
        if ref := self._request.policy_ref:
            from wheelguard.support.git import Commit

            with contextlib.suppress(Exception):
                commit = Commit(ref).id
        return commit, _stamps(self._paths())

    def _paths(self) -> Iterator[str]:
        request, terms = self._request, self._keeper.terms
        criteria = terms.context.criteria
        yield from () if request.policy else (POLICY_FILE, PYPROJECT)
        yield from criteria.policy.paths
        yield from criteria.floor.policy.paths if criteria.floor else ()
        yield from filter(None, (request.approvals or APPROVALS_FILE, request.trust_root, *request.locks))
        yield from terms.lock_files
        for shared in request.shared_approvals:
            yield shared
            for parent, folders, names in os.walk(shared):
                folders[:] = [each for each in folders if not each.startswith(".")]
                yield from (os.path.join(parent, each) for each in names)
