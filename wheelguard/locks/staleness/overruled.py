"""Settings of pip and uv that make them install other things than a requirements file pins."""

import os
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelguard.index.installer_config import pip_settings, uv_tables
from wheelguard.locks import markers
from wheelguard.locks.graph import needs_from
from wheelguard.locks.lockfile import LockFile, read_from_disk
from wheelguard.locks.pyproject import array_at, value_at
from wheelguard.locks.requirement_lines import logical_lines
from wheelguard.locks.scope import InstallScope
from wheelguard.model.lock import Lock, Pin, Staleness, by_name
from wheelguard.support.versions import same_version

_INDEX_OPTIONS = ("index-url", "extra-index-url", "find-links")


def overruled(lock: Lock, paths: list[str], scope: InstallScope, python: str | None) -> Iterator[Staleness]:
    """`lock` is the files at `paths` as one, and `python` names the interpreter whose pip.conf counts."""
    pins, settings = by_name(lock.pins), pip_settings(python)
    own = set(map(os.path.abspath, paths))

    def told(subject: str, message: str, advice: str, *, is_harmless: bool = False) -> Staleness:
        return Staleness(subject, message, paths[0], "", is_harmless, advice)

    for key, value in settings:
        if key in ("requirement", "editable") and not own.issuperset(map(os.path.abspath, value.split())):
            message = f"pip's `{key}` setting adds to what it installs."
            yield told(key, message, "Remove the setting, and lock what it names.")
    constraints = [value for key, value in settings if key == "constraint"]
    for path in " ".join((*constraints, os.environ.get("UV_CONSTRAINT", ""))).split():
        if lock.open_ended and os.path.abspath(path) not in own and _names_a_source(path, pins):
            message = f"The installer's settings make {path} a constraint, and it names another source."
            yield told("constraint", message, "Lock with hashes, or include that file with -c.")
    advice = "Lock with hashes, and install with `uv pip sync`, with --require-hashes or with pip."
    for name, setting in dict(_replaced_by_uv(pins, scope)).items():
        message = f"Under uv's `{setting}`, `uv pip install` does not keep to the pins for {name}."
        yield told(name, message, advice, is_harmless=not lock.open_ended)


def _statements(path: str) -> list[tuple[str, list[tuple[str, str]]]]:
    data = None if "://" in path else read_from_disk(path)
    file = LockFile(path, data or b"", read_from_disk)
    with file.blaming(None, "Correct that file."):
        return [line.parts() for line in logical_lines(file)]


def _parsed(text: object) -> Requirement | None:
    try:
        return Requirement(str(text))
    except InvalidRequirement:
        return None


def _names_a_source(path: str, pins: dict[str, list[Pin]]) -> bool:
    for text, options in _statements(path):
        each = _parsed(text)
        if each and each.url and canonicalize_name(each.name) in pins:
            return True
        if any(name in _INDEX_OPTIONS for name, _ in options):
            return True
    return False


def _replaced_by_uv(pins: dict[str, list[Pin]], scope: InstallScope) -> Iterator[tuple[str, str]]:
    """An override takes the place of a pin, and `dependency-metadata` that of a wheel's requirements."""
    tables = [table for _, table in uv_tables()]
    texts: list[object] = [each for table in tables for each in table.override_dependencies]
    texts += (text for path in os.environ.get("UV_OVERRIDE", "").split() for text, _ in _statements(path))
    for override in filter(None, map(_parsed, texts)):
        if not scope.on_target(markers.under(str(override.marker or ""))):
            continue
        exact = [each.version for each in override.specifier if each.operator in ("==", "===")]
        name = canonicalize_name(override.name)
        from_index = [pin for pin in pins.get(name, ()) if pin.source == "index"]
        if from_index and not any(
            same_version(pin.version or "", one) for pin in from_index for one in exact
        ):
            yield name, "override-dependencies"
    for table in tables:
        for entry in array_at(table.dependency_metadata):
            name = canonicalize_name(str(value_at(entry, "name")))
            needs = needs_from(map(str, array_at(entry, "requires-dist")))
            if name in pins and any(need.name not in pins and not need.marker for need in needs):
                yield name, "dependency-metadata"
