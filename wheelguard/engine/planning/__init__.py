"""Turns a request into a plan: which files to examine, each against which baseline."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from wheelguard.engine.plan import NO_BASELINE, PREVIOUS, Connect, Context, Plan, Work
from wheelguard.engine.planning.local_files import find_wheels, holds_wheels, is_release
from wheelguard.engine.planning.target_python import default_python, pair_of, project_python, told
from wheelguard.errors import UsageError
from wheelguard.model.job import WheelFile
from wheelguard.model.request import Request, TargetOptions
from wheelguard.wheel.names import split_filename


def make_plan(context: Context, connect: Connect) -> Plan:
    """The plan for what the request names. Raises UsageError when the request or a lock is wrong."""
    request = context.request
    if request.env is not None:
        from wheelguard.engine.planning.environment import plan_environment

        return plan_environment(context, lambda locked, prefer: _plan_files(locked, connect, prefer))
    if not (request.targets or request.locks):
        raise UsageError(
            "Nothing was named to check.", "Give a wheel, a folder, name==version, -r LOCK or --env VENV."
        )
    return _plan_files(context, connect, {})


def _plan_files(context: Context, connect: Connect, prefer: Mapping[str, frozenset[str]]) -> Plan:
    wheels, remarks = find_wheels(each for each in context.request.targets if not is_release(each))
    if _is_all_local(context.request):
        version, why = project_python(context.request)
        python = _local_python(context.request.target, version)
        remarks = replace(remarks, target=told(python, why))
        return Plan(ready=(remarks, *_local_work(replace(context, python=python), wheels)))
    from wheelguard.engine.planning.remote import RemotePlanner

    plan = RemotePlanner(context, connect, prefer).plan(wheels)
    return replace(plan, ready=(remarks, *plan.ready))


def _is_all_local(request: Request) -> bool:
    """Such a run imports no index code, so it cannot reach the network."""
    options, baseline = request.index, request.baseline
    if request.locks or request.since or request.at or any(map(is_release, request.targets)):
        return False
    if options.index_url or options.extra_index_urls or options.find_links:
        return False
    return baseline is None or (baseline != PREVIOUS and not is_release(baseline) and holds_wheels(baseline))


def _local_python(options: TargetOptions, pinned: str | None) -> tuple[int, int] | None:
    if options.all_platforms:
        return None
    return pair_of(options.python_version or pinned or default_python(options))


def _local_work(context: Context, wheels: Sequence[WheelFile]) -> Iterator[Work]:
    request = context.request
    names = [split_filename(wheel.filename) for wheel in wheels]
    given = None
    if request.baseline is not None:
        from wheelguard.engine.planning.local_baselines import LocalBaseline

        given = LocalBaseline(request.baseline, [each.name for each in names if each.valid])
        yield given.remarks
    for wheel, name in zip(wheels, names, strict=True):
        baseline = given.find(wheel) if given else NO_BASELINE
        if not given and (approvals := context.criteria.approvals_of(name.name)):
            from wheelguard.engine.planning.approved_baselines import approved_baseline

            baseline = approved_baseline(wheel, approvals, request.index.cache_dir)
        yield context.job(name.name, wheel, baseline)
