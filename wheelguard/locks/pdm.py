"""pdm.lock, read as `pdm sync` installs it: every group that was locked."""

import os
from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelguard.locks import graph, markers, pins
from wheelguard.locks.graph import Need, Node
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject
from wheelguard.locks.scope import InstallScope, PinSorter
from wheelguard.model.lock import Lock, Pin

_PROJECT_ROOT = ("file:///${PROJECT_ROOT}", "${PROJECT_ROOT}", "{root:uri}")


class _File(Struct):
    file: str | None = None
    url: str | None = None
    hash: str | None = None


class _Package(Struct):
    """One package. PDM repeats it for each set of extras that something asks of it."""

    name: str
    version: str | None = None
    extras: list[str] = []
    groups: list[str] | None = None
    marker: str | None = None
    requires_python: str = ""
    dependencies: list[str] = []
    files: list[_File] = []
    url: str | None = None
    path: str | None = None
    git: str | None = None
    hg: str | None = None
    svn: str | None = None
    bzr: str | None = None
    ref: str | None = None
    revision: str | None = None


class _Target(Struct):
    requires_python: str = ""


class _Metadata(Struct):
    lock_version: str
    groups: list[str] | None = None
    targets: list[_Target] = []
    # Before format 4.3, the files stand here under "name version".
    files: dict[str, list[_File]] = {}


class _Document(Struct):
    metadata: _Metadata
    package: list[_Package] = []


def read(file: LockFile, scope: InstallScope) -> Lock:
    document = file.convert(file.toml, _Document)
    metadata = document.metadata
    if metadata.lock_version.partition(".")[0] not in ("3", "4"):
        cause = f"PDM's lock format {metadata.lock_version} is not one that wheelguard reads."
        raise file.error(cause, "Lock again with a current PDM, or upgrade wheelguard.")
    scope.require_target(file, [target.requires_python for target in metadata.targets])
    files = {_release(*key.partition(" ")[::2]): listed for key, listed in metadata.files.items()}
    files |= {_release(each.name, each.version): each.files for each in document.package if each.files}
    found = []
    for package, line in zip(
        document.package, file.entry_lines("package", len(document.package)), strict=True
    ):
        with pins.blaming(file, line):
            listed = package.files or files.get(_release(package.name, package.version), [])
            found.append((package, _pin(file, package, listed, line)))
    project = Pyproject(file)
    marked = all(package.groups is not None for package in document.package)
    lock = (
        _read_marked(file, scope, metadata, found)
        if marked
        else _read_graph(file, scope, metadata, found, project)
    )
    return _with_sources(lock, file, project)


def _release(name: str, version: str | None) -> tuple[str, str | None]:
    return canonicalize_name(name.partition("[")[0]), version


def _needs(package: _Package) -> list[Need]:
    return [need for need in map(graph.need_from, package.dependencies) if need]


def _read_marked(
    file: LockFile, scope: InstallScope, metadata: _Metadata, found: list[tuple[_Package, Pin]]
) -> Lock:
    offered = {*(metadata.groups or ()), *(group for package, _ in found for group in package.groups or ())}
    groups = scope.groups(offered, offered)
    parents = pins.required_by(
        (package.name, [need.name for need in _needs(package)]) for package, _ in found
    )
    sorter = PinSorter(scope)
    for package, pin in found:
        with pins.blaming(file, pin.location.line):
            selected = not package.groups or not groups.isdisjoint(map(canonicalize_name, package.groups))
            sorter.add(
                replace(pin, required_by=parents[pin.name]), selected and markers.under(package.marker)
            )
    # To PDM an extra is one more group.
    return sorter.lock(file, "pdm.lock", offered, offered)


def _read_graph(
    file: LockFile,
    scope: InstallScope,
    metadata: _Metadata,
    found: list[tuple[_Package, Pin]],
    project: Pyproject,
) -> Lock:
    """For a lock without the `inherit_metadata` strategy, whose packages name no groups and no markers."""
    declared = defaultdict(list, default=project.needs("project", "dependencies"))
    for keys in (
        ("project", "optional-dependencies"),
        ("dependency-groups",),
        ("tool", "pdm", "dev-dependencies"),
    ):
        for group, needs in project.needs_by_group(*keys).items():
            declared[group] += needs
    offered = metadata.groups or list(declared)
    roots = [need for group in scope.groups(offered, offered) for need in declared[group]]
    nodes: dict[object, Node] = {}
    for package, pin in found:
        node = nodes.setdefault((pin.name, pin.version), Node(pin, {}, [package.requires_python]))
        for extra in pin.extras or [""]:
            node.needs.setdefault(extra, []).extend(_needs(package))
    names = {need.name for needs in declared.values() for need in needs}
    return graph.sort_from_roots(list(nodes.values()), roots, names, scope).lock(
        file, "pdm.lock", offered, offered
    )


def _expanded(file: LockFile, place: str) -> str:
    for spelling in _PROJECT_ROOT:
        place = place.replace(spelling, pins.file_url(file.absolute(".")))
    return os.path.expandvars(place)


def _pin(file: LockFile, package: _Package, listed: list[_File], line: int | None) -> Pin:
    pin = pins.base_pin(package.name, package.version, file.at(line), package.extras)
    if repository := package.git or package.hg or package.svn or package.bzr:
        return pins.from_repository(pin, repository, package.revision or package.ref)
    if place := package.path or package.url:
        return pins.from_place(pin, _expanded(file, place), file, [each.hash for each in listed])
    files = [
        pins.locked_file(each.url and _expanded(file, each.url), [each.hash], each.file) for each in listed
    ]
    return pins.from_index(pin, None, files)


def _with_sources(lock: Lock, file: LockFile, project: Pyproject) -> Lock:
    """pdm.lock names no index: pyproject.toml does."""
    for source in project.array("tool", "pdm", "source"):
        if not isinstance(source, dict) or not isinstance(source.get("url"), str):
            continue
        url = pins.checked_url(_expanded(file, source["url"]))
        if source.get("type") == "find_links":
            lock = replace(lock, find_links=(*lock.find_links, url))
        elif source.get("name") == "pypi":
            lock = replace(lock, index_url=url)
        else:
            lock = replace(lock, extra_index_urls=(*lock.extra_index_urls, url))
    return lock
