"""What comes before the files, laid out for the templates: the exposure, the findings and the packages."""

from collections.abc import Sequence
from typing import NamedTuple

from wheelguard.checks.exposure import UNREAD
from wheelguard.model.exposure import EXPOSURE_KINDS, Exposure, looks_secret
from wheelguard.model.findings import Finding
from wheelguard.model.report import Report
from wheelguard.report import exposure_words, finding_evidence, phrases, risk, upgrades
from wheelguard.report.dependency_lines import DependencyGroup, dependency_groups
from wheelguard.report.html.payload import Payload
from wheelguard.report.html.pointers import cited_spot, exposed_spot
from wheelguard.report.stories import Story, general_findings, is_about_code
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.grouping import grouped

_OPEN_FINDINGS = {"error": 10, "warning": 3, "note": 1}
_MOST_PER_GROUP = 200
_LEAST_OPEN_ROWS, _MOST_OPEN_ROWS = 4, 12
_OPEN_PLACES, _SHORT_CHAIN, _MOST_PLACES = 3, 8, 30
_LONGEST_QUOTE = 78
_MOST_OPEN_UNDER_EXTRAS = 4


class ShownPlace(NamedTuple):
    label: str
    text: str
    # None if the page lacks the file.
    anchor: str | None


class ShownFinding(NamedTuple):
    finding: Finding
    owner: UpgradeView | None
    places: list[ShownPlace]

    @property
    def open_places(self) -> int:
        """The chain of calls behind an error is read whole, as is a short one behind a warning."""
        count, level = len(self.places), self.finding.level
        is_chain = is_about_code(self.finding) and any(each.text for each in self.places)
        if is_chain and (level == "error" or (level == "warning" and count <= _SHORT_CHAIN)):
            return count
        return _opening(_OPEN_PLACES, count)


class FindingGroup(NamedTuple):
    """The findings of one rule and level, over all packages."""

    open: list[ShownFinding]
    closed: list[ShownFinding]
    left_out: int


class Entrant(NamedTuple):
    """A package that enters a lock, with the findings that say so: its own, then its parents'."""

    story: Story
    findings: list[ShownFinding]

    @property
    def blocks(self) -> bool:
        return any(each.finding.blocks for each in self.findings)


class ShownExposure(NamedTuple):
    exposure: Exposure
    finding: Finding | None
    owner: UpgradeView
    places: list[ShownPlace]

    @property
    def warns(self) -> bool:
        return self.finding is not None and self.finding.waived is None

    @property
    def is_secret(self) -> bool:
        return self.exposure.kind == "variable" and looks_secret(self.exposure.value)


class ExposureGroup(NamedTuple):
    """The exposure of one kind."""

    noun: str
    total: int
    open: list[ShownExposure]
    closed: list[ShownExposure]


class PackageRow(NamedTuple):
    name: str
    old: str | None
    new: str | None
    upgrade: UpgradeView | None
    note: str


def _opening(most: int, count: int) -> int:
    """How many to show at first. A button for one more would take as much room as that one."""
    return most + (count == most + 1)


def _shown_finding(finding: Finding, owner: UpgradeView | None, payload: Payload) -> ShownFinding:
    cited = finding_evidence.cite([finding], owner.files if owner else ())
    links = (payload.link(owner, cited_spot(each)) if owner else None for each in cited)
    pairs = zip(finding_evidence.quoted_places(finding), links, strict=True)
    return ShownFinding(finding, owner, [ShownPlace(*place, link) for place, link in pairs])


def entrants(stories: Sequence[Story], payload: Payload) -> list[Entrant]:
    """The packages that enter a lock."""

    def findings(story: Story) -> list[ShownFinding]:
        entry = [_shown_finding(story.entry, story.view, payload)] if story.entry else []
        return entry + [_shown_finding(pull.finding, pull.parent, payload) for pull in story.pulled_by]

    entering = (each for each in stories if each.entry or each.pulled_by or each.result.profile)
    return [Entrant(each, findings(each)) for each in entering]


def finding_groups(report: Report, stories: Sequence[Story], payload: Payload) -> list[FindingGroup]:
    """The findings that neither the exposure nor an entering package tells."""
    owned = [(one, each.view) for each in stories for one in (*each.errors, *each.warnings, *each.notes)]
    owners = {id(finding): owner for finding, owner in owned}
    findings = sorted([*(finding for finding, _ in owned), *general_findings(report)], key=risk.urgency)
    groups = []
    for group in phrases.group_findings(findings):
        kept = [_shown_finding(each, owners.get(id(each)), payload) for each in group[:_MOST_PER_GROUP]]
        most = _opening(_OPEN_FINDINGS[group[0].level] if group[0].waived is None else 1, len(kept))
        groups.append(FindingGroup(kept[:most], kept[most:], len(group) - len(kept)))
    return groups


def shown_exposure(upgrade: UpgradeView, payload: Payload) -> list[ShownExposure]:
    def places(found: Exposure) -> list[ShownPlace]:
        spots = (exposed_spot(upgrade, found, each) for each in found.places[:_MOST_PLACES])
        return [
            ShownPlace(
                phrases.location(spot.place),
                exposure_words.quotation(found, spot.place, _LONGEST_QUOTE),
                payload.link(upgrade, spot),
            )
            for spot in spots
        ]

    rows = exposure_words.exposure_rows(upgrade.result)
    return [ShownExposure(found, finding, upgrade, places(found)) for found, finding in rows]


def exposure_groups(rows: Sequence[ShownExposure], *, is_overview: bool = False) -> list[ExposureGroup]:
    """By kind, with those that warn first. An overview opens little more than warnings and secrets."""

    def is_pressing(row: ShownExposure) -> bool:
        return row.is_secret or row.warns

    kinds = grouped((row.exposure.kind, row) for row in rows)
    groups = []
    warned = {row.exposure.kind for row in rows if row.warns}
    for kind in sorted(kinds, key=lambda kind: (kind not in warned, EXPOSURE_KINDS.index(kind))):
        same = sorted(kinds[kind], key=lambda row: (not is_pressing(row), row.exposure.quiet))
        least = _LEAST_OPEN_ROWS if is_overview else _MOST_OPEN_ROWS
        most = _opening(max(least, min(sum(map(is_pressing, same)), 2 * _MOST_OPEN_ROWS)), len(same))
        groups.append(
            ExposureGroup(exposure_words.NOUNS[kind], len(same), same[:most], same[most:_MOST_PER_GROUP])
        )
    return groups


def has_unread_files(upgrade: UpgradeView) -> bool:
    return any(each.rule == UNREAD.name for each in upgrade.result.findings)


def reaches_nothing_new(upgrade: UpgradeView) -> bool:
    """Only a check that ran can say so."""
    result = upgrade.result
    return result.checks["exposure"].status == "ran" and not result.exposure


def dependency_tables(upgrade: UpgradeView) -> tuple[list[DependencyGroup], list[DependencyGroup]]:
    """What is shown at once, and what is closed: many changes under extras would push the hunks down."""
    groups = dependency_groups(upgrade.result.changes.dependencies) if upgrade.result.changes else []
    extras = [each for each in groups if each.extras]
    if sum(len(each.shifts) for each in extras) <= _MOST_OPEN_UNDER_EXTRAS:
        return groups, []
    return [each for each in groups if not each.extras], extras


def tone(upgrade: UpgradeView) -> str:
    """The colour of the package's dot. An exposure counts for more than a note."""
    if upgrade.result.verdict != "pass":
        return upgrade.result.verdict
    label = phrases.level_label(upgrade.findings[0]) if upgrade.findings else "pass"
    return "reach" if label in ("note", "pass") and not is_calm(upgrade) else label


def is_calm(upgrade: UpgradeView) -> bool:
    """Whether one line tells all: it passes, was there before, and has no exposure and at most notes."""
    result = upgrade.result
    has_news = result.exposure or result.profile or any(each.level != "note" for each in result.findings)
    return result.verdict == "pass" and not has_news


def package_rows(report: Report, every: Sequence[UpgradeView]) -> dict[str, list[PackageRow]]:
    """The packages that need a look, the calm ones with those that leave a lock, and the unchanged."""
    moves = {change.name: change for change in report.lock_changes or () if change.change != "upgraded"}
    rows: dict[str, list[PackageRow]] = {"notable": [], "calm": [], "unchanged": []}
    for each in every:
        result, move = each.result, moves.get(each.result.name)
        old = result.baseline.version if result.baseline and not each.is_same else None
        is_notable = move is not None or not is_calm(each)
        group = "notable" if is_notable else "unchanged" if each.is_quiet else "calm"
        rows[group].append(
            PackageRow(result.name, old, result.version, each, upgrades.lock_note(move) if move else "")
        )
    gone = (move for move in moves.values() if move.change == "removed")
    rows["calm"] += (PackageRow(move.name, move.old, None, None, upgrades.lock_note(move)) for move in gone)
    return rows
