"""`wheelguard replay`."""

import click

import wheelguard
from wheelguard.cli.help_page import Sectioned
from wheelguard.cli.options import (
    COMMON_FORMATS,
    common_outputs,
    format_options,
    many,
    report_only_option,
    request_options,
    selection_options,
)
from wheelguard.cli.outputs import Outputs, progress_bar
from wheelguard.errors import UsageError
from wheelguard.model.request import Request
from wheelguard.report.formats import request_for
from wheelguard.report.replay import render_replay


@click.command(cls=Sectioned)
@click.argument("name", required=False)
@many("-r", "--requirement", "locks", metavar="LOCK", help="Replay the commits that changed this lock.")
@click.option(
    "--last",
    type=click.IntRange(min=1),
    default=10,
    metavar="N",
    help="How many releases or commits. Default: 10.",
)
@click.option("--until", metavar="VERSION|GIT_REF", help="The newest one to replay. Default: the latest.")
@format_options(COMMON_FORMATS, ", ".join(COMMON_FORMATS))
@report_only_option
@selection_options
@request_options
def replay(
    request: Request, name: str | None, last: int, until: str | None, format: str, output: tuple[str, ...]
) -> None:
    """Show what the policy would have said about a project's past releases, or a lock's past changes.

    Each is judged against the one before it. The exit code is 1 if any would have failed.

    \b
    wheelguard replay skypilot-nightly --last 20 --policy nightly
    wheelguard replay -r uv.lock --last 15
    """
    if (name is None) != bool(request.locks):
        raise UsageError("replay takes a project's name or a lock.", "Give NAME, or -r LOCK.")
    files = common_outputs(output)
    formats = {format, *(each for each, _ in files)}
    outputs = Outputs(request, format, files)
    with progress_bar() as progress:
        asked = request_for(request, formats)
        if name is None:
            report = wheelguard.replay_lock(asked, last, until=until, progress=progress)
        else:
            report = wheelguard.replay(name, last, asked, until=until, progress=progress)
    retry = ["replay", *filter(None, [name]), "--last", str(last), *(["--until", until] if until else [])]
    report = wheelguard.with_next_command(report, request, retry=retry)
    outputs.emit(report, lambda _, colour: render_replay(report, colour=colour))
    raise SystemExit(report.exit_code)
