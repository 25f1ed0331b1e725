"""A file's hunks as the lines of a unified diff, for text and for Markdown."""

from collections.abc import Iterator, Sequence

from wheelguard.model.changes import FileReview, Hunk, Row
from wheelguard.report.citations import Citation
from wheelguard.report.upgrades import level_label, member_facts, sides

# A line's text, and its role for `style.Painter`.
Line = tuple[str, str]
_ROLES = {" ": "", "-": "removed", "+": "added"}


def _range(numbers: set[int]) -> str:
    numbers.discard(0)
    return f"{min(numbers, default=0)},{len(numbers)}"


def _heading(hunk: Hunk) -> str:
    old, new = _range({row.old for row in hunk.rows}), _range({row.new for row in hunk.rows})
    return f"@@ -{old} +{new} @@ {hunk.heading}".rstrip()


def row_line(row: Row) -> Line:
    column = f"[column {row.column:,}] " if row.column else ""
    text = row.sign + column + row.text.expandtabs(4)
    return (f"{text}  ⟨{row.aside}⟩", "dim") if row.aside else (text, _ROLES[row.sign])


def hunk_lines(file: FileReview, citations: Sequence[Citation]) -> Iterator[Line]:
    """Each finding follows the line that it cites."""
    waiting: dict[tuple[bool, int | None], list[Citation]] = {}
    for citation in citations:
        waiting.setdefault((citation.in_baseline, citation.place.line), []).append(citation)
    for label, member in sides(file):
        yield f"  {label}: {', '.join(member_facts(member))}", ""
    for hunk in file.hunks:
        yield _heading(hunk), "note"
        for row in hunk.rows:
            yield row_line(row)
            for citation in (*waiting.pop((True, row.old), ()), *waiting.pop((False, row.new), ())):
                finding = citation.finding
                yield f"! {level_label(finding)} {finding.rule}: {citation.remark}", finding.level
    if file.cut:
        yield f"! Cut: {file.cut}. --format patch holds everything.", "warning"
