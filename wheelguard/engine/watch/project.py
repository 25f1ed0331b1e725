"""Decides which releases of one project are news, has them judged, and notes what was told."""

from collections.abc import Generator, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import filterfalse, islice

from msgspec import Struct
from packaging.version import Version

from wheelguard.checks.advisory import is_known_malware
from wheelguard.checks.release import YOUNG, is_young
from wheelguard.engine.plan import Baseline, FindBaseline
from wheelguard.engine.watch.baselines import BEFORE_THE_WATCH, LAST_PASSED, Anchors, among, unavailable
from wheelguard.engine.watch.in_use import ListedPin, as_digests
from wheelguard.engine.watch.releases import Release, Shelf, Trial, WatchPlanner
from wheelguard.engine.watch.state import Judged, Memory
from wheelguard.index.choice import by_version, candidates_in, without_prereleases
from wheelguard.index.digests import agreement
from wheelguard.index.listing import Candidate, Listing
from wheelguard.model.report import NotChecked, Report
from wheelguard.support.versions import parse_version
from wheelguard.support.wording import counted

# How many of a project's releases one run judges, the newest first.
ON_FIRST_SIGHT = 3
IN_ONE_RUN = 10
_MOST_BASELINES_TRIED = 3

# Asks for trials, and is sent the report of each.
Steps = Generator[list[Trial], list[Report], None]


class Outcome(Struct, frozen=True):
    """A trial whose report is news."""

    trial: Trial
    report: Report
    # Whether an earlier run reported it as failing.
    is_cleared: bool = False


def errors_of(report: Report) -> tuple[str, ...]:
    findings = (each for result in report.results for each in result.findings)
    return tuple(dict.fromkeys(each.rule for each in findings if each.blocks))


def _no_baseline(_: object) -> Baseline:
    return Baseline.skipped("no earlier release has passed")


def _digests(judged: Judged) -> dict[str, tuple[str, ...]]:
    return {name: (f"sha256:{sha256}",) for name, sha256 in judged.files.items() if sha256}


class ProjectWatch:
    """One run on one project that the indexes have answered for. It updates the project's memory."""

    def __init__(
        self,
        planner: WatchPlanner,
        shelf: Shelf,
        anchors: Anchors,
        memory: Memory,
        listings: Sequence[Listing],
        pins: dict[Version, ListedPin],
        last: int | None,
    ) -> None:
        self._planner, self._shelf, self._anchors, self._memory = planner, shelf, anchors, memory
        self._now, self._pins = planner.context.now, pins
        self._policy = planner.context.criteria.policy.identity.sha256
        self._listed = {files[0].version: files for files in by_version(self._upgrades(listings))}
        self._judged = {v: each for text, each in memory.judged.items() if (v := parse_version(text))}
        # What passed in this very run. Any other pass is only the state's word.
        self._proven: set[Version] = set()
        self.outcomes: list[Outcome] = []
        self.left_out: list[NotChecked] = []
        baselines = memory.baselines
        memory.baselines = "pin" if anchors.pins else "approval" if anchors.approvals else "passed"
        self._is_first = baselines is None or (baselines != "passed" and memory.baselines == "passed")
        begins = anchors.newest is None and (self._is_first or self._has_lost_its_start())
        self._most = last or (ON_FIRST_SIGHT if self._is_first or begins else IN_ONE_RUN)
        if begins:
            self._begin()
        self._releases = {each.version: each for each in self._takeable()}
        self._new = self._bounded([each for each in self._releases.values() if self._is_new(each)])

    def _upgrades(self, listings: Sequence[Listing]) -> list[Candidate]:
        """Who runs a pre-release takes the next, and who runs `+cpu` stays with it."""
        candidates, held = candidates_in(listings), self._anchors.newest
        if held and held.local:
            candidates = [each for each in candidates if each.version.local == held.local] or candidates
        if self._shelf.finder.policy.releases.pre_releases or (held and held.is_prerelease):
            return candidates
        finals = (each for each in candidates if not each.version.is_prerelease)
        return list(finals) if held else without_prereleases(candidates)

    def _on_offer(self) -> Iterator[Release]:
        return filter(None, map(self._shelf.release, self._listed.values()))

    def _has_lost_its_start(self) -> bool:
        """Whether all from the start on is withdrawn, so that an upgrade takes what lies below it."""
        start, newest = parse_version(self._memory.start or ""), next(self._on_offer(), None)
        return bool(start and newest and newest.version < start)

    def _begin(self) -> None:
        """A bare name starts at its newest few. What passed against an anchor that is gone counts no more."""
        if self._is_first:
            self._judged = {version: each for version, each in self._judged.items() if each.verdict == "fail"}
        newest = [each.version for each in islice(self._on_offer(), self._most)]
        oldest = min((*newest, *self._judged), default=None)
        older = [each for each in self._listed if oldest and each < oldest]
        self._memory.start, self._memory.left_out = str(older[0]) if older else None, []
        self._leave_out(older, "older than the watch")

    def _floor(self) -> Version | None:
        return self._anchors.floor or parse_version(self._memory.start or "")

    def _takeable(self) -> Iterator[Release]:
        """Those that an upgrade could take, the newest first, and then the files added to a pin."""
        floor, left_out = self._floor(), set(self._memory.left_out)
        for version, files in self._listed.items():
            if floor and version <= floor:
                break
            is_pinned = Version(version.public) in self._pins if version.local else version in self._pins
            if not (is_pinned or str(version) in left_out) and (release := self._shelf.release(files)):
                yield release
        for version, pin in self._pins.items():
            release = self._shelf.release(pin.files) if pin.added else None
            if added := [each for each in release.files if each in pin.added] if release else []:
                yield Release(version, added)

    def _is_approved(self, release: Release) -> bool:
        approvals = self._anchors.approvals
        return all(
            any(
                each.filename == file.filename
                and agreement(file.file.digests, (f"sha256:{each.sha256}",)) is not False
                for each in approvals
            )
            for file in release.files
        )

    def _is_new(self, release: Release) -> bool:
        if self._is_approved(release):
            return False
        if not (judged := self._judged.get(release.version)):
            return True
        digests = _digests(judged)
        return any(
            each.filename not in judged.files
            or agreement(each.file.digests, digests.get(each.filename, ())) is False
            for each in release.files
        )

    def _bounded(self, releases: list[Release]) -> list[Release]:
        added = [each for each in releases if each.version in self._pins]
        upgrades = [each for each in releases if each.version not in self._pins]
        reviewed = max(self._anchors.approved, default=None) if self._is_first else None
        behind = [each.version for each in upgrades if reviewed and each.version < reviewed]
        upgrades = upgrades[: len(upgrades) - len(behind)]
        surplus = [each.version for each in upgrades[self._most :]]
        self._leave_out(behind, "older than the last approved release")
        self._leave_out(surplus, f"older than the newest {self._most}, which --last sets")
        self._memory.left_out += map(str, (*behind, *surplus))
        return [*added, *upgrades[: self._most]]

    def _leave_out(self, versions: Sequence[Version], why: str) -> None:
        if versions:
            span = f"{min(versions)} to {max(versions)}" if len(versions) > 1 else str(versions[0])
            what = f"{self._shelf.name} {span} ({counted(len(versions), 'release')})"
            self.left_out.append(NotChecked(what, why))

    def _waiting(self) -> list[Release]:
        """Those that failed, and that no pin, approval or later baseline has left behind."""
        passed = (v for v, each in self._judged.items() if each.verdict == "pass" and v in self._releases)
        ahead = self._anchors.newest or max(passed, default=None)
        return [
            each
            for version, each in self._releases.items()
            if (judged := self._judged.get(version)) and judged.verdict == "fail"
            if ahead is None or version > ahead or (version == ahead and not self._is_approved(each))
        ]

    def _is_due(self, release: Release) -> bool:
        """Whether a release that failed might get another answer today."""
        judged, version = self._judged[release.version], release.version
        if judged.policy != self._policy or (judged.retry_at and judged.retry_at <= self._now):
            return True
        if version in self._pins or not any(judged.files.values()):
            return False
        baseline = self._anchors.below(version) or next(self._passed_below(version), None)
        return baseline is not None and baseline != parse_version(judged.baseline or "")

    def steps(self) -> Steps:
        new = {each.version for each in self._new}
        due = [each for each in self._waiting() if each.version not in new and self._is_due(each)]
        releases = sorted((*self._new, *due[: self._most]), key=lambda each: each.version)
        if self._anchors.newest:
            trials = [self._planner.trial(self._shelf, each, self._anchored(each)) for each in releases]
            for trial, report in zip(trials, (yield trials) if trials else (), strict=True):
                self._note(trial, report, is_new=trial.release.version in new)
        else:
            # One at a time, since each that passes is the baseline of the next.
            for release in releases:
                find = yield from self._last_passed(release.version)
                (report,) = yield [trial := self._planner.trial(self._shelf, release, find)]
                self._note(trial, report, is_new=release.version in new)
        self._remember()

    def _anchored(self, release: Release) -> FindBaseline:
        if pin := self._pins.get(release.version):
            files = {name: as_digests(digest) for name, digest in pin.known.first.items()}
            return among(self._shelf, files, "the file that the pinned version had before")
        return self._anchors.baseline(self._shelf, release.version)

    def _passed_below(self, version: Version) -> Iterator[Version]:
        passed = (each for each, judged in self._judged.items() if judged.verdict == "pass")
        return iter(sorted((each for each in passed if each < version), reverse=True))

    def _as_judged(self, version: Version) -> Release | None:
        """The very files that were judged, from the index or else the cache. None if yanked or lost."""
        digests = _digests(self._judged[version])
        listed = self._listed.get(version, [])
        if any(each.file.is_yanked for each in listed if each.filename in digests):
            return None
        hashes = tuple(digest for each in digests.values() for digest in each)
        kept = candidates_in([self._shelf.finder.client.cache.listing_of(self._shelf.name, hashes)])
        for source in (listed, kept):
            same = [each for each in source if each.filename in digests]
            if files := [c for c in same if agreement(c.file.digests, digests[c.filename]) is not False]:
                return Release(version, files)
        return None

    def _last_passed(self, version: Version) -> Generator[list[Trial], list[Report], FindBaseline]:
        """The state only says where to look: a baseline has to pass again today, against its own."""
        tried = 0
        for earlier in self._passed_below(version):
            judged = self._judged[earlier]
            if earlier not in self._proven:
                if not (release := self._as_judged(earlier)):
                    continue
                if (tried := tried + 1) > _MOST_BASELINES_TRIED:
                    break
                find = self._former_baseline(earlier)
                (report,) = yield [trial := self._planner.trial(self._shelf, release, find, review=False)]
                if report.verdict == "incomplete":
                    return unavailable(
                        f"{earlier}, {LAST_PASSED}, could not be checked again.", self._shelf.name
                    )
                self._record(trial, report)
                if report.verdict == "fail":
                    continue
            return among(self._shelf, _digests(judged), LAST_PASSED)
        if first := self._before_the_watch():
            return first
        if any(each.baseline or each.verdict == "pass" for v, each in self._judged.items() if v <= version):
            return unavailable("No earlier release that passes is left to compare with.", self._shelf.name)
        if unread := [each for each in self._releases if each < version and not self._was_read(each)]:
            return unavailable(
                f"{max(unread)}, the release before it, could not be checked.", self._shelf.name
            )
        return _no_baseline

    def _was_read(self, version: Version) -> bool:
        return version in self._judged and any(self._judged[version].files.values())

    def _former_baseline(self, version: Version) -> FindBaseline:
        former = parse_version(self._judged[version].baseline or "")
        if former and former < version and former in self._judged and self._as_judged(former):
            return among(self._shelf, _digests(self._judged[former]), LAST_PASSED)
        return (former and former not in self._judged and self._before_the_watch()) or _no_baseline

    def _before_the_watch(self) -> FindBaseline | None:
        """As with `--baseline previous`, a young release is avoided: bad releases come in pairs."""
        start, policy = parse_version(self._memory.start or ""), self._shelf.finder.policy.releases
        older = (files for v, files in self._listed.items() if start and v <= start and v not in self._judged)
        chosen = None
        for chosen in filter(None, map(self._shelf.release, filterfalse(self._is_malware, older))):
            if not any(is_young(each.file.uploaded, policy, self._now) for each in chosen.files):
                break
        files = {each.filename: each.file.digests[:1] for each in chosen.files} if chosen else None
        return among(self._shelf, files, BEFORE_THE_WATCH) if files else None

    def _is_malware(self, files: list[Candidate]) -> bool:
        return is_known_malware(self._planner.context.advisories, self._shelf.name, str(files[0].version))

    def _note(self, trial: Trial, report: Report, *, is_new: bool) -> None:
        """A release that failed before is news again only if it passes now, or breaks another rule."""
        before = None if is_new else self._judged[trial.release.version]
        if before is None or report.verdict != "fail" or not set(errors_of(report)) <= set(before.errors):
            self.outcomes.append(Outcome(trial, report, bool(before) and report.verdict == "pass"))
        self._record(trial, report)
        if is_new and trial.release.version in self._judged and report.verdict != "incomplete":
            self._judged[trial.release.version].since = self._now.date()

    def _record(self, trial: Trial, report: Report) -> None:
        if report.verdict == "incomplete":
            return
        version, errors = trial.release.version, errors_of(report)
        before = self._judged.get(version)
        files: dict[str, str | None] = dict.fromkeys(each.filename for each in trial.release.files)
        files |= {
            each.filename: each.sha256 for each in report.results if each.filename in files and each.filename
        }
        baseline = next(
            (parse_version(each.baseline.version) for each in report.results if each.baseline), None
        )
        self._judged[version] = Judged(
            verdict=report.verdict,
            since=before.since if before else self._now.date(),
            files=files,
            baseline=str(baseline) if baseline else before.baseline if before else None,
            errors=errors,
            policy=self._policy if errors else "",
            retry_at=self._retry_at(trial.release, report) if errors else None,
        )
        if report.verdict == "pass":
            self._proven.add(version)

    def _retry_at(self, release: Release, report: Report) -> datetime | None:
        if report.problems or any(each.unfinished for each in report.results):
            return self._now
        uploads = [uploaded for each in release.files if (uploaded := each.file.uploaded)]
        wait = timedelta(days=self._shelf.finder.policy.releases.minimum_age_days)
        if not (uploads and YOUNG.name in errors_of(report)):
            return None
        # By our own clock, since an index may give any year and any time zone.
        return self._now + min(wait, wait - (self._now - max(uploads)))

    def _remember(self) -> None:
        """What lies below the pin can never be news again."""
        memory, waiting = self._memory, {each.version for each in self._waiting()}
        floor = min(self._anchors.pins, default=None)
        for version, each in self._judged.items():
            each.waits = version in waiting
        memory.judged = {str(v): each for v, each in sorted(self._judged.items()) if not floor or v >= floor}
        left_out = filter(None, map(parse_version, memory.left_out))
        memory.left_out = [str(each) for each in sorted(set(left_out)) if not floor or each > floor]
