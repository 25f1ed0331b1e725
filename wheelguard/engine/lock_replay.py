"""Judges a lock's last changes in git, each against the lock before it."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import asdict, replace

from wheelguard.engine.approvable import is_unchanged
from wheelguard.engine.judge import Judge
from wheelguard.engine.plan import Context
from wheelguard.engine.replay import rule_histories
from wheelguard.errors import UsageError, describe
from wheelguard.locks import included_by
from wheelguard.locks.finding import former_path
from wheelguard.model.examination import Remarks
from wheelguard.model.findings import Finding, Verdict
from wheelguard.model.report import Attachment, Replay, ReplayedCommit, Report, Result
from wheelguard.support.credentials import redact
from wheelguard.support.git import Change, Commit
from wheelguard.support.inert import encodable
from wheelguard.support.wording import listed

_WORST_LAST: tuple[Verdict, ...] = ("pass", "incomplete", "fail")


def _changes(locks: Sequence[str], last: int, until: str) -> Iterator[Change]:
    """The newest first. The commit that brought the first lock is no change of one."""
    included = [each for lock in locks for each in included_by(lock, until)]
    for change in Commit(until, locks[0]).changes_to(locks, last, included):
        parent = f"{change.commit}^"
        try:
            before = Commit(parent, locks[0])
        except UsageError:
            return
        if any(
            before.read(each) is not None or former_path(each, parent, change.commit) for each in change.paths
        ):
            yield change


def replay_lock(
    context: Context, last: int, until: str | None, verify: Callable[[Context], Report]
) -> Replay:
    """Each change is judged as of its own date, so that a release is as young as it was then."""
    request = context.request
    if not request.locks or request.targets or request.env or request.baseline or request.since or request.at:
        raise UsageError("A lock's replay takes the lock alone.", "Run: wheelguard replay -r LOCK --last N")
    if last < 1:
        raise UsageError(f"Cannot replay {last} changes.", "Ask for one or more.")
    judged = []
    for change in reversed(list(_changes(request.locks, last, until or "HEAD"))):
        asked = replace(request, locks=change.paths, at=change.commit, since=f"{change.commit}^")
        try:
            report = verify(replace(context, request=asked, now=change.date))
        except UsageError as error:
            report = Judge(context).report((), Remarks(problems=(describe(error),)))
        judged.append((change, report))
    if not judged:
        raise UsageError(
            f"git holds no change of {listed(request.locks)} up to {until or 'HEAD'}.",
            "Check the path. In a shallow clone, fetch more: git fetch --deepen=500.",
        )
    return _summed_up(judged)


def _summed_up(judged: Sequence[tuple[Change, Report]]) -> Replay:
    results: list[Result] = []
    attachments: list[Attachment] = []
    found: list[tuple[str, Finding]] = []
    commits = []
    for change, report in judged:
        first = len(results)
        for result, attachment in zip(report.results, report.attachments, strict=True):
            if not is_unchanged(result):
                results.append(result)
                attachments.append(attachment)
        found += ((change.commit, each) for result in results[first:] for each in result.findings)
        found += ((change.commit, each) for each in report.findings)
        commits.append(
            ReplayedCommit(
                commit=change.commit,
                date=change.date,
                subject=redact(encodable(change.subject)),
                locks=tuple(map(encodable, change.paths)),
                verdict=report.verdict,
                lock_changes=report.lock_changes or (),
                results=tuple(range(first, len(results))),
                findings=report.findings,
                problems=report.problems,
            )
        )
    whole = replace(
        judged[-1][1],
        verdict=max((each.verdict for each in commits), key=_WORST_LAST.index),
        results=tuple(results),
        attachments=tuple(attachments),
        findings=tuple(dict.fromkeys(finding for each in commits for finding in each.findings)),
        problems=tuple(dict.fromkeys(problem for each in commits for problem in each.problems)),
        lock_changes=None,
    )
    return Replay(**asdict(whole), by_rule=rule_histories(found), commits=tuple(commits))
