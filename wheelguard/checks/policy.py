"""The policy check: rules on the policy and the approvals themselves."""

from collections.abc import Iterator, Sequence, Set

from wheelguard.checks.family import Amendment, Family, WholeSet
from wheelguard.model.findings import Check, Finding, Level
from wheelguard.model.policy import Approval, Waiver
from wheelguard.model.request import Request
from wheelguard.model.rule import Rule, rules_in
from wheelguard.policy.criteria import Criteria, Policy
from wheelguard.support.names import NamePatterns, slips
from wheelguard.support.wording import listed

WAIVER_EXPIRED = Rule(
    name="policy-waiver-expired",
    level="warning",
    summary="A waiver's date has passed.",
    explanation="A waiver applies up to and including that day, in UTC.",
    advice="Remove it, or review the reason and set a new date.",
)
WAIVER_UNUSED = Rule(
    name="policy-waiver-unused",
    level="warning",
    summary="A waiver covered no finding.",
    explanation="It may cover something unreviewed later. It is a note when its package was not in the run.",
    advice="Remove it if the finding is gone for good.",
)
IGNORED = Rule(
    name="policy-ignored",
    level="warning",
    summary="A policy, an approvals file, a key or an option does not apply to this run.",
    explanation="It lost to another policy, lies in a folder above the working directory, has a misspelt "
    "name, or can match nothing.",
    advice="Correct it or remove it.",
)
APPROVAL_MISMATCH = Rule(
    name="policy-approval-mismatch",
    summary="A file has the name of an approved file, but other bytes.",
    explanation="A published file never changes, so it was rebuilt or replaced after its review.",
    advice="Find out why it changed. Then review these bytes and approve them.",
)


def unapplied_settings(criteria: Criteria, request: Request) -> Iterator[Finding]:
    """The findings on files, keys and options that have no effect on the run."""
    for each in (*criteria.policy.unapplied, *criteria.overlooked):
        yield IGNORED.found(each.message, each.path, advice=each.advice)
    selection, index, no_lock = request.selection, request.index, "no lock is named"
    idle = {
        "--group": (selection.groups and not request.locks, no_lock),
        "--no-group": (selection.no_groups and not request.locks, no_lock),
        "--extra": (selection.extras and not request.locks, no_lock),
        "--all-groups": (selection.all_groups and not request.locks, no_lock),
        "--all-extras": (selection.all_extras and not request.locks, no_lock),
        "--index-url": (index.index_url and index.no_index, "--no-index is given"),
        "--extra-index-url": (index.extra_index_urls and index.no_index, "--no-index is given"),
    }
    for option, (is_idle, why) in idle.items():
        if is_idle:
            yield IGNORED.finding(option, f"It has no effect, because {why}.", advice="Leave it out.")


def idle_sections(policy: Policy, names: Sequence[str], is_whole_set: bool) -> Iterator[Finding]:
    """The findings on package sections that match none of a run's packages.

    One policy serves many runs, so only a likely slip is a warning, and only a lock gets a note on the rest.
    """
    if not (idle := policy.sections_for_none_of(names)):
        return
    source, others = policy.identity.source, []
    meant = {slip: name for name in sorted(names) if not policy.has_section(name) for slip in slips(name)}
    for section in idle:
        if guess := min((meant[slip] for slip in slips(section) if slip in meant), default=None):
            message = f"[packages.{section}] matches no package of this run."
            yield IGNORED.found(message, source, advice=f"Did you mean `{guess}`?")
        else:
            others.append(section)
    if others and is_whole_set:
        message = f"The lock has no package for these sections: {listed(others)}."
        yield IGNORED.found(message, source, advice="Check each against the name in the lock.", level="note")


def on_the_waivers(
    policy: Policy, in_force: Set[Waiver], used: Set[Waiver], checked: Sequence[str]
) -> Iterator[Finding]:
    """The findings on a policy's waivers once a run is judged. `checked` are the names of its packages."""
    source = policy.identity.source
    packages = NamePatterns(waiver.package or "*" for waiver in policy.waivers)
    in_the_run = {position for name in set(checked) for position in packages.matching(name)}
    for position, waiver in enumerate(policy.waivers):
        title = f"The waiver of {waiver.rule}" + (f" for {waiver.package}" if waiver.package else "")
        level: Level | None = None
        if waiver not in in_force:
            rule, message = WAIVER_EXPIRED, f"{title} expired on {waiver.expires}, and no longer applies."
        elif waiver not in used:
            rule, message = WAIVER_UNUSED, f"{title} covered nothing in this run."
            level = None if position in in_the_run else "note"
        else:
            continue
        subject = waiver.package or waiver.rule
        yield rule.finding(subject, message, path=source, observed=waiver.reason, level=level)


def _other_bytes(
    filename: str | None, sha256: str | None, approvals: Sequence[Approval]
) -> Iterator[Finding]:
    if not (filename and sha256) or any(each.sha256 == sha256 for each in approvals):
        return
    if namesake := next((each for each in approvals if each.filename.lower() == filename.lower()), None):
        yield APPROVAL_MISMATCH.finding(
            filename,
            f"Other bytes were approved under this name on {namesake.date}.",
            expected=f"sha256:{namesake.sha256}",
            observed=f"sha256:{sha256}",
        )


def across(whole: WholeSet, _: object) -> Iterator[Amendment]:
    """The judge reports on waivers, since only it knows which were used."""
    approved_as = {each.sha256: each.package for each in whole.criteria.approvals}
    for each in whole.examinations:
        approvals = whole.criteria.approvals_of(each.name)
        findings = list(_other_bytes(each.filename, each.sha256, approvals))
        if each.sha256 in approved_as and all(other.sha256 != each.sha256 for other in approvals):
            message = f"The approval of these bytes has no effect: it names {approved_as[each.sha256]}."
            findings.append(IGNORED.finding(each.name, message, advice="Correct its `package`."))
        yield Amendment(each, findings, Check("ran", "levels, waivers and approvals applied"))


FAMILY: Family[None] = Family("policy", rules_in(globals()), across=across)
