"""`replay -r`, and a lock that has been renamed."""

import os
import shlex
from pathlib import Path

import pytest

from tests.kit.index_runs import ask, write_lock
from tests.kit.run import rules, wheelguard
from tests.kit.wheels import build_wheel
from tests.locks.repository import commit, git
from wheelguard import IndexOptions, Request, UsageError, replay_lock


@pytest.fixture
def lock(index, tmp_path):
    def write(*pins, name="lock.txt"):
        wheels = {pin: [build_wheel(tmp_path / "wheels", *pin.split("=="))] for pin in pins}
        for (wheel,) in wheels.values():
            index.add(wheel)
        return write_lock(name, wheels)

    return write


def replayed(index, path, last=10, **options):
    return replay_lock(Request(locks=path, index=IndexOptions(index_url=index.url), jobs=1), last, **options)


def test_each_change_is_judged_against_the_lock_before_it(index, lock):
    ids = []
    for pins in (["a==1"], ["a==2"], ["a==2", "b==1"], ["a==3", "b==1"]):
        lock(*pins)
        ids.append(commit())
        Path("other.txt").write_text(ids[-1])
        commit()
    git("mv", "lock.txt", "pins.txt")
    ids.append(commit())
    replay = replayed(index, "pins.txt")
    assert [each.commit for each in replay.commits] == ids[1:]
    assert [each.verdict for each in replay.commits] == ["pass", "fail", "pass", "pass"]
    assert [replay.results[at].name for at in replay.commits[1].results] == ["b"]
    assert (replay.by_rule[0].rule, replay.by_rule[0].versions) == ("lock-package-added", (ids[2],))
    assert replayed(index, "lock.txt", 1, until=ids[3]).verdict == "pass"
    run = wheelguard("replay", "-r", "pins.txt", "--index-url", index.url)
    assert (run.exit_code, "pins.txt: 1 of 4 changes would have failed" in run.stdout) == (1, True)
    review = wheelguard(*shlex.split(run.stdout.rpartition("wheelguard ")[2]), "--format", "json")
    assert [each["subject"] for each in review.findings(level="error")] == ["b"]


def test_a_change_to_an_included_file_is_a_change_of_the_lock(index, lock):
    Path("deps").mkdir()
    Path("all.txt").write_text("-r deps/all.txt\n")
    Path("deps/all.txt").write_text("-r main.txt\n")
    for pins in (["a==1"], ["a==2"], ["a==2", "b==1"]):
        lock(*pins, name="deps/main.txt")
        commit()
    replay = replayed(index, "all.txt")
    assert [(each.locks, each.verdict) for each in replay.commits] == [
        (("all.txt",), "pass"),
        (("all.txt",), "fail"),
    ]


def test_a_commit_whose_lock_cannot_be_read_is_incomplete(index, lock):
    lock("a==1")
    commit()
    Path("lock.txt").write_text("a>=1\n")
    commit()
    (only,) = replayed(index, "lock.txt").commits
    assert (only.verdict, "not pinned" in only.problems[0]) == ("incomplete", True)


def test_no_history_is_never_a_pass(index, lock):
    lock("a==1")
    commit()
    with pytest.raises(UsageError, match="no change of lock"):
        replayed(index, "lock.txt")


@pytest.mark.parametrize(
    ("old", "new", "is_staged"),
    [
        ("lock.txt", "service/pins.txt", True),
        ("lock.txt", "service/lock.txt", False),
        ("requirements.txt", "requirements.lock", False),
    ],
)
def test_since_follows_a_renamed_lock(index, lock, old, new, is_staged):
    lock("a==1", "b==1", "c==1", name=old)
    commit()
    os.mkdir("service")
    os.remove(old)
    lock("a==1", "b==1", "c==1", "d==1", name=new)
    if is_staged:
        git("add", "--all")
    report = ask(index, lock=new, since="HEAD")
    assert [each.name for each in report.results if each.verdict == "fail"] == ["d"]
    assert "lock-renamed" in rules(report, "note")


def test_a_lock_that_stays_is_no_past_of_a_new_one(index, lock):
    lock("a==1")
    commit()
    assert ask(index, lock=lock("a==1", name="second.txt"), since="HEAD").verdict == "fail"
