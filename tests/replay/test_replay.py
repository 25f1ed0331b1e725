import json
import shlex

import pytest

from tests.kit.index import status
from tests.kit.index_runs import approve, write_sdist
from tests.kit.run import wheelguard
from tests.kit.wheels import build_wheel
from wheelguard import replay
from wheelguard.errors import UsageError
from wheelguard.model.request import IndexOptions, Request
from wheelguard.report.replay import render_replay as render

HISTORY = {"1.8": [], "1.9": ["one"], "1.10": ["one"], "1.11": ["two", "three"], "1.12": ["two", "three"]}


@pytest.fixture(autouse=True)
def wheels(index):
    built = {version: build_wheel("w", version=version, requires=needs) for version, needs in HISTORY.items()}
    for wheel in built.values():
        index.add(wheel)
    return built


def run(index, last, name="demo", policy=None, **more):
    request = Request(index=IndexOptions(index_url=index.url, retries=0), policy=policy, jobs=1)
    return replay(name, last, request, **more)


def steps(report):
    return [(each.baseline and each.baseline.version, each.version, each.verdict) for each in report.results]


def test_each_release_is_judged_against_the_one_before_and_downloaded_once(index, wheels):
    assert steps(run(index, 3)) == [
        ("1.9", "1.10", "pass"),
        ("1.10", "1.11", "fail"),
        ("1.11", "1.12", "pass"),
    ]
    assert sorted(index.downloads) == sorted(wheel.name for wheel in list(wheels.values())[1:])


def test_findings_are_counted_by_rule(index):
    assert [(each.rule, each.level, each.findings, each.versions) for each in run(index, 4).by_rule] == [
        ("dependency-added", "error", 3, ("1.9", "1.11")),
        ("dependency-removed", "warning", 1, ("1.11",)),
    ]


def test_the_policy_decides_and_approvals_do_not(index, wheels, tmp_path):
    approve(*wheels.values())
    assert run(index, 4).exit_code == 1
    (tmp_path / "tuned.toml").write_text('version = 1\n[dependencies]\nallow = ["one", "t*"]')
    assert run(index, 4, policy=str(tmp_path / "tuned.toml")).exit_code == 0


def test_a_history_shorter_than_asked_for_starts_with_no_baseline(index):
    assert steps(run(index, 50, until="1.9")) == [(None, "1.8", "pass"), ("1.8", "1.9", "fail")]


def test_yanked_releases_count_and_those_with_no_wheel_are_listed(index, wheels):
    index.add(wheels["1.12"], yanked=True)
    index.add(write_sdist("w", "demo-1.13.tar.gz"))
    index.add(build_wheel("w", version="2.0a1"))
    report = run(index, 1)
    assert steps(report) == [("1.11", "1.12", "fail")]
    assert [each.name for each in report.not_checked] == ["demo 1.13"]
    assert run(index, 1, policy="nightly").results[0].version == "2.0a1"


def test_a_release_that_cannot_be_had_is_incomplete_and_so_is_the_next(index):
    index.faults["/files/demo-1.11"] = status(500)
    report = run(index, 3)
    assert [each.verdict for each in report.results] == ["pass", "incomplete", "incomplete"]
    assert "2 could not be checked" in render(report)


def test_an_unknown_project_is_incomplete(index):
    report = run(index, 3, "absent")
    assert report.exit_code == 3
    assert "404" in render(report)


@pytest.mark.parametrize(
    ("name", "last", "until"), [("demo==1.0", 1, None), ("demo", 0, None), ("demo", 1, "x")]
)
def test_a_wrong_request(index, name, last, until):
    with pytest.raises(UsageError):
        run(index, last, name, until=until)


def test_the_command_prints_both_tables_writes_json_and_gives_a_next_step(index, tmp_path):
    done = wheelguard("replay", "Demo", "--last=3", "-i", index.url, f"--output=json={tmp_path / 'out'}")
    assert done.exit_code == 1
    assert done.stdout.startswith(
        "FAIL  demo: 1 of 3 releases would have failed\n"
        "\n"
        "Release  Uploaded    Verdict  Findings\n"
        "1.10     2020-01-01  pass\n"
        "1.11     2020-01-01  fail     dependency-added: three, two\n"
        "                              1 warning\n"
        "1.12     2020-01-01  pass\n"
        "\n"
        "Rule                Level    Releases  Findings  Subjects\n"
        "dependency-added    error    1         2         three, two\n"
        "dependency-removed  warning  1         1         one\n"
    )
    document = json.loads((tmp_path / "out").read_text())
    assert [each["version"] for each in document["results"]] == ["1.10", "1.11", "1.12"]
    assert document["by_rule"][0]["versions"] == ["1.11"]
    pasted = wheelguard(*shlex.split(done.stdout.splitlines()[-1].partition("wheelguard")[2]))
    assert (pasted.exit_code, "1.10 → 1.11" in pasted.stdout) == (1, True)
