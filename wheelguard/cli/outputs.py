"""What a command shows: its progress, and then one report, on standard output and in files."""

import contextlib
import itertools
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence

import click

import wheelguard
from wheelguard.errors import IncompleteError, UsageError, describe
from wheelguard.model.policy import APPROVALS_FILE, POLICY_FILE
from wheelguard.model.report import Report
from wheelguard.model.request import Progress, Request
from wheelguard.report.formats import FORMATS, render
from wheelguard.support.signals import raise_if_stopped
from wheelguard.support.user_files import is_same_file, refuse_outputs, reserve_outputs
from wheelguard.support.wording import nearest


def wants_colour(*, err: bool = False) -> bool:
    """Whether standard output, or error, is a terminal on which the user has not switched colour off."""
    stream = sys.stderr if err else sys.stdout
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def parse_output(value: str) -> tuple[str, str]:
    """`FORMAT=FILE`, checked now so that a mistake does not cost a whole run."""
    format, separator, path = value.partition("=")
    if not separator or not path:
        raise UsageError(f"--output {value} is not FORMAT=FILE.", "For example: --output json=report.json")
    if format.lower() not in FORMATS:
        raise UsageError(
            f"--output: there is no format `{format}`.", f"Did you mean `{nearest(format, FORMATS)}`?"
        )
    # No shell expands a tilde after `json=`.
    path = os.path.expanduser(path)
    if os.path.isdir(path):
        raise UsageError(f"--output: {path} is a folder.", "Name a file.")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise UsageError(f"--output: the folder of {path} does not exist.", "Create it first.")
    return format.lower(), path


def _named_inputs(request: Request) -> Iterator[str]:
    index, approvals = request.index, request.approvals or APPROVALS_FILE
    files = (request.baseline, request.policy, request.trust_root, index.cert, index.client_cert, approvals)
    named = (*request.targets, *request.locks, *index.find_links, *files, request.target.python)
    named += (request.base_policy, request.advisories, *request.shared_approvals)
    yield from (each for each in named if each and os.path.exists(each))
    # `approve` makes the one, and the next run would take a report in the other for its policy.
    yield from (approvals, POLICY_FILE)


def _is_examined(path: str, request: Request) -> bool:
    """Whether the file is of a kind that a run finds in a folder: a release, its evidence, or installed."""
    real = os.path.realpath(path)
    if request.env and re.search(r"[/\\](?:(?:site|dist)-packages[/\\]|pyvenv\.cfg$)", real):
        return os.path.isfile(real)
    kinds = r"(?i)\.(?:whl|zip|tar\.gz)(?:\..*(?:provenance|attestation|sigstore(?:\.json)?|jsonl))?$"
    return os.path.isfile(real) and any(re.search(kinds, each) for each in (path, real))


def _verify_text(report: Report, colour: bool) -> str:
    from wheelguard.report import text

    return text.render(report, colour=colour)


def _encoded(rendered: str | bytes) -> bytes:
    return rendered.encode("utf-8", "backslashreplace") if isinstance(rendered, str) else rendered


class Outputs:
    """Where one command's report goes: `format` to standard output, and each (format, path) to a file."""

    def __init__(self, request: Request, format: str, files: Sequence[tuple[str, str]]) -> None:
        self.request = request
        self.format = format
        self.files = files
        paths = [path for _, path in files]
        if any(one == other or is_same_file(one, other) for one, other in itertools.combinations(paths, 2)):
            raise UsageError("--output names one file twice.", "Give each format a file of its own.")
        # What these files include or extend is refused when it is read.
        reserve_outputs(paths)
        refuse_outputs(*_named_inputs(request), *(each for each in paths if _is_examined(each, request)))

    def emit(
        self,
        report: Report,
        text: Callable[[Report, bool], str] = _verify_text,
        *,
        page: bool = False,
        retry: Sequence[str] | None = (),
        err: bool = False,
    ) -> None:
        """Adds the next command to the report, writes the files, and last prints it, since a pipe may close.

        `text` makes the text format, with or without colour. `retry` is as in `with_next_command`, or
        None where no command can help. With `err`, the text goes to standard error.
        """
        raise_if_stopped()
        refuse_outputs()
        if report.verdict != "pass" and retry is not None:
            report = wheelguard.with_next_command(report, self.request, retry=retry)
        failures = []
        for format, path in self.files:
            from wheelguard.support.atomic import write_atomically

            try:
                write_atomically(
                    path, _encoded(text(report, False) if format == "text" else render(report, format))
                )
            except OSError as error:
                failures.append(describe(error))
        colour = wants_colour(err=err)
        if self.format != "text":
            click.echo(_encoded(render(report, self.format)), nl=False)
        elif page and sys.stdout.isatty():
            click.echo_via_pager(text(report, colour), color=colour)
        else:
            click.echo(text(report, colour), nl=False, color=colour, err=err)
        if failures:
            raise IncompleteError(
                f"A report could not be written. {' '.join(failures)}", "Free space, or choose another path."
            )


_BAR_WIDTH = 24
_QUIET_SECONDS = 0.2
_REDRAW_SECONDS = 0.05


class _Bar(Progress):
    """click's own bar cannot grow its total, or show bytes beside it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._total = self._done = self._bytes = self._drawn = 0
        self._next_draw = time.monotonic() + _QUIET_SECONDS

    def expect(self, wheels: int) -> None:
        self._add(total=wheels)

    def advance(self) -> None:
        self._add(done=1)

    def downloaded(self, size: int) -> None:
        self._add(size=size)

    def _add(self, total: int = 0, done: int = 0, size: int = 0) -> None:
        with self._lock:
            self._total += total
            self._done += done
            self._bytes += size
            if time.monotonic() < self._next_draw:
                return
            self._next_draw = time.monotonic() + _REDRAW_SECONDS
            filled = min(_BAR_WIDTH, _BAR_WIDTH * self._done // max(1, self._total))
            fetched = f", {self._bytes / 1e6:,.0f} MB downloaded" if self._bytes else ""
            self._draw(f"[{'#' * filled:-<{_BAR_WIDTH}}] {self._done:,}/{self._total:,} checked{fetched}")

    def _draw(self, line: str) -> None:
        sys.stderr.write(f"\r{line:<{self._drawn}}\r")
        sys.stderr.flush()
        self._drawn = len(line)

    def close(self) -> None:
        with self._lock:
            self._next_draw = float("inf")
            if self._drawn:
                self._draw("")


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that is erased at the end, or off a terminal a Progress that shows nothing."""
    if sys.stderr is None or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield Progress()
        return
    with contextlib.closing(_Bar()) as bar:
        yield bar
