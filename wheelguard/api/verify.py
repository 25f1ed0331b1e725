"""Verifies what a request names."""

from datetime import UTC, datetime

from wheelguard.engine.context import load_context
from wheelguard.engine.executor import execute
from wheelguard.engine.judge import Judge
from wheelguard.engine.plan import make_plan
from wheelguard.engine.planned import Context, Plan
from wheelguard.engine.whole_set import check_across
from wheelguard.errors import UsageError
from wheelguard.model.report import Report
from wheelguard.model.request import Progress, Request


def run_plan(plan: Plan, context: Context) -> Report:
    examinations = execute(plan, context)
    check_across(examinations, plan, context)
    return Judge(context).report(examinations, plan)


def verify(request: Request, *, progress: Progress | None = None, now: datetime | None = None) -> Report:
    """The verdict, with its evidence. `now` is the moment at which ages and expiry dates are judged.

    Raises UsageError when the request, the policy or a lock is wrong. A bad wheel is a finding.
    """
    if not (request.targets or request.locks or request.env):
        raise UsageError(
            "Nothing was named to check.", "Give a wheel, a folder, name==version, -r LOCK or --env VENV."
        )
    context = load_context(request, (now or datetime.now(UTC)).astimezone(UTC), progress or Progress())
    if request.trust_root:
        from wheelguard.provenance.trust_root import check_trust_root

        check_trust_root(request.trust_root)
    if request.env is None:
        return run_plan(make_plan(context), context)
    from wheelguard.engine.environment import plan_environment

    return run_plan(plan_environment(context), context)
