"""What a verdict stands on, as labelled sentences for Markdown and HTML."""

from collections.abc import Iterator

from wheelguard.model.report import Report
from wheelguard.report import summary
from wheelguard.support.wording import listed

_MOST_REASONS = 5


def not_done(report: Report) -> Iterator[str]:
    yield from report.problems
    for result in report.results:
        yield from (f"{summary.title(result)}: {line}" for line in summary.unfinished_lines(result))


def standing(report: Report) -> list[tuple[str, str]]:
    results = report.results
    reasons: dict[str, list[str]] = {}
    for each in report.not_checked:
        reasons.setdefault(each.reason, []).append(each.name)
    left_out = [f"{listed(names, 8)} ({reason})" for reason, names in reasons.items()]
    facts = [
        ("Checked", summary.checked_line(results)),
        *(("Skipped", line) for line in summary.skipped_lines(results)),
        ("Left out", listed(left_out, _MOST_REASONS)),
        *summary.remarks(results),
        ("Trust", summary.trust_line(results) if report.verdict == "pass" else ""),
        ("Policy", report.policy.source),
    ]
    return [(label, text) for label, text in facts if text]
