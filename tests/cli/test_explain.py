import json
import re
import tomllib

import jsonschema
import pytest

from tests.kit.real import ROOT
from tests.kit.run import wheelguard
from wheelguard.checks.table import CATALOGUE


def test_explain():
    assert (
        CATALOGUE.rules["record-hash-mismatch"].summary
        in wheelguard("explain", "record-hash-mismatch").stdout
    )
    assert len(wheelguard("explain").stdout.splitlines()) == len(CATALOGUE.rules)
    mistyped = wheelguard("explain", "record-hash-mismach")
    assert (mistyped.exit_code, "`record-hash-mismatch`" in mistyped.stderr) == (2, True)


def test_the_whole_reference_has_every_reason_and_remedy():
    page = wheelguard("explain", "--markdown").stdout
    assert all(rule.explanation in page and rule.advice in page for rule in CATALOGUE.rules.values())


def test_every_command_has_help():
    commands = re.findall(r"(?m)^  ([a-z-]+)  ", wheelguard("--help").stdout.partition("Commands:")[2])
    assert "verify" in commands
    assert [name for name in commands if wheelguard(name, "--help").exit_code] == []


def test_every_rule_belongs_to_a_check():
    assert {rule.family for rule in CATALOGUE.rules.values()} == set(CATALOGUE.checks) - {"baseline"}


@pytest.mark.parametrize(
    ("page", "arguments"),
    [
        ("rules.md", ["explain", "--markdown", "--brief"]),
        ("policy.schema.json", ["schema", "policy"]),
        ("report.schema.json", ["schema", "report"]),
    ],
)
def test_generated_pages_are_current(page, arguments):
    assert (ROOT / "docs" / page).read_text(encoding="utf-8") == wheelguard(*arguments).stdout, (
        "Run: make docs"
    )


def test_the_policy_schema_takes_the_shipped_policies_and_refuses_mistakes():
    validator = jsonschema.Draft202012Validator(json.loads(wheelguard("schema", "policy").stdout))
    for path in (ROOT / "policies").glob("*.toml"):
        validator.validate(tomllib.loads(path.read_text()))
    mistakes = [{"rule": {}}, {"rules": {"no-such": "off"}}, {"files": {"deny": ["exe"]}}]
    assert not any(map(validator.is_valid, mistakes))
