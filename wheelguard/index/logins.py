"""Which credentials a request may carry: its URL's, those of the user's settings, netrc's or a keyring's."""

import base64
import functools
import itertools
import netrc
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from wheelguard.index.address import origin, public
from wheelguard.index.settings import Connection
from wheelguard.index.source_access import Access, server_of
from wheelguard.support.grouping import grouped

# A keyring may wait for its owner to unlock it.
_KEYRING_SECONDS = 60


def _basic(user: str | None, password: str | None) -> str:
    login = f"{user or ''}:{password or ''}".encode(errors="surrogateescape")
    return "Basic " + base64.b64encode(login).decode("ascii")


def _login_of(access: Access) -> tuple[str | None, str | None]:
    if access.user or access.password:
        return access.user, access.password
    parts = urlsplit(access.url)
    user, password = (
        each and unquote(each, errors="surrogateescape") for each in (parts.username, parts.password)
    )
    return user, password


def _shared_folders(one: str, other: str) -> int:
    pairs = zip(urlsplit(one).path.split("/"), urlsplit(other).path.split("/"), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


class Logins:
    """Credentials belong to one scheme, host and port, so no link or redirect can take them elsewhere."""

    def __init__(self, connection: Connection) -> None:
        self._indexes = grouped((server_of(each.url), each) for each in connection.indexes)
        self._keyring = shutil.which("keyring") if connection.uses_keyring else None
        self._from_keyring: dict[tuple[str, str | None], str | None] = {}
        self._asking = threading.Lock()
        self._accepted: dict[tuple[object, ...], str] = {}
        # What to add to the message if a server then asks for credentials.
        self.hint = ""

    def authorizations(self, url: str) -> Iterator[str | None]:
        """Each Authorization header to try, the likeliest first, until the server accepts one."""
        nearest = self._nearest(url)
        tried: set[str | None] = set()
        accepted = self._accepted.get(self._realm(url))
        for header in itertools.chain([accepted] if accepted else [], self._candidates(url, nearest)):
            if header not in tried:
                tried.add(header)
                yield header

    def remember(self, url: str, header: str) -> None:
        """Spares later requests to that index the logins that were refused before this one."""
        self._accepted[self._realm(url)] = header

    def _nearest(self, url: str) -> list[Access]:
        on_server = self._indexes.get(origin(url), ())
        return sorted(on_server, key=lambda index: _shared_folders(index.url, url), reverse=True)

    def _realm(self, url: str) -> tuple[object, ...]:
        return origin(url), _login_of(Access(url=url)), *self._nearest(url)[:1]

    def _candidates(self, url: str, nearest: list[Access]) -> Iterator[str | None]:
        written = (Access(url=url), *nearest)
        for index in written:
            user, password = _login_of(index)
            if index.bearer_token and index.bearer_token.isascii() and index.bearer_token.isprintable():
                yield f"Bearer {index.bearer_token}"
            elif user and not password:
                # With no password anywhere, the name is itself a token.
                yield next(self._in_keyring(url, nearest, user), _basic(user, None))
            elif password:
                yield _basic(user, password)
        # netrc's `default` entry is for the user's indexes, not for any host that they point to.
        entry = self._netrc.get(origin(url)[1]) or (self._netrc.get("default") if nearest else None)
        if entry and not self._is_downgrade(url):
            yield _basic(entry[0] or entry[1], entry[2])
        elif not any(index.bearer_token or any(_login_of(index)) for index in written):
            if any(index.always_logs_in for index in nearest):
                yield from self._in_keyring(url, nearest, None)
            yield None
        yield from self._in_keyring(url, nearest, None)

    def _is_downgrade(self, url: str) -> bool:
        """Whether it is the plain HTTP twin of an HTTPS index. A login filed by host is not meant for it."""
        scheme, host, port = origin(url)
        return (scheme, port) == ("http", 80) and ("https", host, 443) in self._indexes

    def _in_keyring(self, url: str, nearest: list[Access], user: str | None) -> Iterator[str]:
        if self._keyring is None:
            return
        services = [index.keyring_entry for index in nearest if index.keyring_entry]
        # uv files a password under the index's URL as it is written, and pip ends that with a slash.
        for address in (public(index.url).rstrip("/") for index in nearest):
            services += [address, f"{address}/"]
        if not self._is_downgrade(url):
            services.append(urlsplit(public(url)).netloc)
        for service in services:
            with self._asking:
                if (service, user) not in self._from_keyring:
                    self._from_keyring[service, user] = self._ask_keyring(service, user)
            if header := self._from_keyring[service, user]:
                yield header

    def _ask_keyring(self, service: str, user: str | None) -> str | None:
        # A lock can choose these words, and must not turn them into options.
        if self._keyring is None or service.startswith("-") or (user or "").startswith("-"):
            return None
        try:
            done = subprocess.run(
                [self._keyring, "get", service, *([user] if user else ["--mode", "creds"])],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                timeout=_KEYRING_SECONDS,
            )
        except ValueError:
            return None
        except (OSError, subprocess.TimeoutExpired):
            self.hint, self._keyring = f"{self._keyring} did not start, or did not answer in time.", None
            return None
        lines = [line.decode(errors="surrogateescape") for line in done.stdout.splitlines()]
        login = [user, *lines] if user else lines
        return _basic(login[0], login[1]) if done.returncode == 0 and len(login) > 1 else None

    @functools.cached_property
    def _netrc(self) -> dict[str, tuple[str, str, str]]:
        names = [os.environ["NETRC"]] if os.environ.get("NETRC") else ["~/.netrc", "~/_netrc"]
        for path in filter(os.path.isfile, map(os.path.expanduser, names)):
            try:
                return {host.lower(): entry for host, entry in netrc.netrc(path).hosts.items()}
            except (netrc.NetrcParseError, OSError, ValueError):
                # Installers ignore it too. The parser's message is dropped: it may quote a password.
                self.hint = f"{path} was ignored, since it is not a valid netrc file in UTF-8."
        return {}
