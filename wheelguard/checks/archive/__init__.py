"""The archive check. It is the ZIP reader too: it reports each ambiguity as it meets it."""

from wheelguard.checks.archive import rules
from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.model.findings import Check
from wheelguard.model.rule import rules_in
from wheelguard.support.wording import counted


def run(case: Case) -> Outcome[None]:
    files = counted(len(case.release.facts.members), "file")
    return Outcome(Check("ran", files), case.release.facts.findings_of("archive"))


FAMILY = Family("archive", rules_in(vars(rules)), run)
