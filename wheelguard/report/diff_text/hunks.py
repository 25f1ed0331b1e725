"""The hunks that `--hunks` and `--path` ask for."""

from collections.abc import Iterator, Sequence

from wheelguard.model.changes import FileReview
from wheelguard.report import summary
from wheelguard.report.hunk_lines import hunk_lines
from wheelguard.report.style import Painter
from wheelguard.report.upgrades import Upgrade, line_counts, renamed_from, short_path, status_words
from wheelguard.support.globs import glob_matches


def _is_named(file: FileReview, pattern: str) -> bool:
    """By a glob, a folder, or a path as printed. With no slash, a pattern may match the name alone."""
    paths = {file.path, short_path(file), file.old.path if file.old else file.path}
    if "/" not in pattern:
        paths.add(file.path.rpartition("/")[2])
    folder = pattern.rstrip("/") + "/"
    return any(path == pattern or path.startswith(folder) or glob_matches(pattern, path) for path in paths)


def _file_block(upgrade: Upgrade, file: FileReview, paint: Painter) -> list[str]:
    origin = renamed_from(file)
    facts = [status_words(file) + (f", from {origin}" if origin else ""), line_counts([file])]
    facts += [*file.cautions, f"folded: {file.folded}" if file.folded else ""]
    lines = hunk_lines(file, upgrade.citations.get(file.path, ()))
    heading = f"{paint(f'=== {file.path}', 'bold')}  {paint('; '.join(filter(None, facts)))}"
    return [heading, *(paint(*line) for line in lines)]


def hunk_blocks(every: Sequence[Upgrade], patterns: Sequence[str], paint: Painter) -> Iterator[list[str]]:
    """A folded file is opened only when a pattern names it."""
    unused = dict.fromkeys(patterns)
    for upgrade in every:
        files = []
        for file in upgrade.files:
            matching = [pattern for pattern in patterns if _is_named(file, pattern)]
            for pattern in matching:
                unused.pop(pattern, None)
            if matching or not (patterns or upgrade.section(file) == "folded"):
                files.append(file)
        if files and len(every) > 1:
            yield [paint(f"====== {summary.title(upgrade.result)}", "bold")]
        yield from (_file_block(upgrade, file, paint) for file in files)
    yield [paint(f"No changed file matches --path {pattern}", "warning") for pattern in unused]
