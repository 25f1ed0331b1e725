"""The file check: kinds of file, and the names that a wheel adds to an environment."""

from collections.abc import Iterator

from wheelguard.checks.family import Amendment, Case, Family, Outcome, WholeSet
from wheelguard.checks.file import kinds, shadowing
from wheelguard.model.examination import Examination as Examination
from wheelguard.model.examination import Remarks as Remarks
from wheelguard.model.findings import Check
from wheelguard.model.findings import Finding as Finding
from wheelguard.model.rule import rules_in
from wheelguard.support.wording import counted


def run(case: Case) -> Outcome[None]:
    job, facts = case.job, case.release.facts
    baseline = case.baseline.facts if case.baseline else None
    findings = [*kinds.disguised(facts), *kinds.against_policy(facts, job.policy.files)]
    if baseline is not facts:
        if baseline or job.enters_lock:
            findings += kinds.new_kinds(facts, baseline)
        if not job.enters_lock:
            findings += kinds.unvouched_bytecode(facts, baseline)
    findings += shadowing.standard_library(facts, case.footprint)
    findings += shadowing.new_names(facts.name, case.footprint, case.baseline_footprint)
    return Outcome(Check("ran", f"{counted(len(facts.members), 'file')} classified by content"), findings)


def across(whole: WholeSet, _: object) -> Iterator[Amendment]:
    if len(whole.examinations) > 1:
        yield from (
            Amendment(each, [finding]) for each, finding in shadowing.other_packages(whole.examinations)
        )


FAMILY = Family("file", rules_in(vars(kinds), vars(shadowing)), run, across)
