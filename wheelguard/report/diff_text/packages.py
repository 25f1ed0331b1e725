"""Many upgrades at once, such as a lock's: a line for each package."""

from collections.abc import Iterator, Sequence

from wheelguard.model.report import Report
from wheelguard.report import summary
from wheelguard.report.diff_text.columns import labelled
from wheelguard.report.style import Painter
from wheelguard.report.text_findings import INDENT
from wheelguard.report.upgrades import Upgrade, line_counts, lock_note
from wheelguard.support.inert import inert, shorten
from wheelguard.support.wording import counted, listed

_MOST_LINES_PER_PACKAGE = 8
_TITLE_WIDTH = 50


def _row(upgrade: Upgrade, title_width: int, paint: Painter) -> str:
    result = upgrade.result
    title = shorten(inert(summary.title(result)), title_width).ljust(title_width)
    kinds = [kind for kind, _ in upgrade.by_kind() if kind.startswith(("native", "bytecode", "wasm"))]
    to_read = f"{len(upgrade.to_read):>5,} to read  {line_counts(upgrade.to_read):<17} {', '.join(kinds)}"
    verdict = "" if result.verdict == "pass" else result.verdict
    files = to_read if upgrade.changed else f"  {upgrade.totals() if result.changes else 'not compared'}"
    return f"{paint(verdict[:8].ljust(len(INDENT)), verdict)}{title}{paint(files.rstrip())}"


def _by_package(changed: Sequence[tuple[Upgrade, list[str]]]) -> Iterator[str]:
    for upgrade, lines in changed:
        name = upgrade.result.name
        yield from (f"{name}: {line}" for line in lines[:_MOST_LINES_PER_PACKAGE])
        if len(lines) > _MOST_LINES_PER_PACKAGE:
            yield f"{name}: and {counted(len(lines) - _MOST_LINES_PER_PACKAGE, 'more change')}"


def package_blocks(
    report: Report, every: Sequence[Upgrade], paint: Painter, width: int
) -> Iterator[list[str]]:
    changed = sorted((each for each in every if not each.is_same), key=lambda each: each.result.name)
    moves = [
        f"{change.name} {change.new or change.old or ''}: {lock_note(change)}"
        for change in sorted(report.lock_changes or (), key=lambda change: change.change)
        if change.change != "upgraded"
    ]
    requires = [(each, each.dependency_lines()) for each in changed if each.result.changes]
    requires = [(each, lines) for each, lines in requires if lines != ["no change"]]
    metadata = [(each, each.metadata_lines()) for each in changed]
    cautions = [
        f"{caution}: {listed(paths, 2)}"
        for caution in sorted({said for each in changed for file in each.to_read for said in file.cautions})
        if (paths := [file.path for each in changed for file in each.to_read if caution in file.cautions])
    ]
    yield list(labelled("Lock", moves, paint, width))
    yield list(labelled("Requires", _by_package(requires), paint, width))
    yield list(labelled("Metadata", _by_package(metadata), paint, width))
    yield list(labelled("Look at", cautions, paint, width))
    folded = sum(len(each.changed) - len(each.to_read) for each in changed)
    totals = (
        f"{len(changed):,} of {counted(len(every), 'package')} changed, with {counted(folded, 'file')} folded"
    )
    title_width = min(_TITLE_WIDTH, max((len(summary.title(each.result)) for each in changed), default=0))
    yield [
        *labelled("Files", [f"{totals}; --hunks or --path GLOB shows the lines"], paint, width),
        *(_row(each, title_width, paint) for each in changed),
    ]
