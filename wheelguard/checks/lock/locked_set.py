"""The part of the lock check that needs every wheel's result, and the old lock."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelguard.checks.family import Amendment, WholeSet
from wheelguard.checks.lock import rules, upgrade
from wheelguard.compare import locks
from wheelguard.locks.requirers import requirements_in_force, requirers
from wheelguard.locks.scope import OWN_PROJECT
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import Finding
from wheelguard.model.lock import Lock, Pin, by_name, strong
from wheelguard.model.release import Requirement
from wheelguard.model.report import NotChecked
from wheelguard.support.wording import listed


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
        left_out = (
            NotChecked(each.pin.name, self._reason(each.pin, each.reason)) for each in self.lock.left_out
        )
        yield Remarks(not_checked=tuple(left_out))
        for pin, examination in self._wheels():
            yield Amendment(examination, list(self._pin_findings(pin, examination)))
        yield from self._check_requirements()
        if self.whole.baseline_lock is not None:
            yield from self._check_upgrade(self.whole.baseline_lock)

    def _wheels(self) -> Iterator[tuple[Pin, Examination]]:
        return ((pin, each) for pin, examinations in self.examined for each in examinations)

    def _reason(self, pin: Pin, reason: str) -> str:
        """Names the version where another one of the package was checked."""
        return f"version {pin.version}: {reason}" if pin.version and pin.name in self.locked else reason

    def _pin_findings(self, pin: Pin, examination: Examination) -> Iterator[Finding]:
        policy = self.policy.for_package(pin.name)
        if direct := rules.direct_source(pin, policy):
            yield direct
        elif pin.name in self.lock.built_from_source and (examination.filename or "").endswith(".whl"):
            yield rules.built_from_source(pin, policy)
        promised = pin.hashes_of(examination.filename)
        if pin.source != "vcs" and not strong(promised):
            yield rules.unhashed(pin, promised)

    def _check_requirements(self) -> Iterator[Amendment]:
        examined = {id(pin): examinations for pin, examinations in self.examined}
        reported = set()
        for pin, requirement, certain in self.in_force:
            if not certain or requirement.name in self.own or (id(pin), requirement.name) in reported:
                continue
            if finding := _unmet(pin, requirement, self.locked.get(requirement.name, [])):
                reported.add((id(pin), requirement.name))
                yield Amendment(examined[id(pin)][0], [finding])

    def _check_upgrade(self, old_lock: Lock) -> Iterator[Amendment | Remarks]:
        old_pins = by_name(old_lock.pins)
        parents = requirers(self.lock.pins, self.in_force)
        general: list[Finding] = []
        for pin, examinations in self.examined:
            old = locks.closest(pin, old_pins.get(pin.name, []))
            policy = self.policy.for_package(pin.name)
            # A pin that nothing was examined for must still not enter unseen.
            for seen in examinations or [Examination(name=pin.name, version=pin.version, filename=None)]:
                if old is None:
                    findings = [upgrade.package_added(pin, parents[pin.name], policy)]
                else:
                    findings = list(upgrade.pin_changes(old, old_lock, pin, self.lock, seen))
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
                general.append(upgrade.package_removed(gone, parents[name], self.lock))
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
            if each.reason != OWN_PROJECT and (finding := upgrade.unchecked_change(each, old)):
                yield finding


def _own(pin: Pin, examinations: list[Examination]) -> list[Examination]:
    """Where a lock has no line numbers, only the version tells a package's forks apart."""
    return [each for each in examinations if each.version == pin.version] or examinations


def _unmet(pin: Pin, requirement: Requirement, candidates: list[Pin]) -> Finding | None:
    name, specifier = requirement.name, requirement.specifier
    versions = [each.version or "" for each in candidates]
    if not candidates:
        message = f"{pin.label} requires {name}, which the lock lacks."
        return replace(rules.INCOMPLETE.at_pin(pin, message, expected=requirement.text), subject=name)
    try:
        allowed = SpecifierSet(specifier)
    except InvalidSpecifier:
        return None
    if not (specifier and all(versions)) or any(
        allowed.contains(each, prereleases=True) for each in versions
    ):
        return None
    message = f"{pin.label} requires {name}{specifier}, and the lock has {listed(versions)}."
    finding = rules.CONFLICT.at_pin(pin, message, expected=specifier, observed=listed(versions))
    return replace(finding, subject=name)
