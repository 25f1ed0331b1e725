"""Markdown for a pull request's comment or a job's summary."""

from collections.abc import Iterator, Sequence
from itertools import islice

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.changes import FileReview
from wheelguard.model.findings import Finding
from wheelguard.model.report import Report
from wheelguard.report import phrases, upgrades
from wheelguard.report.dependency_lines import dependency_groups, scope_text, shift_texts
from wheelguard.report.finding_evidence import compared_values, quoted_places
from wheelguard.report.markdown.budget import Part, fit, part, size
from wheelguard.report.markdown.markup import code, fenced, prose, table_head, table_row
from wheelguard.report.upgrades import Line, UpgradeView
from wheelguard.support.inert import shorten
from wheelguard.support.wording import counted, listed

_IN_FULL = {"error": 10, "warning": 5, "note": 1, "waived": 3}
_MOST_PLACES = 8
_NEARBY_ROWS = 4
_MOST_HUNK_LINES = 150
_CLOSE = "\n</details>"
# GitHub refuses a comment of more than 65,536 characters.
MOST_CHARACTERS = 65_000
_ROOM_FOR_THE_CUT = 600
_LONGEST_COMMAND = 4_000
_SIGNS = {"pass": "✅", "fail": "❌", "incomplete": "⚠️"}


def _nearby_lines(finding: Finding, upgrade: UpgradeView) -> list[str]:
    file = next((each for each in upgrade.files if each.path == finding.evidence.path), None)
    for hunk in file.hunks if file else ():
        for index, row in enumerate(hunk.rows):
            if row.new == finding.evidence.line:
                nearby = hunk.rows[max(0, index - _NEARBY_ROWS) : index + _NEARBY_ROWS + 1]
                return [shorten(upgrades.row_line(each)[0], 300) for each in nearby]
    return []


def _lead(finding: Finding, owner: str) -> str:
    return f"- **{phrases.level_label(finding)}** {code(finding.rule)}{owner}"


def _in_full(finding: Finding, upgrade: UpgradeView | None, owner: str, is_last: bool) -> Iterator[str]:
    yield f"{_lead(finding, owner)}: {code(finding.subject)}. {prose(finding.message)}"
    if finding.level != "note":
        quoted = quoted_places(finding)
        yield from (f"  - {code(where)} {code(text)}".rstrip() for where, text in quoted[:_MOST_PLACES])
        if len(quoted) > _MOST_PLACES:
            yield f"  - and {counted(len(quoted) - _MOST_PLACES, 'more place')}"
        yield from (f"  - {label} {code(value)}" for label, value in compared_values(finding))
    if finding.waived is not None:
        yield f"  - Accepted: {prose(finding.waived)}"
    elif is_last and finding.level != "note":
        yield f"  - To do: {prose(finding.advice)}"
    if upgrade and CATALOGUE.rule_of(finding).quotes == "code" and (lines := _nearby_lines(finding, upgrade)):
        yield fenced("diff", lines, "  ")


def _group(group: Sequence[Finding], upgrade: UpgradeView | None, owner: str) -> str:
    shown = group[: _IN_FULL[phrases.level_label(group[0])]]
    lines = [line for each in shown for line in _in_full(each, upgrade, owner, each is shown[-1])]
    if rest := group[len(shown) :]:
        lines.append(f"  - Likewise: {listed([code(shorten(each.subject, 80)) for each in rest], 10)}")
    return "\n".join(lines)


def _finding_parts(report: Report, every: Sequence[UpgradeView]) -> list[Part]:
    """Errors, then warnings, then the rest, which gives way to the changes themselves."""
    groups: list[tuple[list[Finding], UpgradeView | None]] = [
        (group, each) for each in every for group in phrases.group_findings(each.findings)
    ]
    groups += ((group, None) for group in phrases.group_findings(report.findings))
    items: dict[str, list[str]] = {"error": [], "warning": [], "note": []}
    for group, upgrade in sorted(groups, key=lambda each: upgrades.urgency(each[0][0])):
        owner = f" in {code(upgrade.result.name)}" if upgrade and len(every) > 1 else ""
        items.get(phrases.level_label(group[0]), items["note"]).append(_group(group, upgrade, owner))
    return [
        part(1, "error group", items["error"], "### Errors\n"),
        part(3, "warning group", items["warning"], "### Warnings\n"),
        part(7, "note group", items["note"], _open("Notes and accepted findings"), _CLOSE),
    ]


def _open(label: str) -> str:
    return f"<details><summary>{label}</summary>\n"


def _packages(report: Report, every: Sequence[UpgradeView]) -> Iterator[str]:
    moves = {change.name: change for change in report.lock_changes or ()}
    for each in every:
        result, move = each.result, moves.get(each.result.name)
        if move or not each.is_quiet or (result.baseline and not each.is_same):
            old = code(result.baseline.version) if result.baseline else ""
            notes = [upgrades.lock_note(move)] if move and move.change != "upgraded" else []
            said = prose("; ".join([*notes, each.totals()] if each.changed or result.changes else notes))
            name = f"{code(result.name)} {code(each.platform)}" if each.platform else code(result.name)
            yield table_row(name, old, code(result.version or ""), result.verdict, said)
    for move in moves.values():
        if move.change == "removed":
            yield table_row(code(move.name), code(move.old or ""), "", "", prose(upgrades.lock_note(move)))


def _dependencies(upgrade: UpgradeView, alone: bool) -> Iterator[str]:
    owner = "" if alone else f"{code(upgrade.result.name)}: "
    groups = dependency_groups(upgrade.result.changes.dependencies if upgrade.result.changes else ())
    for group in groups:
        shifts = listed([code(shorten(text, 200)) for text in shift_texts(group)], 30)
        yield f"- {owner}**{group.change}** {prose(scope_text(group))}: {shifts}"
    if alone:
        unchanged = [] if groups else upgrade.dependency_lines()
        yield from (f"- {prose(note)}" for note in (*unchanged, *upgrade.review.requirement_notes))


def _file_row(file: FileReview) -> str:
    origin = upgrades.renamed_from(file)
    status = upgrades.status_words(file) + (f", from {code(origin)}" if origin else "")
    size = upgrades.line_counts([file]) or code(upgrades.uncompared_summary(file))
    cautions = "".join(f"; **{caution}**" for caution in file.cautions)
    return table_row(code(upgrades.short_path(file)), file.member.kind, status + cautions, size)


def _metadata_lines(file: FileReview) -> Iterator[Line]:
    yield "@@ Changed lines, less the requirements, which are compared by meaning above @@", ""
    for row in (row for hunk in file.hunks for row in hunk.rows):
        if row.sign != " " and not row.text.startswith("Requires-Dist:"):
            yield upgrades.row_line(row)


def _hunks(upgrade: UpgradeView, file: FileReview) -> str:
    if upgrade.dependency_lines() and upgrades.is_metadata(file):
        every_line = _metadata_lines(file)
    else:
        every_line = upgrades.hunk_lines(file, upgrade.citations.get(file.path, ()))
    lines = [shorten(text, 400) for text, _ in islice(every_line, _MOST_HUNK_LINES)]
    if rest := sum(1 for _ in every_line):
        lines.append(f"! Cut: {rest:,} more lines.")
    return f"\n{code(file.path)}\n{fenced('diff', lines)}"


def _change_parts(report: Report, every: Sequence[UpgradeView]) -> list[Part]:
    alone = len(every) == 1 and not report.lock_changes
    owners = ["" if alone else f"{code(each.result.name)}: " for each in every]
    named = list(zip(owners, every, strict=True))
    packages = [] if alone else list(_packages(report, every))
    requires = list(dict.fromkeys(line for each in every for line in _dependencies(each, alone)))
    metadata = [f"- {owner}{prose(line)}" for owner, each in named for line in each.metadata_lines()]
    folds = [f"- {owner}{prose(what)}: {prose(why)}" for owner, each in named for what, why in each.folds()]
    files = [(each, file) for each in every for file in each.to_read]
    files.sort(key=lambda pair: upgrades.SECTIONS.index(pair[0].section(pair[1])))
    with_hunks = [(each, file) for each, file in files if file.hunks]
    totals = every[0].totals() if alone else f"{len(files):,} files to read"
    unlisted = [totals] if alone and every[0].result.changes and not every[0].to_read else []
    package_head = f"### Packages\n\n{table_head('Package', 'From', 'To', 'Verdict', 'Changes')}"
    file_head = f"{_open(totals)}\n{table_head('File', 'Kind', 'Change', 'Lines or size')}"
    return [
        part(4, "package", packages, package_head),
        part(5, "dependency line", requires, "### Dependencies\n"),
        part(6, "metadata change", metadata, "### Entry points and metadata\n"),
        part(6, "count of files", unlisted, "### Files\n"),
        Part(9, "file name", (_file_row(file) for _, file in files), len(files), file_head, _CLOSE),
        part(8, "folded group", folds, _open("Folded: proved to need no reading"), _CLOSE),
        Part(
            10, "file diff", (_hunks(*pair) for pair in with_hunks), len(with_hunks), _open("Hunks"), _CLOSE
        ),
    ]


def _next_step(report: Report) -> Iterator[str]:
    if report.next_command and size(block := fenced("sh", [report.next_command])) <= _LONGEST_COMMAND:
        yield f"Next:\n{block}"
    elif report.next_command:
        yield "The next command is too long for this report. The text and JSON reports have it."


def render(report: Report) -> str:
    every = upgrades.upgrade_views(report)
    verdict = f"## {_SIGNS[report.verdict]} wheelguard: {report.verdict.upper()}"
    top = [verdict, prose(phrases.verdict_line(report)), *_next_step(report)]
    facts = [f"- **{label}**: {prose(text)}" for label, text in phrases.grounds(report)]
    not_done = [f"- Not done: {prose(line)}" for line in phrases.not_done(report)]
    parts = [
        part(2, "unfinished check", not_done, "### Incomplete\n"),
        *_finding_parts(report, every),
        *_change_parts(report, every),
        part(0, "line on what was checked", facts, "### What was checked\n"),
    ]
    if lost := fit(parts, MOST_CHARACTERS - _ROOM_FOR_THE_CUT - size("\n\n".join(top))):
        top.append(f"> **Cut to fit a comment:** {', '.join(lost)}. The HTML and JSON reports have more.")
    return "\n\n".join(filter(None, [*top, *(each.text() for each in parts)])) + "\n"
