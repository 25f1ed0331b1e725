"""Callers in an odd state: forked, short of threads, with no stderr or working directory, or closing."""

import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from tests.kit.mirror import build_mirror, wait_until
from tests.kit.wheels import build_wheel
from wheelguard import Engine, IncompleteError, Progress, Request, audit
from wheelguard.engine.pool import ProcessPool

START = """
import os, signal, sys, threading, wheelguard
request = wheelguard.Request(targets=os.path.abspath(sys.argv[1]), all_code=True)
def verdict():
    return engine.verify(request).verdict
"""
SECOND_THREAD = "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"


def said_by(script):
    command = [sys.executable, "-c", START + script, build_wheel(".")]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=60).stdout.split()


def test_a_forked_caller_gets_workers_of_its_own_and_leaves_its_parents_alone():
    script = """
import psutil
with wheelguard.Engine(jobs=1) as engine:
    verdict()
    workers = psutil.Process().children()
    if not os.fork():
        signal.alarm(15)
        print(verdict(), flush=True)
        engine.close()
        os._exit(0)
    os.wait()
    print(verdict(), psutil.Process().children() == workers)
"""
    assert said_by(script) == ["pass", "pass", "True"]


@pytest.mark.parametrize("threads", ["", SECOND_THREAD], ids=["forked", "spawned"])
@pytest.mark.parametrize(
    "state",
    [
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "os.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone')",
        "os.close(0); os.close(2)",
    ],
    ids=["ignores children", "deleted folder", "closed streams"],
)
def test_a_caller_gets_its_verdict_whatever_its_state(threads, state):
    script = f"engine = wheelguard.Engine()\n{threads}{state}\nprint(verdict())\nengine.close()"
    assert said_by(script) == ["pass"]


def test_a_worker_ends_with_a_caller_that_has_no_stderr():
    script = """
import psutil
engine = wheelguard.Engine()
os.close(0); os.close(2)
print(verdict(), psutil.Process().children()[0].pid, flush=True)
os._exit(0)
"""
    verdict, worker = said_by(script)

    def has_ended():
        try:
            return psutil.Process(int(worker)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)
    assert verdict == "pass"


def test_a_pool_makes_do_with_the_threads_that_it_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    with ProcessPool(2) as without, ProcessPool(2) as with_one:
        with_one.submit(int).result()
        monkeypatch.setattr(threading.Thread, "start", refuse)
        assert list(with_one.map(abs, range(-5, 0))) == [5, 4, 3, 2, 1]
        assert isinstance(without.submit(int).exception(), IncompleteError)


def test_an_audit_whose_engine_is_closed_stops_and_can_be_resumed():
    class Closer(Progress):
        def advance(self):
            engine.close()

    build_mirror("mirror", 40)
    with Engine(jobs=1) as engine, pytest.raises(IncompleteError, match="closed"):
        engine.audit(Request(targets="mirror"), "out.jsonl", progress=Closer())
    assert "closed" not in Path("out.jsonl").read_text()
    assert audit(Request(targets="mirror", jobs=1), "out.jsonl").resumed
