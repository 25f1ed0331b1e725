"""The baseline check: what differs from the release before, and whether that one can be relied on."""

from wheelguard.checks.archive.rules import BASELINE_DAMAGED
from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.checks.record import habitual_rows
from wheelguard.model.findings import Check, Finding
from wheelguard.model.release import ReleaseFacts


def _damage(old: ReleaseFacts, excused: set[Finding]) -> list[Finding]:
    findings = old.findings_of("archive") + old.findings_of("record")
    errors = (each for each in findings if each.level == "error" and each not in excused)
    if not (error := next(errors, None)):
        return []
    observed = f"{error.rule} {error.evidence.path or ''}".strip()
    return [BASELINE_DAMAGED.finding(old.filename, "The baseline fails its own checks.", observed=observed)]


def run(case: Case) -> Outcome[None]:
    chosen = case.job.baseline_check
    if case.baseline is None:
        return Outcome(chosen)
    is_same = case.baseline is case.release
    detail = "the same bytes" if is_same else f"compared with {case.baseline.facts.version}"
    if chosen.status == "ran" and chosen.detail:
        detail += f": {chosen.detail}"
    damage = [] if is_same else _damage(case.baseline.facts, habitual_rows(case))
    return Outcome(Check("ran", detail), damage, trust=None if damage else "baseline", changes=case.changes)


FAMILY = Family("baseline", (), run)
