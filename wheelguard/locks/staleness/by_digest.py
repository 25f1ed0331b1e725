"""Poetry, PDM and Pipenv keep a digest of the project's requirements in the lock, and go by that."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from packaging.utils import canonicalize_name

from wheelguard.locks.graph import Need
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject, value_at
from wheelguard.locks.scope import InstallScope
from wheelguard.locks.staleness.unmet import every_pin, unmet
from wheelguard.locks.staleness.workspaces import members_of
from wheelguard.model.lock import Lock, Staleness

_POETRY_KEYS = ("dependencies", "source", "extras", "dev-dependencies")
_PIPFILE_SETTINGS = ("source", "requires", "scripts", "pipfile", "pipenv", "default", "develop")
_PIPFILE_CATEGORIES = {"packages": "default", "dev-packages": "develop"}


def differences(file: LockFile, lock: Lock, scope: InstallScope) -> Iterator[Staleness]:
    if lock.format == "Pipfile.lock":
        meta = json.loads(file.text)["_meta"]
        yield from _pipenv(file, lock, scope, value_at(meta, "hash", "sha256"), meta.get("sources"))
    elif lock.format == "poetry.lock":
        yield from _poetry(file, lock, scope)
    elif lock.format == "pdm.lock":
        metadata = file.toml["metadata"]
        digest = str(metadata.get("content_hash")).removeprefix("sha256:")
        yield from _pdm(file, lock, scope, digest, metadata.get("lock_inputs"))
    elif digest := value_at(file.toml, "tool", "pipenv", "pipfile_hash"):
        yield from _pipenv(file, lock, scope, digest, None)
    elif (digest := value_at(file.toml, "tool", "pdm", "hashes", "sha256")) and not file.beside("pdm.lock"):
        yield from _pdm(file, lock, scope, digest, value_at(file.toml, "tool", "pdm", "lock_inputs"))


def _digest(content: object, separators: tuple[str, str] | None = None) -> str:
    text = json.dumps(content, sort_keys=True, separators=separators, default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def _told(path: str, command: str, missing: dict[str, str], otherwise: str | None) -> Iterator[Staleness]:
    """Names each requirement that is not met. With none, `otherwise` says what a changed digest leads to."""
    for name, what in missing.items():
        yield Staleness(name, f"{path} {what}.", path, command)
    if otherwise and not missing:
        yield Staleness(
            path, f"{path} does not match the lock's digest of it, so {otherwise}.", path, command
        )


def _poetry_digests(project: Pyproject, lock_text: str) -> list[str]:
    """As Poetry 1 took it, as 2.0 did with [project], and as 2.3 does with [dependency-groups] too."""
    tool = project.table("tool", "poetry")
    given = {key: tool[key] for key in (*_POETRY_KEYS, "group") if key in tool}
    digests = [_digest(dict.fromkeys(_POETRY_KEYS) | given)]
    keys = ("requires-python", "dependencies", "optional-dependencies")
    content: dict[str, object] = {"tool": {"poetry": given}}
    for table, values in (
        ("project", {key: value for key, value in project.table("project").items() if key in keys}),
        ("dependency-groups", project.table("dependency-groups")),
    ):
        if values:
            content[table] = values
            digests.append(_digest(content))
    # Poetry too goes by the first line to tell whether the digest may leave the groups out.
    made_by = re.match(r".*?Poetry (\d{1,4})\.(\d{1,4})", lock_text)
    return digests[-1:] if made_by and (int(made_by[1]), int(made_by[2])) >= (2, 3) else digests


def _poetry(file: LockFile, lock: Lock, scope: InstallScope) -> Iterator[Staleness]:
    from wheelguard.locks import poetry

    project, metadata = Pyproject(file), file.toml["metadata"]
    if not (project.table("tool", "poetry") or project.table("project")):
        return
    is_fresh = metadata.get("content-hash") in _poetry_digests(project, file.text)
    asked = poetry.requirements_by_group(
        file, project, reads_project=metadata.get("lock-version", "") >= "2.1"
    )
    # The Poetry that made a fresh lock may have known nothing of [dependency-groups].
    needs = [need for group, each in asked.items() if group in lock.groups or not is_fresh for need in each]
    missing = unmet(needs, every_pin(lock), scope, exempt=("python", project.name), versions=not is_fresh)
    if missing:
        yield from _told(project.path, "poetry lock", missing, None)
    elif not is_fresh:
        message = (
            f"{project.path} does not match the lock's digest of it, so `poetry install` refuses the lock."
        )
        yield Staleness(project.path, message, project.path, "poetry lock", is_harmless=True)


def _pdm_digests(project: Pyproject) -> Iterator[str]:
    """As PDM takes it now, and as it did before it normalised the groups' names or read all its settings."""
    legacy, resolution = (
        project.table("tool", "pdm", "dev-dependencies"),
        project.table("tool", "pdm", "resolution"),
    )
    groups: dict[str, list[Any]] = {}
    for keys in (("dependency-groups",), ("tool", "pdm", "dev-dependencies")):
        for name in project.table(*keys):
            groups.setdefault(canonicalize_name(name), []).extend(project.array(*keys, name))
    content = {
        "sources": project.array("tool", "pdm", "source"),
        "dependencies": project.array("project", "dependencies"),
        "optional-dependencies": project.table("project", "optional-dependencies"),
        "requires-python": project.get("project", "requires-python") or "",
    }
    overrides = resolution.get("overrides") or project.table("tool", "pdm", "overrides")
    for development in (groups, groups if project.table("dependency-groups") else legacy):
        for settings in ({"resolution": resolution}, {"overrides": overrides}):
            yield _digest(content | settings | {"dev-dependencies": development})


def _with_members(digest: str, members: Mapping[str, Pyproject]) -> str:
    parts = (part for folder, each in sorted(members.items()) for part in (folder, next(_pdm_digests(each))))
    return hashlib.sha256("\0".join((digest, *parts)).encode()).hexdigest()


def _pdm(file: LockFile, lock: Lock, scope: InstallScope, digest: str, inputs: object) -> Iterator[Staleness]:
    """Where the lock records its `inputs`, PDM goes by those and by the requirements."""
    from wheelguard.locks import pdm
    from wheelguard.locks.staleness.pdm_inputs import changed_inputs

    root = Pyproject(file)
    if not root.table("project"):
        return
    members = {
        os.path.relpath(os.path.dirname(each.path), file.absolute(".")).replace(os.sep, "/"): each
        for each in members_of(file, root, "pdm")
    }
    digests = list(_pdm_digests(root))
    if root.table("tool", "pdm", "workspace"):
        digests.append(_with_members(digests[0], members))
    changed = (
        list(changed_inputs(inputs, root, members, every_pin(lock)))
        if inputs
        else [root] * (digest not in digests)
    )
    resolution = ("tool", "pdm", "resolution")
    replaced = (*root.array(*resolution, "excludes"), *root.table(*resolution, "overrides"))
    exempt = {root.name, *(canonicalize_name(str(name).partition("[")[0]) for name in replaced)}
    for project in (root, *members.values()):
        groups = lock.groups if project is root else {"default"}
        needs = [need for group, each in pdm.declared(project).items() if group in groups for need in each]
        missing = unmet(needs, every_pin(lock), scope, exempt=exempt, versions=bool(inputs or changed))
        otherwise = "`pdm install` locks again" if project in changed else None
        yield from _told(project.path, "pdm lock --update-reuse", missing, otherwise)


def _pipenv(
    file: LockFile, lock: Lock, scope: InstallScope, digest: object, locked_sources: object
) -> Iterator[Staleness]:
    pipfile = file.beside("Pipfile")
    if pipfile and value_at(pipfile.toml, "build-system", "requires"):
        message = f"Pipenv installs what {pipfile.path} requires under [build-system], and never locks it."
        advice = "Move those requirements to a category of their own, and run `pipenv lock`."
        yield Staleness("build-system", message, pipfile.path, "pipenv lock", advice=advice)
    # With no source of its own a Pipfile gets the default one, which the lock then lists.
    if pipfile is None or not (sources := pipfile.toml.get("source", locked_sources)):
        return
    written: dict[str, dict[str, Any]] = {"default": {}, "develop": {}}
    for category, entries in pipfile.toml.items():
        if category not in _PIPFILE_SETTINGS and isinstance(entries, dict):
            written[_PIPFILE_CATEGORIES.get(category, category)] = entries
    meta = {"_meta": {"sources": sources, "requires": pipfile.toml.get("requires", {})}}
    normal = {key: {canonicalize_name(name): each[name] for name in each} for key, each in written.items()}
    # Earlier releases of Pipenv took the names as they are spelt.
    if digest not in [_digest(meta | each, (",", ":")) for each in (written, normal)]:
        needs = [Need(name) for each in normal.values() for name in each if isinstance(each[name], str)]
        missing = unmet(needs, every_pin(lock), scope, exempt=("pip", "setuptools", "wheel"), versions=False)
        yield from _told(pipfile.path, "pipenv lock", missing, "`pipenv install` locks again")
