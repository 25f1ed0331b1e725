"""`wheelguard init`."""

import shlex
from collections.abc import Iterator

import click

import wheelguard
from wheelguard.cli.help_page import Sectioned
from wheelguard.cli.options import many, request_options, reword
from wheelguard.cli.outputs import progress_bar
from wheelguard.model.request import Request
from wheelguard.support.credentials import redact
from wheelguard.support.inert import inert
from wheelguard.support.wording import counted, listed


@click.command(cls=Sectioned)
@many("-r", "--requirement", "locks", metavar="LOCK", help="A lock. Default: those here, else in subfolders.")
@click.option("--no-publishers", is_flag=True, help="Do not pin the publishers that signed the wheels.")
@request_options
def init(request: Request, no_publishers: bool) -> None:
    """Write a short wheelguard.toml for this project's lock. Nothing is overwritten.

    It allows the sdists and URLs that the lock has today, and pins the publisher of each signed wheel.
    """
    with progress_bar() as progress:
        done = wheelguard.init(request, pin_publishers=not no_publishers, progress=progress)
    for line in _account(done):
        click.echo(inert(redact(line)), err=bool(done.problem))
    raise SystemExit(done.exit_code)


reword(init, policy="The policy to extend: a file, or one of default, strict, nightly and gate.")


def _account(done: "wheelguard.Initialised") -> Iterator[str]:
    if done.problem:
        yield f"Nothing was written, since {listed(done.locks)} could not be used. {done.problem}"
        return
    yield f"Wrote {done.path} for {listed(done.locks)}." if done.locks else f"Wrote {done.path}."
    if not done.locks:
        yield "  Found no lock here, so the policy holds nothing about one."
    yield from (f"  Passed over {why}" for why in done.passed_over)
    if done.publishers:
        yield f"  Pinned the publishers of {counted(len(done.publishers), 'signed package')}."
    if done.sdists:
        yield f"  Allowed as sdists: {listed(done.sdists, 20)}."
    if done.urls:
        yield f"  Allowed from a repository or a URL: {listed(done.urls, 20)}."
    if done.unseen:
        yield f"  Could not be checked, so nothing is recorded for them: {listed(done.unseen)}."
        yield from (f"    {why}" for why in done.why_unseen[:3])
    if done.failing:
        yield f"  Still failing: {listed(done.failing)}."
    locks = [word for lock in done.locks or ["LOCK"] for word in ("-r", lock)]
    yield f"Review and commit it. Next: wheelguard verify {shlex.join(locks)}"
