"""uv.lock, read as `uv sync --all-packages` installs it."""

import os
from collections.abc import Iterable
from itertools import chain
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelguard.locks import graph, markers, pins
from wheelguard.locks.graph import Need, Node
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject
from wheelguard.locks.scope import InstallScope
from wheelguard.model.lock import Lock, LockedFile, Pin

_FOLDER_SOURCES = ("editable", "virtual", "directory")


class _Table(Struct, rename="kebab"):
    pass


class _UvFile(_Table):
    url: str | None = None
    path: str | None = None
    filename: str | None = None
    hash: str | None = None


class _Edge(_Table):
    name: str
    version: str | None = None
    source: dict[str, str] | None = None
    marker: str | None = None
    # A package's edge says `extra`, and the manifest's says `extras`.
    extra: list[str] = []
    extras: list[str] = []


class _Declared(_Table):
    provides_extras: list[str] = []
    requires_dev: dict[str, Any] = {}


class _UvPackage(_Table):
    name: str
    source: dict[str, str]
    version: str | None = None
    resolution_markers: list[str] = []
    dependencies: list[_Edge | str] = []
    optional_dependencies: dict[str, list[_Edge | str]] = {}
    dev_dependencies: dict[str, list[_Edge | str]] = {}
    # One release of uv wrote the groups under this name, and the later ones still read it.
    dependency_groups: dict[str, list[_Edge | str]] = {}
    default_groups: list[str] | str | None = None
    sdist: _UvFile | None = None
    wheels: list[_UvFile] = []
    metadata: _Declared | None = None

    @property
    def groups(self) -> dict[str, list[_Edge | str]]:
        return self.dev_dependencies | self.dependency_groups


class _Manifest(_Table):
    """The workspace's members, and the requirements of a script or of a root that is no project."""

    members: list[str] = []
    default_groups: list[str] | str | None = None
    requirements: list[_Edge] = []
    dependency_groups: dict[str, list[_Edge]] = {}


class _Conflict(_Table):
    package: str
    extra: str | None = None
    group: str | None = None


class _UvLock(_Table):
    requires_python: str = ""
    supported_markers: list[str] = []
    conflicts: list[list[_Conflict]] = []
    manifest: _Manifest | None = None
    package: list[_UvPackage] = []


def read(file: LockFile, scope: InstallScope) -> Lock:
    if file.toml["version"] != 1 or "distribution" in file.toml:
        cause = f"this uv.lock has a format (version {file.toml['version']}) that wheelguard cannot read."
        raise file.error(cause, "Run `uv export --format pylock.toml -o pylock.toml`, and verify that.")
    document = file.convert(file.toml, _UvLock)
    scope.require_target(file, [document.requires_python], document.supported_markers)
    return _Workspace(file, scope, document).lock()


class _Workspace:
    def __init__(self, file: LockFile, scope: InstallScope, document: _UvLock) -> None:
        self.file, self.scope, self.document = file, scope, document
        self.manifest = document.manifest or _Manifest()
        self.project = Pyproject(file)
        self.names = {canonicalize_name(package.name) for package in document.package}
        found = file.read_entries("package", document.package, self._node)
        self.packages: dict[Node, _UvPackage] = {node: package for package, node in found}
        self.members = {node: each for node, each in self.packages.items() if self._is_member(each)}

    def _is_member(self, package: _UvPackage) -> bool:
        folder = _folder_of(package)
        members = (*self.manifest.members, self.project.name)
        return folder is not None and (package.name in members or folder in (".", ""))

    def _node(self, package: _UvPackage, line: int | None) -> Node:
        pin = _pin(self.file, package, line)
        fork = markers.any_of(map(markers.under, package.resolution_markers))
        edges = {"": package.dependencies, **package.optional_dependencies}
        needs: dict[str, list[Need]] = {
            canonicalize_name(extra): list(map(self._need, each)) for extra, each in edges.items()
        }
        return Node(replace(pin, marker=fork if isinstance(fork, str) else None), needs)

    def _need(self, written: _Edge | str) -> Need:
        edge = _Edge(written) if isinstance(written, str) else written

        def fits(node: Node) -> bool:
            package = self.packages[node]
            if edge.source is None and edge.version is None:
                return self.scope.on_target(node.pin.marker or True)
            return edge.version in (None, package.version) and edge.source in (None, package.source)

        if canonicalize_name(edge.name) not in self.names and not edge.marker:
            raise ValueError(f"{edge.name} is required, but has no entry")
        return Need(canonicalize_name(edge.name), edge.extra or edge.extras, edge.marker, fits)

    def lock(self) -> Lock:
        offered_groups, offered_extras = set(self.manifest.dependency_groups), set[str]()
        for package in self.members.values():
            declared = package.metadata or _Declared()
            offered_groups.update(package.groups, declared.requires_dev)
            offered_extras.update(package.optional_dependencies, declared.provides_extras)
        groups = self.scope.groups(offered_groups, self._default_groups(offered_groups))
        extras = self.scope.extras(offered_extras)
        for node, package in self.members.items():
            chosen = [edge for group in groups for edge in package.groups.get(group, ())]
            node.needs[""] += map(self._need, chosen)
        is_member = self.members.__contains__
        roots = [
            Need(node.pin.name, list(extras & node.needs.keys()), fits=is_member) for node in self.members
        ]
        of_groups = [edge for group in groups for edge in self.manifest.dependency_groups.get(group, ())]
        roots += map(self._need, (*self.manifest.requirements, *of_groups))
        if self.packages and not (self.members or self.manifest.requirements or offered_groups):
            raise self.file.error("it names no project that needs its packages.")
        sorter = graph.sort_reached(self.packages, lambda test: self._walk(roots, groups, test), self.scope)
        return sorter.lock(self.file, "uv.lock", offered_groups, offered_extras)

    def _default_groups(self, offered: Iterable[str]) -> Iterable[str]:
        """Those of the root and of every member, since `uv sync` may be run in any of them.

        Each pyproject.toml names its own, and so do newer locks. Where they differ, both count.
        """
        locked = {_folder_of(each) or ".": each.default_groups for each in self.members.values()}
        written: list[object] = []
        for folder, in_lock in ({".": self.manifest.default_groups} | locked).items():
            project = self.project if folder == "." else Pyproject(self.file, folder)
            declared = project.get("tool", "uv", "default-groups")
            if declared is None and (project.exists or in_lock is None):
                declared = ["dev"]
            written += [declared, in_lock]
        if "all" in written:
            return offered
        return [str(name) for each in written if isinstance(each, list) for name in each]

    def _walk(self, roots: list[Need], groups: frozenset[str], test: graph.Test) -> graph.Reached:
        """Edges both test and switch on conflicting extras, so walk until those settle."""
        active: set[str] = set()
        while True:
            reached = self._walk_once(roots, active, test)
            extras = {node.pin.name: asked for node, asked in reached.items()}
            switched_on = {
                _switch(each)
                for each in chain.from_iterable(self.document.conflicts)
                if (
                    each.group in groups if each.group else (each.extra or "") in extras.get(each.package, ())
                )
            }
            if switched_on <= active:
                return reached
            active |= switched_on

    def _walk_once(self, roots: list[Need], active: set[str], test: graph.Test) -> graph.Reached:
        sides = [{_switch(each) for each in conflict} & active for conflict in self.document.conflicts]
        # uv refuses both sides of a conflict at once. A check of everything wants both.
        both = {switch for side in sides if len(side) > 1 for switch in side}
        return graph.walk(
            self.packages,
            roots,
            lambda marker, _: test(markers.under(marker, active, either_way=both)),
        )


def _folder_of(package: _UvPackage) -> str | None:
    return next((package.source[key] for key in _FOLDER_SOURCES if key in package.source), None)


def _switch(conflict: _Conflict) -> str:
    """The made-up extra by which uv's markers test for one side of a conflict."""
    kind = "extra" if conflict.extra else "group" if conflict.group else "project"
    parts = (kind, str(len(conflict.package)), conflict.package, conflict.extra or conflict.group)
    return "-".join(filter(None, parts))


def _pin(file: LockFile, package: _UvPackage, line: int | None) -> Pin:
    pin, source = pins.base_pin(package.name, package.version, file.at(line)), package.source
    files = [*package.wheels, *filter(None, [package.sdist])]
    if "registry" in source:
        local = "://" not in source["registry"]
        index = file.absolute(source["registry"]) if local else source["registry"]
        pin = pins.from_index(pin, index, [_locked_file(each, index) for each in files])
        if package.sdist and pins.is_wheel(pin.files[-1]):
            raise ValueError(f"{pin.label} gives a wheel as its sdist")
        flat = local and all(each.path and not os.path.dirname(each.path) for each in files)
        return replace(pin, origin_is_flat=flat)
    if "git" in source:
        return pins.from_repository(pin, source["git"])
    if "url" in source or "path" in source:
        pin = pins.within(pin, source.get("subdirectory"))
        url = source.get("url") or pins.file_url(file.absolute(source["path"]))
        return pins.from_archive(pin, url, [each.hash for each in files])
    for key in _FOLDER_SOURCES:
        if key in source:
            return pins.from_folder(pin, source[key])
    raise ValueError(f"{pin.name} has a kind of source that wheelguard does not know: {', '.join(source)}")


def _locked_file(written: _UvFile, index: str) -> LockedFile:
    url = written.url or (pins.file_url(os.path.join(index, written.path)) if written.path else None)
    return pins.locked_file(url, [written.hash], written.filename)
