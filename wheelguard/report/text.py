"""The text report of `verify`."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from wheelguard.model.report import Report, Result
from wheelguard.report import summary
from wheelguard.report.style import Painter
from wheelguard.report.text_findings import INDENT, finding_lines
from wheelguard.support.inert import shorten
from wheelguard.support.wording import counted, listed

_WIDTH = 110
_MOST_DEPENDENCY_LINES = 12
_LONGEST_DEPENDENCY_LINE = 1000
_MOST_LOCK_LINES = 30
_FEW_FINDINGS = 6
# Past this many lines, the verdict at the top has scrolled away.
_ONE_SCREEN = 40


def labelled(label: str, lines: Iterable[str], paint: Painter) -> Iterator[str]:
    """Wrapped lines beside a label."""
    for line in lines:
        for piece in textwrap.wrap(
            line, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        ):
            yield paint(label.ljust(len(INDENT)), "bold" if label else "") + paint(piece)
            label = ""


def at_most(lines: list[str], most: int) -> list[str]:
    rest = f"and {counted(len(lines) - most, 'more line')}; --format json has them all"
    return lines if len(lines) <= most else [*lines[:most], rest]


def verdict(report: Report, paint: Painter) -> str:
    return f"{paint(report.verdict.upper(), report.verdict)}  {paint(summary.verdict_line(report))}"


def _changes(result: Result, paint: Painter) -> Iterator[str]:
    if result.changes is None:
        return
    from wheelguard.report.dependency_lines import dependency_lines

    lines = dependency_lines(result.changes.dependencies) if result.changes.dependencies else ["no change"]
    shown = (shorten(line, _LONGEST_DEPENDENCY_LINE) for line in at_most(lines, _MOST_DEPENDENCY_LINES))
    yield from labelled("Requires", shown, paint)
    statuses = Counter(change.status for change in result.changes.files)
    files = ", ".join(f"{count:,} {status}" for status, count in sorted(statuses.items()))
    yield from labelled("Files", [f"{files}; `wheelguard diff` shows them" if files else "no change"], paint)


def _not_done(reasons: Iterable[str], paint: Painter) -> Iterator[str]:
    """Never wrapped, so that a search of the log finds the cause."""
    return (
        paint("Not done ", "incomplete") + paint(each) for each in at_most(list(reasons), _MOST_LOCK_LINES)
    )


def _stalled(results: Iterable[Result], paint: Painter) -> Iterator[str]:
    """When an index is down, every package has the same story, and it is told once."""
    titles: dict[str, list[str]] = {}
    for result in results:
        for reason in summary.unfinished_reasons(result):
            titles.setdefault(reason, []).append(summary.title(result))
    lines = [f"{listed(names, 4)}: {reason}" for reason, names in titles.items()]
    return _not_done(lines, paint)


def _notes(results: Iterable[Result], paint: Painter) -> Iterator[str]:
    """Among many findings, a package with notes alone gets no block of its own."""
    names: dict[str, dict[str, None]] = {}
    for result in results:
        for finding in result.findings:
            names.setdefault(finding.rule, {})[result.name] = None
    lines = [f"{rule} in {listed(list(packages), 6)}" for rule, packages in sorted(names.items())]
    return labelled("Notes", [*lines, "--format json has their details"] if lines else [], paint)


def _results(report: Report, paint: Painter) -> Iterator[list[str]]:
    """A block for each result that has something to say, the worst last, where a log ends."""
    advised: set[str] = set()
    is_alone = len(report.results) == 1
    names = Counter((result.name, result.version) for result in report.results)
    shows_notes = sum(len(result.findings) for result in report.results) <= _FEW_FINDINGS
    telling: list[Result] = []
    others: list[Result] = []
    for result in report.results:
        has_a_block = is_alone or any(shows_notes or each.level != "note" for each in result.findings)
        (telling if has_a_block else others).append(result)
    yield list(_notes(others, paint))
    for result in sorted(telling, key=lambda each: ("pass", "incomplete", "fail").index(each.verdict)):
        lines = list(finding_lines(result.findings, paint, advised))
        lines += _not_done(summary.unfinished_lines(result), paint)
        if not is_alone:
            is_ambiguous = names[result.name, result.version] > 1
            heading = result.filename if is_ambiguous and result.filename else summary.title(result)
            lines.insert(0, f"{paint(heading, 'bold')}  {paint(result.verdict, result.verdict)}")
        yield lines
    yield list(finding_lines(report.findings, paint, advised))
    yield list(_stalled(others, paint))


def _lock_changes(report: Report, paint: Painter) -> Iterator[str]:
    if report.lock_changes is None:
        return
    lines = []
    for change in report.lock_changes:
        if change.change in ("added", "removed"):
            via = f" (required by {listed(change.required_by, 3)})" if change.required_by else ""
            verb = "enters" if change.change == "added" else "leaves"
            lines.append(f"{verb}: {change.name} {change.new or change.old or ''}{via}")
    moved = [change.name for change in report.lock_changes if change.change not in ("added", "removed")]
    changed = [f"{counted(len(moved), 'package')} changed: {listed(moved, 6)}"] if moved else []
    yield from labelled("Lock", changed + at_most(sorted(lines), _MOST_LOCK_LINES) or ["no change"], paint)


def footer(report: Report, paint: Painter, compact: bool = False) -> Iterator[str]:
    """What was checked and skipped, what the trust rests on, and what to do next."""
    results = report.results
    yield from labelled("Checked", [summary.checked_line(results)], paint)
    skipped = summary.skipped_lines(results)
    yield from labelled("Skipped", ["; ".join(skipped)] if compact else skipped, paint)
    reasons: dict[str, list[str]] = {}
    for each in report.not_checked:
        reasons.setdefault(each.reason, []).append(each.name)
    left_out = [f"{listed(names, 8)}: {reason}" for reason, names in reasons.items()]
    yield from labelled("Left out", at_most(left_out, _MOST_DEPENDENCY_LINES), paint)
    for label, remark in summary.remarks(results):
        yield from labelled(label, [remark], paint)
    if report.verdict == "pass":
        yield from labelled("Trust", [summary.trust_line(results)], paint)
    if len(results) == 1 and results[0].sha256 and report.verdict != "pass":
        yield from labelled("sha256", [results[0].sha256], paint)
    yield from labelled("Policy", [report.policy.source], paint)
    if report.next_command:
        label = (
            "To accept: "
            if report.next_command.startswith("wheelguard approve")
            else "Next".ljust(len(INDENT))
        )
        yield paint(label, "bold") + paint(report.next_command)


def render(report: Report, *, colour: bool = False) -> str:
    paint = Painter(colour)
    problems = list(_not_done(report.problems, paint))
    changes = _changes(report.results[0], paint) if len(report.results) == 1 else ()
    overview = [*changes, *_lock_changes(report, paint), *footer(report, paint)]
    blocks = [[verdict(report, paint)], *_results(report, paint), problems, overview]
    if sum(map(len, blocks)) > _ONE_SCREEN:
        blocks.append(blocks[0])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
