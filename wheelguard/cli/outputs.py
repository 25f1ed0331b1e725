"""Sends one report to standard output and to files."""

import os
import sys
from collections.abc import Callable, Sequence

import click

import wheelguard
from wheelguard.errors import IncompleteError, UsageError, describe
from wheelguard.model.report import Report
from wheelguard.model.request import Request
from wheelguard.report.formats import FORMATS, render
from wheelguard.support.wording import nearest


def wants_colour() -> bool:
    """Whether standard output is a terminal on which the user has not switched colour off."""
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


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
        paths = [os.path.abspath(path) for _, path in files]
        if len(set(paths)) < len(paths):
            raise UsageError("--output names one file twice.", "Give each format a file of its own.")

    def emit(
        self,
        report: Report,
        text: Callable[[Report, bool], str] = _verify_text,
        *,
        page: bool = False,
        retry: Sequence[str] = (),
    ) -> None:
        """Adds the next command to the report, writes the files, and last prints it, since a pipe may close.

        `text` makes the text format, with or without colour. `retry` is as in `with_next_command`.
        """
        if report.verdict != "pass":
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
        self._print(report, text, page)
        if failures:
            raise IncompleteError(
                f"A report could not be written. {' '.join(failures)}", "Free space, or choose another path."
            )

    def _print(self, report: Report, text: Callable[[Report, bool], str], page: bool) -> None:
        colour = wants_colour()
        if self.format != "text":
            click.echo(_encoded(render(report, self.format)), nl=False)
        elif page and sys.stdout.isatty():
            click.echo_via_pager(text(report, colour), color=colour)
        else:
            click.echo(text(report, colour), nl=False, color=colour)
