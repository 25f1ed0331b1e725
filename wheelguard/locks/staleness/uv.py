"""uv.lock records what each local project asked for. On any difference, `uv sync` locks again."""

import os
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from packaging.utils import canonicalize_name

from wheelguard.locks.graph import needs_from
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject, value_at
from wheelguard.locks.scope import InstallScope
from wheelguard.locks.staleness.unmet import every_pin, unmet
from wheelguard.locks.staleness.uv_indexes import retired_indexes
from wheelguard.locks.staleness.uv_markers import Machines
from wheelguard.locks.staleness.uv_requirements import Line, Recorded, Sources, compare, declared_lines
from wheelguard.locks.staleness.uv_settings import UvSettings, changed_settings, records_inputs
from wheelguard.locks.staleness.workspaces import enclosing_workspace, members_of
from wheelguard.model.lock import Lock, Staleness
from wheelguard.support.versions import same_version

# The revisions of the format from which a lock records extras and empty groups, and the groups' settings.
_RECORDS_NAMES = 1
_RECORDS_GROUP_SETTINGS = 5


class _Table(Struct, rename="kebab"):
    pass


class _Metadata(_Table):
    requires_dist: list[Recorded] = []
    provides_extras: list[str] = []
    requires_dev: dict[str, list[Recorded]] = {}
    dependency_groups: dict[str, list[Recorded]] = {}


class _Package(_Table):
    name: str
    source: dict[str, str]
    version: str | None = None
    default_groups: list[str] | str | None = None
    group_requires_python: dict[str, str] = {}
    metadata: _Metadata | None = None

    @property
    def folder(self) -> str | None:
        return next(
            (self.source[key] for key in ("editable", "virtual", "directory") if key in self.source), None
        )


class _Manifest(_Table):
    members: list[str] = []
    default_groups: list[str] | str | None = None
    requirements: list[Recorded] = []
    dependency_groups: dict[str, list[Recorded]] = {}
    constraints: list[Recorded] = []
    overrides: list[Recorded] = []
    build_constraints: list[Recorded] = []
    excludes: list[object] = []


class _Document(_Table):
    revision: int = 0
    requires_python: str = ""
    manifest: _Manifest | None = None
    package: list[_Package] = []


def differences(file: LockFile, lock: Lock, scope: InstallScope) -> Iterator[Staleness]:
    root = Pyproject(file)
    if root.table("project") and (outer := enclosing_workspace(file, root, "uv")):
        lock_path = os.path.join(os.path.dirname(outer.path), "uv.lock")
        message = f"{root.path} is a member of a workspace, so `uv sync` installs from {lock_path}."
        yield Staleness("workspace", message, root.path, "uv lock", advice="Verify that lock instead.")
    elif root.table("project") or root.table("tool", "uv", "workspace") or root.table("dependency-groups"):
        with file.blaming(None):
            yield from dict.fromkeys(_Workspace(file, lock, scope, root).differences())


def _told(project: Pyproject, found: dict[str, str]) -> Iterator[Staleness]:
    for subject, what in found.items():
        yield Staleness(subject, f"{project.path} {what}.", project.path, "uv lock")


class _Workspace:
    def __init__(self, file: LockFile, lock: Lock, scope: InstallScope, root: Pyproject) -> None:
        self.file, self.lock, self.scope, self.root = file, lock, scope, root
        document = file.convert(file.toml, _Document)
        self.manifest = document.manifest or _Manifest()
        self.revision, self.settings = document.revision, UvSettings(file)
        self.names = {each.name for each in document.package}
        self.machines = Machines(scope, document.requires_python)
        self.local = [
            (each, root if each.folder in (".", "") else Pyproject(file, each.folder))
            for each in document.package
            if each.folder is not None
        ]
        self.members = [
            root,
            *(project for each, project in self.local if each.name in self.manifest.members),
        ]

    def differences(self) -> Iterator[Staleness]:
        locked = {(each.name, os.path.abspath(project.path)) for each, project in self.local}
        on_disk = [self.root, *members_of(self.file, self.root, "uv")]
        for project in on_disk:
            if project.table("project") and (project.name, os.path.abspath(project.path)) not in locked:
                yield from _told(
                    project, {project.name: f"is the project {project.name}, which the lock lacks"}
                )
        paths = {os.path.realpath(each.path) for each in on_disk}
        for package, project in self.local:
            if not project.table("project"):
                continue
            yield from _told(project, self._of_project(package, project))
            if os.path.realpath(project.path) in paths:
                yield from _told(project, self._of_member(package, project))
            elif project in self.members:
                yield from _told(project, {package.name: "is no longer a member of the workspace"})
        yield from _told(self.root, self._of_manifest())
        for name in changed_settings(self.file, self.settings, self.members, self.machines, self.names):
            message = f"The setting `{name}` is not what the lock was made with, so `uv sync` locks again."
            yield Staleness(name, message, self.file.path, "uv lock")
        yield from retired_indexes(self.file, [self.root, *(project for _, project in self.local)])

    def _of_member(self, package: _Package, project: Pyproject) -> dict[str, str]:
        found = self._of_default_groups(project, package.default_groups)
        is_package = project.get("tool", "uv", "package")
        if is_package is None and (project.table("build-system") or len(self.local) == 1):
            is_package = bool(project.table("build-system"))
        if is_package is ("virtual" in package.source):
            found["package"] = "and the lock differ on whether the project is built and installed"
        for group, table in project.table("tool", "uv", "dependency-groups").items():
            is_recorded = canonicalize_name(group) in package.group_requires_python
            is_new = value_at(table, "requires-python") and not is_recorded
            if is_new and self.revision >= _RECORDS_GROUP_SETTINGS:
                found[group] = f"limits the group {group} to some Pythons, which the lock does not record"
        return found

    def _of_default_groups(self, project: Pyproject, recorded: object) -> dict[str, str]:
        now, then = (
            {canonicalize_name(str(name)) for name in each} if isinstance(each, list) else each or {"dev"}
            for each in (project.get("tool", "uv", "default-groups"), recorded)
        )
        is_changed = now != then and self.revision >= _RECORDS_GROUP_SETTINGS
        return {"default-groups": "has other `default-groups` than the lock records"} if is_changed else {}

    def _compare(
        self,
        project: Pyproject,
        asked: Sequence[Line | None],
        recorded: list[Recorded],
        *,
        by_marker: bool = True,
    ) -> dict[str, str]:
        projects = [project, self.root] if project in self.members else [project]
        sources = Sources(projects, self.settings.ignores_source_of)
        lines = [each.line(self.file.absolute(".")) for each in recorded if each.name]
        return compare(asked, lines, sources, self.machines if by_marker else None)

    def _of_project(self, package: _Package, project: Pyproject) -> dict[str, str]:
        found, version = {}, project.get("project", "version")
        if version and package.version and not same_version(str(version), package.version):
            found[package.name] = f"has version {version}, and the lock has {package.version}"
        if package.metadata is None:
            return found | self._unmet(project)
        dynamic = project.array("project", "dynamic")
        asked = list(declared_lines(project.array("project", "dependencies")))
        for extra, texts in project.texts_by_group("project", "optional-dependencies").items():
            asked += declared_lines(texts, extra)
        # A backend adds the lines that are dynamic, and may write out a project's own extras.
        if dynamic and any(each and each.name == package.name for each in asked):
            asked = [None if each and each.name == package.name else each for each in asked]
        is_poetrys = project.table("tool", "poetry") and project.get("project", "dependencies") is None
        is_static = not (is_poetrys or "dependencies" in dynamic or "optional-dependencies" in dynamic)
        if not is_static:
            # Poetry's backend writes even the static lines in its own way.
            asked = [None] if project.table("tool", "poetry") else [*asked, None]
        found |= self._compare(project, asked, package.metadata.requires_dist)
        groups = package.metadata.requires_dev | package.metadata.dependency_groups
        found |= self._of_groups(project, groups)
        if found or self.revision < _RECORDS_NAMES:
            return found
        names = (_groups(project).keys() ^ groups.keys()) - {"dev"}
        if is_static:
            extras = project.texts_by_group("project", "optional-dependencies")
            names |= extras.keys() ^ set(package.metadata.provides_extras)
        return {name: f"and the lock differ on having an extra or a group {name}" for name in sorted(names)}

    def _unmet(self, project: Pyproject) -> dict[str, str]:
        """For a project of which the lock records no requirements."""
        needs = project.needs("project", "dependencies")
        if project in self.members:
            needs += project.needs("tool", "uv", "dev-dependencies")
            for keys in (("project", "optional-dependencies"), ("dependency-groups",)):
                needs += (need for each in project.needs_by_group(*keys).values() for need in each)
        exempt = [*(each.name for each in self.manifest.overrides), *map(str, self.manifest.excludes)]
        return unmet(needs, every_pin(self.lock), self.scope, exempt=exempt, versions=True)

    def _of_groups(self, project: Pyproject, recorded: dict[str, list[Recorded]]) -> dict[str, str]:
        groups = _groups(project)
        # A group's own `requires-python` becomes part of each of its markers.
        by_marker = not project.table("tool", "uv", "dependency-groups")
        found: dict[str, str] = {}
        for group in sorted(groups.keys() | recorded.keys()):
            asked = list(declared_lines(groups.get(group, ())))
            differing = self._compare(project, asked, recorded.get(group, []), by_marker=by_marker)
            found |= {name: f"{what} (group {group})" for name, what in differing.items()}
        return found

    def _of_manifest(self) -> dict[str, str]:
        manifest = self.manifest
        found = self._of_limits() if records_inputs(self.file) else {}
        if self.root.table("project"):
            return found
        found |= self._of_default_groups(self.root, manifest.default_groups)
        # Older locks hold all the groups of a root that is no project as one list.
        older = self._unmet(self.root) if manifest.requirements else None
        return found | (self._of_groups(self.root, manifest.dependency_groups) if older is None else older)

    def _of_limits(self) -> dict[str, str]:
        """The root's constraints, overrides and exclusions."""
        manifest, found = self.manifest, dict[str, str]()
        for key, recorded in (
            ("constraint-dependencies", manifest.constraints),
            ("override-dependencies", manifest.overrides),
            ("build-constraint-dependencies", manifest.build_constraints),
        ):
            written = (value_at(each, "requirement") or each for each in self.root.array("tool", "uv", key))
            lines = list(declared_lines(each for each in written if isinstance(each, str)))
            if key == "constraint-dependencies":
                # uv overlooks a new constraint on a package that it does not lock.
                known = self.names | {each.name for each in recorded}
                lines = [each for each in lines if not each or each.name in known]
            differing = self._compare(self.root, lines, recorded)
            found |= {name: f"{what} ({key})" for name, what in differing.items()}
        for key, in_lock in (("override-dependencies", "overrides"), ("exclude-dependencies", "excludes")):
            sides = (self.root.array("tool", "uv", key), value_at(self.file.toml, "manifest", in_lock) or ())
            now, then = (set(_scoped_names(each)) for each in sides)
            found = {name: f"and the lock differ on {name} ({key})" for _, name in sorted(now ^ then)} | found
        return found


def _scoped_names(entries: Iterable[object], owner: str = "") -> Iterator[tuple[str, str]]:
    """Each name in a list of overrides or exclusions, after the package that it is limited to, if any."""
    for each in entries:
        if isinstance(inner := value_at(each, "dependencies"), list):
            yield from _scoped_names(inner, canonicalize_name(str(value_at(each, "package", "name"))))
        else:
            yield from ((owner, need.name) for need in needs_from([str(value_at(each, "name") or each)]))


def _groups(project: Pyproject) -> dict[str, list[str]]:
    groups = project.texts_by_group("dependency-groups")
    if legacy := project.array("tool", "uv", "dev-dependencies"):
        groups["dev"] = [*groups.get("dev", ()), *legacy]
    return groups
