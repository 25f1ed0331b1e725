"""What every text report starts and ends with: the verdict, and what it rests on."""

from collections.abc import Iterable, Iterator

from wheelguard.model.report import Report
from wheelguard.report import phrases
from wheelguard.report.advisory_words import copy_line
from wheelguard.report.style import INDENT, Painter, at_most, packed

_MOST_LEFT_OUT = 12
_MOST_NOT_DONE = 30


def verdict(report: Report, paint: Painter) -> str:
    """The report's first line."""
    return f"{paint(report.verdict.upper(), report.verdict)}  {paint(phrases.verdict_line(report))}"


def not_done(reasons: Iterable[str], paint: Painter) -> Iterator[str]:
    """Never wrapped, so that a search of the log finds the cause."""
    return (paint("Not done ", "incomplete") + paint(each) for each in at_most(list(reasons), _MOST_NOT_DONE))


def footer(report: Report, paint: Painter) -> Iterator[str]:
    """What was checked and skipped, what the trust rests on, and what to do next."""
    results = report.results
    yield from paint.labelled("Checked", [phrases.checked_line(results)])
    yield from paint.labelled("Skipped", packed(phrases.skipped_lines(results), paint.room))
    left_out = [f"{names}: {reason}" for names, reason in phrases.left_out(report)]
    yield from paint.labelled("Left out", at_most(left_out, _MOST_LEFT_OUT))
    for label, remark in phrases.remarks(results):
        yield from paint.labelled(label, [remark])
    if report.verdict == "pass":
        yield from paint.labelled("Trust", [phrases.trust_line(results)])
    if len(results) == 1 and results[0].sha256 and report.verdict != "pass":
        yield from paint.labelled("sha256", [results[0].sha256])
    yield from paint.labelled("OSV", [copy_line(report.advisories)])
    yield from paint.labelled("Target", [report.target] if report.target else [])
    yield from paint.labelled("Policy", [phrases.policy_line(report)])
    yield from paint.labelled("Blocked", [report.no_remedy] if report.no_remedy else [])
    if report.next_command:
        is_approval = report.next_command.startswith("wheelguard approve")
        label = "To accept: " if is_approval else "Next".ljust(len(INDENT))
        yield paint(label, "bold") + paint(report.next_command)
