"""Finds the interpreter that `--python` names, and asks it what it can install."""

import os
import shutil
import subprocess

import msgspec
import packaging

from wheelguard.errors import UsageError

_PLACES = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
# Loads our own `packaging` and nothing beside it, since that interpreter may have none.
_QUESTION = """
import importlib.util, json, sys
spec = importlib.util.spec_from_file_location("packaging", sys.argv[1])
sys.modules["packaging"] = importlib.util.module_from_spec(spec)
from packaging import markers, tags
print(json.dumps([[str(tag) for tag in tags.sys_tags()], markers.default_environment()]))
"""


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


def ask_interpreter(python: str) -> tuple[list[str], dict[str, str]]:
    """Its tags, best first, and its marker values. `-I -S` keeps its start-up hooks from running."""
    command = [find_interpreter(python), "-I", "-S", "-B", "-c", _QUESTION, packaging.__file__]
    try:
        answer = subprocess.run(
            command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60, check=True
        )
        return msgspec.json.decode(answer.stdout, type=tuple[list[str], dict[str, str]])
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError):
        raise UsageError(
            f"{python} did not answer as a supported Python interpreter would.",
            "Check that it runs, or describe the target with --python-version and --platform.",
        ) from None
