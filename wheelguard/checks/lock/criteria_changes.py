"""Notices an edit to the policy or the approvals in the same commit range as the lock."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from wheelguard.checks.lock import rules
from wheelguard.errors import UsageError
from wheelguard.locks.lockfile import read_from_disk
from wheelguard.model.findings import Finding
from wheelguard.model.policy import APPROVALS_FILE
from wheelguard.model.request import Request
from wheelguard.model.rule import Catalogue
from wheelguard.policy.criteria import Criteria, commit_reader, load_approvals
from wheelguard.policy.loading import load_policy
from wheelguard.support.git import OutsideRepositoryError

Loaded = TypeVar("Loaded")


def criteria_changes(request: Request, catalogue: Catalogue, criteria: Criteria) -> Iterator[Finding]:
    """Compares meanings, so an edited comment, or another table of pyproject.toml, is no change."""
    ref = None if request.at else request.since or request.policy_ref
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

    changed = {}
    old = _attempt(lambda: load_policy(request.policy, catalogue, committed))
    new = _attempt(lambda: load_policy(request.policy, catalogue, None))
    if old is None or new is None or old.identity.sha256 != new.identity.sha256:
        paths = [path for policy in (new, old) if policy for path in policy.paths]
        changed["The policy"] = next(iter(paths), "wheelguard.toml")
    before = _attempt(lambda: load_approvals(request.approvals, committed))
    after = _attempt(lambda: load_approvals(request.approvals, None))
    if before is not None and after is not None and request.policy_ref:
        # What a listed reviewer signed does have effect, and the findings that it covers say so.
        known, standing = set(before), criteria.approvals_of
        after = tuple(
            each for each in after if each in known or not (each.signature and each in standing(each.package))
        )
    if before != after:
        changed["The approvals"] = request.approvals or APPROVALS_FILE
    for what, path in changed.items():
        since, judge = f"{what} changed since {ref}", request.policy_ref
        if judge is None:
            yield rules.POLICY_CHANGED.found(f"{since}, and this run was judged by the changed file.", path)
        else:
            message = f"{since}. This run was judged by {judge}, so the change has no effect here."
            advice = "Merge that change by itself first, then run again."
            yield rules.POLICY_CHANGED.found(message, path, level="note", advice=advice)


def _attempt(load: Callable[[], Loaded]) -> Loaded | None:
    """None for a file that cannot be used. Only the side that the run is judged by has to load."""
    try:
        return load()
    except UsageError:
        return None
