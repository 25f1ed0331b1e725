"""Turns a request into work: which files to examine, each against which baseline."""

from collections.abc import Mapping, Sequence

from wheelguard.engine.plan.jobs import NO_BASELINE, PREVIOUS, JobMaker
from wheelguard.engine.plan.local import find_wheels, holds_wheels, is_release
from wheelguard.engine.planned import Context, Plan
from wheelguard.model.job import WheelFile
from wheelguard.model.request import Request
from wheelguard.wheel.filename import split_filename


def make_plan(context: Context, prefer: Mapping[str, frozenset[str]] | None = None) -> Plan:
    """`prefer` gives, by project, the tags of a wheel to take instead of the target's best one."""
    plan = Plan()
    wheels = find_wheels((each for each in context.request.targets if not is_release(each)), plan)
    if _is_all_local(context.request):
        _plan_local(context, plan, wheels)
    else:
        from wheelguard.engine.plan.remote import plan_remote

        plan_remote(context, plan, wheels, prefer or {})
    return plan


def _is_all_local(request: Request) -> bool:
    """Such a run imports no index code, so it cannot reach the network."""
    options, baseline = request.index, request.baseline
    if request.locks or request.since or any(map(is_release, request.targets)):
        return False
    if options.index_url or options.extra_index_urls or options.find_links:
        return False
    return baseline is None or (baseline != PREVIOUS and not is_release(baseline) and holds_wheels(baseline))


def _plan_local(context: Context, plan: Plan, wheels: Sequence[WheelFile]) -> None:
    request = context.request
    maker = JobMaker(context)
    names = [split_filename(wheel.filename) for wheel in wheels]
    given = None
    if request.baseline is not None:
        from wheelguard.engine.plan.local_baseline import LocalBaseline

        given = LocalBaseline(request.baseline, [each.name for each in names if each.valid], plan)
    for wheel, name in zip(wheels, names, strict=True):
        if given:
            baseline = given.find(wheel)
        elif approvals := maker.approvals_of(name.name):
            from wheelguard.engine.plan.approved import approved_baseline

            baseline = approved_baseline(wheel, approvals, request.index.cache_dir)
        else:
            baseline = NO_BASELINE
        plan.ready.append(maker.job(name.name, wheel, baseline))
