"""pdm.lock, read as `pdm sync` installs it: every group that was locked."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelguard.locks import graph, markers, pins
from wheelguard.locks.graph import Need, Node, needs_from
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject
from wheelguard.locks.scope import InstallScope, PinSorter
from wheelguard.model.lock import Lock, Pin

_PROJECT_ROOT = ("file:///${PROJECT_ROOT}", "${PROJECT_ROOT}", "{root:uri}")


class _PdmFile(Struct):
    file: str | None = None
    url: str | None = None
    hash: str | None = None


class _PdmPackage(Struct):
    """One package. PDM repeats it for each set of extras that something asks of it."""

    name: str
    version: str | None = None
    extras: list[str] = []
    groups: list[str] | None = None
    marker: str | None = None
    requires_python: str = ""
    dependencies: list[str] = []
    files: list[_PdmFile] = []
    url: str | None = None
    path: str | None = None
    git: str | None = None
    hg: str | None = None
    svn: str | None = None
    bzr: str | None = None
    ref: str | None = None
    revision: str | None = None
    subdirectory: str | None = None


class _Target(Struct):
    requires_python: str = ""


class _PdmMetadata(Struct):
    lock_version: str
    groups: list[str] | None = None
    targets: list[_Target] = []
    # Before format 4.3, the files stand here under "name version".
    files: dict[str, list[_PdmFile]] = {}


class _PdmLock(Struct):
    metadata: _PdmMetadata
    package: list[_PdmPackage] = []


_Found = list[tuple[_PdmPackage, Pin]]


def read(file: LockFile, scope: InstallScope) -> Lock:
    document = file.convert(file.toml, _PdmLock)
    metadata = document.metadata
    if metadata.lock_version.partition(".")[0] not in ("3", "4"):
        cause = f"PDM's lock format {metadata.lock_version} is not one that wheelguard reads."
        raise file.error(cause, "Lock again with a current PDM, or upgrade wheelguard.")
    scope.require_target(file, [target.requires_python for target in metadata.targets])
    files = {_release(*key.partition(" ")[::2]): listed for key, listed in metadata.files.items()}
    files |= {_release(each.name, each.version): each.files for each in document.package if each.files}

    def pin_of(package: _PdmPackage, line: int | None) -> Pin:
        return _pin(
            file, package, package.files or files.get(_release(package.name, package.version), []), line
        )

    found = file.read_entries("package", document.package, pin_of)
    project = Pyproject(file)
    if all(package.groups is not None for package in document.package):
        offered = [
            *(metadata.groups or ()),
            *(name for each in document.package for name in each.groups or ()),
        ]
        sorter = _sort_marked(file, scope, found, scope.groups(offered, offered))
    else:
        asked = declared(project)
        offered = metadata.groups or list(asked)
        sorter = _sort_unmarked(scope, found, asked, scope.groups(offered, offered))
    # To PDM an extra is one more group.
    return _with_sources(sorter.lock(file, "pdm.lock", offered, offered), file, project)


def _release(name: str, version: str | None) -> tuple[str, str | None]:
    return canonicalize_name(name.partition("[")[0]), version


def _sort_marked(file: LockFile, scope: InstallScope, found: _Found, groups: frozenset[str]) -> PinSorter:
    def condition(package: _PdmPackage) -> markers.Condition:
        selected = not package.groups or not groups.isdisjoint(map(canonicalize_name, package.groups))
        return selected and markers.under(package.marker)

    return graph.sort_marked(
        file, scope, found, lambda each: (need.name for need in needs_from(each.dependencies)), condition
    )


def declared(project: Pyproject) -> dict[str, list[Need]]:
    """What the project asks for in each group. An extra is one more."""
    groups = defaultdict(list, default=project.needs("project", "dependencies"))
    for keys in (
        ("project", "optional-dependencies"),
        ("dependency-groups",),
        ("tool", "pdm", "dev-dependencies"),
    ):
        for group, needs in project.needs_by_group(*keys).items():
            groups[group] += needs
    return groups


def _sort_unmarked(
    scope: InstallScope, found: _Found, declared: dict[str, list[Need]], groups: frozenset[str]
) -> PinSorter:
    """For a lock without the `inherit_metadata` strategy, whose packages name no groups and no markers."""
    roots = [need for group in groups for need in declared[group]]
    nodes: dict[object, Node] = {}
    for package, pin in found:
        node = nodes.setdefault((pin.name, pin.version), Node(pin, {}, [package.requires_python]))
        for extra in pin.extras or [""]:
            node.needs.setdefault(extra, []).extend(needs_from(package.dependencies))
    names = {need.name for needs in declared.values() for need in needs}
    return graph.sort_from_roots(list(nodes.values()), roots, names, scope)


def _expanded(file: LockFile, place: str) -> str:
    for spelling in _PROJECT_ROOT:
        place = place.replace(spelling, pins.file_url(file.absolute(".")))
    return file.expanded(place, "pyproject.toml")


def _pin(file: LockFile, package: _PdmPackage, listed: list[_PdmFile], line: int | None) -> Pin:
    pin = pins.base_pin(package.name, package.version, file.at(line), package.extras)
    pin = pins.within(pin, package.subdirectory)
    if repository := package.git or package.hg or package.svn or package.bzr:
        return pins.from_repository(
            pin, repository, package.revision or package.ref, is_git=bool(package.git)
        )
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
