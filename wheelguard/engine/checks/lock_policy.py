"""The part of the lock check that notices a change to the rules that the lock is judged by."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from wheelguard.engine.context import commit_reader, read_approvals, read_policy
from wheelguard.engine.planned import Context
from wheelguard.errors import UsageError
from wheelguard.locks.lockfile import read_from_disk
from wheelguard.model.approval import APPROVALS_FILE
from wheelguard.model.findings import Finding
from wheelguard.rules.lock_upgrade import policy_changed
from wheelguard.support.git import OutsideRepositoryError

Loaded = TypeVar("Loaded")


def policy_changes(context: Context) -> Iterator[Finding]:
    """Compares meanings, so an edited comment, or another table of pyproject.toml, is no change."""
    request = context.request
    ref = request.since or request.policy_ref
    # A run from outside the checkout takes nothing from the commit range.
    read = _attempt(lambda: commit_reader(ref)) if ref else None
    if ref is None or read is None:
        return

    def committed(path: str) -> bytes | None:
        try:
            return read(path)
        except OutsideRepositoryError:
            # No commit can change it, so it counts as having been what it is now.
            return read_from_disk(path)

    old, new = _attempt(lambda: read_policy(request, committed)), _attempt(lambda: read_policy(request, None))
    if old is None or new is None or old.identity.sha256 != new.identity.sha256:
        paths = [path for policy in (new, old) if policy for path in policy.paths]
        yield policy_changed("The policy", next(iter(paths), "wheelguard.toml"), ref, request.policy_ref)
    before = _attempt(lambda: read_approvals(request, committed))
    if before != _attempt(lambda: read_approvals(request, None)):
        yield policy_changed("The approvals", request.approvals or APPROVALS_FILE, ref, request.policy_ref)


def _attempt(load: Callable[[], Loaded]) -> Loaded | None:
    """None for a file that cannot be used. Only the side that the run is judged by has to load."""
    try:
        return load()
    except UsageError:
        return None
