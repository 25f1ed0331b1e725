"""`wheelguard trust-root`: shows and refreshes the keys that provenance is judged against."""

import shlex

import click

import wheelguard
from wheelguard.support.inert import inert


@click.group("trust-root")
def trust_root() -> None:
    """Show or refresh the Sigstore trust root."""


def _describe(root: "wheelguard.TrustRoot") -> None:
    click.echo(inert(f"Trust root {root.origin}"))
    click.echo(f"  sha256       {root.sha256}")
    click.echo(inert(f"  authorities  {', '.join(root.authorities)}"))
    click.echo(inert(f"  logs         {', '.join(root.logs)}"))


@trust_root.command()
@click.argument("file", required=False)
def show(file: str | None) -> None:
    """Describe the default root, or the one in FILE."""
    _describe(wheelguard.load_trust_root(file))


@trust_root.command()
@click.option("--out", required=True, metavar="FILE", help="Where to write the root.")
@click.option("--url", metavar="URL", help="A TUF repository or mirror. Default: the public instance's.")
@click.option("--bootstrap", metavar="ROOT.json", help="The TUF root of a private repository.")
def refresh(out: str, url: str | None, bootstrap: str | None) -> None:
    """Download and verify the current root. It is used only where --trust-root names it."""
    _describe(wheelguard.refresh_trust_root(out, url, bootstrap))
    click.echo(inert(f"To use it: wheelguard verify --trust-root {shlex.quote(out)} ..."))
