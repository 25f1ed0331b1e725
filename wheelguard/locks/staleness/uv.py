"""uv.lock records what each local project asked for. On any difference, `uv sync` locks again."""

import fnmatch
import glob
import os
from collections.abc import Iterator, Sequence

from msgspec import Struct
from packaging.utils import canonicalize_name

from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject
from wheelguard.locks.scope import InstallScope
from wheelguard.locks.staleness.unmet import every_pin, unmet
from wheelguard.locks.staleness.uv_markers import Machines
from wheelguard.locks.staleness.uv_requirements import Line, Recorded, Sources, compare, declared_lines
from wheelguard.locks.staleness.uv_settings import changed_settings, retired_indexes
from wheelguard.model.lock import Lock, Staleness
from wheelguard.support.versions import same_version


class _Table(Struct, rename="kebab"):
    pass


class _Metadata(_Table):
    requires_dist: list[Recorded] = []
    requires_dev: dict[str, list[Recorded]] = {}
    dependency_groups: dict[str, list[Recorded]] = {}


class _Package(_Table):
    name: str
    source: dict[str, str]
    version: str | None = None
    metadata: _Metadata | None = None

    @property
    def folder(self) -> str | None:
        return next(
            (self.source[key] for key in ("editable", "virtual", "directory") if key in self.source), None
        )


class _Manifest(_Table):
    members: list[str] = []
    requirements: list[Recorded] = []
    dependency_groups: dict[str, list[Recorded]] = {}
    constraints: list[Recorded] = []
    overrides: list[Recorded] = []
    build_constraints: list[Recorded] = []
    excludes: list[object] = []


class _Document(_Table):
    requires_python: str = ""
    manifest: _Manifest | None = None
    package: list[_Package] = []


def differences(file: LockFile, lock: Lock, scope: InstallScope) -> Iterator[Staleness]:
    root = Pyproject(file)
    if root.table("project") or root.table("tool", "uv", "workspace") or root.table("dependency-groups"):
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
        for project in (self.root, *self._members_on_disk()):
            if project.table("project") and (project.name, os.path.abspath(project.path)) not in locked:
                yield from _told(
                    project, {project.name: f"is the project {project.name}, which the lock lacks"}
                )
        for package, project in self.local:
            if project.table("project"):
                yield from _told(project, self._of_project(package, project))
        yield from _told(self.root, self._of_manifest())
        for name in changed_settings(self.file, self.members, self.machines):
            message = f"The setting `{name}` is not what the lock was made with, so `uv sync` locks again."
            yield Staleness(name, message, self.file.path, "uv lock")
        for url in sorted(retired_indexes(self.file, self.members)):
            yield from _told(self.root, {"index": f"does not name the index {url}, which the lock uses"})

    def _members_on_disk(self) -> Iterator[Pyproject]:
        included, excluded = (
            [os.path.normpath(str(each)) for each in self.root.array("tool", "uv", "workspace", key)]
            for key in ("members", "exclude")
        )
        top = self.file.absolute(".")
        for folder in sorted({each for pattern in included for each in glob.glob(pattern, root_dir=top)}):
            if not any(fnmatch.fnmatch(folder, pattern) for pattern in excluded):
                project = Pyproject(self.file, folder)
                if project.get("tool", "uv", "managed") is not False:
                    yield project

    def _compare(
        self,
        project: Pyproject,
        asked: Sequence[Line | None],
        recorded: list[Recorded],
        *,
        by_marker: bool = True,
    ) -> dict[str, str]:
        projects = [project, self.root] if project in self.members else [project]
        sources = Sources([] if self.root.get("tool", "uv", "no-sources") else projects)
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
        if "dependencies" in dynamic or "optional-dependencies" in dynamic or project.table("tool", "poetry"):
            asked.append(None)
        found |= self._compare(project, asked, package.metadata.requires_dist)
        return found | self._of_groups(
            project, package.metadata.requires_dev | package.metadata.dependency_groups
        )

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
        manifest, found = self.manifest, dict[str, str]()
        for key, recorded in (
            ("constraint-dependencies", manifest.constraints),
            ("override-dependencies", manifest.overrides),
            ("build-constraint-dependencies", manifest.build_constraints),
        ):
            texts = [each for each in self.root.array("tool", "uv", key) if isinstance(each, str)]
            is_whole = len(texts) == len(self.root.array("tool", "uv", key))
            differing = self._compare(self.root, [*declared_lines(texts), *[None] * (not is_whole)], recorded)
            found |= {name: f"{what} ({key})" for name, what in differing.items()}
        now, then = (
            {canonicalize_name(each) for each in names if isinstance(each, str)}
            for names in (self.root.array("tool", "uv", "exclude-dependencies"), manifest.excludes)
        )
        found |= {name: f"and the lock differ on excluding {name}" for name in sorted(now ^ then)}
        if self.root.table("project"):
            return found
        # Older locks hold all the groups of a root that is no project as one list.
        older = self._unmet(self.root) if manifest.requirements else None
        return found | (self._of_groups(self.root, manifest.dependency_groups) if older is None else older)


def _groups(project: Pyproject) -> dict[str, list[str]]:
    groups = project.texts_by_group("dependency-groups")
    if legacy := project.array("tool", "uv", "dev-dependencies"):
        groups["dev"] = [*groups.get("dev", ()), *legacy]
    return groups
