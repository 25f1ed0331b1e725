"""The part of the dependency check that reads imports. The other wheels of the run say who provides what."""

from collections import defaultdict
from collections.abc import Sequence

from wheelguard.behaviour.imports import import_facts
from wheelguard.engine.case import Case
from wheelguard.engine.planned import Context, Plan
from wheelguard.model.behaviour import ImportFacts
from wheelguard.model.examination import Examination
from wheelguard.rules.undeclared_import import undeclared_imports


def run(case: Case) -> None:
    metadata = case.wheel.facts.metadata
    if case.baseline is case.wheel or metadata is None or not metadata.requirements_certain:
        return
    if facts := import_facts(case.wheel, case.baseline, case.job.policy.limits.source_size):
        case.examination.deferred["dependency"] = facts


def across(examinations: Sequence[Examination], plan: Plan, context: Context) -> None:
    offered: dict[str, set[str]] = defaultdict(set)
    for examination in examinations:
        if examination.footprint:
            offered[examination.name].update(examination.footprint.modules)
    for examination in examinations:
        facts = examination.deferred.get("dependency")
        if isinstance(facts, ImportFacts):
            examination.findings.extend(undeclared_imports(facts, offered))
