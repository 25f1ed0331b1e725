"""Runs the command on this terminal, and passes signals on to it."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence

from wheelguard.errors import UsageError
from wheelguard.support.process import is_claimed
from wheelguard.support.signals import raise_if_stopped

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_FROM_KEYS = ("SIGINT", "SIGQUIT")
_SECONDS_TO_END = 5


def _is_in_foreground() -> bool:
    if os.name == "nt":
        return True
    with contextlib.suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


class _Relay:
    """Keeps the signals that come before the command has started, and then sends each on."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []

    def handle(self, number: int, _: object) -> None:
        if self._child is None:
            self._early.append(number)
        # The terminal has sent its Ctrl-C to the command too, and a second one would cut its clean-up short.
        elif not (signal.Signals(number).name in _FROM_KEYS and _is_in_foreground()):
            self._child.send_signal(number)

    def attach(self, child: "subprocess.Popen[bytes]") -> None:
        self._child = child
        for number in self._early:
            child.send_signal(number)


@contextlib.contextmanager
def _relaying() -> Iterator[_Relay]:
    """A library call leaves its caller's handlers alone."""
    relay = _Relay()
    with contextlib.ExitStack() as handlers:
        if is_claimed() and threading.current_thread() is threading.main_thread():
            for number in (each for each in signal.Signals if each.name in _NAMES):
                # What nohup ignores, the command goes on ignoring.
                if signal.getsignal(number) != signal.SIG_IGN:
                    handlers.callback(signal.signal, number, signal.signal(number, relay.handle))
        yield relay


def run_child(command: Sequence[str], environment: Mapping[str, str], stdout: int | None) -> int:
    """The command's exit code. As in a shell, it is 128 and the number of a signal that ended it."""
    raise_if_stopped()
    with _relaying() as relay:
        try:
            # Descriptors that we were given stay open, as for `-r <(...)`. Our own are not inheritable.
            child = subprocess.Popen(command, env=environment, stdout=stdout, close_fds=False)
        except OSError as error:
            raise UsageError(f"Cannot run {command[0]}: {error.strerror}.", "Check the command.") from None
        try:
            relay.attach(child)
            code = child.wait()
        except BaseException:
            child.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_SECONDS_TO_END)
            child.kill()
            child.wait()
            raise
    return 128 - code if code < 0 else code
