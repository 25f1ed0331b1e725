"""The files of each package as data for the page's script, within the page's budget."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from wheelguard.compare.review.hunks import context_text, split_lines
from wheelguard.model.changes import FileReview, Hunk, Row
from wheelguard.model.release import Kind
from wheelguard.report import upgrades
from wheelguard.report.html.anchors import Anchors
from wheelguard.report.html.pointers import PointedRows, Pointer, Spot, pointers_by_path, with_pointed_lines
from wheelguard.report.risk import TIER_TITLES, TIERS, Tier
from wheelguard.report.stories import Story
from wheelguard.report.upgrades import UpgradeView
from wheelguard.support.inert import shorten, visible
from wheelguard.support.wording import counted

MOST_FILES_PER_PACKAGE = 3_000
# Characters of hunks in one page. Whole files, kept for more context, get a share of what is left.
HUNK_BUDGET = 16 << 20
_LEAST_SOURCE_BUDGET, _MOST_SOURCE_BUDGET = 1 << 20, 4 << 20
_ROW_OVERHEAD = 20
_SMALL_CHANGE = 1_000
_MOST_POINTERS = 200
_MOST_TAGS = 3
_LONGEST_REMARK = 600
# Hiding fewer rows than this behind a button would save the reader nothing.
_LEAST_ROWS_HIDDEN = 25

Json = dict[str, object]


def kind_group(kind: Kind) -> str:
    """The choice of the filter by kind that a file falls under."""
    return "native" if kind.startswith("native-") else kind


def _cost(hunks: Iterable[Hunk]) -> int:
    return sum(len(row.text) + _ROW_OVERHEAD for hunk in hunks for row in hunk.rows)


def _row_count(hunks: Iterable[Hunk]) -> int:
    return sum(len(hunk.rows) for hunk in hunks)


def _hunk_data(hunks: Iterable[Hunk]) -> list[Json]:
    return [{"heading": hunk.heading, "rows": hunk.rows} for hunk in hunks]


class _Card:
    """One file on the page. With no review of it, the lines that are quoted are all that there is."""

    def __init__(self, path: str, file: FileReview | None, tier: Tier, pointers: Sequence[Pointer]) -> None:
        self.path, self.file, self.tier, self.pointers = path, file, tier, pointers[:_MOST_POINTERS]
        spots = [each.spot for each in (self.pointers if file and file.view else pointers)]
        if file:
            self.hunks = with_pointed_lines(file, spots)
        else:
            texts = {each.place.line: each.place.text for each in spots if each.place.line}
            self.hunks = [
                Hunk("", (Row(" ", 0, n, context_text(text)),)) for n, text in sorted(texts.items())
            ]
        self.rows = PointedRows(self.hunks if spots else (), spots, is_view=bool(file and file.view))
        self.excerpts = self.rows.excerpts()
        self.cost = _cost(self.hunks)
        self.is_whole = self.has_source = False

    def claim(self) -> tuple[bool, bool, int, int]:
        """A sort key for the budget. A change of a few lines costs too little to be worth cutting.

        What was removed cannot run, so it waits with what is folded.
        """
        is_urgent = self.tier in ("flagged", "exposed") or self.cost <= _SMALL_CHANGE
        is_gone = self.file is not None and self.file.status == "removed" and not self.pointers
        return not is_urgent, is_gone or self.tier == "folded", TIERS.index(self.tier), self.cost

    def anchor(self, spot: Spot) -> str:
        return self.rows.anchor(spot) if self.is_whole or self.excerpts else ""

    def _remark(self, pointer: Pointer) -> Json:
        spot = pointer.spot
        anchor = self.anchor(spot)
        # The row of a long line is shortened, perhaps before what matters.
        is_hidden = not anchor or (self.file and self.file.cut and spot.needle not in self.rows.text(spot))
        return {
            "anchor": anchor,
            "level": pointer.level,
            "title": pointer.title,
            "text": visible(shorten(pointer.text, _LONGEST_REMARK)),
            "quote": visible(shorten(spot.place.text, _LONGEST_REMARK)) if is_hidden else "",
            "target": pointer.target,
        }

    def _review_data(self, file: FileReview) -> Json:
        source = file.source if self.has_source else None
        lost = "its other lines" if self.excerpts else "its lines"
        return {
            "status": file.status,
            "kind": kind_group(file.member.kind),
            "to_read": file.status != "cited" and not file.folded,
            "added": file.added,
            "removed": file.removed,
            "cautions": file.cautions,
            "folded": visible(file.folded or ""),
            "summary": visible(file.summary or ""),
            "view": visible(file.view or ""),
            "renamed_from": visible(upgrades.renamed_from(file) or ""),
            "sides": [(label, *upgrades.member_facts(member)) for label, member in upgrades.sides(file)],
            "note": _note(file),
            "cut": file.cut if self.is_whole else f"{lost}, to keep this page small",
            "source": source and list(map(context_text, split_lines(source))),
        }

    def data(self, name: str) -> Json:
        """What is empty or false is left out, since the script reads an absent key in the same way."""
        hunks = self.hunks if self.is_whole else self.excerpts
        # A caution is about lines that no pointer marks.
        may_excerpt = self.file is not None and not self.file.cautions and self.excerpts
        hides_enough = _row_count(hunks) - _row_count(self.excerpts) >= _LEAST_ROWS_HIDDEN
        quoted: Json = {
            "status": "cited",
            "kind": "python" if self.path.endswith(".py") else "text",
            "note": "These lines are as the report quotes them.",
        }
        optional = (self._review_data(self.file) if self.file else quoted) | {
            "tags": list(dict.fromkeys((each.level, each.title) for each in self.pointers))[:_MOST_TAGS],
            "excerpts": _hunk_data(self.excerpts) if may_excerpt and hides_enough else None,
        }
        return {key: value for key, value in optional.items() if value} | {
            "id": name,
            "path": visible(self.path),
            "section": self.tier,
            "remarks": list(map(self._remark, self.pointers)),
            "hunks": _hunk_data(hunks),
        }


def _note(file: FileReview) -> str | None:
    if file.status == "cited":
        return "Shown because the report points to it."
    if file.same_bytes:
        return None if file.folded or file.summary else "The bytes are the same."
    return "The file is empty." if file.compared and not file.member.size and not file.hunks else None


def _cards(story: Story, anchors: Anchors) -> dict[str, _Card]:
    upgrade, pointers = story.view, pointers_by_path(story, anchors)
    reviewed = {file.path for file in upgrade.files}
    cards = [
        _Card(path, None, "exposed" if path in upgrade.exposed else "flagged", found)
        for path, found in pointers.items()
        if (path not in reviewed if path in upgrade.exposed else upgrade.quotes(path))
        and any(each.spot.place.line for each in found)
    ][:MOST_FILES_PER_PACKAGE]
    for file in upgrade.files[:MOST_FILES_PER_PACKAGE]:
        cards.append(_Card(file.path, file, upgrade.tier(file), pointers.get(file.path, ())))
    return {card.path: card for card in sorted(cards, key=lambda card: TIERS.index(card.tier))}


def _spend_budget(cards: Sequence[_Card]) -> None:
    """First the lines that are pointed to, then all hunks, then whole files, each in the order of risk."""
    left = HUNK_BUDGET
    for card in cards:
        if _cost(card.excerpts) > left:
            card.excerpts = []
        left -= _cost(card.excerpts)
    for card in cards:
        price = card.cost - _cost(card.excerpts)
        card.is_whole = price <= left
        left -= price * card.is_whole
    left = min(max(left, _LEAST_SOURCE_BUDGET), _MOST_SOURCE_BUDGET)
    for card in cards:
        if card.is_whole and card.file and card.file.source and len(card.file.source) <= left:
            card.has_source = True
            left -= len(card.file.source)


def _unlisted(upgrade: UpgradeView) -> int:
    return max(0, len(upgrade.files) - MOST_FILES_PER_PACKAGE)


class Payload:
    """Decides what the page holds of each file, and so where a link to a place can lead."""

    def __init__(self, stories: Sequence[Story], anchors: Anchors) -> None:
        self._every, self._anchors = [each.view for each in stories], anchors
        self._cards = {id(each.view): _cards(each, anchors) for each in stories}
        self._all = sorted(
            (card for cards in self._cards.values() for card in cards.values()), key=_Card.claim
        )
        _spend_budget(self._all)

    def link(self, upgrade: UpgradeView, spot: Spot) -> str | None:
        """The address of the spot's row, or else of its file. None if the page lacks the file."""
        if (card := self._cards[id(upgrade)].get(spot.path)) is None:
            return None
        return ":".join(filter(None, (self._anchors.file(upgrade, spot.path), card.anchor(spot))))

    def cuts(self) -> Iterator[str]:
        """What the page leaves out."""
        if unlisted := sum(map(_unlisted, self._every)):
            yield f"{counted(unlisted, 'file')} past the first {MOST_FILES_PER_PACKAGE:,} of a package"
        if unshown := sum(not card.is_whole for card in self._all):
            yield f"the lines of {counted(unshown, 'file')}, to keep the page small"
        files = (card.file for card in self._all if card.file and card.is_whole)
        if shortened := sum(bool(file.cut and not file.folded) for file in files):
            yield f"parts of {counted(shortened, 'very large or minified file')}, each marked"

    def _package(self, upgrade: UpgradeView) -> Json:
        result = upgrade.result
        both = f"{result.baseline and result.baseline.sha256} {result.sha256}"
        cards = self._cards[id(upgrade)]
        return {
            "id": self._anchors.package(upgrade),
            "name": visible(result.name),
            "key": hashlib.sha256(both.encode()).hexdigest(),
            "to_read": len(upgrade.to_read),
            "unlisted": _unlisted(upgrade),
            "files": [card.data(self._anchors.file(upgrade, path)) for path, card in cards.items()],
        }

    def data(self) -> Json:
        return {"sections": TIER_TITLES, "packages": list(map(self._package, self._every))}
