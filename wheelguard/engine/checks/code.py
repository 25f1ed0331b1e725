"""The code check: what the wheel's Python can do that its baseline's could not."""

from wheelguard.engine.case import Case
from wheelguard.model.findings import Check
from wheelguard.support.wording import counted


def run(case: Case) -> Check:
    job = case.job
    if case.baseline is case.wheel:
        return Check("ran", "the same bytes as the baseline: nothing to analyse")
    # Most wheels of a lock upgrade stop above, and need not pay to import the analysis.
    from wheelguard.behaviour.analysis import analyse_alone, analyse_changes
    from wheelguard.rules.code import Scope, code_findings

    limit = job.policy.limits.source_size
    scope: Scope
    if case.baseline:
        scope, analysis = "changes", analyse_changes(case.wheel, case.baseline, limit)
        detail = f"{counted(analysis.files, 'changed Python file')} analysed, with what they reach"
    elif job.enters_lock or job.all_code:
        scope, analysis = "wheel", analyse_alone(case.wheel, limit, hooks_only=False)
        detail = f"all {counted(analysis.files, 'Python file')} analysed"
    else:
        scope, analysis = "hooks", analyse_alone(case.wheel, limit, hooks_only=True)
        detail = (
            "no baseline: only start-up hooks and what they reach were analysed (--all-code reads the rest)"
        )
    case.add(code_findings(analysis, scope))
    return Check("ran", detail)
