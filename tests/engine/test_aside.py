"""The analysis in a process of its own gives what it gives in place, and the longest jobs start first."""

import os
import signal
import sys
from concurrent.futures import Future

import pytest

from tests.behaviour.releases import INIT, LAUNCH, code, upgrade
from tests.kit.run import check, wheelguard
from tests.kit.wheels import build_wheel
from wheelguard.behaviour import analysis
from wheelguard.engine import executor
from wheelguard.engine.workers import Workers
from wheelguard.support import forking

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")


@pytest.fixture
def always_aside(monkeypatch):
    # Other tests leave idle threads behind.
    monkeypatch.setattr(forking, "can_work_aside", lambda: True)


@on_linux
@pytest.mark.usefixtures("always_aside")
def test_the_findings_come_back_from_the_child(tmp_path, monkeypatch):
    analyse, parent = analysis.analyse_changes, os.getpid()
    monkeypatch.setattr(analysis, "analyse_changes", lambda *given: os.getpid() != parent and analyse(*given))
    assert code(upgrade(tmp_path, {}, {INIT: LAUNCH})) == {("process-at-import", "error")}


@on_linux
@pytest.mark.usefixtures("always_aside")
def test_a_child_that_is_killed_leaves_the_run_incomplete(tmp_path, monkeypatch):
    parent = os.getpid()
    monkeypatch.setattr(
        analysis,
        "analyse_changes",
        lambda *given: os.getpid() != parent and os.kill(os.getpid(), signal.SIGKILL),
    )
    report = upgrade(tmp_path, {}, {INIT: "x = 1\n"})
    assert report.verdict == "incomplete"
    assert "was killed" in report.results[0].checks["code"].detail


def copies(count):
    """Source whose values take up to 100 KB for each."""
    return f"s = '{'x' * 100_000}'\n" + "".join(f"v{each} = s[{each}:]\n" for each in range(count))


def verified_afresh(folder, kept, source, limits=""):
    """By a new process, since a child of this one could use the memory that other tests have freed."""
    old = build_wheel(folder, files=kept | {INIT: ""})
    new = build_wheel(folder, version="2.0", files=kept | {INIT: source})
    policy = folder / "policy.toml"
    policy.write_text(f"version = 1\n[limits]\ninflate-ratio = 100000\n{limits}")
    return wheelguard("verify", new, "--baseline", old, "--policy", policy, "--format", "json")


@on_linux
def test_values_that_take_too_much_memory_pass_only_with_a_higher_limit(tmp_path):
    run = verified_afresh(tmp_path, {}, copies(6000))
    assert run.exit_code == 3
    assert "more than 350 MB of memory" in run.json["results"][0]["checks"]["code"]["detail"]
    assert verified_afresh(tmp_path, {}, copies(6000), "source-size = 25_000_000").exit_code == 0


@on_linux
def test_a_file_is_not_skipped_because_others_took_the_memory(tmp_path):
    table = "TABLE = {\n" + "".join(f" {each}: ('k', 1, 2, 3),\n" for each in range(15_000)) + "}\n"
    kept = {"demo/shell.py": "import os\ndef run(command):\n    os.system(command)\n" + table}
    assert (
        verified_afresh(tmp_path, kept, copies(3700) + "from .shell import run\nrun('true')\n").exit_code == 3
    )


@on_linux
def test_closing_ends_the_child_and_frees_its_pipes():
    before = sorted(os.listdir("/proc/self/fd"))
    reader, writer = os.pipe()
    aside = forking.Aside(signal.pause)
    os.close(writer)
    aside.close()
    with open(reader, "rb") as pipe:
        assert pipe.read() == b""
    assert sorted(os.listdir("/proc/self/fd")) == before


def test_an_upgrade_starts_before_a_larger_wheel_that_is_only_hashed(tmp_path, monkeypatch):
    started = []

    class InPlace:
        def submit(self, function, job):
            started.append(job.wheel.filename.partition("-")[0])
            future = Future()
            future.set_result(executor.examine(job))
            return future

        def withdraw(self, futures):
            pass

    monkeypatch.setattr(Workers, "executor", lambda self, tasks: InPlace())
    build_wheel(tmp_path / "old", "upgraded")
    build_wheel(tmp_path / "new", "upgraded", version="2")
    for folder in (tmp_path / "old", tmp_path / "new"):
        build_wheel(folder, "small")
        build_wheel(folder, "large", files={"large/data.txt": " ".join(map(str, range(2000)))})
    check(tmp_path / "new", baseline=tmp_path / "old")
    assert started == ["upgraded", "large", "small"]
