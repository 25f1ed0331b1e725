"""Findings as text: in full, as a group, or in brief."""

from collections.abc import Iterator, Sequence

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.findings import Finding
from wheelguard.report import phrases
from wheelguard.report.style import INDENT, Painter
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import shorten, visible
from wheelguard.support.wording import counted, listed

_IN_FULL = {"error": 10, "warning": 3, "note": 3}
_EXAMPLES = 3
_PLACES = 8
_LONGEST_QUOTE = 160
_SHORTEST_QUOTE = 30
_NAMED_IN_BRIEF = 8


def cut(text: str, width: int = _LONGEST_QUOTE) -> str:
    """A release's text on one line of at most that width."""
    return shorten(visible(text[: width + 1]), width)


def heading(finding: Finding, subject: str, paint: Painter) -> str:
    """The level in the margin, then the rule and the subject."""
    label = phrases.level_label(finding)
    role = "dim" if finding.waived is not None else finding.level
    return f"{paint(label.ljust(len(INDENT) - 2), role)}  {paint(finding.rule, 'bold')}  {paint(subject)}"


def _evidence(finding: Finding, paint: Painter) -> Iterator[str]:
    evidence = finding.evidence
    where = phrases.location(evidence) if evidence.line or evidence.path != finding.subject else ""
    rule = CATALOGUE.rule_of(finding)
    label = "Requires-Dist: " if rule.quotes == "requirement" and where.startswith("METADATA:") else ""
    if rule.cites_baseline:
        yield f"the baseline's {where}  {label}{cut(evidence.expected or '')}"
    elif evidence.expected is not None and not (label and " → " in finding.message):
        yield from [where] * bool(where)
        yield f"expected  {cut(evidence.expected)}"
        yield f"observed  {cut(evidence.observed or 'nothing')}"
    elif where or evidence.observed:
        yield f"{where}  {label}{cut(evidence.observed or '')}".strip()
    places = [each for each in evidence.places if (each.path, each.line) != (evidence.path, evidence.line)]
    # Each step of a chain of calls tells something. Further imports or files only repeat.
    is_repetition = rule.quotes == "requirement" or not any(each.line for each in places)
    most = _EXAMPLES if is_repetition else _PLACES
    for place in places[:most]:
        lead = f"{phrases.location(place)}  "
        room = max(_SHORTEST_QUOTE, paint.room - len(lead)) if paint.width else _LONGEST_QUOTE
        # A RECORD row would only repeat the values above it.
        yield (lead + ("" if rule.quotes == "digest" else cut(place.text, room))).rstrip()
    if len(places) > most:
        yield f"and {counted(len(places) - most, 'more place')}"


def _in_full(finding: Finding, paint: Painter) -> Iterator[str]:
    yield heading(finding, cut(finding.subject), paint)
    yield INDENT + paint(cut(finding.message, 600))
    if finding.level != "note":
        yield from (INDENT + paint(line, "dim") for line in _evidence(finding, paint))


def _as_group(group: Sequence[Finding], paint: Painter) -> Iterator[str]:
    first = group[0]
    yield heading(first, counted(len(group), "finding"), paint)
    if first.level == "note":
        yield INDENT + paint(listed([cut(each.subject, 40) for each in group], 6))
        return
    yield INDENT + paint(f"{cut(first.subject)}: {cut(first.message, 600)}")
    yield from (INDENT + paint(line, "dim") for line in _evidence(first, paint))
    others = listed([cut(each.subject, 60) for each in group[1:]], _EXAMPLES)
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
            yield INDENT + paint(f"Accepted: {cut(phrases.acceptance(last))}")
        elif last_errors.get(last.advice) is group or (
            last.level == "warning" and last.advice not in advised
        ):
            advised.add(last.advice)
            yield INDENT + paint(last.advice)


def brief_lines(findings: Sequence[Finding], paint: Painter) -> Iterator[str]:
    """Findings with no advice and no chain of calls. The message on a requirement says all by itself."""
    for group in phrases.group_findings(findings):
        first = group[0]
        if len(group) > _IN_FULL["warning"]:
            yield heading(first, listed([cut(each.subject, 60) for each in group], _NAMED_IN_BRIEF), paint)
            yield INDENT + paint(f"{cut(first.subject, 60)}: {cut(first.message, 600)}")
        elif CATALOGUE.rule_of(first).quotes == "requirement":
            subjects = grouped((each.message, cut(each.subject, 60)) for each in group)
            yield from (
                heading(first, f"{listed(names)}  {cut(said)}", paint) for said, names in subjects.items()
            )
        else:
            yield from (line for finding in group for line in _in_brief(finding, paint))
        if first.waived is not None:
            yield INDENT + paint(f"Accepted: {cut(phrases.acceptance(first))}")


def _in_brief(finding: Finding, paint: Painter) -> Iterator[str]:
    evidence = finding.evidence
    is_placed = evidence.line and evidence.path == finding.subject
    yield heading(finding, cut(phrases.location(evidence) if is_placed else finding.subject), paint)
    yield INDENT + paint(cut(finding.message, 600))
    if evidence.line and evidence.observed:
        where = "" if is_placed else f"{phrases.location(evidence)}  "
        yield INDENT + paint(cut(where + evidence.observed, paint.room), "dim")
