"""The places that findings and the exposure point to, and the rows of a file that show them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelguard.compare.review.hunks import context_text, split_lines
from wheelguard.model.changes import FileReview, Hunk, Row
from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Finding, Place
from wheelguard.report import exposure_words, phrases, risk
from wheelguard.report.finding_evidence import Citation
from wheelguard.report.html.anchors import Anchors
from wheelguard.report.stories import Story
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.grouping import grouped

_ROWS_AROUND = 5


class Spot(NamedTuple):
    """A place in a file of the review."""

    path: str
    place: Place
    in_baseline: bool = False
    # What to look for where the line's number does not settle the row.
    needle: str = ""


class Pointer(NamedTuple):
    """A spot, and the remark that stands beside it and links back to `target`."""

    spot: Spot
    level: str
    title: str
    text: str
    target: str


def cited_spot(citation: Citation) -> Spot:
    return Spot(citation.path, citation.place, citation.in_baseline, citation.finding.subject)


def exposed_spot(upgrade: UpgradeView, exposure: Exposure, place: Place) -> Spot:
    return Spot(upgrade.holder(place.path), place, needle=exposure.value)


def listed_findings(story: Story) -> list[Finding]:
    """Those of the package that have an entry of their own on the page, the gravest first."""
    entry = [story.entry] if story.entry else []
    return sorted([*entry, *story.errors, *story.pulls, *story.warnings, *story.notes], key=risk.urgency)


def _pointers(story: Story, anchors: Anchors) -> Iterator[Pointer]:
    upgrade, listed = story.view, set(map(id, listed_findings(story)))
    for citations in upgrade.citations.values():
        for each in (each for each in citations if id(each.finding) in listed):
            level, target = phrases.level_label(each.finding), anchors.finding(each.finding)
            yield Pointer(cited_spot(each), level, each.finding.rule, each.remark, target)
    for exposure, finding in story.rows:
        level = phrases.level_label(finding) if finding else "reach"
        title = "new " * bool(upgrade.result.baseline) + exposure_words.NOUNS[exposure.kind]
        words, target = exposure_words.value_words(exposure), anchors.exposure(exposure)
        for place in exposure.places:
            yield Pointer(exposed_spot(upgrade, exposure, place), level, title, words, target)


def pointers_by_path(story: Story, anchors: Anchors) -> dict[str, list[Pointer]]:
    """Those of findings come first."""
    return grouped((each.spot.path, each) for each in _pointers(story, anchors))


def with_pointed_lines(file: FileReview, spots: Sequence[Spot]) -> list[Hunk]:
    """Rules over the whole set speak after the review is made, so their lines may be missing from it."""
    wanted = {each.place.line for each in spots if each.place.line and not each.in_baseline}
    if wanted:
        wanted -= {row.new for hunk in file.hunks for row in hunk.rows}
    if not wanted or file.source is None:
        return list(file.hunks)
    lines, hunks = split_lines(file.source), list(file.hunks)
    context = [row for hunk in hunks for row in hunk.rows if row.sign == " "]
    for line in sorted(each for each in wanted if each <= len(lines)):
        shift = next((row.old - row.new for row in reversed(context) if row.new < line), 0)
        hunks.append(Hunk("", (Row(" ", line + shift, line, context_text(lines[line - 1])),)))
    return sorted(hunks, key=lambda hunk: max(row.new for row in hunk.rows))


class PointedRows:
    """Finds the row of each spot in one file. `anchorsOf` in hunks.js names rows in the same way."""

    def __init__(self, hunks: Sequence[Hunk], spots: Sequence[Spot], *, is_view: bool) -> None:
        """The rows of a view are not the file's lines, so they are found by their text and go by count."""
        self._hunks, self._is_view = hunks, is_view
        self._rows = [row for hunk in hunks for row in hunk.rows]
        sides = {each.in_baseline for each in spots}
        self._by_line = grouped(
            ((is_old, row.old if is_old else row.new), index)
            for is_old in sides
            for index, row in enumerate(self._rows)
        )
        self._found = {spot: index for spot in spots if (index := self._find(spot)) is not None}

    def _find(self, spot: Spot) -> int | None:
        on_the_line = self._by_line.get((spot.in_baseline, spot.place.line or -1), [])
        if self._is_view:
            on_the_line = [index for index, row in enumerate(self._rows) if row.sign == "+"]
        elif not on_the_line or not self._rows[on_the_line[0]].column:
            return next(iter(on_the_line), None)
        needles = filter(None, (spot.place.text, spot.needle))
        return next(
            (index for text in needles for index in on_the_line if text in self._rows[index].text), None
        )

    def anchor(self, spot: Spot) -> str:
        """What follows the colon in the row's address. Empty if no row shows the spot."""
        if (index := self._found.get(spot)) is None:
            return ""
        if self._is_view:
            return f"R{index + 1}"
        column = self._rows[index].column
        return f"{'O' if spot.in_baseline else 'L'}{spot.place.line}" + (f"C{column}" if column else "")

    def text(self, spot: Spot) -> str:
        """That of the spot's row."""
        return "" if (index := self._found.get(spot)) is None else self._rows[index].text

    def excerpts(self) -> list[Hunk]:
        """The rows around each spot, and no others."""
        near = {
            index + step for index in self._found.values() for step in range(-_ROWS_AROUND, _ROWS_AROUND + 1)
        }
        runs: list[tuple[str, list[Row]]] = []
        start = 0
        for hunk in self._hunks if near and not self._is_view else ():
            for index, row in enumerate(hunk.rows, start):
                if index in near and (index == start or index - 1 not in near):
                    runs.append((hunk.heading if index == start else "", []))
                if index in near:
                    runs[-1][1].append(row)
            start += len(hunk.rows)
        return [Hunk(heading, tuple(rows)) for heading, rows in runs]
