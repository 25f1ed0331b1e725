"""The findings and the list of packages, as the template needs them."""

from collections.abc import Sequence
from typing import NamedTuple

from wheelguard.model.findings import Finding
from wheelguard.model.report import Report
from wheelguard.report import summary
from wheelguard.report.citations import cite
from wheelguard.report.finding_details import quoted_places
from wheelguard.report.html.payload import Payload
from wheelguard.report.upgrades import Upgrade, lock_note, urgency

_OPEN = {"error": 10, "warning": 3, "note": 1}
_MOST_PER_GROUP = 200


class ShownFinding(NamedTuple):
    finding: Finding
    owner: Upgrade | None
    # Each place's label and text, and its anchor if the page has the file.
    places: list[tuple[str, str, str | None]]


class FindingGroup(NamedTuple):
    """The findings of one rule and level, over all packages."""

    open: list[ShownFinding]
    closed: list[ShownFinding]
    left_out: int


class PackageRow(NamedTuple):
    name: str
    old: str | None
    new: str | None
    upgrade: Upgrade | None
    anchor: str | None
    note: str


def _shown(finding: Finding, owner: Upgrade | None, payload: Payload) -> ShownFinding:
    quoted = quoted_places(finding)
    links = (
        [payload.link(owner, each) for each in cite([finding], owner.files)]
        if owner
        else [None] * len(quoted)
    )
    return ShownFinding(finding, owner, [(*place, link) for place, link in zip(quoted, links, strict=True)])


def finding_groups(report: Report, every: Sequence[Upgrade], payload: Payload) -> list[FindingGroup]:
    owners = {id(finding): each for each in every for finding in each.findings}
    groups = []
    for group in summary.group_findings(sorted(summary.all_findings(report), key=urgency)):
        shown = [_shown(each, owners.get(id(each)), payload) for each in group[:_MOST_PER_GROUP]]
        most = _OPEN[group[0].level] if group[0].waived is None else 1
        most += len(shown) == most + 1
        groups.append(FindingGroup(shown[:most], shown[most:], len(group) - len(shown)))
    return groups


def package_rows(
    report: Report, every: Sequence[Upgrade], shown: Sequence[Upgrade], payload: Payload
) -> tuple[list[PackageRow], list[PackageRow]]:
    """The packages that have something to show, with those that leave a lock, and then the rest."""
    moves = {change.name: change for change in report.lock_changes or () if change.change != "upgraded"}
    has_section = set(map(id, shown))
    notable: list[PackageRow] = []
    quiet: list[PackageRow] = []
    for each in every:
        result, move = each.result, moves.get(each.result.name)
        old = result.baseline.version if result.baseline else None
        anchor = payload.package_id(each) if id(each) in has_section else None
        row = PackageRow(result.name, old, result.version, each, anchor, lock_note(move) if move else "")
        (notable if anchor or move else quiet).append(row)
    gone = (move for move in moves.values() if move.change == "removed")
    return [
        *notable,
        *(PackageRow(move.name, move.old, None, None, None, lock_note(move)) for move in gone),
    ], quiet
