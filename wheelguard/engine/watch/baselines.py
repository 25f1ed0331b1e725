"""What a new release is compared with: a pin or an approval, or else the last release that passed."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from wheelguard.engine.plan import Baseline, FindBaseline
from wheelguard.engine.planning.approved_baselines import last_approved
from wheelguard.engine.planning.index_baselines import approved_from_index, pinned_baseline
from wheelguard.engine.planning.local_baselines import closest_release, version_of
from wheelguard.engine.planning.pins import named_files
from wheelguard.engine.watch.releases import Shelf
from wheelguard.errors import IncompleteError
from wheelguard.index.choice import candidates_in
from wheelguard.index.failures import OtherBytesError, UnavailableError
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Pin
from wheelguard.model.policy import Approval

LAST_PASSED = "the last release that passed"
BEFORE_THE_WATCH = "the release before the watch began, which nobody reviewed"


def _start_anew(name: str) -> str:
    return f"For a new baseline, review one release by itself: wheelguard approve {name}==VERSION"


class Anchors:
    """The releases of a project that people have accepted. The state has no say in them."""

    def __init__(self, pins: Mapping[Version, Pin], approvals: Sequence[Approval]) -> None:
        self.pins, self.approvals = pins, approvals
        self.approved = {version_of(each.filename) for each in approvals}
        self.newest = max((*pins, *self.approved), default=None)
        # An upgrade takes nothing lower.
        self.floor = min(pins, default=self.newest)

    def below(self, version: Version) -> Version | None:
        return max((each for each in (*self.pins, *self.approved) if each < version), default=None)

    def baseline(self, shelf: Shelf, version: Version) -> FindBaseline:
        """The closer of the pin and the last approved release."""
        pinned = max((each for each in self.pins if each < version), default=None)

        def find(wheel: WheelFile) -> Baseline:
            approval = last_approved(wheel, self.approvals, only_lower=True)
            if approval and (pinned is None or version_of(approval.filename) > pinned):
                return approved_from_index(shelf.finder, approval, replace(wheel, pin=shelf.pin))
            if pinned is None or shelf.finder.lock is None:
                raise IncompleteError("No approved release can be compared with it.", "Approve a wheel.")
            try:
                found = pinned_baseline(
                    shelf.finder, shelf.chooser, shelf.finder.lock, self.pins[pinned], wheel
                )
            except (OtherBytesError, UnavailableError):
                raise
            except IncompleteError as error:
                # Old nightlies get deleted, and trying again would never help.
                raise IncompleteError(error.cause, f"Move the pin. {_start_anew(shelf.name)}") from None
            return Baseline.found(found.file, "the pin") if found.file else found

        return find


class _Named(Struct, frozen=True):
    filename: str


def among(shelf: Shelf, files: Mapping[str, tuple[str, ...]], how: str) -> FindBaseline:
    """The closest of these files, each with the digests that it must have. A deleted one may be cached."""

    def find(wheel: WheelFile) -> Baseline:
        if not (closest := closest_release(wheel.filename, list(map(_Named, files)))):
            raise IncompleteError(
                f"The baseline, {min(files)}, is an sdist, which a wheel cannot be compared with.",
                _start_anew(shelf.name),
            )
        finder, accepted = shelf.finder, files[closest.filename]
        pick = named_files({closest.filename: accepted})
        try:
            offer = finder.search(pick, replace(shelf.constraint, accepted=accepted))[0]
        except IncompleteError:
            kept = finder.client.cache.listing_of(shelf.name, accepted)
            if not (found := pick(candidates_in([kept]))):
                raise
            offer = kept.offer(found[0].file)
        return Baseline.found(finder.client.fetch(offer, accepted), how)

    return find


def unavailable(why: str, name: str) -> FindBaseline:
    """Judging it alone would pass whatever it has in common with a release that failed."""

    def find(_: WheelFile) -> Baseline:
        raise IncompleteError(why, _start_anew(name))

    return find
