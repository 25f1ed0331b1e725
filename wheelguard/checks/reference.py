"""The rules as text for people, made from their declarations."""

import itertools
import textwrap

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.rule import Rule

_WIDTH = 100


def explanation(rule: Rule) -> str:
    paragraphs = (rule.summary, rule.explanation, f"What to do: {rule.advice}")
    body = "\n\n".join(textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False) for paragraph in paragraphs)
    setting = f'To set its level, write `{rule.name} = "error"`, "warning", "note" or "off" under [rules].'
    return f"{rule.name} ({rule.level} by default)\n\n{body}\n\n{setting}"


def overview(rules: list[Rule]) -> str:
    width = max(len(rule.name) for rule in rules)
    return "\n".join(f"{rule.name:<{width}}  {rule.level:<7}  {rule.summary}" for rule in rules)


def reference_page() -> str:
    lines = [
        "# Rules",
        "",
        "`wheelguard explain RULE` prints one entry, and `make docs` writes this page from the declarations.",
        "A level under `[rules]` in the [policy](policy.md) replaces the default in every case of that rule.",
    ]
    for family, rules in itertools.groupby(CATALOGUE.rules.values(), key=lambda rule: rule.family):
        lines += ["", f"## {family}"]
        for rule in rules:
            text = f"**{rule.level.capitalize()}.** {rule.summary} {rule.explanation}"
            lines += ["", f"### {rule.name}", "", text, "", f"What to do: {rule.advice}"]
    return "\n".join(lines)
