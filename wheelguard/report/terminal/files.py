"""The changed files of one upgrade as text, in order of risk."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wheelguard.model.changes import FileReview
from wheelguard.report import upgrades
from wheelguard.report.risk import Tier
from wheelguard.report.style import INDENT, Painter
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import inert
from wheelguard.support.wording import counted

_MOST_FOLDS = 6
_MOST_FOLDERS = 3
_FOLDER_DEPTH = 3
# More changed files of one kind than this, in a folder this deep, are a generated tree or a build's output.
_CROWD, _CROWD_DEPTH = 100, 2
_MOST_LISTED: dict[Tier, int | None] = {
    "flagged": 6,
    "exposed": 6,
    "binary": 8,
    "code": None,
    "tests": 0,
    "data": 0,
}
_GUTTER = "   "
_LETTERS = {"added": "A", "removed": "D", "modified": "M", "renamed": "R"}
_STATUS_ROLES = {"added": "added", "removed": "removed"}
_LABELS: dict[Tier, str] = {
    "flagged": "Flagged",
    "exposed": "Exposed",
    "binary": "Binaries",
    "code": "Code",
    "tests": "Tests",
    "data": "Data",
    "folded": "",
}


def _remarks(file: FileReview) -> list[str]:
    """What a path and its line counts do not tell."""
    origin = upgrades.renamed_from(file)
    said = [origin and f"{upgrades.status_words(file)}, from {origin}"]
    if not upgrades.line_counts([file]):
        said.append(upgrades.uncompared_summary(file))
    return [each for each in (*said, file.summary, *file.cautions) if each]


def _cell_width(file: FileReview) -> int:
    return len(f"M {inert(upgrades.short_path(file))} {upgrades.line_counts([file])}")


def _folder(file: FileReview, depth: int) -> str:
    """As `--path` takes it. Empty at the wheel's root."""
    return "".join(f"{name}/" for name in upgrades.short_path(file).split("/")[:-1][:depth])


def _left_out(files: Sequence[FileReview], width: int) -> str:
    """How many files are not listed, and the few folders that hold most of them."""
    counts = upgrades.line_counts(files)
    line, joint = f"{len(files):,} not listed" + f" ({counts})" * bool(counts), ": "
    for depth in range(_FOLDER_DEPTH, 0, -1):
        folders = Counter(_folder(file, depth) for file in files).most_common(_MOST_FOLDERS)
        if 2 * sum(count for _, count in folders) > len(files):
            break
    for folder, count in folders:
        longer = f"{line}{joint}{count:,} in {inert(folder)}"
        if folder and len(longer) <= width:
            line, joint = longer, ", "
    return line


class FileList:
    """As many files as the screen has room for. The rest are counted, by tier and folder."""

    def __init__(self, upgrade: UpgradeView, paint: Painter) -> None:
        self._upgrade, self._paint = upgrade, paint
        self._tiers = grouped((upgrade.tier(file), file) for file in upgrade.to_read)

    def _cell(self, file: FileReview, width: int) -> str:
        mark = self._paint(_LETTERS[file.status], _STATUS_ROLES.get(file.status, "dim"))
        path = inert(upgrades.short_path(file)) + " " * (width - _cell_width(file))
        return f"{mark} {path} {self._paint(upgrades.line_counts([file]), 'dim')}"

    def _rows(self, files: Sequence[FileReview]) -> Iterator[str]:
        """Two columns, then a line each for the files that are too wide or have more to say."""
        plain = [(file, _cell_width(file)) for file in files if not _remarks(file)]
        for widest in range(self._paint.width, -1, -1):
            short = [file for file, width in plain if width <= widest]
            sizes = [width + 1 for _, width in plain if width <= widest]
            height = (len(short) + 1) // 2
            widths = max(sizes[:height], default=0), max(sizes[height:], default=0)
            if len(INDENT + _GUTTER) + sum(widths) <= self._paint.width:
                break
        for row in range(height):
            yield INDENT + _GUTTER.join(map(self._cell, short[row::height], widths))
        in_columns = {file.path for file in short}
        for file in (file for file in files if file.path not in in_columns):
            parts = [f"{_LETTERS[file.status]} {upgrades.short_path(file)}", upgrades.line_counts([file])]
            line = "  ".join(filter(None, [*parts, "; ".join(_remarks(file))]))
            yield from self._paint.labelled("", [line])

    def _tier(self, tier: Tier, chosen: set[str]) -> list[str]:
        files = self._tiers[tier]
        lines = list(self._rows([file for file in files if file.path in chosen]))
        if rest := [file for file in files if file.path not in chosen]:
            lines.append(INDENT + self._paint(_left_out(rest, self._paint.room), "dim"))
        label = self._paint(_LABELS[tier].ljust(len(INDENT)), "warning" if tier == "flagged" else "bold")
        return [label + lines[0].removeprefix(INDENT), *lines[1:]]

    def _body(self, chosen: Sequence[FileReview]) -> list[str]:
        paths = {file.path for file in chosen}
        return [line for tier in self._tiers for line in self._tier(tier, paths)]

    def _claim(self, file: FileReview) -> tuple[object, ...]:
        """Within a tier, Python that lies near the package's root comes first: it is what an import runs."""
        tier, order, is_removed, _ = self._upgrade.rank(file)
        is_new = file.status == "added"
        return (
            tier,
            order,
            is_removed,
            file.member.kind != "python",
            file.path.count("/"),
            not is_new,
            -file.added,
        )

    def _candidates(self, room: int) -> list[FileReview]:
        """The files to list if there is room. Of too many, none of a crowd and few of any one tier."""
        if len(self._upgrade.to_read) <= 2 * room:
            return sorted(self._upgrade.to_read, key=self._claim)
        candidates: list[FileReview] = []
        for tier, files in self._tiers.items():
            crowds = Counter((_folder(file, _CROWD_DEPTH), file.member.kind) for file in files)
            apart = [
                file for file in files if crowds[_folder(file, _CROWD_DEPTH), file.member.kind] <= _CROWD
            ]
            candidates += sorted(apart if tier == "code" and apart else files, key=self._claim)[
                : _MOST_LISTED[tier]
            ]
        return candidates[: 2 * room]

    def _head(self, with_hint: bool) -> list[str]:
        upgrade = self._upgrade
        hint = "; --hunks or --path GLOB shows the lines" * bool(with_hint and upgrade.to_read)
        kinds = "; ".join(f"{kind}: {upgrades.status_counts(files)}" for kind, files in upgrade.by_kind())
        return list(self._paint.labelled("Files", [upgrade.totals() + hint, kinds]))

    def _folds(self, most: int | None) -> list[str]:
        folds = [f"{what}: {reason}" for what, reason in self._upgrade.folds()]
        if most is not None and len(folds) > most:
            folds[most - 1 :] = [f"and others, for {counted(len(folds) - most + 1, 'more reason')}"]
        return list(self._paint.labelled("Folded", folds))

    def lines(self, room: int | None) -> list[str]:
        """With `room`, what needs no reading gives way first, and then the files that matter least."""
        head, to_read = self._head(room is not None), self._upgrade.to_read
        if room is None:
            return [*head, *self._body(to_read), *self._folds(None)]
        folds, chosen = self._folds(_MOST_FOLDS), self._candidates(room)
        if len(chosen) < len(to_read):
            folds = []
        # A search by halves, since each trial counts every file that is left out.
        fits, too_many = 0, len(chosen) + 1
        while too_many - fits > 1:
            trial = too_many - 1 if too_many > len(chosen) else (fits + too_many) // 2
            if len(head) + len(self._body(chosen[:trial])) + len(folds) <= room:
                fits = trial
            else:
                too_many = trial
        return [*head, *self._body(chosen[:fits]), *folds]
