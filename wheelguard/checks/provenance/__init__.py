"""The provenance check. It runs for every wheel, so it loads nothing heavy until there is evidence."""

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.checks.provenance import rules
from wheelguard.model.findings import Check
from wheelguard.model.job import Job
from wheelguard.model.rule import rules_in
from wheelguard.provenance.sidecar_files import evidence_files


def _expects_or_lacks_evidence(job: Job) -> bool:
    wheels = filter(None, (job.wheel, job.baseline))
    return bool(
        job.policy.provenance.require
        or job.policy.provenance.publishers
        or (job.wheel.pin and job.wheel.pin.attestation_identities)
        or any(approval.publishers for approval in job.approvals)
        or any(wheel.evidence and wheel.evidence.problem for wheel in wheels)
    )


def run(case: Case) -> Outcome[None]:
    job, sha256 = case.job, case.release.facts.sha256
    if not sha256:
        return Outcome(Check("skipped", "there is no wheel to read"))
    files, baseline_files = evidence_files(job.wheel, sha256), {}
    if job.baseline and case.baseline and case.baseline is not case.release:
        baseline_files = evidence_files(job.baseline, case.baseline.facts.sha256)
    why_unsigned = "no attestation found"
    if files:
        why_unsigned = "its evidence holds no attestation"
    elif job.wheel.evidence and not job.wheel.evidence.offered:
        why_unsigned = "the index serves no provenance"
    if not (files or baseline_files or _expects_or_lacks_evidence(job)):
        return Outcome(Check("skipped", why_unsigned))
    from wheelguard.checks.provenance.signers import SignerCheck

    return SignerCheck(case, files, baseline_files).run(why_unsigned)


FAMILY = Family("provenance", rules_in(vars(rules)), run, reads_members=False)
