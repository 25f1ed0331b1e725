"""The baseline check: what differs between the wheel and the release before it."""

from wheelguard.engine.case import Case
from wheelguard.model.changes import Changes
from wheelguard.model.findings import Check
from wheelguard.model.release import ReleaseFacts
from wheelguard.model.report import BaselineIdentity
from wheelguard.model.rule import findings_for
from wheelguard.rules import archive, record
from wheelguard.wheel import OpenWheel
from wheelguard.wheel.footprint import footprint


def _changes(old: OpenWheel, new: OpenWheel) -> Changes:
    from wheelguard.compare.releases import compare_releases

    return compare_releases(old, new)


def _is_sound(case: Case, old: ReleaseFacts) -> bool:
    own = (
        *findings_for(old.archive_faults, archive.RULES, ""),
        *findings_for(old.record_faults, record.RULES, ""),
    )
    error = next((finding for finding in own if finding.level == "error"), None)
    if error:
        observed = f"{error.rule} {error.subject}".strip()
        case.add(
            [
                archive.BASELINE_DAMAGED.finding(
                    old.filename, "The baseline fails its own checks.", observed=observed
                )
            ]
        )
    return error is None


def run(case: Case) -> Check:
    if case.baseline is None:
        return case.job.baseline_check
    old, examination = case.baseline.facts, case.examination
    examination.baseline = BaselineIdentity(old.version, old.filename, old.sha256)
    is_same = case.baseline is case.wheel
    examination.changes = Changes((), (), ()) if is_same else _changes(case.baseline, case.wheel)
    examination.baseline_footprint = examination.footprint if is_same else footprint(old)
    if is_same or _is_sound(case, old):
        examination.trust.append("baseline")
    how = case.job.baseline_check.detail if case.job.baseline_check.status == "ran" else ""
    detail = "the same bytes" if is_same else f"compared with {old.version}"
    return Check("ran", f"{detail}: {how}" if how else detail)
