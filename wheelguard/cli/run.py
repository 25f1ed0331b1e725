"""`wheelguard run`."""

import sys

import click

import wheelguard
from wheelguard.cli.help_page import Sectioned
from wheelguard.cli.options import COMMON_FORMATS, common_outputs, format_options, gate_options, many
from wheelguard.cli.outputs import Outputs
from wheelguard.model.request import Request
from wheelguard.support.inert import inert


# The first word that is no option of ours starts the command, even without `--`.
@click.command(
    cls=Sectioned, context_settings={"allow_interspersed_args": False}, options_metavar="[OPTIONS] --"
)
@click.argument("command", nargs=-1, metavar="COMMAND...")
@many("--allow-host", "allow_hosts", metavar="HOST", help="Let the command reach this host unchecked.")
@click.option("--state-dir", metavar="DIR", help="Keep verdicts here. Default: $WHEELGUARD_STATE_DIR.")
@format_options(COMMON_FORMATS, ", ".join(COMMON_FORMATS))
@gate_options
def run(
    request: Request,
    command: tuple[str, ...],
    allow_hosts: tuple[str, ...],
    state_dir: str | None,
    format: str,
    output: tuple[str, ...],
) -> None:
    """Run one command behind a gate of its own.

    Its installers get only files that pass. The report follows on standard error. In any other --format it
    takes standard output, and the command's output goes to standard error.

    Exits 1 if a file was refused, and otherwise as the command did.

    \b
    wheelguard run -- pip install -r requirements.txt
    wheelguard run -- uv sync --locked
    """
    outputs, is_text = Outputs(request, format, common_outputs(output)), format == "text"
    outcome = wheelguard.run(
        command,
        request,
        allow_hosts=allow_hosts,
        state_dir=state_dir,
        stdout=None if is_text else sys.stderr.fileno(),
    )
    click.echo(err=True)
    for note in outcome.notes:
        click.echo(inert(f"wheelguard: {note}"), err=True)
    outputs.emit(outcome.report, retry=None, err=is_text)
    if outcome.command_exit_code is None:
        click.echo("The command was not started.", err=True)
    elif outcome.command_exit_code:
        click.echo(f"The command ended with exit code {outcome.command_exit_code}.", err=True)
    raise SystemExit(outcome.exit_code)
