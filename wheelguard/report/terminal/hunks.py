"""Hunks as text: the lines that a report points to, and whole files on request."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelguard.model.changes import FileReview
from wheelguard.report import upgrades
from wheelguard.report.excerpts import Excerpt, around
from wheelguard.report.stories import Story, lines_to_read
from wheelguard.report.style import Painter
from wheelguard.report.terminal.findings import cut
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.globs import glob_matches

_REACH = 3
_NUMBER_WIDTH = 6


class _Block(NamedTuple):
    path: str
    # The lines that the report points to.
    marked: list[int]
    excerpt: Excerpt


def _excerpt_lines(path: str, marked: Sequence[int], excerpt: Excerpt, paint: Painter) -> list[str]:
    """With line numbers, and without the indentation that all rows share."""
    texts = [row.text.expandtabs(4) for row in excerpt.rows]
    margin = min((len(text) - len(text.lstrip(" ")) for text in texts if text.strip(" ")), default=0)
    lines = [paint(cut(f"=== {path}:{marked[0]}  {excerpt.heading}".rstrip(), paint.width), "bold")]
    for row, text in zip(excerpt.rows, texts, strict=True):
        number = f"{row.new or '':>{_NUMBER_WIDTH}}{'>' if row.new in marked else ' '}"
        shown = cut(f"{number} {row.sign}{text[margin:]}".rstrip(), paint.width)
        lines.append(paint(shown, upgrades.row_line(row)[1]))
    return lines


def excerpt_block(
    stories: Sequence[Story], room: int, paint: Painter
) -> tuple[list[str], set[tuple[str, int]]]:
    """The code around each line that the report points to, while there is room, and the lines shown whole."""
    blocks: list[_Block] = []
    for story, path, line in lines_to_read(stories):
        if not (file := story.view.file_at(path)) or not (excerpt := around(file, line, _REACH)):
            continue
        rows = set(map(id, excerpt.rows))
        touched = [each for each in blocks if not rows.isdisjoint(map(id, each.excerpt.rows))]
        holder = next((each for each in touched if any(row.new == line for row in each.excerpt.rows)), None)
        if holder:
            holder.marked.append(line)
            continue
        block = _joined(file, [*touched, _Block(path, [line], excerpt)])
        at = blocks.index(touched[0]) if touched else len(blocks)
        longer = [*blocks[:at], block, *(each for each in blocks[at:] if each not in touched)]
        if sum(len(each.excerpt.rows) + 1 for each in longer) > room:
            break
        blocks = longer
    shown = {
        (each.path, row.new)
        for each in blocks
        for row in each.excerpt.rows
        if len(row.text.strip()) < paint.room
    }
    return [line for each in blocks for line in _excerpt_lines(*each, paint)], shown


def _joined(file: FileReview, blocks: Sequence[_Block]) -> _Block:
    """Blocks that overlap, as one."""
    wanted = {id(row) for each in blocks for row in each.excerpt.rows}
    rows = [row for hunk in file.hunks for row in hunk.rows if id(row) in wanted]
    marked = [line for each in blocks for line in each.marked]
    return _Block(blocks[0].path, marked, blocks[0].excerpt._replace(rows=rows))


def _is_named(file: FileReview, pattern: str) -> bool:
    """By a glob, a folder, or a path as printed. With no slash, a pattern may match the name alone."""
    paths = {file.path, upgrades.short_path(file), file.old.path if file.old else file.path}
    if "/" not in pattern:
        paths.add(file.path.rpartition("/")[2])
    folder = pattern.rstrip("/") + "/"
    return any(path == pattern or path.startswith(folder) or glob_matches(pattern, path) for path in paths)


def _file_block(upgrade: UpgradeView, file: FileReview, paint: Painter) -> list[str]:
    origin = upgrades.renamed_from(file)
    facts = [
        upgrades.status_words(file) + (f", from {origin}" if origin else ""),
        upgrades.line_counts([file]),
    ]
    facts += [file.summary or "", *file.cautions, f"folded: {file.folded}" if file.folded else ""]
    lines = upgrade.hunk_lines(file)
    heading = f"{paint(f'=== {file.path}', 'bold')}  {paint('; '.join(filter(None, facts)))}"
    return [heading, *(paint(*line) for line in lines)]


def hunk_blocks(every: Sequence[UpgradeView], patterns: Sequence[str], paint: Painter) -> Iterator[list[str]]:
    """A folded file is opened only when a pattern names it."""
    for upgrade in every:
        if patterns:
            files = [file for file in upgrade.files if any(_is_named(file, each) for each in patterns)]
        else:
            files = [file for file in upgrade.files if upgrade.tier(file) != "folded"]
        if files and len(every) > 1:
            yield [paint(f"====== {upgrade.title}", "bold")]
        yield from (_file_block(upgrade, file, paint) for file in files)
    files = [file for upgrade in every for file in upgrade.files]
    unused = [each for each in dict.fromkeys(patterns) if not any(_is_named(file, each) for file in files)]
    yield [paint(f"No changed file matches --path {pattern}", "warning") for pattern in unused]
