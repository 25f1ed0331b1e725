"""`wheelguard advisories`: keeps the local copy of OSV's records."""

from typing import Any

import click

import wheelguard
from wheelguard.cli.options import connection_options
from wheelguard.support.inert import inert
from wheelguard.support.wording import counted


@click.group()
def advisories() -> None:
    """Keep a local copy of OSV's records for PyPI."""


@advisories.command()
@click.option(
    "--url", metavar="URL", help="A mirror, a zip or a folder. Default: $WHEELGUARD_ADVISORIES_URL, else OSV."
)
@click.option("--force", is_flag=True, help="Take it even if it is older than the last time.")
@connection_options
def refresh(url: str | None, force: bool, **connection: Any) -> None:
    """Download the records. From then on, every command matches what it checks against them."""
    copy = wheelguard.refresh_advisories(url, index=wheelguard.IndexOptions(**connection), force=force)
    click.echo(inert(f"Kept {counted(copy.records, 'record')} from {copy.source}; {copy.dated}."))
