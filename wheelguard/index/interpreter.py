"""Finds the interpreter that `--python` names, and asks it what it can install."""

import os
import platform
import shutil
import subprocess
import sys

import msgspec
import packaging

from wheelguard.errors import UsageError

_PLACES = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
# Loads our own `packaging` and nothing beside it, since that interpreter may have none.
# A CPython that is too old for it, and is built for this same platform, gives its version alone.
_QUESTION = """
import importlib.util, json, platform, sys
try:
    spec = importlib.util.spec_from_file_location("packaging", sys.argv[1])
    sys.modules["packaging"] = importlib.util.module_from_spec(spec)
    from packaging import markers, tags
    print(json.dumps([[str(tag) for tag in tags.sys_tags()], markers.default_environment()]))
except Exception:
    if [sys.implementation.name, sys.platform, platform.machine(), str(sys.maxsize)] != sys.argv[2:]:
        raise
    print(json.dumps("%d.%d.%d" % sys.version_info[:3]))
"""
_Answer = tuple[list[str], dict[str, str]] | str


def find_interpreter(python: str) -> str:
    """The executable for a path, a virtual environment's folder or a command."""
    candidates = [os.path.join(python, place) for place in _PLACES] if os.path.isdir(python) else [python]
    found = next(filter(os.path.isfile, candidates), None) or shutil.which(python)
    if not found:
        raise UsageError(
            f"No Python interpreter was found at {python}.",
            "Name an executable, or the folder of a virtual environment.",
        )
    # Not resolved: a virtual environment's interpreter is a link that must be run under its own name.
    return os.path.abspath(found)


def ask_interpreter(python: str) -> _Answer:
    """Its tags, best first, and marker values, or else its version. `-I -S` keeps its hooks off."""
    command = [find_interpreter(python), "-I", "-S", "-B", "-c", _QUESTION, packaging.__file__]
    command += ["cpython", sys.platform, platform.machine(), str(sys.maxsize)]
    try:
        answer = subprocess.run(
            command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60, check=True
        )
        told: _Answer = msgspec.json.decode(answer.stdout, type=_Answer)
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError):
        raise UsageError(
            f"{python} did not answer as Python 3.6 or later would.",
            "Check that it runs, or describe the target with --python-version and --platform.",
        ) from None
    return told
