"""Plans a project's last releases, each against the one before it."""

import functools

from packaging.version import Version

from wheelguard.engine.plan.finder import Finder, NotListedError
from wheelguard.engine.plan.jobs import Baseline, JobMaker
from wheelguard.engine.plan.obtain import Subject, obtain
from wheelguard.engine.plan.pairing import closest_release, version_of
from wheelguard.engine.plan.pins import Wanted
from wheelguard.engine.plan.releases import describe_wanted
from wheelguard.engine.plan.remote import client_for
from wheelguard.engine.planned import Context, Plan
from wheelguard.errors import IncompleteError
from wheelguard.index.choice import Candidate, Chooser, by_version, without_prereleases
from wheelguard.index.listing import Offer
from wheelguard.index.target import resolve_target
from wheelguard.model.job import WheelFile
from wheelguard.model.report import NotChecked


def _before(finder: Finder, earlier: list[Offer], wheel: WheelFile) -> Baseline:
    if offer := closest_release(wheel.filename, earlier):
        return Baseline.found(finder.client.fetch(offer))
    return Baseline.skipped("it is the first release with a wheel")


def _releases(
    finder: Finder, chooser: Chooser, count: int, until: Version | None, plan: Plan
) -> list[list[Offer]]:
    """The wheels of so many releases, the newest first. Yanked ones count: they were current once."""
    wanted = describe_wanted(chooser)
    takes_prereleases = finder.policy.releases.pre_releases or bool(until and until.is_prerelease)

    def pick(candidates: list[Candidate]) -> list[Candidate]:
        candidates = [each for each in candidates if until is None or each.version <= until]
        taken: list[list[Candidate]] = []
        passed_over = []
        for files in by_version(candidates if takes_prereleases else without_prereleases(candidates)):
            if len(taken) == count:
                break
            if wheels := chooser.wheels(files):
                taken.append(wheels)
            else:
                passed_over.append(NotChecked(f"{finder.name} {files[0].version}", f"no {wanted}"))
        plan.not_checked[:] = passed_over
        return [wheel for wheels in taken for wheel in wheels]

    try:
        offers = finder.search(pick)
    except NotListedError as error:
        if not error.known:
            raise
        raise IncompleteError(
            f"{finder.name}{f' up to {until}' if until else ''} has no {wanted} on {error.sources}.",
            "Check the name, or choose the target with --platform and --python-version.",
        ) from None
    releases: dict[Version, list[Offer]] = {}
    for offer in offers:
        releases.setdefault(version_of(offer.filename), []).append(offer)
    return list(releases.values())


def plan_history(context: Context, name: str, last: int, until: Version | None) -> Plan:
    plan = Plan()
    client, maker, subject = client_for(context), JobMaker(context), Subject(name, None)
    finder = Finder(name, client, context.policy.for_package(name))
    try:
        releases = _releases(finder, Chooser(resolve_target(context.request.target)), last + 1, until, plan)
    except IncompleteError as error:
        plan.ready.append(subject.unavailable(error))
        return plan
    for offers, earlier in zip(releases[:last], [*releases[1:], []], strict=False):
        find = functools.partial(_before, finder, earlier)
        plan.pending += [
            functools.partial(obtain, maker, client, subject, Wanted(each), find) for each in offers
        ]
    return plan
