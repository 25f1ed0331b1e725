"""The metadata check. It reads METADATA, WHEEL and entry_points.txt, and reports what is in doubt."""

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.checks.metadata import rules
from wheelguard.model.findings import Check
from wheelguard.model.rule import rules_in


def run(case: Case) -> Outcome[None]:
    findings = case.release.facts.findings_of("metadata")
    if case.release.facts.metadata is None:
        return Outcome(Check("failed", "there is no readable METADATA"), findings)
    held = "name and version" if case.release.facts.build else "name, version, tags and format versions"
    return Outcome(Check("ran", held), findings)


FAMILY = Family("metadata", rules_in(vars(rules)), run)
