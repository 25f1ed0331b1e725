"""Plans a project's last releases, each against the one before it, and sums up what each rule said."""

import functools
from collections.abc import Iterable

from msgspec.structs import asdict, replace
from packaging.version import Version

from wheelguard.engine.plan import Baseline, Context, Download, Plan
from wheelguard.engine.planning.finder import Finder, NoSuchFileError, describe_wanted, project_name
from wheelguard.engine.planning.local_baselines import closest_release, version_of
from wheelguard.engine.planning.obtain import Subject, obtain
from wheelguard.engine.planning.pins import Wanted
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.index.choice import Chooser, by_version, without_prereleases
from wheelguard.index.client import Session
from wheelguard.index.listing import Candidate, Offer
from wheelguard.index.target import resolve_target
from wheelguard.model.examination import Remarks
from wheelguard.model.findings import LEVELS, Finding
from wheelguard.model.job import WheelFile
from wheelguard.model.report import NotChecked, Replay, Report, RuleHistory
from wheelguard.support.grouping import grouped
from wheelguard.support.versions import parse_version


def _before(finder: Finder, earlier: list[Offer], wheel: WheelFile) -> Baseline:
    if offer := closest_release(wheel.filename, earlier):
        return Baseline.found(finder.client.fetch(offer))
    return Baseline.skipped("it is the first release with a wheel")


def _releases(
    finder: Finder, chooser: Chooser, count: int, until: Version | None
) -> tuple[list[list[Offer]], Remarks]:
    """The wheels of so many releases, the newest first. Yanked ones count: they were current once."""
    wanted = describe_wanted(chooser)
    takes_prereleases = finder.policy.releases.pre_releases or bool(until and until.is_prerelease)

    passed_over: list[NotChecked] = []

    def pick(candidates: list[Candidate]) -> list[Candidate]:
        candidates = [each for each in candidates if until is None or each.version <= until]
        taken: list[list[Candidate]] = []
        passed_over.clear()
        for files in by_version(candidates if takes_prereleases else without_prereleases(candidates)):
            if len(taken) == count:
                break
            if wheels := chooser.wheels(files):
                taken.append(wheels)
            else:
                passed_over.append(NotChecked(f"{finder.name} {files[0].version}", f"no {wanted}"))
        return [wheel for wheels in taken for wheel in wheels]

    try:
        offers = finder.search(pick)
    except NoSuchFileError as error:
        raise IncompleteError(
            f"{finder.name}{f' up to {until}' if until else ''} has no {wanted} on {error.sources}.",
            "Check the name, or choose the target with --platform and --python-version.",
        ) from None
    releases: dict[Version, list[Offer]] = {}
    for offer in offers:
        releases.setdefault(version_of(offer.filename), []).append(offer)
    return list(releases.values()), Remarks(not_checked=tuple(passed_over))


def plan_history(context: Context, client: Session, project: str, last: int, until: str | None) -> Plan:
    """The plan for the `last` releases up to version `until`."""
    if last < 1:
        raise UsageError(f"Cannot replay {last} releases.", "Ask for one or more.")
    if (newest := parse_version(until or "")) is None and until is not None:
        raise UsageError(f"--until {until} is not a version.", "Give the newest version to replay.")
    subject = Subject(project_name(project), None)
    finder = Finder(subject.name, client, context.policy_for(subject.name))
    target = resolve_target(context.request.target)
    context = replace(context, python=target.python if target else None)
    try:
        releases, remarks = _releases(finder, Chooser(target), last + 1, newest)
    except IncompleteError as error:
        return Plan(ready=(subject.unavailable(error),))
    pending: list[Download] = []
    for offers, earlier in zip(releases[:last], [*releases[1:], []], strict=False):
        find = functools.partial(_before, finder, earlier)
        pending += [
            functools.partial(obtain, context, client, subject, Wanted(each), find) for each in offers
        ]
    return Plan(ready=(remarks,), pending=tuple(pending))


def rule_histories(found: Iterable[tuple[str | None, Finding]]) -> tuple[RuleHistory, ...]:
    """From each finding with its version or commit. The worst and most frequent come first."""
    seen = grouped(
        ((each.rule, each.level), (when, each.subject)) for when, each in found if each.waived is None
    )
    histories = []
    for (rule, level), hits in seen.items():
        whens, subjects = dict.fromkeys(when for when, _ in hits if when), sorted({each for _, each in hits})
        histories.append(RuleHistory(rule, level, len(hits), tuple(whens), tuple(subjects)))
    return tuple(
        sorted(histories, key=lambda each: (LEVELS.index(each.level), -len(each.versions), each.rule))
    )


def as_replay(report: Report) -> Replay:
    """The report with its results from the oldest release to the newest, and each rule's history."""
    pairs = sorted(
        zip(report.results, report.attachments, strict=True), key=lambda pair: Version(pair[0].version or "0")
    )
    results, attachments = tuple(each for each, _ in pairs), tuple(each for _, each in pairs)
    by_rule = rule_histories((result.version, each) for result in results for each in result.findings)
    return Replay(**asdict(replace(report, results=results, attachments=attachments)), by_rule=by_rule)
