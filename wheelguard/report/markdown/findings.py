"""Findings as a Markdown list. What new code does comes with its lines."""

from collections.abc import Iterator, Sequence

from wheelguard.model.findings import Finding
from wheelguard.model.report import Report
from wheelguard.report import summary
from wheelguard.report.finding_details import compared_values, quoted_places
from wheelguard.report.hunk_lines import row_line
from wheelguard.report.markdown.budget import Part, part
from wheelguard.report.markdown.markup import code, fenced, prose
from wheelguard.report.upgrades import Upgrade, level_label, urgency
from wheelguard.support.inert import shorten
from wheelguard.support.wording import counted, listed

_IN_FULL = {"error": 10, "warning": 5, "note": 1, "waived": 3}
_MOST_PLACES = 8
_NEARBY_ROWS = 4


def _nearby_lines(finding: Finding, upgrade: Upgrade) -> list[str]:
    file = next((each for each in upgrade.files if each.path == finding.evidence.path), None)
    for hunk in file.hunks if file else ():
        for index, row in enumerate(hunk.rows):
            if row.new == finding.evidence.line:
                nearby = hunk.rows[max(0, index - _NEARBY_ROWS) : index + _NEARBY_ROWS + 1]
                return [shorten(row_line(each)[0], 300) for each in nearby]
    return []


def _lead(finding: Finding, owner: str) -> str:
    return f"- **{level_label(finding)}** {code(finding.rule)}{owner}"


def _in_full(finding: Finding, upgrade: Upgrade | None, owner: str, is_last: bool) -> Iterator[str]:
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
    if upgrade and finding.rule.startswith("code-") and (lines := _nearby_lines(finding, upgrade)):
        yield fenced("diff", lines, "  ")


def _group(group: Sequence[Finding], upgrade: Upgrade | None, owner: str) -> str:
    shown = group[: _IN_FULL[level_label(group[0])]]
    lines = [line for each in shown for line in _in_full(each, upgrade, owner, each is shown[-1])]
    if rest := group[len(shown) :]:
        lines.append(f"  - Likewise: {listed([code(shorten(each.subject, 80)) for each in rest], 10)}")
    return "\n".join(lines)


def finding_parts(report: Report, every: Sequence[Upgrade]) -> list[Part]:
    """Errors, then warnings, then the rest, which gives way to the changes themselves."""
    groups: list[tuple[list[Finding], Upgrade | None]] = [
        (group, each) for each in every for group in summary.group_findings(each.findings)
    ]
    groups += ((group, None) for group in summary.group_findings(report.findings))
    items: dict[str, list[str]] = {"error": [], "warning": [], "note": []}
    for group, upgrade in sorted(groups, key=lambda each: urgency(each[0][0])):
        owner = f" in {code(upgrade.result.name)}" if upgrade and len(every) > 1 else ""
        items.get(level_label(group[0]), items["note"]).append(_group(group, upgrade, owner))
    return [
        part(1, "error group", items["error"], "### Errors\n"),
        part(3, "warning group", items["warning"], "### Warnings\n"),
        part(
            7,
            "note group",
            items["note"],
            "<details><summary>Notes and accepted findings</summary>\n",
            "\n</details>",
        ),
    ]
