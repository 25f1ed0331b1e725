"""Which credentials go to which server."""

import base64
import functools
import itertools
import netrc
import os
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes, urlsplit

from wheelguard.index.address import is_local, origin


def _basic(user: bytes, password: bytes) -> str:
    return "Basic " + base64.b64encode(user + b":" + password).decode("ascii")


def _written_in(url: str) -> str | None:
    parts = urlsplit(url)
    if parts.username is None:
        return None
    return _basic(unquote_to_bytes(parts.username), unquote_to_bytes(parts.password or ""))


class Logins:
    """Credentials belong to one scheme, host and port, so no link or redirect can take them elsewhere."""

    def __init__(self, index_urls: Iterable[str]) -> None:
        self._indexes = [(origin(url), url) for url in index_urls if not is_local(url)]
        # What to add to the message if a server then asks for credentials.
        self.hint = ""

    def authorization(self, url: str) -> str | None:
        """The header for a request: from the URL itself, an index on the same server, or netrc."""
        server = origin(url)
        folders = urlsplit(url).path.split("/")
        on_server = [index for place, index in self._indexes if place == server]

        def shared_path(index: str) -> int:
            pairs = zip(urlsplit(index).path.split("/"), folders, strict=False)
            return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))

        for candidate in (url, *sorted(on_server, key=shared_path, reverse=True)):
            if header := _written_in(candidate):
                return header
        # netrc's `default` entry is for the user's indexes, not for any host that they point to.
        entry = self._netrc.get(server[1]) or (self._netrc.get("default") if on_server else None)
        return _basic((entry[0] or entry[1]).encode(), entry[2].encode()) if entry else None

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
