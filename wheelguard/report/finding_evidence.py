"""A finding's evidence: the places that it names, their files in the review, and the values compared."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.changes import FileReview
from wheelguard.model.findings import Finding, Place
from wheelguard.report.phrases import acceptance, location
from wheelguard.support.inert import shorten

LONGEST_EVIDENCE = 500


class Citation(NamedTuple):
    """One place that a finding names, tied to a file of the review."""

    finding: Finding
    place: Place
    # The file's path in the review, which for a line of the baseline may not be the place's.
    path: str
    in_baseline: bool

    @property
    def is_main(self) -> bool:
        evidence = self.finding.evidence
        return (self.place.path, self.place.line) == (evidence.path, evidence.line)

    @property
    def remark(self) -> str:
        """What to say beside the line."""
        return self.finding.message if self.is_main else f"Related line. {self.finding.message}"


def places(finding: Finding) -> list[Place]:
    """The main place, then the chain of calls or the further occurrences."""
    evidence = finding.evidence
    if not evidence.path:
        return list(evidence.places)
    same = [each for each in evidence.places if (each.path, each.line) == (evidence.path, evidence.line)]
    main = same[0] if same else Place(evidence.path, evidence.line, evidence.observed or "")
    return [main, *(each for each in evidence.places if each not in same)]


def cite(findings: Iterable[Finding], files: Sequence[FileReview]) -> Iterator[Citation]:
    """A citation for each place of each finding."""
    paths = {file.path for file in files}
    moved = {file.old.path: file.path for file in files if file.old and file.old.path not in paths}
    for finding in findings:
        for place in places(finding):
            in_baseline = place.path in moved or CATALOGUE.rule_of(finding).cites_baseline
            yield Citation(finding, place, moved.get(place.path, place.path), in_baseline)


def compared_values(finding: Finding) -> list[tuple[str, str]]:
    """What was expected and observed, unless the main place already quotes it."""
    evidence = finding.evidence
    if evidence.path and evidence.expected is None:
        return []
    is_change = CATALOGUE.rule_of(finding).quotes == "requirement"
    labels = ("was", "now") if is_change else ("expected", "observed")
    values = zip(labels, (evidence.expected, evidence.observed), strict=True)
    return [(label, shorten(value, LONGEST_EVIDENCE)) for label, value in values if value is not None]


def quoted_places(finding: Finding) -> list[tuple[str, str]]:
    """Each place as `path:line`, with its text."""
    whose = "the baseline's " * CATALOGUE.rule_of(finding).cites_baseline
    repeated = finding.evidence.observed if compared_values(finding) else None
    return [
        (whose + location(place), "" if place.text == repeated else shorten(place.text, LONGEST_EVIDENCE))
        for place in places(finding)
    ]


def detail_lines(finding: Finding) -> Iterator[str]:
    """The places, the compared values and the advice, as plain lines."""
    yield from (f"{where}  {text}".rstrip() for where, text in quoted_places(finding))
    yield from (f"{label}: {value}" for label, value in compared_values(finding))
    yield finding.advice if finding.waived is None else f"Accepted: {acceptance(finding)}"
