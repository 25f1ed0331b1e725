"""Plans `verify --env`: one result for each installed distribution, with its locked wheel if it has one."""

import functools
import glob
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from wheelguard.engine.plan import Context, Download, Plan, Work
from wheelguard.environment.layout import Environment, find_environment, list_distributions
from wheelguard.errors import UsageError
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import Check
from wheelguard.model.job import Installed, Job
from wheelguard.model.lock import by_name
from wheelguard.model.report import NotChecked
from wheelguard.model.request import Request, TargetOptions

# Plans a lock, given by project the tags of the wheel to prefer.
PlanLock = Callable[[Context, Mapping[str, frozenset[str]]], Plan]


def plan_environment(context: Context, plan_lock: PlanLock) -> Plan:
    request = context.request
    _check_usable(request)
    env = find_environment(request.env or "")
    distributions = list_distributions(env)
    plan = Plan()
    if request.locks:
        locked = replace(request, env=None, target=_target(request.target, env, distributions))
        # An installer with other settings may have picked another of a release's wheels than we would.
        plan = plan_lock(replace(context, request=locked), {each.name: each.tags for each in distributions})
    pins = by_name(plan.lock.pins if plan.lock else ())
    matched = {
        each.name: each
        for each in distributions
        if any(each.is_version(pin.version) for pin in pins.get(each.name, ()))
    }
    remarks = Remarks(
        not_checked=tuple(_out_of_reach(env, distributions)),
        problems=() if distributions else (f"No packages are installed in {request.env}. Check the path.",),
    )
    unlocked = (_by_record(each) for each in distributions if matched.get(each.name) is not each)
    return replace(
        plan,
        ready=(*_attached(plan.ready, matched), *unlocked, remarks),
        pending=tuple(functools.partial(_attach_later, pending, matched) for pending in plan.pending),
    )


def _check_usable(request: Request) -> None:
    if request.targets:
        raise UsageError(
            "--env takes a lock, not wheels or names.",
            "Use `-r LOCK`, with `--find-links FOLDER` for local wheels.",
        )
    if request.target.python or request.target.all_platforms:
        raise UsageError(
            "--env never starts an interpreter, and checks one platform.",
            "Leave out --python and --all-platforms.",
        )
    if (request.baseline or request.since) and not request.locks:
        raise UsageError("With --env, a baseline needs a lock to compare.", "Add `-r LOCK`.")


def _target(given: TargetOptions, env: Environment, distributions: Sequence[Installed]) -> TargetOptions:
    platforms = given.platforms
    if env.windows and not platforms:
        seen = sorted({tag.rpartition("-")[2] for each in distributions for tag in each.tags})
        platforms = (next((each for each in seen if each.startswith("win")), "win_amd64"),)
    version = given.python_version or ".".join(map(str, env.python)) or None
    return TargetOptions(platforms=platforms, python_version=version)


def _attach_later(pending: Download, matched: Mapping[str, Installed]) -> list[Work]:
    return list(_attached(pending(), matched))


def _attached(works: Iterable[Work], matched: Mapping[str, Installed]) -> Iterator[Work]:
    """Drops the work for pins that are not installed. The pass over the whole set reports those."""
    for work in works:
        if isinstance(work, Remarks):
            yield work
        elif pinned := work.wheel.pin if isinstance(work, Job) else work:
            installed = matched.get(pinned.name)
            # A pin to a URL may state no version, and its sdist's name then does.
            source_of = work.wheel.source_of if isinstance(work, Job) else None
            version = source_of[1] if source_of else pinned.version
            if installed and installed.is_version(version):
                yield replace(work, installed=installed)


def _by_record(installed: Installed) -> Examination:
    return Examination(
        name=installed.name,
        version=installed.version,
        filename=None,
        installed=installed,
        checks={"installed": Check("failed", "the environment was not read")},
        why_skipped="no locked wheel to compare it with",
    )


def _out_of_reach(env: Environment, distributions: Sequence[Installed]) -> Iterator[NotChecked]:
    yield NotChecked(
        "python", "the interpreter, its standard library and the activation scripts have no RECORD"
    )
    if env.sees_system_packages:
        yield NotChecked(
            "system site-packages", "the environment imports from them; check them with their own --env"
        )
    if glob.glob("local/lib/python3*/dist-packages", root_dir=env.root):
        local = os.path.join(env.root, "local")
        yield NotChecked(local, "pip installs there for this Python; check it with its own --env")
    for each in distributions:
        if each.editable:
            yield NotChecked(each.name, "installed as editable, so its source lies outside the environment")
