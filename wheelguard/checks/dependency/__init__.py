"""The dependency check: requirements against the policy and the baseline, and imports against both."""

import contextlib
import functools
from collections.abc import Collection, Iterator, Mapping

from wheelguard.checks.dependency import requirements
from wheelguard.checks.family import Amendment, Case, Family, Outcome, WholeSet
from wheelguard.errors import describe
from wheelguard.model.behaviour import ForeignImport, ImportFacts
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Check, Finding
from wheelguard.model.release import Metadata
from wheelguard.model.rule import Rule, rules_in
from wheelguard.support.names import matches
from wheelguard.support.process import with_deep_stack
from wheelguard.support.wording import counted

# No smaller file can take the parser much memory, so it needs no process of its own.
_CHEAP_TO_PARSE = 128 << 10

UNDECLARED_IMPORT = Rule(
    name="dependency-undeclared-import",
    level="warning",
    summary="An unconditional import is not in the target's Python, the wheel or its default requirements.",
    explanation="The import fails on a clean install, or is met by whichever package happens to hold that "
    "name. A name is reported when it matches a requirement that the upgrade removed, or added only under an "
    "extra. Any other is reported only when the import is new, and the names or the other wheels of the "
    "run leave no doubt. Guarded, lazy and TYPE_CHECKING imports do not count, nor do tests and examples.",
    advice="Add the project to your own requirements, and ask the maintainers to declare it.",
    subject_is_project=True,
    quotes="requirement",
)

# The top-level names that each project's wheel is known to hold.
Offered = Mapping[str, Collection[str]]


def _undeclared_imports(facts: ImportFacts, offered: Offered) -> Iterator[Finding]:
    for each in facts.imports:
        if any(each.name in offered.get(project, ()) for project in facts.default):
            continue
        if cause := _cause(each, facts, offered):
            project, reason = cause
            first = each.places[0]
            places = counted(len(each.places), "place")
            yield UNDECLARED_IMPORT.finding(
                project,
                f"{each.name} is imported unconditionally in {places}, but {reason}.",
                path=first.path,
                line=first.line,
                observed=first.text,
                places=each.places,
            )


def _cause(imported: ForeignImport, facts: ImportFacts, offered: Offered) -> tuple[str, str] | None:
    """The project that the import needs, and why it may be absent. None while there is doubt."""
    from wheelguard.behaviour.project_names import provides

    def provider(projects: Collection[str]) -> str | None:
        name = imported.name
        holding = (
            each for each in projects if (name in offered[each] if each in offered else provides(each, name))
        )
        return min(holding, default=None)

    if project := provider(facts.removed):
        return project, f"this release no longer requires {project} by default"
    if project := provider(facts.newly_optional):
        return project, f"this release adds {project} only under an extra"
    if project := provider(facts.optional):
        # A new module that needs an extra is what extras are for.
        is_needed = imported.new and imported.central
        return (project, f"{project} is required only under an extra") if is_needed else None
    if not imported.new:
        return None
    if project := provider(offered):
        return project, f"{project}, which provides it, is not a requirement"
    if facts.default <= facts.recognised | offered.keys():
        return imported.name.strip("_").lower().replace("_", "-"), "no default requirement provides it"
    return None


def _status(new: Metadata, old: Metadata | None, enters_lock: bool) -> Check:
    if not new.requirements_certain:
        return Check("failed", "some requirements could not be read")
    lines = counted(len(new.requirements), "requirement")
    if old is None and not enters_lock:
        return Check("skipped", "no baseline, so only the deny list and URLs were checked")
    if old and not old.requirements_certain:
        return Check("ran", f"{lines} compared; those that the baseline hides count as added")
    return Check("ran", f"{lines} compared" if old else f"{lines} held against the policy")


def _imports(case: Case) -> ImportFacts | None:
    from wheelguard.behaviour.imports import import_facts

    limit = case.job.policy.limits.source_size
    search = functools.partial(import_facts, case.release, case.baseline, limit, case.job.python)
    if all(each.size < _CHEAP_TO_PARSE for each in case.release.facts.members if each.kind == "python"):
        return search()
    with contextlib.ExitStack() as stack:
        return case.confine(with_deep_stack(search), stack)()


def run(case: Case) -> Outcome[ImportFacts]:
    job, new = case.job, case.release.facts.metadata
    old = case.baseline.facts.metadata if case.baseline else None
    if new is None:
        return Outcome(Check("failed", "there is no readable METADATA"))
    is_source, earlier = case.release.facts.build is not None, old.requirements if old else ()
    asker, imports = "the sdist" if is_source else "the wheel", None
    findings = list(requirements.refused(new.requirements, earlier, new.path, job.policy.dependencies, asker))
    if case.baseline and old and case.changes and (changes := case.changes.dependencies):
        findings += requirements.RequirementChanges(job, case.baseline.facts, old, new).findings(changes)
    # Much of a source tree is never installed, and imports what only its developers have.
    is_judged = new.requirements_certain and not is_source
    if case.has_code_to_analyse and (case.baseline or job.enters_lock) and is_judged:
        try:
            imports = _imports(case)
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
        yield Amendment(each, list(_undeclared_imports(imports, offered)))


FAMILY = Family("dependency", rules_in(vars(requirements), globals()), run, across)
