"""A signal at the worst moment, two runs at once, and outputs that would cost the user a file."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit.run import COMMAND, wheelguard
from tests.kit.venvs import make_venv, snapshot, write_lock
from tests.kit.wheels import build_wheel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sends POSIX signals")
LOCAL = ["--no-index", "--find-links", "wheels"]
# The real command. `after` runs something once, when a function that it calls has returned.
PRELUDE = """
import os, signal, sys, time
from wheelguard.cli import main
def send(number):
    signal.raise_signal(number)
class Dropped:
    def __del__(self):
        send(signal.SIGTERM)
def after(owner, name, act, when=lambda *arguments: True):
    real = getattr(owner, name)
    def wrapped(*arguments, **keywords):
        result = real(*arguments, **keywords)
        if when(*arguments):
            setattr(owner, name, real)
            act()
        return result
    setattr(owner, name, wrapped)
"""


def start(setup, *words):
    command = [sys.executable, "-c", f"{PRELUDE}\n{setup}\nmain()", *words]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes)


def finish(process):
    _, said = process.communicate("\n", timeout=120)
    assert "Traceback" not in said, said
    return process.returncode


@pytest.fixture(autouse=True)
def _locks():
    for version in ("1.0", "2.0", "3.0"):
        write_lock(f"{version}.txt", *(build_wheel("wheels", name, version) for name in ("one", "two")))


def fetch(version, *more):
    return ["fetch", "-r", f"{version}.txt", *LOCAL, "--dest", "house", "-j", "1", *more]


def versions(folder, pattern="*"):
    return [path.name.removesuffix(".dist-info").split("-")[1] for path in Path(folder).rglob(pattern)]


@pytest.mark.parametrize(
    ("setup", "number"),
    [
        ("os.register_at_fork(before=lambda: send(signal.SIGINT))", signal.SIGINT),
        ("os.register_at_fork(after_in_parent=lambda: send(signal.SIGHUP))", signal.SIGHUP),
        ("after(os, 'fsync', Dropped)", signal.SIGTERM),
        # Nothing but the reminder ends this sleep.
        ("after(os, 'walk', lambda: (bool(Dropped()), time.sleep(600)))", signal.SIGTERM),
    ],
)
def test_no_signal_is_lost_and_nothing_is_recorded(setup, number):
    before = snapshot(".")
    words = ["approve", "wheels", "-r", "1.0.txt", *LOCAL, "--reason", "read", "-j", "2"]
    assert finish(start(setup, *words)) == 128 + number
    assert snapshot(".") == before


def test_under_nohup_a_hang_up_is_ignored():
    setup = "signal.signal(1, signal.SIG_IGN); after(os, 'walk', lambda: send(signal.SIGHUP))"
    assert finish(start(setup, "verify", "wheels")) == 0


@pytest.mark.parametrize(
    ("number", "moved"), [(signal.SIGTERM, "old/one"), (signal.SIGHUP, "house/two"), (9, "house/two")]
)
def test_a_signal_in_the_swap_leaves_a_set_that_the_next_fetch_knows(number, moved):
    wheelguard(*fetch("1.0"))
    setup = f"after(os, 'replace', lambda: send({int(number)}), lambda _, to: {moved!r} in to)"
    assert finish(start(setup, *fetch("2.0"))) == (-9 if number == 9 else 128 + number)
    assert versions("house", "*-2.0-*") == ["2.0", "2.0"]
    assert number == 9 or len(os.listdir("house")) == 2
    assert wheelguard(*fetch("3.0")).exit_code == 0
    assert [path.name.split("-")[1] for path in Path("house").glob("*.whl")] == ["3.0", "3.0"]


def one_inside_the_other(pause, first, second):
    """The second run comes to the lock while the first is paused at its work."""
    waiting = "lambda: (print('here', flush=True), input())"
    outer = start(pause.format(waiting), *first)
    assert outer.stdout.readline() == "here\n"
    announce = "import fcntl; lock = fcntl.flock\nfcntl.flock = lambda *a: (print(flush=True), lock(*a))"
    inner = start(announce, *second)
    inner.stdout.readline()
    return finish(outer), finish(inner)


@pytest.mark.parametrize("exists", [True, False])
def test_two_fetches_at_once_leave_one_set(exists):
    if exists:
        os.mkdir("house")
    pause = "import wheelguard.handover.wheelhouse as w; after(w, 'stage', {})"
    runs = [fetch(version, "--others", "delete") for version in ("1.0", "2.0")]
    assert (one_inside_the_other(pause, *runs), versions("house")) == ((0, 0), ["2.0", "2.0"])
    assert (wheelguard(*fetch("3.0")).exit_code, versions("house")) == (0, ["3.0", "3.0"])


def test_an_install_is_undone_through_two_signals_and_spares_the_one_that_waits():
    make_venv("venv")
    write_lock("other.txt", build_wheel("wheels", "other", "5.0"))
    first, second = (
        ["install", "-r", lock, *LOCAL, "--python", "venv", "--installer", "uv"]
        for lock in ("1.0.txt", "other.txt")
    )
    pause = (
        "import wheelguard.handover.installers as i\n"
        "after(os, 'unlink', lambda: send(signal.SIGINT), lambda path: 'site-packages' in str(path))\n"
        "after(i, '_run', lambda: (({})(), send(signal.SIGHUP)))"
    )
    assert one_inside_the_other(pause, first, second) == (128 + signal.SIGHUP, 0)
    assert (versions("venv", "*.dist-info"), list(Path("venv").glob(".wheelguard*"))) == (["5.0"], [])


@pytest.mark.parametrize(
    "victim",
    [
        *("lock.txt", "2.0.txt", "1.0.txt", "link", "base.toml", "wheelguard.toml", "root.json"),
        *("wheelguard-approved.toml", "wheels/one-2.0-py3-none-any.whl"),
    ],
)
def test_an_output_may_not_name_an_input(victim):
    Path("lock.txt").write_text("-r 2.0.txt\n")
    Path("wheelguard.toml").write_text('extends = "base.toml"')
    Path("base.toml").write_text("version = 1")
    Path("root.json").write_text("{}")
    os.symlink("2.0.txt", "link")
    root = ["--trust-root", victim] * (victim == "root.json")
    before = snapshot(".")
    words = ["-r", "lock.txt", "--baseline", "1.0.txt", *LOCAL, *root, "--output", f"json={victim}"]
    run = wheelguard("fetch", *words, "--dest", "house")
    assert (run.exit_code, "would overwrite" in run.stderr, snapshot(".")) == (2, True, before)


@pytest.mark.parametrize("closing", [">&-", ">&- 2>&- <&-"])
def test_closed_standard_streams(closing):
    words = ["verify", "wheels", "-j", "2", "--output", "json=report.json"]
    done = subprocess.run(["sh", "-c", f'"$@" {closing}', "sh", *COMMAND, *words], capture_output=True)
    assert (done.returncode, done.stderr, '"pass"' in Path("report.json").read_text()) == (0, b"", True)


def test_a_folder_with_a_latin_1_name():
    folder = os.fsdecode(b"r\xe4der")
    os.rename("wheels", folder)
    outputs = [f"--output={each}=out.{each}" for each in ("json", "sarif", "junit", "markdown", "html")]
    run = wheelguard("fetch", "-r", "1.0.txt", "--no-index", "-f", folder, "--dest", f"{folder}2", *outputs)
    assert (run.exit_code, versions(f"{folder}2")) == (0, ["1.0", "1.0"])
