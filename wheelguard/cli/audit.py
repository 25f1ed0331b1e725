"""`wheelguard audit`: a whole mirror, streamed to JSON Lines."""

import shlex
from collections.abc import Iterator

import click

import wheelguard
from wheelguard.cli.help_page import Sectioned
from wheelguard.cli.options import many, report_only_option, request_options, reword
from wheelguard.cli.outputs import progress_bar, wants_colour
from wheelguard.model.report import AuditSummary
from wheelguard.model.request import Request, TargetOptions
from wheelguard.report.advisory_words import copy_line
from wheelguard.report.style import Painter
from wheelguard.support.wording import counted

_PROBLEMS_SHOWN = 5
# An audit takes every platform's wheels, from one index that the user names, past the cache.
_NOT_FOR_AUDITS = {
    *TargetOptions.__struct_fields__,
    "extra_index_urls",
    "find_links",
    "no_index",
    "offline",
    "cache_dir",
}


@click.command(cls=Sectioned)
@click.argument("targets", nargs=-1, metavar="[FOLDER]...")
@click.option("--out", required=True, metavar="FILE.jsonl", help="Gets one line for each file.")
@many("--project", "projects", metavar="NAME", help="Only this project of the index.")
@click.option(
    "--resume/--restart",
    default=None,
    help="Keep or discard the results in --out. Default: keep those of an interrupted audit.",
)
@report_only_option
@request_options
def audit(request: Request, out: str, projects: tuple[str, ...], resume: bool | None) -> None:
    """Check every wheel and sdist in some folders or on an index, each on its own.

    Results are written as they arrive. After an interruption, the same command goes on where it stopped.
    """
    with progress_bar() as progress:
        summary = wheelguard.audit(request, out, projects=projects, resume=resume, progress=progress)
    colour = wants_colour()
    click.echo("\n".join(_lines(summary, out, Painter(colour))), color=colour)
    raise SystemExit(summary.exit_code)


audit.params = [each for each in audit.params if each.name not in _NOT_FOR_AUDITS]
reword(audit, index_url="Audit this index. There is no default.")


def _lines(summary: AuditSummary, out: str, paint: Painter) -> Iterator[str]:
    total = sum(summary.wheels.values())
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in summary.wheels.items() if count)
    headline = f"{counted(total, 'wheel')}{f': {tally}' if tally else ''}. Each was judged with no baseline."
    yield f"{paint(summary.verdict.upper(), summary.verdict)}  {paint(headline)}"
    if summary.advisories:
        yield paint(f"  Advisories: {copy_line(summary.advisories)}", "dim")
    if summary.resumed:
        yield paint(f"  {summary.resumed:,} kept from an earlier run", "dim")
    for rule, count in summary.errors.items():
        yield f"  {paint('error', 'error')}  {paint(rule)} in {counted(count, 'wheel')}"
    for warning in summary.warnings:
        yield f"  {paint('warning', 'warning')}  {paint(warning)}"
    for problem in summary.problems[:_PROBLEMS_SHOWN]:
        yield f"  {paint('not listed', 'incomplete')}  {paint(problem)}"
    if summary.problem_count > _PROBLEMS_SHOWN:
        yield f"  and {summary.problem_count - _PROBLEMS_SHOWN:,} more that could not be listed"
    yield paint(f"Results: {out}")
    if summary.wheels["pass"] < total:
        query = """'select(.type == "result" and .verdict != "pass") | .source'"""
        yield paint(f"To list what did not pass: jq -r {query} {shlex.quote(out)}")
    if summary.wheels["incomplete"]:
        yield "To try the incomplete ones again, add --resume."
