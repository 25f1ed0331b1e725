"""Notices edits to what the gate judges by, and puts the good ones in force."""

import contextlib
import os
from collections.abc import Iterator

from wheelguard.errors import describe
from wheelguard.gate.engine import GateEngine
from wheelguard.gate.keeper import Keeper
from wheelguard.model.policy import APPROVALS_FILE, POLICY_FILE
from wheelguard.model.request import Request
from wheelguard.policy.overlooked import PYPROJECT


def _stamp(path: str) -> object:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


class Edits:
    """Polled, since no notice of a change works on every file system."""

    def __init__(self, engine: GateEngine, request: Request, keeper: Keeper) -> None:
        self._engine, self._request, self._keeper = engine, request, keeper
        self._loaded = self._seen = self._look()

    def poll(self) -> None:
        """An edit counts once it has stood for one poll, so that a file is not read half saved."""
        keeper, before, self._seen = self._keeper, self._seen, self._look()
        # A broken edit may be mended in a file that is not watched yet, such as a new `extends`.
        if self._seen != before or (self._seen == self._loaded and not keeper.broken_edit):
            return
        self._loaded = self._seen
        try:
            self._engine.reload()
            terms = self._engine.terms(self._request)
        except Exception as error:
            if keeper.broken_edit != (problem := f"{describe(error)} The last good settings stay in force."):
                keeper.broken_edit = problem
                keeper.journal.log("reload-failed", reason=problem)
        else:
            keeper.adopt(terms)
            keeper.broken_edit = None
            keeper.journal.log("reloaded", policy=terms.context.criteria.policy.identity.sha256)

    def _look(self) -> dict[str, object]:
        stamps = {path: _stamp(path) for path in self._paths()}
        if ref := self._request.policy_ref:
            from wheelguard.support.git import Commit

            with contextlib.suppress(Exception):
                stamps[f"git {ref}"] = Commit(ref).id
        return stamps

    def _paths(self) -> Iterator[str]:
        request, terms = self._request, self._keeper.terms
        criteria = terms.context.criteria
        yield from () if request.policy else (POLICY_FILE, PYPROJECT)
        yield from criteria.policy.paths
        yield from criteria.floor.policy.paths if criteria.floor else ()
        yield from filter(None, (request.approvals or APPROVALS_FILE, request.trust_root, *request.locks))
        yield from {pin.location.path for pins in terms.pins.values() for pin in pins}
        yield from self._engine.advisory_files()
        for shared in request.shared_approvals:
            yield shared
            for parent, folders, names in os.walk(shared):
                folders[:] = [each for each in folders if not each.startswith(".")]
                yield from (os.path.join(parent, each) for each in names)
