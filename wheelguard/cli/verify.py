"""`wheelguard verify`, and `wheelguard diff`, which is the same run laid out for a reviewer."""

import os
import sys

import click
from msgspec.structs import replace

import wheelguard
from wheelguard.cli.help_page import Sectioned
from wheelguard.cli.options import many, report_only_option, verify_options
from wheelguard.cli.outputs import Outputs, progress_bar
from wheelguard.errors import UsageError
from wheelguard.model.request import Request
from wheelguard.support.names import is_wheel_name, sdist_stem

_WIDEST = 120


@click.command(cls=Sectioned)
@report_only_option
@verify_options
def verify(request: Request, outputs: Outputs) -> None:
    """Check wheels, a lock file or an environment against a policy.

    A TARGET is a wheel, an sdist, a folder of them, name==version or name@latest.

    \b
    wheelguard verify NEW.whl --baseline OLD.whl
    wheelguard verify requests@latest --baseline previous
    wheelguard verify -r uv.lock --since main
    wheelguard verify --env .venv -r requirements.txt
    """
    with progress_bar() as progress:
        report = wheelguard.verify(request, progress=progress)
    outputs.emit(report)
    raise SystemExit(report.exit_code)


def _as_upgrade(request: Request) -> Request:
    """`diff OLD NEW` is `verify NEW --baseline OLD`."""
    if request.baseline or request.since:
        if request.locks or len(request.targets) != 1:
            return request
        old, new = request.baseline, request.targets[0]
    elif len(request.targets) == 2 and not request.locks:
        old, new = request.targets
    elif len(request.targets) == 1 and request.locks:
        return replace(request, baseline=request.targets[0], targets=())
    else:
        raise UsageError(
            "diff needs an old and a new.", "Run: wheelguard diff OLD NEW, or diff -r LOCK --since GIT_REF"
        )
    names = (os.path.basename(str(each)) for each in (old, new))
    is_lock = os.path.isfile(new) and not any(is_wheel_name(each) or sdist_stem(each) for each in names)
    return replace(request, baseline=old, targets=() if is_lock else (new,), locks=(new,) if is_lock else ())


@click.command(cls=Sectioned)
@many("--path", "paths", metavar="GLOB", help="Show the hunks of these files.")
@click.option("--hunks", is_flag=True, help="Show the hunks of every file, through a pager on a terminal.")
@click.option("--uncut", is_flag=True, help="Show hunks with no change left out and no line shortened.")
@report_only_option
@verify_options
def diff(request: Request, outputs: Outputs, paths: tuple[str, ...], hunks: bool) -> None:
    """Verify an upgrade, and lay its changes out for a reviewer.

    The targets are OLD and NEW: two wheels, sdists, folders, name==version or lock files.
    OLD may also be "previous".

    \b
    wheelguard diff OLD.whl NEW.whl
    wheelguard diff previous requests@latest --output html=review.html
    wheelguard diff -r uv.lock --since main --format markdown
    """
    # Imported here, so that `verify` does not pay for them.
    import shutil

    from wheelguard.report.diff_text import render_diff

    outputs.request = request = replace(_as_upgrade(request), review=True)
    hunks = hunks or (request.uncut and not paths)
    width = max(60, min(shutil.get_terminal_size().columns, _WIDEST)) if sys.stdout.isatty() else _WIDEST

    def text(report: "wheelguard.Report", colour: bool) -> str:
        return render_diff(report, colour=colour, paths=paths, hunks=hunks, width=width)

    with progress_bar() as progress:
        report = wheelguard.verify(request, progress=progress)
    outputs.emit(report, text, page=hunks or bool(paths))
    raise SystemExit(report.exit_code)
