"""Markdown for a pull request's comment or a job's summary."""

from collections.abc import Iterator

from wheelguard.model.report import Report
from wheelguard.report import summary
from wheelguard.report.markdown.budget import fit, part, size
from wheelguard.report.markdown.changes import change_parts
from wheelguard.report.markdown.findings import finding_parts
from wheelguard.report.markdown.markup import fenced, prose
from wheelguard.report.standing import not_done, standing
from wheelguard.report.upgrades import upgrades

# GitHub refuses a comment of more than 65,536 characters.
MOST_CHARACTERS = 65_000
_ROOM_FOR_THE_CUT = 600
_LONGEST_COMMAND = 4_000
_SIGNS = {"pass": "✅", "fail": "❌", "incomplete": "⚠️"}


def _next_step(report: Report) -> Iterator[str]:
    if report.next_command and size(block := fenced("sh", [report.next_command])) <= _LONGEST_COMMAND:
        yield f"Next:\n{block}"
    elif report.next_command:
        yield "The next command is too long for this report. The text and JSON reports have it."


def render(report: Report) -> str:
    every = upgrades(report)
    verdict = f"## {_SIGNS[report.verdict]} wheelguard: {report.verdict.upper()}"
    top = [verdict, prose(summary.verdict_line(report)), *_next_step(report)]
    facts = [f"- **{label}**: {prose(text)}" for label, text in standing(report)]
    parts = [
        part(
            2,
            "unfinished check",
            [f"- Not done: {prose(line)}" for line in not_done(report)],
            "### Incomplete\n",
        ),
        *finding_parts(report, every),
        *change_parts(report, every),
        part(0, "line on what was checked", facts, "### What was checked\n"),
    ]
    if lost := fit(parts, MOST_CHARACTERS - _ROOM_FOR_THE_CUT - size("\n\n".join(top))):
        top.append(f"> **Cut to fit a comment:** {', '.join(lost)}. The HTML and JSON reports have more.")
    return "\n\n".join(filter(None, [*top, *(each.text() for each in parts)])) + "\n"
