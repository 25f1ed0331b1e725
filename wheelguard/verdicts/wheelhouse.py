"""Holds the files at hand against the subjects of a verdict."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from wheelguard.errors import UsageError
from wheelguard.support.intoto import Subject

# What an installer would take from a `--find-links` folder: wheels, source archives and pages of links.
_INSTALLABLE = re.compile(r"\.(whl|egg|zip|t[gbxl]z|(tar|s?html?)(\.\w+)?)\Z", re.IGNORECASE)


def installable_files(targets: Sequence[str]) -> list[str]:
    """The named files, and whatever could be installed from the named folders and those below them."""
    found: dict[str, str] = {}
    for target in targets:
        if not os.path.exists(target):
            raise UsageError(f"{target} does not exist.", "Give wheel files or folders of wheels.")
        for path in _below(target, set()) if os.path.isdir(target) else [target]:
            found.setdefault(os.path.abspath(path), path)
    return sorted(found.values())


def _below(folder: str, seen: set[str]) -> Iterator[str]:
    seen.add(os.path.realpath(folder))
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        if not os.path.isdir(path):
            if _INSTALLABLE.search(name):
                yield path
        elif os.path.realpath(path) not in seen:
            yield from _below(path, seen)


def _sha256(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def mismatches(subjects: Sequence[Subject], paths: Sequence[str], *, subset: bool) -> Iterator[str]:
    """Each file that is extra or changed and, unless a subset will do, each that is missing."""
    signed: dict[str, list[str]] = {}
    for subject in subjects:
        signed.setdefault(subject.name, []).append(subject.sha256)
    known = [path for path in paths if os.path.basename(path) in signed]
    yield from (
        f"Extra: {path} is not in the verdict." for path in paths if os.path.basename(path) not in signed
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for path, sha256 in zip(known, pool.map(_sha256, known), strict=True):
            expected = signed[os.path.basename(path)]
            if sha256 is None:
                yield f"Changed: {path} is not a regular file."
            elif sha256 not in expected:
                yield f"Changed: {path} has sha256 {sha256}, and the verdict says {expected[0]}."
    if not subset:
        for name in sorted(signed.keys() - map(os.path.basename, known)):
            yield f"Missing: {name} is in the verdict, and not among the files given."
    elif not paths:
        yield "Missing: there is no wheel among the files given."
