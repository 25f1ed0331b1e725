"""What a project asks for and a lock does not hold."""

import os
from collections.abc import Collection, Iterable, Iterator

from packaging.utils import canonicalize_name

from wheelguard.locks import markers
from wheelguard.locks.graph import Need, Node
from wheelguard.locks.lockfile import LockFile, read_from_disk
from wheelguard.locks.pyproject import Pyproject
from wheelguard.locks.scope import OWN_PROJECT, InstallScope
from wheelguard.model.lock import Lock, Pin, Staleness, by_name
from wheelguard.support.wording import listed


def every_pin(lock: Lock) -> list[Pin]:
    return [*lock.pins, *(each.pin for each in lock.left_out)]


def unmet(
    needs: Iterable[Need],
    pins: Iterable[Pin],
    scope: InstallScope,
    *,
    exempt: Collection[str],
    versions: bool,
) -> dict[str, str]:
    """By name, each need that surely holds on the target and is not met, as the rest of a sentence."""
    locked, found = by_name(pins), {}
    for need in needs:
        if need.name in exempt or not _holds(need, scope):
            continue
        if need.name not in locked:
            found[need.name] = f"asks for {need.name}, which the lock lacks"
        elif versions and need.fits and not any(_meets(pin, need) for pin in locked[need.name]):
            held = listed([pin.version or "" for pin in locked[need.name]])
            found[need.name] = f"asks for another version of {need.name} than the lock's {held}"
    return found


def _holds(need: Need, scope: InstallScope) -> bool:
    try:
        return bool(scope.verdict(markers.under(need.marker)))
    except ValueError:
        return False


def _meets(pin: Pin, need: Need) -> bool:
    return pin.version is None or need.fits is None or need.fits(Node(pin, {}))


def of_local_projects(lock: Lock, scope: InstallScope) -> Iterator[Staleness]:
    """For a line such as `-e .` in a requirements file: the installer resolves that project's needs too."""
    projects = [
        (pin, Pyproject(LockFile(lock.path, b"", read_from_disk), pin.origin))
        for each in lock.left_out
        for pin in [each.pin]
        if each.reason == OWN_PROJECT and pin.origin and os.path.isabs(pin.origin)
    ]
    own = {each.pin.name for each in lock.left_out if each.reason == OWN_PROJECT}
    own |= {project.name for _, project in projects}
    for pin, project in projects:
        optional = project.needs_by_group("project", "optional-dependencies")
        needs, extras = project.needs("project", "dependencies"), list(pin.extras)
        for extra in extras:
            needs += optional.get(extra, [])
            asked = {
                canonicalize_name(name) for each in needs if each.name == project.name for name in each.extras
            }
            extras += sorted(asked.difference(extras))
        path = os.path.relpath(project.path)
        command = f"uv pip compile --generate-hashes {path}"
        for name, what in unmet(needs, lock.pins, scope, exempt=own, versions=True).items():
            yield Staleness(name, f"{path} {what}.", path, command)
