"""The part of the lock check that needs every wheel's result, and the old lock."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelguard.compare import locks
from wheelguard.engine.planned import Context, Plan
from wheelguard.locks.requirers import requirements_in_force, requirers
from wheelguard.locks.scope import OWN_PROJECT
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Finding
from wheelguard.model.lock import Lock, Pin, strong
from wheelguard.model.release import Requirement
from wheelguard.model.report import NotChecked
from wheelguard.rules import lock as rules
from wheelguard.rules import lock_upgrade


class LockedSet:
    def __init__(self, examinations: Sequence[Examination], plan: Plan, lock: Lock, context: Context) -> None:
        self.plan, self.lock, self.policy = plan, lock, context.policy
        self.locked = locks.by_name(lock.pins)
        self.own = {each.pin.name: each.pin for each in lock.left_out if each.reason == OWN_PROJECT}
        by_pin = defaultdict(list)
        for examination in examinations:
            by_pin[examination.name, examination.location].append(examination)
        # With --all-platforms a pin has many wheels. With --env, one that is not installed may have none.
        self.examined = [(pin, _own(pin, by_pin[pin.name, pin.location])) for pin in lock.pins]
        wheels = [(pin, each.footprint.requirements) for pin, each in self._wheels() if each.footprint]
        self.in_force = requirements_in_force(wheels, plan.environment)

    def check(self) -> None:
        self.plan.not_checked += [
            NotChecked(each.pin.name, self._reason(each.pin, each.reason)) for each in self.lock.left_out
        ]
        for pin, examination in self._wheels():
            examination.findings.extend(self._pin_findings(pin, examination))
        self._check_requirements()
        if self.plan.baseline_lock is not None:
            self._check_upgrade(self.plan.baseline_lock)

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
        promised = locks.hashes_for(pin, examination.filename)
        if pin.source != "vcs" and not strong(promised):
            yield rules.unhashed(pin, promised)

    def _check_requirements(self) -> None:
        examined = {id(pin): examinations for pin, examinations in self.examined}
        reported = set()
        for pin, requirement, certain in self.in_force:
            if not certain or requirement.name in self.own or (id(pin), requirement.name) in reported:
                continue
            if finding := _unmet(pin, requirement, self.locked.get(requirement.name, [])):
                reported.add((id(pin), requirement.name))
                examined[id(pin)][0].findings.append(finding)

    def _check_upgrade(self, old_lock: Lock) -> None:
        old_pins = locks.by_name(old_lock.pins)
        parents = requirers(self.lock.pins, self.in_force)
        for pin, examinations in self.examined:
            old = locks.closest(pin, old_pins.get(pin.name, []))
            # A pin that nothing was examined for must still not enter unseen.
            for seen in examinations or [Examination(name=pin.name, version=pin.version, filename=None)]:
                findings = seen.findings if examinations else self.plan.findings
                if old is None:
                    policy = self.policy.for_package(pin.name)
                    findings.append(lock_upgrade.package_added(pin, parents[pin.name], policy))
                else:
                    findings += list(lock_upgrade.pin_changes(old, old_lock, pin, self.lock, seen))
        former_parents = self._former_parents(old_lock)
        for name in sorted(old_pins.keys() - self.locked.keys()):
            parents[name] = former_parents[name]
            gone = old_pins[name][0]
            self.plan.findings.append(
                lock_upgrade.became_folder(gone, self.own[name])
                if name in self.own
                else lock_upgrade.package_removed(gone, parents[name], self.lock)
            )
        self.plan.findings.extend(self._unchecked_changes(old_lock))
        self.plan.lock_changes = locks.package_changes(old_lock, self.lock, parents)

    def _former_parents(self, old_lock: Lock) -> defaultdict[str, list[str]]:
        wheels = [
            (pin, each.baseline_footprint.requirements)
            for pin, each in self._wheels()
            if each.baseline_footprint
        ]
        return requirers(old_lock.pins, requirements_in_force(wheels, self.plan.environment))

    def _unchecked_changes(self, old_lock: Lock) -> Iterator[Finding]:
        before = locks.by_name((*old_lock.pins, *(each.pin for each in old_lock.left_out)))
        for each in self.lock.left_out:
            old = locks.closest(each.pin, before.get(each.pin.name, []))
            if each.reason != OWN_PROJECT and (finding := lock_upgrade.unchecked_change(each, old)):
                yield finding


def _own(pin: Pin, examinations: list[Examination]) -> list[Examination]:
    """Where a lock has no line numbers, only the version tells a package's forks apart."""
    return [each for each in examinations if each.version == pin.version] or examinations


def _unmet(pin: Pin, requirement: Requirement, candidates: list[Pin]) -> Finding | None:
    if not candidates:
        return lock_upgrade.requirement_missing(pin, requirement)
    versions = [each.version or "" for each in candidates]
    if not requirement.specifier or not all(versions):
        return None
    try:
        specifier = SpecifierSet(requirement.specifier)
    except InvalidSpecifier:
        return None
    if any(specifier.contains(version, prereleases=True) for version in versions):
        return None
    return lock_upgrade.requirement_unmet(pin, requirement, versions)
