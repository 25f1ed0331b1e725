import multiprocessing
import os
import signal
import struct
import sys
from concurrent.futures import BrokenExecutor

import pytest

from wheelguard.engine.pool import process_pool


def die_halfway_through_a_result():
    pipe = sys._getframe(1).f_locals["pipe"]
    os.write(pipe.fileno(), struct.pack("!i", 1 << 20) + b"half")
    os.kill(os.getpid(), signal.SIGKILL)


def test_results_and_errors_come_back():
    with process_pool(2) as pool:
        assert list(pool.map(abs, range(-50, 0))) == list(range(50, 0, -1))
        assert isinstance(pool.submit(int, "x").exception(), ValueError)


def test_a_worker_that_dies_while_it_answers_fails_the_call_and_leaves_no_process():
    before = multiprocessing.active_children()
    with process_pool(2) as pool, pytest.raises(BrokenExecutor):
        pool.submit(die_halfway_through_a_result).result(timeout=120)
    assert multiprocessing.active_children() == before
