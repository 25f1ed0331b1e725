"""An HTTP proxy on loopback that reads the command's requests, also those over TLS, and has them answered."""

import base64
import contextlib
import hmac
import http.client
import os
import socket
import socketserver
import ssl
import threading
from collections.abc import Iterable, Iterator, Mapping
from email.message import Message
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple, Protocol
from urllib.parse import unquote, urlsplit, urlunsplit

from wheelguard.index.address import origin
from wheelguard.launch.authority import Authority

_CONNECT_SECONDS = 30
_PIECE = 1 << 16


class Answer(NamedTuple):
    # As in "200 OK". pip and Poetry show their user no more than this.
    status: str
    headers: list[tuple[str, str]]
    body: Iterable[bytes] = ()


class Routes(Protocol):
    def lets_through(self, host: str, port: int) -> bool:
        """Whether the command may talk to that server unseen."""

    def answer(self, method: str, url: str, headers: Message) -> contextlib.AbstractContextManager[Answer]:
        """The answer to any other request. It states its length."""

    def distrusted(self, host: str) -> None:
        """A client would not take the gate for that host."""


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _connect(url: str, onward: Mapping[str, str]) -> socket.socket:
    """A connection to the URL's server, through the user's own proxy if one is set for it."""
    from requests.utils import prepend_scheme_if_needed, select_proxy, should_bypass_proxies

    _, host, port = origin(url)
    proxy = None if should_bypass_proxies(url, None) else select_proxy(url, dict(onward))
    if not proxy:
        return socket.create_connection((host, port), _CONNECT_SECONDS)
    parts = urlsplit(prepend_scheme_if_needed(proxy, "http"))
    login = _basic(unquote(parts.username or ""), unquote(parts.password or ""))
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.hostname or "", parts.port, timeout=_CONNECT_SECONDS)
    connection.set_tunnel(host, port, {"Proxy-Authorization": login} if parts.username else {})
    connection.connect()
    opened: socket.socket = connection.sock
    return opened


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "_Server"
    # Inside a tunnel, the server that the client believes it is talking to.
    _site = ""

    def log_message(self, *_: object) -> None:
        """The terminal is the command's."""

    def _send(self, answer: Answer) -> None:
        lines = [f"HTTP/1.1 {answer.status}", *(f"{name}: {value}" for name, value in answer.headers), "", ""]
        self.wfile.write("\r\n".join(lines).encode("latin-1", "replace"))
        if self.command != "HEAD":
            for piece in answer.body:
                self.wfile.write(piece)

    def _end(self, status: str, *headers: tuple[str, str]) -> None:
        self.close_connection = True
        self._send(Answer(status, [*headers, ("Content-Length", "0"), ("Connection", "close")]))

    def _admits(self) -> bool:
        """Other users of this machine must not borrow the logins that the gate has."""
        given = self.headers.get("Proxy-Authorization", "").encode(errors="replace")
        if self._site or hmac.compare_digest(given, self.server.login.encode()):
            return True
        self._end("407 Proxy Authentication Required", ("Proxy-Authenticate", 'Basic realm="wheelguard"'))
        return False

    def _server_of(self, url: str) -> tuple[str, int] | None:
        try:
            return origin(url)[1:] if self._admits() else None
        except ValueError:
            self._end("400 Not a request for an HTTP proxy")
            return None

    def do_CONNECT(self) -> None:
        url = f"https://{self.path}"
        if self._site:
            return self._end("400 A tunnel is open already")
        if not (server := self._server_of(url)):
            return None
        if self.server.routes.lets_through(*server):
            return self._pass(url, b"", b"HTTP/1.1 200 OK\r\n\r\n")
        context = self.server.authority.context_for(server[0])
        self._send(Answer("200 OK", []))
        try:
            # Wrapping takes a socket's descriptor away, and the server still has to close its own.
            self.request = context.wrap_socket(self.connection.dup(), server_side=True)
        except ssl.SSLError as error:
            if not isinstance(error, ssl.SSLEOFError):
                self.server.routes.distrusted(server[0])
            raise
        self._site = url.removesuffix(":443")
        self.finish()
        with self.request:
            self.setup()
            self.handle()
            self.finish()
        return None

    def _serve(self) -> None:
        url = self._site + self.path if self.path.startswith("/") else self.path
        if not (server := self._server_of(url)):
            return
        if not self._site and url.startswith("http:") and self.server.routes.lets_through(*server):
            own = ("proxy-authorization", "proxy-connection", "connection")
            target = urlunsplit(urlsplit(url)._replace(scheme="", netloc="")) or "/"
            lines = [f"{self.command} {target} {self.request_version}", "Connection: close"]
            lines += (f"{name}: {value}" for name, value in self.headers.items() if name.lower() not in own)
            self._pass(url, "\r\n".join([*lines, "", ""]).encode("latin-1"), b"")
            return
        # A body is never read, and must not be taken for the next request.
        self.close_connection |= self.command not in ("GET", "HEAD")
        with self.server.routes.answer(self.command, url, self.headers) as answer:
            self._send(answer)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _serve  # noqa: N815

    def _pass(self, url: str, to_server: bytes, to_client: bytes) -> None:
        """Joins the client to the server, after a first word to each."""
        self.close_connection = True
        try:
            far = _connect(url, self.server.onward)
        except (OSError, ValueError, http.client.HTTPException):
            return self._end("502 wheelguard could not reach this host")

        def upload() -> None:
            with contextlib.suppress(OSError, ValueError):
                far.sendall(to_server)
                while piece := self.rfile.read1(_PIECE):
                    far.sendall(piece)
                far.shutdown(socket.SHUT_WR)

        with far, self.server.watching(far):
            far.settimeout(None)
            self.wfile.write(to_client)
            threading.Thread(target=upload, daemon=True).start()
            try:
                while piece := far.recv(_PIECE):
                    self.wfile.write(piece)
            finally:
                self.connection.shutdown(socket.SHUT_RDWR)
        return None


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, routes: Routes, authority: Authority, onward: Mapping[str, str]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes, self.authority, self.onward = routes, authority, onward
        password = os.urandom(16).hex()
        self.login = _basic("wheelguard", password)
        self.url = f"http://wheelguard:{password}@127.0.0.1:{self.server_address[1]}"
        self._open: set[socket.socket] = set()

    @contextlib.contextmanager
    def watching(self, connection: socket.socket) -> Iterator[None]:
        self._open.add(connection)
        try:
            yield
        finally:
            self._open.discard(connection)

    def finish_request(self, request: object, client_address: tuple[str, int]) -> None:
        assert isinstance(request, socket.socket)
        with self.watching(request), contextlib.suppress(OSError, ValueError):
            super().finish_request(request, client_address)

    def server_close(self) -> None:
        """Also hangs up on whatever the command has left running."""
        super().server_close()
        for connection in self._open.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def proxying(routes: Routes, authority: Authority, onward: Mapping[str, str]) -> Iterator[str]:
    """The proxy's URL, with its password. `onward` gives the user's own proxy for each scheme."""
    with _Server(routes, authority, onward) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), name="proxy", daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()
