"""The text report of `diff`: one upgrade on one screen."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wheelguard.model.report import Report
from wheelguard.report import summary, text
from wheelguard.report.diff_text.columns import command_lines, fitted, labelled
from wheelguard.report.diff_text.files import FileList
from wheelguard.report.diff_text.hunks import hunk_blocks
from wheelguard.report.diff_text.packages import package_blocks
from wheelguard.report.style import Painter
from wheelguard.report.text_findings import finding_lines
from wheelguard.report.upgrades import Upgrade, upgrades
from wheelguard.support.wording import counted, listed

SCREEN_LINES = 60
_LEAST_FILE_LINES = 14
_MOST_MEANING_LINES = 25


def _at_most(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_MEANING_LINES
    more = [f"and {counted(rest, 'more line')}; --format json has them all"] if rest > 0 else []
    return lines[:_MOST_MEANING_LINES] + more


def _upgrade_findings(upgrade: Upgrade, paint: Painter, width: int, advised: set[str]) -> Iterator[str]:
    yield from finding_lines(upgrade.findings, paint, advised)
    paths = [
        f"--path {shlex.quote(file.path)}"
        for file in upgrade.files
        if any(each.finding.rule.startswith("code-") for each in upgrade.citations.get(file.path, ()))
    ]
    if paths:
        yield from labelled("Hunks", [" ".join(paths[:6]) + " …" * (len(paths) > 6)], paint, width)
    yield from labelled("Not done", summary.unfinished_lines(upgrade.result), paint, width)


def _finding_blocks(
    report: Report, every: Sequence[Upgrade], paint: Painter, width: int
) -> Iterator[list[str]]:
    advised: set[str] = set()
    notes_only: dict[str, list[str]] = {}
    for upgrade in every:
        result = upgrade.result
        if len(every) > 1 and not result.unfinished and all(each.level == "note" for each in result.findings):
            for rule in dict.fromkeys(each.rule for each in result.findings):
                notes_only.setdefault(rule, []).append(result.name)
        elif lines := list(_upgrade_findings(upgrade, paint, width, advised)):
            heading = f"{paint(summary.title(result), 'bold')}  {paint(result.verdict, result.verdict)}"
            yield [heading, *lines] if len(every) > 1 else lines
    yield list(finding_lines(report.findings, paint, advised))
    notes = [f"{rule}: {listed(names, 12)}" for rule, names in sorted(notes_only.items())]
    yield list(labelled("Notes", notes, paint, width))
    yield list(labelled("Not done", _at_most(list(report.problems)), paint, width))


def _meaning(upgrade: Upgrade, paint: Painter, width: int) -> Iterator[str]:
    requires = [*_at_most(upgrade.dependency_lines()), *upgrade.review.requirement_notes]
    yield from labelled("Requires", requires, paint, width)
    if upgrade.result.changes:
        unchanged = ["no change to entry points, Requires-Python, licence or project URLs"]
        yield from labelled("Metadata", _at_most(upgrade.metadata_lines()) or unchanged, paint, width)


def _footer(report: Report, paint: Painter, width: int) -> list[str]:
    lines = list(fitted(text.footer(replace(report, next_command=None), paint), width))
    if report.next_command:
        label = "To accept:" if report.next_command.startswith("wheelguard approve") else "Next:"
        lines += command_lines(label, report.next_command, paint, width)
    return lines


def render(
    report: Report, *, colour: bool = False, paths: Sequence[str] = (), hunks: bool = False, width: int = 120
) -> str:
    """`paths` asks for the hunks of some files, in place of the overview, and `hunks` for all of them."""
    paint, every = Painter(colour), upgrades(report)
    leading = [[text.verdict(report, paint)], *_finding_blocks(report, every, paint, width)]
    blocks = [list(fitted(block, width)) for block in leading if block]
    footer = _footer(report, paint, width)
    if not paths and (len(every) > 1 or report.lock_changes):
        blocks += (list(fitted(block, width)) for block in package_blocks(report, every, paint, width))
    elif not paths and every and every[0].result.changes:
        blocks.append(list(_meaning(every[0], paint, width)))
        room = max(_LEAST_FILE_LINES, SCREEN_LINES - sum(len(block) + 1 for block in blocks) - len(footer))
        blocks[-1] += FileList(every[0], paint, width).lines(None if hunks else room)
    if paths or hunks:
        blocks += hunk_blocks(every, paths, paint)
    return "\n\n".join("\n".join(block) for block in (*blocks, footer) if block) + "\n"
