"""The policy check: rules on the policy and the approvals themselves."""

from collections.abc import Iterable, Iterator, Sequence

from wheelguard.checks.family import Amendment, Family, WholeSet
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import Check, Finding, Level
from wheelguard.model.policy import Approval
from wheelguard.model.request import Request
from wheelguard.model.rule import Rule, rules_in
from wheelguard.policy.criteria import Criteria
from wheelguard.policy.excuses import Excuses
from wheelguard.policy.floor import Floor, FlooredPolicy
from wheelguard.policy.loading import Policy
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
APPROVAL_VOID = Rule(
    name="policy-approval-void",
    level="warning",
    summary="An approval of this file does not count.",
    explanation="A signed approval counts while it is exactly what a listed reviewer signed. Under "
    "`--policy-ref`, an unsigned one counts once it is merged, and the reviewers are those of that commit.",
    advice="Have a listed reviewer run `wheelguard approve --key`, and delete this entry.",
    beyond_review="it is about an approval itself",
)
BELOW_FLOOR = Rule(
    name="policy-below-floor",
    level="warning",
    summary="A setting, a waiver or an approval would lower the base policy, and has no effect.",
    explanation="A repository can tighten what the base policy sets, and cannot loosen it. Only the base "
    "policy can lower this rule. It can also make an error of it.",
    advice="Remove it, or ask the base policy's owners.",
    beyond_review="it is about the policy itself",
    under_floor="attempt",
)


def _attempts(criteria: Criteria, packages: Iterable[str] = ()) -> list[Finding]:
    policy = criteria.policy
    attempts = policy.attempts(packages) if isinstance(policy, FlooredPolicy) else ()
    return [BELOW_FLOOR.found(each, policy.identity.source) for each in attempts]


def unapplied_settings(criteria: Criteria, request: Request) -> Iterator[Finding]:
    """The findings on files, keys and options that have no effect on the run."""
    for each in (*criteria.policy.unapplied, *criteria.overlooked):
        yield IGNORED.found(each.message, each.path, advice=each.advice)
    yield from _attempts(criteria)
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


def on_the_waivers(criteria: Criteria, excuses: Excuses, checked: Sequence[str]) -> Iterator[Finding]:
    """The findings on a policy's waivers once a run is judged. `checked` are the names of its packages."""
    policy, floor = criteria.policy, criteria.floor
    packages = NamePatterns(waiver.package or "*" for waiver in policy.waivers)
    in_the_run = {position for name in set(checked) for position in packages.matching(name)}
    for position, waiver in enumerate(policy.waivers):
        title = f"The waiver of {waiver.rule}" + (f" for {waiver.package}" if waiver.package else "")
        owner = floor if floor and waiver in floor.waivers else policy
        level: Level | None = None
        if owner is floor and (waiver in excuses.in_force or position not in in_the_run):
            # It is there for some other repository.
            continue
        if waiver not in excuses.in_force:
            rule, message = WAIVER_EXPIRED, f"{title} expired on {waiver.expires}, and no longer applies."
        elif waiver in excuses.overruled:
            rule, message = BELOW_FLOOR, f"{title} cannot cover an error of the base policy."
        elif waiver not in excuses.used:
            rule, message = WAIVER_UNUSED, f"{title} covered nothing in this run."
            level = None if position in in_the_run else "note"
        else:
            continue
        subject = waiver.package or waiver.rule
        yield rule.finding(subject, message, path=owner.identity.source, observed=waiver.reason, level=level)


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


def _on_the_entries(seen: Examination, criteria: Criteria) -> Iterator[Finding]:
    """Why an entry that was meant for this file does not cover it."""
    of_bytes = criteria.reviews.of_bytes(seen.sha256 or "")
    namesakes = [each for each in criteria.reviews.of(seen.name) if each.approval.filename == seen.filename]
    for entry in dict.fromkeys((*of_bytes, *namesakes)):
        approval = entry.approval
        if entry.flaw:
            message = f"The approval of {approval.filename} in {entry.path} does not count: {entry.flaw}."
            yield APPROVAL_VOID.finding(seen.name, message)
        elif all(each.approval.package != seen.name for each in of_bytes) and entry in of_bytes:
            message = f"The approval of these bytes has no effect: it names {approval.package}."
            yield IGNORED.finding(seen.name, message, advice="Correct its `package`.")


def _on_the_reach(seen: Examination, whole: WholeSet, floor: Floor) -> Iterator[Finding]:
    """The approvals of this file that list an error which they may not accept."""
    entries = [
        each for each in whole.criteria.reviews.standing(seen.name) if each.approval.sha256 == seen.sha256
    ]
    settled = {accepted for each in entries if each.is_of_base for accepted in each.approval.findings}
    for entry in entries:
        beyond = set()
        for each in entry.approval.findings:
            rule = whole.catalogue.rules.get(each.rule)
            approver = rule and floor.approver(seen.name, each.rule, each.subject, rule.level)
            if approver == "nobody" or (approver == "base" and each not in settled):
                beyond.add(each.rule)
        if beyond:
            message = (
                f"The approval in {entry.path} cannot accept {listed(sorted(beyond))} for the base policy."
            )
            advice = (
                "That takes a waiver in the base policy or, unless it is a deny list, an approval "
                "that one of its reviewers signed or that is shared from its folder."
            )
            yield BELOW_FLOOR.finding(seen.name, message, advice=advice)


def across(whole: WholeSet, _: object) -> Iterator[Amendment | Remarks]:
    """The judge reports on waivers, since only it knows which were used."""
    criteria = whole.criteria
    for each in whole.examinations:
        findings = [
            *_other_bytes(each.filename, each.sha256, criteria.approvals_of(each.name)),
            *_on_the_entries(each, criteria),
            *(_on_the_reach(each, whole, criteria.floor) if criteria.floor else ()),
        ]
        yield Amendment(each, findings, Check("ran", "levels, waivers and approvals applied"))
    # The rest is among the unapplied settings.
    attempts = _attempts(criteria, (each.name for each in whole.examinations))[len(_attempts(criteria)) :]
    if attempts:
        yield Remarks(findings=tuple(attempts))


FAMILY: Family[None] = Family("policy", rules_in(globals()), across=across)
