"""Pipfile.lock, read as `pipenv sync` installs it: `default`, and other categories on request."""

import json
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.locks import markers, pins
from wheelguard.locks.lockfile import LockFile, quoted
from wheelguard.locks.scope import InstallScope, PinSorter
from wheelguard.model.lock import Lock, Pin
from wheelguard.support.names import normalise

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*+:)?|[{}\n]')
_PYTHON = re.compile(r"3\.\d\d?(\.\d{1,3})?")
_BUILD_OPTION = re.compile(
    r"-C|--config-settings=|--(no-build-isolation|use-pep517|no-cache-dir|no-deps|(no-)?compile|verbose)$"
)
_EXACT = re.compile(r"(?:===?)?\s*(\d[^\s,*]*)")


class _PipenvSource(Struct):
    url: str
    name: str = ""


class _PipenvMeta(Struct, rename="kebab"):
    pipfile_spec: int = 6
    sources: list[_PipenvSource] = []
    requires: dict[str, Any] = {}


class _PipenvEntry(Struct):
    version: str = ""
    hashes: list[str] = []
    markers: str | None = None
    extras: list[str] = []
    index: str | None = None
    file: str | None = None
    path: str | None = None
    git: str | None = None
    hg: str | None = None
    svn: str | None = None
    bzr: str | None = None
    ref: str | None = None
    subdirectory: str | None = None
    editable: bool = False
    pip_args: list[str] | str = []


def read(file: LockFile, scope: InstallScope) -> Lock:
    try:
        document = json.loads(file.text)
    except json.JSONDecodeError as error:
        raise file.error(f"not valid JSON: {error.msg}.", line=error.lineno) from None
    if not isinstance(document, dict) or "_meta" not in document:
        raise file.error("this JSON file is not a Pipfile.lock.", "Name the file that `pipenv lock` writes.")
    meta = file.convert(document.pop("_meta"), _PipenvMeta)
    if meta.pipfile_spec > 6:
        raise file.error(f"Pipenv's lock format {meta.pipfile_spec} is too new.", "Upgrade wheelguard.")
    categories = file.convert(document, dict[str, dict[str, dict[str, Any]]])
    lines = _entry_lines(file.text)
    sorter = PinSorter(scope)
    for category, entries in categories.items():
        selected = bool(scope.groups([category], ["default"]))
        for name, raw in entries.items():
            line = lines.get((category, name))
            with file.blaming(line):
                entry = file.convert(raw, _PipenvEntry)
                # Pipenv ignores keys such as `sys_platform` here, and even `markers` on an editable entry.
                condition = selected and (entry.editable or markers.under(entry.markers))
                if scope.on_target(condition) and not scope.is_baseline:
                    _refuse_pip_args(name, entry.pip_args)
                exact = _EXACT.fullmatch(entry.version.strip())
                pin = pins.base_pin(name, exact and exact[1], file.at(line), entry.extras)
                # Pipenv leaves a package unresolved when its marker fails on the machine that locks.
                sorter.add(_placed(file, pin, entry, meta, scope.on_target(condition)), condition)
    built = (name for each in categories.values() for name, raw in each.items() if raw.get("no_binary"))
    python = _PYTHON.match(
        str(meta.requires.get("python_full_version") or meta.requires.get("python_version"))
    )
    lock = sorter.lock(file, "Pipfile.lock", categories)
    return replace(
        lock, built_from_source=frozenset(map(normalise, built)), python=python[0] if python else None
    )


def _refuse_pip_args(name: str, written: list[str] | str) -> None:
    """Pipenv hands these to pip, to which they can name other files or further packages."""
    words = iter([written] if isinstance(written, str) else written)
    for word in words:
        if word in ("-C", "--config-settings"):
            next(words, None)
        elif not _BUILD_OPTION.match(word):
            raise ValueError(
                f"{name} gives pip {quoted(word)} in `pip_args`, which may change what is installed"
            )


def _placed(file: LockFile, pin: Pin, entry: _PipenvEntry, meta: _PipenvMeta, needed: bool) -> Pin:
    pin = pins.within(pin, entry.subdirectory)
    if repository := entry.git or entry.hg or entry.svn or entry.bzr:
        return pins.from_repository(pin, repository, entry.ref, is_git=bool(entry.git))
    if place := entry.file or entry.path:
        return pins.from_place(pin, file.expanded(place, "Pipfile"), file, entry.hashes)
    if pin.version is None and not needed:
        return pin
    # Pipenv looks in the named source alone, and in the first one for a package that names none.
    source = next((each for each in meta.sources if entry.index in (None, each.name)), None)
    if source is None and meta.sources:
        raise ValueError(f"{pin.name} names the index {entry.index!r}, which the lock does not list")
    pin = pins.from_index(pin, file.expanded(source.url, "Pipfile") if source else None)
    return replace(pin, hashes=pins.digests(entry.hashes))


def _entry_lines(text: str) -> dict[tuple[str, str], int]:
    """The line of each package's key, by category and name."""
    lines = {}
    line, depth, category = 1, 0, ""
    for token in _TOKEN.finditer(text):
        if token[2] and depth == 1:
            category = json.loads(token[1])
        elif token[2] and depth == 2:
            lines[category, json.loads(token[1])] = line
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        line += token[0].count("\n")
    return lines
