"""The release check: what an index says about a file, such as withdrawn, quarantined or too new."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import IndexFacts, Job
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
)
HASH_MISMATCH = Rule(
    name="release-hash-mismatch",
    summary="The file's bytes differ from the hash that its index lists.",
    explanation="An index never changes a file. Other bytes under the same name mean that a mirror, a proxy "
    "or a local copy was altered or damaged.",
    advice="Fetch the file from the original index and compare; tell the operator of the one that differs.",
)
YOUNG = Rule(
    name="release-young",
    level="warning",
    summary="The file is younger than the policy's minimum age.",
    explanation="Most malicious releases are found and removed within days. The age is the file's own, so a "
    "wheel that was added late to an old version is young too.",
    advice="Wait, review it now, or lower releases.minimum-age-days.",
    enforces=("releases.minimum-age-days",),
    silenced_by=("releases.minimum-age-days",),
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


def _findings(name: str, job: Job, release: IndexFacts) -> Iterator[Finding]:
    filename, policy = job.wheel.filename, job.policy.releases
    yield from project_findings(name, release)
    if release.yanked:
        yield YANKED.finding(name, f"{filename} is yanked on {release.index}{_because(release.yank_reason)}")
    if release.uploaded and is_young(release.uploaded, policy, job.now):
        days = f"{policy.minimum_age_days:g} day{'' if policy.minimum_age_days == 1 else 's'}"
        yield YOUNG.finding(
            name,
            f"{filename} was uploaded less than {days} ago.",
            expected=f"at least {days} old",
            observed=f"uploaded {_moment(release.uploaded)}",
        )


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
