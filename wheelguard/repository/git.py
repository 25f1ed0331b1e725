"""Runs git on one repository, in such a way that nothing in it is run and nobody is prompted."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping

from wheelguard.errors import IncompleteError
from wheelguard.support.git import GIT, environment_apart

_SECONDS = 600
_PIECE = 1 << 16
_LONGEST_ROW = 1 << 20
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "gc.autoDetach": "false",
    "maintenance.autoDetach": "false",
    "i18n.logOutputEncoding": "UTF-8",
}
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
# With this, git cannot fetch what a partial clone lacks behind our back.
NO_NETWORK = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}


class GitError(IncompleteError):
    """Git did not do what it was asked. The cause is a clause."""


class Git:
    """`settings` go through the environment, so that no file holds a URL's password."""

    def __init__(
        self, folder: str, variables: Mapping[str, str], settings: Mapping[str, str] | None = None
    ) -> None:
        self.folder = folder
        self._environment = environment_apart() | _NO_PROMPTS | dict(variables)
        given = self._environment.get("GIT_CONFIG_COUNT", "")
        for at, (key, value) in enumerate({**_SETTINGS, **(settings or {})}.items(), int(given or 0)):
            self._environment[f"GIT_CONFIG_KEY_{at}"] = key
            self._environment[f"GIT_CONFIG_VALUE_{at}"] = value
            self._environment["GIT_CONFIG_COUNT"] = str(at + 1)

    def pieces(self, *arguments: str, given: Iterable[str] = ()) -> Iterator[bytes]:
        """The output as it comes. Git is ended if the reader stops early."""
        with tempfile.TemporaryFile() as lines, tempfile.TemporaryFile() as errors:
            lines.writelines(os.fsencode(f"{line}\n") for line in given)
            lines.seek(0)
            try:
                # In a session of its own, ssh has no terminal to ask on.
                git = subprocess.Popen(
                    [*GIT, f"--git-dir={self.folder}", *arguments],
                    env=self._environment,
                    stdin=lines,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    start_new_session=True,
                )
            except OSError as error:
                raise GitError(f"git cannot be run ({error.strerror})") from None
            deadline = threading.Timer(_SECONDS, git.terminate)
            deadline.daemon = True
            with git:
                deadline.start()
                try:
                    while git.stdout and (piece := git.stdout.read(_PIECE)):
                        yield piece
                    git.wait()
                finally:
                    is_late = deadline.finished.is_set()
                    deadline.cancel()
                    git.terminate()
            if git.returncode:
                errors.seek(0)
                raise GitError(f"git took more than {_SECONDS} s" if is_late else _cause(errors.read(_PIECE)))

    def rows(self, *arguments: str, given: Iterable[str] = (), end: bytes = b"\n") -> Iterator[str]:
        """The output in rows that `end` ends."""
        rest = b""
        for piece in self.pieces(*arguments, given=given):
            *rows, rest = (rest + piece).split(end)
            if len(rest) > _LONGEST_ROW:
                raise GitError("it holds a name or a subject of more than 1 MiB")
            yield from (row.decode("utf-8", "surrogateescape") for row in rows)

    def lines(self, *arguments: str, given: Iterable[str] = ()) -> list[str]:
        return list(self.rows(*arguments, given=given))


def _cause(errors: bytes) -> str:
    lines = [line.strip() for line in errors.decode(errors="replace").splitlines() if line.strip()]
    grave = (line for line in lines if not line.startswith(("warning:", "hint:")))
    return next(grave, "git failed").removeprefix("fatal: ").removeprefix("error: ").rstrip(".")
