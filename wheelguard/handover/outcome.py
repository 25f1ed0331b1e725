"""Keeps a report true when its files could not be handed over."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from wheelguard.errors import IncompleteError, UsageError, describe
from wheelguard.handover.staging import Verified, verified_files
from wheelguard.model.report import Report
from wheelguard.model.request import Request
from wheelguard.support.credentials import redact
from wheelguard.support.inert import encodable


def refuse_env(request: Request, command: str) -> None:
    if request.env:
        raise UsageError(
            f"`{command}` does not take --env.", "Check an environment with `wheelguard verify --env`."
        )


def hand_over(report: Report, deliver: Callable[[Sequence[Verified]], None]) -> Report:
    """Delivers the files of a report that passes. If that fails, the report is incomplete and says why."""
    if report.verdict != "pass":
        return report
    try:
        deliver(verified_files(report))
    except (IncompleteError, OSError) as error:
        problem = redact(encodable(describe(error)))
        return replace(report, verdict="incomplete", problems=(*report.problems, problem))
    return report
