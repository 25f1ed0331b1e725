"""`wheelguard cache`: shows and prunes the downloads that runs and gates share."""

import itertools
import re

import click
import msgspec

import wheelguard
from wheelguard.report.exposure_words import size_words
from wheelguard.support.inert import inert
from wheelguard.support.wording import counted

_LARGEST = 5


class Size(click.ParamType):  # type: ignore[type-arg]
    """A number of bytes, such as 500MB, 10G or 2GiB."""

    name = "size"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> int:
        found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([kmgt])(i?))?b?", str(value).strip().lower())
        if not found:
            self.fail(f"{value!r} is not a size such as 500MB or 10GB.", param, ctx)
        power = " kmgt".index(found[2] or " ")
        return int(float(found[1]) * (1024 if found[3] else 1000) ** power)


_folder = click.option(
    "--cache-dir", metavar="DIR", help="Default: $WHEELGUARD_CACHE_DIR, else the user's cache."
)
_format = click.option("--format", type=click.Choice(["text", "json"], case_sensitive=False), default="text")


def _show(cache_dir: str | None, format: str) -> None:
    usage = wheelguard.cache_usage(cache_dir)
    if format == "json":
        click.echo(_as_json(usage))
        return
    click.echo(inert(f"Cache {usage.folder}"))
    click.echo(
        f"  {size_words(usage.size)}: {counted(usage.releases, 'file')} of "
        f"{counted(len(usage.projects), 'project')}, and {counted(usage.answers, 'index answer')}"
    )
    for project, size in itertools.islice(usage.projects.items(), _LARGEST):
        click.echo(inert(f"  {size_words(size):>12}  {project}"))


def _as_json(value: object) -> str:
    """In ASCII, since a folder's name need not be valid text."""
    import json

    return json.dumps(msgspec.to_builtins(value), indent=2)


@click.group(invoke_without_command=True)
@_folder
@_format
@click.pass_context
def cache(context: click.Context, cache_dir: str | None, format: str) -> None:
    """Show or prune the cache of downloads. With no command, show it."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"cache_dir": cache_dir, "format": format}}
    else:
        _show(cache_dir, format)


@cache.command()
@_folder
@_format
def show(cache_dir: str | None, format: str) -> None:
    """Say where the cache is, how large, and which projects take most."""
    _show(cache_dir, format)


@cache.command()
@click.option("--max-size", type=Size(), help="Remove the least lately used down to this size, as 10GB.")
@click.option("--unused-days", type=float, metavar="N", help="Remove what has not been used for so long.")
@click.option("--force", is_flag=True, help="Also files used in the last hour, and approved local ones.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@_folder
@_format
def prune(
    max_size: int | None,
    unused_days: float | None,
    force: bool,
    dry_run: bool,
    cache_dir: str | None,
    format: str,
) -> None:
    """Make the cache smaller. Runs and gates may go on using it."""
    done = wheelguard.prune_cache(
        cache_dir, max_size=max_size, unused_days=unused_days, force=force, dry_run=dry_run
    )
    if format == "json":
        click.echo(_as_json(done))
        return
    click.echo(
        f"{'Would remove' if dry_run else 'Removed'} {counted(done.removed, 'file')}, "
        f"{size_words(done.freed)}. That leaves {size_words(done.left.size)}."
    )
    if done.spared and force:
        raise wheelguard.IncompleteError(
            f"{size_words(done.spared)} could not be removed.", f"Check who may write to {done.left.folder}."
        )
    if done.spared:
        click.echo(
            f"{size_words(done.spared)} more stays: it was used in the last hour, is an approved local file "
            "or cannot be deleted. --force removes the first two."
        )
