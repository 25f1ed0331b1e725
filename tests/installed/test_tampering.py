"""Each change to an environment, with and without a lock. Nothing that is planted here is ever run."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from tests.kit.run import findings, rules, wheelguard
from tests.kit.venvs import write_lock
from tests.kit.wheels import build_wheel

RECORD = "demo-1.0.dist-info/RECORD"
BIN = "../../../bin"
with_and_without_lock = pytest.mark.parametrize("lock", [False, True])


def found(report):
    return {(each.rule.removeprefix("installed-"), each.subject) for each in findings(report)}


def drop_row(venv, path):
    rows = (venv.site / RECORD).read_text().splitlines(keepends=True)
    (venv.site / RECORD).write_text("".join(row for row in rows if not row.startswith(f"{path},")))


@with_and_without_lock
@pytest.mark.parametrize(
    "path", ["demo/a, b.txt", "demo/pure.py", "share/demo/notes.txt", "bin/shell", "bin/demo"]
)
def test_a_changed_or_missing_file(inspect, venv, path, lock):
    file = (venv.site if path.startswith("demo") else venv.root) / path
    file.write_text("changed")
    report = inspect(venv.root, lock)
    assert (report.verdict, found(report)) == ("fail", {("modified", path)})
    file.unlink()
    assert found(inspect(venv.root, lock)) == {("missing", path)}


@pytest.mark.parametrize("replace", [os.mkfifo, os.mkdir, lambda path: os.symlink("/dev/zero", path)])
def test_something_else_in_a_files_place_does_not_hang(inspect, venv, replace):
    (venv.site / "single.py").unlink()
    replace(venv.site / "single.py")
    assert found(inspect(venv.root)) == {("modified", "single.py")}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("demo/__init__.py", "return 0", "return 10"),
        ("demo-1.0.dist-info/entry_points.txt", "demo:main", "other:main"),
        (f"{BIN}/tool.py", "print", "exit"),
        (f"{BIN}/tool.py", "bin/python", "bin/other"),
        (f"{BIN}/tool.py", "#!", "#!/usr/bin/env -S other "),
        (f"{BIN}/demo", "import sys", "import sys, this"),
        (f"{BIN}/demo", "from demo", "from other"),
        (f"{BIN}/demo", "    sys.exit", "    sys.argv[0] = str(1)\n    sys.exit"),
        (f"{BIN}/demo", "main())", "main(), print())"),
        (f"{BIN}/demo", "bin/python", "bin/python -m other"),
    ],
)
def test_only_the_lock_sees_an_edit_that_record_agrees_with(inspect, venv, path, old, new):
    venv.forge(path, (venv.site / path).read_text().replace(old, new))
    assert findings(inspect(venv.root)) == []
    report = inspect(venv.root, True)
    assert found(report) == {("modified", path.removeprefix("../../../"))}
    assert "RECORD agrees" in findings(report)[0].message


@pytest.mark.parametrize("path", ["single.py", f"{BIN}/demo"])
def test_only_the_lock_sees_a_file_that_left_with_its_row(inspect, venv, path):
    (venv.site / path).unlink()
    drop_row(venv, path)
    assert findings(inspect(venv.root)) == []
    assert rules(inspect(venv.root, True)) == {"installed-missing"}


PLANTS = [
    ("planted.pth", "unowned-hook"),
    (".hidden.PTH", "unowned-hook"),
    ("planted.start", "unowned-hook"),
    ("sitecustomize.py", "unowned-hook"),
    ("usercustomize/__init__.py", "unowned-hook"),
    (f"{BIN}/pyvenv.cfg", "unowned-hook"),
    ("planted.py", "unowned-module"),
    ("demo/planted.pyc", "unowned-module"),
    ("demo/__pycache__/planted.pyc", "unowned-module"),
    ("demo/__pycache__/planted.py", "unowned-module"),
    ("demo/__init__.cpython-311-x86_64-linux-gnu.so", "unowned-module"),
    ("demo.libs/libplanted.so.1", "unowned-module"),
    (f"{BIN}/re.py", "unowned-module"),
    (f"{BIN}/planted", "unowned-file"),
    ("demo/weights.pth", "unowned-file"),
]


@pytest.mark.parametrize(("path", "kind"), PLANTS)
def test_a_planted_file(inspect, venv, path, kind):
    venv.forge(path, "import this\n")
    expected = {(kind, path.removeprefix("../../../"))}
    assert found(inspect(venv.root, True)) == expected
    drop_row(venv, path)
    for lock in (False, True):
        report = inspect(venv.root, lock)
        assert (found(report), len(report.findings)) == (expected, 1)
        assert report.verdict == ("pass" if kind == "unowned-file" else "fail")


def test_a_folder_swapped_for_a_link(inspect, venv):
    outside = shutil.move(venv.site / "demo", Path("outside").resolve())
    (venv.site / "demo").symlink_to(outside)
    assert found(inspect(venv.root)) == {("unowned-module", "demo")}


@pytest.mark.parametrize(
    "row", ["single.py,,", "single.py,md5=1B2M2Y8AsgTpgAmY7PhCfg,0", "/etc/passwd,,", "a,b"]
)
def test_a_row_that_vouches_for_nothing(inspect, venv, row):
    if row.startswith("single.py"):
        drop_row(venv, "single.py")
    with open(venv.site / RECORD, "a") as record:
        record.write(f"{row}\n")
    assert rules(inspect(venv.root), "error") == {"installed-record"}


@with_and_without_lock
def test_a_deleted_record(inspect, venv, lock):
    (venv.site / RECORD).unlink()
    assert "installed-record" in rules(inspect(venv.root, lock), "error")


def test_a_wrong_row_for_a_right_file(inspect, venv):
    venv.forge("single.py", "other")
    (venv.site / "single.py").write_text("")
    assert found(inspect(venv.root, True)) == {("record-stale", "single.py")}


def test_a_package_with_no_hashes_is_not_passed(inspect, venv):
    (venv.site / "old-1.0-py3.11.egg-info").write_text("Name: old\n")
    report = inspect(venv.root)
    assert (report.verdict, report.results[1].checks["installed"].status) == ("incomplete", "failed")


def test_a_planted_package_cannot_vouch_for_its_own_hook(inspect, venv):
    venv.forge("planted.py", "", "planted-1.0.dist-info")
    report = inspect(venv.root, True)
    assert (report.verdict, found(report)) == ("pass", {("unlocked", "planted")})
    venv.forge("planted.pth", "import planted\n", "planted-1.0.dist-info")
    assert rules(inspect(venv.root, True), "error") == {"installed-unlocked-hook"}
    assert rules(inspect(venv.root), "warning") == {"startup-unreviewed"}


def test_a_planted_package_cannot_take_over_a_locked_module(inspect, venv):
    venv.forge("single/__init__.py", "", "planted-1.0.dist-info")
    venv.forge("demo/pure.py", "changed = True\n", "planted-1.0.dist-info")
    assert found(inspect(venv.root, True)) == {
        ("shadowing", "single/__init__.py"),
        ("modified", "demo/pure.py"),
        ("unlocked", "planted"),
    }


def test_another_version_other_bytes_or_nothing_installed(inspect, venv):
    newer, absent = build_wheel("newer", version="2.0"), build_wheel("newer", "absent")
    report = inspect(venv.root, write_lock("newer/lock.txt", newer, absent))
    assert found(report) == {("version", "demo"), ("absent", "absent")}
    assert [(each.version, each.trust) for each in report.results] == [("1.0", ())]
    assert "installed-modified" in rules(
        inspect(venv.root, write_lock("other/lock.txt", build_wheel("other")))
    )


def test_a_wheel_that_cannot_be_had_is_no_pass(inspect, venv, demo):
    report = inspect(venv.root, shutil.copy(demo.with_name("lock.txt"), "lock.txt"))
    assert (report.verdict, findings(report)) == ("incomplete", [])


def test_the_next_command_mends_the_environment(venv, demo):
    venv.forge("demo/pure.py", "changed = True\n")
    words = (
        "verify",
        "--env",
        venv.root,
        "-r",
        demo.with_name("lock.txt"),
        "--no-index",
        "--find-links",
        demo.parent,
    )
    failed = wheelguard(*words, "--format", "json")
    assert failed.exit_code == 1
    assert wheelguard(*shlex.split(failed.json["next_command"])[1:]).exit_code == 0
    assert wheelguard(*words).exit_code == 0


def test_no_install_is_suggested_for_what_the_lock_does_not_name(venv, demo):
    venv.forge("other.py", "", "other-1.0.dist-info")
    (venv.site / "other.py").write_text("changed = True\n")
    lock = ("-r", demo.with_name("lock.txt"), "--no-index", "--find-links", demo.parent)
    failed = wheelguard("verify", "--env", venv.root, *lock, "--format", "json")
    assert failed.json["next_command"] == "wheelguard explain installed-modified"


@pytest.mark.parametrize("twin", ["Demo-1.0.0.dist-info", "demo-1.0.0.dist-info"])
def test_a_locked_name_cannot_be_borrowed_to_own_a_hook(inspect, venv, twin):
    venv.forge("planted.pth", "import this\n", twin)
    report = inspect(venv.root, True)
    assert (report.verdict, "installed-duplicate" in rules(report, "error")) == ("fail", True)
