"""Children that start as a copy of this process."""

import contextlib
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Generic, NoReturn, TypeVar

from wheelguard.errors import IncompleteError
from wheelguard.support.process import is_claimed, stop_collecting
from wheelguard.support.signals import STOP_SIGNALS

Result = TypeVar("Result")
# The name of a thread that only waits on its own pipe, and so holds no lock that a child could want.
LISTENER = "listener"


class Fork:
    """A forked child, with the methods of a Popen."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None

    def poll(self, options: int = getattr(os, "WNOHANG", 0)) -> int | None:
        if self._status is None:
            try:
                pid, status = os.waitpid(self._pid, options)
            except ChildProcessError:
                pid, status = self._pid, 0
            self._status = status if pid else None
        return self._status

    def kill(self) -> None:
        # Where SIGCHLD is ignored, a child that has ended frees its id for any other process.
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)

    def wait(self) -> None:
        self.poll(0)


@contextlib.contextmanager
def stop_signals_held() -> Iterator[None]:
    """A child must not meet these before it has its own handlers. The parent gets them afterwards."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def can_work_aside() -> bool:
    """Whether `Aside` is safe here: the process is wheelguard's own, and no other thread is at work."""
    others = (each for each in threading.enumerate() if each is not threading.current_thread())
    return sys.platform == "linux" and is_claimed() and all(each.name == LISTENER for each in others)


class Aside(Generic[Result]):
    """Work in a child, which has the open files too. Its memory goes back at once, with no collection.

    The child never outlives its parent. Making one raises OSError if no process is to be had.
    """

    def __init__(self, work: Callable[[], Result]) -> None:
        with contextlib.ExitStack() as stack, contextlib.ExitStack() as theirs, stop_signals_held():
            answer, their_answer = os.pipe()
            self._answer = stack.enter_context(open(answer, "rb"))
            theirs.callback(os.close, their_answer)
            their_lifeline, lifeline = os.pipe()
            stack.callback(os.close, lifeline)
            theirs.callback(os.close, their_lifeline)
            with warnings.catch_warnings(action="ignore"):
                child = Fork(pid := os.fork())
            if not pid:
                _work(work, their_answer, their_lifeline, lifeline)
            stack.callback(child.wait)
            stack.callback(child.kill)
            self.close = stack.pop_all().close

    def result(self) -> Result:
        """Waits for it. Raises IncompleteError if the child ended first."""
        try:
            result: Result = pickle.load(self._answer)
        except (EOFError, pickle.UnpicklingError):
            raise IncompleteError(
                "A worker process was killed, perhaps for lack of memory.", "Run again, with a lower --jobs."
            ) from None
        return result


def _work(work: Callable[[], object], answer: int, lifeline: int, parents_end: int) -> NoReturn:
    """The stop signals stay held: the parent alone answers them."""

    def end_with_parent() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    try:
        os.close(parents_end)
        stop_collecting()
        threading.Thread(target=end_with_parent, daemon=True).start()
        with open(answer, "wb") as pipe:
            pickle.dump(work(), pipe)
    finally:
        os._exit(0)
