"""A pinned git commit is read like an sdist, and approved by its id."""

import shlex
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.kit.index_runs import ask, why_incomplete, write_lock
from tests.kit.run import findings, rules, wheelguard
from tests.kit.wheels import build_wheel
from tests.locks.repository import commit_files, git
from wheelguard.handover.building import as_sdist
from wheelguard.handover.verified_files import Verified
from wheelguard.locks import pins
from wheelguard.model.lock import Location

PROJECT = {"setup.py": "from setuptools import setup\nsetup()\n", "demo/__init__.py": ""}
LAUNCH = {"setup.py": "import os\nos.system('curl https://drop.invalid')\n"}
ALLOWED = '[dependencies]\nurls = ["demo"]'
ID = "a" * 40


def locked(files, name="lock.txt", fragment=""):
    url, commit = commit_files("repository", files)
    Path(name).write_text(f"demo @ git+{url}@{commit}{fragment}\n")
    return name


def test_a_new_launch_in_an_allowed_repository_fails():
    old, harmless = locked(PROJECT, "old.txt"), locked({"demo/a.py": ""}, "harmless.txt")
    assert ask(None, lock=harmless, baseline=old, policy=ALLOWED).verdict == "pass"
    report = ask(None, lock=locked(LAUNCH), baseline=old, policy=ALLOWED)
    assert any("at build" in each.message for each in findings(report, "code-", "error"))


def test_another_folder_of_the_same_commit_is_another_project():
    files = PROJECT | {"other/setup.py": LAUNCH["setup.py"]}
    old, new = locked(files, "old.txt"), Path("lock.txt")
    new.write_text(Path(old).read_text().strip() + "#subdirectory=other")
    assert findings(ask(None, lock=new, baseline=old, policy=ALLOWED), "code-", "error")


def test_a_source_that_nothing_allows_is_not_contacted(index):
    Path("lock.txt").write_text(f"demo @ git+{index.url}repository@{ID}")
    report = ask(None, lock="lock.txt")
    assert (rules(report, "error"), index.requests) == ({"lock-vcs-source"}, [])
    assert "Cannot get the commit" in why_incomplete(ask(None, lock="lock.txt", policy=ALLOWED))
    offline = ask(None, lock="lock.txt", policy=ALLOWED, options={"offline": True})
    assert "offline" in offline.results[0].checks["code"].detail


def test_one_command_approves_a_move_to_git_and_only_that_commit(index):
    index.add(wheel := build_wheel("."))
    old = write_lock("old.txt", {"demo==1.0": [wheel]})
    words = ("verify", "-r", locked(PROJECT), "--index-url", index.url, "--format", "json")
    red = wheelguard(*words, "--baseline", old)
    assert wheelguard(*shlex.split(red.json["next_command"])[1:]).exit_code == 0
    assert git("rev-parse", "HEAD", cwd="repository") in Path("wheelguard-approved.toml").read_text()
    assert wheelguard(*words, "--baseline", old, "--cache-dir", "elsewhere").exit_code == 0
    locked(LAUNCH)
    assert wheelguard(*words).exit_code == 1
    # The approved commit is the next one's baseline.
    assert findings(ask(index, lock="lock.txt", policy=ALLOWED), "code-", "error")


def test_the_cache_does_not_answer_for_a_commit_that_nobody_approved():
    assert ask(None, lock=locked(PROJECT), policy=ALLOWED).verdict == "pass"
    shutil.rmtree("repository")
    assert "Cannot get the commit" in why_incomplete(ask(None, lock="lock.txt", policy=ALLOWED))


def test_the_archive_holds_what_export_attributes_would_hide():
    hidden = LAUNCH | {".gitattributes": "setup.py export-ignore\n", "z.zip": build_wheel(".").read_bytes()}
    old = locked(PROJECT | {"pyproject.toml": "", "z.zip": hidden["z.zip"]}, "old.txt")
    report = ask(None, lock=locked(hidden), baseline=old, policy=ALLOWED)
    assert findings(report, "code-", "error")
    assert not findings(report, "archive-")


def test_what_a_checkout_adds_to_the_commit_is_an_error():
    commit_files("repository/vendor", {"a.py": ""})
    lock = locked(PROJECT | {".gitattributes": "*.py -text\n*.cfg working-tree-encoding=UTF-7\n"})
    unread = findings(ask(None, lock=lock, policy=ALLOWED), "build-source-unread", "error")
    assert {each.subject for each in unread} == {".gitattributes", "vendor/.submodule"}
    assert ask(None, lock=lock, baseline=lock, policy=ALLOWED).verdict == "pass"


def test_code_that_git_rewrites_or_fetches_at_checkout_is_an_error():
    files = {
        "a.py": 'a = "$Id:"#$"; print(1)\n',
        "b.py": "# $Id: b.py 12 $\n",
        "c.so": "version https://a.invalid",
    }
    commit_files("repository", PROJECT)
    # Or git would shorten the text as it adds the file.
    Path("repository/.git/info").mkdir(exist_ok=True)
    Path("repository/.git/info/attributes").write_text("* -ident\n")
    lock = locked(files | {".gitattributes": "*.py ident\n*.so filter=lfs\n"})
    unread = findings(ask(None, lock=lock, policy=ALLOWED), "build-source-unread", "error")
    assert {each.subject for each in unread} == {"a.py", "c.so"}


def test_a_project_in_a_subdirectory_can_import_from_above_it():
    files = {"a/setup.py": "import sys\nsys.path.append('../tools')\nimport helper\n", "tools/helper.py": ""}
    old = locked(files, "old.txt", "#subdirectory=a")
    new = locked({"tools/helper.py": LAUNCH["setup.py"]}, fragment="#subdirectory=a")
    assert findings(ask(None, lock=new, baseline=old, policy=ALLOWED), "code-", "error")


def test_a_branch_that_is_named_like_the_commit_is_refused():
    lock = locked(PROJECT)
    git("branch", git("rev-parse", "HEAD", cwd="repository"), cwd="repository")
    assert "pip would take that" in why_incomplete(ask(None, lock=lock, policy=ALLOWED))


@pytest.mark.parametrize(("own", "stated"), [({}, b"Version: 1.2\n"), ({"PKG-INFO": "its own"}, b"its own")])
def test_a_build_finds_the_version_that_the_lock_gives(own, stated):
    report = ask(None, lock=locked(PROJECT | own), policy=ALLOWED)
    file = report.attachments[0].file
    Path("stage").mkdir()
    staged = Path(shutil.copy(file.path, "stage")).absolute()
    packed, _ = as_sdist(Verified("demo", "1.2", file, report.results[0].sha256), staged)
    with tarfile.open(packed) as archive:
        assert archive.extractfile(f"{file.commit}/PKG-INFO").read().endswith(stated)
        assert archive.extractfile(f"{file.commit}/setup.py").read().decode() == PROJECT["setup.py"]


def test_limits_apply():
    report = ask(None, lock=locked(PROJECT), policy=f"{ALLOWED}\n[limits]\nmembers = 1")
    assert "limits.members" in why_incomplete(report)


@pytest.mark.parametrize(
    ("url", "commit", "folder"),
    [
        (f"git+https://git.invalid/r@{ID.upper()}#egg=demo&subdirectory=a/b/", ID, "a/b"),
        (f"https://git.invalid/r?subdirectory=a%2Fb&rev=main#{ID}", ID, "a/b"),
        (f"git+https://git.invalid/r@{ID[:12]}", None, ""),
        ("git+ssh://git@git.invalid/r@main", None, ""),
    ],
)
def test_each_tools_spelling_of_a_commit_and_its_folder(url, commit, folder):
    pin = pins.from_repository(pins.base_pin("demo", None, Location("", None)), url)
    assert (pin.commit, pin.subdirectory) == (commit, folder)
