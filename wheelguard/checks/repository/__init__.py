"""The repository check. It is asked for, since it contacts git hosts, and loads nothing until then."""

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.checks.repository import rules
from wheelguard.model.findings import Check
from wheelguard.model.rule import rules_in


def run(case: Case) -> Outcome[None]:
    access = case.job.repository
    if access is None:
        return Outcome(Check("skipped", "no --repository given"))
    if case.job.wheel.commit:
        return Outcome(Check("ran", "it is a commit itself: nothing to compare"))
    if case.baseline is case.release and not access.place:
        return Outcome(Check("ran", "the same bytes as the baseline: nothing to compare"))
    from wheelguard.checks.repository.comparison import compare

    return compare(case, access)


FAMILY = Family("repository", rules_in(vars(rules)), run)
