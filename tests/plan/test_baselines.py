import shutil
from datetime import UTC, datetime

import pytest

from tests.kit.index import status
from tests.kit.index_runs import approve, ask, cached, why_incomplete, write_lock, write_sdist
from tests.kit.run import check, rules
from tests.kit.wheels import build_wheel

NOW = datetime(2026, 6, 1, tzinfo=UTC)


@pytest.fixture
def releases(index):
    wheels = {version: build_wheel(version, version=version) for version in ("1.0", "2.0", "3.0", "4.0")}
    for wheel in wheels.values():
        index.add(wheel)
    return wheels


def chosen(report):
    (result,) = report.results
    return result.baseline and result.baseline.version, result.checks["baseline"].detail


def forget_downloads():
    for path in cached():
        path.unlink()


def test_previous_is_the_next_lower_release_and_says_that_nobody_reviewed_it(index, releases):
    for target in ("demo==3.0", releases["3.0"]):
        version, detail = chosen(ask(index, target, baseline="previous"))
        assert version == "2.0"
        assert "nobody reviewed" in detail


def test_previous_passes_over_yanked_young_and_pre_releases_and_sdists(index, releases):
    index.add(releases["3.0"], uploaded=NOW)
    index.add(releases["2.0"], yanked=True)
    index.add(build_wheel("w", version="4.0rc1"))
    index.add(write_sdist("w", "demo-3.5.tar.gz"))
    assert chosen(ask(index, "demo==4.0", baseline="previous", now=NOW))[0] == "1.0"
    assert chosen(ask(index, "demo==4.0", baseline="previous", now=NOW, policy="nightly"))[0] == "4.0rc1"


def test_a_first_release_has_no_previous(index, releases):
    report = ask(index, "demo==1.0", baseline="previous")
    assert (report.exit_code, report.results[0].checks["baseline"].status) == (0, "skipped")


def test_a_named_baseline_has_the_wheels_own_platform(index):
    old = build_wheel("w", tag="cp312-cp312-win_amd64")
    for wheel in (old, build_wheel("w", tag="cp312-cp312-manylinux2014_x86_64"), build_wheel("w")):
        index.add(wheel)
    new = build_wheel("new", version="2.0", tag="cp312-cp312-win_amd64")
    assert ask(index, new, baseline="demo==1.0").results[0].baseline.filename == old.name


def test_a_baseline_that_cannot_be_had_is_incomplete_and_the_wheel_is_still_checked(index, releases):
    assert "demo 0.1 was not found" in why_incomplete(ask(index, "demo==2.0", baseline="demo==0.1"))
    index.faults["/files/demo-1.0"] = status(500)
    report = ask(index, "demo==2.0", baseline="previous")
    assert "500" in why_incomplete(report)
    assert report.results[0].checks["record"].status == "ran"


def test_a_lock_as_the_baseline_of_a_wheel(index, releases):
    lock = write_lock(pins={"demo==1.0": [releases["1.0"]]})
    assert chosen(ask(index, releases["3.0"], baseline=lock))[0] == "1.0"


@pytest.mark.parametrize("baseline", [None, "previous"])
def test_the_last_approved_release_is_the_baseline(index, releases, baseline):
    approve(releases["1.0"], releases["2.0"])
    forget_downloads()
    version, detail = chosen(ask(index, "demo==4.0", baseline=baseline))
    assert version == "2.0"
    assert "last approved" in detail


def test_approved_bytes_are_their_own_baseline_but_not_their_own_previous(index, releases):
    approve(releases["1.0"], releases["3.0"])
    assert chosen(ask(index, "demo==3.0"))[0] == chosen(check(releases["3.0"]))[0] == "3.0"
    assert chosen(ask(index, "demo==3.0", baseline="previous"))[0] == "1.0"


def test_other_bytes_cannot_stand_in_for_the_approved_release(index, releases):
    approve(releases["1.0"])
    forget_downloads()
    index.add(build_wheel("swapped", requires=["extra"]))
    assert "not the hash that was recorded" in why_incomplete(ask(index, "demo==2.0"))


def test_a_local_wheel_finds_the_approved_release_with_no_network(releases):
    approve(releases["1.0"])
    new = build_wheel("new", version="5.0", requires=["extra"])
    assert rules(check(new), "error") == {"dependency-added"}
    forget_downloads()
    version, detail = chosen(check(new))
    assert version is None
    assert "--baseline previous" in detail
    shutil.copy(releases["1.0"], "new")
    assert rules(check(new), "error") == {"dependency-added"}
