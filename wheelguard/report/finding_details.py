"""A finding's evidence, for the formats that have room for all of it."""

from collections.abc import Iterator

from wheelguard.model.findings import Finding
from wheelguard.report.citations import places
from wheelguard.report.summary import location
from wheelguard.support.inert import shorten

LONGEST_EVIDENCE = 500


def compared_values(finding: Finding) -> list[tuple[str, str]]:
    """What was expected and observed, unless the main place already quotes it."""
    evidence = finding.evidence
    if evidence.path and evidence.expected is None:
        return []
    is_change = finding.rule.startswith("dependency-")
    labels = ("was", "now") if is_change else ("expected", "observed")
    values = zip(labels, (evidence.expected, evidence.observed), strict=True)
    return [(label, shorten(value, LONGEST_EVIDENCE)) for label, value in values if value is not None]


def quoted_places(finding: Finding) -> list[tuple[str, str]]:
    """Each place as `path:line`, with its text."""
    whose = "the baseline's " * (finding.rule == "dependency-removed")
    repeated = finding.evidence.observed if compared_values(finding) else None
    return [
        (whose + location(place), "" if place.text == repeated else shorten(place.text, LONGEST_EVIDENCE))
        for place in places(finding)
    ]


def detail_lines(finding: Finding) -> Iterator[str]:
    yield from (f"{where}  {text}".rstrip() for where, text in quoted_places(finding))
    yield from (f"{label}: {value}" for label, value in compared_values(finding))
    yield finding.advice if finding.waived is None else f"Accepted: {finding.waived}"
