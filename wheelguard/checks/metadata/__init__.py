"""The metadata check. It reads METADATA, WHEEL and entry_points.txt, and reports what is in doubt."""

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.checks.metadata import rules
from wheelguard.model.findings import Check
from wheelguard.model.rule import rules_in


def run(case: Case) -> Outcome[None]:
    findings = case.release.facts.findings_of("metadata")
    if case.release.facts.metadata is None:
        return Outcome(Check("failed", "there is no readable METADATA"), findings)
    return Outcome(Check("ran", "name, version, tags and format versions"), findings)


FAMILY = Family("metadata", rules_in(vars(rules)), run)
