"""The dependency check: requirements against the policy and the baseline."""

from wheelguard.engine.case import Case
from wheelguard.model.findings import Check
from wheelguard.rules import dependency
from wheelguard.support.wording import counted


def run(case: Case) -> Check:
    job, facts, changes = case.job, case.wheel.facts, case.examination.changes
    new = facts.metadata
    old = case.baseline.facts.metadata if case.baseline else None
    if new is None:
        return Check("failed", "there is no readable METADATA")
    case.add(dependency.against_policy(new, old, job.policy.dependencies))
    if case.baseline and old and changes and changes.dependencies:
        upgrade = dependency.Upgrade(
            project=facts.name,
            old_version=case.baseline.facts.version,
            old=old,
            new=new,
            changes=changes.dependencies,
            policy=job.policy.dependencies,
            baseline_lock_names=job.baseline_lock_names,
        )
        case.add(dependency.against_baseline(upgrade))
    if case.baseline or job.enters_lock:
        from wheelguard.engine.checks import undeclared_import

        undeclared_import.run(case)
    if not new.requirements_certain:
        return Check("failed", "some requirements could not be read")
    lines = counted(len(new.requirements), "requirement")
    if old is None and not job.enters_lock:
        return Check("skipped", "no baseline, so only the deny list and URLs were checked")
    if old and not old.requirements_certain:
        return Check("ran", f"{lines} compared; those that the baseline hides count as added")
    return Check("ran", f"{lines} compared" if old else f"{lines} held against the policy")
