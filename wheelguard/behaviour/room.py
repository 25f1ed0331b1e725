"""Gives the analysis a deep stack, and rest from the garbage collector."""

import contextlib
import functools
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_DEPTH = 12_000
# Reserved, not used: only the pages that are touched take memory.
_STACK_BYTES = 200 << 20
# These settings belong to the whole process, so analyses in threads of one process take turns.
_turn = threading.Lock()


@contextlib.contextmanager
def _settings() -> Iterator[None]:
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


def with_room(work: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Runs the function on a thread of its own, so that how deep it can go does not depend on the caller."""

    @functools.wraps(work)
    def run(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        outcome: Future[_Result] = Future()

        def attempt() -> None:
            try:
                with _turn, _settings():
                    result = work(*arguments, **keywords)
            except BaseException as error:
                outcome.set_exception(error)
            else:
                outcome.set_result(result)

        with _turn:
            before = threading.stack_size(_STACK_BYTES)
            try:
                threading.Thread(target=attempt, name="behaviour", daemon=True).start()
            finally:
                threading.stack_size(before)
        return outcome.result()

    return run
