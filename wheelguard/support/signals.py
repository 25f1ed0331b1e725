"""Turns SIGINT, SIGTERM and SIGHUP into an exception that is never lost and never cuts a clean-up short.

Only the command line sets the handlers. In a library call nothing is received, so the rest does nothing.
"""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator

STOP_SIGNALS = tuple(each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP"))
_REMINDER_SECONDS = 0.05

_received: int | None = None
_holds = 0
_is_over = False


class Stopped(BaseException):
    """A signal asked for the end. It is no KeyboardInterrupt, which click would turn into exit 1."""


@contextlib.contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Signals raise Stopped in the block. After it they are only noted, since the process is about to end."""
    global _is_over
    report = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if lost.exc_type is Stopped else report(lost)
    try:
        for number in STOP_SIGNALS:
            # nohup asks for a hang-up to be ignored.
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, _on_signal)
        yield
    finally:
        _is_over = True
        if _received and hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_REAL, 0)


def received_signal() -> int | None:
    """The number of the first signal that asked for the end."""
    return _received


def forget_signal() -> None:
    """For a command whose normal end is a signal."""
    global _received
    _received = None
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_REAL, 0)


def _on_signal(number: int, _: object) -> None:
    global _received
    if _received is None:
        _received = number
        # Python drops an exception that is raised in a `__del__` or a callback, so a timer raises it again.
        if not _is_over and hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, _on_signal)
            signal.setitimer(signal.ITIMER_REAL, _REMINDER_SECONDS, _REMINDER_SECONDS)
    raise_if_stopped()


def raise_if_stopped() -> None:
    """Raises Stopped if a signal has come, unless its clean-up is under way. Call it before a write."""
    if not _received or _holds or _is_over or threading.current_thread() is not threading.main_thread():
        return
    error = sys.exception()
    while error and not isinstance(error, Stopped):
        error = error.__context__
    if error is None:
        raise Stopped


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that comes during the block takes effect when it ends."""
    global _holds
    step = threading.current_thread() is threading.main_thread()
    _holds += step
    try:
        yield
    finally:
        _holds -= step
        raise_if_stopped()
