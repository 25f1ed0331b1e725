"""What a change to a lock brings: packages that come, go or change, and edits to what it is judged by."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from wheelguard.checks.lock import rules
from wheelguard.compare import locks
from wheelguard.errors import UsageError
from wheelguard.locks.lockfile import read_from_disk
from wheelguard.model.approval import APPROVALS_FILE
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Finding
from wheelguard.model.lock import LeftOut, Lock, Pin
from wheelguard.model.policy import PackagePolicy
from wheelguard.model.request import Request
from wheelguard.model.rule import Catalogue
from wheelguard.policy.criteria import commit_reader, load_approvals
from wheelguard.policy.loading import load_policy
from wheelguard.support.git import OutsideRepositoryError
from wheelguard.support.names import matches
from wheelguard.support.wording import counted, listed

Loaded = TypeVar("Loaded")


def package_added(pin: Pin, parents: Sequence[str], policy: PackagePolicy) -> Finding:
    reason = f"pulled in by {listed(parents)}" if parents else "as a direct requirement"
    message = f"{pin.label} enters the lock, {reason}."
    dependencies = policy.dependencies
    if matches(pin.name, dependencies.allow) and not matches(pin.name, dependencies.deny):
        return rules.allowed(rules.PACKAGE_ADDED, pin, message, "allow")
    return rules.PACKAGE_ADDED.at_pin(pin, message)


def package_removed(pin: Pin, parents: Sequence[str], lock: Lock) -> Finding:
    reason = f" It was required by {listed(parents)}." if parents else ""
    # It has no line in the new lock, and the old lock may be a file of another name.
    path = lock.pins[0].location.path if lock.pins else pin.location.path
    return rules.PACKAGE_REMOVED.finding(pin.name, f"{pin.label} leaves the lock.{reason}", path=path)


def unchecked_change(left_out: LeftOut, old: Pin | None) -> Finding | None:
    pin, outside = left_out.pin, f"and was not checked: {left_out.reason}"
    if old is None:
        return rules.UNCHECKED_CHANGE.at_pin(pin, f"{pin.label} enters the lock, {outside}.")
    if not locks.same_version(old, pin):
        message = f"It goes from {old.version} to {pin.version}, {outside}."
        return rules.UNCHECKED_CHANGE.at_pin(pin, message, level="note")
    if old.source != pin.source or (old.hashes and pin.hashes and set(old.hashes).isdisjoint(pin.hashes)):
        return rules.UNCHECKED_CHANGE.at_pin(pin, f"Its source or its hashes changed, {outside}.")
    return None


def pin_changes(old: Pin, old_lock: Lock, pin: Pin, lock: Lock, seen: Examination) -> Iterator[Finding]:
    """What is wrong with how a package that both locks hold has changed."""
    if locks.is_downgrade(old, pin):
        yield rules.DOWNGRADE.at_pin(pin, f"It goes back from {old.version} to {pin.version}.")
    if moved := locks.source_change(old, old_lock, pin, lock):
        before, after = moved
        message = f"It came from {before}, and now comes from {after}."
        yield rules.SOURCE_CHANGED.at_pin(pin, message, expected=before, observed=after)
    if locks.same_version(old, pin):
        yield from _file_changes(old, pin, seen, same_format=old_lock.format == lock.format)


def _file_changes(old: Pin, pin: Pin, seen: Examination, same_format: bool) -> Iterator[Finding]:
    rehashed = locks.rehashed_files(old, pin)
    observed = f"sha256:{seen.sha256}"
    promised = [each for each in old.hashes_of(seen.filename) if each.startswith("sha256:")]
    if not promised and old.hashes and seen.baseline:
        # The old lock used another algorithm, by which the baseline was chosen.
        promised = [f"sha256:{seen.baseline.sha256}"]
    accepted = all(finding.rule != rules.HASH_MISMATCH.name for finding in seen.findings)
    is_new = bool(seen.sha256 and promised) and observed not in promised and accepted
    if is_new and not rehashed and not _is_another_file(old, seen):
        rehashed = [(seen.filename or pin.name, listed(promised, 3), observed)]
    for filename, before, after in rehashed:
        message = f"{filename} has another hash than in the old lock, at the same version."
        yield rules.HASH_CHANGED.at_pin(pin, message, expected=before, observed=after)
    # An archive that is no wheel may have no known version, and then another file is simply an upgrade.
    if rehashed or pin.version is None:
        return
    if is_new:
        message = f"{seen.filename} is new to version {pin.version}: the old lock did not accept it."
        yield rules.FILE_ADDED.at_pin(pin, message, observed=observed)
    elif same_format and (added := locks.added_hashes(old, pin)):
        message = f"The lock accepts {counted(len(added), 'more file')} for version {pin.version}."
        yield rules.FILE_ADDED.at_pin(pin, message, observed=listed(added, 3), level="note")


def _is_another_file(old: Pin, seen: Examination) -> bool:
    """Whether new bytes at an old version are known to have a new name. Bare hashes cannot show it."""
    if old.files:
        return all(file.filename != seen.filename for file in old.files)
    return seen.baseline is not None and seen.baseline.filename != seen.filename


def _policy_changed(what: str, path: str, ref: str, policy_ref: str | None) -> Finding:
    if policy_ref is None:
        message = f"{what} changed since {ref}, and this run was judged by the changed file."
        return rules.POLICY_CHANGED.found(message, path)
    effect = f"This run was judged by {policy_ref}, so the change has no effect here."
    advice = "Merge that change by itself first, then run again."
    return rules.POLICY_CHANGED.found(
        f"{what} changed since {ref}. {effect}", path, level="note", advice=advice
    )


def criteria_changes(request: Request, catalogue: Catalogue) -> Iterator[Finding]:
    """Compares meanings, so an edited comment, or another table of pyproject.toml, is no change."""
    ref = request.since or request.policy_ref
    # A run from outside the checkout takes nothing from the commit range.
    read = _attempt(lambda: commit_reader(ref)) if ref else None
    if ref is None or read is None:
        return

    def committed(path: str) -> bytes | None:
        try:
            return read(path)
        except OutsideRepositoryError:
            # No commit can change it, so it counts as having been what it is now.
            return read_from_disk(path)

    old = _attempt(lambda: load_policy(request.policy, catalogue, committed))
    new = _attempt(lambda: load_policy(request.policy, catalogue, None))
    if old is None or new is None or old.identity.sha256 != new.identity.sha256:
        paths = [path for policy in (new, old) if policy for path in policy.paths]
        yield _policy_changed("The policy", next(iter(paths), "wheelguard.toml"), ref, request.policy_ref)
    before = _attempt(lambda: load_approvals(request.approvals, committed))
    if before != _attempt(lambda: load_approvals(request.approvals, None)):
        yield _policy_changed("The approvals", request.approvals or APPROVALS_FILE, ref, request.policy_ref)


def _attempt(load: Callable[[], Loaded]) -> Loaded | None:
    """None for a file that cannot be used. Only the side that the run is judged by has to load."""
    try:
        return load()
    except UsageError:
        return None
