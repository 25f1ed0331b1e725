"""Holds an environment against the lock and against what each distribution claims."""

import functools
from collections.abc import Iterator, Mapping, Sequence

from wheelguard.checks.family import Amendment, WholeSet
from wheelguard.checks.installed import rules
from wheelguard.checks.installed.survey import Account, judge_caches, survey
from wheelguard.environment.layout import find_environment, list_distributions
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import Check, Finding
from wheelguard.model.installed import Claim, Installed
from wheelguard.model.lock import Pin, by_name
from wheelguard.model.report import NotChecked
from wheelguard.support.wording import counted


def check_environment(
    path: str, whole: WholeSet, kept: Mapping[Examination, Claim]
) -> Iterator[Amendment | Remarks]:
    """An amendment for each installed distribution, and remarks on what belongs to none."""
    env, policy, lock = find_environment(path), whole.criteria.policy, whole.lock
    claimed = {each: kept.get(each) or Claim(each.installed) for each in whole.examinations if each.installed}
    examined = {claim.installed.info: claim for claim in claimed.values()}
    # Planning broke off for these. RECORD must still say which files are theirs.
    lost = [each for each in list_distributions(env) if each.info not in examined]
    claims = [*examined.values(), *map(Claim, lost)]

    def judges_bytecode(owner: Installed | None) -> bool:
        return policy.for_package(owner.name if owner else "").rules.get(rules.BYTECODE.name) != "off"

    # In a worker for a library call, since parsing launchers takes process-wide settings.
    (found,) = whole.spread(
        functools.partial(survey, env, limits=policy.base.limits, threads=whole.cores), [claims]
    )
    caches = {
        cache: found.account_of(owner) for cache, owner in found.caches.items() if judges_bytecode(owner)
    }
    judge_caches(caches, env, policy.base.limits, whole.spread)
    pins = by_name(lock.pins if lock else ())
    projects = {each.pin.name for each in lock.left_out if each.pin.source == "project"} if lock else set()
    folders: dict[str, list[str]] = {}
    for claim in claims:
        folders.setdefault(claim.installed.name, []).append(env.show(claim.installed.info))
    for examination, claim in claimed.items():
        installed, account = claim.installed, found.account_of(claim.installed)
        expected = lock is None or installed.name in pins or installed.name in projects
        findings = [*account.findings, *_lock_findings(installed, pins.get(installed.name, ()), expected)]
        if installed.name in pins and len(namesakes := folders[installed.name]) > 1:
            findings.append(rules.duplicate(installed, sorted(namesakes)))
        findings += (rules.hook_finding(hook, expected) for hook in account.hooks)
        if examination.file and examination not in kept:
            account.problems.append("its locked wheel could not be examined")
        status = _status(claim, account, judges_bytecode(installed))
        # With no wheel, the lock's hash is an sdist's or nothing's. It says nothing about these files.
        yield Amendment(examination, findings, status, voids_trust=claim.wheel is None)
    uncompared = (f"The installed {each.name} was not compared with its locked wheel." for each in lost)
    yield Remarks(
        findings=(
            *found.unowned.findings,
            *(rules.absent(pins[name][0]) for name in pins if name not in folders),
        ),
        problems=(*uncompared, *found.unowned.problems),
        not_checked=tuple(_bytecode_left([*found.accounts.values(), found.unowned])),
    )


def _lock_findings(installed: Installed, pins: Sequence[Pin], expected: bool) -> Iterator[Finding]:
    if not expected:
        yield rules.unlocked(installed)
    elif pins and not any(installed.is_version(pin.version) for pin in pins):
        yield rules.other_version(installed, pins[0])


def _status(claim: Claim, account: Account, judges_bytecode: bool) -> Check:
    if account.problems:
        more = len(account.problems) - 1
        return Check("failed", account.problems[0] + (f" (and {more:,} more)" if more else ""))
    authority = "the locked wheel and RECORD" if claim.wheel else "RECORD alone"
    parts = [f"{counted(account.files_checked, 'file')} held against {authority}"]
    if compiled := account.caches.get("equal"):
        parts.append(f"{counted(compiled, 'bytecode file')} compiled again")
    if not judges_bytecode:
        parts.append("bytecode not checked, as the policy says")
    return Check("ran", "; ".join(parts))


def _bytecode_left(accounts: Sequence[Account]) -> Iterator[NotChecked]:
    if partly := sum(each.caches.get("plausible", 0) for each in accounts):
        reason = "checked only by the names in them, since wheelguard runs on another Python version"
        yield NotChecked("__pycache__", f"{counted(partly, 'bytecode file')} {reason}")
    if unjudged := sum(each.caches.get("unjudged", 0) for each in accounts):
        reason = "of another tool, of Python before 3.11, or of a source past the size limit"
        yield NotChecked("__pycache__", f"{counted(unjudged, 'bytecode file')} {reason}")
