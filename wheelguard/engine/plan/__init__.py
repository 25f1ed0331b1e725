"""Turns a request into work: which files to examine, each against which baseline."""

from wheelguard.engine.plan.local import find_wheels
from wheelguard.engine.plan.local_baseline import LocalBaseline
from wheelguard.engine.planned import Context, Plan
from wheelguard.model.findings import Check
from wheelguard.model.job import Job
from wheelguard.wheel.filename import split_filename


def make_plan(context: Context, prefer: object = None) -> Plan:
    request = context.request
    plan = Plan()
    wheels = find_wheels(request.targets, plan)
    names = [split_filename(wheel.filename) for wheel in wheels]
    known = [name.name for name in names if name.valid]
    baselines = LocalBaseline(request.baseline, known, plan) if request.baseline is not None else None
    for wheel, name in zip(wheels, names, strict=True):
        found = (
            baselines.find(wheel.filename, wheel.path) if baselines else Check("skipped", "no baseline given")
        )
        plan.ready.append(
            Job(
                wheel=wheel,
                policy=context.policy.for_package(name.name),
                now=context.now,
                baseline=None if isinstance(found, Check) else found,
                baseline_check=found if isinstance(found, Check) else Check("ran", ""),
                approvals=tuple(each for each in context.approvals if each.package == name.name),
                trust_root=request.trust_root,
                all_code=request.all_code,
                review=request.review,
                patch=request.patch,
            )
        )
    return plan
