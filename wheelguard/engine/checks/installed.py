"""The installed check. Workers say what each locked wheel holds; the environment is then read as a whole."""

import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor

from wheelguard.engine.case import Case
from wheelguard.engine.environment import is_version, pins_by_name
from wheelguard.engine.executor import available_cores
from wheelguard.engine.planned import Context, Plan
from wheelguard.engine.pool import process_pool
from wheelguard.errors import IncompleteError
from wheelguard.installed.bytecode import Judgement
from wheelguard.installed.contents import contents_of
from wheelguard.installed.distributions import list_distributions
from wheelguard.installed.layout import Layout, find_layout
from wheelguard.installed.survey import Account, Judge, survey
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Check, Finding
from wheelguard.model.installed import Claim, Installed
from wheelguard.model.lock import Pin
from wheelguard.model.report import NotChecked
from wheelguard.model.rule import findings_for
from wheelguard.rules import installed as rules
from wheelguard.support.wording import counted


def run(case: Case) -> Check:
    if case.job.installed:
        contents = contents_of(case.wheel) if case.wheel.facts.readable else None
        case.examination.deferred["installed"] = Claim(case.job.installed, contents)
    # `across` has the last word. If it never comes to that, the check must not count as done.
    return Check("failed", "the environment was not read")


def across(examinations: Sequence[Examination], plan: Plan, context: Context) -> None:
    layout = find_layout(context.request.env or "")
    claimed, claims = _gather_claims(examinations, layout, plan)

    def judges_bytecode(name: str) -> bool:
        return context.policy.for_package(name).rules.get(rules.BYTECODE.name) != "off"

    cores = context.request.jobs or available_cores()
    found = survey(
        layout,
        claims,
        context.policy.base.limits,
        threads=cores,
        spread=functools.partial(_spread, cores),
        caches_of=judges_bytecode,
    )
    pins = pins_by_name(plan.lock)
    projects = (
        {each.pin.name for each in plan.lock.left_out if each.pin.source == "project"} if plan.lock else set()
    )
    folders: dict[str, list[str]] = {}
    for claim in claims:
        folders.setdefault(claim.installed.name, []).append(layout.show(claim.installed.info))
    for examination, claim in claimed:
        account = found.accounts[claim.installed.info]
        examination.findings += findings_for(account.faults, rules.RULES, claim.installed.name)
        expected = plan.lock is None or claim.installed.name in pins or claim.installed.name in projects
        examination.findings += _lock_findings(claim.installed, pins.get(claim.installed.name, ()), expected)
        if claim.installed.name in pins and len(namesakes := folders[claim.installed.name]) > 1:
            examination.findings.append(rules.duplicate(claim.installed, sorted(namesakes)))
        examination.findings += (rules.hook_finding(hook, expected) for hook in account.hooks)
        if "installed" not in examination.deferred:
            account.problems.append("its locked wheel could not be examined")
        examination.checks["installed"] = _status(claim, account, judges_bytecode(claim.installed.name))
        if claim.wheel is None:
            # The lock's hash is an sdist's, or nothing's: it says nothing about these files.
            examination.trust.clear()
    plan.findings += findings_for(found.unowned.faults, rules.RULES, layout.root)
    plan.problems += found.unowned.problems
    plan.not_checked += _bytecode_left([*found.accounts.values(), found.unowned])
    plan.findings += (rules.absent(pins[name][0]) for name in pins if name not in folders)


def _gather_claims(
    examinations: Sequence[Examination], layout: Layout, plan: Plan
) -> tuple[list[tuple[Examination, Claim]], list[Claim]]:
    """Each examination with its claim, and a claim for every distribution, examined or not."""
    claimed = [
        (each, claim) for each in examinations if isinstance(claim := each.deferred.get("installed"), Claim)
    ]
    claims = {claim.installed.info: claim for _, claim in claimed}
    # Their wheels could not be had or examined. RECORD must still say which files are theirs.
    lost = {each.name: each for each in examinations if "installed" not in each.deferred}
    for installed in (each for each in list_distributions(layout) if each.info not in claims):
        claims[installed.info] = Claim(installed)
        if installed.name in lost:
            claimed.append((lost[installed.name], Claim(installed)))
        else:
            plan.problems.append(f"The installed {installed.name} was not compared with its locked wheel.")
    return claimed, list(claims.values())


def _spread(cores: int, judge: Judge, tasks: Sequence[Sequence[str]]) -> list[list[Judgement]]:
    """Compiling holds the interpreter's lock, so it takes processes to use every core."""
    if min(cores, len(tasks)) < 2:
        return list(map(judge, tasks))
    try:
        with process_pool(min(cores, len(tasks))) as pool:
            return list(pool.map(judge, tasks))
    except BrokenExecutor:
        raise IncompleteError("A worker process was killed.", "Run again, with a lower --jobs.") from None


def _lock_findings(installed: Installed, pins: Sequence[Pin], expected: bool) -> Iterator[Finding]:
    if not expected:
        yield rules.unlocked(installed)
    elif pins and not any(is_version(installed, pin.version) for pin in pins):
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
