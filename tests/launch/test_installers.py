"""Real installers behind `run`."""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

import wheelguard
from tests.index.test_connection import secure_index
from tests.kit.index import Index, status
from tests.kit.run import rules
from tests.kit.sdists import build_sdist
from tests.kit.wheels import build_wheel
from tests.locks.tools import tool

HOOK = {"demo/__init__.py": "", "demo.pth": "import demo\n"}
RULE = "startup-hook"
UV = ["uv", "pip", "install"]


def forged(record):
    return record.replace("sha256=", "sha256=A", 1)


def pip():
    return ["pip", "--python", os.environ["VIRTUAL_ENV"], "install"]


def run(command, upstream=None, allow_hosts=(), **index):
    options = wheelguard.IndexOptions(index_url=upstream and upstream.url, **index)
    return wheelguard.run(command, wheelguard.Request(index=options, jobs=1), allow_hosts=allow_hosts)


def plainly(*command):
    subprocess.run(command, check=True)


def judged(outcome):
    return {each.filename.removesuffix("-py3-none-any.whl"): each.verdict for each in outcome.report.results}


def project(requirement, more=""):
    head = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
    Path("pyproject.toml").write_text(f'{head}dependencies = ["{requirement}"]\n{more}')


@pytest.fixture
def releases(index):
    """1.0 is good, 2.0 is bad and 3.0 is young."""
    index.add(build_wheel("w"))
    index.add(build_sdist("w"))
    index.add(build_wheel("w", version="2.0", files=HOOK), uploaded="2021-01-01T00:00:00Z")
    index.add(build_wheel("w", version="3.0"), uploaded=datetime.now(UTC))
    return index


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_bad_release_is_refused_although_it_is_cached(installer, releases, installed, capfd, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    install = pip() if installer == "pip" else UV
    plainly(*install, "-i", releases.url, "--target", "warm", "demo==2.0")
    capfd.readouterr()
    refused = run([*install, "demo==2.0"], releases)
    assert (refused.exit_code, judged(refused), installed()) == (1, {"demo-2.0": "fail"}, [])
    assert RULE in "".join(capfd.readouterr())
    unpinned = run([*install, "demo"], releases)
    assert (unpinned.exit_code, judged(unpinned), installed()) == (0, {"demo-1.0": "pass"}, ["demo-1.0"])


def test_a_refusal_counts_although_the_command_ignores_it(releases, installed):
    outcome = run(["sh", "-c", "uv pip install demo==3.0 || true"], releases)
    assert (outcome.exit_code, outcome.command_exit_code, installed()) == (1, 0, [])
    assert rules(outcome.report, "error") == {"release-young"}


def test_an_index_that_only_a_script_knows_is_gated_too(releases, installed, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    Path("setup.sh").write_text(f"uv pip install --index {releases.url} demo==2.0")
    assert (judged(run(["sh", "setup.sh"])), installed()) == ({"demo-2.0": "fail"}, [])


def test_a_second_index_cannot_take_over_a_name(index, other_index, installed):
    index.add(build_wheel("w"))
    other_index.add(build_wheel("w", version="9.0"))
    Path("r.txt").write_text(f"--extra-index-url {other_index.url}\ndemo\n")
    outcome = run([*pip(), "-r", "r.txt"], index)
    assert (rules(outcome.report, "error"), installed()) == ({"lock-ambiguous-source"}, [])


def test_an_index_that_is_down_does_not_leave_its_names_to_another(index, other_index, installed):
    index.faults["/"] = status(503)
    other_index.add(build_wheel("w"))
    outcome = run([*pip(), "demo"], index, extra_index_urls=(other_index.url,), retries=0)
    assert (outcome.report.verdict, other_index.downloads, installed()) == ("incomplete", [], [])


def test_a_lock_comes_out_as_it_does_with_no_gate(releases, installed):
    project("demo<2", f'[[tool.uv.index]]\nurl = "{releases.url}"\ndefault = true\n')
    plainly("uv", "lock")
    lock = Path("uv.lock").read_text()
    assert "demo-1.0.tar.gz" in lock
    locked = run(["uv", "sync", "--locked"])
    assert (locked.exit_code, judged(locked), installed()) == (0, {"demo-1.0": "pass"}, ["demo-1.0"])
    os.unlink("uv.lock")
    assert run(["uv", "lock"]).exit_code == 0
    assert Path("uv.lock").read_text() == lock


def test_a_locks_own_urls_are_judged_against_its_index(releases, installed):
    project("demo==2.0")
    plainly("uv", "lock", "--default-index", releases.url)
    (result,) = run(["uv", "sync", "--frozen"]).report.results
    assert (result.verdict, result.baseline.version, installed()) == ("fail", "1.0", [])


@pytest.mark.parametrize("fate", ["deleted", "project deleted", "moved"])
def test_a_locked_file_that_its_index_has_dropped_is_not_taken_for_a_direct_url(fate, releases, installed):
    project("demo==2.0")
    plainly("uv", "lock", "--default-index", releases.url)
    filename, dropped = "demo-2.0-py3-none-any.whl", {"deleted": "2.0", "project deleted": "demo"}.get(fate)
    data, releases.files[filename].url = releases.files[filename].data, f"/files/moved/{filename}"
    releases.faults["/files/"] = lambda asked: asked.path.endswith(filename) and asked.reply(200, data)
    releases.files = {
        name: each for name, each in releases.files.items() if not (dropped and dropped in name)
    }
    outcome = run(["uv", "sync", "--frozen"])
    assert (outcome.exit_code, installed()) == (1, [])
    assert ("no longer lists" if dropped else RULE) in wheelguard.render(outcome.report)


def test_poetry_keeps_its_source_its_login_and_its_lock(installed, monkeypatch, capfd):
    with Index(login="me:s3cret") as index:
        index.add(build_wheel("w", record=forged))
        index.add(build_wheel("w", "good"))
        index.add(build_sdist("w", "good"))
        source = f'[[tool.poetry.source]]\nname = "own"\nurl = "{index.url}"\n'
        project("good", f"[tool.poetry]\npackage-mode = false\n{source}")
        monkeypatch.setenv("POETRY_HTTP_BASIC_OWN_USERNAME", "me")
        monkeypatch.setenv("POETRY_HTTP_BASIC_OWN_PASSWORD", "s3cret")
        assert (run([tool("poetry"), "install"]).exit_code, installed()) == (0, ["good-1.0"])
        assert Path("poetry.lock").read_text().count("127.0.0.1") == 1
        assert all(each in Path("poetry.lock").read_text() for each in (index.url, "good-1.0.tar.gz"))
        outcome = run([tool("poetry"), "add", "demo"])
    assert (outcome.exit_code, installed()) == (1, ["good-1.0"])
    assert "wheelguard refused demo 1.0 for record-" in "".join(capfd.readouterr())
    assert "s3cret" not in wheelguard.render(outcome.report, "json")


def test_a_login_that_only_the_installer_has_is_used(installed):
    with Index(login="me:s3cret") as index:
        index.add(build_wheel("w"))
        Path("setup.sh").write_text(f"uv pip install --default-index {index.url_with_login} demo")
        outcome = run(["sh", "setup.sh"])
    assert (outcome.exit_code, outcome.report.verdict, installed()) == (0, "pass", ["demo-1.0"])


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_index_behind_tls_is_gated(installer, installed):
    with secure_index() as index:
        command = [*(pip() if installer == "pip" else UV), "demo"]
        distrusted = run([*UV, "demo"], index)
        assert (distrusted.report.verdict, installed()) == ("incomplete", [])
        assert "--cert" in distrusted.report.problems[0]
        outcome = run(command, index, cert="server.pem")
    assert (judged(outcome), installed()) == ({"demo-1.0": "pass"}, ["demo-1.0"])


def test_a_direct_url_is_judged(index, other_index, installed):
    other_index.add(bad := build_wheel("w", record=forged))
    other_index.add(good := build_wheel("w", "good"))
    index.add(build_wheel("x"))
    refused = run([*UV, f"{other_index.root}/files/{bad.name}"], index)
    assert (refused.exit_code, judged(refused), installed()) == (1, {"demo-1.0": "fail"}, [])
    assert run([*UV, f"{other_index.root}/files/{good.name}"], index).exit_code == 0
    assert installed() == ["good-1.0"]


def test_an_archive_that_is_no_release_is_refused(index, other_index, installed):
    outcome = run([*UV, f"demo @ {other_index.root}/archive/main.zip"], index)
    assert (outcome.exit_code, outcome.report.verdict, other_index.requests) == (1, "incomplete", [])


def test_a_local_wheel_is_judged_before_the_command_starts_and_again_once_it_changes(index, installed):
    wheel = build_wheel("w")
    assert run([*UV, "--dry-run", wheel], index).exit_code == 0
    build_wheel("w", record=forged)
    outcome = run([*UV, wheel], index)
    assert (outcome.exit_code, outcome.command_exit_code, installed()) == (1, None, [])


@pytest.mark.parametrize("named_by", ["pip.conf", "variable", "command", "options"])
def test_a_folder_of_wheels_is_served_through_the_gate(named_by, installed, monkeypatch):
    build_wheel("my wheels" if named_by == "command" else "w", record=forged)
    Path("pip.conf").write_text("[install]\nfind-links = w\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", "pip.conf" if named_by == "pip.conf" else os.devnull)
    monkeypatch.setenv("UV_FIND_LINKS", "w" if named_by == "variable" else "")
    command = {"pip.conf": pip(), "command": [*UV, "-fmy wheels"]}.get(named_by, UV)
    outcome = run([*command, "--no-index", "demo"], find_links=("w",) * (named_by == "options"))
    assert (judged(outcome), installed()) == ({"demo-1.0": "fail"}, [])


def test_a_folder_is_kept_from_a_command_that_may_write_a_lock(index, monkeypatch):
    index.add(build_wheel("x"))
    build_wheel("w", version="2.0", files=HOOK)
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", index.url)
    monkeypatch.setenv("PIP_FIND_LINKS", "w")
    outcome = run(["pip", "lock", "demo"])
    assert f'url = "{index.root}/files/demo-1.0-py3-none-any.whl"' in Path("pylock.toml").read_text()
    assert "was left out" in outcome.notes[0]


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_build_requirement_is_gated(installer, releases, installed):
    project("demo<2", '[build-system]\nrequires = ["demo==2.0"]\nbuild-backend = "demo"\n')
    outcome = run([*(pip() if installer == "pip" else UV), "."], releases)
    assert (outcome.exit_code, judged(outcome)["demo-2.0"]) == (1, "fail")


def test_an_index_that_is_down_gives_the_commands_exit_code_and_no_pass(index, installed):
    index.faults["/"] = status(503)
    outcome = run([*UV, "demo"], index, retries=0)
    assert (outcome.exit_code, outcome.report.verdict) == (outcome.command_exit_code, "incomplete")
    assert outcome.exit_code


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_cannot_be_reached_unseen(index):
    plainly("git", "init", "-q", "origin")
    Path("clone.sh").write_text(f"git clone -q file://{os.getcwd()}/origin copy")
    assert run(["sh", "clone.sh"], index).exit_code
    assert run(["sh", "clone.sh"], index, "localhost").exit_code == 0
    plainly("git", "-C", "origin", "config", "http.proxy", index.root)
    assert run(["git", "-C", "origin", "fetch", f"{index.root}/demo.git"], index).notes
    assert index.requests == []


@pytest.mark.parametrize("secure", [False, True])
def test_another_server_is_reached_only_if_it_is_allowed(secure, index, monkeypatch):
    with secure_index() if secure else Index() as other:
        monkeypatch.setenv("SSL_CERT_FILE", "server.pem")
        ask = "import sys, urllib.request as r; sys.exit(b'projects' not in r.urlopen(sys.argv[1]).read())"
        command = [sys.executable, "-c", ask, other.url]
        closed = run(command, index)
        assert (closed.exit_code, other.requests) == (1, [])
        assert "--allow-host 127.0.0.1" in closed.notes[0]
        opened = run(command, index, "127.0.0.1")
    assert (opened.exit_code, opened.report.not_checked[0].name) == (0, "127.0.0.1")
    assert "Proxy-Authorization" not in other.requests[0].headers


def test_an_index_stays_gated_on_an_allowed_host(releases, installed):
    assert judged(run([*UV, "demo==2.0"], releases, "127.0.0.1")) == {"demo-2.0": "fail"}


def test_the_gate_serves_nobody_without_its_password(index):
    ask = (
        "import http.client, os, sys; c = http.client.HTTPConnection(os.environ['http_proxy'].split('@')[1]);"
        "c.request('GET', sys.argv[1]); sys.exit(c.getresponse().status - 400)"
    )
    assert run([sys.executable, "-c", ask, f"{index.url}/demo/"], index).exit_code == 7
    assert index.requests == []


def test_pypis_own_api_is_answered_from_what_passed(releases):
    releases.add(build_wheel("w", requires=["other>1"], metadata="Summary: Small"))
    ask = "import sys, urllib.request as r; [r.urlretrieve(f'{sys.argv[1]}/{v}/json', v) for v in ('1', '2')]"
    assert run([sys.executable, "-c", ask, f"{releases.root}/pypi/Demo"], releases).exit_code == 0
    good, bad = (json.loads(Path(each).read_text()) for each in "12")
    assert (good["info"]["summary"], good["info"]["requires_dist"]) == ("Small", ["other>1"])
    assert [(each["packagetype"], each["yanked"]) for each in good["urls"]] == [
        ("bdist_wheel", False),
        ("sdist", False),
    ]
    assert bad["info"]["requires_dist"] is None


def test_a_command_that_fails_for_want_of_a_withheld_release_is_told_the_next_step(releases, installed):
    outcome = run([tool("uv"), "pip", "install", "demo>2.0"], releases)
    (note,) = outcome.notes
    assert (outcome.exit_code, "wheelguard approve demo==3.0" in note) == (1, True)
