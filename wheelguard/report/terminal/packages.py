"""The packages of a report as text: a block for each with a story, and a line for each other that changed."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from wheelguard.checks.dependency.requirements import CHANGED
from wheelguard.model.findings import Finding
from wheelguard.model.report import Report
from wheelguard.report import phrases, upgrades
from wheelguard.report.advisory_words import move_lines
from wheelguard.report.exposure_words import exposure_phrases
from wheelguard.report.stories import Story, general_findings, is_about_code, lines_to_read
from wheelguard.report.style import INDENT, Painter, at_most, packed
from wheelguard.report.terminal import frame
from wheelguard.report.terminal.budget import Blocks, Brevity, wrapped
from wheelguard.report.terminal.exposure import ExposureText
from wheelguard.report.terminal.findings import brief_lines, cut, finding_lines, heading
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import inert, shorten
from wheelguard.support.wording import counted, listed

_FEW_FINDINGS = 6
_MOST_LINES_PER_PACKAGE = 8
_MOST_LOCK_LINES = 30
_MOST_ADVISORIES = 8
_MOST_HUNK_HINTS = 6
_MOST_QUIET_NAMES = 200
_TITLE_WIDTH = 50


class Packages:
    """One layout of a report's packages. Advice is given once in it."""

    def __init__(
        self,
        report: Report,
        stories: Sequence[Story],
        paint: Painter,
        brevity: Brevity,
        shown: Collection[tuple[str, int]] = (),
    ) -> None:
        """`shown` holds the lines that the report shows in a hunk."""
        self._report, self._stories, self._paint, self._brevity = report, stories, paint, brevity
        self._shown, self._advised = shown, set[str]()
        self._is_alone = len(stories) == 1
        if self._is_alone:
            self._brevity = min(brevity, Brevity.LISTED)
        self._standing = [] if self._is_alone else [each for each in stories if each.is_old_news]
        stories = self._stories = [each for each in stories if self._is_alone or not each.is_old_news]
        is_few = sum(len(each.result.findings) for each in stories) <= _FEW_FINDINGS
        self._tells_notes = brevity < Brevity.NOTES and (self._is_alone or is_few)
        self._told = [each for each in stories if self._has_a_block(each)]
        self._untold = [each for each in stories if not self._has_a_block(each)]

    def _has_a_block(self, story: Story) -> bool:
        return self._is_alone or story.is_notable or bool(self._tells_notes and story.notes)

    def _tells(self, story: Story, note: Finding) -> bool:
        """One package's changed requirements have lines of their own."""
        return self._tells_notes and not (
            self._is_alone and story.result.changes and note.rule == CHANGED.name
        )

    def _block(self, lines: Iterable[str]) -> list[str]:
        return list(wrapped(lines, self._paint.width))

    def summary(self) -> Iterator[str]:
        """What stands right below the verdict."""
        changes = self._report.lock_changes
        if changes is not None:
            kinds = Counter(each.change for each in changes).most_common()
            tally = ", ".join(f"{count:,} {kind}" for kind, count in kinds)
            moves = [
                f"{each.name} {each.new or each.old or ''}: {upgrades.lock_note(each)}"
                for each in changes
                if each.change not in ("upgraded", "added")
            ]
            yield from self._paint.labelled("Lock", [tally or "no change", *at_most(moves, _MOST_LOCK_LINES)])
        said = exposure_phrases([each.result for each in self._stories])
        yield from self._paint.labelled("Exposure", packed(said, self._paint.room))
        most = _MOST_ADVISORIES if self._brevity < Brevity.WARNINGS else 2
        moves = packed(move_lines(self._report.results, most), self._paint.room)
        yield from self._paint.labelled("Advisory", at_most(moves, _MOST_ADVISORIES))

    def stories(self) -> Blocks:
        """Findings on the run as a whole follow those on packages."""
        blocks = [self._block(self._story(each)) for each in self._told]
        general = general_findings(self._report)
        errors = finding_lines([each for each in general if each.blocks], self._paint, self._advised)
        return [*blocks, self._block([*errors, *self._lesser([each for each in general if not each.blocks])])]

    def _story(self, story: Story) -> Iterator[str]:
        paint = self._paint
        if not self._is_alone:
            yield self._title(story)
        yield from self._entry(story)
        yield from finding_lines(story.errors, paint, self._advised)
        if facts := story.profile_facts():
            told = (text if label == "History" else f"{label.lower()} {text}" for label, text in facts)
            yield from paint.labelled("Profile", packed(told, paint.room))
        cited = (each.evidence for each in (*story.errors, *story.warnings) if each.evidence.observed)
        shown = {*self._shown, *((each.path, each.line) for each in cited if each.line)}
        yield from ExposureText(paint, self._brevity, shown, self._advised).lines(story.rows)
        yield from self._lesser(story.warnings)
        yield from finding_lines(
            [each for each in story.notes if self._tells(story, each)], paint, self._advised
        )
        yield from self._hunk_hint(story)

    def _title(self, story: Story) -> str:
        paint, result = self._paint, story.result
        beside = _changed(story) if result.changes else ""
        beside = phrases.location(story.entry.evidence) if story.entry else beside
        title = f"{paint(story.view.title, 'bold')}  {paint(result.verdict, result.verdict)}"
        room = len(INDENT) + paint.room - len(f"{story.view.title}  {result.verdict}  ")
        return f"{title}  {paint(cut(beside, room), 'dim')}" if beside and room > 0 else title

    def _entry(self, story: Story) -> Iterator[str]:
        """That the package enters the lock, and each release that newly requires it."""
        paint, entry = self._paint, story.entry
        if entry:
            yield heading(entry, cut(entry.message, 600), paint)
        for pull in story.pulled_by:
            yield heading(pull.finding, cut(f"{pull.finding.subject}: {pull.words}", 600), paint)
        reasons = {
            phrases.acceptance(each) for each in (entry, *(pull.finding for pull in story.pulled_by)) if each
        }
        yield from (INDENT + paint(f"Accepted: {cut(each)}") for each in sorted(filter(None, reasons)))
        if entry and entry.blocks and entry.advice not in self._advised:
            self._advised.add(entry.advice)
            yield INDENT + paint(entry.advice)

    def _lesser(self, findings: Sequence[Finding]) -> Iterator[str]:
        if self._brevity >= Brevity.WARNINGS:
            return brief_lines(findings, self._paint)
        return finding_lines(findings, self._paint, self._advised)

    def _hunk_hint(self, story: Story) -> Iterator[str]:
        """The options that show the lines which the report itself has no room for."""
        is_wanted = self._paint.width and (story.errors or self._brevity < Brevity.WARNINGS)
        unseen = (path for _, path, line in lines_to_read([story]) if (path, line) not in self._shown)
        options = [f"--path={shlex.quote(path)}" for path in dict.fromkeys(unseen)] if is_wanted else []
        return self._paint.labelled("Hunks", [" ".join(options[:_MOST_HUNK_HINTS])])

    def remarks(self) -> Blocks:
        """The notes that no block told, and what was not done."""
        stalled = grouped(
            (why, phrases.title(each.result))
            for each in self._stories
            for why in phrases.unfinished_lines(each.result)
        )
        # When an index is down, every package has the same story, and it is told once.
        reasons = [
            why if self._is_alone else f"{listed(list(dict.fromkeys(names)), 4)}: {why}"
            for why, names in stalled.items()
        ]
        not_done = frame.not_done([*reasons, *self._report.problems], self._paint)
        return [self._block(not_done), [*self._notes(), *self._as_before()]]

    def _as_before(self) -> Iterator[str]:
        """A change is not told again and again what it left as it was."""
        names = grouped(
            (each.rule, story.result.name) for story in self._standing for each in story.result.findings
        )
        said = [f"{rule} in {listed(list(dict.fromkeys(names[rule])), 6)}" for rule in sorted(names)]
        return self._paint.labelled("Standing", packed(said, self._paint.room))

    def _notes(self) -> Iterator[str]:
        """By rule, what the code newly does first."""
        notes = [
            (story.result.name, each)
            for story in self._stories
            for each in story.notes
            if not self._tells(story, each)
        ]
        notes.sort(key=lambda pair: (not is_about_code(pair[1]), pair[1].rule))
        names = grouped(
            (each.rule, cut(each.subject, 100) if self._is_alone else name) for name, each in notes
        )
        is_brief = self._brevity >= Brevity.REQUIREMENTS
        joint = ": " if self._is_alone else " in "
        lines = [
            rule + joint + listed(list(dict.fromkeys(names[rule])), 3 if is_brief else 6) for rule in names
        ]
        return self._paint.labelled("Notes", ["; ".join(lines)] if is_brief else lines)

    def others(self, with_meaning: bool = False) -> Blocks:
        """The remarks, and among many packages those that changed and have no block."""
        remarks = self.remarks()
        if self._is_alone:
            return remarks
        meaning = self._meaning() if with_meaning else []
        return [remarks[0], self._block(self._quiet()), [*remarks[1], *meaning]]

    def _meaning(self) -> list[str]:
        if self._brevity >= Brevity.REQUIREMENTS:
            return []
        views = sorted(
            (each.view for each in self._stories if each.result.changes), key=lambda each: each.title
        )
        requires = [(each, each.dependency_lines()) for each in views]
        requires = [(each, lines) for each, lines in requires if lines != ["no change"]]
        return [
            *self._paint.labelled("Requires", _by_package(requires)),
            *self._paint.labelled("Metadata", _by_package([(each, each.metadata_lines()) for each in views])),
        ]

    def _quiet(self) -> Iterator[str]:
        moved = {each.name for each in self._report.lock_changes or ()}
        quiet = [
            each
            for each in self._untold
            if (each.result.changes or each.result.name in moved)
            and not (each.view.is_same or each.result.unfinished)
        ]
        quiet.sort(key=lambda each: (_is_plain(each), not _cares(each), each.view.title))
        if not quiet:
            return
        hint = "; --hunks or --path GLOB shows the lines" if self._paint.width else ""
        count = counted(len(quiet), "more package" if self._told else "package")
        yield from self._paint.labelled("Changed", [f"{count}, with no warning and no new exposure{hint}"])
        rows = [each for each in quiet if self._brevity < Brevity.QUIET or not _is_plain(each)]
        width = min(_TITLE_WIDTH, max((len(phrases.title(each.result)) for each in rows), default=0))
        yield from (self._row(each, width) for each in rows)
        names = [_in_passing(each) for each in quiet[len(rows) :]]
        yield from self._paint.labelled("", [listed(names, _MOST_QUIET_NAMES)])

    def _row(self, story: Story, width: int) -> str:
        paint, result = self._paint, story.result
        title = shorten(inert(phrases.title(result)), width).ljust(width)
        verdict = "" if result.verdict == "pass" else result.verdict
        platform = paint(f"  {story.view.platform}", "dim") if story.view.platform else ""
        return f"{paint(verdict[:8].ljust(len(INDENT)), verdict)}{title}  {paint(_changed(story))}{platform}"


def _is_plain(story: Story) -> bool:
    """Whether its name among others says enough."""
    return story.result.verdict == "pass" and story.result.changes is not None


def _cares(story: Story) -> list[str]:
    """What a count of files does not tell."""
    view = story.view
    tiers = grouped((view.tier(file), file) for file in view.to_read)
    cautions = sorted({each for file in tiers.get("flagged", ()) for each in file.cautions})
    binaries = [counted(count, "binary", "binaries")] if (count := len(view.binaries())) else []
    fields = {each.field for each in story.result.changes.metadata} if story.result.changes else set()
    entry_points = ["entry points"] if any(each.startswith("entry point") for each in fields) else []
    pulls = [f"pulls in {listed([each.subject for each in story.pulls], 3)}"] if story.pulls else []
    return [*pulls, *cautions[:2], *binaries, *entry_points]


def _in_passing(story: Story) -> str:
    cares = ", ".join(_cares(story))
    return f"{story.result.name} {story.result.version}" + f" ({cares})" * bool(cares)


def _changed(story: Story) -> str:
    view = story.view
    if view.changed:
        files = f"{len(view.to_read):,} to read {upgrades.line_counts(view.to_read)}".rstrip()
    else:
        files = view.totals() if story.result.changes else "not compared"
    return "; ".join([files, *_cares(story)])


def _by_package(changed: Sequence[tuple[UpgradeView, list[str]]]) -> Iterator[str]:
    """Several files of a release mostly say the same, which is told once."""
    for name, lines in dict.fromkeys((upgrade.result.name, tuple(lines)) for upgrade, lines in changed):
        yield from (f"{name}: {line}" for line in lines[:_MOST_LINES_PER_PACKAGE])
        if len(lines) > _MOST_LINES_PER_PACKAGE:
            yield f"{name}: and {counted(len(lines) - _MOST_LINES_PER_PACKAGE, 'more change')}"
