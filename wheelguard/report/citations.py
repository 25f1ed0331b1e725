"""Ties each place that a finding names to a file of the review."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelguard.model.changes import FileReview
from wheelguard.model.findings import Finding, Place


class Citation(NamedTuple):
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
    paths = {file.path for file in files}
    moved = {file.old.path: file.path for file in files if file.old and file.old.path not in paths}
    for finding in findings:
        for place in places(finding):
            in_baseline = place.path in moved or finding.rule == "dependency-removed"
            yield Citation(finding, place, moved.get(place.path, place.path), in_baseline)
