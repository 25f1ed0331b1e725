"""One file of a lock, on disk or in a commit, and the errors that point into it."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec

from wheelguard.errors import UsageError
from wheelguard.model.lock import Location
from wheelguard.support.credentials import redact
from wheelguard.support.inert import shorten
from wheelguard.support.user_files import decode_user_text, read_user_bytes

Shape = TypeVar("Shape")
Made = TypeVar("Made")

LOCK_AGAIN = "Write the lock again with the tool that made it."


def read_from_disk(path: str) -> bytes | None:
    return read_user_bytes(path, "file") if os.path.exists(path) else None


def quoted(text: str) -> str:
    """A piece of a lock for a message. It is masked before it is cut, or half a password could show."""
    return repr(shorten(redact(text), 120))


class LockFile:
    """A file's bytes. `read` gives other files of the same tree, and `ref` names its commit, if any."""

    def __init__(
        self, path: str, data: bytes, read: Callable[[str], bytes | None], ref: str | None = None
    ) -> None:
        self.path = path
        self.data = data
        self._read = read
        self._ref = ref
        self.label = f"{path} at {ref}" if ref else path

    @functools.cached_property
    def text(self) -> str:
        return decode_user_text(self.data, self.label)

    def beside(self, name: str) -> "LockFile | None":
        """Another file of the same tree, named from this one's folder."""
        path = os.path.normpath(os.path.join(os.path.dirname(self.path), name))
        data = self._read(path)
        return None if data is None else LockFile(path, data, self._read, self._ref)

    def absolute(self, path: str) -> str:
        return os.path.abspath(os.path.join(os.path.dirname(self.path), path))

    def expanded(self, place: str, project_file: str) -> str:
        """A URL or path with its variables filled in. Raises ValueError if they would go to a server that
        the project file beside the lock does not give them to, since they often hold a login."""
        filled = os.path.expandvars(place)
        if filled != place and filled.lower().startswith("http") and (project := self.beside(project_file)):
            server = "/".join(place.split("/")[:3])
            if not re.search(re.escape(server) + r"""[/"'\s]""", project.text):
                raise ValueError(f"a URL holds variables, and {project_file} does not name its server so")
        return filled

    def at(self, line: int | None) -> Location:
        return Location(self.path, line)

    def error(self, cause: str, advice: str = LOCK_AGAIN, line: int | None = None) -> UsageError:
        """An error to raise, which names this file."""
        place = self.label if line is None else f"{self.label}, line {line}"
        return UsageError(f"{place}: {cause}", advice)

    @contextlib.contextmanager
    def blaming(self, line: int | None, advice: str = LOCK_AGAIN) -> Iterator[None]:
        """Turns a ValueError into a message that names the line."""
        try:
            yield
        except ValueError as error:
            raise self.error(f"{error}.", advice, line) from None

    @functools.cached_property
    def toml(self) -> dict[str, Any]:
        import tomllib

        try:
            return tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            is_written_by_hand = os.path.basename(self.path) in ("pyproject.toml", "Pipfile")
            advice = "Correct the file." if is_written_by_hand else LOCK_AGAIN
            raise self.error(f"not valid TOML: {error}.", advice) from None

    def convert(self, document: object, shape: type[Shape]) -> Shape:
        """The parsed document as that type. Raises UsageError if it has another shape."""
        try:
            return msgspec.convert(document, shape)
        except msgspec.ValidationError as error:
            raise self.error(f"{error}.") from None

    def read_entries(
        self, table: str, entries: Sequence[Shape], read: Callable[[Shape, int | None], Made]
    ) -> list[tuple[Shape, Made]]:
        """Each entry of a TOML array of tables, with what `read` makes of it and of its line."""
        found = []
        for entry, line in zip(entries, self._entry_lines(table, len(entries)), strict=True):
            with self.blaming(line):
                found.append((entry, read(entry, line)))
        return found

    def _entry_lines(self, table: str, count: int) -> list[int | None]:
        pattern = re.compile(rf"""[ \t]*(?:(\[\[[ \t]*{table}[ \t]*\]\])|(\[)|["']?name["']?[ \t]*=)""")
        lines: list[int | None] = []
        in_entry = False
        for number, line in enumerate(self.text.split("\n"), 1):
            if found := pattern.match(line):
                if found[1]:
                    lines.append(number)
                elif in_entry and not found[2]:
                    lines[-1] = number
                in_entry = bool(found[1])
        # Inline tables, or a header inside a string: no line is better than a wrong one.
        return lines if len(lines) == count else [None] * count
