import json
from pathlib import Path

import jsonschema
import pytest
from msgspec.structs import replace

from tests.formats.samples import hostile_pair, lock_report, real_report, reviewed
from tests.kit.real import ROOT
from tests.kit.run import check
from tests.kit.wheels import build_wheel
from wheelguard.checks.table import CATALOGUE
from wheelguard.report.formats import render

SCHEMA = ROOT.parent / "shared" / "data" / "sarif-schema-2.1.0.json"
WAIVER = '[[waivers]]\nrule = "dependency-added"\nreason = "Known"\nexpires = 2999-01-01'


def run_of(report):
    (run,) = json.loads(render(report, "sarif"))["runs"]
    return run


def upgrade(folder, version="1.1", requires=("pip",), **request):
    return reviewed(build_wheel(folder), build_wheel(folder, version=version, requires=requires), **request)


REPORTS = {
    "real": lambda folder: real_report("august"),
    "hostile": lambda folder: reviewed(*hostile_pair(folder)),
    "lock": lock_report,
    "clean": lambda folder: check(build_wheel(folder)),
    "waived": lambda folder: upgrade(folder, policy=WAIVER),
    "unused waiver": lambda folder: check(build_wheel(folder), policy=WAIVER),
    "no wheels": check,
}


@pytest.mark.skipif(not SCHEMA.exists(), reason="the OASIS schema is not beside the checkout")
@pytest.mark.parametrize("name", REPORTS)
def test_it_validates_against_the_schema(name, tmp_path):
    folder = tmp_path / "a b"
    folder.mkdir()
    text = render(REPORTS[name](folder), "sarif")
    jsonschema.validate(json.loads(text), json.loads(SCHEMA.read_text("utf-8")))
    assert text.isascii()
    assert "##[" not in text


def test_each_result_has_its_rules_help():
    run = run_of(real_report("august"))
    assert len(run["results"]) == len(real_report("august").results[0].findings)
    for result in run["results"]:
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"]
        assert CATALOGUE.rules[rule["id"]].advice in rule["help"]["text"]


def test_results_stand_on_the_locks_line():
    places = {
        (result["ruleId"], place["artifactLocation"]["uri"], place["region"]["startLine"])
        for result in run_of(lock_report(Path.cwd()))["results"]
        for place in [result["locations"][0]["physicalLocation"]]
    }
    assert {("dependency-added", "new.txt", 2), ("lock-package-added", "new.txt", 4)} <= places


def test_fingerprints_outlast_a_release_and_tell_findings_apart(tmp_path):
    def prints(report):
        return [result["partialFingerprints"]["wheelguard/v1"] for result in run_of(report)["results"]]

    first = prints(upgrade(tmp_path / "a"))
    later = prints(upgrade(tmp_path / "b", "1.2", ["other", "pip"]))
    assert len(set(later)) == 2
    assert set(first) < set(later)


def test_a_waived_finding_is_suppressed(tmp_path):
    (result,) = run_of(upgrade(tmp_path, policy=WAIVER))["results"]
    assert (result["level"], result["suppressions"][0]["justification"]) == ("note", "Known")


def test_an_incomplete_run_is_not_successful_and_skips_are_named(tmp_path):
    (invocation,) = run_of(check(build_wheel(tmp_path), policy='require = ["baseline"]'))["invocations"]
    notes = [(each["level"], each["message"]["text"]) for each in invocation["toolExecutionNotifications"]]
    assert (invocation["executionSuccessful"], invocation["exitCode"]) == (False, 3)
    assert notes[0][0] == "error"
    assert ("note", "Skipped lock: no lock given") in notes


def test_a_wheels_text_makes_no_link(tmp_path):
    messages = "".join(
        result["message"]["text"] for result in run_of(reviewed(*hostile_pair(tmp_path)))["results"]
    )
    assert r"!\[i\](i)" in messages
    assert "[i](" not in messages


@pytest.mark.parametrize("has_git", [True, False])
def test_paths_start_at_the_repositorys_root(tmp_path, monkeypatch, has_git):
    folder = tmp_path / "services" / "api"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    if has_git:
        (tmp_path / ".git").mkdir()
    else:
        monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    places = (each["locations"][0]["physicalLocation"] for each in run_of(lock_report(folder))["results"])
    assert "services/api/new.txt" in {each["artifactLocation"]["uri"] for each in places}


@pytest.mark.parametrize(
    ("count", "message"), [(6000, "Short."), (600, "\u6f22" * 9000)], ids=["many", "long"]
)
def test_it_stays_within_githubs_limits_and_keeps_the_errors(tmp_path, count, message):
    report = upgrade(tmp_path)
    (error,) = report.results[0].findings
    warnings = [replace(error, level="warning", message=message)] * count
    text = render(replace(report, results=[replace(report.results[0], findings=[*warnings, error])]), "sarif")
    (run,) = json.loads(text)["runs"]
    assert len(text) < 10_000_000
    assert 100 < len(run["results"]) <= 5000
    assert run["results"][0]["level"] == "error"
    told = run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    assert f"{count + 1 - len(run['results'])} warnings" in told.replace(",", "")
