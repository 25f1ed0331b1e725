"""The text report of `verify`."""

from collections.abc import Iterator

from wheelguard.model.digest import Digest
from wheelguard.model.report import Report
from wheelguard.report import phrases
from wheelguard.report.dependency_lines import brief_dependency_lines
from wheelguard.report.stories import stories_of
from wheelguard.report.style import Painter, at_most, paragraphs
from wheelguard.report.terminal import budget, frame
from wheelguard.report.terminal.budget import Blocks, Brevity
from wheelguard.report.terminal.findings import cut
from wheelguard.report.terminal.packages import Packages
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.inert import shorten
from wheelguard.support.wording import listed

_MOST_BINARIES = 4
_MOST_DEPENDENCY_LINES = 12
_LONGEST_DEPENDENCY_LINE = 1000
# Past this many lines, the verdict at the top has scrolled away.
_ONE_SCREEN = 40


def _changes(upgrade: UpgradeView, paint: Painter) -> Iterator[str]:
    result = upgrade.result
    if result.changes is None:
        return
    lines = brief_dependency_lines(result.changes.dependencies) or ["no change"]
    shown = (shorten(line, _LONGEST_DEPENDENCY_LINE) for line in at_most(lines, _MOST_DEPENDENCY_LINES))
    yield from paint.labelled("Requires", shown)
    files = phrases.file_tally(result.changes.files)
    yield from paint.labelled("Files", [f"{files}; `wheelguard diff` shows them" if files else "no change"])
    binaries = [f"{cut(each.path)} {each.status}" for each in upgrade.binaries()]
    yield from paint.labelled("Binaries", [listed(binaries, _MOST_BINARIES)])


def render(report: Report, *, colour: bool = False) -> str:
    """The report as text, with terminal colours if `colour`."""
    if isinstance(report, Digest):
        from wheelguard.report.terminal import digest

        return digest.render(report, Painter(colour))
    paint, stories = Painter(colour), stories_of(report)
    verdict = frame.verdict(report, paint)
    packages = [each.view for each in stories if not each.result.instead_of]
    changes = _changes(packages[0], paint) if len(packages) == 1 else ()
    overview = [*changes, *frame.footer(report, paint)]

    def lay_out(brevity: Brevity) -> Blocks:
        told = Packages(report, stories, paint, brevity)
        blocks = [[verdict, *told.summary()], *told.stories(), *told.others(), overview]
        return [*blocks, [verdict]] if budget.height(blocks) > _ONE_SCREEN else blocks

    most = budget.ONE_UPGRADE if len(packages) == 1 else budget.MANY_UPGRADES
    return paragraphs(budget.fullest(lay_out, most)[1])
