from datetime import UTC, datetime, timedelta

import pytest

from tests.kit.index_runs import LINUX, ask, why_incomplete
from tests.kit.run import findings, rules
from tests.kit.wheels import build_wheel

NOW = datetime(2026, 6, 1, tzinfo=UTC)
both_forms = pytest.mark.parametrize("form", ["json", "html"])


def test_an_ordinary_release_is_quiet(index):
    index.add(build_wheel("w"), uploaded=NOW - timedelta(days=3))
    report = ask(index, "demo==1.0", now=NOW)
    assert (report.exit_code, rules(report)) == (0, set())
    assert report.results[0].checks["release"].status == "ran"


@both_forms
@pytest.mark.parametrize("yanked", [True, "leaks <tokens>"])
def test_a_yanked_file_fails(index, form, yanked):
    index.form = form
    index.add(build_wheel("w"), yanked=yanked)
    report = ask(index, "demo==1.0")
    assert (report.exit_code, rules(report)) == (1, {"release-yanked"})
    assert ("leaks <tokens>" in findings(report)[0].message) == (yanked is not True)


@both_forms
def test_a_quarantined_project_fails_though_it_lists_no_file(index, form):
    index.form, index.statuses["demo"] = form, "quarantined"
    report = ask(index, "demo==1.0")
    assert (report.exit_code, rules(report)) == (1, {"release-quarantined"})


@both_forms
@pytest.mark.parametrize("status", ["archived", "deprecated"])
def test_an_abandoned_project_warns(index, form, status):
    index.form, index.statuses["demo"] = form, status
    index.add(build_wheel("w"))
    report = ask(index, "demo==1.0")
    assert (report.exit_code, rules(report, "warning")) == (0, {f"release-{status}"})


@pytest.mark.parametrize(
    ("policy", "levels"), [("default", ["warning"]), ("strict", ["error"]), ("nightly", [])]
)
def test_a_young_file_by_policy(index, policy, levels):
    index.add(build_wheel("w"), uploaded=NOW - timedelta(days=3, seconds=-1))
    report = ask(index, "demo==1.0", now=NOW, policy=policy)
    assert [each.level for each in findings(report, "release-young")] == levels


def test_a_wheel_added_late_to_an_old_version_is_young(index):
    index.add(build_wheel("w"))
    index.add(build_wheel("w", tag="cp311-cp311-manylinux2014_x86_64"), uploaded=NOW - timedelta(hours=1))
    assert rules(ask(index, "demo==1.0", now=NOW, target=LINUX)) == {"release-young"}


def test_no_upload_time_skips_the_check_unless_it_is_required(index):
    index.add(build_wheel("w"), uploaded=None)
    report = ask(index, "demo==1.0")
    assert (report.exit_code, report.results[0].checks["release"].status) == (0, "skipped")
    assert ask(index, "demo==1.0", policy='require = ["release"]').exit_code == 3


def test_a_yanked_baseline_is_a_note(index):
    index.add(build_wheel("w", version="1.0"), yanked=True)
    index.add(build_wheel("w", version="1.1"))
    index.add(build_wheel("w", version="1.2"))
    assert rules(ask(index, "demo==1.2", baseline="demo==1.0"), "note") == {"release-baseline-yanked"}
    assert rules(ask(index, "demo==1.2", baseline="demo==1.1")) == set()


def test_a_local_wheel_gets_its_facts_from_a_named_index(index):
    wheel = build_wheel("w")
    index.add(wheel, yanked=True)
    assert rules(ask(index, wheel)) == {"release-yanked"}
    assert index.downloads == []


def test_a_local_wheel_that_differs_from_the_published_one_fails(index):
    index.add(build_wheel("published"))
    report = ask(index, build_wheel("local", files={"demo/__init__.py": "x = 1"}))
    assert rules(report, "error") == {"release-hash-mismatch"}


def test_an_unpublished_local_wheel_skips_the_check(index):
    report = ask(index, build_wheel("w"))
    assert (report.exit_code, report.results[0].checks["release"].status) == (0, "skipped")


def test_a_local_wheel_is_incomplete_when_the_named_index_fails(index):
    index.login = "user:secret"
    assert "401" in why_incomplete(ask(index, build_wheel("w")))
