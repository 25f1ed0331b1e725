"""Each wheel's baseline, when an index or an older lock may have to supply it."""

import functools
from collections.abc import Callable, Sequence

from wheelguard.compare.locks import by_name, closest, hashes_for, same_version
from wheelguard.engine.plan.approved import LAST_APPROVED, approved_at_hand, last_approved, own_approval
from wheelguard.engine.plan.finder import Finder, NotListedError, Pick, Scope
from wheelguard.engine.plan.jobs import NO_BASELINE, Baseline, JobMaker
from wheelguard.engine.plan.local import is_release
from wheelguard.engine.plan.local_baseline import LocalBaseline, require_same_project
from wheelguard.engine.plan.pairing import closest_tags
from wheelguard.engine.plan.pins import Wanted, find_pin, named_files
from wheelguard.engine.plan.releases import find_previous, find_release, parse_release
from wheelguard.engine.planned import Plan
from wheelguard.errors import IncompleteError
from wheelguard.index.choice import Candidate, Chooser, candidates_in
from wheelguard.index.digests import has_digest
from wheelguard.index.filenames import is_wheel
from wheelguard.model.approval import Approval
from wheelguard.model.findings import Check
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Lock, Pin

PREVIOUS = "previous"
# Called on a download thread, once the wheel itself is at hand.
FindBaseline = Callable[[WheelFile], Baseline]

_EVERY_PLATFORM = Chooser(None)
_ENTERS = Baseline(None, Check("skipped", "it is new to the lock"), enters_lock=True)


def _unchanged(wheel: WheelFile) -> Baseline:
    return Baseline.found(wheel, "unchanged in the lock")


def _nearest(filename: str, chooser: Chooser = _EVERY_PLATFORM, accepted: tuple[str, ...] = ()) -> Pick:
    """Picks what the target would have installed, else the wheel with the closest tags, else the sdist."""

    def pick(candidates: list[Candidate]) -> list[Candidate]:
        files = chooser.files(candidates, accepted) or _EVERY_PLATFORM.files(candidates, accepted)
        return [closest_tags(filename, files)] if files else []

    return pick


class Baselines:
    def __init__(self, maker: JobMaker, plan: Plan, names: Sequence[str]) -> None:
        """`names` are the projects under examination."""
        self._maker = maker
        self._context = maker.context
        self._given = given = maker.context.request.baseline
        self._lock = plan.baseline_lock
        self._old_pins = by_name(self._lock.pins) if self._lock else {}
        self._release = parse_release(given) if given and is_release(given) else None
        self._local = None
        if given and self._release:
            require_same_project(given, self._release.name, names)
        elif given not in (None, PREVIOUS) and not self._lock:
            self._local = LocalBaseline(given or "", names, plan)

    def prepare(self, finder: Finder, chooser: Chooser, pin: Pin | None) -> FindBaseline:
        """Holds on to the finder, with its listings, only if the baseline may have to be looked up."""
        approvals = self._maker.approvals_of(finder.name)
        if self._local:
            return self._local.find
        if self._lock:
            return self._from_lock(self._lock, finder, chooser, pin)
        if self._release:
            return functools.partial(self._named, finder)
        if self._given == PREVIOUS:
            return functools.partial(self._previous, finder, approvals)
        if approvals:
            return functools.partial(self._last_approved, finder, approvals)
        return lambda _: NO_BASELINE

    def for_unnamed(self) -> FindBaseline:
        """For a file whose name tells no project, so that nothing can be looked up."""
        return (
            self._local.find if self._local else lambda _: Baseline.skipped("the file name tells no project")
        )

    def _from_lock(self, lock: Lock, finder: Finder, chooser: Chooser, pin: Pin | None) -> FindBaseline:
        old_pins = self._old_pins.get(finder.name, [])
        if not old_pins:
            missing = _ENTERS if pin else Baseline.skipped(f"{lock.path} does not hold it")
            return lambda _: missing
        old = (closest(pin, old_pins) if pin else None) or old_pins[-1]
        if pin and same_version(old, pin):
            # With no old hash, only the same source can stand for the same bytes.
            same_source = old.source == pin.source == "index" or old.origin == pin.origin
            if (
                set(pin.hashes) <= set(old.hashes)
                if pin.hashes and old.hashes
                else not old.hashes and same_source
            ):
                return _unchanged
        return functools.partial(self._pinned, finder, chooser, old, lock)

    def _pinned(self, finder: Finder, chooser: Chooser, old: Pin, lock: Lock, wheel: WheelFile) -> Baseline:
        before = hashes_for(old, wheel.filename)
        if f"sha256:{wheel.sha256}" in before or (
            before and not wheel.sha256 and has_digest(wheel.path, before)
        ):
            return _unchanged(wheel)
        pick = _nearest(wheel.filename, chooser, old.hashes)
        try:
            found = find_pin(finder, old, lock, pick, "wheel")
        except IncompleteError:
            # Old nightlies get deleted. The old lock's hash still vouches for a copy in the cache.
            kept = finder.client.cache.listing_of(finder.name, old.hashes)
            if not (
                found := [Wanted(kept.offer(each.file), old.hashes) for each in pick(candidates_in([kept]))]
            ):
                raise
        if not (found and is_wheel(found[0].offer.filename)):
            return Baseline.skipped(f"{lock.path} has no wheel of it to compare with")
        return Baseline.found(finder.client.fetch(found[0].offer, found[0].accepted))

    def _named(self, finder: Finder, wheel: WheelFile) -> Baseline:
        assert self._release is not None
        if finder.name != self._release.name:
            return Baseline.skipped(f"the baseline is a release of {self._release.name}")
        (offer,) = find_release(finder, self._release, _EVERY_PLATFORM, _nearest(wheel.filename))
        if not is_wheel(offer.filename):
            raise IncompleteError(
                f"{self._given} has no wheel, only {offer.filename}.", "Name another release."
            )
        return Baseline.found(finder.client.fetch(offer))

    def _previous(self, finder: Finder, approvals: Sequence[Approval], wheel: WheelFile) -> Baseline:
        if approval := last_approved(wheel, approvals, only_lower=True):
            return _approved(finder, approval, wheel)
        if offer := find_previous(finder, wheel.filename, self._context.now):
            return Baseline.found(finder.client.fetch(offer), "the previous release, which nobody reviewed")
        return Baseline.skipped("no earlier release has a wheel that is old enough and not yanked")

    def _last_approved(self, finder: Finder, approvals: Sequence[Approval], wheel: WheelFile) -> Baseline:
        if itself := own_approval(wheel, approvals):
            return itself
        approval = last_approved(wheel, approvals, only_lower=False)
        return _approved(finder, approval, wheel) if approval else NO_BASELINE


def _approved(finder: Finder, approval: Approval, wheel: WheelFile) -> Baseline:
    """The index comes first, since it also knows the release's provenance."""
    accepted = (f"sha256:{approval.sha256}",)
    scope = Scope(None, wheel.pin, accepted)
    try:
        (offer,) = finder.search(named_files({approval.filename: accepted}), scope)
        return Baseline.found(finder.client.fetch(offer, accepted), LAST_APPROVED)
    except IncompleteError as error:
        if file := approved_at_hand(approval, wheel, finder.client.cache):
            return Baseline.found(file, LAST_APPROVED)
        reason = "No index lists it." if isinstance(error, NotListedError) and error.known else error.cause
        raise IncompleteError(
            f"Cannot get {approval.filename}, {LAST_APPROVED}. {reason}", "Name another with --baseline."
        ) from None
