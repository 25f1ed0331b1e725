"""Rules on what a wheel requires."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Unpack

from wheelguard.model.changes import DependencyChange
from wheelguard.model.findings import Finding, Level
from wheelguard.model.job import Job
from wheelguard.model.policy import Dependencies
from wheelguard.model.release import Metadata, ReleaseFacts, Requirement
from wheelguard.model.rule import Details, Rule
from wheelguard.support.names import matches
from wheelguard.support.wording import listed

_rule = functools.partial(Rule, subject_is_project=True, quotes="requirement")

ADDED = _rule(
    name="dependency-added",
    summary="A project is now installed by default, or by an extra that the policy names.",
    explanation="Its code will run with your permissions. Markers are not judged for this machine, so a "
    "Windows-only requirement is new too. It is a warning when only other extras bring it in, and a note "
    "when the policy allows it, the baseline lock already held it, or a lock upgrade leaves that extra out.",
    advice="Review that project. Then approve this release, or add the name to dependencies.allow.",
    concerns_release=True,
    enforces=("dependencies.allow",),
    silenced_by=("dependencies.allow",),
)
URL = _rule(
    name="dependency-url",
    summary="A requirement names a URL.",
    explanation="It bypasses your index, and what the URL serves can change. It is a warning when the "
    "baseline had the same line.",
    advice="Check what the URL serves. To accept it, add the project's name to dependencies.urls.",
    enforces=("dependencies.urls",),
    silenced_by=("dependencies.urls",),
)
DENIED = _rule(
    name="dependency-denied",
    summary="The package, or a project that it requires, is on the policy's deny list.",
    explanation="This holds with or without a baseline and under any extra, and deny beats allow.",
    advice="Use another package or release, or take the name out of dependencies.deny.",
    enforces=("dependencies.deny",),
)
REMOVED = _rule(
    name="dependency-removed",
    level="warning",
    summary="A project is no longer installed by default, or by an extra that the policy names.",
    explanation="The package, or your own code, may still import it or something that it brought in.",
    advice="If you import it yourself, declare it yourself.",
    cites_baseline=True,
    concerns_release=True,
)
LOOSENED = _rule(
    name="dependency-loosened",
    level="warning",
    summary="A requirement allows more versions, applies on more platforms, or asks for a new extra.",
    explanation="It can bring in a release or a project that was kept out. It is a note under an extra that "
    "the policy does not name.",
    advice="Check that what it now allows is acceptable. A lock keeps the choice in your hands.",
    concerns_release=True,
)
CHANGED = _rule(
    name="dependency-changed",
    level="note",
    summary="A known requirement was tightened or shifted, or entered or left an extra.",
    explanation="No new project is installed because of it.",
    advice="Nothing is needed.",
)

_IF_YOU_USE_THE_EXTRA = (
    "If you install that extra, review the project and name the extra in dependencies.extras."
)


def _at(rule: Rule, line: Requirement, path: str, message: str, **more: Unpack[Details]) -> Finding:
    return rule.finding(line.name, message, path=line.path or path, line=line.line, **more)


def _extras(names: Iterable[str | None]) -> str:
    ordered = sorted({name for name in names if name})
    return f"the extra{'s' * (len(ordered) > 1)} {listed(ordered, 4)}"


def refused(
    lines: Iterable[Requirement], earlier: Iterable[Requirement], path: str, policy: Dependencies, asker: str
) -> Iterator[Finding]:
    """What is wrong with or without a baseline. `path` is the file of the lines that name no other."""
    known = {(each.name, each.url, each.marker) for each in earlier}
    denied: set[str] = set()
    for line in lines:
        if policy.deny and line.name not in denied and matches(line.name, policy.deny):
            denied.add(line.name)
            where = "" if line.default else f" under {_extras(line.under_extras)}"
            message = f"The policy denies it, and {asker} requires it{where}."
            yield _at(DENIED, line, path, message, observed=line.text)
        if line.url and not matches(line.name, policy.urls):
            level: Level = "warning" if (line.name, line.url, line.marker) in known else "error"
            message = "It is fetched from a URL, not from an index."
            yield _at(URL, line, path, message, observed=line.text, level=level)


class _AsInstalled:
    """One release's requirements, as this user installs it."""

    def __init__(self, project: str, metadata: Metadata, named_extras: Sequence[str]) -> None:
        self.metadata = metadata
        self.lines: dict[str, list[Requirement]] = {}
        for line in metadata.requirements:
            self.lines.setdefault(line.name, []).append(line)
        offered = {extra for line in metadata.requirements for extra in line.under_extras}
        self.extras = self.with_own_extras(project, [each for each in offered if matches(each, named_extras)])
        if self.extras or named_extras:
            self.extras.add("*")

    def with_own_extras(self, project: str, named: list[str]) -> set[str]:
        """A project can ask for its own extras, as in `demo[aws]; extra == "all"`."""
        asks: dict[str, list[str]] = {}
        for line in self.lines.get(project, []):
            for extra in ("",) if line.default else line.under_extras:
                asks.setdefault(extra, []).extend(line.extras)
        installed: set[str] = set()
        waiting = [*named, *asks.get("", [])]
        while waiting:
            if (extra := waiting.pop()) not in installed:
                installed.add(extra)
                waiting += asks.get(extra, [])
        return installed

    def extras_of(self, name: str) -> list[str]:
        return [extra for line in self.lines.get(name, []) for extra in line.under_extras]

    def installing(self, name: str) -> Requirement | None:
        """The line by which this user gets that project, a default one first."""
        lines = sorted(self.lines.get(name, []), key=lambda line: not line.default)
        return next(
            (line for line in lines if line.default or self.extras.intersection(line.under_extras)), None
        )


def _shifted(changes: list[DependencyChange], after: _AsInstalled) -> Finding:
    """One finding for all that happened to a project which neither came nor went."""
    mine = [each for each in changes if each.extra is None or each.extra in after.extras]
    loosened = [each for each in (*mine, *changes) if each.change == "loosened"]
    lead = (loosened or mine or changes)[0]
    verbs = {"added": "copied into", "removed": "taken out of"}
    scopes: dict[str, list[str | None]] = {}
    for change in changes:
        scopes.setdefault(verbs.get(change.change, f"{change.change} in"), []).append(change.extra)
    parts = [
        f"{verb} {' and '.join(['the default set'] * (None in extras) + [_extras(extras)] * any(extras))}"
        for verb, extras in scopes.items()
    ]
    line = next((each for each in after.lines.get(lead.name, []) if each.text in lead.new), None)
    shift = f": {lead.old[0]} → {lead.new[0]}" if len(changes) == len(lead.old) == len(lead.new) == 1 else "."
    return (LOOSENED if loosened else CHANGED).finding(
        lead.name,
        f"It was {'; '.join(parts)}{shift}",
        path=(line and line.path) or after.metadata.path,
        line=line.line if line else None,
        expected=" | ".join(lead.old) or None,
        observed=" | ".join(lead.new) or None,
        level="warning" if loosened and lead in mine else "note",
    )


class RequirementChanges:
    """Two releases' requirements, and what they are judged by."""

    def __init__(self, job: Job, baseline: ReleaseFacts, old: Metadata, new: Metadata) -> None:
        self._job, self._project, self._old_version = job, baseline.name, baseline.version
        self._policy = job.policy.dependencies
        self._before = _AsInstalled(self._project, old, self._policy.extras)
        self._after = _AsInstalled(self._project, new, self._policy.extras)

    def findings(self, all_changes: Sequence[DependencyChange]) -> Iterator[Finding]:
        """At most one finding for each project that either release requires."""
        before, after = self._before, self._after
        by_name: dict[str, list[DependencyChange]] = {}
        for change in all_changes:
            by_name.setdefault(change.name, []).append(change)
        for name in sorted(before.lines.keys() | after.lines.keys()):
            was, now, changes = before.installing(name), after.installing(name), by_name.get(name, [])
            # A project that names itself installs nothing by that line; its extras count above.
            is_other = name != self._project
            if is_other and now and (not was or (now.default and not was.default)):
                yield self._added(now, not was, after.extras.intersection(now.under_extras))
            elif is_other and was and (not now or (was.default and not now.default)):
                if after.metadata.requirements_certain:
                    yield self._removed(was)
            elif is_other and name not in before.lines:
                yield self._added(after.lines[name][0], False, (each.extra for each in changes))
            elif changes:
                yield _shifted(changes, after)

    def _added(self, line: Requirement, installed: bool, extras: Iterable[str | None]) -> Finding:
        how = "by default" if line.default else f"by {_extras(extras)}"
        earlier = self._before.extras_of(line.name)
        was = f"had it only under {_extras(earlier)}" if earlier else "did not require it"
        now = f"Installed {how} now" if installed or line.default else f"Required only {how}"
        message = f"{now}; {self._old_version} {was}."
        level: Level = "error" if installed else "warning"
        if matches(line.name, self._policy.allow) and not matches(line.name, self._policy.deny):
            message, level = f"{message} The policy allows it.", "note"
        elif line.name in self._job.baseline_lock_names:
            message, level = f"{message} The baseline lock already held it.", "note"
        elif not (installed or line.default) and self._is_left_out_of_the_lock(line.name):
            message, level = f"{message} The lock does not install it.", "note"
        advice = None if installed or line.default else _IF_YOU_USE_THE_EXTRA
        return _at(
            ADDED, line, self._after.metadata.path, message, observed=line.text, level=level, advice=advice
        )

    def _is_left_out_of_the_lock(self, name: str) -> bool:
        """A lock that asks for the extra and lacks the project may leave it to the installer."""
        entering, pin = self._job.entering_names, self._job.wheel.pin
        if entering is None or pin is None or name in entering:
            return False
        asked = self._after.with_own_extras(self._project, list(pin.extras))
        return asked.isdisjoint(self._after.extras_of(name))

    def _removed(self, line: Requirement) -> Finding:
        how = "by default" if line.default else f"by {_extras(line.under_extras)}"
        remaining = self._after.extras_of(line.name)
        stays = f" It stays under {_extras(remaining)}." if remaining else ""
        message = f"No longer installed {how}; {self._old_version} required it.{stays}"
        return _at(REMOVED, line, self._before.metadata.path, message, expected=line.text)
