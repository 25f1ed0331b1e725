"""`wheelguard replay`."""

import click

import wheelguard
from wheelguard.cli.options import COMMON_FORMATS, format_options, report_only_option, request_options
from wheelguard.cli.outputs import Outputs, parse_output, progress_bar
from wheelguard.errors import UsageError
from wheelguard.model.request import Request
from wheelguard.report.formats import request_for
from wheelguard.report.replay import render_replay


@click.command()
@click.argument("name")
@click.option(
    "--last", type=click.IntRange(min=1), default=10, metavar="N", help="How many releases. Default: 10."
)
@click.option("--until", metavar="VERSION", help="The newest release to replay. Default: the latest.")
@format_options(COMMON_FORMATS, ", ".join(COMMON_FORMATS))
@report_only_option
@request_options
def replay(
    request: Request, name: str, last: int, until: str | None, format: str, output: tuple[str, ...]
) -> None:
    """Show what the policy would have said about a project's past releases.

    Each release is judged against the one before it. The exit code is 1 if any would have failed.

    \b
    wheelguard replay skypilot-nightly --last 20 --policy nightly
    """
    files = [parse_output(each) for each in output]
    formats = {format, *(each for each, _ in files)}
    if refused := formats.difference(COMMON_FORMATS):
        raise UsageError(f"Only `wheelguard diff` makes a {min(refused)}.", "Choose another format.")
    outputs = Outputs(request, format, files)
    with progress_bar() as progress:
        report = wheelguard.replay(name, last, request_for(request, formats), until=until, progress=progress)
    retry = ["replay", name, "--last", str(last), *(["--until", until] if until else [])]
    report = wheelguard.with_next_command(report, request, retry=retry)
    outputs.emit(report, lambda _, colour: render_replay(report, colour=colour))
    raise SystemExit(report.exit_code)
