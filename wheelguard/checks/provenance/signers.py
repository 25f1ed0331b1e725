"""The rest of the provenance check, for a file that has evidence or is expected to."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from wheelguard.checks.family import Case, Outcome
from wheelguard.checks.provenance import expectations, rules
from wheelguard.checks.provenance.expectations import Expectation, last_approved, names_of
from wheelguard.model.findings import Check, Finding, Trust
from wheelguard.model.job import WheelFile
from wheelguard.model.provenance import Signer
from wheelguard.provenance.proof import Proof, Rejection
from wheelguard.provenance.publishers import publishers_of
from wheelguard.support.wording import listed

Files = Mapping[str, bytes]
# Who signed before, or a failed check if the baseline has evidence and none of it verifies.
History = Expectation | Check | None

_REFRESH = (
    "If Sigstore has new keys, run `wheelguard trust-root refresh --out FILE` and pass `--trust-root FILE`. "
    "A private instance needs its own root there. Otherwise do not install this wheel."
)


def _rejected(rejection: Rejection) -> Finding:
    return (rules.UNVERIFIABLE if rejection.flaw == "unverifiable" else rules.INVALID).finding(
        rejection.source,
        f"The evidence {rejection.reason}.",
        expected=rejection.expected,
        observed=rejection.observed,
        advice=_REFRESH if rejection.flaw == "unknown-keys" else None,
    )


def _index_offers_provenance(wheel: WheelFile) -> bool:
    return bool(wheel.evidence and wheel.evidence.offered)


class SignerCheck:
    """Verifies one release's evidence, and its baseline's if the signers must be compared."""

    def __init__(self, case: Case, files: Files, baseline_files: Files) -> None:
        facts = case.release.facts
        self._job, self._files, self._baseline_files = case.job, files, baseline_files
        self._name, self._version, self._sha256 = facts.name, facts.version or None, facts.sha256
        self._baseline = case.baseline.facts if case.baseline else None
        self._is_unchanged = case.baseline is case.release
        self._pins = expectations.pinned(case.job)
        self._findings: list[Finding] = []
        self._trust: Trust | None = None

    def run(self, why_unsigned: str) -> Outcome[None]:
        proof = self._prove(self._job.wheel, self._sha256, self._files)
        if proof.signers:
            check = self._judge_signed(proof)
        else:
            check = self._judge_rejected(proof) if proof.rejections else self._judge_unsigned(why_unsigned)
        return Outcome(check, self._findings, self._trust, signers=proof.signers)

    def _prove(self, wheel: WheelFile, sha256: str, files: Files) -> Proof:
        proof = Proof()
        if files:
            from wheelguard.provenance.verifier import verify_evidence

            proof = verify_evidence(files, wheel.filename, sha256, self._job.trust_root)
        if wheel.evidence and wheel.evidence.problem:
            reason = f"could not be fetched: {wheel.evidence.problem.rstrip('.')}"
            unfetched = Rejection(f"{wheel.filename}.provenance", "unverifiable", reason)
            proof = replace(proof, rejections=(*proof.rejections, unfetched))
        return proof

    def _from_baseline(self) -> History:
        old = self._baseline
        if self._is_unchanged or not (old and self._job.baseline):
            return None
        proof = self._prove(self._job.baseline, old.sha256, self._baseline_files)
        if proof.signers:
            return Expectation(publishers_of(proof.signers), f"the baseline {old.version}", old.version)
        if proof.rejections:
            return Check("failed", f"the baseline's signer is not known, because {proof.rejections[0]}")
        return None

    def _history_for(self, signers: Sequence[Signer]) -> History:
        recorded = [approval for approval in self._job.approvals if approval.publishers]
        history = self._from_baseline() or last_approved(recorded, self._version, self._sha256)
        if not expectations.pins_replace_history(self._job):
            return history
        if not isinstance(history, Expectation):
            return None
        return history if expectations.name_was_taken_over(history, self._pins, signers) else None

    def _judge_signed(self, proof: Proof) -> Check:
        self._findings += map(_rejected, proof.rejections)
        history = self._history_for(proof.signers)
        expected = [*self._pins, history] if isinstance(history, Expectation) else self._pins
        outcomes = [expectations.judge_signers(self._name, proof.signers, each) for each in expected]
        self._findings += [finding for _, found in outcomes for finding in found]
        if isinstance(history, Check):
            return history
        if outcomes and all(matched for matched, _ in outcomes):
            self._trust = "publisher"
        # A package that an upgrade leaves as it was gives a reviewer nothing to do.
        signers = names_of(proof.signers)
        if not expected and not self._is_unchanged:
            message = f"Signed by {signers}, which nothing pins."
            self._findings.append(rules.UNPINNED.finding(self._name, message))
        return Check("ran", f"{signers}; trust root {proof.trust_root}")

    def _judge_rejected(self, proof: Proof) -> Check:
        self._findings += [_rejected(each) for each in proof.rejections if each.flaw != "unverifiable"]
        if unverifiable := [str(each) for each in proof.rejections if each.flaw == "unverifiable"]:
            return Check("failed", f"could not check: {listed(unverifiable, 2)}")
        # Otherwise a waiver for invalid evidence would lift the requirement too.
        self._demand("none of its evidence verifies")
        return self._concluded(f"no evidence verifies; trust root {proof.trust_root}")

    def _judge_unsigned(self, why: str) -> Check:
        wheel, baseline = self._job.wheel, self._job.baseline
        demanded = self._demand(why)
        # Absence means something only where evidence would have been: in an empty document, on an index
        # that serves provenance, or beside a local file whose baseline has its own beside it.
        history: History = None
        if self._files or _index_offers_provenance(wheel):
            history = self._from_baseline() or last_approved(self._job.approvals, self._version, self._sha256)
        elif wheel.beside and baseline and baseline.beside and not _index_offers_provenance(baseline):
            history = self._from_baseline()
        elif self._baseline_files:
            why += ", so the baseline's signer was not compared"
        if isinstance(history, Check):
            return history
        if history:
            self._findings.append(self._lost(history))
        return self._concluded(why) if demanded or history else Check("skipped", why)

    def _lost(self, history: Expectation) -> Finding:
        older = expectations.is_older(self._version, history.version)
        line = ", though it is on an older line" if older else ""
        return rules.LOST.finding(
            self._name,
            f"{history.source.capitalize()} was signed, and this release is not{line}.",
            expected=names_of(history.publishers),
            observed="no attestation",
            level="warning" if older else None,
        )

    def _demand(self, why: str) -> bool:
        """Reports the lack of a signer if the policy or a pin demands one."""
        demand, expected = "The policy requires provenance", None
        if self._pins:
            demand = f"{self._pins[0].source.capitalize()} pins a publisher"
            expected = names_of(self._pins[0].publishers)
        elif not self._job.policy.provenance.require:
            return False
        self._findings.append(rules.MISSING.finding(self._name, f"{demand}, but {why}.", expected=expected))
        return True

    def _concluded(self, detail: str) -> Check:
        """A finding with no signer must not satisfy `require = ["provenance"]`, whatever its level."""
        return Check("skipped" if "provenance" in self._job.policy.require else "ran", detail)
