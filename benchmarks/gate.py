"""Holds `wheelguard serve` and `wheelguard run` against a plain static index, on loopback.

Usage: python benchmarks/gate.py APP.in LOCK FOLDER [PART...]

FOLDER keeps the static index, which lists each pin's wheel for this machine and one earlier release, and the
gate's cache, verdicts and approvals. So only the first run takes minutes to begin.
With TMPDIR on a memory disk, no slow disk hides what the gate costs. With no PART, all are run.
  warm   `uv pip install --no-cache` of the lock through `serve`, with its verdicts known
  run    the same under `run`
  cold   the same through a gate that knows nothing
  same   pip, uv and Poetry install the application, from APP.in and from a lock, with and without a gate
  load   fifty clients for two minutes, and the gate's memory meanwhile
"""

import contextlib
import hashlib
import http.client
import json
import os
import platform
import random
import shlex
import socket
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urljoin, urlsplit

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import static_index
from timing import Timing, measure, ratio

from tests.kit.index_private import free_port
from tests.locks.tools import tool

WHEELGUARD = [sys.executable, "-m", "wheelguard"]
ROUNDS, CLIENTS, LOAD_SECONDS = 7, 50, 120
# A verdict holds only for the index that it was reached on.
STATIC_PORT = 8430
PARTS = ("warm", "run", "cold", "same", "load")
JSON = {"Accept": "application/vnd.pypi.simple.v1+json"}


@contextlib.contextmanager
def listening(command: Sequence[object], port: int = 0) -> Iterator[tuple[str, int]]:
    """The index URL and process id of a server that takes its port last."""
    port, quiet = port or free_port(), subprocess.DEVNULL
    with subprocess.Popen([*map(str, command), str(port)], stdout=quiet, stderr=quiet) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            else:
                sys.exit(f"{command} did not start")
            yield f"http://127.0.0.1:{port}/simple/", server.pid
        finally:
            server.terminate()


def must(*command: object, **options: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)  # type: ignore[call-overload]
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


def get(connection: http.client.HTTPConnection, path: str) -> tuple[int, bytes]:
    while True:
        connection.request("GET", path, headers=JSON)
        reply = connection.getresponse()
        body = reply.read()
        if reply.status != 307:
            return reply.status, body
        path = urljoin(path, reply.headers["Location"])


def connect(url: str) -> contextlib.closing[http.client.HTTPConnection]:
    """With the time-out of pip and Poetry."""
    return contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=15))


def pinned_file(connection: http.client.HTTPConnection, name: str) -> tuple[str, str]:
    """The path and sha256 of the project's newest file."""
    status, page = get(connection, f"/simple/{name}/")
    if status != 200:
        raise ValueError(f"HTTP {status} for a page")
    file = json.loads(page)["files"][-1]
    return urljoin(f"/simple/{name}/", file["url"]), file["hashes"]["sha256"]


def approve_refused(gate: str, names: Sequence[str]) -> None:
    """As a team does on its first day: it runs the command that each refusal gives."""

    def refusal(name: str) -> dict[str, str] | None:
        with connect(gate) as connection:
            status, body = get(connection, pinned_file(connection, name)[0] + ".metadata")
        return None if status == 200 else json.loads(body)

    with ThreadPoolExecutor(8) as pool:
        refusals = list(filter(None, pool.map(refusal, names)))
    for each in refusals:
        print(f"  {each['title']}")
        must(*WHEELGUARD, *shlex.split("approve" + each["detail"].rpartition("wheelguard approve")[2]))
    if refusals:
        print(f"{len(refusals)} of {len(names)} pins needed an approval")
        time.sleep(2)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def timed_install(index: str, lock: Path, timing: Timing, *before: str) -> None:
    install = [tool("uv"), "pip", "install", "--no-cache", "--python", sys.executable]
    with tempfile.TemporaryDirectory() as site:
        if measure(
            [*before, *install, "--target", site, "--default-index", index, "-r", lock], timing
        ).exit_code:
            sys.exit(f"The install from {index} failed.")


def warm(static: tuple[str, int], label: str, gate: tuple[str, int], lock: Path, *before: str) -> None:
    """Each has a turn that does not count."""
    ways = {"static": (*static, ()), label: (*gate, before)}
    timings, served = {each: Timing() for each in ways}, dict.fromkeys(ways, 0.0)
    for turn in range(ROUNDS + 1):
        for each, (url, pid, prefix) in ways.items():
            spent = cpu_seconds(pid)
            timed_install(url, lock, timings[each] if turn else Timing(), *prefix)
            served[each] += (cpu_seconds(pid) - spent) / ROUNDS if turn else 0
    for each, timing in timings.items():
        print(f"{each:<8}{timing}, and {served[each]:.2f} s of the server's CPU")
    print(f"{label} with verdicts known, as a multiple: {ratio(timings[label], timings['static'])}")


def cold(static: str, lock: Path) -> None:
    timed_install(static, lock, plain := Timing())
    with tempfile.TemporaryDirectory() as empty:
        folders = f"--state-dir={empty}/state", f"--cache-dir={empty}/cache"
        with listening([*WHEELGUARD, "serve", "-i", static, *folders, "--port"]) as gate:
            timed_install(gate[0], lock, first := Timing())
    print(f"serve, cold: {first.median:.1f} s, {first.median / plain.median:.1f} times as long")


def contents(environment: Path) -> dict[str, list[str]]:
    """By distribution, the digest of each file that came out of its wheel."""
    own = ("../", "__pycache__", "/INSTALLER,", "/REQUESTED,", "/RECORD,")
    return {
        record.parent.name: sorted(
            row for row in record.read_text().splitlines() if not any(mark in row for mark in own)
        )
        for record in environment.glob("lib/*/site-packages/*.dist-info/RECORD")
    }


def poetry_project(folder: Path, wanted: Path, index: str) -> None:
    """For this platform alone, since the static index has no other's wheels."""
    here = (
        f"sys_platform == '{sys.platform}' and os_name == '{os.name}' and "
        "implementation_name == 'cpython' and "
        f"platform_system == '{platform.system()}' and platform_python_implementation == 'CPython'"
    )
    folder.mkdir(exist_ok=True)
    (folder / "pyproject.toml").write_text(
        '[project]\nname = "app"\nversion = "1"\n'
        f'requires-python = "=={platform.python_version()}"\n'
        f"dependencies = {json.dumps([f'{each} ; {here}' for each in wanted.read_text().split()])}\n"
        f'[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "own"\nurl = "{index}"\n'
    )


def install(
    installer: str, source: Path, is_lock: bool, index: str, before: Sequence[str]
) -> dict[str, list[str]]:
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        environment = Path(scratch, "venv").absolute()
        venv.create(environment, symlinks=True)
        variables = os.environ | {"VIRTUAL_ENV": str(environment), "POETRY_CACHE_DIR": f"{environment}-cache"}
        project = Path(f"poetry-{urlsplit(index).port}")
        if installer == "poetry" and not is_lock:
            poetry_project(project, source, index)
            (project / "poetry.lock").unlink(missing_ok=True)
        pip = [sys.executable, "-m", "pip", "--python", environment, "install", "--no-compile"]
        command = {
            "pip": [*pip, "--no-cache-dir", "--index-url", index, "-r", source],
            "uv": [tool("uv"), "pip", "install", "--no-cache", "--default-index", index, "-r", source],
            "poetry": [tool("poetry"), "-C", project, "install"],
        }[installer]
        must(*before, *command, env=variables)
        return contents(environment)


def same(static: str, gate: str, wanted: Path, lock: Path) -> None:
    """Poetry's lock is the one that it has just made from APP.in."""
    ways = {"serve": (gate, ()), "run": (static, (*WHEELGUARD, "run", "--"))}
    differences = 0
    for installer in ("uv", "pip", "poetry"):
        for source in (wanted, lock):
            expected = install(installer, source, source == lock, static, ())
            for label, (index, before) in ways.items():
                is_same = install(installer, source, source == lock, index, before) == expected
                differences += not (is_same and expected)
                kind, said = "a lock" if source == lock else source.name, "same" if is_same else "DIFFERENT"
                print(f"{installer:<7}from {kind:<7} {label:<6}{len(expected)} packages, {said}")
    if differences:
        sys.exit(1)


def load(gate: str, pid: int, names: Sequence[str]) -> None:
    end = time.monotonic() + LOAD_SECONDS
    errors: list[str] = []

    def client(seed: int) -> tuple[int, int]:
        """Asks for a page, a file's metadata and the file, again and again."""
        choose, requests, size = random.Random(seed), 0, 0
        with connect(gate) as connection:
            while time.monotonic() < end:
                try:
                    path, sha256 = pinned_file(connection, choose.choice(names))
                    (_, metadata), (_, wheel) = get(connection, f"{path}.metadata"), get(connection, path)
                    if b"Metadata-Version" not in metadata or hashlib.sha256(wheel).hexdigest() != sha256:
                        raise ValueError(f"other bytes for {path}")
                    requests, size = requests + 3, size + len(wheel)
                except (OSError, ValueError, http.client.HTTPException) as error:
                    errors.append(repr(error))
                    connection.close()
        return requests, size

    with ThreadPoolExecutor(CLIENTS) as pool:
        running, memory = pool.map(client, range(CLIENTS)), [megabytes(pid)]
        for _ in range(8):
            time.sleep(LOAD_SECONDS / 8)
            memory.append(megabytes(pid))
        requests, size = map(sum, zip(*running, strict=True))
    print(f"{CLIENTS} clients: {requests:,} requests, {size / 1e9:.1f} GB, {len(errors)} errors")
    print(f"the gate's memory in MB, every {LOAD_SECONDS // 8} s:", *(f"{each:.0f}" for each in memory))
    if errors:
        sys.exit("\n".join(sorted(set(errors))[:10]))


def main(wanted: Path, lock: Path, folder: Path, parts: Sequence[str]) -> None:
    static_index.fill(folder, lock)
    (folder / "gate").mkdir(exist_ok=True)
    names = list(static_index.pins_of(lock))
    for name in [each for each in os.environ if each.startswith(("PIP_", "UV_", "POETRY_", "WHEELGUARD_"))]:
        del os.environ[name]
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(folder / "gate"))
        os.environ.update(PIP_CONFIG_FILE=os.devnull, PIP_DISABLE_PIP_VERSION_CHECK="1", UV_NO_CONFIG="1")
        os.environ.update(WHEELGUARD_CACHE_DIR="cache", WHEELGUARD_STATE_DIR="state")
        os.environ["POETRY_KEYRING_ENABLED"] = "false"
        static = stack.enter_context(listening([sys.executable, static_index.__file__, folder], STATIC_PORT))
        gate = stack.enter_context(listening([*WHEELGUARD, "serve", "--index-url", static[0], "--port"]))
        approve_refused(gate[0], names)
        if "warm" in parts:
            warm(static, "serve", gate, lock)
        if "run" in parts:
            warm(static, "run", static, lock, *WHEELGUARD, "run", "--")
        if "cold" in parts:
            cold(static[0], lock)
        if "load" in parts:
            load(*gate, names)
        if "same" in parts:
            same(static[0], gate[0], wanted, lock)


if __name__ == "__main__":
    if len(sys.argv) < 4 or set(sys.argv[4:]) - set(PARTS):
        sys.exit(__doc__)
    app, pins, kept = (Path(each).absolute() for each in sys.argv[1:4])
    main(app, pins, kept, sys.argv[4:] or PARTS)
