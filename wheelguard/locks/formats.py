"""Tells a lock's format by its content, since an old lock is often saved under another name."""

import importlib
import re
from collections import Counter
from typing import Any

from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.merge import merge_locks
from wheelguard.locks.pins import blaming, limit_forks
from wheelguard.locks.scope import Scope
from wheelguard.model.lock import Lock
from wheelguard.support.user_files import detect_encoding

FORMATS = "a pinned requirements file, pylock.toml, uv.lock, poetry.lock, pdm.lock or Pipfile.lock"

_FIRST_STATEMENT = re.compile(r"^[ \t\ufeff]*+([^#\s][^\r\n]{0,200})", re.M)
# No requirement starts with a bracket, or assigns a string or a table. uv.lock starts with its version.
_TOML_STATEMENT = re.compile(r"""\[|version[ \t]*=[ \t]*\d|["']?[A-Za-z][\w.-]*["']?[ \t]*=[ \t]*["'\[{]""")
_TOML_NAMES = (".toml", "uv.lock", "poetry.lock", "pdm.lock")
_CONFLICT_MARKER = re.compile(r"^<{7}(?: |\r?$)", re.M)


def parse_lock(file: LockFile, scope: Scope) -> Lock:
    # Lenient, for sniffing only: a requirements file may declare an encoding of its own.
    text = file.data.decode(detect_encoding(file.data), "replace").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise file.error("this is not a text file.", f"A lock is {FORMATS}.")
    if conflict := _CONFLICT_MARKER.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        raise file.error("a merge conflict is unresolved.", "Resolve it, then lock again.", line)
    first = _FIRST_STATEMENT.search(text)
    try:
        with blaming(file, None):
            lock = merge_locks([_parse(file, first[1] if first else "", scope)])
            entries = Counter(pin.name for pin in (*lock.pins, *(each.pin for each in lock.left_out)))
            for name, count in entries.items():
                limit_forks(name, count)
            return lock
    except RecursionError:
        raise file.error("it is nested too deeply.") from None


def _parse(file: LockFile, first_statement: str, scope: Scope) -> Lock:
    arguments: tuple[object, ...] = (file, scope)
    # The name decides only when the content does not, so that a damaged lock gets its own format's message.
    if first_statement.startswith("{") or file.path.endswith("Pipfile.lock"):
        module = "pipfile"
    elif _TOML_STATEMENT.match(first_statement) or file.path.endswith(_TOML_NAMES):
        document = file.toml()
        module, arguments = _toml_format(file, document), (*arguments, document)
    else:
        module = "requirements"
    # Each reader is imported only when its format turns up.
    lock: Lock = importlib.import_module(f"wheelguard.locks.{module}").read(*arguments)
    return lock


def _toml_format(file: LockFile, document: dict[str, Any]) -> str:
    metadata = document.get("metadata")
    if "lock-version" in document:
        return "pylock"
    if isinstance(metadata, dict) and metadata.keys() & {"content-hash", "lock-version"}:
        return "poetry"
    if isinstance(metadata, dict) and "lock_version" in metadata:
        return "pdm"
    if "version" in document and ("requires-python" in document or "package" in document):
        return "uv"
    if document.keys() & {"project", "tool", "build-system", "source", "dependency-groups"}:
        raise file.error(
            "this declares dependencies, but does not lock them.",
            "Run `uv lock`, `poetry lock`, `pdm lock` or `pipenv lock`, and name the file that it writes.",
        )
    raise file.error("this is no lock that wheelguard knows, or it is cut short.", f"A lock is {FORMATS}.")
