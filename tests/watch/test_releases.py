"""Which releases are news, and what each is compared with."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from tests.kit.index import status
from tests.kit.index_runs import approve, ask, write_lock
from tests.kit.wheels import build_wheel, sha256_of
from tests.locks.repository import UNCONFIGURED_GIT
from tests.repository.projects import LAUNCHING, OLD, tagged
from tests.watch.days import CLOSER, LAUNCH, STATE, morning, publish, run, told, waiting
from wheelguard import UsageError, render
from wheelguard.index.listing import ListedFile, Listing, maybe_from

DAY = datetime(2026, 5, 1, tzinfo=UTC)


@pytest.fixture
def lock(index):
    return write_lock(pins={"demo==1.0": [publish(index, "1.0")]})


@pytest.fixture(params=["pinned", "bare"])
def look(request, index, lock):
    """The next morning's run, for a project whose release 1.0 has been seen."""
    names, named = ((), lock) if request.param == "pinned" else (("Demo",), None)
    morning(index, *names, lock=named)
    return lambda **more: morning(index, *names, lock=named, **more)


def test_two_bad_releases_in_a_row_both_fail_and_then_wait(index, look):
    publish(index, "1.1", LAUNCH)
    assert told(look()) == [("1.0", "1.1", "fail")]
    publish(index, "1.2", LAUNCH)
    assert ask(index, "demo==1.2", baseline="demo==1.1").verdict == "pass"
    second = look()
    assert (second.exit_code, told(second)) == (1, [("1.0", "1.2", "fail")])
    index.requests.clear()
    quiet = look()
    assert (quiet.exit_code, quiet.news, quiet.results, index.downloads) == (0, (), (), [])
    assert waiting(quiet) == [("1.1", "code-process-at-import"), ("1.2", "code-process-at-import")]
    assert run(quiet.waiting[0].command).exit_code == 1


def test_two_bad_releases_in_one_night_both_fail(index, look):
    for version in ("1.1", "1.2"):
        publish(index, version, LAUNCH)
    assert told(look()) == [("1.0", "1.1", "fail"), ("1.0", "1.2", "fail")]


def test_the_offered_command_approves_it_and_moves_the_baseline(index, look):
    publish(index, "1.1", requires=["other"])
    digest = look()
    assert digest.next_command == digest.news[0].command
    assert run(digest.next_command).exit_code == 0
    publish(index, "1.2", requires=["other"])
    digest = look()
    assert (told(digest), digest.waiting) == ([("1.1", "1.2", "pass")], ())
    assert run(digest.news[0].command).exit_code == 0
    assert 'version = "1.2"' in Path("wheelguard-approved.toml").read_text()


def test_a_pin_stays_the_baseline_and_a_bare_name_moves_on(index, lock):
    for version in ("1.1", "1.2"):
        publish(index, version)
    assert told(morning(index, lock=lock)) == [("1.0", "1.1", "pass"), ("1.0", "1.2", "pass")]
    STATE.unlink()
    assert told(morning(index, "demo")) == [
        (None, "1.0", "pass"),
        ("1.0", "1.1", "pass"),
        ("1.1", "1.2", "pass"),
    ]


def test_moving_the_pin_ends_the_wait(index, lock):
    publish(index, "1.1", requires=["other"])
    morning(index, lock=lock)
    write_lock(pins={"demo==1.2": [publish(index, "1.2", requires=["other"])]})
    digest = morning(index, lock=lock)
    assert (digest.news, digest.waiting) == ((), ())


@pytest.mark.parametrize("broken", ["/simple", "/files/demo-1.1"])
def test_what_could_not_be_checked_is_tried_again(index, look, broken):
    publish(index, "1.1", LAUNCH)
    index.faults[broken] = status(503)
    for _ in range(2):
        digest = look()
        assert (digest.exit_code, digest.next_command.split()[1]) == (3, "watch")
    index.faults.clear()
    assert run(digest.next_command).exit_code == 1
    index.faults[broken] = status(503)
    digest = look()
    assert (digest.news, len(digest.waiting)) == ((), 1)


def test_only_what_an_upgrade_could_take_is_news(index, look):
    publish(index, "0.9")
    publish(index, "1.1", facts={"yanked": True})
    publish(index, "1.2", facts={"requires_python": "<3"})
    publish(index, "1.3", tag="cp27-cp27m-win32")
    publish(index, "2.0rc1")
    assert [each for each in told(look()) if each[1] != "0.9"] == []
    index.files["demo-1.1-py3-none-any.whl"].yanked = False
    assert [each[1] for each in told(look(policy="nightly"))] == ["1.1", "2.0rc1"]


def test_a_backport_is_news_after_a_later_release(index, look):
    publish(index, "2.0")
    look()
    publish(index, "1.1", LAUNCH)
    assert told(look()) == [("1.0", "1.1", "fail")]


def test_a_release_that_gains_or_changes_a_file_is_judged_again(index, look):
    publish(index, "1.1")
    look()
    publish(index, "1.1", LAUNCH, tag=CLOSER)
    assert told(look()) == [("1.0", "1.1", "fail")]
    publish(index, "1.1", tag=CLOSER)
    assert told(look()) == [("1.0", "1.1", "pass")]


def test_the_work_is_bounded_and_what_is_left_out_is_said_once(index, lock):
    for minor in range(1, 6):
        publish(index, f"1.{minor}")
    digest = morning(index, lock=lock)
    assert [each[1] for each in told(digest)] == ["1.3", "1.4", "1.5"]
    assert "demo 1.1 to 1.2 (2 releases)" in [each.name for each in digest.not_checked]
    for minor in range(6, 9):
        publish(index, f"1.{minor}")
    digest = morning(index, lock=lock, last=2)
    assert [each[1] for each in told(digest)] == ["1.7", "1.8"]
    assert [each.name for each in digest.not_checked if "demo" in each.name] == ["demo 1.6 (1 release)"]
    assert morning(index, lock=lock).news == ()


def test_a_bare_name_does_not_start_from_a_young_release(index):
    publish(index, "1.0")
    for version in ("1.1", "1.2"):
        publish(index, version, LAUNCH, facts={"uploaded": DAY})
    digest = morning(index, "demo", last=1, now=DAY)
    assert told(digest) == [("1.0", "1.2", "fail")]
    assert "nobody reviewed" in digest.results[0].checks["baseline"].detail


def test_a_verdict_does_not_turn_on_what_else_is_new(index):
    for name in ("one", "two"):
        publish(index, "1.0", name=name)
    morning(index, "one", "two")
    for name in ("one", "two"):
        publish(index, "1.1", {f"{name}/__init__.py": "", "shared.py": ""}, name=name)
    results = morning(index, "one", "two").results
    assert len(results) == 2
    for result in results:
        (alone,) = ask(index, f"{result.name}==1.1", baseline=f"{result.name}==1.0").results
        assert (result.verdict, result.findings) == (alone.verdict, alone.findings)


def test_a_release_that_failed_for_its_age_is_cleared_when_it_is_old_enough(index, look):
    publish(index, "1.1", facts={"uploaded": DAY})
    assert look(policy="strict", now=DAY).exit_code == 1
    assert len(look(policy="strict", now=DAY + timedelta(days=2)).waiting) == 1
    digest = look(policy="strict", now=DAY + timedelta(days=3))
    assert (told(digest), digest.waiting, digest.results) == ([("1.0", "1.1", "pass")], (), ())


def test_a_new_policy_judges_again_what_waits_and_repeats_nothing(index, look):
    publish(index, "1.1", requires=["other"])
    publish(index, "1.2", LAUNCH)
    look()
    Path("wheelguard.toml").write_text("version = 1\ndependencies.allow = ['other']")
    digest = look()
    assert (digest.exit_code, told(digest)) == (0, [("1.0", "1.1", "pass")])
    assert waiting(digest) == [("1.2", "code-process-at-import")]


def test_a_release_that_can_never_be_read_fails_once(index, look):
    publish(index, "1.1", {"{dist_info}/METADATA": None})
    assert [look().exit_code for _ in range(2)] == [1, 0]


def test_a_deleted_baseline_comes_from_the_cache_and_without_one_nothing_passes(index, monkeypatch, tmp_path):
    first = publish(index, "1.0")
    morning(index, "demo")
    del index.files[first.name]
    publish(index, "1.1", requires=["other"])
    digest = morning(index, "demo")
    assert told(digest) == [("1.0", "1.1", "fail")]
    assert run(digest.next_command.replace("approve", "verify").partition(" --reason")[0]).exit_code == 1
    monkeypatch.setenv("WHEELGUARD_CACHE_DIR", str(tmp_path / "empty"))
    publish(index, "1.2", requires=["other"])
    assert told(morning(index, "demo")) == [(None, "1.2", "incomplete")]


def test_a_release_that_passed_and_is_yanked_is_no_baseline(index):
    publish(index, "1.0")
    publish(index, "1.1")
    morning(index, "demo")
    index.files["demo-1.1-py3-none-any.whl"].yanked = True
    publish(index, "1.2")
    assert told(morning(index, "demo")) == [("1.0", "1.2", "pass")]


def test_a_withdrawn_approval_leaves_no_baseline_behind(index):
    publish(index, "1.0")
    morning(index, "demo")
    bad = publish(index, "1.1", LAUNCH)
    morning(index, "demo")
    approve(bad)
    publish(index, "1.2", LAUNCH)
    assert told(morning(index, "demo")) == [("1.1", "1.2", "pass")]
    Path("wheelguard-approved.toml").unlink()
    publish(index, "1.3", LAUNCH)
    assert ("1.0", "1.3", "fail") in told(morning(index, "demo"))


def test_a_replaced_pin_is_no_baseline(index, lock):
    publish(index, "1.0", LAUNCH)
    publish(index, "1.1", LAUNCH)
    assert told(morning(index, lock=lock)) == [(None, "1.1", "fail")]


def test_the_command_names_the_index_that_only_the_lock_does(index, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.root}/nothing")
    wheel = publish(index, "1.0")
    Path("pylock.toml").write_text(
        f'lock-version = "1.0"\ncreated-by = "tests"\n[[packages]]\nname = "demo"\nversion = "1.0"\n'
        f'index = "{index.url}"\nwheels = [{{url = "{index.root}/files/{wheel.name}", '
        f'hashes = {{sha256 = "{sha256_of(wheel)}"}}}}]\n'
    )
    publish(index, "1.1", requires=["other"])
    assert run(morning(None, lock="pylock.toml").next_command).exit_code == 0
    publish(index, "1.2", requires=["other"])
    assert told(morning(None, lock="pylock.toml")) == [("1.1", "1.2", "pass")]


def test_a_pin_of_a_pre_release_or_a_local_version_stays_with_its_kind(index):
    lock = write_lock(pins={"demo==1.0rc1+cpu": [publish(index, "1.0rc1+cpu")]})
    for version in ("1.0rc1+gpu", "1.0rc2+cpu", "1.0rc2+gpu", "0.9+cpu"):
        publish(index, version)
    assert told(morning(index, lock=lock)) == [("1.0rc1+cpu", "1.0rc2+cpu", "pass")]


def test_a_pin_from_elsewhere_is_named_as_not_watched(index, lock):
    with open(lock, "a") as file:
        file.write(f"other @ {build_wheel('wheels', 'other').absolute().as_uri()}\n")
    digest = morning(index, lock=lock)
    assert (digest.watched, "other" in [each.name for each in digest.not_checked]) == (1, True)


def test_a_deleted_pin_that_is_not_cached_says_how_to_go_on(index, lock):
    publish(index, "1.1")
    del index.files["demo-1.0-py3-none-any.whl"]
    digest = morning(index, lock=lock)
    _, release = digest.news
    assert (release.verdict, release.command, render(digest).count("Move the pin")) == ("incomplete", None, 1)


def test_only_a_project_with_news_has_its_listing_kept_for_offline_runs(index, lock):
    assert (
        morning(index, lock=lock).news,
        run(f"wheelguard verify demo==1.0 -i {index.url} --offline").exit_code,
    ) == ((), 3)
    publish(index, "1.1")
    assert run(morning(index, lock=lock).news[0].command + " --offline").exit_code == 0


def test_a_release_is_compared_with_its_own_repository(index, monkeypatch):
    for name, value in UNCONFIGURED_GIT.items():
        monkeypatch.setenv(name, value)
    tagged()
    pins = {"demo==1.0": [publish(index, "1.0", OLD)], "other==1.0": [publish(index, "1.0", name="other")]}
    publish(index, "1.1", LAUNCHING)
    publish(index, "1.1", name="other")
    with pytest.raises(UsageError, match="must say which"):
        morning(index, "demo", "other", repositories="origin")
    digest = morning(index, lock=write_lock(pins=pins), repositories=("demo=origin", "dmeo=origin"))
    demo, other = digest.news
    assert ("repository-differs" in demo.summary, "v1.0..v1.1" in render(digest)) == (True, True)
    assert ("--repository" in other.command, [each.subject for each in digest.findings]) == (
        False,
        ["--repository dmeo"],
    )
    assert run(demo.command).exit_code == 0
    assert "repository-differs" in Path("wheelguard-approved.toml").read_text()


# Drawn from lists: a regular expression costs Hypothesis seconds.
VERSIONS = st.builds(
    "{}{}{}{}".format,
    st.sampled_from(["", "0!", "1!"]),
    st.lists(st.sampled_from(["0", "1", "2", "00", "01", "10", "012"]), min_size=1, max_size=4).map(".".join),
    st.sampled_from(["", "rc1", ".post1", ".dev1"]),
    st.sampled_from(["", "+cpu"]),
)


@given(VERSIONS, VERSIONS, st.sampled_from(["a_2-{}-py3-none-any.whl", "A.2-{}.tar.gz", "a-2-{}.zip"]))
def test_the_quick_sieve_loses_no_later_version(floor, version, filename):
    listing = Listing(project="a-2", source="", files=(ListedFile(filename.format(version), ""),))
    assert maybe_from(Version(floor), listing).files or Version(version) < Version(floor)
