from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.kit.run import check, findings, rules
from tests.kit.wheels import build_wheel, repack, sha256_of
from wheelguard.checks.table import CATALOGUE

TODAY = datetime(2030, 1, 1, 23, 59, tzinfo=UTC)


def waiver(rule="dependency-added", expires="2030-01-01", **keys):
    more = "".join(f'{key} = "{value}"\n' for key, value in keys.items())
    return f'[[waivers]]\nrule = "{rule}"\nreason = "Reviewed"\nexpires = {expires}\n{more}'


@pytest.fixture
def judged(tmp_path):
    old, new = build_wheel(tmp_path), build_wheel(tmp_path, version="2.0", requires=["new-one"])
    return lambda policy: check(new, baseline=old, policy=policy, now=TODAY)


@pytest.mark.parametrize("keys", [{}, {"package": "De*"}, {"version": "2"}, {"subject": "New_One"}])
def test_a_waiver_keeps_the_finding_and_lifts_the_failure(judged, keys):
    report = judged(waiver(**keys))
    assert (report.verdict, [each.waived for each in findings(report)]) == ("pass", ["Reviewed"])


@pytest.mark.parametrize(
    ("keys", "level"),
    [
        ({"package": "other"}, "note"),
        ({"version": "3"}, "warning"),
        ({"subject": "old-one"}, "warning"),
        ({"sha256": "0" * 64}, "warning"),
        ({"rule": "dependency-url"}, "warning"),
    ],
)
def test_a_waiver_of_something_else_is_unused(judged, keys, level):
    report = judged(waiver(**keys))
    assert report.verdict == "fail"
    assert [(each.rule, each.level) for each in report.findings] == [("policy-waiver-unused", level)]


def test_an_expired_waiver_stops_applying(judged):
    report = judged(waiver(expires="2029-12-31"))
    assert (report.verdict, [each.rule for each in report.findings]) == ("fail", ["policy-waiver-expired"])


def test_a_record_waiver_covers_those_bytes_alone(tmp_path):
    first, second = (
        repack(build_wheel(tmp_path), tmp_path / text, {"demo/a.txt": text}, regenerate_record=False)
        for text in "ab"
    )
    policy = waiver("record-unlisted-file", sha256=sha256_of(first).upper())
    assert [check(each, policy=policy, now=TODAY).verdict for each in (first, second)] == ["pass", "fail"]


def test_levels(judged):
    assert findings(judged('rules.dependency-added = "off"')) == []
    assert rules(judged('packages.demo.rules.dependency-added = "note"'), "note") == {"dependency-added"}
    assert judged('packages.other.rules.dependency-added = "note"').verdict == "fail"


def test_a_required_check_may_not_be_skipped(tmp_path):
    wheel = build_wheel(tmp_path)
    (result,) = check(wheel, policy='require = ["baseline"]').results
    assert (result.verdict, result.unfinished, result.trust) == ("incomplete", ("baseline",), ())
    assert list(result.checks) == [each for each in CATALOGUE.checks if each not in CATALOGUE.for_sources]
    assert check(wheel, baseline=wheel, policy='require = ["baseline"]').results[0].trust == ("baseline",)


def test_a_second_policy_that_is_ignored_is_reported(tmp_path):
    Path("wheelguard.toml").write_text("version = 1")
    Path("pyproject.toml").write_text("[tool.wheelguard]")
    assert rules(check(build_wheel(tmp_path))) == {"policy-ignored"}
    Path("wheelguard.toml").write_text('extends = "pyproject.toml"')
    assert rules(check(build_wheel(tmp_path))) == set()


def test_nothing_in_a_wheel_configures_a_check(tmp_path):
    files = {"wheelguard.toml": 'rules.file-shadows-stdlib = "off"', "os.py": "# wheelguard: ignore"}
    assert check(build_wheel(tmp_path, files=files)).verdict == "fail"
