import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wheelguard.compare.review import edits
from wheelguard.compare.review.edits import find_edits


def applied(old, new, found):
    result, done = [], 0
    for edit in found:
        assert edit.old_start >= done
        result += [*old[done : edit.old_start], *new[edit.new_start : edit.new_end]]
        done = edit.old_end
    return result + old[done:]


def size(found):
    return sum(edit.old_end - edit.old_start + edit.new_end - edit.new_start for edit in found)


def longest_common(old, new):
    row = [0] * (len(new) + 1)
    for item in old:
        above, row = row, [0]
        for y, other in enumerate(new):
            row.append(above[y] + 1 if item == other else max(above[y + 1], row[y]))
    return row[-1]


@settings(max_examples=400)
@given(*[st.lists(st.integers(0, 5), max_size=30)] * 2)
def test_small_inputs_get_the_shortest_edit(old, new):
    found = find_edits(old, new)
    assert applied(old, new, found) == new
    assert size(found) == len(old) + len(new) - 2 * longest_common(old, new)


def scattered(length, alphabet, changes):
    chance = random.Random(1)
    old = [chance.randrange(alphabet) for _ in range(length)]
    new = list(old)
    for _ in range(changes):
        new.insert(chance.randrange(length), new.pop(chance.randrange(length)))
    return old, new


@pytest.mark.parametrize(("alphabet", "changes"), [(10**9, 2000), (20, 300), (4, 50)])
def test_large_inputs_stay_close_to_the_shortest_edit(alphabet, changes):
    old, new = scattered(20_000, alphabet, changes)
    found = find_edits(old, new)
    assert applied(old, new, found) == new
    assert size(found) <= 2.2 * changes


HARD = {
    "two symbols": scattered(20_000, 2, 20_000),
    "reversed": (list(range(20_000)), list(range(20_000))[::-1]),
    "periodic": ([0, 1] * 10_000, [0, 0, 1] * 7_000),
    "one anchor at a time": (
        [n for k in range(10_000) for n in (k + 1, k)],
        [n for k in range(10_000) for n in (k + 1, -1, k, k - 1)],
    ),
}


@pytest.mark.parametrize("name", HARD)
def test_work_is_bounded_and_the_answer_still_true(name, monkeypatch):
    old, new = HARD[name]
    looks = 0

    class Counting(list):
        def __getitem__(self, index):
            nonlocal looks
            looks += 1
            return super().__getitem__(index)

    search = edits._Matcher._shortest
    monkeypatch.setattr(
        edits._Matcher, "_shortest", lambda self, old, *rest: search(self, Counting(old), *rest)
    )
    assert applied(old, new, find_edits(old, new)) == new
    assert looks <= 40 * (len(old) + len(new))
