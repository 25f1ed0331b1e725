"""A baseline that an older lock pins."""

import functools

from wheelguard.compare.locks import by_name, closest, hashes_for, same_version
from wheelguard.engine.plan.finder import Finder, Pick
from wheelguard.engine.plan.jobs import Baseline, FindBaseline
from wheelguard.engine.plan.pairing import closest_tags
from wheelguard.engine.plan.pins import Wanted, find_pin
from wheelguard.errors import IncompleteError
from wheelguard.index.choice import EVERY_PLATFORM, Candidate, Chooser, candidates_in
from wheelguard.index.digests import has_digest
from wheelguard.model.findings import Check
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Lock, Pin
from wheelguard.support.names import is_wheel_name

_ENTERS = Baseline(None, Check("skipped", "it is new to the lock"), enters_lock=True)


def nearest_to(filename: str, chooser: Chooser = EVERY_PLATFORM, accepted: tuple[str, ...] = ()) -> Pick:
    """Picks what the target would have installed, else the wheel with the closest tags, else the sdist."""

    def pick(candidates: list[Candidate]) -> list[Candidate]:
        files = chooser.files(candidates, accepted) or EVERY_PLATFORM.files(candidates, accepted)
        return [closest_tags(filename, files)] if files else []

    return pick


def _itself(wheel: WheelFile) -> Baseline:
    return Baseline.found(wheel, "unchanged in the lock")


def _accepts_nothing_new(old: Pin, new: Pin) -> bool:
    if not same_version(old, new):
        return False
    if old.hashes:
        return bool(new.hashes) and set(new.hashes) <= set(old.hashes)
    # With no old hash, only the same source can stand for the same bytes.
    return old.source == new.source == "index" or old.origin == new.origin


def _was_accepted(wheel: WheelFile, old: Pin) -> bool:
    accepted = hashes_for(old, wheel.filename)
    if wheel.sha256:
        return f"sha256:{wheel.sha256}" in accepted
    return bool(accepted) and has_digest(wheel.path, accepted)


class LockBaseline:
    def __init__(self, lock: Lock) -> None:
        self._lock = lock
        self._pins = by_name(lock.pins)

    def prepare(self, finder: Finder, chooser: Chooser, pin: Pin | None) -> FindBaseline:
        pins = self._pins.get(finder.name)
        if not pins:
            missing = _ENTERS if pin else Baseline.skipped(f"{self._lock.path} does not hold it")
            return lambda _: missing
        old = (closest(pin, pins) if pin else None) or pins[-1]
        if pin and _accepts_nothing_new(old, pin):
            return _itself
        return functools.partial(self._fetch, finder, chooser, old)

    def _fetch(self, finder: Finder, chooser: Chooser, old: Pin, wheel: WheelFile) -> Baseline:
        if _was_accepted(wheel, old):
            return _itself(wheel)
        pick = nearest_to(wheel.filename, chooser, old.hashes)
        try:
            found = find_pin(finder, old, self._lock, pick, "wheel")
        except IncompleteError:
            # Old nightlies get deleted. The old lock's hash still vouches for a copy in the cache.
            kept = finder.client.cache.listing_of(finder.name, old.hashes)
            found = [Wanted(kept.offer(each.file), old.hashes) for each in pick(candidates_in([kept]))]
            if not found:
                raise
        if not (found and is_wheel_name(found[0].offer.filename)):
            return Baseline.skipped(f"{self._lock.path} has no wheel of it to compare with")
        return Baseline.found(finder.client.fetch(found[0].offer, found[0].accepted))
