"""Loads what a run is judged by: the policy on its floor, and the approvals."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from wheelguard.errors import UsageError
from wheelguard.model.policy import APPROVALS_FILE, BASE_POLICY_VARIABLE, POLICY_FILE, Approval, Unapplied
from wheelguard.model.request import Request
from wheelguard.model.rule import Catalogue
from wheelguard.policy.approvals import parse_approvals
from wheelguard.policy.floor import Floor, FlooredPolicy
from wheelguard.policy.loading import Policy, Reader, load_policy, pyproject_has_policy, read_from_disk
from wheelguard.policy.organisation import is_kept_with, load_floor, shared_entries
from wheelguard.policy.overlooked import overlooked_approvals, overlooked_policies
from wheelguard.policy.reviews import Entry, Reviews
from wheelguard.support.user_files import read_user_bytes

if TYPE_CHECKING:
    from wheelguard.support.git import Commit


class Criteria:
    """A policy, its floor and the approvals. `overlooked` are files like them that were not read."""

    def __init__(
        self,
        policy: Policy,
        entries: Sequence[Entry] = (),
        overlooked: Sequence[Unapplied] = (),
        floor: Floor | None = None,
    ) -> None:
        self.overlooked = tuple(overlooked)
        self.policy, self.floor = policy, floor
        self.reviews = Reviews(entries, policy.reviewers, floor.policy.reviewers if floor else ())

    def approvals_of(self, name: str) -> tuple[Approval, ...]:
        """Those that count."""
        return tuple(each.approval for each in self.reviews.standing(name))

    def unvouched_rules(self, name: str, sha256: str | None) -> list[str]:
        """The floor's rules that a baseline may not keep quiet, if only the repository approved it."""
        entries = [each for each in self.reviews.standing(name) if each.approval.sha256 == sha256]
        if self.floor is None or not entries or any(each.is_of_base for each in entries):
            return []
        return self.floor.closed_rules(name)


def load_criteria(request: Request, catalogue: Catalogue, default: str = "default") -> Criteria:
    """Those that the request and the environment name. Raises UsageError."""
    commit = None if request.policy_ref is None else _commit(request.policy_ref)
    read = commit.read if commit else None
    try:
        policy, approvals = (
            load_policy(request.policy, catalogue, read, default),
            load_approvals(request.approvals, read),
        )
    except UsageError as error:
        if read is None:
            raise
        raise UsageError(f"With --policy-ref {request.policy_ref}: {error.cause}", error.advice) from None
    floor = load_floor(request.base_policy, catalogue, commit)
    overlooked = list(_overlooked(request, policy, floor))
    if floor:
        _refuse_own_trust_root(request.trust_root, floor)
        policy = FlooredPolicy(policy, floor)
    path = request.approvals or APPROVALS_FILE
    entries = [Entry(approval=each, path=path) for each in approvals]
    if commit and os.path.isfile(path):
        try:
            entries += _proposed(path, set(approvals), commit.ref, policy)
        except UsageError as error:
            if policy.reviewers:
                overlooked.append(
                    Unapplied(path, f"No entry of the change counts. {error.cause}", error.advice)
                )
    for shared in request.shared_approvals:
        entries += shared_entries(shared, floor, commit)
    return Criteria(policy, entries, overlooked, floor)


def _proposed(path: str, trusted: set[Approval], ref: str, policy: Policy) -> list[Entry]:
    """The entries that the change adds. Where nobody signs, an unsigned one simply waits for its merge."""
    return [
        Entry(approval=each, path=path, absent_from=ref)
        for each in load_approvals(path, None)
        if each not in trusted and (each.signature or policy.reviewers)
    ]


def _refuse_own_trust_root(path: str | None, floor: Floor) -> None:
    if path and floor.relies_on_provenance and not is_kept_with(floor, path):
        raise UsageError(
            f"--trust-root {path} cannot decide whose signatures satisfy the base policy.",
            f"Leave it out, or keep the root in the folder of {floor.identity.source}.",
        )


def _overlooked(request: Request, policy: Policy, floor: Floor | None) -> Iterator[Unapplied]:
    # A policy that is here, but not yet in the trusted commit, is passed over on purpose.
    if request.policy is None and not policy.paths and not (request.policy_ref and _has_policy_on_disk()):
        yield from overlooked_policies()
    if request.approvals is None and not os.path.lexists(APPROVALS_FILE):
        yield from overlooked_approvals()
    if floor is None and os.environ.get(BASE_POLICY_VARIABLE) == "":
        yield Unapplied(
            BASE_POLICY_VARIABLE, "It is empty, so no base policy applies.", "Set it, or unset it."
        )
    granted = floor.policy.written.get("approvable", ()) if floor else ()
    if not set(policy.written.get("approvable", ())) <= set(granted):
        message = "approvable has no effect: only a base policy can say that."
        yield Unapplied(policy.identity.source, message, "Remove it.")


def _has_policy_on_disk() -> bool:
    try:
        return os.path.lexists(POLICY_FILE) or pyproject_has_policy(read_from_disk)
    except UsageError:
        return True


def _commit(ref: str) -> "Commit":
    from wheelguard.support.git import Commit

    return Commit(ref)


def commit_reader(ref: str) -> Reader:
    """Reads files as that commit holds them."""
    return _commit(ref).read


def load_approvals(choice: str | None, read: Reader | None) -> tuple[Approval, ...]:
    """The entries of the file that `choice` names, or else of the usual one, which may be absent."""
    path = choice or APPROVALS_FILE
    if read:
        # The trusted commit may well be older than the first approval.
        data = read(path)
    else:
        data = read_user_bytes(path, "approvals file") if choice or os.path.lexists(path) else None
    return () if data is None else parse_approvals(data, path)
