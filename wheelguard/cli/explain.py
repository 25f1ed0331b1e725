"""`wheelguard explain`."""

import click

from wheelguard.errors import UsageError
from wheelguard.rules import all_rules, reference
from wheelguard.support.wording import nearest


@click.command("explain")
@click.argument("rule", required=False)
@click.option("--markdown", is_flag=True, help="Print the whole reference as Markdown.")
def command(rule: str | None, markdown: bool) -> None:
    """Explain a RULE. With a family such as `record`, or with nothing, list the rules."""
    rules, name = all_rules(), (rule or "").lower()
    if markdown:
        click.echo(reference.reference_page())
    elif name in rules:
        click.echo(reference.explanation(rules[name]))
    elif family := [each for each in rules.values() if name.rstrip("-") in ("", each.family)]:
        click.echo(reference.overview(family))
    else:
        raise UsageError(f"There is no rule `{rule}`.", f"Did you mean `{nearest(name, rules)}`?")
