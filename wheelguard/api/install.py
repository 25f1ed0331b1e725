"""Verifies, then installs exactly those bytes."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from wheelguard.api.verify import verify
from wheelguard.checks.table import CATALOGUE
from wheelguard.engine.next_command import command_line, with_next_command
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.handover.building import BUILD_LOCK, BuildNeeds
from wheelguard.handover.installers import Choice, InstallerError, choose_installer, install_files
from wheelguard.handover.restore_point import restore_point
from wheelguard.handover.verified_files import StepNeededError, Verified, files_of, hand_over, refuse_env
from wheelguard.index.interpreter import find_interpreter
from wheelguard.model.report import Report
from wheelguard.model.request import LockSelection, Progress, Request, TargetOptions
from wheelguard.policy.criteria import load_criteria
from wheelguard.policy.loading import Policy
from wheelguard.support.names import matches


def install(
    request: Request,
    *,
    installer: Choice = "auto",
    build_isolation: bool = True,
    build_requirements: str | Sequence[str] = (),
    log: Callable[[str], None] = lambda line: None,
    progress: Progress | None = None,
    now: datetime | None = None,
) -> Report:
    """Installs into the environment of `request.target.python`, or else the active virtual environment.

    The installer runs only on a pass. If it fails, a virtual environment is put back as it was, and the
    returned report is incomplete. `log` gets the installer's output. `build_requirements` are locks that
    are verified too, and whose wheels only builds can take. Their results come last.
    """
    refuse_env(request, "install")
    python = _interpreter(request.target)
    request = replace(request, target=replace(request.target, python=python), purpose="install")
    for_builds = []
    for lock in [build_requirements] if isinstance(build_requirements, str) else build_requirements:
        own = replace(request, targets=(), locks=(os.fspath(lock),), baseline=None, selection=LockSelection())
        for_builds.append(verify(own, progress=progress, now=now))
        if for_builds[-1].verdict != "pass":
            return with_next_command(for_builds[-1], own)

    def deliver(files: Sequence[Verified]) -> None:
        files = [each for each in files if not each.in_doubt]
        tools = {each.file.filename: each for report in for_builds for each in files_of(report)}
        _refuse_rivals(files)
        advice = ""
        if sources := [each for each in files if not each.is_wheel]:
            policy = load_criteria(request, CATALOGUE).policy
            _require_leave_to_build(sources, policy, request)
            if build_isolation:
                needs = BuildNeeds(sources, policy, python)
                if lacking := needs.lacking([*files, *tools.values()]):
                    own = ["--installer", installer] * (installer != "auto")
                    again = command_line("install", request, *own, "--build-requirements", BUILD_LOCK)
                    raise StepNeededError(lacking, f"Nothing was changed. {needs.how_to_lock}", again)
                advice = f" If a build lacks a package, add it to this list. {needs.how_to_lock}"
        if files:
            with _undone_on_failure(python, files, advice):
                # Only now: looking for pip starts the interpreter, which runs its hooks and writes bytecode.
                chosen = choose_installer(python, _able_to_build(installer, files))
                install_files(chosen, files, [*tools.values()], build_isolation=build_isolation, log=log)

    report = hand_over(verify(request, progress=progress, now=now), deliver)
    for each in for_builds:
        results, attachments = report.results + each.results, report.attachments + each.attachments
        report = replace(report, results=results, attachments=attachments)
    return report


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
def _undone_on_failure(python: str, files: Sequence[Verified], advice: str) -> Iterator[None]:
    with restore_point(python, {each.name for each in files}) as restore:
        try:
            yield
        except InstallerError as error:
            state = "was put back as it was" if restore() else "may be partly changed"
            raise IncompleteError(error.cause, f"{error.advice} The environment {state}.{advice}") from None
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


def _require_leave_to_build(sources: Sequence[Verified], policy: Policy, request: Request) -> None:
    """A waiver lets a source pass. Running its build takes a review of those bytes, or the policy's word."""
    for each in sources:
        named = policy.for_package(each.name).dependencies
        if not (
            each.is_approved or matches(each.name, (*named.sdists, *(named.urls if each.file.commit else ())))
        ):
            raise StepNeededError(
                f"{each.file.filename} would have to be built, and the policy does not name it.",
                f'Nothing was changed. Approve it, or add "{each.name}" to `sdists` under [dependencies].',
                command_line("approve", request, "--package", each.name, "--reason", "Reviewed and accepted"),
            )


def _able_to_build(installer: Choice, files: Sequence[Verified]) -> Choice:
    nested = next((each for each in files if each.file.subdirectory), None)
    if nested and installer == "uv":
        raise UsageError(
            f"{nested.name} is in a subdirectory of its source, which uv ignores in a local archive.",
            "Use --installer pip.",
        )
    return "pip" if nested else installer
