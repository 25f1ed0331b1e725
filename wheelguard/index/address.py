"""URLs and paths of indexes and files, and the part of them that may be shown."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes, urlsplit, urlunsplit

from wheelguard.errors import UsageError

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|file:", re.I)
_DEFAULT_PORTS = {"http": 80, "https": 443}

Origin = tuple[str, str, int]


def is_local(url: str) -> bool:
    return url[:5].lower() == "file:"


def local_path(url: str) -> str:
    """The path that a `file:` URL names."""
    parts = urlsplit(url)
    share = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc}"
    if os.name == "nt":
        from urllib.request import url2pathname

        return url2pathname(share + parts.path)
    # A name is bytes, which need not be UTF-8.
    return os.fsdecode(unquote_to_bytes(os.fsencode(share + parts.path)))


def origin(url: str) -> Origin:
    """The scheme, host and port. Raises ValueError unless it is a well-formed HTTP URL."""
    parts = urlsplit(url)
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname:
        raise ValueError("not an HTTP URL")
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme]


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return urlunsplit(parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment=""))


def public(url: str) -> str:
    """What a message or the cache may hold: no user, password or query."""
    return local_path(url) if is_local(url) else without_login(url).partition("?")[0]


def child(url: str, name: str) -> str:
    """The page with that name below an index."""
    parts = urlsplit(url)
    return urlunsplit(parts._replace(path=f"{parts.path.rstrip('/')}/{quote(name, safe='')}/"))


def as_url(location: str, named_by: str, base: str = ".") -> str:
    """A URL or a path that a user wrote, as a URL. A relative path starts at `base`."""
    if not _SCHEME.match(location):
        path = os.path.abspath(os.path.join(base, os.path.expanduser(location)))
        if "@" not in location or os.path.exists(path):
            return Path(path).as_uri()
    try:
        if is_local(location):
            return Path(os.path.abspath(os.path.join(base, local_path(location)))).as_uri()
        origin(location)
    except ValueError:
        # A URL that cannot be parsed cannot be masked with certainty, so it is not repeated.
        raise UsageError(
            f"A location in {named_by} is neither a valid http, https or file URL nor an existing path.",
            "Percent-encode any /, #, ? or [ in a password.",
        ) from None
    return location
