"""Compares two releases' requirements by meaning.

Markers are judged in a few made-up environments that tell them apart, never for this machine.
"""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet

from wheelguard.model.changes import DependencyChange
from wheelguard.model.release import Metadata, Requirement
from wheelguard.support.grouping import grouped
from wheelguard.wheel.markers import Comparison, Tree, comparisons, holds, may_hold, parse_marker

# Of comparisons judged for one project, over all environments.
_MOST_STEPS = 20_000
_MOST_ON_ONE_VARIABLE = 44
_PYTHON = "python_full_version"

_Test = Callable[[Comparison], bool]
# By project, then by extra. None is the default set.
_Scopes = dict[str, dict[str | None, list[Requirement]]]
_Shift = Literal["loosened", "tightened", "changed"]
# Past this many lines for one project, the comparison would cost more than it could tell.
_MOST_LINES = 64


def _variable(comparison: Comparison) -> str | None:
    """None for a comparison that is not modelled. It is then free to be true or false."""
    if len(comparison.variables) != 1:
        return None
    variable, operator = comparison.variables[0], comparison.operator
    if variable in ("python_version", _PYTHON):
        is_plain = comparison.left == variable and re.fullmatch(
            r"\d{1,4}(\.\d{1,4}){0,2}(\.\*)?", comparison.strings[0]
        )
        return _PYTHON if is_plain and _specifier(comparison) else None
    return variable if operator in ("==", "!=") or variable == "extra" else None


def _specifier(comparison: Comparison) -> Specifier | None:
    try:
        return Specifier(comparison.operator + comparison.strings[0])
    except InvalidSpecifier:
        return None


def _pythons(mentioned: Iterable[str]) -> list[str]:
    """A version in each stretch that the mentioned ones mark off."""
    versions = {(2, 0, 0)}
    for text in mentioned:
        major, minor, micro, *_ = [*map(int, text.removesuffix(".*").split(".")), 0, 0]
        versions |= {
            (major, minor, micro),
            (major, minor, micro + 1),
            (major, minor + 1, 0),
            (major + 1, 0, 0),
        }
    return [".".join(map(str, version)) for version in sorted(versions)]


def _is_true(comparison: Comparison, variable: str, value: str) -> bool:
    if variable != _PYTHON:
        return (value == comparison.strings[0]) == (comparison.operator == "==")
    specifier = _specifier(comparison)
    return specifier is not None and specifier.contains(
        value if comparison.left == _PYTHON else value.rpartition(".")[0]
    )


def _environments(trees: Iterable[Tree], extra: str) -> Iterator[_Test] | None:
    """For each environment, a test of whether a comparison holds there. None when there are too many."""
    written = [each for tree in trees for each in comparisons(tree)]
    groups = grouped((_variable(each) or each, each) for each in dict.fromkeys(written))
    # For each variable, the distinct sets of its comparisons that can be true together.
    choices: list[set[frozenset[Comparison]]] = []
    for variable, group in groups.items():
        if isinstance(variable, Comparison):
            choices.append({frozenset(), frozenset(group)})
        elif variable == "extra":
            choices.append({frozenset(each for each in group if may_hold(each, extra))})
        elif len(group) > _MOST_ON_ONE_VARIABLE:
            return None
        else:
            mentioned = [each.strings[0] for each in group]
            values = _pythons(mentioned) if variable == _PYTHON else [*mentioned, "\0"]
            choices.append(
                {frozenset(each for each in group if _is_true(each, variable, value)) for value in values}
            )
    if math.prod(map(len, choices)) * len(written) > _MOST_STEPS:
        return None
    return (frozenset().union(*chosen).__contains__ for chosen in itertools.product(*choices))


def _by_scope(requirements: Iterable[Requirement]) -> _Scopes:
    scopes: _Scopes = {}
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
    tests = _environments(trees.values(), extra or "") if len(old) + len(new) <= _MOST_LINES else None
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
    before, after = _by_scope(old.requirements), _by_scope(new.requirements)
    changes = (
        change
        for name in sorted(before.keys() | after.keys())
        for change in _compare_project(name, before.get(name, {}), after.get(name, {}))
    )
    # What cannot be read is not thereby gone.
    return tuple(change for change in changes if change.change != "removed" or new.requirements_certain)
