"""Finds what is new on the indexes since the last run, and has the pipeline judge it."""

import contextlib
import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from packaging.version import Version

from wheelguard.checks.release import QUARANTINED, project_findings
from wheelguard.engine.pipeline import Pipeline
from wheelguard.engine.plan import Connect, Context, Plan
from wheelguard.engine.planning.finder import NotListedError, project_name
from wheelguard.engine.repositories import check_places, idle_places
from wheelguard.engine.watch.baselines import Anchors
from wheelguard.engine.watch.in_use import ListedPin, gone, in_use
from wheelguard.engine.watch.news import News, Watched, gather
from wheelguard.engine.watch.project import ProjectWatch, Steps
from wheelguard.engine.watch.releases import Trial, WatchPlanner
from wheelguard.engine.watch.state import Memory
from wheelguard.engine.workers import Workers
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.index.failures import LATER
from wheelguard.index.listing import Listing, maybe_from
from wheelguard.model.examination import Examination
from wheelguard.model.lock import Pin, by_name
from wheelguard.model.report import NotChecked, Report
from wheelguard.model.request import Progress
from wheelguard.support.credentials import redact
from wheelguard.support.threads import map_on_threads
from wheelguard.support.versions import parse_version

_LISTING_THREADS = 16


def look_for_news(
    context: Context, connect: Connect, workers: Workers, memories: dict[str, Memory], last: int | None
) -> News:
    """Updates `memories` to what they must be once the news has been delivered."""
    request = context.request
    if request.env or request.baseline or request.since:
        raise UsageError("watch chooses each baseline itself.", "Give it names and locks alone.")
    if not (request.targets or request.locks):
        raise UsageError("Nothing was named to watch.", "Give a project's name, or -r LOCK.")
    if last is not None and last < 1:
        raise UsageError(f"Cannot judge {last} releases.", "Ask for one or more.")
    if file := next((each for each in request.targets if "." in each and os.path.isfile(each)), None):
        raise UsageError(f"{file} is a file, and not a project's name.", f"For a lock, write -r {file}.")
    names = list(map(project_name, request.targets))
    check_places(replace(request, targets=tuple(f"{name}@latest" for name in names)))
    planner = WatchPlanner(context, connect)
    pins = by_name(filter(_is_from_an_index, planner.lock.pins)) if planner.lock else {}

    def look(name: str) -> Watched:
        return _look(planner, name, pins.get(name, ()), memories[name], last)

    for name in (names := sorted({*names, *pins})):
        memories.setdefault(name, Memory())
    watched = map_on_threads(look, names, _LISTING_THREADS)
    # No file is read for these, so they would only make a bar jump.
    quiet = Pipeline(replace(planner.context, progress=Progress()), workers)
    remarks = replace(planner.remarks, findings=tuple(idle_places(request, names)))
    used = quiet.report(Plan(ready=(remarks, *(each for one in watched for each in one.in_use))))
    _hold_trials(Pipeline(planner.context, workers), [one.project.steps() for one in watched if one.project])
    return gather(planner, watched, replace(used, not_checked=tuple(_unwatched(planner))), memories)


def _is_from_an_index(pin: Pin) -> bool:
    return pin.source == "index" and parse_version(pin.version or "") is not None


def _unwatched(planner: WatchPlanner) -> Iterator[NotChecked]:
    if lock := planner.lock:
        watched = {pin.name for pin in lock.pins}
        others = (pin.name for pin in lock.pins if not _is_from_an_index(pin))
        yield from (NotChecked(name, "it is no release of an index") for name in others)
        yield from (
            NotChecked(each.pin.name, each.reason) for each in lock.left_out if each.pin.name not in watched
        )


def _look(planner: WatchPlanner, name: str, pins: Sequence[Pin], memory: Memory, last: int | None) -> Watched:
    """Reads the project's listings. If that fails, its memory stays as it is."""
    shelf = planner.shelf(name, pins[0] if pins else None)
    by_version = {Version(pin.version or ""): pin for pin in pins}
    anchors = Anchors(by_version, planner.context.criteria.approvals_of(name))
    try:
        listings = shelf.listings()
        if not any(each.found for each in listings) and not (listings and memory.baselines):
            # More likely a slip, or an index that is not configured here, than a deletion.
            raise NotListedError(name, listings)
    except IncompleteError as error:
        unlisted = [in_use(name, pin.version, pin) for pin in pins] or [_unpinned(name, anchors, memory, ())]
        # No cache can tell what is new.
        why = f"{error.cause} The next run tries again." if error.advice == LATER else str(error)
        return Watched(shelf, memory, unlisted, problem=redact(why))
    if anchors.floor:
        listings = [maybe_from(anchors.floor, each) for each in listings]
    about = [each for listing in listings for each in project_findings(name, listing.release())]
    is_hidden = any(each.rule == QUARANTINED.name for each in about)
    listed = {
        version: ListedPin(pin, version, listings, shelf.chooser, memory.pins.get(str(version)))
        for version, pin in by_version.items()
    }
    memory.pins = {str(version): each.known for version, each in listed.items()}
    used = [each.examination(about, is_hidden=is_hidden) for each in listed.values()]
    used = used or [_unpinned(name, anchors, memory, listings)]
    return Watched(shelf, memory, used, ProjectWatch(planner, shelf, anchors, memory, listings, listed, last))


def _unpinned(name: str, anchors: Anchors, memory: Memory, listings: Sequence[Listing]) -> Examination:
    """With no pin, the release in use is taken to be the baseline."""
    passed = (parse_version(version) for version, each in memory.judged.items() if each.verdict == "pass")
    version = anchors.newest or max(filter(None, passed), default=None)
    findings = [each for listing in listings for each in project_findings(name, listing.release())]
    if listings and not any(each.found for each in listings):
        findings.append(gone(name, "the project", listings))
    return in_use(name, str(version) if version else None, None, findings)


def _hold_trials(pipeline: Pipeline, projects: Sequence[Steps]) -> None:
    """In rounds, each with whatever every project can have judged by then."""
    asking: list[tuple[Steps, list[Trial]]] = []
    for steps in projects:
        with contextlib.suppress(StopIteration):
            asking.append((steps, next(steps)))
    while asking:
        reports = iter(_reports(pipeline, [trial for _, trials in asking for trial in trials]))
        asked, asking = asking, []
        for steps, trials in asked:
            with contextlib.suppress(StopIteration):
                asking.append((steps, steps.send([next(reports) for _ in trials])))


def _reports(pipeline: Pipeline, trials: Sequence[Trial]) -> list[Report]:
    """A release's verdict must not turn on what else happens to be new that day."""
    owners: dict[str | None, int] = {
        each.filename: number for number, trial in enumerate(trials) for each in trial.release.files
    }
    plan = Plan(pending=tuple(each for trial in trials for each in trial.downloads))
    return list(
        map(_of_the_release, pipeline.reports_apart(plan, len(trials), lambda each: owners[each.filename]))
    )


def _of_the_release(report: Report) -> Report:
    """What concerns the policy, such as an idle waiver, is told once, and is no fault of a release."""
    verdicts = {each.verdict for each in report.results}
    is_whole = "incomplete" not in verdicts and not report.problems
    return replace(
        report, findings=(), verdict="fail" if "fail" in verdicts else "pass" if is_whole else "incomplete"
    )
