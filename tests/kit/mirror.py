"""A small mirror to audit, and a real Dask cluster on loopback."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.kit.wheels import build_wheel


def build_mirror(folder, count):
    """Wheels in a few folders. Every seventh has a wrong hash, and every eleventh a start-up hook."""
    wheels = []
    for number in range(count):
        files = {f"p{number}/__init__.py": f"value = {number}\n"}
        files |= {f"p{number}.pth": "import os\n"} if number % 11 == 1 else {}
        spoil = (lambda text: text.replace("sha256=", "sha256=A", 1)) if number % 7 == 3 else None
        wheels.append(build_wheel(Path(folder, f"{number % 5}"), f"p{number}", files=files, record=spoil))
    return wheels


def read_audit(path):
    """The results in a stable order, and the summary."""
    header, *results, summary = map(json.loads, Path(path).read_bytes().splitlines())
    assert (header["type"], summary["type"]) == ("audit", "summary")
    return sorted(results, key=lambda result: result["source"]), summary


def wait_until(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, "the process ended too soon"
        time.sleep(0.01)


def wait_for_lines(path, count, process):
    wait_until(lambda: os.path.exists(path) and Path(path).read_bytes().count(b"\n") >= count, process)


class Cluster:
    """Its processes have another working directory than the test, as they would on other machines."""

    def __init__(self, folder):
        self._folder, self._processes = Path(folder), []
        self._file = self._folder / "scheduler.json"

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", self._file]
        # Each also serves HTTP, by default on every interface.
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        with open(self._folder / f"{len(self._processes)}.log", "w") as log:
            process = subprocess.Popen(command, cwd=self._folder, env=settings, stdout=log, stderr=log)
        self._processes.append(process)
        return process

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            stack.push(self)
            self.scheduler = self._start("scheduler", "--port", "0")
            wait_until(lambda: self._file.exists() and self._file.read_text().endswith("}"), self.scheduler)
            self.address = json.loads(self._file.read_text())["address"]
            stack.pop_all()
        return self

    def add_workers(self, count):
        """Returns their processes once they have joined."""
        workers = [self._start("worker", "--nthreads", "1", "--no-nanny") for _ in range(count)]
        logs = [self._folder / f"{self._processes.index(worker)}.log" for worker in workers]
        wait_until(lambda: all("Registered to" in log.read_text() for log in logs))
        return workers

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()
