"""An upgrade's changes as Markdown: packages, dependencies, metadata, files and hunks."""

from collections.abc import Iterator, Sequence
from itertools import islice

from wheelguard.model.changes import FileReview
from wheelguard.model.report import Report
from wheelguard.report import upgrades
from wheelguard.report.dependency_lines import dependency_groups, scope_text, shift_texts
from wheelguard.report.hunk_lines import Line, hunk_lines, row_line
from wheelguard.report.markdown.budget import Part, part
from wheelguard.report.markdown.markup import code, fenced, prose, table_head, table_row
from wheelguard.report.upgrades import Upgrade
from wheelguard.support.inert import shorten
from wheelguard.support.wording import listed

_MOST_HUNK_LINES = 150
_CLOSE = "\n</details>"


def _open(label: str) -> str:
    return f"<details><summary>{label}</summary>\n"


def _packages(report: Report, every: Sequence[Upgrade]) -> Iterator[str]:
    moves = {change.name: change for change in report.lock_changes or ()}
    for each in every:
        result, move = each.result, moves.get(each.result.name)
        if move or not each.is_quiet or (result.baseline and not each.is_same):
            old = code(result.baseline.version) if result.baseline else ""
            notes = [upgrades.lock_note(move)] if move and move.change != "upgraded" else []
            said = prose("; ".join([*notes, each.totals()] if each.changed or result.changes else notes))
            yield table_row(code(result.name), old, code(result.version or ""), result.verdict, said)
    for move in moves.values():
        if move.change == "removed":
            yield table_row(code(move.name), code(move.old or ""), "", "", prose(upgrades.lock_note(move)))


def _dependencies(upgrade: Upgrade, alone: bool) -> Iterator[str]:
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
            yield row_line(row)


def _hunks(upgrade: Upgrade, file: FileReview) -> str:
    is_compared = upgrade.dependency_lines() and upgrades.is_metadata(file)
    every_line = (
        _metadata_lines(file) if is_compared else hunk_lines(file, upgrade.citations.get(file.path, ()))
    )
    lines = [shorten(text, 400) for text, _ in islice(every_line, _MOST_HUNK_LINES)]
    if rest := sum(1 for _ in every_line):
        lines.append(f"! Cut: {rest:,} more lines.")
    return f"\n{code(file.path)}\n{fenced('diff', lines)}"


def change_parts(report: Report, every: Sequence[Upgrade]) -> list[Part]:
    alone = len(every) == 1 and not report.lock_changes
    owners = ["" if alone else f"{code(each.result.name)}: " for each in every]
    named = list(zip(owners, every, strict=True))
    packages = [] if alone else list(_packages(report, every))
    requires = [line for each in every for line in _dependencies(each, alone)]
    metadata = [f"- {owner}{prose(line)}" for owner, each in named for line in each.metadata_lines()]
    folds = [f"- {owner}{prose(what)}: {prose(why)}" for owner, each in named for what, why in each.folds()]
    files = [(each, file) for each in every for file in each.to_read]
    files.sort(key=lambda pair: upgrades.SECTIONS.index(pair[0].section(pair[1])))
    with_hunks = [(each, file) for each, file in files if file.hunks]
    totals = every[0].totals() if alone else f"{len(files):,} files to read"
    unlisted = [totals] if alone and every[0].result.changes and not every[0].to_read else []
    file_head = f"{_open(totals)}\n{table_head('File', 'Kind', 'Change', 'Lines or size')}"
    return [
        part(
            4,
            "package",
            packages,
            f"### Packages\n\n{table_head('Package', 'From', 'To', 'Verdict', 'Changes')}",
        ),
        part(5, "dependency line", requires, "### Dependencies\n"),
        part(6, "metadata change", metadata, "### Entry points and metadata\n"),
        part(6, "count of files", unlisted, "### Files\n"),
        Part(9, "file name", (_file_row(file) for _, file in files), len(files), file_head, _CLOSE),
        part(8, "folded group", folds, _open("Folded: proved to need no reading"), _CLOSE),
        Part(
            10, "file diff", (_hunks(*pair) for pair in with_hunks), len(with_hunks), _open("Hunks"), _CLOSE
        ),
    ]
