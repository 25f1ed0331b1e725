"""Loads what a run is judged by, from the working tree or wholly from a trusted commit."""

import os

from wheelguard.errors import UsageError
from wheelguard.model.approval import APPROVALS_FILE, Approval
from wheelguard.model.request import Request
from wheelguard.model.rule import Catalogue
from wheelguard.policy.approvals import parse_approvals
from wheelguard.policy.loading import Policy, Reader, load_policy
from wheelguard.support.user_files import read_user_bytes


class Criteria:
    """A policy and the approvals beside it."""

    def __init__(self, policy: Policy, approvals: tuple[Approval, ...] = ()) -> None:
        self.policy = policy
        self.approvals = approvals
        self._by_package: dict[str, list[Approval]] = {}
        for approval in approvals:
            self._by_package.setdefault(approval.package, []).append(approval)

    def approvals_of(self, name: str) -> tuple[Approval, ...]:
        return tuple(self._by_package.get(name, ()))


def load_criteria(request: Request, catalogue: Catalogue) -> Criteria:
    """Those that the request's `policy`, `approvals` and `policy_ref` name. Raises UsageError."""
    read = None if request.policy_ref is None else commit_reader(request.policy_ref)
    try:
        return Criteria(load_policy(request.policy, catalogue, read), load_approvals(request.approvals, read))
    except UsageError as error:
        if read is None:
            raise
        raise UsageError(f"With --policy-ref {request.policy_ref}: {error.cause}", error.advice) from None


def commit_reader(ref: str) -> Reader:
    """Reads files as that commit holds them."""
    from wheelguard.support.git import Commit

    return Commit(ref).read


def load_approvals(choice: str | None, read: Reader | None) -> tuple[Approval, ...]:
    """The entries of the file that `choice` names, or else of the usual one, which may be absent."""
    path = choice or APPROVALS_FILE
    if read:
        # The trusted commit may well be older than the first approval.
        data = read(path)
    else:
        data = read_user_bytes(path, "approvals file") if choice or os.path.lexists(path) else None
    return () if data is None else parse_approvals(data, path)
