"""The text report of `diff`: one upgrade on one screen."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wheelguard.model.findings import Finding
from wheelguard.model.report import Report
from wheelguard.report import summary, text
from wheelguard.report.diff_text.columns import command_lines, fitted, labelled
from wheelguard.report.diff_text.files import FileList
from wheelguard.report.diff_text.hunks import hunk_blocks
from wheelguard.report.diff_text.packages import package_blocks
from wheelguard.report.style import Painter
from wheelguard.report.text import at_most
from wheelguard.report.text_findings import finding_lines
from wheelguard.report.upgrades import Upgrade, upgrades
from wheelguard.support.wording import listed

SCREEN_LINES = 60
_LEAST_FILE_LINES = 14
_MOST_MEANING_LINES = 25
_MOST_HUNK_HINTS = 6


def _finding_lines(
    findings: Sequence[Finding], paint: Painter, width: int, advised: set[str]
) -> Iterator[str]:
    yield from finding_lines(findings, paint, advised)
    paths = dict.fromkeys(each.evidence.path for each in findings if each.rule.startswith("code-"))
    if options := [f"--path={shlex.quote(path)}" for path in paths if path]:
        yield from labelled("Hunks", [" ".join(options[:_MOST_HUNK_HINTS])], paint, width)


def _finding_blocks(
    report: Report, every: Sequence[Upgrade], paint: Painter, width: int
) -> Iterator[list[str]]:
    """Among many packages, notes are only counted by rule."""
    advised: set[str] = set()
    noted: dict[str, dict[str, None]] = {}
    for upgrade in every:
        result, findings = upgrade.result, []
        for finding in upgrade.findings:
            if len(every) > 1 and finding.level == "note":
                noted.setdefault(finding.rule, {})[result.name] = None
            else:
                findings.append(finding)
        lines = list(_finding_lines(findings, paint, width, advised))
        lines += labelled("Not done", summary.unfinished_lines(result), paint, width)
        heading = f"{paint(summary.title(result), 'bold')}  {paint(result.verdict, result.verdict)}"
        yield [heading, *lines] if lines and len(every) > 1 else lines
    yield list(finding_lines(report.findings, paint, advised))
    notes = [f"{rule}: {listed(sorted(names), 12)}" for rule, names in sorted(noted.items())]
    yield list(labelled("Notes", notes, paint, width))
    yield list(labelled("Not done", at_most(list(report.problems), _MOST_MEANING_LINES), paint, width))


def _meaning(upgrade: Upgrade, paint: Painter, width: int) -> Iterator[str]:
    requires = [*at_most(upgrade.dependency_lines(), _MOST_MEANING_LINES), *upgrade.review.requirement_notes]
    yield from labelled("Requires", requires, paint, width)
    if upgrade.result.changes:
        unchanged = ["no change to entry points, Requires-Python, licence or project URLs"]
        yield from labelled(
            "Metadata", at_most(upgrade.metadata_lines(), _MOST_MEANING_LINES) or unchanged, paint, width
        )


def _footer(report: Report, paint: Painter, width: int) -> list[str]:
    lines = list(fitted(text.footer(replace(report, next_command=None), paint, compact=True), width))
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
