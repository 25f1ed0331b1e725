"""Compares two releases' requirements by meaning."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelguard.compare.environments import environments
from wheelguard.model.changes import DependencyChange
from wheelguard.model.release import Metadata, Requirement
from wheelguard.wheel.markers import holds, parse_marker

# By project, then by extra. None is the default set.
Scopes = dict[str, dict[str | None, list[Requirement]]]
_Shift = Literal["loosened", "tightened", "changed"]

# Past this many lines for one project, the comparison would cost more than it could tell.
_MOST_LINES = 64


def by_scope(requirements: Iterable[Requirement]) -> Scopes:
    scopes: Scopes = {}
    for requirement in requirements:
        for extra in (None,) if requirement.default else requirement.under_extras:
            scopes.setdefault(requirement.name, {}).setdefault(extra, []).append(requirement)
    return scopes


def _version_shift(old: Sequence[Requirement], new: Sequence[Requirement]) -> _Shift | None:
    before, after = (",".join(sorted({each.specifier for each in side} - {""})) for side in (old, new))
    if before == after:
        return None
    try:
        was, now = SpecifierSet(before, prereleases=True), SpecifierSet(after, prereleases=True)
        narrower, wider = now.is_subset(was), was.is_subset(now)
    except (InvalidSpecifier, ValueError):
        return "changed" if after else "loosened"
    if narrower != wider:
        return "tightened" if narrower else "loosened"
    return None if narrower else "changed"


def _shifts_in_one_environment(
    old: Sequence[Requirement], new: Sequence[Requirement]
) -> Iterator[_Shift | None]:
    if not old or not new:
        yield "loosened" if new else "tightened" if old else None
        return
    before, after = ({extra for each in side for extra in each.extras} for side in (old, new))
    if after != before:
        yield "loosened" if after - before else "tightened"
    same_source = {each.url for each in old} == {each.url for each in new}
    yield _version_shift(old, new) if same_source else "changed"


def _distinct(lines: Iterable[Requirement]) -> dict[tuple[object, ...], Requirement]:
    return {(each.extras, each.specifier, each.url, each.marker): each for each in lines}


def _shift(old_lines: list[Requirement], new_lines: list[Requirement], extra: str | None) -> _Shift | None:
    old, new = _distinct(old_lines), _distinct(new_lines)
    if old.keys() == new.keys():
        return None
    trees = {each.marker: parse_marker(each.marker) for each in (*old.values(), *new.values())}
    tests = environments(trees.values(), extra or "") if len(old) + len(new) <= _MOST_LINES else None
    if tests is None:
        return "loosened"
    shifts: set[_Shift | None] = set()
    for active in {
        frozenset(marker for marker, tree in trees.items() if holds(tree, test)) for test in tests
    }:
        before, after = ([each for each in side.values() if each.marker in active] for side in (old, new))
        shifts.update(_shifts_in_one_environment(before, after))
    order: tuple[_Shift, ...] = ("loosened", "changed", "tightened")
    return next((shift for shift in order if shift in shifts), None)


def _texts(lines: Iterable[Requirement]) -> tuple[str, ...]:
    return tuple(sorted(each.text for each in _distinct(lines).values()))


def _compare_project(
    name: str, old: dict[str | None, list[Requirement]], new: dict[str | None, list[Requirement]]
) -> Iterator[DependencyChange]:
    for extra in sorted(old.keys() | new.keys(), key=lambda each: each or ""):
        before, after = old.get(extra, []), new.get(extra, [])
        if before and after:
            if shift := _shift(before, after, extra):
                yield DependencyChange(name, shift, extra, _texts(before), _texts(after))
            continue
        moved = () if extra else tuple(sorted(each for each in (old if after else new) if each))
        yield DependencyChange(
            name, "added" if after else "removed", extra, _texts(before), _texts(after), moved
        )


def compare_dependencies(old: Metadata, new: Metadata) -> tuple[DependencyChange, ...]:
    """One change for each project and extra that differs. Order and repeated lines are no difference."""
    before, after = by_scope(old.requirements), by_scope(new.requirements)
    changes = (
        change
        for name in sorted(before.keys() | after.keys())
        for change in _compare_project(name, before.get(name, {}), after.get(name, {}))
    )
    # What cannot be read is not thereby gone.
    return tuple(change for change in changes if change.change != "removed" or new.requirements_certain)
