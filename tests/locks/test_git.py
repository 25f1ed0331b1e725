"""--since and --policy-ref, against real git."""

import os
import shutil
from pathlib import Path

import pytest

from tests.kit.run import findings, rules, wheelguard
from tests.locks.reading import write
from tests.locks.repository import commit, git
from tests.locks.shelf import write_lines
from wheelguard.errors import UsageError

ALLOW_ALL = 'version = 1\n[dependencies]\nallow = ["*"]\n'


@pytest.fixture
def change(shelf):
    """A commit on main with one package, and a working tree that adds another."""
    demo = shelf.pin("demo")
    write_lines("requirements.txt", [demo])
    commit()
    write_lines("requirements.txt", [demo, shelf.pin("new")])
    return shelf


def added(report):
    return [each.name for each in report.lock_changes if each.change == "added"]


def test_since_takes_the_old_lock_from_the_commit(change):
    report = change.verify(since="main")
    assert (report.verdict, added(report), rules(report, "error")) == (
        "fail",
        ["new"],
        {"lock-package-added"},
    )


def test_includes_come_from_the_commit_too_wherever_the_run_starts(shelf, monkeypatch):
    write_lines("app/requirements.txt", ["-r '../base lock.txt'"])
    write_lines("base lock.txt", [shelf.pin("demo")])
    commit()
    write_lines("base lock.txt", [shelf.pin("demo", "2.0")])
    lock = os.path.abspath("app/requirements.txt")
    for folder, path in (("app", "requirements.txt"), (os.path.dirname(os.getcwd()), lock)):
        monkeypatch.chdir(folder)
        assert shelf.verify(locks=(path,), since="HEAD").results[0].baseline.version == "1.0"


def test_a_lock_that_is_a_link_is_followed_inside_the_commit(shelf):
    write_lines("locks/real.txt", [shelf.pin("demo")])
    os.symlink("locks/real.txt", "requirements.txt")
    commit()
    assert shelf.verify([shelf.pin("demo", "2.0")], since="HEAD").results[0].baseline.version == "1.0"


@pytest.mark.parametrize("past", ["no commit", "no lock", "unpinned"])
def test_with_no_old_pin_everything_enters(shelf, past):
    git("init", "--quiet")
    if past == "unpinned":
        write_lines("requirements.txt", ["demo>=1"])
    if past != "no commit":
        commit()
    assert added(shelf.verify([shelf.pin("demo")], since="HEAD")) == ["demo"]


@pytest.mark.parametrize("option", ["since", "policy_ref"])
@pytest.mark.parametrize("ref", ["mian", "", "--output=x", "main..main", "main:requirements.txt", "^main"])
def test_what_is_no_commit_is_refused(change, option, ref):
    with pytest.raises(UsageError, match="knows no commit"):
        change.verify(**{option: ref})


def test_outside_a_repository_and_without_git(shelf, monkeypatch):
    with pytest.raises(UsageError, match="inside a git checkout"):
        shelf.verify([shelf.pin("demo")], since="main")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="need git on the PATH"):
        shelf.verify(since="main")


def test_a_file_whose_content_the_clone_lacks_is_not_taken_for_absent(change):
    write("wheelguard.toml", 'version = 1\nextends = "strict"')
    commit()
    blob = git("rev-parse", "HEAD:wheelguard.toml")
    os.unlink(f".git/objects/{blob[:2]}/{blob[2:]}")
    with pytest.raises(UsageError, match="lacks the content"):
        change.verify(policy_ref="main")


def test_a_damaged_old_lock_is_named_with_its_commit(shelf):
    write_lines("requirements.txt", ["demo=1"])
    commit()
    with pytest.raises(UsageError, match=r"requirements\.txt at main, line 1"):
        shelf.verify([shelf.pin("demo")], since="main")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("wheelguard.toml", ALLOW_ALL),
        ("pyproject.toml", '[tool.wheelguard]\nversion = 1\ndependencies.allow = ["*"]'),
    ],
)
def test_a_change_cannot_loosen_the_policy_that_judges_it(change, path, text):
    write(path, text)
    loose, guarded = change.verify(since="main"), change.verify(since="main", policy_ref="main")
    assert (loose.verdict, guarded.verdict) == ("pass", "fail")
    assert [(each.subject, each.level) for each in findings(loose, "lock-policy-changed")] == [
        (path, "warning")
    ]
    assert [each.level for each in findings(guarded, "lock-policy-changed")] == ["note"]


def test_a_change_cannot_approve_itself_until_the_approval_is_merged(change):
    arguments = ("-r", "requirements.txt", "--since", "main", "--index-url", change.index.url)
    assert wheelguard("approve", *arguments, "--reason", "read it").exit_code == 0
    loose = change.verify(since="main")
    assert loose.verdict == "pass"
    assert [each.subject for each in findings(loose, "lock-policy-changed")] == ["wheelguard-approved.toml"]
    assert change.verify(since="main", policy_ref="main").verdict == "fail"
    git("add", "wheelguard-approved.toml")
    git("commit", "--quiet", "--message=approve")
    merged = change.verify(since="main", policy_ref="main")
    assert (merged.verdict, findings(merged, "lock-policy-changed")) == ("pass", [])


def test_an_extended_policy_comes_from_the_commit_even_if_the_checkout_links_it_elsewhere(change, tmp_path):
    write("wheelguard.toml", 'version = 1\nextends = "policies/team.toml"')
    write("policies/team.toml", "version = 1")
    git("add", "wheelguard.toml", "policies")
    git("commit", "--quiet", "--message=policy")
    shutil.rmtree("policies")
    write(tmp_path / "elsewhere" / "team.toml", ALLOW_ALL)
    os.symlink(tmp_path / "elsewhere", "policies")
    assert change.verify(since="main").verdict == "pass"
    assert change.verify(since="main", policy_ref="main").verdict == "fail"


def test_a_repository_that_is_committed_into_the_checkout_is_not_asked(change, tmp_path, monkeypatch):
    write(tmp_path / "forged" / "wheelguard.toml", ALLOW_ALL)
    commit(tmp_path / "forged")
    git("clone", "--quiet", "--bare", tmp_path / "forged", "app")
    write("app/config", "[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .")
    monkeypatch.chdir("app")
    with pytest.raises(UsageError, match="bare repository"):
        change.verify([change.pin("demo")], policy_ref="main")


def test_a_broken_policy_in_the_checkout_does_not_stop_a_guarded_run(change):
    write("wheelguard.toml", "not toml")
    assert findings(change.verify(policy_ref="main"), "lock-policy-changed", "note")


def test_edits_that_change_no_meaning_are_no_policy_change(change, tmp_path):
    write("wheelguard.toml", ALLOW_ALL)
    commit()
    write("wheelguard.toml", f"# A comment.\n{ALLOW_ALL}")
    write("pyproject.toml", '[project]\nname = "app"')
    assert not findings(change.verify(since="main"), "lock-policy-changed")
    outside = write(tmp_path / "policy.toml", ALLOW_ALL)
    assert not findings(change.verify(since="main", policy=Path(outside)), "lock-policy-changed")


def test_a_named_policy_must_be_in_the_commit(change, tmp_path):
    for path, cause in (
        ("new.toml", "--policy-ref main"),
        (tmp_path / "policy.toml", "outside the repository"),
    ):
        with pytest.raises(UsageError, match=cause):
            change.verify(policy=Path(write(path, ALLOW_ALL)), policy_ref="main")
