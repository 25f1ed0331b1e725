"""`wheelguard fetch` and `wheelguard install`, which hand over exactly the bytes that passed."""

import os
from typing import TYPE_CHECKING

import click

import wheelguard
from wheelguard.cli.help_page import Sectioned
from wheelguard.cli.options import many, reword, verify_options
from wheelguard.cli.outputs import Outputs, progress_bar
from wheelguard.model.request import Request
from wheelguard.support.credentials import redact
from wheelguard.support.inert import inert
from wheelguard.support.wording import counted

if TYPE_CHECKING:
    from wheelguard.handover.installers import Choice
    from wheelguard.handover.wheelhouse import Others


@click.command(cls=Sectioned)
@click.option("--dest", required=True, metavar="DIR", help="The folder to fill. It is made if need be.")
@click.option(
    "--others",
    type=click.Choice(["refuse", "keep", "delete"]),
    default="refuse",
    show_default=True,
    help="What to do about wheels and sdists in DIR that this run did not verify. "
    "The last fetch's outdated files are removed, unless this is keep.",
)
@verify_options
def fetch(request: Request, outputs: Outputs, dest: str, others: "Others") -> None:
    """Make a wheelhouse of verified wheels, or nothing.

    Verifies as `verify` does. On a pass, copies exactly those bytes and their signed evidence into DIR.
    On any other verdict, DIR stays as it was.
    """
    with progress_bar() as progress:
        report = wheelguard.fetch(request, dest, others=others, progress=progress)
    own = ["--dest", dest, *(["--others", others] if others != "refuse" else [])]
    outputs.emit(report, retry=["fetch", *own])
    saved = f"Saved {counted(len(report.results), 'verified file')} in {dest}."
    click.echo(inert(saved if report.verdict == "pass" else f"{dest} is unchanged."), err=True)
    raise SystemExit(report.exit_code)


@click.command(cls=Sectioned)
@click.option(
    "--installer",
    type=click.Choice(["auto", "pip", "uv"]),
    default="auto",
    show_default=True,
    help="auto is the environment's own pip, else uv, else the pip beside wheelguard.",
)
@click.option(
    "--no-build-isolation",
    is_flag=True,
    help="Build sdists and commits with what the environment already holds.",
)
@many(
    "--build-requirements",
    metavar="LOCK",
    help="A lock of what builds need. It is verified, and not installed.",
)
@verify_options
def install(
    request: Request,
    outputs: Outputs,
    installer: "Choice",
    no_build_isolation: bool,
    build_requirements: tuple[str, ...],
) -> None:
    """Verify, then install exactly those bytes.

    Installs into the environment of --python, or else the active virtual environment. The installer gets no
    index, resolves nothing and ignores your pip and uv settings. On any verdict but pass, it is not run.
    """
    said: list[str] = []

    def log(line: str) -> None:
        if not said:
            click.echo(
                "Every file passed. The installer is running; its output is shown if it fails.", err=True
            )
        said.append(line)

    with progress_bar() as progress:
        report = wheelguard.install(
            request,
            installer=installer,
            build_isolation=not no_build_isolation,
            build_requirements=build_requirements,
            log=log,
            progress=progress,
        )
    own = ["--installer", installer] * (installer != "auto") + ["--no-build-isolation"] * no_build_isolation
    own += (word for lock in build_requirements for word in ("--build-requirements", lock))
    if report.verdict != "pass":
        for line in said:
            click.echo(inert(redact(line)), err=True)
    # An installer that failed would fail again.
    outputs.emit(report, retry=None if said else ["install", *own])
    if report.verdict == "pass":
        kept_out = {os.path.normpath(lock) for lock in build_requirements}
        names = {
            each.name
            for each in report.results
            if not (each.location and os.path.normpath(each.location.path) in kept_out)
        }
        click.echo(f"Installed {counted(len(names), 'verified package')}.", err=True)
    elif not said:
        click.echo("Nothing was installed.", err=True)
    raise SystemExit(report.exit_code)


reword(fetch, env=None)
reword(install, env=None, python="Install into this interpreter or environment. Default: the active one.")
