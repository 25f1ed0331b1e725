"""Runs a policy over a project's past releases, to tune it before it is enforced."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec.structs import asdict, replace
from packaging.version import Version

from wheelguard.api.verify import run_plan
from wheelguard.engine.context import load_context
from wheelguard.engine.plan.history import plan_history
from wheelguard.engine.plan.releases import project_name
from wheelguard.errors import UsageError
from wheelguard.model.findings import LEVELS, Level
from wheelguard.model.report import Replay, Result, RuleHistory
from wheelguard.model.request import Progress, Request
from wheelguard.support.versions import parse_version


def _by_rule(results: Sequence[Result]) -> Iterator[RuleHistory]:
    seen: dict[tuple[str, Level], list[tuple[str | None, str]]] = {}
    for result in results:
        for finding in result.findings:
            if finding.waived is None:
                seen.setdefault((finding.rule, finding.level), []).append((result.version, finding.subject))
    for (rule, level), hits in seen.items():
        versions = dict.fromkeys(version for version, _ in hits if version)
        yield RuleHistory(rule, level, len(hits), tuple(versions), tuple(sorted({each for _, each in hits})))


def replay(
    name: str,
    last: int,
    request: Request | None = None,
    *,
    until: str | None = None,
    progress: Progress | None = None,
    now: datetime | None = None,
) -> Replay:
    """Judges the `last` releases up to version `until`, each against the one before it.

    `request` gives the policy, the indexes and the target. Approvals are left out, since the question is
    what the policy would have asked a reviewer.
    """
    if last < 1:
        raise UsageError(f"Cannot replay {last} releases.", "Ask for one or more.")
    if until is not None and parse_version(until) is None:
        raise UsageError(f"--until {until} is not a version.", "Give the newest version to replay.")
    context = load_context(request or Request(), (now or datetime.now(UTC)).astimezone(UTC), progress)
    context = replace(context, approvals=())
    report = run_plan(plan_history(context, project_name(name), last, parse_version(until or "")), context)
    pairs = sorted(
        zip(report.results, report.attachments, strict=True), key=lambda pair: Version(pair[0].version or "0")
    )
    results, attachments = zip(*pairs, strict=True)
    histories = sorted(
        _by_rule(results), key=lambda each: (LEVELS.index(each.level), -len(each.versions), each.rule)
    )
    return Replay(
        **asdict(replace(report, results=results, attachments=attachments)), by_rule=tuple(histories)
    )
