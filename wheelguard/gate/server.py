"""Runs a WSGI application on waitress, on threads of its own."""

import contextlib
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from time import monotonic
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server

from wheelguard.errors import UsageError

_THREADS = 8
_MOST_CONNECTIONS = 2000
_GRACE_SECONDS = 10.0
_PIECE = 256 << 10


def _most_connections() -> int:
    """Each may have a file open too, and the engine needs descriptors of its own."""
    if sys.platform == "win32":
        return 400
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _MOST_CONNECTIONS if limit < 0 else max(32, min(_MOST_CONNECTIONS, (limit - 192) // 2))


class _Channel(HTTPChannel):
    """One connection, which sends a file at half of waitress's own cost."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # waitress reads megabytes at a time, and again whatever the socket did not take.
        self.sendbuf_len = _PIECE

    def handle_write(self) -> None:
        """Waits for a thread that is sending. waitress would spin, and keep the interpreter from it."""
        with self.outbuf_lock:
            super().handle_write()


class Server:
    """Listens from the moment that it is made. Raises UsageError if it cannot."""

    def __init__(self, host: str, port: int) -> None:
        if not host:
            raise UsageError("--host is empty.", "Give it a value, or leave it out.")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family, backlog=_MOST_CONNECTIONS)
        except (OSError, OverflowError, TypeError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0].rstrip(".")
            raise UsageError(
                f"Cannot listen on {host}, port {port}: {cause}.", "Choose another with --host or --port."
            ) from None
        self.address: str = self._socket.getsockname()[0]
        self.port: int = self._socket.getsockname()[1]
        self._channels: dict[int, Any] = {}
        self._waitress: Any = None
        self._loop = threading.Thread(target=self._serve, name="gate", daemon=True)
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._waiters = self._most_waiters = 0

    def start(self, application: WSGIApplication) -> None:
        # Unless the caller has set up logging, it would write lines of its own among ours.
        if not (logger := logging.getLogger("waitress")).handlers:
            logger.addHandler(logging.NullHandler())
        self._waitress = create_server(
            application,
            map=self._channels,
            sockets=[self._socket],
            threads=_THREADS,
            ident="wheelguard",
            backlog=_MOST_CONNECTIONS,
            connection_limit=_most_connections(),
            channel_timeout=60,
            cleanup_interval=10,
            max_request_header_size=32 << 10,
            max_request_body_size=4 << 10,
            # A page must not go by way of a temporary file: the disk may be full.
            outbuf_overflow=256 << 20,
        )
        self._waitress.channel_class = _Channel
        self._loop.start()

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Adds a thread for the one that idles, so that what is known never queues behind what is not.

        A connection has one request in hand at a time, which bounds them.
        """
        with self._lock:
            self._waiters += 1
            if self._waiters > self._most_waiters and not self._stopping.is_set():
                self._most_waiters = self._waiters
                self._waitress.task_dispatcher.set_thread_count(_THREADS + self._waiters)
        try:
            yield
        finally:
            with self._lock:
                self._waiters -= 1

    def stop(self) -> None:
        """Takes no more connections, and gives the answers that are on their way some time to arrive."""
        with self._lock:
            self._stopping.set()
        if self._loop.ident:
            self._waitress.pull_trigger()
            self._loop.join()
            self._waitress.trigger.close()
        self._socket.close()

    def _serve(self) -> None:
        server = self._waitress
        while not self._stopping.is_set():
            wasyncore.loop(1, True, self._channels, 1)
        wasyncore.dispatcher.close(server)
        end = monotonic() + _GRACE_SECONDS
        while monotonic() < end and any(
            each.requests or each.total_outbufs_len for each in server.active_channels.values()
        ):
            wasyncore.loop(0.02, True, self._channels, 1)
        server.task_dispatcher.shutdown(timeout=1)
        for channel in list(server.active_channels.values()):
            channel.handle_close()
