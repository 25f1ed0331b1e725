"""`wheelguard fetch`."""

import click

from wheelguard.cli.next_command import with_retry
from wheelguard.cli.options import verify_options
from wheelguard.cli.outputs import Outputs
from wheelguard.cli.running import progress_bar
from wheelguard.handover.wheelhouse import Others
from wheelguard.model.request import Request
from wheelguard.support.inert import inert
from wheelguard.support.wording import counted


@click.command("fetch")
@click.option("--dest", required=True, metavar="DIR", help="The folder to fill. It is made if need be.")
@click.option(
    "--others",
    type=click.Choice(["refuse", "keep", "delete"]),
    default="refuse",
    show_default=True,
    help="What to do about wheels and sdists in DIR that this run did not verify. "
    "Only keep spares the last fetch's outdated files.",
)
@verify_options
def command(request: Request, outputs: Outputs, dest: str, others: Others) -> None:
    """Make a wheelhouse of verified wheels, or nothing.

    Verifies as `verify` does. On a pass, copies exactly those bytes and their signed evidence into DIR.
    On any other verdict, DIR stays as it was.
    """
    from wheelguard.api.fetch import fetch

    with progress_bar() as progress:
        report = fetch(request, dest, others=others, progress=progress)
    own = ["--dest", dest, *(["--others", others] if others != "refuse" else [])]
    outputs.emit(with_retry(report, request, "fetch", own))
    passed = report.verdict == "pass"
    done = (
        f"Saved {counted(len(report.results), 'verified file')} in {dest}."
        if passed
        else f"{dest} is unchanged."
    )
    click.echo(inert(done), err=True)
    raise SystemExit(report.exit_code)
