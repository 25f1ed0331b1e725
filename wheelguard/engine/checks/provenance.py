"""The provenance check. It runs for every wheel, so it loads nothing heavy until there is evidence."""

from wheelguard.engine.case import Case
from wheelguard.model.findings import Check
from wheelguard.model.job import Job, WheelFile
from wheelguard.provenance.beside import evidence_files


def run(case: Case) -> Check:
    job = case.job
    files = evidence_files(job.wheel, case.wheel.facts.sha256)
    baseline_files = {}
    if job.baseline and case.baseline and case.baseline.facts.sha256 != case.wheel.facts.sha256:
        baseline_files = evidence_files(job.baseline, case.baseline.facts.sha256)
    if not (files or baseline_files or _expects_or_lacks_evidence(job)):
        return Check("skipped", why_unsigned(job.wheel))

    from wheelguard.engine.checks.signers import check_signers

    return check_signers(case, files, baseline_files, why_unsigned(job.wheel))


def _expects_or_lacks_evidence(job: Job) -> bool:
    wheels = filter(None, (job.wheel, job.baseline))
    return bool(
        job.policy.provenance.require
        or job.policy.provenance.publishers
        or (job.wheel.pin and job.wheel.pin.attestation_identities)
        or any(approval.publishers for approval in job.approvals)
        or any(wheel.evidence and wheel.evidence.problem for wheel in wheels)
    )


def why_unsigned(wheel: WheelFile) -> str:
    if wheel.evidence and not wheel.evidence.offered and not wheel.beside:
        return "the index serves no provenance"
    return "no attestation found"
