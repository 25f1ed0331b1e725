"""Loads what a run is judged by, from the working tree or wholly from a trusted commit."""

import os
from collections.abc import Callable, Collection
from datetime import UTC, datetime

from wheelguard.engine.planned import Context
from wheelguard.errors import UsageError
from wheelguard.model.approval import APPROVALS_FILE, Approval
from wheelguard.model.request import Progress, Request
from wheelguard.policy import Policy, load_policy
from wheelguard.support.user_files import read_user_bytes

# Gives a file's bytes, or None when there is no such file.
Reader = Callable[[str], bytes | None]


def load_context(request: Request, now: datetime | None = None, progress: Progress | None = None) -> Context:
    read = None if request.policy_ref is None else commit_reader(request.policy_ref)
    try:
        policy, approvals = read_policy(request, read), read_approvals(request, read)
    except UsageError as error:
        if read is None:
            raise
        raise UsageError(f"With --policy-ref {request.policy_ref}: {error.cause}", error.advice) from None
    return Context(
        request=request,
        policy=policy,
        approvals=approvals,
        now=now or datetime.now(UTC),
        progress=progress or Progress(),
    )


def commit_reader(ref: str) -> Reader:
    from wheelguard.support.git import Commit

    return Commit(ref).read


def read_policy(request: Request, read: Reader | None) -> Policy:
    return load_policy(request.policy, _rule_names, read)


def read_approvals(request: Request, read: Reader | None) -> tuple[Approval, ...]:
    path = request.approvals or APPROVALS_FILE
    if read:
        # The trusted commit may well be older than the first approval.
        data = read(path)
    elif request.approvals or os.path.lexists(path):
        data = read_user_bytes(path, "approvals file")
    else:
        data = None
    if data is None:
        return ()
    from wheelguard.policy.approvals import parse_approvals

    return parse_approvals(data, path)


def _rule_names() -> Collection[str]:
    from wheelguard.rules import all_rules

    return all_rules()
