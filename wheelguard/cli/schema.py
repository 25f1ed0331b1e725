"""`wheelguard schema`."""

import click

from wheelguard.api.schemas import policy_schema, report_schema
from wheelguard.support.inert_json import inert_json


@click.command("schema")
@click.argument("document", type=click.Choice(["policy", "report"]))
def command(document: str) -> None:
    """Print the JSON Schema of the policy or of the report."""
    click.echo(inert_json(policy_schema() if document == "policy" else report_schema()), nl=False)
