"""Pairs each use in a release with at most one in its baseline. What is left over is new.

One old use excuses one new use, so an ability in one place never covers for another place.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.sightings import AnalysedRelease, Sighting
from wheelguard.model.behaviour import LITERALS, TIMELESS, Moment

_EARLIEST_FIRST = list(Moment)


class Described(NamedTuple):
    """A sighting, in terms that hold from one release to the next."""

    sighting: Sighting
    path: str
    scope: str
    code: str
    target: str
    # Whether the other release has a function or module of this name in this file.
    has_counterpart: bool
    in_unchanged_file: bool


def describe(sightings: list[Sighting], release: AnalysedRelease, other: AnalysedRelease) -> list[Described]:
    """The sightings of `release`, ready to be paired with those of `other`."""
    scopes = functools.cache(lambda path: other.scopes(other.counterpart(release.members[path])))
    described = []
    for sighting in sorted(sightings, key=lambda each: each.use.chain[0]):
        site = sighting.use.chain[0]
        path = release.members[site.path].install_path
        # A comment that joins the line does not make it another.
        code, kept = (
            release.excerpt(site).partition(") #")[0].removesuffix(")"),
            site.scope in scopes(site.path),
        )
        unchanged = all(step.path in release.unchanged for step in sighting.use.chain)
        described.append(Described(sighting, path, site.scope, code, sighting.use.target, kept, unchanged))
    return described


# From the closest likeness to the loosest. None leaves a use out of that round.
_LIKENESSES: list[Callable[[Described], Hashable | None]] = [
    lambda use: (use.path, use.scope, use.code, use.target),
    # Spelled another way.
    lambda use: (use.path, use.scope, use.target),
    # Moved to another function or file, perhaps spelled another way too.
    lambda use: (use.code, use.target),
    lambda use: (use.scope.rpartition(".")[2], use.target) if use.scope else None,
    lambda use: use.target or None,
    # In the same place, where only one release lets us see the target.
    lambda use: (use.path, use.scope),
    # The same call of the sink, whose target is now decided nearer to it or further from it.
    lambda use: (use.sighting.use.chain[-1].path, use.sighting.use.chain[-1].scope),
    # In a function or file that was renamed.
    lambda use: None if use.has_counterpart else (),
    # Split out of, or merged into, what the same file does at import.
    lambda use: use.path if use.sighting.moment in (Moment.BUILD, Moment.IMPORT) else None,
]


def _excuses(old: Described, new: Described) -> bool:
    as_early = _EARLIEST_FIRST.index(old.sighting.moment) <= _EARLIEST_FIRST.index(new.sighting.moment)
    as_early |= new.sighting.use.ability in TIMELESS and old.sighting.moment is not Moment.BY_HAND
    # What only may have happened is no excuse for other code that surely does it.
    if old.sighting.use.doubt and not new.sighting.use.doubt and old.code != new.code:
        return False
    return as_early and (not old.target or not new.target or _targets(new) <= _targets(old))


def _targets(use: Described) -> set[str]:
    """`python -m pip` is the same program as `pip`."""
    return {each if "." in each else each.removeprefix("python ") for each in use.target.split(", ")}


def unmatched(new: Sequence[Described], old: Sequence[Described]) -> list[Described]:
    """The uses in `new` for which `old` has no partner."""
    known_literals = {each.sighting.use.identity for each in old if each.sighting.use.ability in LITERALS}
    literals = [each for each in new if each.sighting.use.ability in LITERALS]
    wanting = [each for each in new if each.sighting.use.ability not in LITERALS]
    spare = dict(enumerate(old))
    for likeness in _LIKENESSES:
        wanting = _pair(wanting, spare, likeness)
        if likeness is _LIKENESSES[1]:
            # Nothing has moved out of a file that did not change.
            spare = {index: each for index, each in spare.items() if not each.in_unchanged_file}
    return wanting + [each for each in literals if each.sighting.use.identity not in known_literals]


def _pair(
    wanting: list[Described], spare: dict[int, Described], likeness: Callable[[Described], Hashable | None]
) -> list[Described]:
    """Takes a partner out of `spare` for each use that has one, and returns the others."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for index, old in reversed(spare.items()):
        if (key := likeness(old)) is not None:
            alike[old.sighting.use.ability, key].append(index)
    left = []
    for new in wanting:
        candidates = alike.get((new.sighting.use.ability, likeness(new)), [])
        # Only the nearest are tried, so that a crowd of uses costs linear time.
        for back in range(1, min(len(candidates), Budget.PARTNERS) + 1):
            if _excuses(spare[candidates[-back]], new):
                del spare[candidates.pop(-back)]
                break
        else:
            left.append(new)
    return left
