"""Compares a whole environment with what its distributions claim."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from wheelguard.errors import describe
from wheelguard.installed import bytecode
from wheelguard.installed.bundled import explain_by_bundled_wheel
from wheelguard.installed.disk import OnDisk, hash_files, read_bytes, walk
from wheelguard.installed.integrity import integrity_faults
from wheelguard.installed.inventory import Inventory, take_inventory
from wheelguard.installed.known_hooks import is_expected
from wheelguard.installed.layout import Layout
from wheelguard.installed.strays import shadowing_faults, stray_fault, unowned
from wheelguard.model.findings import Evidence
from wheelguard.model.installed import Claim
from wheelguard.model.policy import Limits
from wheelguard.model.release import Fault, Hook
from wheelguard.wheel.hooks import hook_type, line_hooks

_CACHES_PER_TASK = 64

Judge = Callable[[Sequence[str]], list[bytecode.Judgement]]
# Like `map`, but free to use other processes.
Spread = Callable[[Judge, Sequence[Sequence[str]]], Iterable[list[bytecode.Judgement]]]


class Account(Struct, kw_only=True):
    """What was found of one distribution, or of the files that belong to none."""

    faults: list[Fault] = []
    # Why some of it could not be checked.
    problems: list[str] = []
    files_checked: int = 0
    caches: dict[bytecode.Outcome, int] = {}
    # The hooks that no locked wheel vouches for.
    hooks: list[Hook] = []


class Survey(Struct, frozen=True):
    # By the path of each distribution's .dist-info.
    accounts: dict[str, Account]
    unowned: Account


def survey(
    layout: Layout,
    claims: Sequence[Claim],
    limits: Limits,
    *,
    threads: int,
    spread: Spread,
    caches_of: Callable[[str], bool],
) -> Survey:
    """`caches_of` says whether a package's bytecode is to be judged. It gets "" for files of no package."""
    inventories = [take_inventory(claim, layout, limits) for claim in claims]
    owners: dict[str, list[Inventory]] = {}
    for inventory in inventories:
        for path in inventory.files:
            owners.setdefault(path, []).append(inventory)
    disk = hash_files(
        {path: _algorithms(path, each) for path, each in owners.items()}, limits.inflated_size, threads
    )
    found = Survey(
        {each.claim.installed.info: _account(each, disk, owners, layout, limits) for each in inventories},
        Account(),
    )
    for inventory, fault in shadowing_faults(inventories, layout):
        found.accounts[inventory.claim.installed.info].faults.append(fault)

    present = _files_present(layout, found.unowned)
    listers = {path: each.claim.installed for each in inventories for path in each.disowned}
    for path in unowned((path for path in present if not bytecode.is_cache(path)), owners):
        lister = listers.get(path)
        if stray := stray_fault(path, lister.name if lister else None, layout):
            (found.accounts[lister.info] if lister else found.unowned).faults.append(stray)

    caches = {}
    for path in filter(bytecode.is_cache, present):
        owner = next((each.claim.installed for each in owners.get(bytecode.source_of(path), ())), None)
        if caches_of(owner.name if owner else ""):
            caches[path] = found.accounts[owner.info] if owner else found.unowned
    _judge_caches(caches, layout, limits, spread)
    return found


def _algorithms(path: str, owners: Iterable[Inventory]) -> set[str]:
    rows = (owner.files[path].row for owner in owners)
    return {"sha256", *(row.algorithm for row in rows if row and row.algorithm)}


def _account(
    inventory: Inventory,
    disk: dict[str, OnDisk],
    owners: dict[str, list[Inventory]],
    layout: Layout,
    limits: Limits,
) -> Account:
    account = Account(faults=[*inventory.faults, *integrity_faults(inventory, disk, owners, layout)])
    if inventory.claim.wheel is None:
        account.faults = explain_by_bundled_wheel(
            account.faults, inventory.claim.installed, disk, layout, limits
        )
    if inventory.unchecked:
        account.problems.append(inventory.unchecked)
    for path, expected in inventory.files.items():
        if disk[path].status == "unreadable":
            account.problems.append(f"cannot read {layout.show(path)}: {disk[path].detail}")
        elif expected.row or expected.shipped or expected.launches:
            account.files_checked += 1
        if inventory.claim.wheel is None and disk[path].status == "file":
            try:
                hooks = _hooks(path, layout, limits)
            except OSError as error:
                account.problems.append(describe(error))
            else:
                account.hooks += [hook for hook in hooks if not is_expected(hook, inventory.claim.installed)]
    return account


def _hooks(path: str, layout: Layout, limits: Limits) -> list[Hook]:
    shown = layout.show(path)
    file_type = hook_type(shown) if path.startswith(layout.sites) else None
    if file_type is None:
        return []
    if file_type == "module":
        return [Hook("module", shown, None, shown)]
    return line_hooks(shown, read_bytes(path, limits.source_size), file_type)


def _files_present(layout: Layout, account: Account) -> list[str]:
    # Outside a virtual environment, the scripts folder is shared with everything else on the system.
    folders = (*layout.sites, layout.scripts) if layout.is_venv else layout.sites
    unreadable: list[OSError] = []
    present = sorted({path for folder in folders for path in walk(folder, unreadable)})
    account.problems += [f"Cannot list {error.filename}: {error.strerror}." for error in unreadable]
    return present


def _judge_caches(caches: dict[str, Account], layout: Layout, limits: Limits, spread: Spread) -> None:
    paths = list(caches)
    tasks = [paths[start : start + _CACHES_PER_TASK] for start in range(0, len(paths), _CACHES_PER_TASK)]
    judge = functools.partial(bytecode.judge_caches, python=layout.python, source_limit=limits.source_size)
    judgements = (judgement for batch in spread(judge, tasks) for judgement in batch)
    for path, judgement in zip(paths, judgements, strict=True):
        account = caches[path]
        account.caches[judgement.outcome] = account.caches.get(judgement.outcome, 0) + 1
        if judgement.outcome in ("foreign", "doubtful"):
            kind = "bytecode" if judgement.outcome == "foreign" else "bytecode-doubtful"
            message = (
                f"It runs in place of {os.path.basename(bytecode.source_of(path))}, but {judgement.detail}."
            )
            account.faults.append(Fault(kind, message, Evidence(layout.show(path))))
