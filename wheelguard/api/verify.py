"""`verify`, `audit`, `replay` and `watch`, each on an engine that lasts for the one call."""

from collections.abc import Callable, Sequence
from datetime import datetime

from wheelguard.engine.engine import Engine
from wheelguard.model.digest import Digest
from wheelguard.model.report import AuditSummary, Replay, Report
from wheelguard.model.request import Progress, Request, StrPath


def verify(request: Request, *, progress: Progress | None = None, now: datetime | None = None) -> Report:
    """Checks what the request names, and gives the verdict with its evidence.

    `now` is the moment at which ages and expiry dates are judged. Raises UsageError when the request, the
    policy or a lock is wrong. A bad wheel is a finding.
    """
    with Engine.for_request(request) as engine:
        return engine.verify(request, progress=progress, now=now)


def replay_lock(
    request: Request, last: int, *, until: str | None = None, progress: Progress | None = None
) -> Replay:
    """Judges the `last` commits that changed `request.locks`, up to the git ref `until`."""
    with Engine.for_request(request) as engine:
        return engine.replay_lock(request, last, until=until, progress=progress)


def audit(
    request: Request,
    out: StrPath,
    *,
    projects: Sequence[str] = (),
    resume: bool | None = None,
    progress: Progress | None = None,
    now: datetime | None = None,
) -> AuditSummary:
    """Checks the wheels under `request.targets` and on `request.index.index_url`, and streams to `out`.

    `projects` narrows the index. By default an interrupted audit in `out` is resumed and a finished one is
    replaced; `resume` decides otherwise.
    """
    with Engine.for_request(request) as engine:
        return engine.audit(request, out, projects=projects, resume=resume, progress=progress, now=now)


def replay(
    name: str,
    last: int,
    request: Request | None = None,
    *,
    until: str | None = None,
    progress: Progress | None = None,
    now: datetime | None = None,
) -> Replay:
    """Judges the project's `last` releases up to version `until`, each against the one before it.

    `request` gives the policy, the indexes and the target. Approvals are left out, since the question is
    what the policy would have asked a reviewer.
    """
    with Engine.for_request(request or Request()) as engine:
        return engine.replay(name, last, request, until=until, progress=progress, now=now)


def watch(
    request: Request,
    state: StrPath,
    *,
    publish: Callable[[Digest], object] | None = None,
    last: int | None = None,
    progress: Progress | None = None,
    now: datetime | None = None,
) -> Digest:
    """Judges what is new since the run that wrote `state`, for the names in `request.targets` and its locks.

    The state is saved only after `publish` has returned, so a digest that was not delivered is made again.
    `last` is how many of one project's new releases are judged: by default 3 at first, and then 10.
    """
    with Engine.for_request(request) as engine:
        return engine.watch(request, state, publish=publish, last=last, progress=progress, now=now)
