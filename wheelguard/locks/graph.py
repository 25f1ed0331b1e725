"""Finds what a lock installs, and what requires each package, from its record of who needs whom."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelguard.locks import markers
from wheelguard.locks.lockfile import LockFile, Shape
from wheelguard.locks.pins import is_wheel, limit_forks
from wheelguard.locks.scope import InstallScope, PinSorter
from wheelguard.model.lock import Pin
from wheelguard.support.grouping import grouped
from wheelguard.support.versions import admits


class Need(Struct, frozen=True):
    """An edge: a package that is needed, with some of its extras, where a marker holds."""

    name: str
    extras: Sequence[str] = ()
    marker: str | None = None
    # Picks among a forked package's entries.
    fits: Callable[["Node"], bool] | None = None


class Node(Struct, eq=False):
    pin: Pin
    # What it needs under each extra, and under "" what it always needs.
    needs: dict[str, list[Need]]
    # The Pythons that it runs on, as alternatives.
    pythons: Sequence[str] = ()


# Each node that is reached, with the extras that are asked of it.
Reached = dict[Node, set[str]]
Test = Callable[[markers.Condition], bool]


def anywhere_at_all(condition: markers.Condition) -> bool:
    return condition is not False


def needs_from(texts: Iterable[str]) -> Iterator[Need]:
    """The edges for PEP 508 requirements. A line that names no package, such as `-e file:.`, gives none."""
    for text in texts:
        with contextlib.suppress(InvalidRequirement):
            each = Requirement(text.removeprefix("-e "))
            marker = str(each.marker) if each.marker else None
            yield Need(
                canonicalize_name(each.name), tuple(each.extras), marker, fitting([str(each.specifier)])
            )


def fitting(specifiers: Sequence[str]) -> Callable[[Node], bool]:
    """A test of whether a node's version meets one of the specifiers."""
    return lambda node: admits(specifiers, node.pin.version or "0")


def sort_marked(
    file: LockFile,
    scope: InstallScope,
    found: Sequence[tuple[Shape, Pin]],
    needs: Callable[[Shape], Iterable[str]],
    condition: Callable[[Shape], markers.Condition],
) -> PinSorter:
    """For a lock with a marker on each entry. `needs` gives the names that an entry needs."""
    edges = ((name, pin.name) for entry, pin in found for name in needs(entry))
    parents: dict[str, list[str]] = grouped((canonicalize_name(name), parent) for name, parent in edges)
    sorter = PinSorter(scope)
    for entry, pin in found:
        with file.blaming(pin.location.line):
            sorter.add(_with_parents(pin, parents), condition(entry))
    return sorter


def _with_parents(pin: Pin, parents: dict[str, list[str]]) -> Pin:
    return replace(pin, required_by=tuple(sorted(set(parents.get(pin.name, ())) - {pin.name})))


def walk(nodes: Iterable[Node], roots: Iterable[Need], holds: Callable[[str | None, str], bool]) -> Reached:
    """`holds(marker, extra)` says whether to follow an edge that stands under that extra."""
    named = defaultdict(list)
    for node in nodes:
        named[node.pin.name].append(node)
        limit_forks(node.pin.name, len(named[node.pin.name]))
    reached: Reached = defaultdict(set)
    waiting = [(need, "") for need in roots]
    while waiting:
        need, under = waiting.pop()
        if not holds(need.marker, under):
            continue
        forks = named[need.name]
        if len(forks) > 1 and need.fits:
            forks = list(filter(need.fits, forks)) or forks
        for node in forks:
            for extra in {"", *map(canonicalize_name, need.extras)} - reached[node]:
                reached[node].add(extra)
                waiting += [(each, extra) for each in node.needs.get(extra, ())]
    return dict(reached)


def sort_reached(nodes: Iterable[Node], reach: Callable[[Test], Reached], scope: InstallScope) -> PinSorter:
    """`reach` walks the graph, and follows each edge whose marker passes the test."""
    anywhere = reach(anywhere_at_all)
    installed, standard = reach(scope.on_target), reach(scope.by_the_standard)
    sorter = PinSorter(scope)
    parents = grouped(
        (need.name, node.pin.name)
        for node, extras in anywhere.items()
        for extra in extras
        for need in node.needs.get(extra, ())
    )
    for node in nodes:
        pin = replace(
            _with_parents(node.pin, parents),
            extras=tuple(sorted(installed.get(node, set()) - {""})),
            in_doubt=node in installed and node not in standard,
        )
        sorter.place(pin, selected=node in anywhere, installed=node in installed)
    return sorter


def sort_from_roots(
    nodes: list[Node], roots: list[Need], declared: set[str], scope: InstallScope
) -> PinSorter:
    """For the older locks of Poetry and PDM, whose roots only pyproject.toml gives.

    `declared` is every name in that file. What neither it nor a package asks for is taken too.
    """
    asked_for = declared | {
        need.name
        for node in nodes
        for needs in node.needs.values()
        for need in needs
        if need.name != node.pin.name
    }
    roots = roots + [
        Need(node.pin.name, tuple(node.needs) if not declared else ())
        for node in nodes
        # With no pyproject.toml any package may be a root, so all that can be checked anywhere are.
        if node.pin.name not in asked_for or (not declared and _is_portable(node.pin))
    ]
    return sort_reached(nodes, lambda test: reach_from(nodes, roots, scope, test), scope)


def reach_from(nodes: list[Node], roots: list[Need], scope: InstallScope, test: Test) -> Reached:
    """What Poetry's or PDM's resolver reaches among the lock's own packages."""
    runnable = [node for node in nodes if test is anywhere_at_all or scope.has_python(node.pythons)]
    return walk(runnable, roots, lambda marker, extra: test(markers.under(marker, [extra])))


def _is_portable(pin: Pin) -> bool:
    platforms = [file.filename.rpartition("-")[2] for file in pin.files if is_wheel(file)]
    return "any.whl" in platforms or all(
        any(word in each for each in platforms) for word in ("linux", "macosx", "win")
    )
