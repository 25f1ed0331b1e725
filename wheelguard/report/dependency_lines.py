"""Dependency changes by meaning, with those that say the same thing told once."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelguard.model.changes import DependencyChange
from wheelguard.support.grouping import grouped
from wheelguard.support.wording import counted, listed

_ORDER = ("added", "removed", "loosened", "tightened", "changed")
_MOST_EXTRAS = 4
_MOST_LINES_ON_EXTRAS = 3
_EXTRA_TEST = r"""extra ?== ?(?:"[^"]*"|'[^']*')"""
_ONLY_EXTRA = re.compile(rf"; ?{_EXTRA_TEST}$| and {_EXTRA_TEST}$|(?<=;) ?{_EXTRA_TEST} and(?= )")


class Shift(NamedTuple):
    """One project's change, wherever it applies."""

    name: str
    old: tuple[str, ...]
    new: tuple[str, ...]
    moved: tuple[str, ...]


class DependencyGroup(NamedTuple):
    """Projects that changed in one way in the same extras, or with no extras in the default set."""

    change: str
    extras: tuple[str, ...]
    shifts: tuple[Shift, ...]


def _without_extra(requirements: Iterable[str]) -> tuple[str, ...]:
    """The group names the extra, so the marker need not."""
    return tuple(dict.fromkeys(_ONLY_EXTRA.sub("", text).rstrip() for text in requirements))


def dependency_groups(changes: Sequence[DependencyChange]) -> list[DependencyGroup]:
    """The default set first, then what enters before what leaves."""
    extras_of: dict[tuple[str, bool, Shift], list[str]] = {}
    for each in changes:
        shift = Shift(each.name, _without_extra(each.old), _without_extra(each.new), each.moved)
        extras = extras_of.setdefault((each.change, each.extra is None, shift), [])
        if each.extra is not None:
            extras.append(each.extra)
    shifts_of = grouped(
        ((change, tuple(sorted(extras))), shift) for (change, _, shift), extras in extras_of.items()
    )
    groups = (DependencyGroup(*key, tuple(sorted(shifts))) for key, shifts in shifts_of.items())
    return sorted(groups, key=lambda group: (bool(group.extras), _ORDER.index(group.change), group.shifts))


def named_extras(extras: Sequence[str]) -> str:
    if len(extras) == 1:
        return f"extra {extras[0]}"
    is_few = len(extras) <= _MOST_EXTRAS
    return f"extras {listed(extras)}" if is_few else f"{len(extras)} extras ({listed(extras, 3)})"


def moved_note(change: str, shift: Shift) -> str:
    """Under which extras the project was or stays, if it entered or left the default set."""
    if not shift.moved:
        return ""
    return f"{'stays under' if change == 'removed' else 'was only under'} {named_extras(shift.moved)}"


def shift_texts(group: DependencyGroup) -> list[str]:
    """The requirement text for each project of the group."""
    texts = []
    for shift in group.shifts:
        old, new = " | ".join(shift.old), " | ".join(shift.new)
        text = {"added": new, "removed": old}.get(group.change, f"{old or 'none'} → {new or 'none'}")
        note = "" if group.extras else moved_note(group.change, shift)
        texts.append((text or shift.name) + (f" ({note})" if note else ""))
    return texts


def scope_text(group: DependencyGroup) -> str:
    """What follows the kind of change, as in "from extras azure, oci"."""
    preposition = {"added": "to", "removed": "from"}.get(group.change, "in")
    scope = named_extras(group.extras) if group.extras else "the default set"
    if len(group.extras) > _MOST_EXTRAS and len(group.shifts) > 1:
        scope += f", {counted(len(group.extras) * len(group.shifts), 'pair')}"
    return f"{preposition} {scope}"


def dependency_lines(changes: Sequence[DependencyChange]) -> list[str]:
    """One sentence for each group. The text is the wheel's own: escape and wrap it for its medium."""
    groups = dependency_groups(changes)
    return [f"{group.change} {scope_text(group)}: {listed(shift_texts(group), 30)}" for group in groups]


def brief_dependency_lines(changes: Sequence[DependencyChange]) -> list[str]:
    """The same, but much that concerns only extras is one sentence."""
    optional = [each for each in changes if each.extra is not None]
    if len(dependency_groups(optional)) <= _MOST_LINES_ON_EXTRAS:
        return dependency_lines(changes)
    names = grouped((each.change, each.name) for each in optional)
    told = (f"{change} {listed(sorted(set(names[change])), 4)}" for change in _ORDER if change in names)
    default = dependency_lines([each for each in changes if each.extra is None])
    return [*default, f"under extras: {'; '.join(told)}"]
