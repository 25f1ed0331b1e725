"""Worker processes that never outlive the run."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import types
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _prepare_worker() -> None:
    # Ctrl-C reaches every process of the group. The parent alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Facts and syntax trees hold no cycles, yet at the default threshold they are searched over and over.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


@contextlib.contextmanager
def _main_module_hidden() -> Iterator[None]:
    """A spawned worker would run the caller's script again. Ours need nothing from it."""
    script = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


@contextlib.contextmanager
def process_pool(size: int) -> Iterator[Executor]:
    # Forking saves each worker its imports, but is safe only while no other thread can hold a lock.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(size, context, _prepare_worker)
    try:
        # Workers start with their first task, which must come before any download thread does.
        with _main_module_hidden():
            while len(set(multiprocessing.active_children()) - others) < size:
                pool.submit(time.sleep, 0 if can_fork else 0.01)
        yield pool
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
