"""The release check: what an index says about a file, such as withdrawn, quarantined or too new."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import IndexFacts, Job, ReleaseShape
from wheelguard.model.policy import Releases
from wheelguard.model.rule import Rule, rules_in
from wheelguard.support.inert import shorten
from wheelguard.support.wording import listed

YANKED = Rule(
    name="release-yanked",
    summary="The file's publisher has withdrawn it.",
    explanation="A release is yanked when it is broken or compromised. Installers still take it when it is "
    "pinned, so a lock keeps it in use until someone looks.",
    advice="Move to a release that is not yanked.",
)
QUARANTINED = Rule(
    name="release-quarantined",
    summary="The index has quarantined the project.",
    explanation="An index quarantines a project that it suspects of being malware, and then lists none of "
    "its files. A copy in a cache or a mirror is just as suspect.",
    advice="Do not install it, and check the machines that already did.",
    beyond_review="the index has quarantined it",
    means_malware=True,
)
HASH_MISMATCH = Rule(
    name="release-hash-mismatch",
    summary="The file's bytes differ from the hash that its index lists.",
    explanation="An index never changes a file. Other bytes under the same name mean that a mirror, a proxy "
    "or a local copy was altered or damaged.",
    advice="Fetch the file from the original index and compare; tell the operator of the one that differs.",
)
DELETED = Rule(
    name="release-deleted",
    summary="The index no longer lists a release that is in use.",
    explanation="An index deletes what it finds to be malware, and projects delete old nightlies. Only "
    "`watch` raises it. A warning when the target does not install the missing file.",
    advice="Find out why it is gone, and move to a release that is listed.",
    beyond_review="the index has deleted it",
)
FILE_ADDED = Rule(
    name="release-file-added",
    level="warning",
    summary="A pinned version has gained a file.",
    explanation="Projects add wheels to an old release, and so can whoever steals their account. Only "
    "`watch` raises it, and it also judges the file if the target would take it.",
    advice="Check that the project published it, before you lock again.",
)
YOUNG = Rule(
    name="release-young",
    level="warning",
    summary="The file is younger than the policy's minimum age.",
    explanation="Most malicious releases are found and removed within days. The age is the file's own, so a "
    "wheel that was added late to an old version is young too.",
    advice="Wait, review it now, or lower releases.minimum-age-days.",
    enforces=("releases.minimum-age-days",),
    silenced_by=("releases.minimum-age-days", "releases.excuse-fixes"),
)
YOUNG_FIX = Rule(
    name="release-young-fix",
    level="note",
    summary="The file is young, and need not wait because it fixes an advisory.",
    explanation="With releases.excuse-fixes it takes the place of release-young, for the very version that "
    "a record names as its fix. A baseline must have had the advisory. A file that was added to the "
    "version more than a day after its first still waits.",
    advice="Read its changes: few others have yet.",
)
SHAPE = Rule(
    name="release-shape",
    level="warning",
    summary="The sdist or the platform wheels that the baseline had are gone.",
    explanation="Someone with a stolen token often uploads one wheel and nothing else. Wheels count by "
    "system: Linux, macOS and Windows. Within an hour of the release's last file the upload may be under "
    "way, and nothing is said. It is a note where the index gives no upload times.",
    advice="Find out whether the project changed how it builds its releases.",
    concerns_release=True,
)
ARCHIVED = Rule(
    name="release-archived",
    level="warning",
    summary="The project's maintainers have archived it.",
    explanation="An archived project gets no further releases, security fixes included.",
    advice="Plan a move to a maintained project.",
)
DEPRECATED = Rule(
    name="release-deprecated",
    level="warning",
    summary="The project's maintainers have marked it as deprecated.",
    explanation="A deprecated project is obsolete, and another has usually taken its place.",
    advice="Plan a move to its successor.",
)
BASELINE_YANKED = Rule(
    name="release-baseline-yanked",
    level="note",
    summary="The baseline has been yanked.",
    explanation="Whatever was wrong with the baseline does not count as new in this release.",
    advice="If it was yanked for security, compare with an earlier release as well.",
)

_UNDER_WAY = timedelta(hours=1)
_ADDED_LATE = timedelta(days=1)
_BY_STATUS = {"quarantined": QUARANTINED, "archived": ARCHIVED, "deprecated": DEPRECATED}


def _moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _because(reason: str | None) -> str:
    return f": {shorten(reason.strip().rstrip('.'), 300)}." if reason else "."


def is_young(uploaded: datetime | None, policy: Releases, now: datetime) -> bool:
    days = policy.minimum_age_days
    return uploaded is not None and days > 0 and now - uploaded < timedelta(days=days)


def project_findings(name: str, release: IndexFacts) -> Iterator[Finding]:
    status = release.project_status or ""
    if rule := _BY_STATUS.get(status):
        message = f"{release.index} marks the project as {status}{_because(release.status_reason)}"
        yield rule.finding(name, message, expected="active", observed=status)


def came_with_its_release(release: IndexFacts) -> bool:
    """A file that was added later is not what an advisory's author saw."""
    first = release.shape.first_upload if release.shape else None
    return bool(first and release.uploaded and release.uploaded - first <= _ADDED_LATE)


def _young(name: str, job: Job, release: IndexFacts, uploaded: datetime) -> Finding:
    policy = job.policy.releases
    days = f"{policy.minimum_age_days:g} day{'' if policy.minimum_age_days == 1 else 's'}"
    rule, message, advice = YOUNG, f"{job.wheel.filename} was uploaded less than {days} ago.", None
    if job.fixes and came_with_its_release(release):
        message += f" It fixes {listed(job.fixes, 3)}."
        if policy.excuse_fixes:
            rule = YOUNG_FIX
        else:
            advice = "Wait, review it now, or set releases.excuse-fixes so that fixes need not wait."
    expected, observed = f"at least {days} old", f"uploaded {_moment(uploaded)}"
    return rule.finding(name, message, expected=expected, observed=observed, advice=advice)


def _kinds(shape: ReleaseShape) -> list[str]:
    return ["sdist"] * shape.has_sdist + [f"{system} wheel" for system in shape.systems]


def _lost_shape(name: str, job: Job, release: IndexFacts, baseline: IndexFacts) -> Iterator[Finding]:
    new, old = release.shape, baseline.shape
    # Another index may simply hold fewer of a release's files.
    if not (new and old) or release.index != baseline.index:
        return
    if new.last_upload and min(release.as_of or job.now, job.now) - new.last_upload < _UNDER_WAY:
        return
    if gone := [each for each in _kinds(old) if each not in _kinds(new)]:
        doubt = "" if new.last_upload else " It gives no upload times, so more may still come."
        yield SHAPE.finding(
            name,
            f"{release.index} lists no {' and no '.join(gone)} for this release, unlike its baseline.{doubt}",
            expected=", ".join(_kinds(old)),
            observed=", ".join(_kinds(new)) or "no sdist and no platform wheel",
            level=None if new.last_upload else "note",
        )


def yanked(name: str, filename: str, release: IndexFacts) -> Finding:
    return YANKED.finding(name, f"{filename} is yanked on {release.index}{_because(release.yank_reason)}")


def _findings(name: str, job: Job, release: IndexFacts) -> Iterator[Finding]:
    filename, policy = job.wheel.filename, job.policy.releases
    yield from project_findings(name, release)
    if release.yanked:
        yield yanked(name, filename, release)
    if release.uploaded and is_young(release.uploaded, policy, job.now):
        yield _young(name, job, release, release.uploaded)
    if job.baseline and job.baseline.release:
        yield from _lost_shape(name, job, release, job.baseline.release)


def hash_mismatch(name: str, filename: str, expected: tuple[str, ...], observed: str) -> Finding:
    message = f"{filename} does not have the hash that its index lists."
    return HASH_MISMATCH.finding(name, message, expected=listed(expected, 3), observed=observed)


def _status(release: IndexFacts, policy: Releases) -> Check:
    facts = "yanked" if release.yanked else "not yanked"
    if release.as_of:
        facts += f" as of {_moment(release.as_of)} (offline)"
    if release.uploaded:
        return Check("ran", f"{facts}, uploaded {_moment(release.uploaded)}")
    if policy.minimum_age_days:
        return Check("skipped", f"the index gives no upload time, so the age is unknown; {facts}")
    return Check("ran", facts)


def run(case: Case) -> Outcome[None]:
    job, name = case.job, case.release.facts.name
    file, old, policy = job.wheel, job.baseline, job.policy.releases
    findings: list[Finding] = []
    if old and old is not file and old.release and old.release.yanked:
        message = f"The baseline {old.filename} is yanked{_because(old.release.yank_reason)}"
        findings.append(BASELINE_YANKED.finding(name, message))
    if file.release is None:
        return Outcome(Check("skipped", "not taken from an index"), findings)
    findings += _findings(name, job, file.release)
    return Outcome(file.release.unknown or _status(file.release, policy), findings)


FAMILY = Family("release", rules_in(globals()), run, reads_members=False)
