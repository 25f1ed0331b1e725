"""Plans a run that involves an index or a lock.

A package's listing is read on a download thread, so the first wheels are verified while the indexes still
answer for the others. Only with --all-platforms are the listings read first: one package then has many files.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.compare.locks import by_name
from wheelguard.engine.plan.baselines import Baselines
from wheelguard.engine.plan.finder import Finder
from wheelguard.engine.plan.jobs import PREVIOUS, FindBaseline, JobMaker
from wheelguard.engine.plan.local import holds_wheels, is_release
from wheelguard.engine.plan.lookup import look_up
from wheelguard.engine.plan.obtain import Subject, job_with_baseline, obtain
from wheelguard.engine.plan.pins import Wanted, find_pin
from wheelguard.engine.plan.releases import ReleaseName, describe_wanted, find_release, parse_release
from wheelguard.engine.planned import Context, Plan, Work
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.index.choice import EVERY_PLATFORM, Chooser, PinChoice
from wheelguard.index.client import IndexClient, Session
from wheelguard.index.target import Target, resolve_target
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Lock, Pin
from wheelguard.model.report import NotChecked
from wheelguard.support.names import matches
from wheelguard.support.versions import parse_version
from wheelguard.support.wording import counted
from wheelguard.wheel.filename import split_filename

_LISTING_THREADS = 16


class _Fetch(Struct, frozen=True):
    size: int
    run: Callable[[], Sequence[Work]]


_Step = _Fetch | Work
_Task = Callable[[], list[_Step]]


def _carry_out(task: _Task) -> list[Work]:
    return [work for step in task() for work in (step.run() if isinstance(step, _Fetch) else [step])]


def client_for(context: Context, locks: Sequence[Lock] = ()) -> Session:
    client = IndexClient(context.request.index)
    return client.session(locks, lambda name: context.policy.for_package(name).limits, context.progress)


def _read_locks(context: Context, plan: Plan) -> None:
    request = context.request
    baseline = request.baseline
    if request.since and not request.locks:
        raise UsageError("--since compares a lock with its past, and none is named.", "Add -r LOCK.")
    if request.locks:
        from wheelguard.locks import read_locks

        plan.lock, plan.baseline_lock = read_locks(request, plan.environment)
    elif baseline and baseline != PREVIOUS and not (is_release(baseline) or holds_wheels(baseline)):
        from wheelguard.locks import is_lock, read_lock

        if is_lock(baseline):
            plan.baseline_lock = read_lock(baseline, request.selection, environment=plan.environment)


class _Planner:
    def __init__(
        self, context: Context, plan: Plan, target: Target | None, prefer: Mapping[str, frozenset[str]]
    ) -> None:
        self._context, self._plan, self._target, self._prefer = context, plan, target, prefer
        self._client = client_for(context, [lock for lock in (plan.lock, plan.baseline_lock) if lock])
        old_pins = plan.baseline_lock.pins if plan.baseline_lock else ()
        self._maker = JobMaker(context, frozenset(pin.name for pin in old_pins))

    def add(self, wheels: Sequence[WheelFile], releases: Sequence[ReleaseName]) -> None:
        pins = self._plan.lock.pins if self._plan.lock else ()
        wheels = _with_pins(wheels, by_name(pins))
        supplied = {id(wheel.pin) for wheel in wheels if self._suits_target(wheel)}
        pinned = {(pin.name, parse_version(pin.version or "")) for pin in pins}
        names = [split_filename(wheel.filename) for wheel in wheels]
        known = [each.name for each in names if each.valid] + [each.name for each in releases]
        known += [pin.name for pin in pins]
        baselines = Baselines(self._maker, self._plan, known)
        partial = functools.partial
        tasks: list[tuple[str, _Task]] = [
            (name.name, partial(self._local, baselines, wheel))
            for name, wheel in zip(names, wheels, strict=True)
        ]
        tasks += [
            (pin.name, partial(self._pinned, baselines, pin)) for pin in pins if id(pin) not in supplied
        ]
        tasks += [
            (each.name, partial(self._release, baselines, each))
            for each in releases
            if not each.version or (each.name, parse_version(each.version)) not in pinned
        ]
        if self._target is None:
            self._list_first([task for _, task in tasks])
        else:
            # The slowest go first: what was never downloaded, then the largest.
            tasks.sort(key=lambda each: self._client.cache.largest_of(each[0]) or math.inf, reverse=True)
            self._plan.pending += [partial(_carry_out, task) for _, task in tasks]

    def _list_first(self, tasks: Sequence[_Task]) -> None:
        """Makes each file a download of its own, and starts with the largest."""
        from multiprocessing.pool import ThreadPool

        # This pool's threads are daemons, so Ctrl-C does not wait for a stalled index.
        with ThreadPool(max(1, min(_LISTING_THREADS, len(tasks)))) as pool:
            steps = [step for steps in pool.imap(lambda task: task(), tasks) for step in steps]
            # Workers can be forked, which is quicker than spawning, only once these threads have ended.
            pool.close()
            pool.join()
        fetches = sorted((step for step in steps if isinstance(step, _Fetch)), key=lambda step: -step.size)
        self._plan.pending += [fetch.run for fetch in fetches]
        self._plan.ready += [step for step in steps if not isinstance(step, _Fetch)]

    def _suits_target(self, wheel: WheelFile) -> bool:
        """Only then does a named wheel stand in for its pin's download."""
        return bool(wheel.pin and self._target and self._target.rank(wheel.filename) is not None)

    def _tools(self, name: str) -> tuple[Finder, Chooser]:
        chooser = Chooser(self._target, self._prefer.get(name, frozenset()))
        return Finder(name, self._client, self._context.policy.for_package(name), self._plan.lock), chooser

    def _fetches(self, subject: Subject, files: Sequence[Wanted], find: FindBaseline) -> list[_Step]:
        return [
            _Fetch(
                each.offer.size or 0,
                functools.partial(obtain, self._maker, self._client, subject, each, find),
            )
            for each in files
        ]

    def _local(self, baselines: Baselines, wheel: WheelFile) -> list[_Step]:
        name = split_filename(wheel.filename)
        finder, _ = self._tools(name.name)
        if not name.valid:
            return [self._maker.job(name.name, wheel, baselines.for_unnamed(wheel))]
        find = baselines.prepare(finder, EVERY_PLATFORM, wheel.pin)
        options = self._context.request.index
        has_index = bool(options.index_url or options.extra_index_urls)

        def run() -> list[Work]:
            known, findings = look_up(finder, wheel) if has_index else (wheel, ())
            return [job_with_baseline(self._maker, name.name, known, find, findings)]

        return [_Fetch(0, run)]

    def _release(self, baselines: Baselines, release: ReleaseName) -> list[_Step]:
        finder, chooser = self._tools(release.name)
        subject = Subject(release.name, release.version)
        try:
            offers = find_release(finder, release, chooser, chooser.files)
        except IncompleteError as error:
            return [subject.unavailable(error)]
        return self._fetches(subject, list(map(Wanted, offers)), baselines.prepare(finder, chooser, None))

    def _pinned(self, baselines: Baselines, pin: Pin) -> list[_Step]:
        assert self._plan.lock is not None
        finder, chooser = self._tools(pin.name)
        subject = Subject(pin.name, pin.version, pin)
        sdist_allowed = matches(pin.name, finder.policy.dependencies.sdists)
        pick = PinChoice(chooser, pin.hashes, sdist_allowed=sdist_allowed)
        try:
            wanted = describe_wanted(chooser, hashed=bool(pin.hashes))
            files = find_pin(finder, pin, self._plan.lock, pick, wanted)
        except IncompleteError as error:
            return [subject.unavailable(error)]
        if not files:
            return [subject.examination()]
        steps = self._fetches(subject, files, baselines.prepare(finder, chooser, pin))
        if pick.may_lack_only_sdist:
            self._plan.not_checked.append(
                NotChecked(pin.name, "one locked file, likely the sdist, is not listed")
            )
        elif pick.missing:
            cause = f"No source lists {counted(pick.missing, 'file')} whose hash the lock gives."
            steps.append(subject.unavailable(IncompleteError(cause, "Lock again, or check one platform.")))
        return steps


def _with_pins(wheels: Sequence[WheelFile], pins: Mapping[str, list[Pin]]) -> list[WheelFile]:
    """A named wheel that the lock pins is held to that pin."""

    def pin_of(wheel: WheelFile) -> Pin | None:
        name = split_filename(wheel.filename)
        version = parse_version(name.version)
        same = (pin for pin in pins.get(name.name, ()) if parse_version(pin.version or "") == version)
        return next(same, None) if version else None

    return [replace(wheel, pin=pin_of(wheel)) for wheel in wheels]


def plan_remote(
    context: Context, plan: Plan, wheels: Sequence[WheelFile], prefer: Mapping[str, frozenset[str]]
) -> None:
    releases = list(dict.fromkeys(map(parse_release, filter(is_release, context.request.targets))))
    target = resolve_target(context.request.target)
    plan.environment = target.environment if target else None
    _read_locks(context, plan)
    _Planner(context, plan, target, prefer).add(wheels, releases)
