"""`wheelguard run` as a process: its output, its exit code, signals and the terminal."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit.run import COMMAND, follow, wheelguard
from tests.kit.wheels import build_wheel

COUNTS_SIGNALS = """
import signal, sys, time
got = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: got.append(number))
print("ready", sys.stdin.isatty(), flush=True)
while not got:
    time.sleep(0.01)
time.sleep(0.3)
sys.exit(40 + len(got))
"""


def test_the_command_keeps_its_input_its_output_and_its_exit_code():
    done = wheelguard("run", "--", "sh", "-c", "cat; exit 7", stdin=b"hello")
    assert (done.exit_code, done.stdout) == (7, "hello")
    assert "exit code 7" in done.stderr


def test_a_refused_release_installs_once_it_is_approved(index, installed):
    index.add(build_wheel("w", version="0.9"), uploaded="2019-01-01T00:00:00Z")
    index.add(build_wheel("w", files={"demo.pth": "import os\n"}))
    arguments = ["run", "-i", index.url, "--format", "json", "sh", "-c", "echo hi; uv pip install demo"]
    refused = wheelguard(*arguments)
    assert (refused.exit_code, refused.json["verdict"], installed()) == (1, "fail", [])
    assert follow(refused).exit_code == 0
    assert (wheelguard(*arguments).exit_code, installed()) == (0, ["demo-1.0"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_passed_on_and_leaves_nothing_behind(number, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    command = [*COMMAND, "run", "--output", "json=r.json", "--", sys.executable, "-c", COUNTS_SIGNALS]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=environment, start_new_session=True
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == 41
    assert Path("r.json").exists()
    assert list(temporary.iterdir()) == []


def test_a_command_that_a_signal_ends_exits_as_in_a_shell():
    assert wheelguard("run", "--", "sh", "-c", "kill -TERM $$").exit_code == 143


def test_the_command_has_the_terminal_and_gets_one_ctrl_c():
    ours, theirs = pty.openpty()
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", take_terminal, *COMMAND, "run", sys.executable, "-c", COUNTS_SIGNALS]
    with subprocess.Popen(command, stdin=theirs) as process, open(ours, "r+b", buffering=0) as terminal:
        os.close(theirs)
        assert terminal.readline().strip() == b"ready True"
        terminal.write(b"\x03")
        assert process.wait(60) == 41
