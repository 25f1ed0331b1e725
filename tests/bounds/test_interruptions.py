"""A killed worker, a full disk, a closed pipe and Ctrl-C: each gets a message, and leaves nothing behind."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.kit.index import Index, half_a_file, isolate_installer_settings
from tests.kit.run import COMMAND, wheelguard
from tests.kit.venvs import INSTALLERS, build_sdist, make_venv, snapshot, write_lock
from tests.kit.wheels import build_wheel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")
each_command = pytest.mark.parametrize("command", ["verify", "fetch", "install"])
# A bound on a hang, not a measure of speed.
PATIENCE = 60
OWN_WORDS = {"verify": [], "fetch": ["--dest", "out/house"], "install": ["--python", "out/venv"]}
LOCAL = ["-r", "lock.txt", "--no-index", "--find-links", "wheels"]
# Writes then fail part of the way, as they do on a full disk.
WITH_FILE_SIZE_LIMIT = """
import os, resource, sys
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
os.execv(sys.argv[2], sys.argv[2:])
"""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Running:
    """The real command, in a session of its own so that all its processes can be told from any other."""

    def __init__(self, command, words, stdout=subprocess.DEVNULL, file_size=None):
        limit = [sys.executable, "-c", WITH_FILE_SIZE_LIMIT, str(file_size)] if file_size else []
        self.process = subprocess.Popen(
            [*limit, *COMMAND, command, *OWN_WORDS[command], *words, "--jobs", "2"],
            env=os.environ | {"TMPDIR": os.path.abspath("tmp"), "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def processes(self):
        """Each one's command line, by its id."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                state, _, _, session = (folder / "stat").read_bytes().rpartition(b")")[2].split()[:4]
                if int(session) == self.process.pid and state != b"Z":
                    found[int(folder.name)] = (folder / "cmdline").read_bytes()
        return found

    def workers(self):
        found = self.processes().items()
        return [pid for pid, words in found if pid != self.process.pid and b"resource_tracker" not in words]

    def finish(self):
        """Its exit code and all that it said, once no process and no scratch file of it is left."""
        said = "".join(part or "" for part in self.process.communicate(timeout=PATIENCE))
        wait_until(lambda: not self.processes())
        assert "Traceback" not in said
        assert "Internal error" not in said
        return self.process.returncode, said


@pytest.fixture
def start(monkeypatch):
    """Two locked wheels, an empty environment, and a way to run a command on them."""
    isolate_installer_settings(monkeypatch)
    noise = random.Random(0).randbytes(600_000)
    write_lock(
        "lock.txt", *(build_wheel("wheels", name, files={f"{name}/data": noise}) for name in ("one", "two"))
    )
    os.mkdir("tmp")
    make_venv("out/venv")
    started = []

    def start(*arguments, **options):
        started.append(Running(*arguments, **options))
        return started[-1]

    yield start
    for pid in (pid for running in started for pid in running.processes()):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.fixture
def index(start):
    with Index() as index:
        for wheel in Path("wheels").iterdir():
            index.add(wheel)
        yield index


def remote(index):
    return ["-r", "lock.txt", "--index-url", index.url]


def leftovers():
    """Temporary files, and parts of wheels in the cache."""
    whole = [path.read_bytes() for path in Path("wheels").iterdir()]
    cached = (path for path in Path(os.environ["WHEELGUARD_CACHE_DIR"]).rglob("*") if path.is_file())
    partial = [path for path in cached if path.read_bytes().startswith(b"PK")]
    return [*Path("tmp").iterdir(), *(path for path in partial if path.read_bytes() not in whole)]


@each_command
@pytest.mark.parametrize(("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)])
def test_a_signal_during_a_download(start, index, command, number, send):
    index.faults["/files/two"] = half_a_file(then_stall=True)
    before = snapshot("out")
    running = start(command, [*remote(index), "--output", "json=out/report.json"])
    wait_until(lambda: len(index.downloads) == 2)
    send(running.process.pid, number)
    exit_code, said = running.finish()
    assert (exit_code, said.count("Interrupted")) == (128 + number, 1)
    assert (snapshot("out"), leftovers()) == (before, [])


def test_a_killed_run_takes_its_workers_along_and_spoils_no_later_run(start, index):
    index.faults["/files/two"] = half_a_file(then_stall=True)
    running = start("verify", remote(index))
    wait_until(lambda: len(index.downloads) == 2 and running.workers())
    running.process.kill()
    running.finish()
    index.faults.clear()
    assert wheelguard("verify", *remote(index)).exit_code == 0


@each_command
def test_a_killed_worker(start, index, command):
    killed = threading.Event()
    index.faults["/files/"] = lambda handler: not killed.wait(PATIENCE)
    before = snapshot("out")
    running = start(command, remote(index), stdout=subprocess.PIPE)
    wait_until(lambda: index.downloads)
    # All of them: an idle worker's death loses nothing if another then takes all the work.
    for worker in wait_until(running.workers):
        os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not running.workers())
    killed.set()
    exit_code, said = running.finish()
    assert (exit_code, "worker process was killed" in said) == (3, True)
    assert (snapshot("out"), leftovers()) == (before, [])


@each_command
def test_no_room_for_a_download(start, index, command):
    before = snapshot("out")
    exit_code, said = start(command, remote(index), stdout=subprocess.PIPE, file_size=100_000).finish()
    assert (exit_code, "File too large" in " ".join(said.split())) == (3, True)
    assert (snapshot("out"), leftovers()) == (before, [])


@pytest.mark.parametrize("command", ["fetch", "install"])
def test_no_room_for_the_verified_copies(start, command):
    before = snapshot("out")
    exit_code, said = start(command, LOCAL, stdout=subprocess.PIPE, file_size=100_000).finish()
    assert (exit_code, "Cannot copy one-1.0" in said) == (3, True)
    assert (snapshot("out"), leftovers()) == (before, [])


def test_no_room_for_a_report_keeps_the_last_one(start):
    Path("out/report.json").write_text("the last report")
    before = snapshot("out")
    exit_code, said = start("verify", [*LOCAL, "--output", "json=out/report.json"], file_size=100).finish()
    assert (exit_code, "report.json" in said, snapshot("out")) == (3, True, before)


@each_command
def test_standard_output_on_a_full_disk(start, command):
    with open("/dev/full", "w") as full:
        exit_code, said = start(command, LOCAL, stdout=full).finish()
    assert (exit_code, "No space left" in said, "Exception ignored" in said) == (3, True, False)


@each_command
@pytest.mark.parametrize("format", ["text", "json"])
def test_a_closed_pipe(start, command, format):
    reader, writer = os.pipe()
    os.close(reader)
    running = start(command, [*LOCAL, "--format", format], stdout=writer)
    os.close(writer)
    exit_code, said = running.finish()
    assert (exit_code, "Standard output was closed" in said, leftovers()) == (3, True, [])


@pytest.mark.parametrize("installer", INSTALLERS)
def test_a_signal_during_a_build_ends_the_installer_and_the_build(start, installer):
    started = Path("started").resolve()
    backend = f"import time\nopen({str(started)!r}, 'w').close()\ntime.sleep({2 * PATIENCE})\n"
    needs = build_wheel("wheels", "backend", files={"backend.py": backend})
    write_lock("lock.txt", needs, build_sdist("wheels", '["backend"]', {}))
    Path("wheelguard.toml").write_text('version = 1\n[dependencies]\nsdists = ["plain"]\n')
    before = snapshot("out")
    running = start("install", [*LOCAL, "--installer", installer])
    wait_until(started.exists)
    running.process.terminate()
    exit_code, said = running.finish()
    assert (exit_code, "Interrupted" in said) == (128 + signal.SIGTERM, True)
    Path("out/venv/.lock").unlink(missing_ok=True)  # uv's own
    assert (snapshot("out"), leftovers()) == (before, [])
