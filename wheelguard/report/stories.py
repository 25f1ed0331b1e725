"""Decides where each thing about a package is told, so that text and Markdown tell it once."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from wheelguard.checks.dependency.requirements import ADDED
from wheelguard.checks.file.kinds import NEW as NEW_KIND
from wheelguard.checks.lock.rules import PACKAGE_ADDED, PACKAGE_REMOVED, SDIST_ONLY
from wheelguard.checks.table import CATALOGUE
from wheelguard.model.findings import Finding
from wheelguard.model.report import Report
from wheelguard.report import risk
from wheelguard.report.exposure_words import exposure_rows, findings_apart, profile_facts
from wheelguard.report.upgrades import UpgradeView, upgrade_views

# What these find does not turn on the day, the index or the approvals.
_FAMILIES_OF_THE_FILE = ("archive", "record", "metadata", "file")


def _is_of_the_file(finding: Finding) -> bool:
    return finding.rule == SDIST_ONLY.name or CATALOGUE.rule_of(finding).family in _FAMILIES_OF_THE_FILE


class Pull(NamedTuple):
    """The finding on a release that newly requires a package which enters the lock."""

    parent: UpgradeView
    finding: Finding

    @property
    def words(self) -> str:
        approval = "; approve that release too" * self.finding.blocks
        return f"{self.parent.title} newly requires it{approval}"


class Story:
    """All that there is to tell of one package."""

    def __init__(self, view: UpgradeView, entering: Container[str]) -> None:
        """`entering` names the packages whose own stories tell who newly requires them."""
        self.view, self.result = view, view.result
        self.rows = exposure_rows(view.result)
        self.pulled_by: list[Pull] = []
        self.pulls: list[Finding] = []
        # The finding that says that the package enters the lock.
        self.entry: Finding | None = None
        self.errors: list[Finding] = []
        # Accepted errors too.
        self.warnings: list[Finding] = []
        notes = []
        for each in sorted(findings_apart(view.result), key=risk.urgency):
            if each.rule == PACKAGE_ADDED.name and not self.entry:
                self.entry = each
            elif each.level == "note":
                notes.append(each)
            elif each.rule == ADDED.name and each.subject in entering:
                self.pulls.append(each)
            else:
                (self.errors if each.blocks else self.warnings).append(each)
        self.notes = self._adding_something(notes)

    def _adding_something(self, notes: Sequence[Finding]) -> list[Finding]:
        """Not those that count files which the profile counts, or quote a line of the exposure."""
        shown = {(place.path, place.line) for row in self.rows for place in row.exposure.places if place.line}
        return [
            each
            for each in notes
            if not (self.result.profile and each.rule == NEW_KIND.name)
            and (each.evidence.path, each.evidence.line) not in shown
        ]

    @property
    def is_notable(self) -> bool:
        """Whether it takes more than one line."""
        return bool(self.rows or self.result.profile or self.entry or self.errors or self.warnings)

    @property
    def is_old_news(self) -> bool:
        """Whether it passes, and all that was found lies in a file that is the baseline's own."""
        findings = self.result.findings
        return (
            self.result.verdict == "pass"
            and self.view.is_same
            and bool(findings)
            and all(map(_is_of_the_file, findings))
        )

    def profile_facts(self) -> list[tuple[str, str]]:
        """Less what pulled it in, where a finding says so."""
        profile = self.result.profile
        if profile and self.entry:
            profile = replace(profile, required_by=())
        return profile_facts(profile) if profile else []

    def gravity(self) -> tuple[object, ...]:
        """By what is told here: a release that fails only for what it pulls in has little to read."""
        marks = (self.entry, *(row.finding for row in self.rows), *(each.finding for each in self.pulled_by))
        own = [*self.errors, *self.warnings, *filter(None, marks)]
        is_excused = self.result.verdict == "fail" and not any(each.blocks for each in own)
        verdict = ("incomplete" if self.result.unfinished else "pass") if is_excused else self.result.verdict
        return risk.gravity(replace(self.result, verdict=verdict, findings=tuple(own)))


def stories_of(report: Report) -> list[Story]:
    """A story for each package, the gravest first."""
    views = upgrade_views(report)
    names = {change.name for change in report.lock_changes or () if change.change == "added"}
    names &= {view.result.name for view in views}
    stories = [Story(view, names) for view in views]
    first_of = {each.result.name: each for each in reversed(stories)}
    for story in stories:
        for finding in story.pulls:
            first_of[finding.subject].pulled_by.append(Pull(story.view, finding))
    return sorted(stories, key=Story.gravity)


def general_findings(report: Report) -> list[Finding]:
    """Those that concern no one wheel, less the notes that the list of the lock's changes repeats."""
    return [each for each in report.findings if (each.rule, each.level) != (PACKAGE_REMOVED.name, "note")]


def is_about_code(finding: Finding) -> bool:
    return CATALOGUE.rule_of(finding).quotes == "code"


def lines_to_read(stories: Sequence[Story]) -> Iterator[tuple[Story, str, int]]:
    """The lines of code that findings stand on: errors, their chains, the exposure's warnings, the others."""
    for story in stories:
        yield from _lines(story, story.errors)
    for story in stories:
        steps = (step for each in story.errors if is_about_code(each) for step in each.evidence.places)
        yield from ((story, step.path, step.line) for step in steps if step.line)
    for story in stories:
        places = (place for row in story.rows if row.warns for place in row.exposure.places[:1])
        yield from ((story, place.path, place.line) for place in places if place.line)
    for story in stories:
        yield from _lines(story, [each for each in story.warnings if each.waived is None])


def _lines(story: Story, findings: Sequence[Finding]) -> Iterator[tuple[Story, str, int]]:
    evidence = (each.evidence for each in findings if is_about_code(each))
    return ((story, each.path, each.line) for each in evidence if each.path and each.line)
