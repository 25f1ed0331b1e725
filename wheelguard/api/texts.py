"""The texts that `diff` and `replay` print in place of the ordinary text report."""

from wheelguard.errors import UsageError
from wheelguard.model.report import Replay, Report
from wheelguard.model.request import StrPaths, as_strings
from wheelguard.report import diff_text, replay


def render_diff(
    report: Report, *, colour: bool = False, paths: StrPaths = (), hunks: bool = False, width: int = 120
) -> str:
    """What `wheelguard diff` prints. The report must come from a request with `review=True`.

    `paths` are globs of the files whose hunks replace the overview. `hunks` adds the hunks of every file.
    """
    for result, attachment in zip(report.results, report.attachments, strict=False):
        if result.changes and result.changes.files and not (attachment.review or result.unfinished):
            raise UsageError("This report holds no review of the changes.", "Verify with review=True.")
    return diff_text.render(report, colour=colour, paths=as_strings(paths), hunks=hunks, width=width)


def render_replay(report: Replay, *, colour: bool = False) -> str:
    """What `wheelguard replay` prints: one line for each release, then one for each rule."""
    return replay.render(report, colour=colour)
