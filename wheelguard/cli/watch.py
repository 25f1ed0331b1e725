"""`wheelguard watch`."""

import contextlib

import click
from msgspec.structs import replace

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
from wheelguard.support.user_files import refuse_outputs


@click.command(cls=Sectioned)
@click.argument("names", nargs=-1, metavar="[NAME]...")
@many("-r", "--requirement", "locks", metavar="LOCK", help="Watch every package that this lock pins.")
@click.option(
    "--state", required=True, metavar="FILE", help="What earlier runs have reported. Made if missing."
)
@click.option(
    "--last",
    type=click.IntRange(min=1),
    metavar="N",
    help="Judge at most N new releases of a project. Default: 3 on its first run, then 10.",
)
@format_options(COMMON_FORMATS, ", ".join(COMMON_FORMATS))
@report_only_option
@selection_options
@request_options
def watch(
    request: Request,
    names: tuple[str, ...],
    state: str,
    last: int | None,
    format: str,
    output: tuple[str, ...],
) -> None:
    """Report what is new since the last run: releases that an upgrade could take, and news of the pins.

    Nothing is installed. The exit code is that of `verify`, for what is new.

    \b
    wheelguard watch -r uv.lock --state watch.json --output html=digest.html
    wheelguard watch skypilot-nightly --policy nightly --state watch.json
    """
    if not state:
        raise UsageError("--state is empty.", "Name a file.")
    outputs = Outputs(request, format, common_outputs(output))
    refuse_outputs(state)
    with contextlib.ExitStack() as bar:

        def publish(digest: "wheelguard.Digest") -> None:
            bar.close()
            outputs.emit(digest)

        progress = bar.enter_context(progress_bar())
        asked = replace(request, targets=names)
        digest = wheelguard.watch(asked, state, publish=publish, last=last, progress=progress)
    raise SystemExit(digest.exit_code)
