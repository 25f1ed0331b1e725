"""Tells which installed distributions are a lock's own projects."""

import os
import tomllib
from collections.abc import Sequence

from wheelguard.environment.disk import read_text
from wheelguard.environment.layout import source_url
from wheelguard.index.address import is_local, local_path
from wheelguard.model.job import Installed
from wheelguard.model.lock import Lock
from wheelguard.support.names import normalise


def own_projects(lock: Lock, distributions: Sequence[Installed]) -> set[str]:
    """Their names. A line such as `-e .` gives only a folder, which need not be called as its project is."""
    names: set[str] = set()
    from_folder = {_folder(url): each.name for each in distributions if is_local(url := source_url(each))}
    for pin in (each.pin for each in lock.left_out if each.pin.source == "project"):
        folder = _folder(pin.origin or ".", os.path.dirname(pin.location.path))
        names.add(pin.name)
        if folder and (name := _declared_name(folder) or from_folder.get(folder)):
            names.add(name)
    if "poetry" in lock.format or "pdm" in lock.format:
        # These tools install the project beside the lock, and leave it out of the lock.
        folders = {os.path.dirname(pin.location.path) for pin in lock.pins}
        names.update(filter(None, map(_declared_name, folders)))
    return names


def _folder(place: str, base: str = "") -> str:
    try:
        path = local_path(place) if is_local(place) else place.partition("#egg=")[0]
        return os.path.realpath(os.path.join(base, path))
    except (ValueError, OSError):
        return ""


def _declared_name(folder: str) -> str | None:
    try:
        document = tomllib.loads(read_text(os.path.join(folder, "pyproject.toml")))
        return normalise(str(document.get("project", {}).get("name") or document["tool"]["poetry"]["name"]))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
