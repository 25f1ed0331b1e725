"""Which commit a release is compared with."""

import os
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import pytest

from tests.kit.index import Index
from tests.kit.index_runs import ask
from tests.kit.run import check, findings, rules
from tests.kit.wheels import build_wheel
from tests.locks.repository import UNCONFIGURED_GIT, commit_files, git
from tests.repository.projects import (
    CORE,
    LAUNCHING,
    NEW,
    OLD,
    found,
    pull_request,
    release,
    tagged,
    upgrade,
    why_unchecked,
)


@pytest.mark.parametrize("tag", ["1.1", "v1.1.0", "rel_1_1", "demo-v1.1", "release/1.01", "other@1.1"])
def test_a_tag_is_known_in_each_spelling(tag):
    commit = release(NEW, tag)
    match = upgrade(old=None).results[0].repository
    assert (match.tag, match.commit, match.unmatched) == (tag, commit, ())


@pytest.mark.parametrize("tag", ["v0.1.1", "v11.1", "rel_0_1_1", "v1.1rc1", "v1.1.post1"])
def test_the_tag_of_another_version_is_not_taken(tag):
    release(NEW, tag)
    assert upgrade(old=None).results[0].repository.tag is None


def test_the_tag_of_a_sibling_project_is_not_taken():
    release(OLD, "other-1.1")
    commit = release(NEW)
    match = upgrade(old=None).results[0].repository
    assert (match.tag, match.commit) == (None, commit)


def test_a_nightly_resolves_to_the_commit_that_brought_its_files():
    old = release(OLD)
    between, new = commit_files("origin", {"README": "a"})[1], release(NEW)
    commit_files("origin", {"README": "b"})
    release(NEW | {CORE: "later = 1\n"})
    report = upgrade()
    match = report.results[0].repository
    assert (found(report), match.commit, match.tag) == (set(), new, None)
    assert (match.range.since, match.range.count, match.range.dropped) == (old, 2, 0)
    assert [each.commit for each in match.range.commits] == [new, between]


def test_a_nightly_is_found_on_another_branch_and_a_rollback_is_told():
    release(OLD | {CORE: ""})
    git("branch", "stable", cwd="origin")
    release(OLD)
    git("checkout", "--quiet", "stable", cwd="origin")
    new = release(NEW)
    git("checkout", "--quiet", "main", cwd="origin")
    match = upgrade().results[0].repository
    assert (match.commit, match.range.count, match.range.dropped) == (new, 1, 1)


def test_a_release_with_no_tag_after_one_with_a_tag_is_a_warning():
    release(OLD, "v1.0")
    release(NEW)
    report = upgrade()
    assert (report.verdict, rules(report, "warning")) == ("pass", {"repository-tag-missing"})


def test_a_tagged_release_is_held_against_its_tag_and_no_later_commit():
    tagged()
    release(LAUNCHING)
    assert found(upgrade(LAUNCHING)) == {("error", CORE)}


@pytest.mark.parametrize("place", ["origin", "mirror", "clone", "url"])
def test_a_launch_fails_although_a_pull_request_holds_it(place, host):
    release(OLD)
    release(NEW)
    pull_request(LAUNCHING)
    git("clone", "--quiet", "--mirror", "origin", "mirror")
    git("clone", "--quiet", "origin", "clone")
    for name in ("refs/remotes/origin/pr/1", "refs/heads/their-fix", "refs/remotes/fork/main"):
        git("fetch", "--quiet", "origin", f"refs/pull/1/head:{name}", cwd="clone")
    git("config", "--add", "remote.origin.fetch", "+refs/pull/*/head:refs/pull/*", cwd="clone")
    report = upgrade(LAUNCHING, place=f"{host.url}/origin" if place == "url" else place)
    assert (report.verdict, found(report)) == ("fail", {("error", CORE)})


@pytest.mark.parametrize(
    ("remote", "refspec", "is_kept"),
    [
        ("upstream", "refs/pull/1/head:refs/heads/their-fix", False),
        ("origin", "refs/pull/1/head:refs/remotes/origin/PR-1", False),
        ("origin", "+refs/pull/*/head:refs/remotes/origin/review/*", True),
    ],
)
def test_a_pull_request_does_not_count_under_another_name(remote, refspec, is_kept):
    release(OLD)
    release(NEW)
    pull_request(LAUNCHING)
    git("clone", "--quiet", f"--origin={remote}", "origin", "clone")
    git("fetch", "--quiet", remote, refspec, cwd="clone")
    if is_kept:
        git("config", "--add", f"remote.{remote}.fetch", refspec, cwd="clone")
    assert found(upgrade(LAUNCHING, place="clone")) == {("error", CORE)}


def test_a_clone_of_one_branch_proves_only_what_it_holds():
    release(OLD)
    git("clone", "--quiet", "--single-branch", "origin", "clone")
    assert "only some branches" in why_unchecked(upgrade(LAUNCHING, place="clone"))
    assert found(upgrade(OLD, place="clone")) == set()


def test_a_repository_with_sha256_ids_is_read(host):
    git("init", "--quiet", "--initial-branch=main", "--object-format=sha256", "origin")
    _, commit = tagged()
    for place in ("origin", f"{host.url}/origin"):
        report = upgrade(LAUNCHING, place=place)
        assert (found(report), report.results[0].repository.commit) == ({("error", CORE)}, commit)


def test_a_shallow_clone_proves_only_what_it_holds():
    tagged()
    release(LAUNCHING)
    git("clone", "--quiet", "--depth=1", Path("origin").absolute().as_uri(), "clone")
    assert "--unshallow" in why_unchecked(upgrade(place="clone"))
    assert found(upgrade(LAUNCHING, None, "clone")) == set()


@pytest.fixture
def clone_of_2020(monkeypatch):
    monkeypatch.setitem(UNCONFIGURED_GIT, "GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    release(OLD)
    git("clone", "--quiet", "origin", "clone")
    os.utime("clone/.git/refs/remotes/origin/HEAD", (0, datetime(2020, 6, 1, tzinfo=UTC).timestamp()))
    return "clone"


@pytest.mark.parametrize(("uploaded", "verdict"), [("2021-01-01", "incomplete"), ("2020-03-01", "fail")])
def test_a_clone_that_is_older_than_the_release_proves_nothing(clone_of_2020, uploaded, verdict):
    with Index() as index:
        index.add(build_wheel(".", files=LAUNCHING), uploaded=f"{uploaded}T00:00:00Z")
        report = ask(index, "demo==1.0", repositories=(clone_of_2020,))
    assert (report.verdict, bool(findings(report, "repository-"))) == (verdict, verdict == "fail")


def test_work_in_a_clone_does_not_bring_it_up_to_date(clone_of_2020, monkeypatch):
    monkeypatch.delitem(UNCONFIGURED_GIT, "GIT_COMMITTER_DATE")
    commit_files("clone", {"notes": "a"})
    pull_request(NEW)
    git("fetch", "--quiet", "origin", "refs/pull/1/head", cwd="clone")
    git("gc", "--quiet", cwd="clone")
    with Index() as index:
        index.add(build_wheel(".", files=LAUNCHING), uploaded="2021-01-01T00:00:00Z")
        assert ask(index, "demo==1.0", repositories=("clone",)).verdict == "incomplete"
        git("fetch", "--quiet", cwd="clone")
        assert ask(index, "demo==1.0", repositories=("clone",)).verdict == "fail"


@pytest.mark.parametrize(("year", "verdict"), [(2021, "incomplete"), (2019, "fail"), (2107, "fail")])
def test_a_local_wheel_is_dated_by_its_files(clone_of_2020, year, verdict):
    with ZipFile(built := build_wheel("built", files=LAUNCHING)) as source, ZipFile(built.name, "w") as dated:
        for name in source.namelist():
            dated.writestr(ZipInfo(name, (year, 1, 1, 0, 0, 0)), source.read(name))
    assert check(built.name, repositories=(clone_of_2020,)).verdict == verdict


@pytest.mark.parametrize("is_repository", [False, True])
def test_a_folder_with_no_commits_cannot_be_checked(is_repository):
    tagged()
    Path("origin/empty").mkdir()
    if is_repository:
        git("init", "--quiet", cwd="origin/empty")
    assert "Could not check" in why_unchecked(upgrade(place="origin/empty"))
