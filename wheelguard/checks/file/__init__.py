"""The file check: kinds of file, and the names that a wheel adds to an environment."""

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.checks.file import kinds, pickles, shadowing
from wheelguard.model.findings import Check
from wheelguard.model.rule import rules_in
from wheelguard.support.wording import counted


def run(case: Case) -> Outcome[None]:
    job, facts = case.job, case.release.facts
    baseline = case.baseline.facts if case.baseline else None
    findings = [*kinds.disguised(facts, baseline), *kinds.against_policy(facts, job.policy.files)]
    if job.floor and job.floor.files.allow != job.policy.files.allow:
        findings += kinds.against_policy(facts, job.floor.files)
    if baseline is not facts:
        if baseline or job.enters_lock:
            findings += kinds.new_kinds(facts, baseline, job.policy.dependencies)
        if not job.enters_lock:
            findings += kinds.unvouched_bytecode(facts, baseline)
    findings += pickles.that_run_code(case.survey) if case.survey else ()
    findings += shadowing.standard_library(facts, case.footprint, job.python)
    findings += shadowing.new_names(facts.name, case.footprint, case.baseline_footprint)
    return Outcome(Check("ran", f"{counted(len(facts.members), 'file')} classified by content"), findings)


FAMILY = Family("file", rules_in(vars(kinds), vars(pickles), vars(shadowing)), run, shadowing.across)
