"""The table of lock formats. Content tells the format, since an old lock is often saved under any name."""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct

import wheelguard.locks
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.merge import merge_locks
from wheelguard.locks.pins import limit_forks
from wheelguard.locks.scope import InstallScope
from wheelguard.model.lock import Lock

if TYPE_CHECKING:
    import wheelguard.locks.pdm
    import wheelguard.locks.pipfile
    import wheelguard.locks.poetry
    import wheelguard.locks.pylock
    import wheelguard.locks.requirements
    import wheelguard.locks.uv


class LockReader(Protocol):
    """The module that reads one format."""

    def read(self, file: LockFile, scope: InstallScope) -> Lock:
        """The file's pins, sorted by `scope`. A wrong file raises `file.error(...)` or ValueError."""


class LockFormat(Struct, frozen=True, kw_only=True):
    """One row of LOCK_FORMATS."""

    # For messages. A path that ends in it is taken to have this syntax, whatever it holds.
    name: str
    syntax: Literal["json", "toml", "lines"]
    # Asked only about files of that syntax.
    recognises: Callable[[LockFile], bool] = lambda _: True
    # The globs that `init` looks for. Formats with a lower `preference` are looked for first.
    usual_names: tuple[str, ...] = ()
    preference: int = 6
    # Imports the module when it is called.
    reader: Callable[[], LockReader]


def _has_metadata(file: LockFile, *keys: str) -> bool:
    metadata = file.toml.get("metadata")
    return isinstance(metadata, dict) and any(key in metadata for key in keys)


# The first row that recognises a file reads it.
LOCK_FORMATS = (
    LockFormat(
        name="pylock.toml",
        syntax="toml",
        recognises=lambda file: "lock-version" in file.toml,
        usual_names=("pylock.toml", "pylock.*.toml"),
        preference=5,
        reader=lambda: wheelguard.locks.pylock,
    ),
    LockFormat(
        name="poetry.lock",
        syntax="toml",
        recognises=lambda file: _has_metadata(file, "content-hash", "lock-version"),
        usual_names=("poetry.lock",),
        preference=2,
        reader=lambda: wheelguard.locks.poetry,
    ),
    LockFormat(
        name="pdm.lock",
        syntax="toml",
        recognises=lambda file: _has_metadata(file, "lock_version"),
        usual_names=("pdm.lock",),
        preference=3,
        reader=lambda: wheelguard.locks.pdm,
    ),
    LockFormat(
        name="uv.lock",
        syntax="toml",
        recognises=lambda file: (
            "version" in file.toml and bool(file.toml.keys() & {"requires-python", "package"})
        ),
        usual_names=("uv.lock",),
        preference=1,
        reader=lambda: wheelguard.locks.uv,
    ),
    LockFormat(
        name="Pipfile.lock",
        syntax="json",
        usual_names=("Pipfile.lock",),
        preference=4,
        reader=lambda: wheelguard.locks.pipfile,
    ),
    LockFormat(
        name="a pinned requirements file",
        syntax="lines",
        usual_names=("requirements.lock", "requirements.txt", "requirements*.txt", "requirements/*.txt"),
        # Beside a tool's own lock, it is usually an export of that.
        preference=9,
        reader=lambda: wheelguard.locks.requirements,
    ),
)

_FIRST_STATEMENT = re.compile(r"^[ \t\ufeff]*+([^#\s][^\r\n]{0,200})", re.M)
# No requirement starts with a bracket, or assigns a string or a table. uv.lock starts with its version.
_TOML_STATEMENT = re.compile(r"""\[|version[ \t]*=[ \t]*\d|["']?[A-Za-z][\w.-]*["']?[ \t]*=[ \t]*["'\[{]""")
_CONFLICT_MARKER = re.compile(r"^<{7}(?: |\r?$)", re.M)


def usual_lock_names() -> list[str]:
    """The globs under which projects keep their locks, the most preferred first."""
    rows = sorted(LOCK_FORMATS, key=lambda row: row.preference)
    return [name for row in rows for name in row.usual_names]


def parse_lock(file: LockFile, scope: InstallScope) -> Lock:
    """Reads a file of any format in the table. Raises UsageError if it is no lock, or a damaged one."""
    # Lenient, for sniffing only: a requirements file may declare an encoding of its own.
    text = file.data.decode(json.detect_encoding(file.data), "replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise file.error("this is not a text file.", _name_the_formats())
    if conflict := _CONFLICT_MARKER.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        raise file.error("a merge conflict is unresolved.", "Resolve it, then lock again.", line)
    first = _FIRST_STATEMENT.search(text)
    try:
        with file.blaming(None):
            lock = merge_locks([_format_of(file, first[1] if first else "").reader().read(file, scope)])
            entries = Counter(pin.name for pin in (*lock.pins, *(each.pin for each in lock.left_out)))
            for name, count in entries.items():
                limit_forks(name, count)
            return lock
    except RecursionError:
        raise file.error("it is nested too deeply.") from None


def _format_of(file: LockFile, first_statement: str) -> LockFormat:
    # The name counts too, so that a damaged lock gets its own format's message.
    by_name = {row.syntax for row in LOCK_FORMATS if file.path.endswith(row.name)}
    is_toml = _TOML_STATEMENT.match(first_statement) or "toml" in by_name or file.path.endswith(".toml")
    syntax = (
        "json" if first_statement.startswith("{") or "json" in by_name else "toml" if is_toml else "lines"
    )
    for row in LOCK_FORMATS:
        if row.syntax == syntax and row.recognises(file):
            return row
    if file.toml.keys() & {"project", "tool", "build-system", "source", "dependency-groups"}:
        raise file.error(
            "this declares dependencies, but does not lock them.",
            "Run `uv lock`, `poetry lock`, `pdm lock` or `pipenv lock`, and name the file that it writes.",
        )
    raise file.error("this is no lock that wheelguard knows, or it is cut short.", _name_the_formats())


def _name_the_formats() -> str:
    *others, last = (row.name for row in LOCK_FORMATS)
    return f"A lock is {', '.join(others)} or {last}."
