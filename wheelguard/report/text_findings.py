"""Findings as text: a few in full, and a crowd of one kind as one group."""

from collections.abc import Iterator, Sequence

from wheelguard.model.findings import Finding
from wheelguard.report.style import Painter
from wheelguard.report.summary import group_findings, location
from wheelguard.support.inert import shorten, visible
from wheelguard.support.wording import counted, listed

INDENT = " " * 9
_IN_FULL = {"error": 10, "warning": 3, "note": 3}
_EXAMPLES = 3
_PLACES = 8
_WIDTH = 160


def _cut(text: str, width: int = _WIDTH) -> str:
    return shorten(visible(text[: width + 1]), width)


def _heading(finding: Finding, subject: str, paint: Painter) -> str:
    label = "waived" if finding.waived is not None else finding.level
    role = "dim" if finding.waived is not None else finding.level
    return f"{paint(label.ljust(len(INDENT) - 2), role)}  {paint(finding.rule, 'bold')}  {paint(subject)}"


def _evidence(finding: Finding) -> Iterator[str]:
    evidence = finding.evidence
    where = location(evidence) if evidence.line or evidence.path != finding.subject else ""
    label = (
        "Requires-Dist: " if finding.rule.startswith("dependency-") and where.startswith("METADATA:") else ""
    )
    if finding.rule == "dependency-removed":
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
        yield (
            location(place)
            if finding.rule.startswith("record-")
            else f"{location(place)}  {_cut(place.text)}"
        )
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
    """`advised` collects the advice that was given, so that none is given twice."""
    advised = set() if advised is None else advised
    groups = group_findings(findings)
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
