"""The part of the lock check that needs every wheel's result, and what a change to the lock brings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wheelguard.checks.family import Amendment, WholeSet
from wheelguard.checks.lock import rules
from wheelguard.checks.lock.completeness import left_to_resolve, unmet_requirements
from wheelguard.compare import locks
from wheelguard.locks.requirers import requirements_in_force, requirers
from wheelguard.locks.scope import OWN_PROJECT
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import Finding
from wheelguard.model.lock import LeftOut, Lock, Pin, by_name, strong
from wheelguard.model.policy import PackagePolicy
from wheelguard.model.report import NotChecked
from wheelguard.support.names import matches
from wheelguard.support.wording import counted, listed


class LockedSet:
    """A lock, with the examinations of each of its pins."""

    def __init__(self, whole: WholeSet, lock: Lock) -> None:
        self.whole, self.lock, self.policy = whole, lock, whole.criteria.policy
        self.locked = by_name(lock.pins)
        self.own = {each.pin.name: each.pin for each in lock.left_out if each.reason == OWN_PROJECT}
        by_pin = defaultdict(list)
        for examination in whole.examinations:
            by_pin[examination.name, examination.location].append(examination)
        # With --all-platforms a pin has many wheels. With --env, one that is not installed may have none.
        self.examined = [(pin, _own(pin, by_pin[pin.name, pin.location])) for pin in lock.pins]
        wheels = [(pin, each.footprint.requirements) for pin, each in self._wheels() if each.footprint]
        self.in_force = requirements_in_force(wheels, whole.markers)

    def check(self) -> Iterator[Amendment | Remarks]:
        yield Remarks(
            findings=tuple(map(rules.stale, self.lock.stale)),
            not_checked=tuple(map(self._not_checked, self.lock.left_out)),
        )
        for pin, examination in self._wheels():
            yield Amendment(examination, list(self._pin_findings(pin, examination)))
        yield from self._check_requirements()
        if self.whole.baseline_lock is not None:
            yield from self._check_upgrade(self.whole.baseline_lock)

    def _wheels(self) -> Iterator[tuple[Pin, Examination]]:
        return ((pin, each) for pin, examinations in self.examined for each in examinations)

    def _not_checked(self, left_out: LeftOut) -> NotChecked:
        """Names the version where another one of the package was checked."""
        pin = left_out.pin
        version = f"version {pin.version}: " if pin.version and pin.name in self.locked else ""
        return NotChecked(pin.name, version + left_out.reason)

    def _pin_findings(self, pin: Pin, examination: Examination) -> Iterator[Finding]:
        policy = self.policy.for_package(pin.name)
        if direct := rules.direct_source(pin, policy):
            yield direct
        elif pin.name in self.lock.built_from_source and (examination.filename or "").endswith(".whl"):
            yield rules.built_from_source(pin, policy)
        promised = pin.hashes_of(examination.filename)
        if pin.source != "vcs" and not strong(promised):
            gives = f"only a weak hash ({promised[0].partition(':')[0]})" if promised else "no hash for it"
            yield rules.UNHASHED.at_pin(pin, f"The lock gives {gives}.")

    def _check_requirements(self) -> Iterator[Amendment | Remarks]:
        examined = {id(pin): examinations for pin, examinations in self.examined}
        in_force = [each for each in self.in_force if each[1].name not in self.own]
        for pin, finding in unmet_requirements(in_force, self.locked, "the lock"):
            first = examined[id(pin)][0]
            # A build may ask for other things than the sdist's PKG-INFO, and the lock's tool has run it.
            if self.lock.open_ended or not (first.file and first.file.source_of):
                yield Amendment(first, [finding])
        request = self.whole.request
        if self.lock.open_ended and request.purpose in ("verify", "approve") and not request.env:
            has_target = self.whole.markers is not None
            possible = [(pin, requirement, certain or has_target) for pin, requirement, certain in in_force]
            if names := sorted({each.subject for _, each in unmet_requirements(possible, self.locked, "")}):
                yield Remarks(problems=(left_to_resolve(self.lock.open_ended, names),))

    def _check_upgrade(self, old_lock: Lock) -> Iterator[Amendment | Remarks]:
        old_pins = by_name(old_lock.pins)
        parents = requirers(self.lock.pins, self.in_force)
        general: list[Finding] = []
        if (since := self.whole.request.since) and old_lock.path != self.lock.path:
            general.append(
                rules.RENAMED.finding(self.lock.path, f"It is compared with {old_lock.path} at {since}.")
            )
        for pin, examinations in self.examined:
            old = locks.closest(pin, old_pins.get(pin.name, []))
            policy = self.policy.for_package(pin.name)
            # A pin that nothing was examined for must still not enter unseen.
            for seen in examinations or [Examination(name=pin.name, version=pin.version, filename=None)]:
                if old is None:
                    findings = [_package_added(pin, parents[pin.name], policy)]
                else:
                    findings = list(_pin_changes(old, old_lock, pin, self.lock, seen))
                if examinations:
                    yield Amendment(seen, findings)
                else:
                    general += findings
        former_parents = self._former_parents(old_lock)
        for name in sorted(old_pins.keys() - self.locked.keys()):
            parents[name] = former_parents[name]
            gone = old_pins[name][0]
            if own := self.own.get(name):
                message = f"{gone.label} is replaced by a local folder, whose code is not checked."
                general.append(rules.SOURCE_CHANGED.at_pin(own, message, observed=own.origin))
            else:
                reason = f" It was required by {listed(parents[name])}." if parents[name] else ""
                # It has no line in the new lock, and the old lock may be a file of another name.
                path = (self.lock.pins[0] if self.lock.pins else gone).location.path
                message = f"{gone.label} leaves the lock.{reason}"
                general.append(rules.PACKAGE_REMOVED.finding(name, message, path=path))
        general += self._unchecked_changes(old_lock)
        yield Remarks(
            findings=tuple(general), lock_changes=locks.package_changes(old_lock, self.lock, parents)
        )

    def _former_parents(self, old_lock: Lock) -> defaultdict[str, list[str]]:
        wheels = [
            (pin, each.baseline_footprint.requirements)
            for pin, each in self._wheels()
            if each.baseline_footprint
        ]
        return requirers(old_lock.pins, requirements_in_force(wheels, self.whole.markers))

    def _unchecked_changes(self, old_lock: Lock) -> Iterator[Finding]:
        before = by_name((*old_lock.pins, *(each.pin for each in old_lock.left_out)))
        for each in self.lock.left_out:
            old = locks.closest(each.pin, before.get(each.pin.name, []))
            if each.reason != OWN_PROJECT and (finding := _unchecked_change(each, old)):
                yield finding


def _own(pin: Pin, examinations: list[Examination]) -> list[Examination]:
    """Where a lock has no line numbers, only the version tells a package's forks apart."""
    return [each for each in examinations if each.version == pin.version] or examinations


def _package_added(pin: Pin, parents: Sequence[str], policy: PackagePolicy) -> Finding:
    reason = f"pulled in by {listed(parents)}" if parents else "as a direct requirement"
    message = f"{pin.label} enters the lock, {reason}."
    dependencies = policy.dependencies
    if matches(pin.name, dependencies.allow) and not matches(pin.name, dependencies.deny):
        return rules.allowed(rules.PACKAGE_ADDED, pin, message, "allow")
    return rules.PACKAGE_ADDED.at_pin(pin, message)


def _unchecked_change(left_out: LeftOut, old: Pin | None) -> Finding | None:
    pin, outside = left_out.pin, f"and was not checked: {left_out.reason}"
    if old is None:
        return rules.UNCHECKED_CHANGE.at_pin(pin, f"{pin.label} enters the lock, {outside}.")
    if not locks.same_version(old, pin):
        message = f"It goes from {old.version} to {pin.version}, {outside}."
        return rules.UNCHECKED_CHANGE.at_pin(pin, message, level="note")
    if old.source != pin.source or (old.hashes and pin.hashes and set(old.hashes).isdisjoint(pin.hashes)):
        return rules.UNCHECKED_CHANGE.at_pin(pin, f"Its source or its hashes changed, {outside}.")
    return None


def _pin_changes(old: Pin, old_lock: Lock, pin: Pin, lock: Lock, seen: Examination) -> Iterator[Finding]:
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
