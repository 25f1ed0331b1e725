"""The text report of `diff`: one upgrade on one screen, a line for each of many, or the hunks."""

import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wheelguard.errors import UsageError
from wheelguard.model.report import Report
from wheelguard.model.request import StrPaths, as_strings
from wheelguard.report import repository_words
from wheelguard.report.stories import Story, stories_of
from wheelguard.report.style import Painter, at_most, paragraphs
from wheelguard.report.terminal import budget, frame
from wheelguard.report.terminal.budget import Blocks, Brevity
from wheelguard.report.terminal.files import FileList
from wheelguard.report.terminal.hunks import excerpt_block, hunk_blocks
from wheelguard.report.terminal.packages import Packages
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.inert import inert, shorten, visible

_SHELL_WORD = re.compile(r"""(?:[^\s'"\\]|\\.|'[^']*'|"[^"]*")+|\S+""")
_UNQUOTED = re.compile(r"""[^'"\\]*""")
_LEAST_FILE_LINES = 14
_LEAST_BESIDE_AN_EXPOSURE = 9
_MOST_MEANING_LINES = 25
_BRIEF_MEANING_LINES = 6
_MOST_COMMITS = 5


def _is_value(word: str, before: str) -> bool:
    return before.startswith("-") and not word.startswith("-")


def command_lines(label: str, command: str, paint: Painter, width: int) -> list[str]:
    """A command, continued with backslashes so that a POSIX shell still takes it when pasted."""
    if os.name == "nt":
        return [paint(label + command)]
    lines, room = [label.rstrip()], width - len(" \\")
    words = _SHELL_WORD.findall(visible(command))
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        # An option stays with its value: a line that is copied alone must not take the backslash for one.
        needed = len(f" {word} {after}" if _is_value(after, word) else f" {word}")
        if len(lines[-1]) + needed > room and not _is_value(word, before):
            lines[-1] += " \\"
            lines.append(" ")
        lines[-1] += f" {word}"
        while len(lines[-1]) > room and _UNQUOTED.fullmatch(word):
            lines[-1:] = [lines[-1][:room] + "\\", lines[-1][room:]]
    return [paint(line) for line in lines]


def _meaning(upgrade: UpgradeView, paint: Painter, brevity: Brevity) -> Iterator[str]:
    most = _MOST_MEANING_LINES if brevity < Brevity.REQUIREMENTS else _BRIEF_MEANING_LINES
    requires = [*at_most(upgrade.dependency_lines(), most), *upgrade.review.requirement_notes]
    unchanged = ["no change to entry points, Requires-Python, licence or project URLs"]
    yield from paint.labelled("Requires", requires)
    yield from paint.labelled("Metadata", at_most(upgrade.metadata_lines(), most) or unchanged)
    if (match := upgrade.result.repository) and brevity < Brevity.REQUIREMENTS:
        commits = repository_words.commit_lines(match, _MOST_COMMITS)
        yield from paint.labelled("Commits", [shorten(inert(each), paint.room - 3) for each in commits])


def _footer(report: Report, paint: Painter) -> list[str]:
    grounds = frame.footer(replace(report, next_command=None), Painter(paint.colour))
    lines = list(budget.wrapped(grounds, paint.width))
    if report.next_command:
        label = "To accept:" if report.next_command.startswith("wheelguard approve") else "Next:"
        lines += command_lines(label, report.next_command, paint, paint.width)
    return lines


class _Overview:
    """What comes before the footer, in as many lines as there is room for."""

    def __init__(self, report: Report, stories: Sequence[Story], paint: Painter) -> None:
        self._report, self._stories, self._paint = report, stories, paint

    def _top(self, told: Packages) -> Blocks:
        lead = [frame.verdict(self._report, self._paint), *told.summary()]
        return [list(budget.wrapped(lead, self._paint.width)), *told.stories()]

    def findings(self) -> Blocks:
        told = Packages(self._report, self._stories, self._paint, Brevity.NOTHING)
        return [*self._top(told), *told.remarks()]

    def of_many(self, room: int | None) -> Blocks:
        def lay_out(brevity: Brevity) -> Blocks:
            told = Packages(self._report, self._stories, self._paint, brevity)
            return [*self._top(told), *told.others(with_meaning=True)]

        return budget.fullest(lay_out, room)[1] if room else lay_out(Brevity.NOTHING)

    def of_one(self, room: int | None) -> Blocks:
        """The findings and the exposure have first call on the room, then their lines, then the files."""
        (story,), paint = self._stories, self._paint

        def lay_out(brevity: Brevity, shown: frozenset[tuple[str, int]] = frozenset()) -> Blocks:
            told = Packages(self._report, self._stories, paint, brevity, shown)
            return [*self._top(told), *told.remarks(), list(_meaning(story.view, paint, brevity))]

        files = FileList(story.view, paint)
        if room is None:
            *blocks, meaning = lay_out(Brevity.NOTHING)
            return [*blocks, meaning + files.lines(None)]
        wanted, _ = excerpt_block([story], room // 3, paint)
        least = _LEAST_BESIDE_AN_EXPOSURE if story.rows else _LEAST_FILE_LINES
        reserved = min(_LEAST_FILE_LINES, len(files.lines(least)))
        brevity, blocks = budget.fullest(lay_out, room - reserved - len(wanted) - bool(wanted))
        excerpts, shown = excerpt_block([story], room - reserved - budget.height(blocks), paint)
        *blocks, meaning = lay_out(brevity, frozenset(shown))
        left = room - budget.height([*blocks, excerpts, meaning])
        return [*blocks, excerpts, meaning + files.lines(max(least, left))]


def render_diff(
    report: Report, *, colour: bool = False, paths: StrPaths = (), hunks: bool = False, width: int = 120
) -> str:
    """What `wheelguard diff` prints. The report must come from a request with `review=True`.

    `paths` are globs of the files whose hunks replace the overview. `hunks` adds the hunks of every file.
    """
    for result, attachment in zip(report.results, report.attachments, strict=False):
        if result.changes and result.changes.files and not (attachment.review or result.unfinished):
            raise UsageError("This report holds no review of the changes.", "Verify with review=True.")
    paths = as_strings(paths)
    paint, stories = Painter(colour, width), stories_of(report)
    overview, footer = _Overview(report, stories, paint), _footer(report, paint)
    if paths:
        blocks = overview.findings()
    elif len(stories) > 1 or report.lock_changes:
        blocks = overview.of_many(None if hunks else budget.MANY_UPGRADES - len(footer) - 1)
    elif stories and stories[0].result.changes:
        blocks = overview.of_one(None if hunks else budget.ONE_UPGRADE - len(footer) - 1)
    else:
        blocks = overview.findings()
    if paths or hunks:
        blocks += hunk_blocks([story.view for story in stories], paths, paint)
    return paragraphs((*blocks, footer))
