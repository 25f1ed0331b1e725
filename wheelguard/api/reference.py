"""The reference that is made from declarations: the rules as values and as text, and the JSON Schemas."""

import itertools
import textwrap
from typing import Any

import msgspec

from wheelguard.checks.table import CATALOGUE
from wheelguard.errors import UsageError
from wheelguard.model.release import KINDS
from wheelguard.model.report import ReportDocument
from wheelguard.model.rule import Rule
from wheelguard.policy.validation import PolicyFile
from wheelguard.support.wording import nearest

_WIDTH = 100
_CHECK_NAME = {"enum": sorted(CATALOGUE.checks)}


def list_rules() -> tuple[Rule, ...]:
    """Every rule, with its default level and its explanation."""
    return tuple(CATALOGUE.rules.values())


def explain(rule: str | None = None, *, markdown: bool = False, brief: bool = False) -> str:
    """Explains the named rule. With a family such as "record", or with nothing, lists the rules.

    `markdown` gives the whole reference instead, and with `brief` one line for each rule. Raises UsageError
    for an unknown name.
    """
    rules, name = CATALOGUE.rules, (rule or "").lower()
    if markdown:
        return _reference_page(brief)
    if name in rules:
        return _explanation(rules[name])
    if family := [each for each in rules.values() if name.rstrip("-") in ("", each.family)]:
        return _overview(family)
    raise UsageError(f"There is no rule `{rule}`.", f"Did you mean `{nearest(name, rules)}`?")


def _explanation(rule: Rule) -> str:
    paragraphs = [rule.summary, rule.explanation, f"What to do: {rule.advice}"]
    if rule.beyond_review:
        paragraphs.append(f"No approval covers it: {rule.beyond_review}.")
    body = "\n\n".join(textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False) for paragraph in paragraphs)
    setting = f'To set its level, write `{rule.name} = "error"`, "warning", "note" or "off" under [rules].'
    return f"{rule.name} ({rule.level} by default)\n\n{body}\n\n{setting}"


def _overview(rules: list[Rule]) -> str:
    width = max(len(rule.name) for rule in rules)
    return "\n".join(f"{rule.name:<{width}}  {rule.level:<7}  {rule.summary}" for rule in rules)


def _reference_page(brief: bool) -> str:
    lines = [
        "# Rules",
        "",
        "`wheelguard explain RULE` gives the reason for a rule, when its level differs, and what to do.",
        "A level under `[rules]` in the [policy](policy.md) replaces the default in every case of that rule.",
    ]
    for family, rules in itertools.groupby(CATALOGUE.rules.values(), key=lambda rule: rule.family):
        lines += ["", f"## {family}"]
        if brief:
            lines += ["", *(f"- `{rule.name}` ({rule.level}): {rule.summary}" for rule in rules)]
            continue
        for rule in rules:
            text = f"**{rule.level.capitalize()}.** {rule.summary} {rule.explanation}"
            lines += ["", f"### {rule.name}", "", text, "", f"What to do: {rule.advice}"]
    return "\n".join(lines)


def _schema(root: type) -> dict[str, Any]:
    generated = msgspec.json.schema(root)
    definitions = generated["$defs"]
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | dict(definitions.pop(root.__name__)) | {"$defs": definitions}


def report_schema() -> dict[str, Any]:
    """The JSON Schema of what `render(report, "json")` gives."""
    schema = _schema(ReportDocument)
    result = schema["$defs"]["Result"]["properties"]
    result["checks"] = {"type": "object", "propertyNames": _CHECK_NAME} | result["checks"]
    result["unfinished"]["items"] = _CHECK_NAME
    return schema


def policy_schema() -> dict[str, Any]:
    """The JSON Schema of a policy file, for editors."""
    schema = _schema(PolicyFile)
    definitions = schema["$defs"]
    definitions["Rule"] = {"enum": list(CATALOGUE.rules)}
    definitions["KindOrGlob"] = {"anyOf": [{"enum": list(KINDS)}, {"type": "string", "pattern": "[/*.]"}]}
    for section in (schema, definitions["PackageSection"]):
        section["properties"]["rules"]["propertyNames"] = {"$ref": "#/$defs/Rule"}
        section["properties"]["require"]["items"] = _CHECK_NAME
    definitions["Waiver"]["properties"]["rule"] = {"$ref": "#/$defs/Rule"}
    entries = {"type": "array", "items": {"$ref": "#/$defs/KindOrGlob"}}
    definitions["Files"]["properties"] = {"deny": entries, "allow": entries}
    return schema
