"""The changed files of one wheel by kind, in as many lines as the screen has left."""

from collections.abc import Iterator, Sequence

from wheelguard.model.changes import FileReview
from wheelguard.report import upgrades
from wheelguard.report.diff_text.columns import labelled
from wheelguard.report.style import Painter
from wheelguard.report.text_findings import INDENT
from wheelguard.report.upgrades import Upgrade
from wheelguard.support.inert import inert
from wheelguard.support.wording import counted

_MOST_FOLDS = 6
_GUTTER = "   "
_LETTERS = {"added": "A", "removed": "D", "modified": "M", "renamed": "R"}
_STATUS_ROLES = {"added": "added", "removed": "removed"}


def remarks(file: FileReview) -> list[str]:
    """What a path and its line counts do not tell."""
    origin = upgrades.renamed_from(file)
    said = [origin and f"{upgrades.status_words(file)}, from {origin}", upgrades.uncompared_summary(file)]
    return [each for each in (*said, *file.cautions) if each]


def _cell_width(file: FileReview) -> int:
    return len(f"M! {inert(upgrades.short_path(file))} {upgrades.line_counts([file])}")


class FileList:
    def __init__(self, upgrade: Upgrade, paint: Painter, width: int) -> None:
        self._upgrade, self._paint, self._width = upgrade, paint, width

    def _mark(self, file: FileReview) -> str:
        return _LETTERS[file.status] + ("!" if self._upgrade.section(file) == "flagged" else " ")

    def _cell(self, file: FileReview, width: int) -> str:
        mark, counts = self._mark(file), upgrades.line_counts([file])
        role = "warning" if "!" in mark else _STATUS_ROLES.get(file.status, "dim")
        path = inert(upgrades.short_path(file)) + " " * (width - _cell_width(file))
        return f"{self._paint(mark, role)} {path} {self._paint(counts, 'dim')}"

    def _rows(self, files: Sequence[FileReview]) -> Iterator[str]:
        """Two columns, then a line each for the files that are too wide or have more to say."""
        plain = [(file, _cell_width(file)) for file in files if not remarks(file)]
        for widest in range(self._width, -1, -1):
            short = [file for file, width in plain if width <= widest]
            sizes = [width + 1 for _, width in plain if width <= widest]
            height = (len(short) + 1) // 2
            widths = max(sizes[:height], default=0), max(sizes[height:], default=0)
            if len(INDENT + _GUTTER) + sum(widths) <= self._width:
                break
        for row in range(height):
            yield INDENT + _GUTTER.join(map(self._cell, short[row::height], widths))
        in_columns = {file.path for file in short}
        for file in (file for file in files if file.path not in in_columns):
            parts = [f"{self._mark(file)} {upgrades.short_path(file)}", upgrades.line_counts([file])]
            text = "  ".join(filter(None, [*parts, "; ".join(remarks(file))]))
            yield from labelled("", [text], self._paint, self._width)

    def _kinds(self, chosen: Sequence[FileReview]) -> list[str]:
        paths, lines = {file.path for file in chosen}, []
        for kind, files in self._upgrade.by_kind():
            shown = [file for file in files if file.path in paths]
            counts = upgrades.line_counts(files)
            heading = f"{kind}: {upgrades.status_counts(files)}{f' ({counts})' if counts else ''}"
            if len(shown) < len(files):
                heading += f"; {len(files) - len(shown):,} not listed"
            lines += [INDENT + self._paint(heading, "bold"), *self._rows(shown)]
        return lines

    def _weight(self, file: FileReview) -> tuple[object, ...]:
        section = self._upgrade.section(file)
        is_native = file.member.kind.startswith("native")
        is_new_code = file.status == "added" and (section == "code" or is_native)
        return section != "flagged", not is_new_code, file.status == "removed", section != "code", -file.added

    def _folds(self, most: int | None) -> list[str]:
        folds = [f"{what}: {reason}" for what, reason in self._upgrade.folds()]
        if most is not None and len(folds) > most:
            folds[most - 1 :] = [f"and others, for {counted(len(folds) - most + 1, 'more reason')}"]
        return list(labelled("Folded", folds, self._paint, self._width))

    def lines(self, room: int | None) -> list[str]:
        """With `room`, the files that matter least are counted but not listed."""
        hint = "; --hunks or --path GLOB shows the lines" * bool(room and self._upgrade.to_read)
        head = list(labelled("Files", [self._upgrade.totals() + hint], self._paint, self._width))
        folds = self._folds(room and _MOST_FOLDS)
        chosen = sorted(self._upgrade.to_read, key=self._weight)[: room and 2 * room]
        while len(body := self._kinds(chosen)) + len(head) + len(folds) > (room or float("inf")) and chosen:
            chosen.pop()
        return [*head, *body, *folds]
