"""Findings, exposure and profiles in Markdown."""

from collections.abc import Iterator, Sequence

from wheelguard.model.findings import Finding
from wheelguard.model.report import Report
from wheelguard.report import phrases, risk, upgrades
from wheelguard.report.excerpts import around
from wheelguard.report.exposure_words import NOUNS, ExposureRow, exposure_tally, quotation, value_words
from wheelguard.report.finding_evidence import compared_values, quoted_places
from wheelguard.report.markdown.markup import code, fenced, prose, table_row
from wheelguard.report.stories import Story, general_findings, is_about_code
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.inert import shorten
from wheelguard.support.wording import counted, listed

_IN_FULL = {"error": 10, "warning": 5, "note": 1, "waived": 3}
_MOST_PLACES = 8
_MOST_EXPOSED_PLACES = 3
_MOST_OWN_ROWS = 12
_NAMES_IN_A_ROW = 40
_NEARBY_ROWS = 4
_LONGEST_QUOTE = 120


def nearby_lines(upgrade: UpgradeView, path: str | None, line: int | None) -> list[str]:
    """The diff around a line. Empty if the review lacks it."""
    excerpt = around(upgrade.file_at(path), line, _NEARBY_ROWS)
    return [shorten(upgrades.row_line(each)[0], 300) for each in excerpt.rows] if excerpt else []


def _lead(finding: Finding, owner: str) -> str:
    return f"- **{phrases.level_label(finding)}** {code(finding.rule)}{owner}"


def _in_full(finding: Finding, upgrade: UpgradeView | None, owner: str, is_last: bool) -> Iterator[str]:
    yield f"{_lead(finding, owner)}: {code(finding.subject)}. {prose(finding.message)}"
    if finding.level != "note":
        quoted = quoted_places(finding)
        yield from (f"  - {code(where)} {code(text)}".rstrip() for where, text in quoted[:_MOST_PLACES])
        if len(quoted) > _MOST_PLACES:
            yield f"  - and {counted(len(quoted) - _MOST_PLACES, 'more place')}"
        yield from (f"  - {label} {code(value)}" for label, value in compared_values(finding))
    if finding.waived is not None:
        yield f"  - Accepted: {prose(phrases.acceptance(finding))}"
    elif is_last and finding.level != "note":
        yield f"  - To do: {prose(finding.advice)}"
    path, line = finding.evidence.path, finding.evidence.line
    if upgrade and is_about_code(finding) and (lines := nearby_lines(upgrade, path, line)):
        yield fenced("diff", lines, "  ")


def _group(group: Sequence[Finding], upgrade: UpgradeView | None, owner: str) -> str:
    shown = group[: _IN_FULL[phrases.level_label(group[0])]]
    lines = [line for each in shown for line in _in_full(each, upgrade, owner, each is shown[-1])]
    if rest := group[len(shown) :]:
        lines.append(f"  - Likewise: {listed([code(shorten(each.subject, 80)) for each in rest], 10)}")
    return "\n".join(lines)


def finding_items(report: Report, stories: Sequence[Story]) -> dict[str, list[str]]:
    """By level, a list item for each group of findings. Accepted ones go with the notes."""
    groups: list[tuple[list[Finding], UpgradeView | None]] = [
        (group, each.view)
        for each in stories
        for group in phrases.group_findings([*each.errors, *each.warnings, *each.notes])
    ]
    groups += ((group, None) for group in phrases.group_findings(general_findings(report)))
    items: dict[str, list[str]] = {"error": [], "warning": [], "note": []}
    for group, upgrade in sorted(groups, key=lambda each: risk.urgency(each[0][0])):
        owner = f" in {code(upgrade.name)}" if upgrade and len(stories) > 1 else ""
        items.get(phrases.level_label(group[0]), items["note"]).append(_group(group, upgrade, owner))
    return items


def entry_item(story: Story) -> str:
    """A package that enters the lock: why, who newly requires it, and its profile."""
    result, entry = story.result, story.entry
    told = [(entry, entry.message)] if entry else []
    told += ((each.finding, f"{each.words}.") for each in story.pulled_by)
    lines = [f"- {code(result.name)} {code(result.version or '')} {code(story.view.platform)}".rstrip()]
    for finding, words in told:
        accepted = "" if finding.waived is None else f" Accepted: {prose(phrases.acceptance(finding))}"
        lines.append(f"  {_lead(finding, '')}: {prose(words)}{accepted}")
    lines += (f"  - {label}: {prose(text)}" for label, text in story.profile_facts())
    if tally := exposure_tally(result.exposure):
        lines.append(f"  - Reaches: {tally}, named under Exposure")
    if entry and entry.blocks:
        lines.append(f"  - To do: {prose(entry.advice)}")
    return "\n".join(lines)


def exposure_item(story: Story, row: ExposureRow, is_alone: bool) -> str:
    """A row of the exposure's table."""
    exposure, finding = row
    places = [code(phrases.location(each)) for each in exposure.places]
    quote = quotation(exposure, exposure.places[0], _LONGEST_QUOTE) if places else ""
    level = f"**{phrases.level_label(finding)}** {code(finding.rule)}" if finding else ""
    return table_row(
        *([] if is_alone else [code(story.view.name)]),
        f"{NOUNS[exposure.kind]} {code(value_words(exposure))}",
        listed(places, _MOST_EXPOSED_PLACES if finding else 1),
        code(quote),
        level + (f": {prose(phrases.acceptance(finding))}" if finding and finding.waived is not None else ""),
    )


def listed_items(story: Story, same_kind: Sequence[ExposureRow], is_alone: bool) -> Iterator[str]:
    """Rows for what raised no warning. Past a dozen of one kind, many share a row."""
    if len(same_kind) <= _MOST_OWN_ROWS:
        yield from (exposure_item(story, row, is_alone) for row in same_kind)
        return
    yield from (exposure_item(story, row, is_alone) for row in same_kind if row.finding)
    plain = [row.exposure for row in same_kind if not row.finding]
    for start in range(0, len(plain), _NAMES_IN_A_ROW):
        some = plain[start : start + _NAMES_IN_A_ROW]
        paths = dict.fromkeys(place.path for each in some for place in each.places)
        names = ", ".join(code(value_words(each)) for each in some)
        yield table_row(
            *([] if is_alone else [code(story.view.name)]),
            f"{counted(len(some), NOUNS[some[0].kind])}: {names}",
            listed([code(path) for path in paths], _MOST_EXPOSED_PLACES),
            "",
            "",
        )
