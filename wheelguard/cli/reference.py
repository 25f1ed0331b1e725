"""`wheelguard explain` and `wheelguard schema`, which print reference material."""

import click

import wheelguard


@click.command()
@click.argument("rule", required=False)
@click.option("--markdown", is_flag=True, help="Print the whole reference as Markdown.")
@click.option("--brief", is_flag=True, help="With --markdown, give each rule one line.")
def explain(rule: str | None, markdown: bool, brief: bool) -> None:
    """Explain a RULE. With a family such as `record`, or with nothing, list the rules."""
    click.echo(wheelguard.explain(rule, markdown=markdown, brief=brief))


@click.command()
@click.argument("document", type=click.Choice(["policy", "report"]))
def schema(document: str) -> None:
    """Print the JSON Schema of the policy or of the report."""
    # Imported here, so that `explain` does not pay for it.
    from wheelguard.support.inert_json import inert_json

    made = wheelguard.policy_schema() if document == "policy" else wheelguard.report_schema()
    click.echo(inert_json(made), nl=False)
