"""The text report of `replay`: one line for each release, then one for each rule."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wheelguard.model.report import Replay, Result
from wheelguard.report import phrases, text
from wheelguard.report.style import Painter, paragraphs
from wheelguard.report.terminal.findings import finding_lines
from wheelguard.report.terminal.frame import footer
from wheelguard.support.inert import shorten
from wheelguard.support.wording import counted, listed

_SUBJECTS_WIDTH = 60


def _releases(results: Sequence[Result]) -> int:
    return len({result.version for result in results})


def _headline(replay: Replay, paint: Painter) -> str:
    results = replay.results
    failed = _releases([result for result in results if result.verdict == "fail"])
    unfinished = _releases([result for result in results if result.verdict == "incomplete"])
    line = f"{results[0].name}: {failed} of {counted(_releases(results), 'release')} would have failed"
    line += f", and {unfinished} could not be checked" if unfinished else ""
    return f"{paint(replay.verdict.upper(), replay.verdict)}  {paint(line)}"


def _subjects(subjects: Sequence[str]) -> str:
    return shorten(listed(subjects, 3), _SUBJECTS_WIDTH)


def _remarks(result: Result) -> list[str]:
    """Each rule that fails the release, with its subjects; the lesser findings as a count."""
    lines = []
    for group in phrases.group_findings(finding for finding in result.findings if finding.blocks):
        subjects = [
            each for each in dict.fromkeys(finding.subject for finding in group) if each != result.name
        ]
        lines.append(f"{group[0].rule}: {_subjects(subjects)}" if subjects else group[0].rule)
    lines += phrases.unfinished_lines(result)
    if lesser := [finding for finding in result.findings if not finding.blocks]:
        lines.append(phrases.tally(lesser))
    return lines


def _table(rows: Sequence[Sequence[str]], role_column: int, paint: Painter) -> Iterator[str]:
    """The first row is the heading. A column that is empty below it is left out."""
    columns = [column for column in range(len(rows[0])) if any(row[column] for row in rows[1:])]
    widths = {column: max(len(row[column]) for row in rows) for column in columns[:-1]}
    for row in rows:
        cells = (
            paint(row[column], "bold" if row is rows[0] else row[column] * (column == role_column))
            + " " * (widths.get(column, 0) - len(row[column]))
            for column in columns
        )
        yield "  ".join(cells).rstrip()


def _by_release(replay: Replay, paint: Painter) -> Iterator[str]:
    rows = [("Release", "Uploaded", "Verdict", "Findings")]
    wheels = Counter(result.version for result in replay.results)
    for result, attachment in zip(replay.results, replay.attachments, strict=True):
        label = result.version if wheels[result.version] == 1 else result.filename
        first, *more = _remarks(result) or [""]
        release = attachment.file.release if attachment.file else None
        uploaded = f"{release.uploaded:%Y-%m-%d}" if release and release.uploaded else ""
        rows.append((label or "", uploaded, result.verdict, first))
        rows += [("", "", "", line) for line in more]
    return _table(rows, 2, paint)


def _by_rule(replay: Replay, paint: Painter) -> Iterator[str]:
    rows = [("Rule", "Level", "Releases", "Findings", "Subjects")]
    rows += [
        (each.rule, each.level, f"{len(each.versions):,}", f"{each.findings:,}", _subjects(each.subjects))
        for each in replay.by_rule
    ]
    return _table(rows, 1, paint) if replay.by_rule else iter(())


def render_replay(replay: Replay, *, colour: bool = False) -> str:
    """What `wheelguard replay` prints: one line for each release, then one for each rule."""
    if not any(result.version for result in replay.results):
        # No release was found, and the ordinary report says why.
        return text.render(replay, colour=colour)
    paint = Painter(colour)
    blocks = [
        [_headline(replay, paint)],
        list(_by_release(replay, paint)),
        list(_by_rule(replay, paint)),
        [*finding_lines(replay.findings, paint), *paint.labelled("Not done", replay.problems)],
        list(footer(replay, paint)),
    ]
    return paragraphs(blocks)
