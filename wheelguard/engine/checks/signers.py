"""The rest of the provenance check, for a wheel that has evidence or is expected to."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from wheelguard.engine.case import Case
from wheelguard.model.findings import Check
from wheelguard.model.job import WheelFile
from wheelguard.provenance.expectations import Expectation, last_approved, pinned, pins_replace_history
from wheelguard.provenance.proof import Proof, Rejection
from wheelguard.provenance.publishers import publishers_of
from wheelguard.rules import provenance as rules
from wheelguard.support.wording import listed

Files = Mapping[str, bytes]


def check_signers(case: Case, files: Files, baseline_files: Files, why_unsigned: str) -> Check:
    proof = _prove(case.job.wheel, case.wheel.facts.sha256, files, case.job.trust_root)
    case.examination.signers = proof.signers
    if proof.signers:
        return _judge_signed(case, proof, baseline_files)
    if proof.rejections:
        return _judge_rejected(case, proof)
    return _judge_unsigned(
        case, files, baseline_files, "its evidence holds no attestation" if files else why_unsigned
    )


def _prove(wheel: WheelFile, sha256: str, files: Files, trust_root: str | None) -> Proof:
    proof = Proof()
    if files:
        from wheelguard.provenance.verifier import verify_evidence

        proof = verify_evidence(files, wheel.filename, sha256, trust_root)
    if wheel.evidence and wheel.evidence.problem:
        reason = f"could not be fetched: {wheel.evidence.problem.rstrip('.')}"
        unfetched = Rejection(f"{wheel.filename}.provenance", "unverifiable", reason)
        proof = structs.replace(proof, rejections=(*proof.rejections, unfetched))
    return proof


def _baseline_history(case: Case, files: Files) -> Expectation | Check | None:
    """The baseline's signers, or a failed check if it has evidence and none of it verifies."""
    baseline = case.baseline
    if not (case.job.baseline and baseline) or baseline.facts.sha256 == case.wheel.facts.sha256:
        return None
    proof = _prove(case.job.baseline, baseline.facts.sha256, files, case.job.trust_root)
    version = baseline.facts.version
    if proof.signers:
        return Expectation(publishers_of(proof.signers), f"the baseline {version}", version)
    if proof.rejections:
        return Check("failed", f"the baseline's signer is not known, because {proof.rejections[0]}")
    return None


def _judge_signed(case: Case, proof: Proof, baseline_files: Files) -> Check:
    job, examination = case.job, case.examination
    case.add(map(rules.rejected, proof.rejections))
    expectations = pinned(job)
    history = None if pins_replace_history(job) else _baseline_history(case, baseline_files)
    if history is None and not pins_replace_history(job):
        recorded = [approval for approval in job.approvals if approval.publishers]
        history = last_approved(recorded, examination.version, case.wheel.facts.sha256)
    if isinstance(history, Expectation):
        expectations.append(history)
    matched = _hold_against(case, proof, expectations)
    if isinstance(history, Check):
        return history
    if matched:
        examination.trust.append("publisher")
    # A package that an upgrade leaves as it was gives a reviewer nothing to do.
    if not expectations and case.baseline is not case.wheel:
        case.add([rules.unpinned(examination.name, proof.signers)])
    signers = listed(list(dict.fromkeys(map(str, proof.signers))), 3)
    return Check("ran", f"{signers}; trust root {proof.trust_root}")


def _hold_against(case: Case, proof: Proof, expectations: Sequence[Expectation]) -> bool:
    """Whether there is an expectation, and each is met."""
    outcomes = [rules.judge_signers(case.examination.name, proof.signers, each) for each in expectations]
    case.add(finding for _, findings in outcomes for finding in findings)
    return bool(outcomes) and all(matched for matched, _ in outcomes)


def _judge_rejected(case: Case, proof: Proof) -> Check:
    invalid = [each for each in proof.rejections if each.flaw != "unverifiable"]
    case.add(map(rules.rejected, invalid))
    if unverifiable := [str(each) for each in proof.rejections if each not in invalid]:
        return Check("failed", f"could not check: {listed(unverifiable, 2)}")
    # Otherwise a waiver for invalid evidence would lift the requirement too.
    _demand(case, "none of its evidence verifies")
    return _concluded(case, f"no evidence verifies; trust root {proof.trust_root}")


def _judge_unsigned(case: Case, files: Files, baseline_files: Files, why: str) -> Check:
    job, examination = case.job, case.examination
    demanded = _demand(case, why)
    # Absence means something only where evidence would have been: an empty document, an index that
    # serves provenance, or a local file whose baseline has its evidence beside it.
    source_would_tell = bool(files or (job.wheel.evidence and job.wheel.evidence.offered))
    history = None
    if source_would_tell or _both_local(job.wheel, job.baseline):
        history = _baseline_history(case, baseline_files)
    if history is None and source_would_tell:
        history = last_approved(job.approvals, examination.version, case.wheel.facts.sha256)
    if isinstance(history, Check):
        return history
    if history:
        case.add([rules.lost(examination.name, examination.version, history)])
    if demanded or history:
        return _concluded(case, why)
    return Check(
        "skipped",
        f"{why}, so the baseline's signer was not compared"
        if baseline_files and not source_would_tell
        else why,
    )


def _both_local(wheel: WheelFile, baseline: WheelFile | None) -> bool:
    return bool(wheel.beside and baseline and baseline.beside)


def _demand(case: Case, why: str) -> bool:
    """Reports a wheel with no signer if the policy or a pin demands one."""
    pins = pinned(case.job)
    demanded = bool(pins or case.job.policy.provenance.require)
    if demanded:
        case.add([rules.missing(case.examination.name, pins, why)])
    return demanded


def _concluded(case: Case, detail: str) -> Check:
    """The check reached a finding but proved no signer, which must not satisfy `require = ["provenance"]`."""
    return Check("skipped" if "provenance" in case.job.policy.require else "ran", detail)
