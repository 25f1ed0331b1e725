"""The lock check: each file against its pin's hashes, and the whole set against the lock and the old one."""

from collections.abc import Iterator

from wheelguard.checks.family import Amendment, Case, Family, Outcome, WholeSet
from wheelguard.checks.lock import rules
from wheelguard.model.examination import Remarks
from wheelguard.model.findings import Check
from wheelguard.model.lock import strong
from wheelguard.model.rule import rules_in


def run(case: Case) -> Outcome[None]:
    pin, filename = case.job.wheel.pin, case.job.wheel.filename
    if pin is None:
        return Outcome(Check("skipped", "no lock given"))
    promised = pin.hashes_of(filename)
    if not promised:
        return Outcome(Check("skipped", "the lock gives no hash"))
    # A weak hash must not vouch for bytes that a strong one refuses.
    deciding = strong(promised) or promised
    algorithms = sorted({each.partition(":")[0] for each in deciding})
    observed = [f"{algorithm}:{case.digest(algorithm)}" for algorithm in algorithms]
    matching = [each for each in observed if each in deciding]
    # A file's own hashes all describe it. A bare list describes many files, and one match is enough.
    is_named = any(file.filename == filename for file in pin.files)
    if not matching or (is_named and matching != observed):
        mismatch = rules.hash_mismatch(pin, filename, next(each for each in observed if each not in matching))
        return Outcome(Check("ran", "the bytes differ from the lock's hash"), [mismatch])
    if not strong(matching):
        return Outcome(Check("skipped", "the lock gives only a weak hash"))
    return Outcome(Check("ran", f"{matching[0].partition(':')[0]} matches the lock"), trust="lock-hash")


def across(whole: WholeSet, _: object) -> Iterator[Amendment | Remarks]:
    if whole.lock is not None:
        from wheelguard.checks.lock.criteria_changes import criteria_changes
        from wheelguard.checks.lock.locked_set import LockedSet

        yield from LockedSet(whole, whole.lock).check()
        yield Remarks(findings=tuple(criteria_changes(whole.request, whole.catalogue, whole.criteria)))
    elif whole.request.purpose == "install":
        from wheelguard.checks.lock.completeness import among_named

        yield from among_named(whole)


FAMILY = Family("lock", rules_in(vars(rules)), run, across, reads_members=False)
