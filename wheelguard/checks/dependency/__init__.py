"""The dependency check: requirements against the policy and the baseline, and imports against both."""

from collections.abc import Iterator, Mapping

from wheelguard.checks.dependency import requirements, undeclared_import
from wheelguard.checks.family import Amendment, Case, Family, Outcome, WholeSet
from wheelguard.errors import describe
from wheelguard.model.behaviour import ImportFacts
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Check
from wheelguard.model.release import Metadata
from wheelguard.model.rule import rules_in
from wheelguard.support.names import matches
from wheelguard.support.wording import counted


def _status(new: Metadata, old: Metadata | None, enters_lock: bool) -> Check:
    if not new.requirements_certain:
        return Check("failed", "some requirements could not be read")
    lines = counted(len(new.requirements), "requirement")
    if old is None and not enters_lock:
        return Check("skipped", "no baseline, so only the deny list and URLs were checked")
    if old and not old.requirements_certain:
        return Check("ran", f"{lines} compared; those that the baseline hides count as added")
    return Check("ran", f"{lines} compared" if old else f"{lines} held against the policy")


def run(case: Case) -> Outcome[ImportFacts]:
    job, new = case.job, case.release.facts.metadata
    old = case.baseline.facts.metadata if case.baseline else None
    if new is None:
        return Outcome(Check("failed", "there is no readable METADATA"))
    findings, imports = list(requirements.against_policy(new, old, job.policy.dependencies)), None
    if case.baseline and old and case.changes and (changes := case.changes.dependencies):
        findings += requirements.RequirementChanges(job, case.baseline.facts, old, new).findings(changes)
    if case.has_code_to_analyse and (case.baseline or job.enters_lock) and new.requirements_certain:
        from wheelguard.behaviour.imports import import_facts

        try:
            imports = import_facts(case.release, case.baseline, job.policy.limits.source_size)
        except Exception as error:
            # Source that cannot be read must not hide what the requirements have shown.
            return Outcome(Check("failed", describe(error)), findings)
    return Outcome(_status(new, old, job.enters_lock), findings, kept=imports)


def across(whole: WholeSet, kept: Mapping[Examination, ImportFacts]) -> Iterator[Amendment]:
    """The deny list also holds for a package with no wheel. The other wheels say who provides an import."""
    offered: dict[str, set[str]] = {}
    for each in whole.examinations:
        policy = whole.criteria.policy.for_package(each.name).dependencies
        if matches(each.name, policy.deny):
            yield Amendment(each, [requirements.DENIED.finding(each.name, "The policy denies this package.")])
        if kept and each.footprint:
            offered.setdefault(each.name, set()).update(each.footprint.modules)
    for each, imports in kept.items():
        yield Amendment(each, list(undeclared_import.undeclared_imports(imports, offered)))


FAMILY = Family("dependency", rules_in(vars(requirements), vars(undeclared_import)), run, across)
