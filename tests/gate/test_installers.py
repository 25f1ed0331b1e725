"""Real pip, uv and Poetry, behind the gate."""

import re
import shlex
import sys
import time
import venv
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.kit.gates import GOOD, LATER, NEW, eventually, fetch, hooked_wheel, install_with
from tests.kit.run import in_process
from tests.kit.sdists import build_sdist
from tests.kit.wheels import build_wheel
from tests.locks.tools import run_tool
from wheelguard.gate import routes

TOOLS = ["pip", "uv", "poetry"]


def _with_poetry(url, requirement, folder, password):
    project = Path(folder, f"app-{time.monotonic_ns()}")
    venv.create(target := project / "venv", symlinks=True)
    (project / "pyproject.toml").write_text(
        f'[project]\nname = "app"\nrequires-python = ">=3.11"\ndependencies = ["{requirement}"]\n'
        f'[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "gate"\nurl = "{url}"\n'
    )
    env = {"VIRTUAL_ENV": str(target), "POETRY_VIRTUALENVS_CREATE": "true"}
    if password:
        env |= {"POETRY_HTTP_BASIC_GATE_USERNAME": "user", "POETRY_HTTP_BASIC_GATE_PASSWORD": password}
    done = run_tool("poetry", "install", "--ansi", cwd=project, env=env, check=False)
    return done.stdout + done.stderr, sorted(each.stem for each in target.glob("lib/*/*/*.dist-info"))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Gives what the tool said, on one line, and what it installed."""

    def run(tool, gate, requirement, password=None):
        monkeypatch.delenv("PIP_NO_INDEX", raising=False)
        if tool == "poetry":
            said, installed = _with_poetry(gate.url, requirement, tmp_path, password)
        else:
            url = gate.url.replace("://", f"://user:{password}@") if password else gate.url
            done, installed = install_with(tool, url, requirement, tmp_path)
            said = done.stdout
        return " ".join(re.sub(r"\x1b\[[\d;]*m", "", said).split()), installed

    return run


@pytest.mark.parametrize("tool", TOOLS)
def test_a_bad_release_is_refused_then_passed_over_then_approved(tool, index, start, install, tmp_path):
    index.add(build_wheel(tmp_path))
    # Each tool has a markup of its own.
    index.add(hooked_wheel(tmp_path, hook="<error>[b]x.pth"), uploaded=LATER)
    index.add(build_sdist(tmp_path, version="1.1"), uploaded=LATER)
    gate = start()

    said, installed = install(tool, gate, "demo==1.1")
    assert installed == []
    assert "wheelguard refused demo 1.1 for " in said
    assert "startup-hook" in said
    assert "error>[b]x.pth: Runs at every start" in said
    assert install(tool, gate, "demo")[1] == ["demo-1.0"]

    command = re.search(r"wheelguard (approve .*? accepted')", said)[1]
    assert in_process(*shlex.split(command)).exit_code == 0
    eventually(lambda: fetch(gate, NEW).status == 200)
    assert install(tool, gate, "demo==1.1")[1] == ["demo-1.1"]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_slow_verdict_ends_in_an_install_of_the_release_that_is_old_enough(
    tool, index, start, install, tmp_path, monkeypatch
):
    monkeypatch.setattr(routes, "HOLD_SECONDS", 0.1)
    index.add(build_wheel(tmp_path))
    index.add(build_wheel(tmp_path, version="1.1"), uploaded=datetime.now(UTC))
    turns, again = [], routes._Visit.again
    monkeypatch.setattr(routes._Visit, "again", lambda visit: turns.append(again(visit)) or turns[-1])
    # For longer than the tool follows redirects, so that it has to start afresh too.
    index.faults["/files/"] = lambda _: not eventually(lambda: any(each.code == 503 for each in turns))
    gate = start({"timeout": 120}, gate={"password": "s3cret"})

    said, installed = install(tool, gate, "demo", "s3cret")
    assert installed == ["demo-1.0"], said
    assert {each.code for each in turns} == {307, 503}
    assert index.downloads == [GOOD]
    assert gate.report().verdict == "pass"


def test_uv_keeps_upstreams_addresses_by_swapping_a_prefix(index, start, tmp_path):
    index.add(build_wheel(tmp_path, version="1.0+cpu"))
    project = tmp_path / "app"
    project.mkdir()
    (project / "pyproject.toml").write_text(
        '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["demo"]\n'
        f'[[tool.uv.index]]\nname = "up"\nurl = "{index.url}"\ndefault = true\n'
    )
    run_tool("uv", "lock", "--no-cache", cwd=project)
    gate, lock = start(), (project / "uv.lock").read_text()
    (address,) = re.findall(r'url = "(.*?\.whl)"', lock)
    (project / "uv.lock").write_text(
        lock.replace(address, address.replace(index.root, f"{gate.root_url}files"))
    )
    run_tool("uv", "sync", "--frozen", "--no-cache", "--python", sys.executable, cwd=project)
    assert [each.version for each in gate.report().results] == ["1.0+cpu"]
