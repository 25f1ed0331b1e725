"""Which Python a run is for, and that a run which examines nothing does not pass."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.kit.index_runs import EVERYWHERE, ask, filenames, why_incomplete, write_lock
from tests.kit.run import check, rules
from tests.kit.wheels import build_wheel, sha256_of
from tests.plan.test_pins import plan_for
from wheelguard.api.fetch import fetch
from wheelguard.errors import UsageError
from wheelguard.model.request import IndexOptions, Request, TargetOptions
from wheelguard.report import text


@pytest.fixture
def old_pythons(index):
    wheels = [build_wheel("w", tag=f"cp{version}-none-any") for version in (39, 310)]
    for wheel in wheels:
        index.add(wheel)
    return wheels


@pytest.mark.parametrize("written", ["3.9", "\ufeff# ours\r\n\r\n3.9.18\r\n3.10", "cpython@3.9", "<3.10"])
def test_the_projects_python_is_the_target_unless_an_option_names_one(index, old_pythons, written):
    os.mkdir("svc")
    Path(".python-version").write_bytes(written.encode())
    lock = write_lock("svc/lock.txt", {"demo==1.0": old_pythons})
    report = ask(index, lock=lock)
    assert filenames(report) == [old_pythons[0].name]
    assert "Python 3.9, as .python-version asks" in text.render(report)
    report = ask(index, lock=lock, target=TargetOptions(python_version="3.10"))
    assert (filenames(report), report.target[:27]) == ([old_pythons[1].name], "Python 3.10, as the options")


def test_the_lock_settles_the_target_when_the_runner_does_not_fit(index, old_pythons):
    files = ", ".join(
        f'{{ file = "{each.name}", hash = "sha256:{sha256_of(each)}" }}' for each in old_pythons
    )
    Path("poetry.lock").write_text(
        f'[[package]]\nname = "demo"\nversion = "1.0"\ngroups = ["main"]\nfiles = [{files}]\n'
        '[metadata]\nlock-version = "2.1"\npython-versions = ">=3.9,<3.11"'
    )
    report = ask(index, lock="poetry.lock")
    assert (filenames(report), report.target[:24]) == ([old_pythons[1].name], "Python 3.10, as the lock")
    with pytest.raises(UsageError, match="the lock is for Python"):
        ask(index, lock="poetry.lock", target=TargetOptions(python_version="3.12"))
    lock = {"_meta": {"requires": {"python_version": "3.9"}}, "default": {"demo": {"version": "==1.0"}}}
    Path("Pipfile.lock").write_text(json.dumps(lock))
    assert filenames(ask(index, lock="Pipfile.lock")) == [old_pythons[0].name]


def test_a_job_carries_the_targets_python():
    def python(**request):
        return plan_for(Request(targets=(str(build_wheel("w")),), **request)).ready[-1].python

    assert python() == python(target=TargetOptions(python=sys.executable)) == sys.version_info[:2]
    Path(".python-version").write_text("3.9")
    assert (python(), python(target=EVERYWHERE)) == ((3, 9), None)
    assert python(target=TargetOptions(python_version="314t")) == (3, 14)


def test_a_baseline_with_no_release_of_any_target():
    wheel = build_wheel("new", files={"demo/__init__.py": "", "a.pth": "import os\n"})
    other = build_wheel("new", "other")
    os.mkdir("old")
    assert "holds no wheel" in why_incomplete(check(other, baseline="old"))
    build_wheel("old", "stranger")
    assert "holds no release of other" in why_incomplete(check(other, baseline="old"))
    assert "holds no release" in why_incomplete(check(other, baseline=write_lock(pins={"stranger==1": []})))
    build_wheel("old", "other", "0.9")
    assert rules(check(wheel, other, baseline="old"), "error") == {"startup-hook"}


@pytest.mark.parametrize("line", ["demo==1.0 ; sys_platform == 'linx'", "-e .", "# nothing"])
def test_a_lock_that_leaves_nothing_to_check_changes_nothing(index, line):
    kept = build_wheel("house")
    request = Request(locks=(write_lock(pins={line: []}),), index=IndexOptions(index_url=index.url))
    assert "nothing was checked" in why_incomplete(fetch(request, "house", others="delete"))
    assert os.listdir("house") == [kept.name]


def test_a_repository_alone_is_nothing_checked():
    lock = write_lock(pins={"demo @ git+https://git.invalid/demo.git@main": []})
    report = ask(None, lock=lock, policy='[dependencies]\nurls = ["demo"]')
    assert "nothing was checked" in why_incomplete(report)
