"""`wheelguard approve`."""

from collections.abc import Iterator

import click

import wheelguard
from wheelguard.cli.help_page import Sectioned
from wheelguard.cli.options import many, reword, verify_options
from wheelguard.cli.outputs import Outputs, progress_bar
from wheelguard.model.request import Request
from wheelguard.support.inert import inert
from wheelguard.support.wording import counted

_MOST_LINES = 10


@click.command(cls=Sectioned)
@click.option("--reason", required=True, metavar="TEXT", help="What you reviewed, and why it is acceptable.")
@many("--package", "packages", metavar="NAME", help="Approve only this package.")
@click.option("--failing", is_flag=True, help="Approve only the wheels that do not pass.")
@click.option(
    "--key", metavar="SSH_KEY", help="Sign with this OpenSSH private key, or the .pub of one in your agent."
)
@verify_options
def approve(
    request: Request, outputs: Outputs, reason: str, packages: tuple[str, ...], failing: bool, key: str | None
) -> None:
    """Record a review in wheelguard-approved.toml.

    Verifies as `verify` does, then records each wheel that differs from its baseline, with its errors and
    warnings. An approval covers those bytes and those findings only.
    """
    with progress_bar() as progress:
        outcome = wheelguard.approve(
            request, reason, packages=packages, failing=failing, key=key, progress=progress
        )
    if outcome.refusals:
        outputs.emit(outcome.report)
        click.echo(_text(_refused(outcome)), nl=False, err=True)
        raise SystemExit(outcome.exit_code)
    summary, report = _text(_recorded(outcome, request)), outcome.report
    if outcome.added and (outputs.files or outputs.format != "text"):
        # A report that someone keeps should say what stands now.
        report = wheelguard.verify(request)
    outputs.emit(report, lambda report, colour: summary)
    if outputs.format != "text":
        click.echo(summary, nl=False, err=True)


reword(approve, env=None)


def _text(lines: Iterator[str]) -> str:
    return "".join(f"{inert(line)}\n" for line in lines)


def _refused(outcome: "wheelguard.ApprovalOutcome") -> Iterator[str]:
    yield f"Nothing was approved, and {outcome.path} is unchanged. A review cannot settle this:"
    for refusal in outcome.refusals[:_MOST_LINES]:
        yield f"  {refusal.name}: {refusal.reason}"
    if len(outcome.refusals) > _MOST_LINES:
        yield f"  and {len(outcome.refusals) - _MOST_LINES:,} more"
    if len(outcome.report.results) > 1:
        yield "To approve other packages meanwhile, name each with --package."


def _recorded(outcome: "wheelguard.ApprovalOutcome", request: Request) -> Iterator[str]:
    if not outcome.added:
        yield f"There is nothing new to approve, so {outcome.path} is unchanged."
        yield from filter(None, [outcome.caveat])
        return
    yield f"Recorded {counted(len(outcome.added), 'approval')} in {outcome.path}:"
    for approval in outcome.added:
        yield f"  {approval.filename}" + (f", against {approval.baseline}" if approval.baseline else "")
        accepted = sorted({(finding.rule, finding.subject) for finding in approval.findings})
        yield from (f"    accepts {rule}  {subject}" for rule, subject in accepted[:_MOST_LINES])
        if len(accepted) > _MOST_LINES:
            yield f"    and {len(accepted) - _MOST_LINES:,} more"
    if outcome.caveat:
        yield outcome.caveat
    elif reviewer := outcome.added[0].reviewer:
        yield f"Signed as {reviewer}. Commit the file with the change that needs it."
    elif request.policy_ref:
        yield f"With --policy-ref {request.policy_ref}, they count only once they are committed there."
    else:
        yield "Commit the file, so that others can review it."
