"""Chooses a wheel's baseline when an index or an older lock may have to supply it."""

import functools
from collections.abc import Sequence

from msgspec.structs import replace

from wheelguard.compare.locks import closest, same_version
from wheelguard.engine.plan import NO_BASELINE, PREVIOUS, Baseline, Context, FindBaseline
from wheelguard.engine.planning.approved_baselines import (
    LAST_APPROVED,
    approved_at_hand,
    last_approved,
    own_approval,
)
from wheelguard.engine.planning.finder import (
    Constraint,
    Finder,
    NoSuchFileError,
    Pick,
    ReleaseName,
    find_previous,
    find_release,
    parse_release,
)
from wheelguard.engine.planning.local_baselines import (
    LocalBaseline,
    can_follow,
    closest_tags,
    require_same_project,
    unrelated,
)
from wheelguard.engine.planning.local_files import is_release
from wheelguard.engine.planning.obtain import Subject
from wheelguard.engine.planning.pins import Wanted, find_pin, named_files
from wheelguard.errors import IncompleteError
from wheelguard.index.choice import EVERY_PLATFORM, Chooser, candidates_in
from wheelguard.index.digests import has_digest
from wheelguard.index.listing import Candidate
from wheelguard.model.examination import Remarks
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Lock, Pin, by_name
from wheelguard.model.policy import Approval
from wheelguard.support.commit_names import commit_in
from wheelguard.support.names import is_wheel_name


def _nearest_to(filename: str, chooser: Chooser = EVERY_PLATFORM, accepted: tuple[str, ...] = ()) -> Pick:
    """Picks the wheel with the closest tags among those that the target would have had, or among all."""

    def pick(candidates: list[Candidate]) -> list[Candidate]:
        if not is_wheel_name(filename) and (sdist := EVERY_PLATFORM.sdist(candidates, accepted)):
            return sdist
        files = chooser.files(candidates, accepted)
        if files and is_wheel_name(files[0].filename):
            files += chooser.rivals(candidates, accepted)
        files = files or EVERY_PLATFORM.files(candidates, accepted)
        return [closest_tags(filename, files)] if files else []

    return pick


def _itself(wheel: WheelFile) -> Baseline:
    return Baseline.found(wheel, "unchanged in the lock")


def _accepts_nothing_new(old: Pin, new: Pin) -> bool:
    if not same_version(old, new) or old.subdirectory != new.subdirectory:
        return False
    if old.hashes:
        return bool(new.hashes) and set(new.hashes) <= set(old.hashes)
    # With no old hash, only the same source can stand for the same bytes.
    return old.source == new.source == "index" or old.origin == new.origin


def _was_accepted(wheel: WheelFile, old: Pin) -> bool:
    accepted = old.hashes_of(wheel.filename)
    if wheel.sha256:
        return f"sha256:{wheel.sha256}" in accepted
    return bool(accepted) and has_digest(wheel.path, accepted)


class _LockBaseline:
    def __init__(self, lock: Lock) -> None:
        self._lock = lock
        self._pins = by_name(lock.pins)

    def prepare(self, finder: Finder, chooser: Chooser, pin: Pin | None) -> FindBaseline:
        pins = self._pins.get(finder.name)
        if not pins:
            missing = Baseline.entering(
                "it is new to the lock" if pin else f"{self._lock.path} does not hold it"
            )
            return lambda _: missing
        old = (closest(pin, pins) if pin else None) or pins[-1]
        if pin and _accepts_nothing_new(old, pin):
            return _itself
        return functools.partial(self.fetch, finder, chooser, old)

    def fetch(self, finder: Finder, chooser: Chooser, old: Pin, wheel: WheelFile) -> Baseline:
        if _was_accepted(wheel, old) and old.subdirectory == wheel.subdirectory:
            return _itself(wheel)
        if old.commit and not is_wheel_name(wheel.filename):
            return Baseline.found(_commit(finder, old))
        pick = _nearest_to(wheel.filename, chooser, old.hashes)
        try:
            found = find_pin(finder, old, self._lock, pick, "wheel")
        except IncompleteError:
            # Old nightlies get deleted. The old lock's hash still vouches for a copy in the cache.
            kept = finder.client.cache.listing_of(finder.name, old.hashes)
            found = [Wanted(kept.offer(each.file), old.hashes) for each in pick(candidates_in([kept]))]
            if not found:
                raise
        if not (found and can_follow(wheel.filename, found[0].offer.filename)):
            return Baseline.skipped(f"{self._lock.path} has no wheel of it to compare with")
        file = finder.client.fetch(found[0].offer, found[0].accepted)
        return Baseline.found(Subject(old.name, old.version, old).identified(file))


def pinned_baseline(finder: Finder, chooser: Chooser, lock: Lock, pin: Pin, wheel: WheelFile) -> Baseline:
    """The file of that pin which a newer wheel follows."""
    return _LockBaseline(lock).fetch(finder, chooser, pin, wheel)


def _commit(finder: Finder, pin: Pin, accepted: tuple[str, ...] = ()) -> WheelFile:
    from wheelguard.index.commits import fetch_commit

    if not (file := fetch_commit(pin, finder.client, finder.policy.limits, accepted)):
        raise IncompleteError(
            f"The run is offline, and the commit {pin.commit} is not cached.", "Run it online."
        )
    return Subject(pin.name, pin.version, pin).identified(file)


class Baselines:
    """The baselines of one run, from whatever its request names."""

    def __init__(self, context: Context, baseline_lock: Lock | None, names: Sequence[str]) -> None:
        """`names` are the projects under examination."""
        self._context = context
        given = context.request.baseline
        self._source: _LockBaseline | LocalBaseline | ReleaseName | None = None
        self.remarks = Remarks()
        if baseline_lock:
            self._source = _LockBaseline(baseline_lock)
            # Against a new lock, each package that enters is a finding already.
            if not context.request.locks:
                self.remarks = Remarks(
                    problems=unrelated(baseline_lock.path, by_name(baseline_lock.pins), names)
                )
        elif given and is_release(given):
            self._source = parse_release(given)
            require_same_project(given, self._source.name, names)
        elif given is not None and given != PREVIOUS:
            self._source = LocalBaseline(given, names)
            self.remarks = self._source.remarks

    def prepare(self, finder: Finder, chooser: Chooser, pin: Pin | None) -> FindBaseline:
        """Holds on to the finder, with its listings, only if the baseline may have to be looked up."""
        source, approvals = self._source, self._context.criteria.approvals_of(finder.name)
        if isinstance(source, LocalBaseline):
            return source.find
        if isinstance(source, _LockBaseline):
            return source.prepare(finder, chooser, pin)
        if isinstance(source, ReleaseName):
            return functools.partial(_named, finder, source)
        if self._context.request.baseline == PREVIOUS:
            return functools.partial(self._previous, finder, approvals)
        return functools.partial(_last_approved, finder, approvals) if approvals else lambda _: NO_BASELINE

    def for_unnamed(self, wheel: WheelFile) -> Baseline:
        """For a file whose name tells no project, so that nothing can be looked up."""
        if isinstance(self._source, LocalBaseline):
            return self._source.find(wheel)
        return Baseline.skipped("the file name tells no project")

    def _previous(self, finder: Finder, approvals: Sequence[Approval], wheel: WheelFile) -> Baseline:
        if approval := last_approved(wheel, approvals, only_lower=True):
            return approved_from_index(finder, approval, wheel)
        if offer := find_previous(finder, wheel.filename, self._context.now, self._context.advisories):
            return Baseline.found(finder.client.fetch(offer), "the previous release, which nobody reviewed")
        return Baseline.skipped("no earlier release has a wheel that is old enough and not yanked")


def _named(finder: Finder, release: ReleaseName, wheel: WheelFile) -> Baseline:
    if finder.name != release.name:
        return Baseline.skipped(f"the baseline is a release of {release.name}")
    (offer,) = find_release(finder, release, EVERY_PLATFORM, _nearest_to(wheel.filename))
    if not can_follow(wheel.filename, offer.filename):
        raise IncompleteError(f"The baseline has no wheel, only {offer.filename}.", "Name another release.")
    return Baseline.found(finder.client.fetch(offer))


def _last_approved(finder: Finder, approvals: Sequence[Approval], wheel: WheelFile) -> Baseline:
    if itself := own_approval(wheel, approvals):
        return itself
    approval = last_approved(wheel, approvals, only_lower=False)
    return approved_from_index(finder, approval, wheel) if approval else NO_BASELINE


def approved_from_index(finder: Finder, approval: Approval, wheel: WheelFile) -> Baseline:
    """The index comes first, since it also knows the release's provenance."""
    accepted = (f"sha256:{approval.sha256}",)
    constraint = Constraint(None, wheel.pin, accepted)
    try:
        if (commit := commit_in(approval.filename)) and wheel.pin and wheel.commit:
            file = _commit(finder, replace(wheel.pin, commit=commit, version=approval.version), accepted)
            if file.sha256 == approval.sha256:
                return Baseline.found(file, LAST_APPROVED)
        (offer,) = finder.search(named_files({approval.filename: accepted}), constraint)
        return Baseline.found(finder.client.fetch(offer, accepted), LAST_APPROVED)
    except IncompleteError as error:
        if kept := approved_at_hand(approval, wheel, finder.client.cache):
            return Baseline.found(kept, LAST_APPROVED)
        reason = "No index lists it." if isinstance(error, NoSuchFileError) else error.cause
        raise IncompleteError(
            f"Cannot get {approval.filename}, {LAST_APPROVED}. {reason}", "Name another with --baseline."
        ) from None
