"""Which Python a run is for: the one that the options name, the project's, the lock's, or the runner's."""

import os
import re
import sys
from collections.abc import Sequence

from wheelguard.errors import UsageError
from wheelguard.model.request import Request, TargetOptions
from wheelguard.support.user_files import read_user_text
from wheelguard.support.versions import admits

# As pyenv and uv write it: 3.12, 3.12.4, 3.14t, 3.15.0rc1, cpython@3.12 or cpython-3.12.4-linux-x86_64-gnu.
_PINNED = re.compile(
    r"(?:(?:c?python|cp)[@-]?|==)?(3)\.?(\d\d?)(\.\d{1,3})?(?:(?:a|b|rc)\d+)?(t?)(?:[-+].*)?"
)
_MINORS = range(6, 30)
_MICROS = range(40)


def is_named(options: TargetOptions) -> bool:
    """Whether the options settle the Python, so that no file has a say."""
    return bool(options.python or options.python_version or options.all_platforms)


def pair_of(version: str) -> tuple[int, int]:
    """(3, 12) for 3.12, 312, 3.12.4 or 3.12t. Raises UsageError for anything else."""
    if not (found := re.fullmatch(r"([23])\.?(\d\d?)(?:\.\d{1,3})?t?", version.strip())):
        raise UsageError(f"{version} is not a Python version.", "Write it as 3.12, 3.12.4 or 3.14t.")
    return int(found[1]), int(found[2])


def default_python(options: TargetOptions) -> str:
    """The release of the options' interpreter, as 3.12.4. Only another than the running one is asked."""
    if options.interpreter:
        from wheelguard.index.target import resolve_target

        if target := resolve_target(TargetOptions(python=options.interpreter)):
            return re.split(r"[^\d.]", target.environment["python_full_version"])[0]
    return ".".join(map(str, sys.version_info[:3]))


def nearest_admitted(specifiers: Sequence[str], version: str | None) -> str | None:
    """The Python that meets one of the specifiers and is closest to `version`, or to the runner's."""
    own = pair_of(version or default_python(TargetOptions()))[1]
    minors = sorted(_MINORS, key=lambda minor: (abs(minor - own), -minor))
    releases = (f"3.{minor}.{micro}" for minor in minors for micro in _MICROS)
    return next((each.removesuffix(".0") for each in releases if admits(specifiers, each)), None)


def _version_file(request: Request) -> str | None:
    """The nearest one at or above the lock, or else the working folder, within the repository."""
    lock = next(filter(os.path.isfile, request.locks), None)
    try:
        folder = os.path.dirname(os.path.abspath(lock)) if lock else os.getcwd()
    except OSError:
        return None
    # Not by pathlib, whose import would add a fortieth to the check of one wheel.
    while not os.path.isfile(path := os.path.join(folder, ".python-version")):
        if os.path.exists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return path


def project_python(request: Request) -> tuple[str | None, str]:
    """The version that `.python-version` asks for, if the runner is another, and the reason to report."""
    if not (path := _version_file(request)):
        return None, ""
    if is_named(request.target):
        return None, "as the options say, which come before .python-version"
    lines = (line.strip() for line in read_user_text(path, "Python version file").splitlines())
    wanted = next((line for line in lines if line and not line.startswith("#")), "system")
    runner = default_python(request.target)
    if found := _PINNED.fullmatch(wanted.lower()):
        free = "t" if found[4] or "+freethreaded" in wanted else ""
        version = f"{found[1]}.{found[2]}{found[3] or ''}"
        fits = f"{runner}.".startswith(f"{version}.") and bool(free) == ("t" in getattr(sys, "abiflags", ""))
        return (None, "") if fits else (version + free, "as .python-version asks")
    if wanted[0] in "<>~!=" and not admits([wanted], runner):
        return nearest_admitted([wanted], runner), "as .python-version asks"
    if wanted == "system" or wanted[0] in "<>~!=":
        return None, ""
    return None, "the runner's, since .python-version names no version of CPython"


def told(python: tuple[int, int] | None, why: str) -> str:
    """The report's line on the target. Empty if there is nothing to explain."""
    return f"Python {python[0]}.{python[1]}, {why}" if python and why else ""
