"""`wheelguard verify`."""

import click

from wheelguard.cli.options import verify_options
from wheelguard.cli.outputs import Outputs
from wheelguard.cli.running import progress_bar
from wheelguard.model.request import Request


@click.command("verify")
@verify_options
def command(request: Request, outputs: Outputs) -> None:
    """Check wheels, a lock file or an environment against a policy.

    A TARGET is a wheel, a folder of wheels, name==version or name@latest.

    \b
    wheelguard verify NEW.whl --baseline OLD.whl
    wheelguard verify requests@latest --baseline previous
    wheelguard verify -r uv.lock --since main
    wheelguard verify --env .venv -r requirements.txt
    """
    from wheelguard import verify

    with progress_bar() as progress:
        report = verify(request, progress=progress)
    outputs.emit(report)
    raise SystemExit(report.exit_code)
