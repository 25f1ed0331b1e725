"""Markdown for a pull request's comment or a job's summary."""

from collections.abc import Iterator, Sequence
from itertools import islice

from wheelguard.model.changes import FileReview
from wheelguard.model.digest import Digest, DigestEntry
from wheelguard.model.exposure import EXPOSURE_KINDS
from wheelguard.model.report import Report
from wheelguard.report import digest, phrases, repository_words, upgrades
from wheelguard.report.advisory_words import advisory_name, package_moves
from wheelguard.report.dependency_lines import dependency_groups, scope_text, shift_texts
from wheelguard.report.exposure_words import exposure_summary
from wheelguard.report.markdown.budget import Part, fit, part, size
from wheelguard.report.markdown.findings import (
    entry_item,
    exposure_item,
    finding_items,
    listed_items,
    nearby_lines,
)
from wheelguard.report.markdown.markup import code, fenced, prose, table_head, table_row
from wheelguard.report.risk import TIER_TITLES, Tier
from wheelguard.report.stories import Story, stories_of
from wheelguard.report.upgrades import Line, UpgradeView
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import shorten
from wheelguard.support.wording import listed

_OPEN_ROWS = 30
_MOST_HUNK_LINES = 150
_MOST_COMMITS = 20
# The ranks in the budget of each tier's list of files, and of its hunks.
_FILE_RANKS: dict[Tier, tuple[int, int]] = {
    "flagged": (8, 11),
    "exposed": (8, 14),
    "binary": (9, 15),
    "code": (16, 17),
    "tests": (18, 19),
    "data": (18, 19),
}
_ADVISORY_HEAD = f"### Advisories\n\n{table_head('Package', 'The change', 'Advisory', 'Summary')}"
_CLOSE = "\n</details>"
# GitHub refuses a comment of more than 65,536 characters.
MOST_CHARACTERS = 65_000
_ROOM_FOR_THE_CUT = 600
_LONGEST_COMMAND = 4_000
_SIGNS = {"pass": "✅", "fail": "❌", "incomplete": "⚠️"}


def _finding_parts(report: Report, stories: Sequence[Story]) -> list[Part]:
    """In the order of risk. Notes give way to the changes themselves."""
    items = finding_items(report, stories)
    entering = [entry_item(each) for each in stories if each.entry or each.pulled_by or each.result.profile]
    return [
        part(1, "error group", items["error"], "### Errors\n"),
        part(1, "new package", entering, "### New to the lock\n"),
        part(4, "advisory", list(_advisory_rows(report)), _ADVISORY_HEAD),
        *_exposure_parts(stories),
        part(5, "warning group", items["warning"], "### Warnings\n"),
        part(12, "note group", items["note"], _open("Notes and accepted findings"), _CLOSE),
    ]


def _advisory_rows(report: Report) -> Iterator[str]:
    for name, verb, advisories in package_moves(report.results):
        for each in advisories:
            yield table_row(code(name), verb, code(advisory_name(each)), prose(each.summary))


def _exposure_parts(stories: Sequence[Story]) -> list[Part]:
    """What raised a warning, the lines that it points to, and what is only listed, hosts first."""
    is_alone = len(stories) == 1
    rows = [(story, row) for story in stories for row in story.rows]
    warned = [(story, row) for story, row in rows if row.warns]
    kinds = grouped(((story, row.exposure.kind), row) for story, row in rows if not row.warns)
    table = [exposure_item(story, row, is_alone) for story, row in warned]
    # Two parts of one table, so that a long list of variables gives way to warnings and hunks.
    split = max(len(table), _OPEN_ROWS)
    for story, kind in sorted(kinds, key=lambda key: EXPOSURE_KINDS.index(key[1])):
        table += listed_items(story, kinds[story, kind], is_alone)
        split = max(split, len(table) * (kind == "host"))
    columns = table_head(*["Package"] * (not is_alone), "New", "Where", "Line", "Finding")
    head = f"### Exposure\n\n{columns}"
    excerpts = dict.fromkeys(
        f"\n{code(phrases.location(place))}\n{fenced('diff', lines)}"
        for story, row in warned
        for place in row.exposure.places[:1]
        if (lines := nearby_lines(story.view, place.path, place.line))
    )
    return [
        part(3, "exposure row", table[:split], head),
        part(7, "further exposure row", table[split:], f"{_open('More of the exposure')}\n{columns}", _CLOSE),
        part(6, "excerpt", list(excerpts), "### The lines that it points to"),
    ]


def _open(label: str) -> str:
    return f"<details><summary>{label}</summary>\n"


def _packages(report: Report, every: Sequence[UpgradeView]) -> Iterator[str]:
    moves = {change.name: change for change in report.lock_changes or ()}
    for each in every:
        result, move = each.result, moves.get(each.result.name)
        if move or not each.is_quiet or (result.baseline and not each.is_same):
            old = code(result.baseline.version) if result.baseline else ""
            notes = [upgrades.lock_note(move)] if move and move.change != "upgraded" else []
            said = prose("; ".join([*notes, each.totals()] if each.changed or result.changes else notes))
            name = f"{code(result.name)} {code(each.platform)}" if each.platform else code(result.name)
            yield table_row(name, old, code(result.version or ""), result.verdict, said)
    for move in moves.values():
        if move.change == "removed":
            yield table_row(code(move.name), code(move.old or ""), "", "", prose(upgrades.lock_note(move)))


def _dependencies(upgrade: UpgradeView, alone: bool) -> Iterator[str]:
    owner = "" if alone else f"{code(upgrade.name)}: "
    groups = dependency_groups(upgrade.result.changes.dependencies if upgrade.result.changes else ())
    for group in groups:
        shifts = listed([code(shorten(text, 200)) for text in shift_texts(group)], 30)
        yield f"- {owner}**{group.change}** {prose(scope_text(group))}: {shifts}"
    if alone:
        unchanged = [] if groups else upgrade.dependency_lines()
        yield from (f"- {prose(note)}" for note in (*unchanged, *upgrade.review.requirement_notes))


def _commits(every: Sequence[UpgradeView]) -> Iterator[str]:
    for each in every:
        if match := each.result.repository:
            line = f"- {code(each.name)}: {prose(repository_words.summary(match))}"
            log = [shorten(text, 160) for text in repository_words.commit_lines(match, _MOST_COMMITS)]
            yield f"{line}\n{fenced('text', log, '  ')}" if log else line


def _file_row(file: FileReview) -> str:
    origin = upgrades.renamed_from(file)
    status = upgrades.status_words(file) + (f", from {code(origin)}" if origin else "")
    size = upgrades.line_counts([file]) or code(upgrades.uncompared_summary(file))
    status += f"; {prose(file.summary)}" if file.summary else ""
    cautions = "".join(f"; **{prose(caution)}**" for caution in file.cautions)
    return table_row(code(upgrades.short_path(file)), file.member.kind, status + cautions, size)


def _metadata_lines(file: FileReview) -> Iterator[Line]:
    yield "@@ Changed lines, less the requirements, which are compared by meaning above @@", ""
    for row in (row for hunk in file.hunks for row in hunk.rows):
        if row.sign != " " and not row.text.startswith("Requires-Dist:"):
            yield upgrades.row_line(row)


def _hunks(upgrade: UpgradeView, file: FileReview) -> str:
    if upgrade.dependency_lines() and upgrades.is_metadata(file):
        every_line = _metadata_lines(file)
    else:
        every_line = upgrade.hunk_lines(file)
    lines = [shorten(text, 400) for text, _ in islice(every_line, _MOST_HUNK_LINES)]
    if rest := sum(1 for _ in every_line):
        lines.append(f"! Cut: {rest:,} more lines.")
    return f"\n{code(file.path)}\n{fenced('diff', lines)}"


def _change_parts(report: Report, every: Sequence[UpgradeView]) -> list[Part]:
    alone = len(every) == 1 and not report.lock_changes
    owners = ["" if alone else f"{code(each.name)}: " for each in every]
    named = list(zip(owners, every, strict=True))
    packages = [] if alone else list(_packages(report, every))
    requires = list(dict.fromkeys(line for each in every for line in _dependencies(each, alone)))
    metadata = [f"- {owner}{prose(line)}" for owner, each in named for line in each.metadata_lines()]
    folds = [f"- {owner}{prose(what)}: {prose(why)}" for owner, each in named for what, why in each.folds()]
    # With a review, they are in the lists of files.
    binaries = [
        f"- {owner}{code(file.path)} {file.status}"
        for owner, each in named
        for file in (() if each.changed else each.binaries())
    ]
    is_unlisted = alone and every[0].result.changes and not every[0].to_read
    package_head = f"### Packages\n\n{table_head('Package', 'From', 'To', 'Verdict', 'Changes')}"
    return [
        part(4, "package", packages, package_head),
        part(10, "dependency line", requires, "### Dependencies\n"),
        part(10, "metadata change", metadata, "### Entry points and metadata\n"),
        part(10, "count of files", [every[0].totals()] if is_unlisted else [], "### Files\n"),
        part(9, "binary's name", binaries, "### Changed binaries\n"),
        part(10, "commit range", list(_commits(every)), _open("Commits"), _CLOSE),
        *_file_parts(every),
        part(13, "folded group", folds, _open("Folded: proved to need no reading"), _CLOSE),
    ]


def _file_parts(every: Sequence[UpgradeView]) -> Iterator[Part]:
    """For each tier, the names of its files and then their hunks."""
    tiers = grouped((each.tier(file), (each, file)) for each in every for file in each.to_read)
    columns = table_head("File", "Kind", "Change", "Lines or size")
    for tier, (names_rank, hunks_rank) in _FILE_RANKS.items():
        files, title = tiers.get(tier, []), TIER_TITLES[tier]
        head = f"{_open(f'{title}: {len(files):,}')}\n{columns}"
        yield Part(names_rank, "file name", (_file_row(file) for _, file in files), len(files), head, _CLOSE)
        shown = [pair for pair in files if pair[1].hunks]
        hunks = (_hunks(*pair) for pair in shown)
        yield Part(hunks_rank, "file diff", hunks, len(shown), _open(f"{title}: the hunks"), _CLOSE)


def _news_item(entry: DigestEntry) -> str:
    sign = _SIGNS.get(digest.standing(entry), _SIGNS["incomplete"])
    line = f"- {sign} {code(digest.title(entry))}: {prose(entry.summary)}"
    return f"{line}\n{fenced('sh', [entry.command], '  ')}" if entry.command else line


def _waiting_item(entry: DigestEntry) -> str:
    line = f"- {prose(digest.waiting_line(entry))}"
    is_whole = entry.command and entry.command in (span := code(entry.command))
    return f"{line}. {span}" if is_whole else line


def _digest_parts(report: Report) -> Iterator[Part]:
    """What passes gives way to the findings on what does not."""
    if isinstance(report, Digest):
        red = [_news_item(each) for each in report.news if each.verdict != "pass"]
        green = [_news_item(each) for each in report.news if each.verdict == "pass"]
        yield part(0, "new release", red, "### New, and to be reviewed\n")
        yield part(4, "new release", green, "### New, with no error\n")
        waiting = list(map(_waiting_item, report.waiting))
        yield part(2, "waiting release", waiting, "### Still waiting for a review\n")


def _next_step(report: Report) -> Iterator[str]:
    if report.no_remedy:
        yield prose(report.no_remedy)
    if isinstance(report, Digest) and any(each.command == report.next_command for each in report.news):
        return
    if report.next_command and size(block := fenced("sh", [report.next_command])) <= _LONGEST_COMMAND:
        yield f"Next:\n{block}"
    elif report.next_command:
        yield "The next command is too long for this report. The text and JSON reports have it."


def render(report: Report) -> str:
    stories = stories_of(report)
    exposure = exposure_summary([each.result for each in stories])
    verdict = f"## {_SIGNS[report.verdict]} wheelguard: {report.verdict.upper()}"
    top = [
        verdict,
        prose(phrases.verdict_line(report)),
        exposure and f"Exposure: {exposure}.",
        *_next_step(report),
    ]
    facts = [f"- **{label}**: {prose(text)}" for label, text in phrases.grounds(report)]
    not_done = [f"- Not done: {prose(line)}" for line in phrases.not_done(report)]
    parts = [
        *_digest_parts(report),
        part(2, "unfinished check", not_done, "### Incomplete\n"),
        *_finding_parts(report, stories),
        *_change_parts(report, [each.view for each in stories]),
        part(0, "line on what was checked", facts, "### What was checked\n"),
    ]
    if lost := fit(parts, MOST_CHARACTERS - _ROOM_FOR_THE_CUT - size("\n\n".join(top))):
        top.append(f"> **Cut to fit a comment:** {', '.join(lost)}. The HTML and JSON reports have more.")
    return "\n\n".join(filter(None, [*top, *(each.text() for each in parts)])) + "\n"
