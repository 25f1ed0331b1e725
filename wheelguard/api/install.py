"""Verifies, then installs exactly those bytes."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from wheelguard.api.verify import verify
from wheelguard.checks.table import CATALOGUE
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.handover.installers import Choice, InstallerError, choose_installer, install_files
from wheelguard.handover.restore_point import restore_point
from wheelguard.handover.verified_files import Verified, hand_over, refuse_env
from wheelguard.index.interpreter import find_interpreter
from wheelguard.model.report import Report
from wheelguard.model.request import Progress, Request, TargetOptions
from wheelguard.policy.criteria import load_criteria
from wheelguard.support.names import matches


def install(
    request: Request,
    *,
    installer: Choice = "auto",
    build_isolation: bool = True,
    log: Callable[[str], None] = lambda line: None,
    progress: Progress | None = None,
    now: datetime | None = None,
) -> Report:
    """Installs into the environment of `request.target.python`, or else the active virtual environment.

    The installer runs only on a pass. If it fails, a virtual environment is put back as it was, and the
    returned report is incomplete. `log` gets the installer's output.
    """
    refuse_env(request, "install")
    python = _interpreter(request.target)
    request = replace(request, target=replace(request.target, python=python), purpose="install")

    def deliver(files: Sequence[Verified]) -> None:
        files = [each for each in files if not each.in_doubt]
        _refuse_rivals(files)
        _refuse_unnamed_sdists(files, request)
        if files:
            with _undone_on_failure(python, files):
                # Only now: looking for pip starts the interpreter, which runs its hooks and writes bytecode.
                chosen = choose_installer(python, installer)
                install_files(chosen, files, build_isolation=build_isolation, log=log)

    return hand_over(verify(request, progress=progress, now=now), deliver)


def _interpreter(target: TargetOptions) -> str:
    if target.all_platforms or target.platforms or target.python_version:
        raise UsageError(
            "`install` takes the platform and the Python version from the interpreter.",
            "Leave out --platform, --python-version and --all-platforms, or use `wheelguard fetch`.",
        )
    python = target.python or os.environ.get("VIRTUAL_ENV")
    if not python:
        raise UsageError(
            "There is no environment to install into.", "Name one with --python, or activate one."
        )
    return find_interpreter(python)


@contextlib.contextmanager
def _undone_on_failure(python: str, files: Sequence[Verified]) -> Iterator[None]:
    with restore_point(python, {each.name for each in files}) as restore:
        try:
            yield
        except InstallerError as error:
            state = "was put back as it was" if restore() else "may be partly changed"
            raise IncompleteError(error.cause, f"{error.advice} The environment {state}.") from None
        except BaseException:
            restore()
            raise


def _refuse_rivals(files: Sequence[Verified]) -> None:
    first: dict[str, Verified] = {}
    for each in files:
        if (rival := first.setdefault(each.name, each)) is not each:
            raise UsageError(
                f"More than one file of {each.name} was named, and only one can be installed.",
                f"Leave out {rival.file.filename} or {each.file.filename}.",
            )


def _refuse_unnamed_sdists(files: Sequence[Verified], request: Request) -> None:
    """An approval or a waiver lets an sdist pass. Running its build takes the policy's own word."""
    sdists = [each for each in files if not each.is_wheel]
    if not sdists:
        return
    policy = load_criteria(request, CATALOGUE).policy
    for each in sdists:
        if not matches(each.name, policy.for_package(each.name).dependencies.sdists):
            raise IncompleteError(
                f"{each.file.filename} would have to be built, and the policy does not name it.",
                f'Nothing was changed. To run its build, add "{each.name}" to `sdists` under [dependencies].',
            )
