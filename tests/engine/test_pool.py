import os
import signal
import time
from pathlib import Path

import psutil
import pytest

from wheelguard.engine.pool import ProcessPool
from wheelguard.engine.worker_process import WorkerDiedError
from wheelguard.errors import IncompleteError

# Workers cannot import a test module, so they get source.
DIE_HALFWAY_THROUGH_A_RESULT = """
import os, pickle, signal, sys
frame = sys._getframe()
while "answers" not in frame.f_locals:
    frame = frame.f_back
os.write(frame.f_locals["answers"], pickle.dumps(bytes(1 << 20))[:100])
os.kill(os.getpid(), signal.SIGKILL)
"""


def children():
    return {each.pid for each in psutil.Process().children()}


def test_results_and_errors_come_back():
    with ProcessPool(2) as pool:
        assert list(pool.map(abs, range(-50, 0))) == list(range(50, 0, -1))
        assert isinstance(pool.submit(int, "x").exception(), ValueError)


def test_a_worker_that_dies_while_it_answers_fails_that_call_alone_and_leaves_no_process():
    before = children()
    with ProcessPool(2) as pool:
        bystander = pool.submit(time.sleep, 0.5)
        with pytest.raises(WorkerDiedError):
            pool.submit(exec, DIE_HALFWAY_THROUGH_A_RESULT, {}).result(timeout=120)
        assert (bystander.result(), pool.submit(abs, -1).result()) == (None, 1)
    assert children() == before


def test_a_worker_that_died_between_runs_is_replaced():
    with ProcessPool(1) as pool:
        first = pool.submit(os.getpid).result()
        os.kill(first, signal.SIGKILL)
        os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
        pool.warm_up(1)
        assert pool.submit(os.getpid).result() != first


def test_a_worker_follows_its_callers_folder_and_environment(tmp_path, monkeypatch):
    with ProcessPool(1) as pool:
        pool.submit(int).result()
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("LATER", "set")
        assert (pool.submit(Path.cwd).result(), pool.submit(os.getenv, "LATER").result()) == (tmp_path, "set")


def test_what_a_start_up_hook_or_a_call_prints_is_not_taken_for_an_answer(monkeypatch):
    Path("sitecustomize.py").write_text("print('hello', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", os.getcwd(), prepend=os.pathsep)
    with ProcessPool(1) as pool:
        assert [pool.submit(print, "more", flush=True).result(), pool.submit(abs, -1).result()] == [None, 1]


def test_withdrawing_ends_those_calls_and_no_others():
    with ProcessPool(1) as pool:
        unwanted = [pool.submit(time.sleep, 600) for _ in range(2)]
        wanted = pool.submit(abs, -1)
        pool.withdraw(unwanted)
        assert wanted.result(timeout=120) == 1


def test_closing_fails_what_is_unfinished():
    with ProcessPool(1) as pool:
        calls = [pool.submit(time.sleep, 600) for _ in range(2)]
    for call in (*calls, pool.submit(int)):
        with pytest.raises(IncompleteError, match="closed"):
            call.result(timeout=120)
