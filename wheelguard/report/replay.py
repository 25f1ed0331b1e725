"""The text report of `replay`: one line for each release or commit, then one for each rule."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from wheelguard.model.findings import Finding
from wheelguard.model.report import Replay, ReplayedCommit
from wheelguard.report import phrases, text
from wheelguard.report.style import Painter, at_most, paragraphs
from wheelguard.report.terminal.findings import finding_lines
from wheelguard.report.terminal.frame import footer
from wheelguard.support.inert import shorten
from wheelguard.support.wording import counted, listed

_SUBJECTS_WIDTH = 60


def _headline(replay: Replay, paint: Painter) -> str:
    if replay.commits:
        name, unit = listed(replay.commits[-1].locks), "change"
        verdicts: set[tuple[str | None, str]] = {(each.commit, each.verdict) for each in replay.commits}
    else:
        name, unit = replay.results[0].name, "release"
        verdicts = {(each.version, each.verdict) for each in replay.results}
    counts, total = Counter(verdict for _, verdict in verdicts), len({which for which, _ in verdicts})
    line, unfinished = (
        f"{name}: {counts['fail']} of {counted(total, unit)} would have failed",
        counts["incomplete"],
    )
    line += f", and {unfinished} could not be checked" if unfinished else ""
    return f"{paint(replay.verdict.upper(), replay.verdict)}  {paint(line)}"


def _subjects(subjects: Sequence[str]) -> str:
    return shorten(listed(subjects, 3), _SUBJECTS_WIDTH)


def _remarks(findings: Sequence[Finding], unfinished: Iterable[str], name: str = "") -> list[str]:
    """Each rule that fails, with its subjects other than `name`; the lesser findings as a count."""
    lines = []
    for group in phrases.group_findings(finding for finding in findings if finding.blocks):
        subjects = [each for each in dict.fromkeys(finding.subject for finding in group) if each != name]
        lines.append(f"{group[0].rule}: {_subjects(subjects)}" if subjects else group[0].rule)
    lines += unfinished
    if lesser := [finding for finding in findings if not finding.blocks]:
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
        first, *more = _remarks(result.findings, phrases.unfinished_lines(result), result.name) or [""]
        release = attachment.file.release if attachment.file else None
        uploaded = f"{release.uploaded:%Y-%m-%d}" if release and release.uploaded else ""
        rows.append((label or "", uploaded, result.verdict, first))
        rows += [("", "", "", line) for line in more]
    return _table(rows, 2, paint)


def _by_commit(replay: Replay, commits: Sequence[ReplayedCommit], paint: Painter) -> Iterator[str]:
    rows = [("Commit", "Date", "Changed", "Verdict", "Findings")]
    for commit in commits:
        results = [replay.results[position] for position in commit.results]
        findings = [replace(each, subject=result.name) for result in results for each in result.findings]
        why = dict.fromkeys(line for result in results for line in phrases.unfinished_reasons(result))
        first, *more = _remarks([*findings, *commit.findings], at_most([*commit.problems, *why], 3)) or [""]
        changed = counted(len(commit.lock_changes), "package")
        rows.append((commit.commit[:10], f"{commit.date:%Y-%m-%d}", changed, commit.verdict, first))
        rows += [("", "", "", "", line) for line in more]
    return _table(rows, 3, paint)


def _by_rule(replay: Replay, paint: Painter) -> Iterator[str]:
    rows = [("Rule", "Level", "Commits" if replay.commits else "Releases", "Findings", "Subjects")]
    rows += [
        (each.rule, each.level, f"{len(each.versions):,}", f"{each.findings:,}", _subjects(each.subjects))
        for each in replay.by_rule
    ]
    return _table(rows, 1, paint) if replay.by_rule else iter(())


def render_replay(replay: Replay, *, colour: bool = False) -> str:
    """What `wheelguard replay` prints: one line for each release or commit, then one for each rule."""
    if not (replay.commits or any(result.version for result in replay.results)):
        # No release was found, and the ordinary report says why.
        return text.render(replay, colour=colour)
    paint = Painter(colour)
    blocks = [
        [_headline(replay, paint)],
        list(_by_commit(replay, replay.commits, paint) if replay.commits else _by_release(replay, paint)),
        list(_by_rule(replay, paint)),
        []
        if replay.commits
        else [*finding_lines(replay.findings, paint), *paint.labelled("Not done", replay.problems)],
        list(footer(replay, paint)),
    ]
    return paragraphs(blocks)
