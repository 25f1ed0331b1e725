"""Who requires what in a lock, by the wheels' own metadata."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from wheelguard.locks import markers
from wheelguard.locks.scope import InstallScope
from wheelguard.model.lock import Pin
from wheelguard.model.release import Requirement
from wheelguard.model.request import LockSelection
from wheelguard.support.grouping import grouped


def requirements_in_force(
    wheels: Sequence[tuple[Pin, Sequence[Requirement]]], environment: Mapping[str, str] | None
) -> list[tuple[Pin, Requirement, bool]]:
    """Each requirement that holds, by default or under an extra that the lock or another wheel asks for.

    The flag is false for one that holds on some platforms only, when the run has no one target,
    and for one that only some installers take to hold.
    """
    scope = InstallScope(LockSelection(), environment)
    positions = grouped((pin.name, position) for position, (pin, _) in enumerate(wheels))
    waiting = [(position, extra) for position, (pin, _) in enumerate(wheels) for extra in ("", *pin.extras)]
    visited = set(waiting)
    found: dict[tuple[int, Requirement], bool] = {}
    for position, extra in waiting:
        for requirement in wheels[position][1]:
            try:
                condition = markers.under(requirement.marker, [extra])
                if not scope.on_target(condition):
                    continue
            except ValueError:
                # The metadata check reports a marker that cannot be read.
                continue
            certain = condition is True or (environment is not None and scope.by_the_standard(condition))
            found[position, requirement] = certain or found.get((position, requirement), False)
            asked = set(product(positions.get(requirement.name, ()), requirement.extras))
            waiting += sorted(asked - visited)
            visited |= asked
    return [(wheels[position][0], requirement, certain) for (position, requirement), certain in found.items()]


def requirers(
    pins: Iterable[Pin], in_force: Iterable[tuple[Pin, Requirement, bool]]
) -> defaultdict[str, list[str]]:
    """The packages that require each name: those that the lock records, and those that say so themselves."""
    parents: dict[str, set[str]] = defaultdict(set)
    for pin in pins:
        parents[pin.name].update(pin.required_by)
    for pin, requirement, _ in in_force:
        parents[requirement.name].add(pin.name)
    return defaultdict(list, {name: sorted(found - {name}) for name, found in parents.items()})
