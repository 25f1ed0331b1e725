"""Crowds, restarts and failures. None of them lets an unjudged byte out."""

import http.client
import os
import resource
import select
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.kit.gates import GOOD, LATER, NEW, Served, entries, eventually, fetch, get, hooked_wheel, yanked
from tests.kit.index import half_a_file, stall, status
from tests.kit.mirror import Cluster
from tests.kit.wheels import build_wheel
from wheelguard import cache_usage
from wheelguard.api import serve
from wheelguard.gate import judged_files, keeper, routes, upstreams
from wheelguard.gate.errands import BusyError, Errands
from wheelguard.gate.recent import Recent
from wheelguard.gate.state import State


def judged(gate):
    return [each["filename"] for each in gate.log if each["event"] == "judged"]


def cached(filename):
    (path,) = Path(os.environ["WHEELGUARD_CACHE_DIR"]).glob(f"files/*/*/{filename}")
    return path


def large_wheel(folder, size, name="demo"):
    return build_wheel(
        folder, name, files={f"{name}/__init__.py": "", f"{name}/noise": b"\0" + os.urandom(size)}
    )


@pytest.fixture
def held(index):
    """Upstream sends no file until this is set."""
    release = threading.Event()
    index.faults["/files/"] = lambda _: not release.wait()
    yield release
    release.set()


def test_twenty_clients_cause_one_download_and_one_verdict(index, start, held, tmp_path):
    data = index.add(build_wheel(tmp_path)).data
    gate = start({"timeout": 60})
    with ThreadPoolExecutor(20) as clients:
        asked = [clients.submit(fetch, gate, GOOD) for _ in range(20)]
        eventually(lambda: index.downloads and gate._server._waiters == 20)
        # Those who wait do not keep others waiting.
        assert get(gate, "/health").json["checking"] == 1
        held.set()
    assert [each.result().body for each in asked] == [data] * 20
    assert (index.downloads, judged(gate)) == ([GOOD], [GOOD])


def test_a_verdict_is_reached_for_a_client_that_left(index, start, held, tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "HOLD_SECONDS", 0.05)
    index.add(build_wheel(tmp_path))
    gate = start({"timeout": 60})
    eventually(lambda: get(gate, f"/files/files/{GOOD}").status == 307 and index.downloads)
    assert gate.report().verdict == "incomplete"
    held.set()
    eventually(lambda: judged(gate))
    assert (fetch(gate, GOOD).status, gate.report().verdict, index.downloads) == (200, "pass", [GOOD])


def test_a_full_queue_turns_clients_away(index, start, held, tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "HOLD_SECONDS", 0.05)
    monkeypatch.setattr(keeper, "_MOST_WAITING", 1)
    index.add(build_wheel(tmp_path))
    index.add(build_wheel(tmp_path, version="1.1"))
    gate = start({"timeout": 60})
    eventually(lambda: get(gate, f"/files/files/{GOOD}").status == 307 and index.downloads)
    busy = fetch(gate, NEW)
    assert (busy.status, busy.headers["Retry-After"]) == (503, "5")


@pytest.mark.parametrize("fault", [stall, half_a_file(), half_a_file(then_stall=True), status(500)])
def test_a_file_that_does_not_arrive_is_refused_until_it_does(fault, index, start, tmp_path):
    data = index.add(build_wheel(tmp_path)).data
    gate = start({"timeout": 1})
    eventually(lambda: get(gate, "/simple/demo/").status == 200)
    index.faults["/files/"] = fault
    got = fetch(gate, GOOD)
    assert (got.status, gate.report().verdict) == (403, "incomplete")
    assert "could not be checked" in got.reason
    index.faults.clear()
    eventually(lambda: fetch(gate, GOOD).body == data)


@pytest.mark.parametrize("swapped", [GOOD, NEW])
def test_other_bytes_than_listed_are_refused_and_not_held_against_the_release(
    swapped, index, start, tmp_path
):
    index.add(build_wheel(tmp_path))
    data = index.add(build_wheel(tmp_path, version="1.1"), uploaded=LATER).data
    real, index.files[swapped].data = index.files[swapped].data, hooked_wheel(tmp_path / "other").read_bytes()
    gate = start()
    assert fetch(gate, NEW).json["rules"] == ["release-hash-mismatch"]
    index.files[swapped].data = real
    eventually(lambda: fetch(gate, NEW).body == data)


@pytest.mark.parametrize("hashes", [{}, None])
def test_bytes_that_change_after_the_verdict_never_leave(hashes, index, start, tmp_path):
    facts = {} if hashes is None else {"hashes": hashes, "size": None}
    index.add(build_wheel(tmp_path))
    data = index.add(build_wheel(tmp_path, version="1.1"), uploaded=LATER, **facts).data
    other, gate = hooked_wheel(tmp_path / "other").read_bytes(), start()
    assert fetch(gate, NEW).body == data
    before = cached(NEW).stat()
    cached(NEW).write_bytes(data[::-1])
    os.utime(cached(NEW), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (fetch(gate, NEW).body, judged(gate)) == (data, [NEW])
    index.files[NEW].data = other
    assert fetch(gate, NEW).body == data
    cached(NEW).unlink()
    assert fetch(gate, NEW).status == 403


def test_a_download_ends_when_its_file_is_altered_and_not_when_the_gate_stops(index, start, tmp_path):
    data = index.add(large_wheel(tmp_path, 24 << 20)).data
    gate = start()
    fetch(gate, GOOD, method="HEAD")

    def begun():
        connection = http.client.HTTPConnection("127.0.0.1", gate.port)
        connection.request("GET", f"/files/files/{GOOD}")
        return connection.getresponse()

    answer = begun()
    with cached(GOOD).open("r+b") as file:
        file.seek(-100, os.SEEK_END)
        file.write(b"other")
    with pytest.raises(http.client.IncompleteRead) as cut:
        answer.read()
    assert data.startswith(cut.value.partial)

    fetch(gate, GOOD, method="HEAD")
    answer = begun()
    cached(GOOD).unlink()
    (closing := threading.Thread(target=gate.close)).start()
    assert answer.read() == data
    closing.join()
    with pytest.raises(ConnectionRefusedError):
        get(gate, "/health")


@pytest.mark.parametrize("fault", [status(503), stall])
def test_verdicts_outlive_a_restart_and_upstream(fault, bad_upgrade, index, start, monkeypatch):
    with start() as first:
        assert [fetch(first, each).status for each in (GOOD, NEW)] == [200, 403]
    monkeypatch.setattr(upstreams, "_PATIENCE", 0.3)
    index.faults["/"] = fault
    gate = start({"timeout": 1})
    assert (list(entries(gate)), yanked(gate)) == ([GOOD, NEW], {NEW})
    assert [fetch(gate, each).status for each in (GOOD, NEW)] == [200, 403]
    assert judged(gate) == []
    assert gate.report().results == first.report().results
    assert get(gate, "/health").json["status"] == "degraded"
    assert get(gate, "/simple/unknown/").status == 502
    index.faults.clear()
    eventually(lambda: entries(gate) and get(gate, "/health").json["status"] == "ok")


def test_damaged_state_costs_only_a_second_verdict(bad_upgrade, start):
    with start() as first:
        fetch(first, NEW)
    assert not [
        each for each in Path(os.environ["WHEELGUARD_CACHE_DIR"]).rglob("*") if "verdict" in each.name
    ]
    for record in Path(os.environ["WHEELGUARD_STATE_DIR"]).glob("*/*/*"):
        record.write_bytes(record.read_bytes()[:40])
    gate = start()
    assert (fetch(gate, NEW).status, judged(gate)) == (403, [NEW])


def test_the_command_through_a_killed_worker_a_full_disk_and_its_own_death(bad_upgrade, index, tmp_path):
    large = index.add(wheel := large_wheel(tmp_path, 1 << 20, "large"))
    arguments = tmp_path, "-i", index.url, "--retries", 0, "-j", 1
    with ThreadPoolExecutor(1) as client, Served(*arguments) as gate:
        assert all(
            f"{each}{gate.url}" in gate.said for each in ("PIP_INDEX_URL=", "UV_DEFAULT_INDEX=", "guard ")
        )
        process = psutil.Process(gate.process.pid)
        assert {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"} == {
            "127.0.0.1"
        }
        assert fetch(gate, GOOD).status == 200

        (worker,) = process.children()
        worker.suspend()
        eventually(lambda: worker.status() == psutil.STATUS_STOPPED)
        asked = client.submit(fetch, gate, NEW)
        eventually(lambda: _has_unread_call(worker))
        worker.kill()
        assert (asked.result().status, asked.result().json["verdict"]) == (403, "incomplete")
        assert "worker process was killed" in asked.result().reason
        eventually(lambda: fetch(gate, NEW).json["rules"] == ["startup-hook"])

        unlimited = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (1 << 19, unlimited[1]))
        got = fetch(gate, wheel.name)
        assert (got.status, "Free some space" in got.reason) == (403, True)
        assert fetch(gate, GOOD).status == 200
        process.rlimit(resource.RLIMIT_FSIZE, unlimited)

        index.faults["/files/"] = half_a_file(then_stall=True)
        eventually(lambda: get(gate, "/health").json["checking"] == 0)
        asked = client.submit(eventually, lambda: fetch(gate, wheel.name).status == 200)
        eventually(lambda: index.downloads.count(wheel.name) == 2)
        workers = process.children()
        gate.process.kill()
        assert isinstance(asked.exception(), OSError)
        eventually(lambda: not any(map(_is_alive, workers)))

    index.faults.clear()
    with Served(*arguments, port=gate.port) as gate:
        assert (fetch(gate, wheel.name).body, fetch(gate, NEW).status) == (large.data, 403)
        gate.process.send_signal(signal.SIGTERM)
        assert gate.process.wait() == 0
    assert [each["event"] for each in gate.log] == ["started", "judged", "served", "refused", "stopped"]
    assert "Interrupted" not in gate.said


def _has_unread_call(worker):
    """Whether a job lies in one of the pipes of a worker that is stopped."""
    for link in Path(f"/proc/{worker.pid}/fd").iterdir():
        if os.readlink(link).startswith("pipe:") and int(link.name) not in (1, 2):
            descriptor = os.open(link, os.O_RDONLY | os.O_NONBLOCK)
            try:
                if select.select([descriptor], [], [], 0)[0]:
                    return True
            finally:
                os.close(descriptor)
    return False


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_cache_is_kept_to_its_size(index, start, tmp_path, monkeypatch):
    monkeypatch.setattr(serve, "_BUSY_SECONDS", 0)
    monkeypatch.setattr(judged_files, "_USE_SECONDS", 0.1)
    wheels = [large_wheel(tmp_path, 100_000, name) for name in ("one", "two", "three")]
    gate = start(gate={"cache_size": 150_000})
    for wheel in wheels:
        index.add(wheel)
        assert fetch(gate, wheel.name).status == 200
    eventually(lambda: cache_usage().size <= 150_000)
    assert [fetch(gate, each.name).body for each in wheels] == [each.read_bytes() for each in wheels]
    assert len(judged(gate)) == 3


def test_gates_share_a_cluster(bad_upgrade, start, tmp_path):
    pytest.importorskip("distributed")
    with Cluster(tmp_path) as cluster:
        (worker,) = cluster.add_workers(1)
        one, two = (start(scheduler=cluster.address, gate={"state_dir": each}) for each in ("one", "two"))
        before = psutil.Process().children()
        assert (fetch(one, GOOD).status, fetch(two, NEW).json["rules"]) == (200, ["startup-hook"])
        assert psutil.Process().children() == before
        assert worker.poll() is None
        one.close()
        two.close()


def test_what_is_kept_is_bounded(tmp_path):
    recent = Recent(10)
    for number in range(5):
        recent.put(number, number, 3)
        recent.get(0)
    assert recent.values() == [3, 4, 0]

    state = State(str(tmp_path))
    for number in range(5):
        state.save("verdicts", f"p{number}", "file", bytes(10))
        os.utime(state._path("verdicts", f"p{number}", "file"), (number, number))
    state.prune(25)
    assert [len(state.load_all("verdicts", f"p{number}")) for number in range(5)] == [0, 0, 0, 1, 1]

    errands, release = Errands(1, 2), threading.Event()
    futures = [errands.share(key, release.wait) for key in "aab"]
    with pytest.raises(BusyError):
        errands.share("c", release.wait)
    errands.close()
    release.set()
    assert futures[0] is futures[1]
    assert isinstance(futures[2].exception(), BusyError)
