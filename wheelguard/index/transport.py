"""HTTP requests with proxies, certificates, credentials, redirects, time-outs and retries."""

import contextlib
import email.utils
import functools
import hashlib
import os
import ssl
import string
import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from http.cookiejar import CookieJar
from time import monotonic, sleep, time
from typing import Any, TypeVar
from urllib.parse import quote, urljoin, urlsplit, urlunsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.cookies import extract_cookies_to_jar, get_cookie_header

from wheelguard.errors import UsageError
from wheelguard.index.address import Origin, origin, public, without_login
from wheelguard.index.failures import PassingError, UnavailableError, status_error, too_large
from wheelguard.index.logins import Logins
from wheelguard.index.settings import DEFAULT_RETRIES, Connection
from wheelguard.index.source_access import Access, server_of
from wheelguard.support.stamps import stamp_of
from wheelguard.support.wording import counted
from wheelguard.version import __version__

Result = TypeVar("Result")

_REDIRECTS = (301, 302, 303, 307, 308)
_REFUSALS = (401, 403)
_MOST_REDIRECTS = 30
_CHUNK = 1 << 18
# Fewer bytes a second than this, for as long as the time-out, is a stall.
_SLOWEST = 1024
_NETWORK_ERRORS = (OSError, urllib3.exceptions.HTTPError)
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 8.0
_PATIENCE = 30.0
# After so many requests in a row were given up, a service is left alone for a while.
_GIVEN_UP = 3
_REST = 60.0
# Where Linux systems keep their authorities, for a Python that was built to look elsewhere.
_SYSTEM_BUNDLES = (
    "/etc/ssl/cert.pem",
    "/etc/pki/tls/cert.pem",
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/ssl/ca-bundle.pem",
)


def _tls_context(connection: Connection, own: Access | None) -> ssl.SSLContext:
    """`own` is the index on this server that has certificates of its own, if there is one."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authorities = [connection.cert, own.cert if own else None]
    if not connection.trusts_only_cert:
        context.load_default_certs()
        authorities.append(requests.utils.DEFAULT_CA_BUNDLE_PATH)
        defaults = ssl.get_default_verify_paths()
        if not (defaults.cafile or defaults.capath):
            authorities.append(next(filter(os.path.isfile, _SYSTEM_BUNDLES), None))
    client, key = (
        (own.client_cert, own.client_key) if own and own.client_cert else (connection.client_cert, None)
    )
    try:
        for path in map(os.path.expanduser, filter(None, authorities)):
            is_folder = os.path.isdir(path)
            context.load_verify_locations(None if is_folder else path, path if is_folder else None)
        if client:
            path = os.path.expanduser(client)
            context.load_cert_chain(path, key, password="")
    except OSError as error:
        raise UsageError(
            f"Cannot load the certificates in {path}: {error.strerror}.", "Name an unencrypted PEM file."
        ) from None
    return context


def _with_certificates(connection: Connection) -> dict[Origin | None, Access]:
    return {
        server_of(each.url): each for each in reversed(connection.indexes) if each.cert or each.client_cert
    }


def _certificates(connection: Connection) -> list[object]:
    """A value that changes when other certificate files are named, or when one is replaced."""
    own = _with_certificates(connection)
    paths = [path for each in own.values() for path in (each.cert, each.client_cert, each.client_key)]
    state: list[object] = [connection.trusts_only_cert, *own]
    for path in (connection.cert, connection.client_cert, *paths):
        state.append(path)
        with contextlib.suppress(OSError):
            state.append(stamp_of(os.stat(os.path.expanduser(path or ""))))
    return state


class ConnectionPools(HTTPAdapter):
    """Open connections that share TLS contexts: requests would parse the CA bundle again for each."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(pool_maxsize=32)
        self._certificates = _certificates(connection)
        self._context = functools.cache(functools.partial(_tls_context, connection))
        self._own = _with_certificates(connection)
        self._loading = threading.Lock()

    def suit(self, connection: Connection) -> bool:
        """Whether those settings trust and present the same certificates as these connections do."""
        return _certificates(connection) == self._certificates

    def close(self) -> None:
        """Closes the sockets now. urllib3 would leave them to the garbage collector."""
        for manager in (self.poolmanager, *self.proxy_manager.values()):
            for pool in filter(None, map(manager.pools.get, manager.pools.keys())):
                pool.close()
        super().close()

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if host["scheme"] == "https":
            with self._loading:
                return host, {**pool, "ssl_context": self._context(self._own.get(origin(request.url)))}
        return host, pool

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The shared context requires and holds the certificates already."""


def _explain(error: BaseException, place: str, timeout: float) -> UnavailableError:
    """Words the innermost cause alone: the outer messages repeat the URL with its query."""
    chain = [error]
    while inner := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(inner)
    root = chain[-1]
    if isinstance(root, ssl.SSLCertVerificationError):
        return UnavailableError(
            f"The TLS certificate of {place} is not trusted: {root.verify_message}.",
            "Name your certificate authority's bundle with --cert.",
        )
    if isinstance(error, (requests.exceptions.InvalidURL, requests.exceptions.InvalidSchema)):
        return UnavailableError(f"The URL or the proxy for {place} is not usable.", "Check both.")
    if any(isinstance(each, TimeoutError) for each in chain):
        return PassingError(
            f"{place} stalled: it timed out after {timeout:g} s.", "Try again later, or raise --timeout."
        )
    if isinstance(error, urllib3.exceptions.ProtocolError):
        return PassingError(f"The download of {place} was cut short.")
    through = " through the proxy" if isinstance(error, requests.exceptions.ProxyError) else ""
    reason = (root.strerror or str(root)) if isinstance(root, OSError) else type(root).__name__
    return PassingError(f"Cannot reach {place}{through}: {reason}.")


def _stamp(response: requests.Response) -> str | None:
    """A digest of the headers that change with the file. None if they might not."""
    tag, modified, now, length = (
        response.headers.get(name, "") for name in ("ETag", "Last-Modified", "Date", "Content-Length")
    )
    # A file that was written in this very second could be written again with the same date.
    if not (tag.startswith('"') or (modified and now and modified != now)):
        return None
    return hashlib.sha256(f"{tag}\n{modified}\n{length}".encode()).hexdigest()


class Reply:
    """A successful answer whose body is still to be read."""

    def __init__(self, response: requests.Response, url: str, timeout: float, *, decode: bool) -> None:
        self.url = url
        self.content_type = response.headers.get("Content-Type", "")
        self.stamp = _stamp(response)
        self.length: int | None = response.raw.length_remaining
        # Without a length or chunks, a connection that broke looks like the end of the body.
        self.delimited = self.length is not None or bool(response.raw.chunked)
        self._read = functools.partial(response.raw.read1, _CHUNK, decode_content=decode)
        self._timeout = timeout

    def read(self, limit: int) -> bytes:
        """The whole of a page or a document. Raises UnavailableError past `limit` bytes."""
        return b"".join(self.chunks(limit, "index-reply-size"))

    def chunks(self, limit: int, setting: str) -> Iterator[bytes]:
        """The body as it arrives. Past `limit` bytes, an UnavailableError names the policy's `setting`."""
        if (self.length or 0) > limit:
            raise too_large(public(self.url), limit, setting)
        since, received, size = monotonic(), 0, 0
        try:
            while chunk := self._read():
                received += len(chunk)
                if received >= _SLOWEST * self._timeout:
                    since, received = monotonic(), 0
                elif monotonic() - since > self._timeout:
                    raise TimeoutError
                if (size := size + len(chunk)) > limit:
                    raise too_large(public(self.url), limit, setting)
                yield chunk
        except _NETWORK_ERRORS as error:
            raise _explain(error, public(self.url), self._timeout) from None


class Transport:
    """Sends one run's requests, with its logins, proxies and count of failures. Thread-safe."""

    def __init__(self, connection: Connection, pools: ConnectionPools) -> None:
        self._connection = connection
        self._pools = pools
        self._logins = Logins(connection)
        # Cookies know no scheme or port, and one may stand for a login.
        self._cookies: dict[tuple[str, int], CookieJar] = {}
        self._retries = _Retries(connection.retries, connection.timeout)
        self._proxies: dict[Origin, dict[str, str]] = {}

    def get(self, url: str, read: Callable[[Reply], Result], accept: str | None = None) -> Result:
        """Calls `read` on the answer, anew for each attempt. With no `accept` the bytes come as stored."""

        def attempt() -> Result:
            response, final_url = self._follow("GET", url, accept)
            with response:
                if response.status_code != 200:
                    error = status_error(public(final_url), response.status_code, self._logins.hint)
                    if isinstance(error, PassingError):
                        error.retry_after = _seconds_to_wait(response.headers.get("Retry-After"))
                    raise error
                return read(Reply(response, final_url, self._connection.timeout, decode=bool(accept)))

        # A server's pages, files and provenance fail apart from each other.
        return self._retries.run((origin(url), accept), attempt)

    def stamp(self, url: str) -> str | None:
        """What `Reply.stamp` would be, with no download. None where the server will not say."""

        def attempt() -> str | None:
            response, _ = self._follow("HEAD", url, None)
            with response:
                return _stamp(response) if response.status_code == 200 else None

        return self._retries.run((origin(url), None), attempt)

    def _follow(self, method: str, url: str, accept: str | None) -> tuple[requests.Response, str]:
        start = public(url)
        if accept is None:
            # As pip does: some file stores read a raw plus as a space.
            parts = urlsplit(url)
            url = urlunsplit(parts._replace(path=parts.path.replace("+", "%2B")))
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._log_in(method, url, accept)
            if response.status_code not in _REDIRECTS or "Location" not in response.headers:
                return response, url
            response.close()
            was_secure = urlsplit(url).scheme == "https"
            try:
                url = urljoin(url, quote(response.headers["Location"], string.punctuation, "latin-1"))
                refused = origin(url)[0] != "https" and was_secure
            except ValueError:
                refused = True
            if refused:
                raise UnavailableError(
                    f"{start} redirects to an insecure or invalid URL.", "Tell the index's operator."
                )
        raise UnavailableError(f"{start} redirects in a loop.", "Check the index's URL.")

    def _log_in(self, method: str, url: str, accept: str | None) -> requests.Response:
        """The first answer that is no refusal, or else the last one."""
        for authorization in self._logins.authorizations(url):
            response = self._send(method, url, accept, authorization)
            if response.status_code not in _REFUSALS:
                if authorization and response.ok:
                    self._logins.remember(url, authorization)
                break
            response.close()
        return response

    def _send(
        self, method: str, url: str, accept: str | None, authorization: str | None
    ) -> requests.Response:
        headers = {
            "User-Agent": f"wheelguard/{__version__}",
            "Accept": accept or "*/*",
            "Accept-Encoding": "gzip" if accept else "identity",
        }
        if authorization:
            headers["Authorization"] = authorization
        timeout = self._connection.timeout
        scheme, _, port = origin(url)
        cookies = self._cookies.setdefault((scheme, port), CookieJar())
        answer: Future[requests.Response] = Future()

        def send() -> None:
            try:
                request = requests.Request(method, without_login(url), headers).prepare()
                if cookie := get_cookie_header(cookies, request):
                    request.headers["Cookie"] = cookie
                response = self._pools.send(request, True, timeout, proxies=self._proxy_for(url))
                extract_cookies_to_jar(cookies, request, response.raw)
                answer.set_result(response)
            except Exception as error:
                answer.set_exception(error)

        # A socket's time-out covers neither a name lookup nor headers that arrive byte by byte.
        sender = threading.Thread(target=send, daemon=True)
        sender.start()
        sender.join(timeout)
        try:
            return answer.result(0)
        except _NETWORK_ERRORS as error:
            raise _explain(error, public(url), timeout) from None

    def _proxy_for(self, url: str) -> dict[str, str]:
        server, named = origin(url), self._connection.proxy
        if server not in self._proxies:
            found = {"all": named} if named else requests.utils.get_environ_proxies(without_login(url))
            # requests would take the user of `user:password@host:port` for a scheme.
            self._proxies[server] = {key: to if "://" in to else f"http://{to}" for key, to in found.items()}
        return self._proxies[server]


def _seconds_to_wait(retry_after: str | None) -> float:
    """Reads a Retry-After header, which holds seconds or a date."""
    text = (retry_after or "").strip()
    if text.isascii() and text.isdigit():
        return float(text)
    try:
        return max(0.0, email.utils.parsedate_to_datetime(text).timestamp() - time())
    except (ValueError, OverflowError):
        return 0.0


class _Retries:
    """Tries again after a passing failure, within a bounded time."""

    def __init__(self, retries: int, timeout: float) -> None:
        self._retries = retries
        self._timeout = timeout
        self._patience = max(_PATIENCE, 2 * timeout) * max(1, retries / DEFAULT_RETRIES)
        self._given_up: dict[Hashable, list[tuple[float, PassingError]]] = {}

    def run(self, service: Hashable, attempt: Callable[[], Result]) -> Result:
        """Requests with one `service` are taken to fail together."""
        wasted = 0.0
        attempts = 0
        while True:
            self._refuse_if_down(service)
            started = monotonic()
            try:
                result = attempt()
            except PassingError as error:
                pause = max(error.retry_after, min(_FIRST_PAUSE * 2 ** min(attempts, 10), _LONGEST_PAUSE))
                attempts += 1
                # A long download that broke off was not time spent waiting.
                wasted += min(monotonic() - started, self._timeout) + pause
                if attempts > self._retries or wasted > self._patience:
                    self._given_up.setdefault(service, []).append((monotonic(), error))
                    asked = f" It asked for a wait of {error.retry_after:.0f} s." if error.retry_after else ""
                    cause = f"{error.cause}{asked} Gave up after {counted(attempts, 'attempt')}."
                    raise UnavailableError(cause, error.advice, error.status) from None
                sleep(pause)
            else:
                self._given_up.pop(service, None)
                return result

    def _refuse_if_down(self, service: Hashable) -> None:
        """Keeps the time that a dead index costs from growing with the number of packages."""
        failures = self._given_up.get(service, [])
        if len(failures) >= _GIVEN_UP and monotonic() - failures[-1][0] < _REST:
            first = failures[0][1]
            raise UnavailableError(f"The index keeps failing: {first.cause}", first.advice, first.status)
