"""The rules, as values and as text for people."""

from wheelguard.checks import reference
from wheelguard.checks.table import CATALOGUE
from wheelguard.errors import UsageError
from wheelguard.model.rule import Rule
from wheelguard.support.wording import nearest


def list_rules() -> tuple[Rule, ...]:
    """Every rule, with its default level and its explanation."""
    return tuple(CATALOGUE.rules.values())


def explain(rule: str | None = None, *, markdown: bool = False) -> str:
    """Explains the named rule. With a family such as "record", or with nothing, lists the rules.

    `markdown` gives the whole reference instead. Raises UsageError for an unknown name.
    """
    rules, name = CATALOGUE.rules, (rule or "").lower()
    if markdown:
        return reference.reference_page()
    if name in rules:
        return reference.explanation(rules[name])
    if family := [each for each in rules.values() if name.rstrip("-") in ("", each.family)]:
        return reference.overview(family)
    raise UsageError(f"There is no rule `{rule}`.", f"Did you mean `{nearest(name, rules)}`?")
