"""`wheelguard approve`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from wheelguard.cli.options import verify_options
from wheelguard.cli.outputs import Outputs
from wheelguard.cli.running import progress_bar
from wheelguard.model.request import Request
from wheelguard.support.inert import inert
from wheelguard.support.wording import counted, listed

if TYPE_CHECKING:
    from wheelguard.api.approve import ApprovalOutcome

_MOST_REFUSALS = 10


@click.command("approve")
@click.option("--reason", required=True, metavar="TEXT", help="What you reviewed, and why it is acceptable.")
@click.option(
    "--package", "packages", multiple=True, metavar="NAME", help="Approve only this package. Repeatable."
)
@click.option("--failing", is_flag=True, help="Approve only the wheels that do not pass.")
@verify_options
def command(
    request: Request, outputs: Outputs, reason: str, packages: tuple[str, ...], failing: bool
) -> None:
    """Record a review in wheelguard-approved.toml.

    Verifies as `verify` does, then records each wheel that differs from its baseline, with the errors that
    stand against it. An approval covers those bytes and those findings only.
    """
    from wheelguard.api.approve import approve

    with progress_bar() as progress:
        outcome = approve(request, reason, packages=packages, failing=failing, progress=progress)
    outputs.emit(outcome.report)
    for line in _refused(outcome) if outcome.refusals else _recorded(outcome, request):
        click.echo(inert(line), err=True)
    raise SystemExit(outcome.exit_code)


def _refused(outcome: "ApprovalOutcome") -> Iterator[str]:
    yield f"Nothing was approved, and {outcome.path} is unchanged. A review cannot settle this:"
    for refusal in outcome.refusals[:_MOST_REFUSALS]:
        yield f"  {refusal.name}: {refusal.reason}"
    if len(outcome.refusals) > _MOST_REFUSALS:
        yield f"  and {len(outcome.refusals) - _MOST_REFUSALS:,} more"
    if len(outcome.report.results) > 1:
        yield "To approve other packages meanwhile, name each with --package."


def _recorded(outcome: "ApprovalOutcome", request: Request) -> Iterator[str]:
    if not outcome.added:
        yield f"There is nothing new to approve, so {outcome.path} is unchanged."
        return
    yield f"Recorded {counted(len(outcome.added), 'approval')} in {outcome.path}:"
    for approval in outcome.added:
        rules = sorted({finding.rule for finding in approval.findings})
        yield f"  {approval.filename}" + (f", accepting {listed(rules)}" if rules else "")
    if request.policy_ref:
        yield f"With --policy-ref {request.policy_ref}, they count only once they are committed there."
    else:
        yield "Commit the file, so that others can review it."
