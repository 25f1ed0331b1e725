"""Every red has one command that turns it green, or says why none may."""

from pathlib import Path

import pytest

from tests.approvals.reds import COMMANDS, REDS, environment, with_policy
from tests.kit.index_fixtures import index, no_configured_index, other_index
from tests.kit.run import follow, in_process
from wheelguard.checks.table import CATALOGUE

__all__ = ["index", "no_configured_index", "other_index"]

ERRORS = {name: rule for name, rule in CATALOGUE.rules.items() if rule.level == "error"}
# The fault keeps a check from finishing, and no approval passes what was not checked.
UNREADABLE = {"metadata-missing", "metadata-requirements-unreadable", "release-hash-mismatch"}


def test_every_error_has_a_case():
    assert set(REDS) == set(ERRORS)


@pytest.mark.parametrize("name", REDS)
def test_the_next_command_passes_it_or_the_report_says_why_not(name, index, other_index):
    rule, words = ERRORS[name], (COMMANDS.get(name, "verify"), *REDS[name]((index, other_index)), "--jobs=1")
    red = in_process(*words, "--format=json", "--output=text=report.txt")
    assert (red.exit_code, bool(red.findings(name, "error"))) == (1, True), red.stdout
    followed = follow(red)
    assert followed.exit_code == 0, followed.output
    if rule.mended_by_install or not (rule.beyond_review or rule.is_damage or name in UNREADABLE):
        assert "no_remedy" not in red.json
        assert in_process(*words).exit_code == 0
    else:
        blamed = red.json["next_command"].removeprefix("wheelguard explain ")
        assert (ERRORS[blamed].family, blamed in red.json["no_remedy"]) == (rule.family, True)
        assert red.json["no_remedy"] in " ".join(Path("report.txt").read_text().split())


def test_an_error_of_a_locked_wheel_is_approved_also_when_an_environment_shows_it():
    words = ("verify", *environment(lambda _: None)(None), "--jobs=1")
    with_policy('files.deny = ["python"]')
    assert follow(in_process(*words, "--format=json")).exit_code == 0
    assert in_process(*words).exit_code == 0


def test_a_check_that_was_not_done_is_the_reason_for_trying_again(index):
    words = REDS["lock-hash-changed"]([index])
    red = in_process("verify", *words[: words.index("--find-links")], "--jobs=1", "--format=json")
    assert red.json["next_command"].startswith("wheelguard verify")
    assert "For demo, the baseline check was not done" in red.json["no_remedy"]


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_the_reason_is_in_the_reports_for_people(form):
    words = ("verify", *REDS["archive-unsafe-path"](None), f"--format={form}")
    assert "installers may read other content" in in_process(*words).stdout
