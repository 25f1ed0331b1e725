"""The provenance check. It runs for every wheel, so it loads nothing heavy until there is evidence."""

from wheelguard.engine.case import Case
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Check
from wheelguard.model.job import Job, WheelFile
from wheelguard.provenance.sidecar_files import evidence_files


def run(case: Case) -> Check:
    return check_provenance(case.job, case.examination)


def check_provenance(job: Job, examination: Examination) -> Check:
    """It needs the digests in the examination and no content, so it serves for an sdist too."""
    files = evidence_files(job.wheel, examination.sha256)
    old, baseline_files = examination.baseline, {}
    if job.baseline and old and old.sha256 != examination.sha256:
        baseline_files = evidence_files(job.baseline, old.sha256)
    if not (files or baseline_files or _expects_or_lacks_evidence(job)):
        return Check("skipped", _why_unsigned(job.wheel))

    from wheelguard.engine.checks.signers import SignerCheck

    why = "its evidence holds no attestation" if files else _why_unsigned(job.wheel)
    return SignerCheck(job, examination, files, baseline_files).run(why)


def _expects_or_lacks_evidence(job: Job) -> bool:
    wheels = filter(None, (job.wheel, job.baseline))
    return bool(
        job.policy.provenance.require
        or job.policy.provenance.publishers
        or (job.wheel.pin and job.wheel.pin.attestation_identities)
        or any(approval.publishers for approval in job.approvals)
        or any(wheel.evidence and wheel.evidence.problem for wheel in wheels)
    )


def _why_unsigned(wheel: WheelFile) -> str:
    if wheel.evidence and not wheel.evidence.offered:
        return "the index serves no provenance"
    return "no attestation found"
