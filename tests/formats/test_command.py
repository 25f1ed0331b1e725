import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.kit.run import COMMAND, wheelguard
from tests.kit.wheels import build_wheel, save_wheel

FORMATS = ("markdown", "sarif", "junit", "html", "json")
OUTPUTS = [f"--output={name}=report.{name}" for name in FORMATS]


@pytest.fixture
def pair(tmp_path):
    return build_wheel(tmp_path), build_wheel(tmp_path, version="1.1", requires=["pip"])


@pytest.mark.parametrize("command", ["diff", "verify"])
def test_one_run_writes_every_format(command, pair):
    arguments = pair if command == "diff" else (pair[1], "--baseline", pair[0])
    assert wheelguard(command, *arguments, *OUTPUTS).exit_code == 1
    assert all("dependency-added" in Path(f"report.{name}").read_text("utf-8") for name in FORMATS)
    (result,) = json.loads(Path("report.json").read_text("utf-8"))["results"]
    assert [bool(file["folded"]) for file in result["changes"]["files"]] == [False, True]


@pytest.mark.parametrize(("side", "exit_code"), [(0, 3), (1, 1)])
def test_a_corrupt_wheel_is_never_shown_as_no_change(side, exit_code, pair, tmp_path):
    save_wheel(tmp_path, b"<html>", pair[side].name)
    run = wheelguard("diff", *pair, *OUTPUTS, "--output=patch=report.patch")
    assert run.exit_code == exit_code
    assert "no change" not in run.stdout + Path("report.markdown").read_text("utf-8")
    assert "Not in this patch" in Path("report.patch").read_text("utf-8")


def test_hunks_go_through_a_pager_on_a_terminal(pair):
    controller, terminal = pytest.importorskip("pty").openpty()
    with open(controller, "rb"), open(terminal, "r+b", buffering=0) as screen:
        command = [*COMMAND, "diff", "--hunks", *pair]
        done = subprocess.run(
            command, stdin=screen, stdout=screen, env=os.environ | {"PAGER": "dd of=paged.txt"}
        )
    assert done.returncode == 1
    assert "+Requires-Dist: pip" in Path("paged.txt").read_text("utf-8")
