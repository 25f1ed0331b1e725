"""Settings that hold for a whole process. Only the command line and a worker may make them.

A library call runs in its caller's process, so it hands whatever needs these settings to a worker.
"""

import contextlib
import functools
import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_DEPTH = 12_000
# Reserved, not used: only the pages that are touched take memory.
STACK_BYTES = 200 << 20
# A Dask worker has several threads, and they share the recursion limit.
_turn = threading.Lock()
_claimed = False
_collects = True
# Python keeps frames in blocks of 16 KB, and maps and frees one each time the depth crosses an edge. A first
# frame of this many slots gets a block of twice its size, so that deep calls cross none.
_FIRST_FRAME = 1 << 17


def claim_process() -> None:
    """Declares that this process is wheelguard's own, and tunes its garbage collector."""
    global _claimed, _collects
    _claimed = _collects = True
    gc.enable()
    # Facts and syntax trees hold no cycles, yet at the default threshold they are searched over and over.
    gc.set_threshold(50_000, 20, 20)


def is_claimed() -> bool:
    """Whether `claim_process` was called here."""
    return _claimed


def working_directory() -> str | None:
    """None if it has been deleted."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return None


def stop_collecting() -> None:
    """For a process that ends after one job, where collecting garbage would only take time."""
    global _collects
    _collects = False
    gc.disable()


def collects_garbage() -> bool:
    """Whether what a job leaves behind will ever be freed."""
    return _collects


def keep_all_objects() -> None:
    """Takes what exists now out of the collector's sight: after a fork, and just before the exit."""
    gc.freeze()


@contextlib.contextmanager
def _deep_recursion() -> Iterator[None]:
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _DEPTH))
    # Trees hold millions of objects and no cycles. Scanning them again and again doubles the time.
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()


@contextlib.contextmanager
def deeper(frames: int) -> Iterator[None]:
    """Inside `with_deep_stack`, allows that many more nested calls."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + frames)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def with_deep_stack(work: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Runs the function on a new thread with a large stack, a high recursion limit and no garbage collection.

    How deep it can go then does not depend on its caller. Such calls in one process take turns.
    """

    @functools.wraps(work)
    def run(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        results: list[_Result] = []
        errors: list[BaseException] = []

        def attempt() -> None:
            try:
                with _turn, _deep_recursion():
                    results.append(work(*arguments, **keywords))
            except BaseException as error:
                errors.append(error)

        attempt.__code__ = attempt.__code__.replace(co_stacksize=_FIRST_FRAME)
        thread = threading.Thread(target=attempt, name="deep stack", daemon=True)
        with _turn:
            before = threading.stack_size(STACK_BYTES)
            try:
                thread.start()
            finally:
                threading.stack_size(before)
        thread.join()
        if errors:
            raise errors[0]
        return results[0]

    return run
