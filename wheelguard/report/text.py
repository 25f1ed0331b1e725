"""The text report of `verify`. Those of `diff` and `replay` reuse its findings and its footer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.findings import Finding
from wheelguard.model.report import Report, Result
from wheelguard.report import phrases
from wheelguard.report.repeats import without_repeats
from wheelguard.report.style import INDENT, Painter, at_most, paragraphs
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import shorten, visible
from wheelguard.support.wording import counted, listed

_IN_FULL = {"error": 10, "warning": 3, "note": 3}
_EXAMPLES = 3
_PLACES = 8
_LONGEST_QUOTE = 160
_MOST_DEPENDENCY_LINES = 12
_LONGEST_DEPENDENCY_LINE = 1000
_MOST_LOCK_LINES = 30
_FEW_FINDINGS = 6
# Past this many lines, the verdict at the top has scrolled away.
_ONE_SCREEN = 40


def _cut(text: str, width: int = _LONGEST_QUOTE) -> str:
    return shorten(visible(text[: width + 1]), width)


def _heading(finding: Finding, subject: str, paint: Painter) -> str:
    label = phrases.level_label(finding)
    role = "dim" if finding.waived is not None else finding.level
    return f"{paint(label.ljust(len(INDENT) - 2), role)}  {paint(finding.rule, 'bold')}  {paint(subject)}"


def _evidence(finding: Finding) -> Iterator[str]:
    evidence = finding.evidence
    where = phrases.location(evidence) if evidence.line or evidence.path != finding.subject else ""
    rule = CATALOGUE.rule_of(finding)
    label = "Requires-Dist: " if rule.quotes == "requirement" and where.startswith("METADATA:") else ""
    if rule.cites_baseline:
        yield f"the baseline's {where}  {label}{_cut(evidence.expected or '')}"
    elif evidence.expected is not None and not (label and " → " in finding.message):
        yield from [where] * bool(where)
        yield f"expected  {_cut(evidence.expected)}"
        yield f"observed  {_cut(evidence.observed or 'nothing')}"
    elif where or evidence.observed:
        yield f"{where}  {label}{_cut(evidence.observed or '')}".strip()
    places = [each for each in evidence.places if (each.path, each.line) != (evidence.path, evidence.line)]
    for place in places[:_PLACES]:
        # A RECORD row would only repeat the values above it.
        yield phrases.location(place) + ("" if rule.quotes == "digest" else f"  {_cut(place.text)}")
    if len(places) > _PLACES:
        yield f"and {counted(len(places) - _PLACES, 'more place')}"


def _in_full(finding: Finding, paint: Painter) -> Iterator[str]:
    yield _heading(finding, _cut(finding.subject), paint)
    yield INDENT + paint(_cut(finding.message, 600))
    if finding.level != "note":
        yield from (INDENT + paint(line, "dim") for line in _evidence(finding))


def _as_group(group: Sequence[Finding], paint: Painter) -> Iterator[str]:
    first = group[0]
    yield _heading(first, counted(len(group), "finding"), paint)
    if first.level == "note":
        yield INDENT + paint(listed([_cut(each.subject, 40) for each in group], 6))
        return
    yield INDENT + paint(f"{_cut(first.subject)}: {_cut(first.message, 600)}")
    yield from (INDENT + paint(line, "dim") for line in _evidence(first))
    others = listed([_cut(each.subject, 60) for each in group[1:]], _EXAMPLES)
    yield INDENT + paint(f"Also {others}. --format json lists them all.")


def finding_lines(
    findings: Sequence[Finding], paint: Painter, advised: set[str] | None = None
) -> Iterator[str]:
    """Findings as text: a few in full, and many of one kind as a group.

    `advised` collects the advice that was given, so that none is given twice.
    """
    advised = set() if advised is None else advised
    groups = phrases.group_findings(findings)
    # Errors always say what to do, once, after the last of them to which that applies.
    last_errors = {group[-1].advice: group for group in groups if group[-1].blocks}
    for group in groups:
        if len(group) <= _IN_FULL[group[0].level]:
            for finding in group:
                yield from _in_full(finding, paint)
        else:
            yield from _as_group(group, paint)
        last = group[-1]
        if last.waived is not None:
            yield INDENT + paint(f"Accepted: {_cut(last.waived)}")
        elif last_errors.get(last.advice) is group or (
            last.level == "warning" and last.advice not in advised
        ):
            advised.add(last.advice)
            yield INDENT + paint(last.advice)


def verdict(report: Report, paint: Painter) -> str:
    """The report's first line."""
    return f"{paint(report.verdict.upper(), report.verdict)}  {paint(phrases.verdict_line(report))}"


def _changes(result: Result, paint: Painter) -> Iterator[str]:
    if result.changes is None:
        return
    from wheelguard.report.dependency_lines import dependency_lines

    lines = dependency_lines(result.changes.dependencies) if result.changes.dependencies else ["no change"]
    shown = (shorten(line, _LONGEST_DEPENDENCY_LINE) for line in at_most(lines, _MOST_DEPENDENCY_LINES))
    yield from paint.labelled("Requires", shown)
    files = phrases.file_tally(result.changes.files)
    yield from paint.labelled("Files", [f"{files}; `wheelguard diff` shows them" if files else "no change"])


def _not_done(reasons: Iterable[str], paint: Painter) -> Iterator[str]:
    """Never wrapped, so that a search of the log finds the cause."""
    return (
        paint("Not done ", "incomplete") + paint(each) for each in at_most(list(reasons), _MOST_LOCK_LINES)
    )


def _stalled(results: Iterable[Result], paint: Painter) -> Iterator[str]:
    """When an index is down, every package has the same story, and it is told once."""
    titles = grouped(
        (why, phrases.title(each)) for each in results for why in phrases.unfinished_reasons(each)
    )
    lines = [f"{listed(names, 4)}: {reason}" for reason, names in titles.items()]
    return _not_done(lines, paint)


def _notes(results: Iterable[Result], paint: Painter) -> Iterator[str]:
    """Among many findings, a package with notes alone gets no block of its own."""
    names = grouped((finding.rule, result.name) for result in results for finding in result.findings)
    lines = [f"{rule} in {listed(list(dict.fromkeys(names[rule])), 6)}" for rule in sorted(names)]
    return paint.labelled("Notes", [*lines, "--format json has their details"] if lines else [])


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
        lines += _not_done(phrases.unfinished_lines(result), paint)
        if not is_alone:
            is_ambiguous = names[result.name, result.version] > 1
            heading = result.filename if is_ambiguous and result.filename else phrases.title(result)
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
    yield from paint.labelled("Lock", changed + at_most(sorted(lines), _MOST_LOCK_LINES) or ["no change"])


def footer(report: Report, paint: Painter, compact: bool = False) -> Iterator[str]:
    """What was checked and skipped, what the trust rests on, and what to do next."""
    results = report.results
    yield from paint.labelled("Checked", [phrases.checked_line(results)])
    skipped = phrases.skipped_lines(results)
    yield from paint.labelled("Skipped", ["; ".join(skipped)] if compact else skipped)
    left_out = [f"{names}: {reason}" for names, reason in phrases.left_out(report)]
    yield from paint.labelled("Left out", at_most(left_out, _MOST_DEPENDENCY_LINES))
    for label, remark in phrases.remarks(results):
        yield from paint.labelled(label, [remark])
    if report.verdict == "pass":
        yield from paint.labelled("Trust", [phrases.trust_line(results)])
    if len(results) == 1 and results[0].sha256 and report.verdict != "pass":
        yield from paint.labelled("sha256", [results[0].sha256])
    yield from paint.labelled("Target", [report.target] if report.target else [])
    yield from paint.labelled("Policy", [report.policy.source])
    if report.next_command:
        is_approval = report.next_command.startswith("wheelguard approve")
        label = "To accept: " if is_approval else "Next".ljust(len(INDENT))
        yield paint(label, "bold") + paint(report.next_command)


def render(report: Report, *, colour: bool = False) -> str:
    """The report as text, with terminal colours if `colour`."""
    paint, report = Painter(colour), without_repeats(report)
    problems = list(_not_done(report.problems, paint))
    packages = [each for each in report.results if not each.instead_of]
    changes = _changes(packages[0], paint) if len(packages) == 1 else ()
    overview = [*changes, *_lock_changes(report, paint), *footer(report, paint)]
    blocks = [[verdict(report, paint)], *_results(report, paint), problems, overview]
    if sum(map(len, blocks)) > _ONE_SCREEN:
        blocks.append(blocks[0])
    return paragraphs(blocks)
