"""The lock check: each wheel against its pin's hashes, and the whole set against the lock."""

from collections.abc import Sequence

from wheelguard.compare.locks import hashes_for
from wheelguard.engine.case import Case
from wheelguard.engine.planned import Context, Plan
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Check
from wheelguard.model.lock import strong
from wheelguard.rules.lock import hash_mismatch


def run(case: Case) -> Check:
    pin, filename = case.job.wheel.pin, case.job.wheel.filename
    if pin is None:
        return Check("skipped", "no lock given")
    promised = hashes_for(pin, filename)
    if not promised:
        return Check("skipped", "the lock gives no hash")
    # A weak hash must not vouch for bytes that a strong one refuses.
    deciding = strong(promised) or promised
    algorithms = sorted({each.partition(":")[0] for each in deciding})
    observed = [f"{algorithm}:{_digest(case, algorithm)}" for algorithm in algorithms]
    matching = [each for each in observed if each in deciding]
    # A file's own hashes all describe it. A bare list describes many files, and one match is enough.
    is_named = any(file.filename == filename for file in pin.files)
    if not matching or (is_named and matching != observed):
        case.add([hash_mismatch(pin, filename, next(each for each in observed if each not in matching))])
        return Check("ran", "the bytes differ from the lock's hash")
    if not strong(matching):
        return Check("skipped", "the lock gives only a weak hash")
    case.examination.trust.append("lock-hash")
    return Check("ran", f"{matching[0].partition(':')[0]} matches the lock")


def _digest(case: Case, algorithm: str) -> str:
    return case.wheel.facts.sha256 if algorithm == "sha256" else case.wheel.digest(algorithm)


def across(examinations: Sequence[Examination], plan: Plan, context: Context) -> None:
    # Workers import this module, and need none of that.
    from wheelguard.engine.checks.lock_policy import policy_changes
    from wheelguard.engine.checks.lock_set import LockedSet

    if plan.lock is not None:
        LockedSet(examinations, plan, plan.lock, context).check()
        plan.findings.extend(policy_changes(context))
