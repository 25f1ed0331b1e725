"""Holds a whole environment against the lock and against what its distributions claim."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from wheelguard.checks import startup
from wheelguard.checks.family import Amendment, Spread, WholeSet
from wheelguard.checks.installed import rules
from wheelguard.checks.installed.integrity import explain_by_bundled_wheel, integrity_findings
from wheelguard.checks.installed.inventory import Inventory, take_inventory
from wheelguard.checks.installed.projects import own_projects
from wheelguard.checks.installed.strays import (
    is_condas_python,
    is_expected,
    shadowing_findings,
    stray_finding,
    unowned,
)
from wheelguard.environment import bytecode
from wheelguard.environment.disk import OnDisk, hash_files, read_bytes, walk
from wheelguard.environment.layout import (
    Environment,
    find_environment,
    installed_by_conda,
    list_distributions,
)
from wheelguard.errors import describe
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import Claim, Installed
from wheelguard.model.lock import Pin, by_name
from wheelguard.model.policy import Limits
from wheelguard.model.release import Hook
from wheelguard.model.report import NotChecked
from wheelguard.support.wording import counted, listed
from wheelguard.wheel.hooks import hook_type, line_hooks

_CACHES_PER_TASK = 64
# `python -m venv`, virtualenv and `uv venv --seed` put these in, and locks leave them out.
_SEEDS = frozenset({"pip", "setuptools", "wheel"})


class Account(Struct, kw_only=True):
    """What was found of one distribution, or of the files that belong to none."""

    findings: list[Finding] = []
    # Why some of it could not be checked.
    problems: list[str] = []
    files_checked: int = 0
    record: str = "RECORD"
    caches: dict[bytecode.CacheState, int] = {}
    # The hooks that no locked wheel vouches for.
    hooks: list[Hook] = []


class Survey(Struct, frozen=True):
    # By the path of each distribution's .dist-info.
    accounts: dict[str, Account]
    unowned: Account
    # Each file of cached bytecode, and the distribution that owns its source.
    caches: dict[str, Installed | None] = {}

    def account_of(self, owner: Installed | None) -> Account:
        return self.accounts[owner.info] if owner else self.unowned


def _survey(env: Environment, claims: Sequence[Claim], *, limits: Limits, threads: int) -> Survey:
    """Holds every file against the claims. Cached bytecode is only listed, for `_judge_caches`."""
    conda = installed_by_conda(env)
    inventories = [take_inventory(claim, env, limits, conda.get(claim.installed.info)) for claim in claims]
    owners: dict[str, list[Inventory]] = {}
    for inventory in inventories:
        for path in inventory.files:
            owners.setdefault(path, []).append(inventory)
    disk = hash_files(
        {path: _algorithms(path, each) for path, each in owners.items()}, limits.inflated_size, threads
    )
    found = Survey(
        {each.claim.installed.info: _account(each, disk, owners, env, limits) for each in inventories},
        Account(),
    )
    for inventory, finding in shadowing_findings(inventories, env):
        found.accounts[inventory.claim.installed.info].findings.append(finding)

    present = _files_present(env, found.unowned)
    listers = {path: each.claim.installed for each in inventories for path in each.disowned}
    for path in unowned((path for path in present if not bytecode.is_cache(path)), owners):
        lister = listers.get(path)
        if stray := stray_finding(path, lister.name if lister else None, env):
            found.account_of(lister).findings.append(stray)

    for path in filter(bytecode.is_cache, present):
        sources = owners.get(bytecode.source_of(path), ())
        found.caches[path] = next((each.claim.installed for each in sources), None)
    return found


def _algorithms(path: str, owners: Iterable[Inventory]) -> set[str]:
    rows = (owner.files[path].row for owner in owners)
    return {"sha256", *(row.algorithm for row in rows if row and row.algorithm)}


def _account(
    inventory: Inventory,
    disk: dict[str, OnDisk],
    owners: dict[str, list[Inventory]],
    env: Environment,
    limits: Limits,
) -> Account:
    account = Account(findings=[*inventory.findings, *integrity_findings(inventory, disk, owners, env)])
    account.record = inventory.record
    if inventory.claim.wheel is None:
        account.findings = explain_by_bundled_wheel(
            account.findings, inventory.claim.installed, disk, env, limits
        )
    if inventory.unchecked:
        account.problems.append(inventory.unchecked)
    for path, expected in inventory.files.items():
        if disk[path].status == "unreadable":
            account.problems.append(f"cannot read {env.show(path)}: {disk[path].detail}")
        elif expected.row or expected.shipped or expected.launches:
            account.files_checked += 1
        if inventory.claim.wheel is None and disk[path].status == "file":
            try:
                hooks = _hooks(path, env, limits)
            except OSError as error:
                account.problems.append(describe(error))
            else:
                account.hooks += [
                    hook for hook in hooks if not is_expected(hook, inventory.claim.installed, env)
                ]
    return account


def _hooks(path: str, env: Environment, limits: Limits) -> list[Hook]:
    shown = env.show(path)
    file_type = hook_type(shown) if path.startswith(env.sites) else None
    if file_type is None:
        return []
    if file_type == "module":
        return [Hook("module", shown, None, shown)]
    return line_hooks(shown, read_bytes(path, limits.source_size), file_type)


def _files_present(env: Environment, account: Account) -> list[str]:
    # Outside a virtual environment, the scripts folder is shared with everything else on the system.
    folders = (*env.sites, env.scripts) if env.is_venv else env.sites
    unreadable: list[OSError] = []
    present = sorted({path for folder in folders for path in walk(folder, unreadable)})
    account.problems += [f"Cannot list {error.filename}: {error.strerror}." for error in unreadable]
    return present


def _judge_caches(caches: dict[str, Account], env: Environment, limits: Limits, spread: Spread) -> None:
    """Adds what each file is to its account. Compiling holds the interpreter's lock, so it is spread."""
    paths = list(caches)
    tasks = [paths[start : start + _CACHES_PER_TASK] for start in range(0, len(paths), _CACHES_PER_TASK)]
    judge = functools.partial(bytecode.judge_caches, python=env.python, source_limit=limits.source_size)
    judgements = (judgement for batch in spread(judge, tasks) for judgement in batch)
    for path, judgement in zip(paths, judgements, strict=True):
        account = caches[path]
        account.caches[judgement.outcome] = account.caches.get(judgement.outcome, 0) + 1
        if judgement.outcome in ("foreign", "doubtful"):
            rule = rules.BYTECODE if judgement.outcome == "foreign" else rules.BYTECODE_DOUBTFUL
            message = (
                f"It runs in place of {os.path.basename(bytecode.source_of(path))}, but {judgement.detail}."
            )
            account.findings.append(rule.found(message, env.show(path)))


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
        functools.partial(_survey, env, limits=policy.base.limits, threads=whole.cores), [claims]
    )
    caches = {
        cache: found.account_of(owner) for cache, owner in found.caches.items() if judges_bytecode(owner)
    }
    _judge_caches(caches, env, policy.base.limits, whole.spread)
    pins = by_name(lock.pins if lock else ())
    projects = own_projects(lock, [claim.installed for claim in claims]) if lock else set()
    folders: dict[str, list[str]] = {}
    for claim in claims:
        folders.setdefault(claim.installed.name, []).append(env.show(claim.installed.info))
    for examination, claim in claimed.items():
        installed, account = claim.installed, found.account_of(claim.installed)
        expected = lock is None or installed.name in pins or installed.name in projects
        findings = [*account.findings, *_lock_findings(installed, pins.get(installed.name, ()), expected)]
        if installed.name in pins and len(namesakes := folders[installed.name]) > 1:
            message = f"It is installed more than once: {listed(sorted(namesakes))}."
            findings.append(rules.DUPLICATE.finding(installed.name, message))
        findings += (_hook_finding(hook, expected) for hook in account.hooks)
        if examination.file and examination not in kept:
            account.problems.append("its locked wheel could not be examined")
        status = _status(claim, account, judges_bytecode(installed))
        # With no wheel, the lock's hash is an sdist's or nothing's. It says nothing about these files.
        yield Amendment(examination, findings, status, voids_trust=claim.wheel is None)
    uncompared = (f"The installed {each.name} was not compared with its locked wheel." for each in lost)
    absent = (
        rules.ABSENT.at_pin(pin, "The lock has it, but it is not installed.", expected=pin.version)
        for name, (pin, *_) in pins.items()
        if name not in folders
    )
    yield Remarks(
        findings=(*found.unowned.findings, *absent),
        problems=(*uncompared, *found.unowned.problems),
        not_checked=tuple(_bytecode_left([*found.accounts.values(), found.unowned])),
    )


def _lock_findings(installed: Installed, pins: Sequence[Pin], expected: bool) -> Iterator[Finding]:
    name, version = installed.name, installed.version
    if not expected and (name in _SEEDS or is_condas_python(installed)):
        message = "It comes with a new environment and is not in the lock, so only its RECORD vouches for it."
        advice = "Nothing, unless you wish to lock it."
        yield rules.UNLOCKED.finding(name, message, level="note", advice=advice)
    elif not expected:
        yield rules.UNLOCKED.finding(name, "It is not in the lock, so only its own RECORD vouches for it.")
    elif pins and not any(installed.is_version(pin.version) for pin in pins):
        message = f"The lock has {pins[0].version}, but {version or 'an unknown version'} is installed."
        yield rules.VERSION.at_pin(pins[0], message, expected=pins[0].version, observed=version)


def _hook_finding(hook: Hook, expected: bool) -> Finding:
    """`expected` is false when there is a lock, and the hook's package is not in it."""
    rule, advice = rules.UNLOCKED_HOOK, None
    if expected:
        rule = startup.PATH if hook.kind == "path" else startup.UNREVIEWED
        advice = "Read it. To hold it against its wheel, verify the environment with a lock."
    message = "This acts at every interpreter start, and only its package's own RECORD vouches for it."
    return rule.found(message, hook.path, line=hook.line, observed=hook.text, advice=advice)


def _status(claim: Claim, account: Account, judges_bytecode: bool) -> Check:
    if account.problems:
        more = len(account.problems) - 1
        return Check("failed", account.problems[0] + (f" (and {more:,} more)" if more else ""))
    authority = f"the locked wheel and {account.record}" if claim.wheel else f"{account.record} alone"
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
