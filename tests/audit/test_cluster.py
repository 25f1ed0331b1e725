"""A real Dask scheduler and real workers, on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit.index import Index, isolate_installer_settings
from tests.kit.mirror import Cluster, build_mirror, read_audit, wait_for_lines
from tests.kit.run import COMMAND, wheelguard
from tests.kit.sigstore import Instance
from tests.kit.wheels import build_wheel
from wheelguard.engine import cluster as cluster_module
from wheelguard.engine.cluster import ClusterError, WorkerDiedError, cluster_executor
from wheelguard.engine.examine import examine
from wheelguard.engine.shared_storage import SharedJob
from wheelguard.errors import IncompleteError
from wheelguard.model.job import Job, WheelFile
from wheelguard.model.policy import PackagePolicy

pytest.importorskip("distributed")

IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask")) as running:
        running.add_workers(1)
        yield running


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    build_mirror(folder / "mirror", 1500)
    wheelguard("audit", "mirror", "--out", "local.jsonl", cwd=folder)
    return folder / "mirror", read_audit(folder / "local.jsonl")[0]


def start_audit(mirror, address):
    command = [*COMMAND, "audit", mirror, "--out", "out.jsonl", "--scheduler", address]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_verify_gives_the_same_report(cluster):
    signer = Instance(".")
    build_mirror("new", 12)
    signer.sign(build_wheel("old", "p2", "0.9"))
    signer.sign(build_wheel("new", "signed"))
    arguments = ["verify", "new", "--baseline", "old", "--trust-root", signer.root, "--format", "json"]
    local, remote = wheelguard(*arguments), wheelguard(*arguments, "--scheduler", cluster.address)
    assert (remote.exit_code, remote.stdout, remote.stderr) == (1, local.stdout, "")
    assert {"provenance-lost", "provenance-unpinned"} <= {finding["rule"] for finding in remote.findings()}


def test_workers_download_from_an_index_themselves(cluster, monkeypatch):
    isolate_installer_settings(monkeypatch)
    with Index(login="user:secret") as index:
        for wheel in build_mirror("mirror", 12):
            index.add(wheel)
        arguments = ["audit", "--index-url", index.url_with_login, "--out"]
        wheelguard(*arguments, "local.jsonl")
        assert wheelguard(*arguments, "out.jsonl", "--scheduler", cluster.address).exit_code == 1
    assert read_audit("out.jsonl") == read_audit("local.jsonl")


def test_a_worker_killed_midway_changes_no_result(cluster, large):
    mirror, expected = large
    (victim,) = cluster.add_workers(1)
    with start_audit(mirror, cluster.address) as process:
        wait_for_lines("out.jsonl", 100, process)
        victim.kill()
        written = Path("out.jsonl").read_bytes().count(b"\n")
        assert process.communicate()[1] == ""
    assert (process.returncode, written < len(expected)) == (1, True)
    assert read_audit("out.jsonl")[0] == expected


def test_a_lost_scheduler_ends_the_run_and_another_cluster_resumes_it(cluster, large, tmp_path):
    mirror, expected = large
    with Cluster(tmp_path) as doomed:
        doomed.add_workers(1)
        with start_audit(mirror, doomed.address) as process:
            wait_for_lines("out.jsonl", 100, process)
            doomed.scheduler.kill()
            (said,) = process.communicate()[1].splitlines()
    assert (process.returncode, "was lost" in said, "resumes" in said) == (3, True, True)
    wheelguard("audit", mirror, "--out", "out.jsonl", "--scheduler", cluster.address)
    results, summary = read_audit("out.jsonl")
    assert (summary["resumed"] >= 99, results) == (True, expected)


def test_a_task_that_kills_workers_and_a_cluster_with_none_left(tmp_path, monkeypatch):
    import dask

    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    with Cluster(tmp_path) as small:
        small.add_workers(1)
        with (
            dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
            cluster_executor(small.address) as pool,
        ):
            assert isinstance(pool.submit(os._exit, 1).exception(), WorkerDiedError)
            with pytest.raises(ClusterError, match="no worker for 3 s"):
                pool.submit(int).result()
        run = wheelguard("verify", build_wheel("."), "--scheduler", small.address, env=IMPATIENT)
    assert (run.exit_code, "no worker" in run.stderr) == (3, True)


def test_a_worker_of_another_version_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "__version__", "0.0.0")
    with cluster_executor(cluster.address) as pool, pytest.raises(ClusterError, match=r"not 0\.0\.0"):
        pool.submit(int).result()


@pytest.mark.parametrize("change", [os.unlink, lambda path: Path(path).write_text("another file")])
def test_a_worker_that_sees_something_else_at_the_path(change):
    wheel = build_wheel(".")
    task = SharedJob(
        examine, Job(wheel=WheelFile(path=str(wheel), filename=wheel.name), policy=PackagePolicy(), now=None)
    )
    change(wheel)
    with pytest.raises(IncompleteError, match="does not see that file"):
        task()


@pytest.mark.parametrize("lacking", ["scheduler", "worker"])
def test_a_process_without_wheelguard(tmp_path, monkeypatch, lacking):
    Path("wheelguard.py").write_text("raise ImportError")

    def hide(role):
        monkeypatch.setenv("PYTHONPATH", os.getcwd() if role == lacking else "")

    hide("scheduler")
    with Cluster(tmp_path) as bare:
        hide("worker")
        bare.add_workers(1)
        with pytest.raises(ClusterError, match=f"The {lacking} at .* has no wheelguard"):
            cluster_executor(bare.address).__enter__()


@pytest.mark.parametrize(("scheme", "code", "said"), [("tcp", 3, "No Dask scheduler"), ("tls", 2, "TLS")])
def test_no_scheduler_at_the_address_and_no_tls_settings(scheme, code, said):
    # Bound and not listening, so that the port is ours and refuses connections.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{reserved.getsockname()[1]}"
        run = wheelguard("verify", build_wheel("."), "--scheduler", address, env=IMPATIENT)
    assert (run.exit_code, said in run.stderr) == (code, True)


@pytest.mark.parametrize("address", ["nonsense://127.0.0.1:1", "tcp://", "127.0.0.1", "127.0.0.1:port"])
def test_a_malformed_address(address):
    run = wheelguard("verify", build_wheel("."), "--scheduler", address)
    assert (run.exit_code, "tcp://HOST:PORT" in run.stderr) == (2, True)


def test_without_the_extra():
    script = "import sys; sys.modules['distributed'] = None; from wheelguard.cli import main; main()"
    command = [sys.executable, "-c", script, "verify", build_wheel("."), "--scheduler", "tcp://127.0.0.1:1"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, "`dask` extra" in run.stderr) == (2, True)
