"""One worker process, from both ends of its two pipes.

It is started without multiprocessing, which would run the caller's main script again in it.
"""

import contextlib
import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, NoReturn

from wheelguard.errors import IncompleteError
from wheelguard.support.forking import LISTENER, Fork, stop_signals_held
from wheelguard.support.process import claim_process, keep_all_objects, working_directory
from wheelguard.support.signals import STOP_SIGNALS

if TYPE_CHECKING:
    from subprocess import Popen

# A start-up hook of this Python may print something first.
_READY = b"wheelguard worker ready\n"
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"


class WorkerDiedError(IncompleteError):
    """The process that had a task ended before it answered."""


class WorkerProcess:
    """Runs one call at a time. It ends when its pipe closes, so it never outlives its parent."""

    def __init__(self) -> None:
        with stop_signals_held():
            self.process, self._calls, self._answers = _fork() if _can_fork() else _spawn()
        self._is_ready = False

    def exchange(self, call: bytes) -> bytes:
        """Sends a call from `pack_call`, and gives the pickled result and error. Raises WorkerDiedError."""
        try:
            self._is_ready = self._is_ready or any(line.endswith(_READY) for line in self._answers)
            _send(call, self._calls)
            answer: bytes = pickle.load(self._answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            cause, advice = "perhaps for lack of memory", "Run again, with a lower --jobs."
            if not self._is_ready:
                cause, advice = "or could not start", "Check that sys.executable is a Python with wheelguard."
            raise WorkerDiedError(f"A worker process was killed, {cause}.", advice) from None
        return answer

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self._calls, self._answers):
            with contextlib.suppress(OSError):
                pipe.close()


def pack_call(function: Callable[[], object]) -> bytes:
    """A worker outlives a run, so each call brings its caller's working directory and environment."""
    return pickle.dumps((working_directory(), dict(os.environ), function))


def _send(message: bytes, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _can_fork() -> bool:
    """Forking saves a worker its imports, but is safe only while no other thread can hold a lock."""
    with contextlib.suppress(OSError):
        return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    return False


def _fork() -> tuple["Fork | Popen[bytes]", IO[bytes], IO[bytes]]:
    (their_calls, our_calls), (our_answers, their_answers) = os.pipe(), os.pipe()
    if pid := os.fork():
        os.close(their_calls)
        os.close(their_answers)
        return Fork(pid), open(our_calls, "wb"), open(our_answers, "rb")
    try:
        keep_all_objects()
        # The parent's sockets, pipes and locks must close when the parent closes them. Objects here still
        # hold their numbers, so those stay taken.
        nothing = os.open(os.devnull, os.O_RDWR)
        # If the caller has no stderr, the parent's end of a pipe may have taken its number.
        kept = {2, their_calls, their_answers} - {our_calls, our_answers}
        for number in {*map(int, os.listdir("/proc/self/fd"))} - kept:
            os.dup2(nothing, number)
        for number in signal.valid_signals():
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        _serve(their_calls, their_answers)
    finally:
        os._exit(1)


def _spawn() -> tuple["Fork | Popen[bytes]", IO[bytes], IO[bytes]]:
    import subprocess

    if not sys.executable or getattr(sys, "frozen", False):
        raise IncompleteError("There is no Python to start workers with.", "Point sys.executable at one.")
    flags = {
        "-P": True,
        "-E": sys.flags.ignore_environment,
        "-s": sys.flags.no_user_site,
        "-S": sys.flags.no_site,
        "-Xutf8": sys.flags.utf8_mode,
        "-B": sys.dont_write_bytecode,
    }
    paths = [os.path.abspath(each) for each in sys.path if os.path.isabs(each) or working_directory()]
    command = [sys.executable, *filter(flags.get, flags), "-c", _START, *paths]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin is not None
    assert process.stdout is not None
    return process, process.stdin, process.stdout


def main() -> NoReturn:
    """A spawned worker's whole life. Its pipes move aside, so that nothing can print into them."""
    calls, answers = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    _serve(calls, answers)


def _serve(calls: int, answers: int) -> NoReturn:
    # Ctrl-C reaches every process of the group. The parent alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    claim_process()
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            with open(calls, "rb") as pipe:
                while True:
                    waiting.put(pickle.load(pipe))
        finally:
            os._exit(0)

    threading.Thread(target=listen, name=LISTENER, daemon=True).start()
    with contextlib.suppress(OSError), open(answers, "wb") as pipe:
        pipe.write(_READY)
        pipe.flush()
        while True:
            _send(_answer(waiting.get()), pipe)
    os._exit(1)


def _answer(call: bytes) -> bytes:
    try:
        folder, variables, function = pickle.loads(call)
        if folder:
            with contextlib.suppress(PermissionError):
                os.chdir(folder)
        if variables != os.environ:
            os.environ.clear()
            os.environ.update(variables)
        return pickle.dumps((function(), None))
    except Exception as error:
        return pickle.dumps((None, error))
