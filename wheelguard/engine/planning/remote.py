"""Plans a run that involves an index or a lock.

A package's listing is read on a download thread, so the first wheels are verified while the indexes still
answer for the others. Only with --all-platforms are the listings read first: one package then has many files.
"""

import functools
import math
import os
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.engine.plan import Connect, Context, Download, FindBaseline, Plan, Work
from wheelguard.engine.planning.finder import (
    Finder,
    ReleaseName,
    describe_wanted,
    find_release,
    parse_release,
)
from wheelguard.engine.planning.index_baselines import Baselines
from wheelguard.engine.planning.local_files import is_release
from wheelguard.engine.planning.locked_target import target_and_locks
from wheelguard.engine.planning.obtain import Subject, job_with_baseline, obtain, obtain_commit
from wheelguard.engine.planning.pins import Wanted, as_installed, find_pin, look_up, other_new_wheels
from wheelguard.errors import IncompleteError
from wheelguard.index.choice import EVERY_PLATFORM, Chooser, Installers, PinChoice
from wheelguard.index.cutoffs import Cutoffs
from wheelguard.index.failures import OtherBytesError
from wheelguard.index.listing import Candidate
from wheelguard.index.rankings import installers_of
from wheelguard.index.source_builds import SourceBuilds
from wheelguard.model.examination import Remarks
from wheelguard.model.job import Job, WheelFile
from wheelguard.model.lock import Lock, Pin, by_name
from wheelguard.model.report import NotChecked
from wheelguard.support.names import matches
from wheelguard.support.threads import map_on_threads
from wheelguard.support.versions import parse_version
from wheelguard.support.wording import counted, listed
from wheelguard.wheel.names import split_filename

_LISTING_THREADS = 16


class _Fetch(Struct, frozen=True):
    size: int
    run: Download


_Step = _Fetch | Work
_Task = Callable[[], list[_Step]]


def _carry_out(task: _Task) -> list[Work]:
    """Two sources that list no digests may turn out to have the same file, which is examined once."""
    works: dict[object, Work] = {}
    for step in task():
        for work in step.run() if isinstance(step, _Fetch) else [step]:
            file = work.wheel if isinstance(work, Job) else None
            works.setdefault((file.filename, file.sha256) if file and file.sha256 else id(work), work)
    return list(works.values())


def _list_first(tasks: Sequence[_Task]) -> tuple[list[Work], list[Download]]:
    """Makes each file a download of its own, and starts with the largest."""
    # The threads have ended when this returns, so workers can still be forked.
    steps = [step for steps in map_on_threads(lambda task: task(), tasks, _LISTING_THREADS) for step in steps]
    fetches = sorted((step for step in steps if isinstance(step, _Fetch)), key=lambda step: -step.size)
    return [step for step in steps if not isinstance(step, _Fetch)], [fetch.run for fetch in fetches]


def _known_names(old: Lock | None, new: Lock | None) -> frozenset[str]:
    """The old lock's packages, with those that it pins for other platforms and that stay there."""
    if old is None:
        return frozenset()
    from wheelguard.locks.scope import OTHER_PLATFORM

    elsewhere = {each.pin.name for each in old.left_out if each.reason == OTHER_PLATFORM}
    staying = {each.pin.name for each in new.left_out} - set(by_name(new.pins)) if new else set()
    return frozenset(by_name(old.pins)) | (elsewhere & staying)


def _all_names(lock: Lock) -> frozenset[str]:
    """With those of other platforms and groups, which somebody installs."""
    return frozenset(pin.name for pin in (*lock.pins, *(each.pin for each in lock.left_out)))


class RemotePlanner:
    """Reads the request's locks, connects to the indexes, and plans the work on them."""

    def __init__(self, context: Context, connect: Connect, prefer: Mapping[str, frozenset[str]]) -> None:
        """`prefer` gives, by project, the tags of a wheel to take instead of the target's best one."""
        self._releases = list(dict.fromkeys(map(parse_release, filter(is_release, context.request.targets))))
        self._prefer = prefer
        self._target, why, (lock, old) = target_and_locks(context.request)
        # With --env, the environment has settled the target.
        self._remarks = Remarks(target="" if prefer else why)
        self._old_pins = by_name(old.pins) if old and self._target else None
        markers = self._target.environment if self._target else None
        self._client = connect([each for each in (lock, old) if each])
        self._builds = SourceBuilds(context.request.target.python)
        self._cutoffs = Cutoffs(context.request.target.python, context.now)
        self._plan = Plan(lock=lock, baseline_lock=old, markers=markers)
        known = _known_names(old, lock)
        self._context = replace(
            context,
            python=self._target.python if self._target else None,
            baseline_lock_names=known,
            entering_names=_all_names(lock) - known if lock and old else None,
        )

    def plan(self, wheels: Sequence[WheelFile]) -> Plan:
        """The plan for these local wheels, the lock's pins and the named releases."""
        pins = self._plan.lock.pins if self._plan.lock else ()
        wheels = _with_pins(wheels, by_name(pins))
        supplied = {id(wheel.pin) for wheel in wheels if self._suits_target(wheel)}
        pinned = {(pin.name, parse_version(pin.version or "")) for pin in pins}
        names = [split_filename(wheel.filename) for wheel in wheels]
        known = [each.name for each in names if each.valid] + [each.name for each in self._releases]
        known += [pin.name for pin in pins]
        baselines = Baselines(self._context, self._plan.baseline_lock, known)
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
            for each in self._releases
            if not each.version or (each.name, parse_version(each.version)) not in pinned
        ]
        if self._target is None:
            ready, pending = _list_first([task for _, task in tasks])
        else:
            # The slowest go first: what was never downloaded, then the largest.
            tasks.sort(key=lambda each: self._client.cache.largest_of(each[0]) or math.inf, reverse=True)
            ready, pending = [], [partial(_carry_out, task) for _, task in tasks]
        return replace(self._plan, ready=(self._remarks, baselines.remarks, *ready), pending=tuple(pending))

    def _suits_target(self, wheel: WheelFile) -> bool:
        """Only then does a named wheel stand in for its pin's download."""
        return bool(wheel.pin and self._target and self._target.rank(wheel.filename) is not None)

    def _tools(self, name: str) -> tuple[Finder, Chooser]:
        chooser = Chooser(self._target, self._prefer.get(name, frozenset()))
        return Finder(
            name, self._client, self._context.policy_for(name), self._plan.lock, self._target
        ), chooser

    def _installers(self, name: str, pin: Pin | None) -> Installers:
        """Nothing is left to choose for a package that is installed already."""
        if self._prefer:
            return Installers()
        lock = self._plan.lock if pin else None
        tools = installers_of(lock.format if lock else "")
        if lock and name in lock.built_from_source:
            return Installers(tools, tools)
        folder = os.path.dirname(pin.location.path) if pin else ""
        builders = self._builds.builders(name, tools, folder or ".")
        # To pip, an option in the lock comes after its own settings.
        builders -= {"pip"} if lock and name in lock.never_built else set()
        return Installers(tools, builders, self._cutoffs.of(name) if "pip" in tools else frozenset())

    def _is_refused(self, accepted: tuple[str, ...], candidate: Candidate) -> bool:
        try:
            self._client.fetch(candidate.listing.offer(candidate.file), accepted)
        except OtherBytesError as error:
            return not error.by_index
        except IncompleteError:
            # It is fetched again for its examination, which then tells why it cannot be had.
            pass
        return False

    def _labelled(self, files: Sequence[Wanted], pick: PinChoice, installers: Installers) -> list[Wanted]:
        """Says of each file but the first that it is another's choice, and of an sdist why it is taken."""
        why = None
        if installers.builders:
            why = f"A no-binary setting makes {listed(sorted(installers.builders))} build its sdist"
        elif pick.passes_over_wheels:
            why = "It has a wheel, but an installer would prefer its sdist"
        return [
            replace(each, why_built=why, instead_of=files[0].offer.filename if at and self._target else None)
            for at, each in enumerate(files)
        ]

    def _fetches(self, subject: Subject, files: Sequence[Wanted], find: FindBaseline) -> list[_Step]:
        return [
            _Fetch(
                each.offer.size or 0,
                functools.partial(obtain, self._context, self._client, subject, each, find),
            )
            for each in files
        ]

    def _local(self, baselines: Baselines, wheel: WheelFile) -> list[_Step]:
        name = split_filename(wheel.filename)
        finder, _ = self._tools(name.name)
        if not name.valid:
            return [self._context.job(name.name, wheel, baselines.for_unnamed(wheel))]
        find = baselines.prepare(finder, EVERY_PLATFORM, wheel.pin)
        options = self._context.request.index
        has_index = bool(options.index_url or options.extra_index_urls)

        def run() -> list[Work]:
            known, findings = look_up(finder, wheel) if has_index else (wheel, ())
            return [job_with_baseline(self._context, name.name, known, find, findings)]

        return [_Fetch(0, run)]

    def _release(self, baselines: Baselines, release: ReleaseName) -> list[_Step]:
        finder, chooser = self._tools(release.name)
        subject = Subject(release.name, release.version)
        installers = self._installers(release.name, None)
        pick = PinChoice(chooser, installers)
        try:
            offers = find_release(finder, release, chooser, pick)
        except IncompleteError as error:
            return [subject.unavailable(error)]
        files = self._labelled(list(map(Wanted, offers)), pick, installers)
        return self._fetches(subject, files, baselines.prepare(finder, chooser, None))

    def _pinned(self, baselines: Baselines, pin: Pin) -> list[_Step]:
        assert self._plan.lock is not None
        finder, chooser = self._tools(pin.name)
        subject = Subject(pin.name, pin.version, pin)
        if pin.commit:
            find = baselines.prepare(finder, chooser, pin)
            return [_Fetch(0, functools.partial(obtain_commit, self._context, self._client, pin, find))]
        sdist_allowed = matches(pin.name, finder.policy.dependencies.sdists)
        installers = self._installers(pin.name, pin)
        is_refused = functools.partial(self._is_refused, pin.hashes)
        pick = PinChoice(chooser, installers, pin.hashes, sdist_allowed=sdist_allowed, is_refused=is_refused)
        try:
            wanted = describe_wanted(chooser, hashed=bool(pin.hashes))
            found = find_pin(finder, pin, self._plan.lock, pick, wanted)
            files = self._labelled([as_installed(finder, pin, each) for each in found], pick, installers)
        except IncompleteError as error:
            return [subject.unavailable(error)]
        if not files:
            why = "it is not pinned to the full id of a git commit"
            return [replace(subject.unexamined(), why_skipped=why)]
        if pin.name in (self._context.entering_names or ()):
            files = [replace(each, offer=finder.with_history(each.offer)) for each in files]
        steps = self._fetches(subject, files, baselines.prepare(finder, chooser, pin))
        if self._old_pins is not None:
            old = self._old_pins.get(pin.name, [])
            steps.append(Remarks(other_wheels=other_new_wheels(pin, old, found, pick.seen)))
        if pick.may_lack_only_sdist:
            unlisted = NotChecked(pin.name, "one locked file, likely the sdist, is not listed")
            steps.append(Remarks(not_checked=(unlisted,)))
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
