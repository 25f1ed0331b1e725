"""Compares a whole environment with what its distributions claim."""

import functools
import os
from collections.abc import Iterable, Sequence

from msgspec import Struct

from wheelguard.checks.family import Spread
from wheelguard.checks.installed import rules
from wheelguard.checks.installed.integrity import explain_by_bundled_wheel, integrity_findings
from wheelguard.checks.installed.inventory import Inventory, take_inventory
from wheelguard.checks.installed.strays import is_expected, shadowing_findings, stray_finding, unowned
from wheelguard.environment import bytecode
from wheelguard.environment.disk import OnDisk, hash_files, read_bytes, walk
from wheelguard.environment.layout import Environment
from wheelguard.errors import describe
from wheelguard.model.findings import Finding
from wheelguard.model.installed import Claim, Installed
from wheelguard.model.policy import Limits
from wheelguard.model.release import Hook
from wheelguard.wheel.hooks import hook_type, line_hooks

_CACHES_PER_TASK = 64


class Account(Struct, kw_only=True):
    """What was found of one distribution, or of the files that belong to none."""

    findings: list[Finding] = []
    # Why some of it could not be checked.
    problems: list[str] = []
    files_checked: int = 0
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


def survey(env: Environment, claims: Sequence[Claim], *, limits: Limits, threads: int) -> Survey:
    """Holds every file against the claims. Cached bytecode is only listed, for `judge_caches`."""
    inventories = [take_inventory(claim, env, limits) for claim in claims]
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
                account.hooks += [hook for hook in hooks if not is_expected(hook, inventory.claim.installed)]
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


def judge_caches(caches: dict[str, Account], env: Environment, limits: Limits, spread: Spread) -> None:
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
