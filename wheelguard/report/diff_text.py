"""The text report of `diff`: one upgrade on one screen, a line for each of many, or the hunks."""

import os
import re
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import click
from msgspec.structs import replace

from wheelguard.checks.table import CATALOGUE
from wheelguard.errors import UsageError
from wheelguard.model.changes import FileReview
from wheelguard.model.findings import Finding
from wheelguard.model.report import Report
from wheelguard.model.request import StrPaths, as_strings
from wheelguard.report import phrases, text, upgrades
from wheelguard.report.style import INDENT, Painter, at_most, paragraphs
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.globs import glob_matches
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import inert, shorten, visible
from wheelguard.support.wording import counted, listed

_SHELL_WORD = re.compile(r"""(?:[^\s'"\\]|\\.|'[^']*'|"[^"]*")+|\S+""")
_UNQUOTED = re.compile(r"""[^'"\\]*""")
_MOST_FOLDS = 6
_GUTTER = "   "
_LETTERS = {"added": "A", "removed": "D", "modified": "M", "renamed": "R"}
_STATUS_ROLES = {"added": "added", "removed": "removed"}
_MOST_LINES_PER_PACKAGE = 8
_TITLE_WIDTH = 50
_SCREEN_LINES = 60
_LEAST_FILE_LINES = 14
_MOST_MEANING_LINES = 25
_MOST_HUNK_HINTS = 6


def _fitted(lines: Iterable[str], width: int) -> Iterator[str]:
    """Lines that are painted already. One that has to be wrapped loses its colour."""
    for line in lines:
        plain = click.unstyle(line)
        if len(plain) <= width:
            yield line
        else:
            yield from map(
                inert, textwrap.wrap(plain, width - 3, subsequent_indent=INDENT, break_on_hyphens=False)
            )


def _is_value(word: str, before: str) -> bool:
    return before.startswith("-") and not word.startswith("-")


def command_lines(label: str, command: str, paint: Painter, width: int) -> list[str]:
    """A command, continued with backslashes so that a POSIX shell still takes it when pasted."""
    if os.name == "nt":
        return [paint(label + command)]
    lines, room = [label.rstrip()], width - len(" \\")
    words = _SHELL_WORD.findall(visible(command))
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        # An option stays with its value: a line that is copied alone must not take the backslash for one.
        needed = len(f" {word} {after}" if _is_value(after, word) else f" {word}")
        if len(lines[-1]) + needed > room and not _is_value(word, before):
            lines[-1] += " \\"
            lines.append(" ")
        lines[-1] += f" {word}"
        while len(lines[-1]) > room and _UNQUOTED.fullmatch(word):
            lines[-1:] = [lines[-1][:room] + "\\", lines[-1][room:]]
    return [paint(line) for line in lines]


def _remarks(file: FileReview) -> list[str]:
    """What a path and its line counts do not tell."""
    origin = upgrades.renamed_from(file)
    said = [origin and f"{upgrades.status_words(file)}, from {origin}", upgrades.uncompared_summary(file)]
    return [each for each in (*said, *file.cautions) if each]


def _cell_width(file: FileReview) -> int:
    return len(f"M! {inert(upgrades.short_path(file))} {upgrades.line_counts([file])}")


class _FileList:
    """The changed files of one wheel by kind, in as many lines as the screen has left."""

    def __init__(self, upgrade: UpgradeView, paint: Painter) -> None:
        self._upgrade, self._paint = upgrade, paint

    def _mark(self, file: FileReview) -> str:
        return _LETTERS[file.status] + ("!" if self._upgrade.section(file) == "flagged" else " ")

    def _cell(self, file: FileReview, width: int) -> str:
        mark, counts = self._mark(file), upgrades.line_counts([file])
        role = "warning" if "!" in mark else _STATUS_ROLES.get(file.status, "dim")
        path = inert(upgrades.short_path(file)) + " " * (width - _cell_width(file))
        return f"{self._paint(mark, role)} {path} {self._paint(counts, 'dim')}"

    def _rows(self, files: Sequence[FileReview]) -> Iterator[str]:
        """Two columns, then a line each for the files that are too wide or have more to say."""
        plain = [(file, _cell_width(file)) for file in files if not _remarks(file)]
        for widest in range(self._paint.width, -1, -1):
            short = [file for file, width in plain if width <= widest]
            sizes = [width + 1 for _, width in plain if width <= widest]
            height = (len(short) + 1) // 2
            widths = max(sizes[:height], default=0), max(sizes[height:], default=0)
            if len(INDENT + _GUTTER) + sum(widths) <= self._paint.width:
                break
        for row in range(height):
            yield INDENT + _GUTTER.join(map(self._cell, short[row::height], widths))
        in_columns = {file.path for file in short}
        for file in (file for file in files if file.path not in in_columns):
            parts = [f"{self._mark(file)} {upgrades.short_path(file)}", upgrades.line_counts([file])]
            line = "  ".join(filter(None, [*parts, "; ".join(_remarks(file))]))
            yield from self._paint.labelled("", [line])

    def _kinds(self, chosen: Sequence[FileReview]) -> list[str]:
        paths, lines = {file.path for file in chosen}, []
        for kind, files in self._upgrade.by_kind():
            shown = [file for file in files if file.path in paths]
            counts = upgrades.line_counts(files)
            heading = f"{kind}: {upgrades.status_counts(files)}{f' ({counts})' if counts else ''}"
            if len(shown) < len(files):
                heading += f"; {len(files) - len(shown):,} not listed"
            lines += [INDENT + self._paint(heading, "bold"), *self._rows(shown)]
        return lines

    def _weight(self, file: FileReview) -> tuple[object, ...]:
        section = self._upgrade.section(file)
        is_native = file.member.kind.startswith("native")
        is_new_code = file.status == "added" and (section == "code" or is_native)
        return section != "flagged", not is_new_code, file.status == "removed", section != "code", -file.added

    def _folds(self, most: int | None) -> list[str]:
        folds = [f"{what}: {reason}" for what, reason in self._upgrade.folds()]
        if most is not None and len(folds) > most:
            folds[most - 1 :] = [f"and others, for {counted(len(folds) - most + 1, 'more reason')}"]
        return list(self._paint.labelled("Folded", folds))

    def lines(self, room: int | None) -> list[str]:
        """With `room`, the files that matter least are counted but not listed."""
        hint = "; --hunks or --path GLOB shows the lines" * bool(room and self._upgrade.to_read)
        head = list(self._paint.labelled("Files", [self._upgrade.totals() + hint]))
        folds = self._folds(room and _MOST_FOLDS)
        chosen = sorted(self._upgrade.to_read, key=self._weight)[: room and 2 * room]
        while len(body := self._kinds(chosen)) + len(head) + len(folds) > (room or float("inf")) and chosen:
            chosen.pop()
        return [*head, *body, *folds]


def _is_named(file: FileReview, pattern: str) -> bool:
    """By a glob, a folder, or a path as printed. With no slash, a pattern may match the name alone."""
    paths = {file.path, upgrades.short_path(file), file.old.path if file.old else file.path}
    if "/" not in pattern:
        paths.add(file.path.rpartition("/")[2])
    folder = pattern.rstrip("/") + "/"
    return any(path == pattern or path.startswith(folder) or glob_matches(pattern, path) for path in paths)


def _file_block(upgrade: UpgradeView, file: FileReview, paint: Painter) -> list[str]:
    origin = upgrades.renamed_from(file)
    facts = [
        upgrades.status_words(file) + (f", from {origin}" if origin else ""),
        upgrades.line_counts([file]),
    ]
    facts += [*file.cautions, f"folded: {file.folded}" if file.folded else ""]
    lines = upgrades.hunk_lines(file, upgrade.citations.get(file.path, ()))
    heading = f"{paint(f'=== {file.path}', 'bold')}  {paint('; '.join(filter(None, facts)))}"
    return [heading, *(paint(*line) for line in lines)]


def _hunk_blocks(
    every: Sequence[UpgradeView], patterns: Sequence[str], paint: Painter
) -> Iterator[list[str]]:
    """A folded file is opened only when a pattern names it."""
    for upgrade in every:
        if patterns:
            files = [file for file in upgrade.files if any(_is_named(file, each) for each in patterns)]
        else:
            files = [file for file in upgrade.files if upgrade.section(file) != "folded"]
        if files and len(every) > 1:
            yield [paint(f"====== {upgrade.title}", "bold")]
        yield from (_file_block(upgrade, file, paint) for file in files)
    files = [file for upgrade in every for file in upgrade.files]
    unused = [each for each in dict.fromkeys(patterns) if not any(_is_named(file, each) for file in files)]
    yield [paint(f"No changed file matches --path {pattern}", "warning") for pattern in unused]


def _row(upgrade: UpgradeView, title_width: int, paint: Painter) -> str:
    result = upgrade.result
    title = shorten(inert(phrases.title(result)), title_width).ljust(title_width)
    kinds = [kind for kind, _ in upgrade.by_kind() if kind.startswith(("native", "bytecode", "wasm"))]
    to_read = (
        f"{len(upgrade.to_read):>5,} to read  {upgrades.line_counts(upgrade.to_read):<17} {', '.join(kinds)}"
    )
    platform = paint(f"  {upgrade.platform}", "dim") if upgrade.platform else ""
    verdict = "" if result.verdict == "pass" else result.verdict
    files = to_read if upgrade.changed else f"  {upgrade.totals() if result.changes else 'not compared'}"
    return f"{paint(verdict[:8].ljust(len(INDENT)), verdict)}{title}{paint(files.rstrip())}{platform}"


def _by_package(changed: Sequence[tuple[UpgradeView, list[str]]]) -> Iterator[str]:
    """Several files of a release mostly say the same, which is told once."""
    for name, lines in dict.fromkeys((upgrade.result.name, tuple(lines)) for upgrade, lines in changed):
        yield from (f"{name}: {line}" for line in lines[:_MOST_LINES_PER_PACKAGE])
        if len(lines) > _MOST_LINES_PER_PACKAGE:
            yield f"{name}: and {counted(len(lines) - _MOST_LINES_PER_PACKAGE, 'more change')}"


def _package_blocks(report: Report, every: Sequence[UpgradeView], paint: Painter) -> Iterator[list[str]]:
    """Many upgrades at once, such as a lock's: a line for each package."""
    changed = sorted((each for each in every if not each.is_same), key=lambda each: each.result.name)
    moves = [
        f"{change.name} {change.new or change.old or ''}: {upgrades.lock_note(change)}"
        for change in sorted(report.lock_changes or (), key=lambda change: change.change)
        if change.change != "upgraded"
    ]
    requires = [(each, each.dependency_lines()) for each in changed if each.result.changes]
    requires = [(each, lines) for each, lines in requires if lines != ["no change"]]
    metadata = [(each, each.metadata_lines()) for each in changed]
    paths = grouped((said, file.path) for each in changed for file in each.to_read for said in file.cautions)
    cautions = [f"{caution}: {listed(paths[caution], 2)}" for caution in sorted(paths)]
    yield list(paint.labelled("Lock", moves))
    yield list(paint.labelled("Requires", _by_package(requires)))
    yield list(paint.labelled("Metadata", _by_package(metadata)))
    yield list(paint.labelled("Look at", cautions))
    folded = sum(len(each.changed) - len(each.to_read) for each in changed)
    totals = (
        f"{len(changed):,} of {counted(len(every), 'package')} changed, with {counted(folded, 'file')} folded"
    )
    title_width = min(_TITLE_WIDTH, max((len(phrases.title(each.result)) for each in changed), default=0))
    yield [
        *paint.labelled("Files", [f"{totals}; --hunks or --path GLOB shows the lines"]),
        *(_row(each, title_width, paint) for each in changed),
    ]


def _finding_lines(findings: Sequence[Finding], paint: Painter, advised: set[str]) -> Iterator[str]:
    yield from text.finding_lines(findings, paint, advised)
    paths = dict.fromkeys(each.evidence.path for each in findings if CATALOGUE.rule_of(each).quotes == "code")
    if options := [f"--path={shlex.quote(path)}" for path in paths if path]:
        yield from paint.labelled("Hunks", [" ".join(options[:_MOST_HUNK_HINTS])])


def _finding_blocks(report: Report, every: Sequence[UpgradeView], paint: Painter) -> Iterator[list[str]]:
    """Among many packages, notes are only counted by rule."""
    advised: set[str] = set()
    counts_notes = len(every) > 1
    for upgrade in every:
        result = upgrade.result
        findings = [each for each in upgrade.findings if not counts_notes or each.level != "note"]
        lines = list(_finding_lines(findings, paint, advised))
        lines += paint.labelled("Not done", phrases.unfinished_lines(result))
        heading = f"{paint(upgrade.title, 'bold')}  {paint(result.verdict, result.verdict)}"
        yield [heading, *lines] if lines and len(every) > 1 else lines
    yield list(text.finding_lines(report.findings, paint, advised))
    if counts_notes:
        noted = grouped(
            (each.rule, view.result.name) for view in every for each in view.findings if each.level == "note"
        )
        notes = [f"{rule}: {listed(sorted(set(names)), 12)}" for rule, names in sorted(noted.items())]
        yield list(paint.labelled("Notes", notes))
    yield list(paint.labelled("Not done", at_most(list(report.problems), _MOST_MEANING_LINES)))


def _meaning(upgrade: UpgradeView, paint: Painter) -> Iterator[str]:
    requires = [*at_most(upgrade.dependency_lines(), _MOST_MEANING_LINES), *upgrade.review.requirement_notes]
    yield from paint.labelled("Requires", requires)
    if upgrade.result.changes:
        unchanged = ["no change to entry points, Requires-Python, licence or project URLs"]
        yield from paint.labelled(
            "Metadata", at_most(upgrade.metadata_lines(), _MOST_MEANING_LINES) or unchanged
        )


def _footer(report: Report, paint: Painter) -> list[str]:
    grounds = text.footer(replace(report, next_command=None), Painter(paint.colour), compact=True)
    lines = list(_fitted(grounds, paint.width))
    if report.next_command:
        label = "To accept:" if report.next_command.startswith("wheelguard approve") else "Next:"
        lines += command_lines(label, report.next_command, paint, paint.width)
    return lines


def render_diff(
    report: Report, *, colour: bool = False, paths: StrPaths = (), hunks: bool = False, width: int = 120
) -> str:
    """What `wheelguard diff` prints. The report must come from a request with `review=True`.

    `paths` are globs of the files whose hunks replace the overview. `hunks` adds the hunks of every file.
    """
    for result, attachment in zip(report.results, report.attachments, strict=False):
        if result.changes and result.changes.files and not (attachment.review or result.unfinished):
            raise UsageError("This report holds no review of the changes.", "Verify with review=True.")
    paths = as_strings(paths)
    paint, every = Painter(colour, width), upgrades.upgrade_views(report)
    leading = [[text.verdict(report, paint)], *_finding_blocks(report, every, paint)]
    blocks = [list(_fitted(block, width)) for block in leading if block]
    footer = _footer(report, paint)
    if not paths and (len(every) > 1 or report.lock_changes):
        blocks += (list(_fitted(block, width)) for block in _package_blocks(report, every, paint))
    elif not paths and every and every[0].result.changes:
        blocks.append(list(_meaning(every[0], paint)))
        room = max(_LEAST_FILE_LINES, _SCREEN_LINES - sum(len(block) + 1 for block in blocks) - len(footer))
        blocks[-1] += _FileList(every[0], paint).lines(None if hunks else room)
    if paths or hunks:
        blocks += _hunk_blocks(every, paths, paint)
    return paragraphs((*blocks, footer))
