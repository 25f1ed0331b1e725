"""The differences between two sequences, in time that follows their length.

difflib takes quadratic time or worse on input that a wheel can choose. Here Myers's shortest edit
script is tried first, a range that needs too many edits is split at the items that occur once on
each side, and all work is charged to a budget. What is left when that runs out is reported as
replaced: the answer is then longer than it need be, but still true.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

_STEPS_PER_ITEM = 30
_FREE_STEPS = 5_000
_MOST_ITEMS = 1_000_000
_FEW_EDITS = 150
# The search keeps each of its rounds, so its memory is the square of this.
_MOST_EDITS = 2_000

Match = tuple[int, int]


class Edit(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def _retrace(rounds: list[list[int]], x: int, y: int) -> list[Match]:
    matches: list[Match] = []
    for edits in range(len(rounds), 0, -1):
        before = rounds[edits - 1]
        slot = (x - y + edits) // 2
        inserted = slot == 0 or (slot < edits and before[slot - 1] < before[slot])
        start = before[slot] if inserted else before[slot - 1] + 1
        matches += ((each, each - x + y) for each in range(start, x))
        x, y = (start, start - x + y - 1) if inserted else (start - 1, start - x + y)
    return matches + [(each, each) for each in range(x)]


def _unique_anchors(old: Sequence[int], new: Sequence[int]) -> list[Match]:
    """The longest chain, in order on both sides, of the items that each side has once."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {item: y for y, item in enumerate(new) if new_counts[item] == 1 == old_counts[item]}
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    xs: dict[int, int] = {}
    for x, item in enumerate(old):
        if (y := places.get(item)) is not None:
            length = bisect_left(ends, y)
            ends[length : length + 1] = [y]
            previous[y], xs[y] = ends[length - 1] if length else None, x
    chain: list[Match] = []
    last = ends[-1] if ends else None
    while last is not None:
        chain.append((xs[last], last))
        last = previous[last]
    return chain[::-1]


class _Matcher:
    def __init__(self, old: list[int], new: list[int]) -> None:
        self.old, self.new = old, new
        self.budget = _FREE_STEPS + _STEPS_PER_ITEM * (len(old) + len(new))

    def matches(self) -> list[Match]:
        found: list[Match] = []
        ranges = [Edit(0, len(self.old), 0, len(self.new))]
        while ranges and self.budget > 0:
            x, old_end, y, new_end = ranges.pop()
            old, new = self.old[x:old_end], self.new[y:new_end]
            # No search may spend so much that nothing is left for splitting.
            inner = self._shortest(old, new, _FEW_EDITS, self.budget // 2)
            if inner is None and (inner := _unique_anchors(old, new)):
                self.budget -= len(old) + len(new)
                ranges += (
                    Edit(x + gap.old_start, x + gap.old_end, y + gap.new_start, y + gap.new_end)
                    for gap in _gaps(inner, len(old), len(new))
                    if gap.old_start < gap.old_end and gap.new_start < gap.new_end
                )
            elif not inner:
                inner = self._shortest(old, new, _MOST_EDITS, self.budget // 2)
            found += ((x + across, y + down) for across, down in inner or ())
        return sorted(found)

    def _shortest(self, old: list[int], new: list[int], most_edits: int, steps: int) -> list[Match] | None:
        """Myers's greedy search. Each round holds the furthest x on every diagonal within its reach."""
        width, height = len(old), len(new)
        if abs(width - height) > most_edits:
            return None
        floor = self.budget - steps
        rounds: list[list[int]] = []
        before = [0]
        for edits in range(most_edits + 1):
            reach = []
            for slot in range(edits + 1):
                inserted = slot == 0 or (slot < edits and before[slot - 1] < before[slot])
                x = start = before[slot] if inserted else before[slot - 1] + 1
                y = x + edits - 2 * slot
                while x < width and y < height and old[x] == new[y]:
                    x += 1
                    y += 1
                self.budget -= 1 + x - start
                if x == width and y == height:
                    return _retrace(rounds, x, y)
                if self.budget < floor:
                    return None
                reach.append(x)
            rounds.append(before := reach)
        return None


def _gaps(matches: list[Match], old_length: int, new_length: int) -> list[Edit]:
    gaps = []
    x = y = 0
    for next_x, next_y in [*matches, (old_length, new_length)]:
        if x < next_x or y < next_y:
            gaps.append(Edit(x, next_x, y, next_y))
        x, y = next_x + 1, next_y + 1
    return gaps


def common_ends(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[int, int]:
    """How many items the two share at the start, and then how many at the end."""
    shortest = min(len(old), len(new))
    head = next((n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), shortest)
    backwards = zip(range(shortest - head), reversed(old), reversed(new), strict=False)
    return head, next((n for n, one, other in backwards if one != other), shortest - head)


def find_edits(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Edit]:
    """The edits that turn `old` into `new`, in order."""
    head, tail = common_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) + len(new) > _MOST_ITEMS:
        return [Edit(head, head + len(old), head, head + len(new))]
    # An item that only one side has cannot match, and most real changes are of such items.
    shared = {item: number for number, item in enumerate(set(old).intersection(new))}
    xs = [x for x, item in enumerate(old) if item in shared]
    ys = [y for y, item in enumerate(new) if item in shared]
    matcher = _Matcher([shared[old[x]] for x in xs], [shared[new[y]] for y in ys])
    matches = [(xs[x], ys[y]) for x, y in matcher.matches()]
    return [Edit(*(end + head for end in gap)) for gap in _gaps(matches, len(old), len(new))]


def group_edits(edits: Sequence[Edit], gap: int) -> list[list[Edit]]:
    """Runs of edits with at most `gap` unchanged items between one and the next."""
    groups: list[list[Edit]] = []
    for edit in edits:
        if groups and edit.new_start - groups[-1][-1].new_end <= gap:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups
