"""Plans `verify --env`: one result for each installed distribution, with its locked wheel if it has one."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from wheelguard.engine.planned import Context, Plan, Work
from wheelguard.errors import UsageError
from wheelguard.installed.distributions import list_distributions
from wheelguard.installed.layout import Layout, find_layout
from wheelguard.model.examination import Examination
from wheelguard.model.findings import CHECK_NAMES, Check
from wheelguard.model.installed import Claim, Installed
from wheelguard.model.job import Job
from wheelguard.model.lock import Lock, Pin
from wheelguard.model.report import NotChecked
from wheelguard.model.request import Request, TargetOptions
from wheelguard.support.versions import same_version


def plan_environment(context: Context) -> Plan:
    request = context.request
    _check_usable(request)
    layout = find_layout(request.env or "")
    distributions = list_distributions(layout)
    plan = _plan_locked(context, layout, distributions) if request.locks else Plan()
    pins = pins_by_name(plan.lock)
    matched = {
        each.name: each
        for each in distributions
        if any(is_version(each, pin.version) for pin in pins.get(each.name, ()))
    }
    plan.ready = list(_attached(plan.ready, matched))
    plan.pending = [functools.partial(_attach_later, pending, matched) for pending in plan.pending]
    plan.ready += [_by_record(each) for each in distributions if matched.get(each.name) is not each]
    plan.not_checked += _out_of_reach(layout, distributions)
    if not distributions:
        plan.problems.append(f"No packages are installed in {request.env}. Check the path.")
    return plan


def pins_by_name(lock: Lock | None) -> dict[str, list[Pin]]:
    """Several locks, or extras that conflict, can pin one name twice. Either version will then do."""
    pins: dict[str, list[Pin]] = {}
    for pin in lock.pins if lock else ():
        pins.setdefault(pin.name, []).append(pin)
    return pins


def is_version(installed: Installed, version: str | None) -> bool:
    """A pin to a repository or a URL may state no version."""
    return version is None or same_version(installed.version or "", version)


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


def _plan_locked(context: Context, layout: Layout, distributions: Sequence[Installed]) -> Plan:
    from wheelguard.engine.plan import make_plan

    request = replace(
        context.request, env=None, target=_target(context.request.target, layout, distributions)
    )
    # An installer with other settings may have picked another of a release's wheels than we would.
    return make_plan(
        replace(context, request=request), prefer={each.name: each.tags for each in distributions}
    )


def _target(given: TargetOptions, layout: Layout, distributions: Sequence[Installed]) -> TargetOptions:
    platforms = given.platforms
    if layout.windows and not platforms:
        seen = sorted({tag.rpartition("-")[2] for each in distributions for tag in each.tags})
        platforms = (next((each for each in seen if each.startswith("win")), "win_amd64"),)
    version = given.python_version or ".".join(map(str, layout.python)) or None
    return TargetOptions(platforms=platforms, python_version=version)


def _attach_later(pending: Callable[[], Sequence[Work]], matched: Mapping[str, Installed]) -> list[Work]:
    return list(_attached(pending(), matched))


def _attached(works: Iterable[Work], matched: Mapping[str, Installed]) -> Iterator[Work]:
    """Drops the work for pins that are not installed. The pass over the whole set reports those."""
    for work in works:
        pinned = work.wheel.pin if isinstance(work, Job) else work
        installed = matched.get(pinned.name) if pinned else None
        if pinned is None or installed is None or not is_version(installed, pinned.version):
            continue
        if isinstance(work, Job):
            yield replace(work, installed=installed)
        else:
            work.deferred["installed"] = Claim(installed)
            yield work


def _by_record(installed: Installed) -> Examination:
    return Examination(
        name=installed.name,
        version=installed.version,
        filename=None,
        checks=dict.fromkeys(CHECK_NAMES[:-1], Check("skipped", "no locked wheel to compare it with"))
        | {"installed": Check("failed", "the environment was not read")},
        deferred={"installed": Claim(installed)},
    )


def _out_of_reach(layout: Layout, distributions: Sequence[Installed]) -> Iterator[NotChecked]:
    yield NotChecked(
        "python", "the interpreter, its standard library and the activation scripts have no RECORD"
    )
    if layout.sees_system_packages:
        yield NotChecked(
            "system site-packages", "the environment imports from them; check them with their own --env"
        )
    for each in distributions:
        if each.editable:
            yield NotChecked(each.name, "installed as editable, so its source lies outside the environment")
