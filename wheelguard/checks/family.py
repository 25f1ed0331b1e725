"""What a family of rules is given, and what it gives back.

A check changes nothing that it is given, and sees nothing that another found. So their order is free.
"""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Generic, Literal, Protocol, TypeVar

from msgspec import Struct

from wheelguard.model.advisories import AdvisoryChanges
from wheelguard.model.behaviour import Analysis
from wheelguard.model.changes import Changes
from wheelguard.model.examination import Examination, Footprint, Remarks
from wheelguard.model.exposure import Exposure, Survey
from wheelguard.model.findings import Check, Finding, Trust
from wheelguard.model.job import Job
from wheelguard.model.lock import Lock
from wheelguard.model.provenance import Signer
from wheelguard.model.release import Release
from wheelguard.model.repository import RepositoryMatch
from wheelguard.model.request import Request
from wheelguard.model.rule import Catalogue, Rule
from wheelguard.policy.criteria import Criteria
from wheelguard.wheel.footprint import footprint

if TYPE_CHECKING:
    from wheelguard.advisories.copy import Advisories

Kept = TypeVar("Kept")
Task = TypeVar("Task")
Answer = TypeVar("Answer")
# What is analysed: the changes since a baseline, a whole wheel with no past, or only what runs unasked.
Extent = Literal["changes", "wheel", "hooks"]


class Case:
    """One open release and its baseline. What several checks need is worked out once, on first use."""

    def __init__(
        self, job: Job, release: Release, baseline: Release | None, digest: Callable[[str], str]
    ) -> None:
        self.job = job
        self.release = release
        # None when there is none, or it cannot be read. `release` itself when the bytes are the same.
        self.baseline = baseline
        # Gives the whole file's digest by an algorithm, in hex.
        self.digest = digest
        self._finish_analysis: Callable[[], Analysis | Exception] | None = None

    @property
    def has_code_to_analyse(self) -> bool:
        """No check may parse Python unless this holds: it sends a library call's job to a worker."""
        unchanged, facts = self.baseline is self.release, self.release.facts
        return not unchanged and bool(
            self.baseline or facts.hooks or facts.build or self.job.enters_lock or self.job.all_code
        )

    @property
    def extent(self) -> Extent:
        if self.baseline:
            return "changes"
        return "wheel" if self.job.enters_lock or self.job.all_code else "hooks"

    @property
    def analysis(self) -> Analysis:
        """What the Python code newly does, to that extent. Ask only if `has_code_to_analyse`."""
        if isinstance(self._analysis, Exception):
            raise self._analysis
        return self._analysis

    @functools.cached_property
    def _analysis(self) -> Analysis | Exception:
        """A failure is kept too, so that the next check does not spend the same time on it."""
        try:
            return (self._finish_analysis or self._analyse)()
        except Exception as error:
            return error

    def confine(self, work: Callable[[], Answer], stack: contextlib.ExitStack) -> Callable[[], Answer]:
        """Starts work that parses Python in a child with bounded memory, and gives what waits for it."""
        from wheelguard.checks.confinement import confine, memory_allowed

        return confine(work, memory_allowed(self.release, self.baseline, self.job.policy.limits), stack)

    def start_analysis(self, stack: contextlib.ExitStack) -> None:
        """It goes on beside the other checks if the job has a core to spare."""
        if not (self.has_code_to_analyse and self.release.facts.readable):
            return
        if self.job.threads == 1:
            # The next job's child then has it too.
            importlib.import_module("wheelguard.behaviour.analysis")
        self._finish_analysis = self.confine(self._analyse, stack)
        if self.job.threads == 1:
            _ = self._analysis

    def _analyse(self) -> Analysis:
        # Most wheels have nothing to analyse, and need not pay for this import.
        from wheelguard.behaviour.analysis import analyse_alone, analyse_changes

        limit, python = self.job.policy.limits.source_size, self.job.python
        if self.baseline:
            return analyse_changes(self.release, self.baseline, limit, python)
        return analyse_alone(self.release, limit, python, hooks_only=self.extent == "hooks")

    @functools.cached_property
    def survey(self) -> Survey | None:
        """What the other files newly reach. None if nothing changed, or if no more than hooks are read."""
        if self.baseline is self.release or self.extent == "hooks":
            return None
        from wheelguard.exposure.survey import survey

        return survey(self.release, self.baseline, self.job.policy.limits)

    @functools.cached_property
    def changes(self) -> Changes | None:
        """What differs from the baseline, if there is one."""
        if self.baseline is None:
            return None
        if self.baseline is self.release:
            return Changes((), (), ())
        from wheelguard.compare.releases import compare_releases

        return compare_releases(self.baseline, self.release)

    @functools.cached_property
    def footprint(self) -> Footprint:
        return footprint(self.release.facts)

    @functools.cached_property
    def baseline_footprint(self) -> Footprint | None:
        if self.baseline is None:
            return None
        return self.footprint if self.baseline is self.release else footprint(self.baseline.facts)


class Outcome(Struct, Generic[Kept], frozen=True):
    """What one check found in one release."""

    check: Check
    findings: Sequence[Finding] = ()
    # What the release can now be trusted by.
    trust: Trust | None = None
    # These go into the result under their own names.
    changes: Changes | None = None
    signers: tuple[Signer, ...] = ()
    exposure: tuple[Exposure, ...] = ()
    repository: RepositoryMatch | None = None
    # Plain data for this family's `across`.
    kept: Kept | None = None


class Spread(Protocol):
    """Like `map`, on the engine's local workers. The function and the tasks must be picklable."""

    def __call__(self, function: Callable[[Task], Answer], tasks: Sequence[Task], /) -> list[Answer]: ...


class WholeSet(Struct, frozen=True, kw_only=True):
    """A run once every package has been examined by itself."""

    examinations: Sequence[Examination]
    request: Request
    criteria: Criteria
    catalogue: Catalogue
    now: datetime
    advisories: "Advisories | None"
    lock: Lock | None
    baseline_lock: Lock | None
    # The target's marker values. None with --all-platforms.
    markers: Mapping[str, str] | None
    cores: int
    spread: Spread


class Amendment(Struct, frozen=True):
    """What the pass over the whole set adds to one examination."""

    examination: Examination
    findings: Sequence[Finding] = ()
    # The family's last word on whether it ran.
    check: Check | None = None
    # Set when what the examination's trust rests on says nothing about the package after all.
    voids_trust: bool = False
    # Set when that is so only of the comparison with its baseline.
    voids_baseline: bool = False
    # It goes into the result under its own name.
    advisories: AdvisoryChanges | None = None


class Family(Struct, Generic[Kept], frozen=True):
    """A check, under the name that reports and `require` use, and the rules whose names start with it."""

    name: str
    rules: tuple[Rule, ...]
    # Checks one release, in a worker. An exception makes the check "failed".
    run: Callable[[Case], Outcome[Kept]] | None = None
    # Checks the whole set, given what `run` kept. An exception makes the check "failed" for all.
    across: Callable[[WholeSet, Mapping[Examination, Kept]], Iterable[Amendment | Remarks]] | None = None
    # When set, `run` is called only for a release whose members could be listed.
    reads_members: bool = True
    # When set, it is run and listed only for a release that has to be built.
    is_for_sources: bool = False
