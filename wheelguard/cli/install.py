"""`wheelguard install`."""

import click

from wheelguard.cli.next_command import with_retry
from wheelguard.cli.options import verify_options
from wheelguard.cli.outputs import Outputs
from wheelguard.cli.running import progress_bar
from wheelguard.handover.installers import Choice
from wheelguard.model.request import Request
from wheelguard.support.credentials import redact
from wheelguard.support.inert import inert
from wheelguard.support.wording import counted


@click.command("install")
@click.option(
    "--installer",
    type=click.Choice(["auto", "pip", "uv"]),
    default="auto",
    show_default=True,
    help="auto is the environment's own pip, or else uv.",
)
@click.option(
    "--no-build-isolation",
    is_flag=True,
    help="Build the sdists that the policy names with what the environment already holds.",
)
@verify_options
def command(request: Request, outputs: Outputs, installer: Choice, no_build_isolation: bool) -> None:
    """Verify, then install exactly those bytes.

    Installs into the environment of --python, or else the active virtual environment. The installer gets no
    index, resolves nothing and ignores your pip and uv settings. On any verdict but pass, it is not run.
    """
    from wheelguard.api.install import install

    said: list[str] = []

    def log(line: str) -> None:
        if not said:
            click.echo(
                "Every file passed. The installer is running; its output is shown if it fails.", err=True
            )
        said.append(line)

    with progress_bar() as progress:
        report = install(
            request, installer=installer, build_isolation=not no_build_isolation, log=log, progress=progress
        )
    own = [
        *(["--installer", installer] if installer != "auto" else []),
        *(["--no-build-isolation"] * no_build_isolation),
    ]
    if report.verdict != "pass":
        for line in said:
            click.echo(inert(redact(line)), err=True)
    outputs.emit(with_retry(report, request, "install", own))
    if report.verdict == "pass":
        click.echo(f"Installed {counted(len(report.results), 'verified package')}.", err=True)
    elif not said:
        click.echo("Nothing was installed.", err=True)
    raise SystemExit(report.exit_code)
