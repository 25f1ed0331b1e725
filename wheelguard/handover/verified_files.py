"""Hands over the files of a passing report, as private copies that nothing can change before use."""

import os
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.errors import IncompleteError, UsageError, describe
from wheelguard.index.digests import Promise
from wheelguard.model.job import WheelFile
from wheelguard.model.report import Report
from wheelguard.model.request import Request
from wheelguard.support.inert import encodable


class StepNeededError(IncompleteError):
    """Trying again would end the same way. `command` leads on."""

    def __init__(self, cause: str, advice: str, command: str) -> None:
        super().__init__(cause, advice)
        self.command = command


class Verified(Struct, frozen=True):
    """A file that passed, and the digest that it had then."""

    name: str
    version: str
    file: WheelFile
    sha256: str
    is_approved: bool = False

    @property
    def is_wheel(self) -> bool:
        return self.file.filename.lower().endswith(".whl")

    @property
    def in_doubt(self) -> bool:
        """Whether it was checked only because some installer may misread its marker."""
        return bool(self.file.pin and self.file.pin.in_doubt)


def files_of(report: Report) -> list[Verified]:
    """Every file of a passing report, each once, less those that only another installer would prefer."""
    by_filename: dict[str, Verified] = {}
    for result, attachment in zip(report.results, report.attachments, strict=True):
        if result.instead_of:
            continue
        if attachment.file is None or result.sha256 is None:
            raise IncompleteError(
                f"{result.name} has no verified file: {result.checks['archive'].detail}.",
                "Nothing was changed. Pin it to a commit and run online, or build its wheel and lock that.",
            )
        filename = attachment.file.filename
        if filename != os.path.basename(filename) or filename.startswith("."):
            raise IncompleteError(f"{filename} is not a plain file name.", "Check where it comes from.")
        is_approved = "approval" in result.trust
        verified = Verified(result.name, result.version or "", attachment.file, result.sha256, is_approved)
        if by_filename.setdefault(filename.lower(), verified).sha256 != result.sha256:
            raise IncompleteError(f"Two different files are named {filename}.", "Leave one of them out.")
    certain = {each.name for each in by_filename.values() if not each.in_doubt}
    return [each for each in by_filename.values() if not (each.in_doubt and each.name in certain)]


def stage(files: Sequence[Verified], folder: str) -> None:
    """Copies each file into the folder, hashing the very bytes that are written."""
    for verified in files:
        target = os.path.join(folder, verified.file.filename)
        try:
            # A link would be quicker, but whoever can write the source could then write the copy.
            with open(target, "xb") as copy:
                digest = Promise(target, (), ()).read(verified.file.path, copy.write).keep()
        except OSError as error:
            raise IncompleteError(
                f"Cannot copy {verified.file.filename} to {os.path.dirname(folder)}: {error.strerror}.",
                "Nothing was changed.",
            ) from None
        if digest != verified.sha256:
            raise IncompleteError(
                f"{verified.file.path} changed after it was verified.",
                "Nothing was changed. Find out what writes to it before you try again.",
            )


def refuse_env(request: Request, command: str) -> None:
    """Raises UsageError if the request names an environment, which has no files to hand over."""
    if request.env:
        raise UsageError(
            f"`{command}` does not take --env.", "Check an environment with `wheelguard verify --env`."
        )


def hand_over(report: Report, deliver: Callable[[Sequence[Verified]], None]) -> Report:
    """Delivers the files of a report that passes. If that fails, the report is incomplete and says why."""
    if report.verdict != "pass":
        return report
    try:
        deliver(files_of(report))
    except (IncompleteError, OSError) as error:
        problem = encodable(describe(error))
        command = error.command if isinstance(error, StepNeededError) else None
        return replace(
            report, verdict="incomplete", problems=(*report.problems, problem), next_command=command
        )
    return report
