"""The advisory check: what a local copy of OSV's records says about a release, and about its past."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wheelguard.checks.family import Amendment, Family, WholeSet
from wheelguard.model.advisories import Advisory, AdvisoryChanges, AdvisoryCopy
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import Check, Finding, Level
from wheelguard.model.lock import Location, Pin, by_name
from wheelguard.model.policy import PackagePolicy
from wheelguard.model.rule import Rule, rules_in
from wheelguard.support.versions import same_version
from wheelguard.support.wording import counted

if TYPE_CHECKING:
    from wheelguard.advisories.copy import Advisories

MALICIOUS = Rule(
    name="advisory-malicious",
    summary="A record that is not withdrawn calls this release malware.",
    explanation="It is matched by name and version, so also when the index has deleted the file. False "
    "reports happen: a waiver can name any of the record's ids as its subject.",
    advice="Do not install it. Change the secrets of each machine that did. Waive a false report.",
    beyond_review="a record calls it malware, and a false report takes a waiver",
    means_malware=True,
    subject_has_aliases=True,
    silenced_by=("advisories.private",),
)
VULNERABLE = Rule(
    name="advisory-vulnerable",
    level="warning",
    summary="A record says that this release has a vulnerability.",
    explanation="Records that are aliases of each other make one finding. It is a note if the baseline had "
    "it too.",
    advice="Move to a release that fixes it, or find out whether it can affect you.",
    concerns_release=True,
    subject_has_aliases=True,
)
HIT = Rule(
    name="advisory-hit",
    level="warning",
    summary="A record calls a release malware that was approved, or is a baseline.",
    explanation="Records come late, so it may have been installed. What a release shares with such a "
    "baseline does not count as new.",
    advice="Change the secrets of each machine that installed it, remove any approval of it, and compare "
    "with an earlier release.",
    concerns_release=True,
    subject_has_aliases=True,
)
NAMESAKE = Rule(
    name="advisory-namesake",
    level="note",
    summary="A record calls the public project with a private package's name malware.",
    explanation="It takes the place of the error for an editable install, and where the policy sets "
    "advisories.private, unless the record lists this version or the file came from the public index.",
    advice="Make sure that no installer looks for this name on the public index.",
    subject_has_aliases=True,
)
COPY_OLD = Rule(
    name="advisory-copy-old",
    level="warning",
    summary="The kept advisories were last refreshed more than 14 days ago.",
    explanation="Nothing refreshes them unasked. With advisories.maximum-age-days, that limit holds instead.",
    advice="Run: wheelguard advisories refresh",
)

_NO_COPY = Check("skipped", "no copy; run `wheelguard advisories refresh`")
_FORGOTTEN_AFTER = timedelta(days=14)
_IF_PRIVATE = (
    "If yours is a private package of that name, set advisories.private in its section of the policy."
)


def why_unusable(copy: "Advisories", policy: PackagePolicy, now: datetime) -> str | None:
    """Why a release that no record matches may not pass for that."""
    identity, days = copy.identity, policy.advisories.maximum_age_days
    if copy.damage or days is None or (identity.date and now - identity.date <= timedelta(days=days)):
        return copy.damage
    step = "Run: wheelguard advisories refresh" if identity.refreshed else "Get a fresh copy."
    return (
        f"The advisories from {identity.source} are too old: {identity.dated}, and "
        f"advisories.maximum-age-days is {days:g}. {step}"
    )


def is_known_malware(copy: "Advisories | None", name: str, version: str) -> bool:
    """Whether a record singles this release out, so that another would make a better baseline."""
    return any(
        each.malicious and not each.whole_project for each in (copy.matching(name, version) if copy else ())
    )


def _finding(
    rule: Rule,
    advisory: Advisory,
    says: str,
    location: Location | None = None,
    *,
    level: Level | None = None,
    advice: str | None = None,
) -> Finding:
    message = f"{says}: {advisory.summary}" if advisory.summary else says
    return rule.finding(
        advisory.id,
        message if message.endswith((".", "…")) else f"{message}.",
        path=location.path if location else None,
        line=location.line if location else None,
        observed=", ".join(advisory.ids) if advisory.aliases else None,
        level=level,
        advice=advice,
    )


def _is_from_public_index(examination: Examination) -> bool:
    if not (examination.file and examination.file.release):
        return False
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return urlsplit(examination.file.release.index).hostname == urlsplit(PYPI_SIMPLE_ENDPOINT).hostname


def _against_release(each: Examination, advisory: Advisory, is_old: bool, is_private: bool) -> Finding:
    release = f"{each.name} {each.version or ''}".strip()
    if not advisory.malicious:
        grade = f" ({advisory.severity})" if advisory.severity else ""
        fix = f"fixed in {advisory.fixed_in}" if advisory.fixed_in else "with no known fix"
        says = f"{release} has a vulnerability{grade}, {fix}"
        return _finding(VULNERABLE, advisory, says, each.location, level="note" if is_old else None)
    if not advisory.whole_project or _is_from_public_index(each):
        return _finding(MALICIOUS, advisory, f"{release} is reported as malware", each.location)
    says = f"Every release of the public project {each.name} is reported as malware"
    if is_private or (each.installed and each.installed.editable):
        return _finding(NAMESAKE, advisory, says, each.location)
    return _finding(MALICIOUS, advisory, says, each.location, advice=f"{MALICIOUS.advice} {_IF_PRIVATE}")


def _old_version(each: Examination, old_pins: Mapping[str, list[Pin]]) -> str | None:
    """The old lock still tells it when the file is gone, as malware soon is."""
    if each.baseline:
        return each.baseline.version
    versions = [pin.version for pin in old_pins.get(each.name, ())]
    return each.version if each.version in versions else next(reversed(versions), None)


def _amendment(whole: WholeSet, copy: "Advisories", each: Examination, old: str | None) -> Amendment:
    policy = whole.criteria.policy.for_package(each.name)
    now, before = copy.matching(each.name, each.version), copy.matching(each.name, old) if old else ()
    has, had = {one.id for one in now}, {one.id for one in before}
    findings = [_against_release(each, one, one.id in had, policy.advisories.private) for one in now]
    namesakes = {finding.subject for finding in findings if finding.rule == NAMESAKE.name}
    changes = AdvisoryChanges(
        fixes=tuple(one for one in before if one.id not in has and each.version),
        brings=tuple(one for one in now if one.id not in had | namesakes),
        keeps=tuple(one for one in now if one.id in had - namesakes),
    )
    if why := why_unusable(copy, policy, whole.now):
        check = Check("failed", why)
    elif copy.knows(each.name) and not each.version:
        check = Check("skipped", "its version is unknown")
    else:
        tally = counted(len(now), "match", "matches") if now else "no match"
        check = Check("ran", f"{tally}; {copy.identity.dated}")
    says = f"The baseline, {each.name} {old}, is reported as malware"
    malware = {one.id for one in now if one.malicious}
    findings += (_finding(HIT, one, says) for one in before if one.malicious and one.id not in malware)
    is_void = any(finding.rule == HIT.name for finding in findings)
    return Amendment(
        each, findings, check, voids_baseline=is_void, advisories=changes if now or before else None
    )


def _past_hits(whole: WholeSet, copy: "Advisories", told: Mapping[str, list[str]]) -> Iterator[Finding]:
    """What was once accepted, and is neither examined nor a baseline in this run."""
    past: dict[tuple[str, str], tuple[str, Location]] = {}
    for pin in whole.baseline_lock.pins if whole.baseline_lock else ():
        past[pin.name, pin.version or ""] = "which the old lock held", Location(pin.location.path, None)
    reviews = whole.criteria.reviews
    for entry in (each for name in filter(copy.knows, reviews.packages) for each in reviews.standing(name)):
        approval = entry.approval
        past[approval.package, approval.version] = f"approved on {approval.date}", Location(entry.path, None)
    for (name, version), (how, location) in past.items():
        if not any(same_version(version, each) for each in told.get(name, ())):
            is_private = whole.criteria.policy.for_package(name).advisories.private
            for one in copy.matching(name, version):
                if one.malicious and not (is_private and one.whole_project):
                    yield _finding(HIT, one, f"{name} {version}, {how}, is reported as malware", location)


def _forgotten(whole: WholeSet, identity: AdvisoryCopy) -> Iterator[Finding]:
    has_limit = whole.criteria.policy.base.advisories.maximum_age_days is not None
    if identity.refreshed and whole.now - identity.refreshed > _FORGOTTEN_AFTER and not has_limit:
        yield COPY_OLD.finding("advisories", f"They were last refreshed on {identity.refreshed:%Y-%m-%d}.")


def across(whole: WholeSet, _: Mapping[Examination, None]) -> Iterator[Amendment | Remarks]:
    """It needs no file, so it also answers for what is installed, deleted or cannot be read."""
    if (copy := whole.advisories) is None:
        yield from (Amendment(each, check=_NO_COPY) for each in whole.examinations)
        return
    old_pins = by_name(whole.baseline_lock.pins if whole.baseline_lock else ())
    told: dict[str, list[str]] = {}
    for each in whole.examinations:
        old = _old_version(each, old_pins)
        told.setdefault(each.name, []).extend((each.version or "", old or ""))
        yield _amendment(whole, copy, each, old)
    yield Remarks(findings=(*_past_hits(whole, copy, told), *_forgotten(whole, copy.identity)))


FAMILY: Family[None] = Family("advisory", rules_in(globals()), across=across, reads_members=False)
