"""Each limit refuses what is past it, and the policy can move it."""

import pytest

from tests.kit.run import check, findings
from tests.kit.wheels import build_wheel, save_wheel, wheel_entries
from tests.kit.zips import Entry, pack

NESTED = "a; " + "(" * 40 + "os_name == 'nt'" + ")" * 40


@pytest.mark.parametrize(
    ("key", "tight", "roomy", "options"),
    [
        ("inflated-size", 1000, 9000, {"files": {"demo/a": bytes(2000)}}),
        ("inflate-ratio", 50, 2000, {"files": {"demo/a": bytes(65 << 20)}}),
        ("members", 3, 4, {}),
        ("name-length", 1024, 2000, {"files": {"demo/" * 300 + "a": ""}}),
        ("metadata-size", 1000, 9000, {"metadata": "Summary: " + "a" * 2000}),
        ("metadata-size", 1000, 9000, {"files": {f"{number}.pth": "#" * 400 for number in range(5)}}),
        ("metadata-size", 1000, 9000, {"record": lambda text: text + "\n" * 4000}),
        ("metadata-lines", 100, 900, {"requires": ["a"] * 200}),
        ("metadata-lines", 100, 900, {"files": {"a.pth": "#\f#\u2028" * 100}}),
        ("requirement-length", 8192, 20_000, {"requires": ["a" + " " * 9000 + ">1"]}),
        ("marker-nesting", 32, 50, {"requires": [NESTED]}),
    ],
)
def test_limit(tmp_path, key, tight, roomy, options):
    wheel = build_wheel(tmp_path, **options)
    (refusal,) = findings(check(wheel, policy=f"limits.{key} = {tight}"), level="error")
    assert (refusal.rule, f"limits.{key}" in refusal.message) == ("archive-limit", True)
    assert check(wheel, policy=f"packages.demo.limits.{key} = {roomy}").verdict == "pass"


def test_a_high_ratio_is_fine_in_a_small_wheel(tmp_path):
    assert check(build_wheel(tmp_path, files={"demo/a": bytes(8 << 20)})).verdict == "pass"


def test_a_refused_wheel_cannot_be_waved_through(tmp_path):
    assert (
        check(build_wheel(tmp_path), policy='limits.members = 1\nrules.archive-limit = "off"').verdict
        == "incomplete"
    )


def test_an_understated_count_is_no_way_round(tmp_path):
    wheel = save_wheel(tmp_path, pack([*wheel_entries(), *[Entry("demo/a")] * 50], end={"count": 4}))
    assert findings(check(wheel, policy="limits.members = 10"), "archive-limit")


def test_more_members_than_a_plain_zip_can_count(tmp_path):
    report = check(build_wheel(tmp_path, files={f"demo/{number}": "" for number in range(66_000)}))
    assert (report.verdict, report.results[0].checks["record"].detail) == ("pass", "66,002 hashes recomputed")
