"""The installed check. Workers say what each locked wheel holds; the environment is then read as a whole."""

from collections.abc import Iterator, Mapping

from wheelguard.checks.family import Amendment, Case, Family, Outcome, WholeSet
from wheelguard.checks.installed import rules
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import Check
from wheelguard.model.job import Claim
from wheelguard.model.rule import rules_in


def run(case: Case) -> Outcome[Claim]:
    if case.job.installed is None:
        return Outcome(Check("skipped", "no --env given"))
    from wheelguard.checks.installed.inventory import contents_of

    # What a source release installs is for its build to say.
    is_wheel = case.release.facts.readable and not case.release.facts.build
    claim = Claim(case.job.installed, contents_of(case.release) if is_wheel else None)
    # `across` has the last word. If it never comes to that, the check must not count as done.
    return Outcome(Check("failed", "the environment was not read"), kept=claim)


def across(whole: WholeSet, kept: Mapping[Examination, Claim]) -> Iterator[Amendment | Remarks]:
    if whole.request.env is not None:
        from wheelguard.checks.installed.survey import check_environment

        yield from check_environment(whole.request.env, whole, kept)


FAMILY = Family("installed", rules_in(vars(rules)), run, across, reads_members=False)
