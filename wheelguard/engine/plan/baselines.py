"""Each wheel's baseline, when an index or an older lock may have to supply it."""

import functools
from collections.abc import Sequence

from wheelguard.engine.plan.approved import LAST_APPROVED, approved_at_hand, last_approved, own_approval
from wheelguard.engine.plan.finder import Finder, NotListedError, Scope
from wheelguard.engine.plan.jobs import NO_BASELINE, PREVIOUS, Baseline, FindBaseline, JobMaker
from wheelguard.engine.plan.local import is_release
from wheelguard.engine.plan.local_baseline import LocalBaseline, require_same_project
from wheelguard.engine.plan.lock_baseline import LockBaseline, nearest_to
from wheelguard.engine.plan.pins import named_files
from wheelguard.engine.plan.releases import ReleaseName, find_previous, find_release, parse_release
from wheelguard.engine.planned import Plan
from wheelguard.errors import IncompleteError
from wheelguard.index.choice import EVERY_PLATFORM, Chooser
from wheelguard.model.approval import Approval
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Pin
from wheelguard.support.names import is_wheel_name


class Baselines:
    def __init__(self, maker: JobMaker, plan: Plan, names: Sequence[str]) -> None:
        """`names` are the projects under examination."""
        self._maker = maker
        given = maker.context.request.baseline
        self._source: LockBaseline | LocalBaseline | ReleaseName | None = None
        if plan.baseline_lock:
            self._source = LockBaseline(plan.baseline_lock)
        elif given and is_release(given):
            self._source = parse_release(given)
            require_same_project(given, self._source.name, names)
        elif given is not None and given != PREVIOUS:
            self._source = LocalBaseline(given, names, plan)

    def prepare(self, finder: Finder, chooser: Chooser, pin: Pin | None) -> FindBaseline:
        """Holds on to the finder, with its listings, only if the baseline may have to be looked up."""
        source, approvals = self._source, self._maker.approvals_of(finder.name)
        if isinstance(source, LocalBaseline):
            return source.find
        if isinstance(source, LockBaseline):
            return source.prepare(finder, chooser, pin)
        if isinstance(source, ReleaseName):
            return functools.partial(_named, finder, source)
        if self._maker.context.request.baseline == PREVIOUS:
            return functools.partial(self._previous, finder, approvals)
        return functools.partial(_last_approved, finder, approvals) if approvals else lambda _: NO_BASELINE

    def for_unnamed(self, wheel: WheelFile) -> Baseline:
        """For a file whose name tells no project, so that nothing can be looked up."""
        if isinstance(self._source, LocalBaseline):
            return self._source.find(wheel)
        return Baseline.skipped("the file name tells no project")

    def _previous(self, finder: Finder, approvals: Sequence[Approval], wheel: WheelFile) -> Baseline:
        if approval := last_approved(wheel, approvals, only_lower=True):
            return _approved(finder, approval, wheel)
        if offer := find_previous(finder, wheel.filename, self._maker.context.now):
            return Baseline.found(finder.client.fetch(offer), "the previous release, which nobody reviewed")
        return Baseline.skipped("no earlier release has a wheel that is old enough and not yanked")


def _named(finder: Finder, release: ReleaseName, wheel: WheelFile) -> Baseline:
    if finder.name != release.name:
        return Baseline.skipped(f"the baseline is a release of {release.name}")
    (offer,) = find_release(finder, release, EVERY_PLATFORM, nearest_to(wheel.filename))
    if not is_wheel_name(offer.filename):
        raise IncompleteError(f"The baseline has no wheel, only {offer.filename}.", "Name another release.")
    return Baseline.found(finder.client.fetch(offer))


def _last_approved(finder: Finder, approvals: Sequence[Approval], wheel: WheelFile) -> Baseline:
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
