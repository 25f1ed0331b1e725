"""The file check: kinds of file, and the names that a wheel adds to an environment."""

from collections.abc import Sequence

from wheelguard.engine.case import Case
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Check
from wheelguard.rules import file, shadowing
from wheelguard.support.wording import counted


def run(case: Case) -> Check:
    facts, examination = case.wheel.facts, case.examination
    baseline = case.baseline.facts if case.baseline else None
    case.add(file.disguised(facts))
    case.add(file.against_policy(facts, case.job.policy.files))
    if baseline is not facts:
        if baseline or case.job.enters_lock:
            case.add(file.new_kinds(facts, baseline))
        if not case.job.enters_lock:
            case.add(file.unvouched_bytecode(facts, baseline))
    if examination.footprint:
        case.add(shadowing.standard_library(facts, examination.footprint))
        case.add(shadowing.new_names(facts.name, examination.footprint, examination.baseline_footprint))
    return Check("ran", f"{counted(len(facts.members), 'file')} classified by content")


def across(examinations: Sequence[Examination], *_: object) -> None:
    for examination, finding in shadowing.other_packages(examinations):
        examination.findings.append(finding)
