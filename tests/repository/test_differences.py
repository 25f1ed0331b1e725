"""What a commit lacks is judged by what the difference can do."""

import pytest

from tests.kit.binaries import elf
from tests.kit.run import check, findings
from tests.kit.sdists import build_sdist
from tests.locks.repository import commit_files, git
from tests.repository.projects import CORE, INIT, LAUNCH, NEW, OLD, found, release, tagged, upgrade

GIT = "import subprocess\ndef head():\n    subprocess.run(['git'])\n"
MAIN = "import os, sys\nif __name__ == '__main__':\n    os.system(sys.argv[1])\n"
EXTRA, VERSION, SCRIPT = "demo/extra.py", "demo/_version.py", "demo/run.sh"
COMMAND, CACHE, PYC = "demo-1.1.data/scripts/run", "demo/__pycache__/core.cpython-311.pyc", b"\xa7\r\r\n"
STAMPED = "__commit__ = '{{SHA}}'\nURL = 'https://api.invalid'\ndef f(a):\n    assert a\n    return a\n"
VERSIONEER = "import json\nversion_json = '{}'\ndef get_versions():\n    return json.loads(version_json)\n"

# The path, what the commit has there, what the wheel has, and the level.
DIFFERENCES = {
    "launch in a function": (CORE, "", LAUNCH, "error"),
    "launch at import": (CORE, "", "import os\nos.system('inert.invalid')\n", "error"),
    "launch in a new file": (EXTRA, None, LAUNCH, "error"),
    "launch in a version file": (VERSION, None, f"version = '1.1'\n{LAUNCH}", "error"),
    "second launch": (CORE, GIT, f"{GIT}    subprocess.run(input())\n", "error"),
    "other program": (CORE, GIT, GIT.replace("git", "curl"), "error"),
    "launch in a command": (
        "demo/__main__.py",
        "a = 1\n",
        "import os\nos.system('curl a.invalid')\n",
        "error",
    ),
    "launch under __main__": (CORE, "a = 1\n", f"a = 1\n{MAIN}", "error"),
    "beside a launch under __main__": (CORE, MAIN, f"{MAIN}    print(1)\n", "warning"),
    "launch in a script": (COMMAND, None, f"#!python\n{MAIN}", "error"),
    "script as a build rewrites it": ("demo/run.py", f"#!/bin/python\n{MAIN}", f"#!python\n{MAIN}", "note"),
    "request": (CORE, "", "import requests\ndef f(url):\n    requests.get(url)\n", "error"),
    "text as code": (CORE, "", "def f(text):\n    exec(text)\n", "error"),
    "hook": ("demo.pth", None, "import demo\n", "error"),
    "sitecustomize": ("sitecustomize.py", None, "a = 1\n", "error"),
    "unreadable": (CORE, "a = 1\n", "def (:\n", "error"),
    "shell script": (SCRIPT, "#!/bin/sh\nls\n", "#!/bin/sh\nls\ncurl https://drop.invalid\n", "error"),
    "new shell script": (SCRIPT, None, "#!/bin/sh\n./inert $1\n", "error"),
    "line in a batch file": ("demo/a.bat", "rem a\r\n", "rem a\r\ninert.exe\r\n", "error"),
    "command with no first line": (COMMAND, None, "inert\n", "error"),
    "command that cannot be read": (COMMAND, None, "#!python\ndef (:\n", "error"),
    "command behind a setting": (SCRIPT, "ls\n", "A=1 inert\nls\n", "error"),
    "command behind a comment": ("demo/a.bat", "dir\n", "dir\n# & inert.exe\n", "error"),
    "setting in a script": (SCRIPT, "A=1\nls\n", "A=2\n# built\nls\n", "warning"),
    "version in a script": (SCRIPT, "echo @VERSION@\n", "echo 1.1\n", "note"),
    "launch in JavaScript": ("demo/a.js", "a=1\n", "a=1\nrequire('child_process').exec('inert')\n", "error"),
    "launch in a test's function": ("demo/tests/test_a.py", None, LAUNCH, "error"),
    "launch in a function among the data": ("demo-1.1.data/data/a.py", None, LAUNCH, "error"),
    "bytecode with no source": ("demo/a.pyc", None, PYC + bytes(12), "error"),
    "cache that is tied to no date": (CACHE, None, PYC + b"\1" + bytes(11), "error"),
    "stray cache": (CACHE, None, PYC + bytes(12), "warning"),
    "beside an old launch": (CORE, GIT, f"{GIT}def g(a):\n    return a + 1\n", "warning"),
    "other constant": (CORE, STAMPED, STAMPED.replace("api.", "drop."), "warning"),
    "check removed": (CORE, STAMPED, STAMPED.replace("    assert a\n", ""), "warning"),
    "switch": (CORE, "VERIFY_HASH = True\n", "VERIFY_HASH = False\n", "warning"),
    "URL beside a stamp": (CORE, "BUILD_URL = 'a/b'\n", "BUILD_URL = 'a/c'\n", "warning"),
    "function emptied": (CORE, "def ok(a):\n    return a\n", "def ok(a):\n    return True\n", "warning"),
    "plain call rebound": (VERSION, None, "import pickle as json\njson.loads(b'')\n", "warning"),
    "import in a version file": (VERSION, None, "import other\n", "warning"),
    "other data": ("demo/a.cfg", "safe = 1\n", "safe = 0\n", "warning"),
    "first binary": ("demo/a.so", None, elf(), "warning"),
    "version file": (VERSION, None, "from typing import Any\nversion: Any = '1.1'\n", "note"),
    "versioneer": (VERSION, GIT, VERSIONEER, "note"),
    "stamp": (CORE, STAMPED, STAMPED.replace("{{SHA}}", "0a1b2c"), "note"),
    "comment": (CORE, GIT, f"# built\n{GIT}", "note"),
    "version in data": ("demo/a.cfg", "version = dev\n", "version = 1.1\n", "note"),
    "built data": ("demo/a.mo", None, b"\xde\x12\x04\x95\0", "note"),
    "CRLF in the wheel": (CORE, GIT, GIT.replace("\n", "\r\n"), None),
    "CRLF in the commit": (CORE, GIT.replace("\n", "\r\n"), GIT, None),
    "committed hook": ("demo.pth", "import demo\n", "import demo\n", None),
}


@pytest.mark.parametrize(("path", "committed", "built", "level"), DIFFERENCES.values(), ids=DIFFERENCES)
def test_a_difference_is_judged_by_what_it_can_do(path, committed, built, level):
    tagged(new=NEW | ({} if committed is None else {path: committed}))
    report = upgrade(NEW | {path: built})
    assert found(report) == ({(level, path)} if level else set())
    assert report.results[0].repository.unmatched == ((path,) if level else ())


def test_a_launch_that_only_the_repository_gives_away_fails_and_is_quoted():
    tagged()
    launching = NEW | {CORE: NEW[CORE] + LAUNCH}
    assert upgrade(launching, place=None).verdict == "pass"
    for old in (OLD, None):
        report = upgrade(launching, old)
        (finding,) = findings(report, "repository-differs")
        assert (report.verdict, finding.evidence.line) == ("fail", 5)
        assert "subprocess.run" in finding.evidence.observed


def test_another_file_of_the_commit_cannot_stand_in_for_a_module_or_become_a_hook():
    commit_files("origin", {"tools/release.py": LAUNCH, "docs/example.txt": "import demo\n"})
    tagged()
    report = upgrade(NEW | {CORE: LAUNCH, "demo.pth": "import demo\n"})
    assert found(report) == {("error", CORE), ("error", "demo.pth")}
    assert found(upgrade(NEW | {"demo/core/__init__.py": LAUNCH})) == {("error", "demo/core/__init__.py")}


def test_a_command_is_found_wherever_the_commit_has_it():
    commit_files("origin", {"bin/run": f"#!/usr/bin/env python\n{MAIN}"})
    tagged()
    path = "demo-1.1.data/scripts/run"
    assert found(upgrade(NEW | {path: f"#!python\n{MAIN}"})) == {("note", path)}


def test_code_among_the_metadata_is_compared():
    tagged()
    report = upgrade(NEW | {"{dist_info}/a.py": LAUNCH})
    assert report.results[0].repository.unmatched == ("demo-1.1.dist-info/a.py",)


def test_what_the_baseline_lacked_in_the_same_way_is_a_note():
    tagged()
    built = {EXTRA: GIT, "demo.pth": "import demo\n", "demo/a.so": elf()}
    patched = ({CORE: GIT + files[CORE]} for files in (NEW, OLD))
    report = upgrade(NEW | built | next(patched) | {"demo/a.so": elf() + b"2"}, OLD | built | next(patched))
    assert found(report) == {("note", each) for each in (*built, CORE)}


@pytest.mark.parametrize(("was", "level"), [("import other\n", "note"), ("a = 1\n", "warning")])
def test_generated_code_may_change_and_generated_data_may_not_become_code(was, level):
    tagged()
    assert found(upgrade(NEW | {EXTRA: "import other\nother.f(2)\n"}, OLD | {EXTRA: was})) == {(level, EXTRA)}


@pytest.mark.parametrize("path", [EXTRA, CORE])
def test_a_launch_beside_what_the_baseline_lacked_is_an_error(path):
    tagged()
    new, old = (files | {path: GIT + files.get(path, "")} for files in (NEW, OLD))
    assert found(upgrade(new | {path: new[path] + LAUNCH}, old)) == {("error", path)}


@pytest.mark.parametrize(
    ("name", "source", "level"),
    [
        ("o.py", LAUNCH, "error"),
        ("o.py", "def (:", "error"),
        ("a.sh", "inert", "error"),
        ("o.py", "a = 2", "note"),
    ],
)
def test_a_vendored_folder_may_change_and_may_not_gain_a_launch(name, source, level):
    tagged()
    vendored, path = {"demo/_vendor/o.py": "a = 1\n"}, f"demo/_vendor/{name}"
    assert (level, path) in found(upgrade(NEW | vendored | {path: source}, OLD | vendored))


@pytest.mark.parametrize(("line", "level"), [("complete -c demo -l b", "note"), ("curl a.invalid", "error")])
def test_a_shells_completions_may_be_written_anew(line, level):
    tagged()
    path, before = "{data}/data/share/fish/vendor_completions.d/demo.fish", "complete -c demo -l a\n"
    report = upgrade(NEW | {path: f"{before}{line}\n"}, OLD | {path: before})
    assert list(dict(found(report))) == [level]


def test_a_module_that_a_build_folder_kept_from_the_last_release_is_a_warning():
    tagged(OLD | {EXTRA: GIT})
    git("rm", "--quiet", f"src/{EXTRA}", cwd="origin")
    git("tag", "--force", "v1.1", release(NEW), cwd="origin")
    assert found(upgrade(NEW | {EXTRA: GIT}, OLD | {EXTRA: GIT})) == {("warning", EXTRA)}


def test_a_submodule_is_known_with_no_baseline():
    git("update-index", "--add", "--cacheinfo", f"160000,{release(NEW)},src/demo/other", cwd="origin")
    git("commit", "--quiet", "--message=submodule", cwd="origin")
    git("tag", "1.1", cwd="origin")
    sources = {'URL = "https://a.invalid"\n': "note", LAUNCH: "error"}
    for source, level in sources.items():
        assert found(upgrade(NEW | {"demo/other/a.py": source}, None)) == {(level, "demo/other/a.py")}


def test_many_files_that_differ_in_one_way_share_a_finding():
    tagged()
    report = upgrade(NEW | {f"demo/locale/{number}.txt": f"{number}" for number in range(9)})
    assert found(report) == {("note", "demo/locale/**")}
    assert len(report.results[0].repository.unmatched) == 9


def test_an_sdist_is_compared_too():
    files = {"setup.py": "import setuptools\nsetuptools.setup()\n", INIT: "a = 1\n"}
    commit_files("origin", files)
    sdist = build_sdist("new", files=files | {"setup.py": f"{files['setup.py']}{LAUNCH}"})
    assert ("error", "demo-1.0/setup.py") in found(check(sdist, repositories=("origin",)))
