"""One self-contained page. Its content security policy lets it run its own script and load nothing."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from wheelguard.model.findings import Finding
from wheelguard.model.report import Report
from wheelguard.report import dependency_lines, finding_evidence, phrases, upgrades
from wheelguard.report.html.payload import Payload
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.inert import inert
from wheelguard.support.inert_json import inert_json

_OPEN = {"error": 10, "warning": 3, "note": 1}
_MOST_PER_GROUP = 200
_SCRIPTS = ("base", "words", "paint", "hunks", "files", "sidebar", "navigation")
_STYLES = ("page", "files", "media")


class ShownFinding(NamedTuple):
    finding: Finding
    owner: UpgradeView | None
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
    upgrade: UpgradeView | None
    anchor: str | None
    note: str


def _shown(finding: Finding, owner: UpgradeView | None, payload: Payload) -> ShownFinding:
    quoted = finding_evidence.quoted_places(finding)
    cited = finding_evidence.cite([finding], owner.files if owner else ())
    links = [payload.link(owner, each) if owner else None for each in cited]
    return ShownFinding(finding, owner, [(*place, link) for place, link in zip(quoted, links, strict=True)])


def _finding_groups(report: Report, every: Sequence[UpgradeView], payload: Payload) -> list[FindingGroup]:
    owners = {id(finding): each for each in every for finding in each.findings}
    groups = []
    for group in phrases.group_findings(sorted(phrases.all_findings(report), key=upgrades.urgency)):
        shown = [_shown(each, owners.get(id(each)), payload) for each in group[:_MOST_PER_GROUP]]
        most = _OPEN[group[0].level] if group[0].waived is None else 1
        most += len(shown) == most + 1
        groups.append(FindingGroup(shown[:most], shown[most:], len(group) - len(shown)))
    return groups


def _package_rows(
    report: Report, every: Sequence[UpgradeView], shown: Sequence[UpgradeView], payload: Payload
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
        note = upgrades.lock_note(move) if move else ""
        (notable if anchor or move else quiet).append(
            PackageRow(result.name, old, result.version, each, anchor, note)
        )
    gone = (move for move in moves.values() if move.change == "removed")
    notable += (PackageRow(move.name, move.old, None, None, None, upgrades.lock_note(move)) for move in gone)
    return notable, quiet


def _joined(folder: str, names: tuple[str, ...], suffix: str) -> Markup:
    parts = (files(__name__).joinpath(folder, name + suffix).read_text("utf-8") for name in names)
    return Markup("\n".join(parts))


def _allowed(content: str) -> Markup:
    return Markup(f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'")


def _printed(value: object) -> object:
    """Every value that the template prints comes through here before it is escaped."""
    if isinstance(value, Markup):
        return value
    return "" if value is None else inert(str(value))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        finalize=_printed,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        phrases=phrases, wording=upgrades, dependencies=dependency_lines, details=finding_evidence
    )
    return environment.get_template("page.html")


def render(report: Report) -> str:
    every = upgrades.upgrade_views(report)
    shown = [each for each in every if len(every) == 1 or not each.is_quiet]
    payload = Payload(shown)
    script, style = _joined("scripts", _SCRIPTS, ".js"), _joined("styles", _STYLES, ".css")
    return _template().render(
        report=report,
        shown=shown,
        payload=payload,
        groups=_finding_groups(report, shown, payload),
        packages=_package_rows(report, every, shown, payload),
        grounds=phrases.grounds(report),
        skipped=[line.partition(":")[0] for line in phrases.skipped_lines(report.results)],
        not_done=list(phrases.not_done(report)),
        cuts=list(payload.cuts()),
        kinds=sorted({file.member.kind for each in shown for file in each.files}),
        # With no `<`, nothing in the data can end its element.
        data=Markup(inert_json(payload.packages(), indent=-1).replace("<", r"\u003c")),
        script=script,
        style=style,
        script_hash=_allowed(script),
        style_hash=_allowed(style),
    )
