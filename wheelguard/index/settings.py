"""Which indexes to ask and how to reach them: the options, then the lock, then pip's and uv's settings."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.errors import UsageError
from wheelguard.index.address import as_url, is_local, local_path, public
from wheelguard.index.layer import Layer, as_urls
from wheelguard.model.lock import Lock, Pin
from wheelguard.model.request import IndexOptions
from wheelguard.support.default_index import default_index

DEFAULT_TIMEOUT = 15.0
DEFAULT_RETRIES = 4
_LONGEST_TIMEOUT = 86400.0
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")


class Source(Struct, frozen=True):
    """A Simple API index, or with `flat` a folder or page of files. `url` may hold credentials."""

    url: str
    flat: bool = False

    @property
    def label(self) -> str:
        return public(self.url).rstrip("/")


class Connection(Struct, frozen=True, kw_only=True):
    # Every index that the user named anywhere, for the credentials in them.
    known_urls: tuple[str, ...] = ()
    cert: str | None = None
    client_cert: str | None = None
    proxy: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    retries: int = DEFAULT_RETRIES


def _layer(given: IndexOptions | Lock, named_by: str) -> Layer:
    return Layer(
        index_url=as_url(given.index_url, named_by) if given.index_url else None,
        extra_index_urls=as_urls(given.extra_index_urls, named_by),
        find_links=as_urls(given.find_links, named_by),
        no_index=given.no_index,
    )


def _distinct(sources: Iterable[Source]) -> tuple[Source, ...]:
    first: dict[tuple[str, bool], Source] = {}
    for source in sources:
        first.setdefault((source.label, source.flat), source)
    return tuple(first.values())


class Settings:
    def __init__(self, options: IndexOptions, locks: Sequence[Lock] = ()) -> None:
        if "" in (options.index_url, *options.extra_index_urls, *options.find_links):
            # An unset variable in a pipeline must not send a private name to the public index.
            raise UsageError("An index option is empty.", "Give it a value, or leave it out.")
        self.options = options
        self._given = _layer(options, "the options")
        self.names_sources = bool(self._given.urls or options.no_index)
        self._locked = [_layer(lock, lock.path) for lock in locks]
        self._bound = {pin.origin for lock in locks for pin in lock.pins if pin.source == "index"}
        for url in filter(is_local, self._given.urls):
            if not os.path.exists(local_path(url)):
                raise UsageError(
                    f"The index or folder of wheels {local_path(url)} does not exist.",
                    "Check the path. A URL starts with https://, http:// or file://.",
                )

    @functools.cached_property
    def _configured(self) -> Layer:
        """pip's and uv's settings together. Where both name a main index, a variable beats a file."""
        from wheelguard.index.pip_config import read_pip_config
        from wheelguard.index.uv_config import read_uv_config

        pip, uv = read_pip_config(), read_uv_config()
        first, second = (pip, uv) if os.environ.get("PIP_INDEX_URL") else (uv, pip)
        return Layer(
            index_url=first.index_url or second.index_url,
            extra_index_urls=first.extra_index_urls + second.extra_index_urls,
            find_links=first.find_links + second.find_links,
            no_index=pip.no_index or (uv.no_index and not pip.index_url),
            explicit_urls=first.urls + second.urls,
            cert=pip.cert,
            client_cert=pip.client_cert or uv.client_cert,
            proxy=pip.proxy,
        )

    def rounds(self, lock: Lock | None = None, pin: Pin | None = None) -> Iterator[tuple[Source, ...]]:
        """The sources to ask together. A later round is for what the earlier ones lack.

        The strongest layer that names a main index ends the search. One that names only folders makes a
        round of its own, and one that names only extra indexes adds them to the next layer's.
        """
        bound = None
        if pin and pin.source == "index" and pin.origin:
            bound = Source(as_url(pin.origin, pin.location.path), pin.origin_is_flat)
        together: list[Source] = []
        for layer in self._layers(lock, bound):
            indexes = [] if layer.no_index else [layer.index_url, *layer.extra_index_urls]
            together += [Source(url) for url in indexes if url]
            together += [Source(url, flat=True) for url in layer.find_links]
            last = bool(layer.index_url or layer.no_index)
            if last or (together and all(source.flat for source in together)):
                named = [source for source in together if bound and source.label == bound.label]
                # The lock decides between the indexes that the options name.
                yield _distinct([*named, bound] if bound and named else together)
                together = []
            if last:
                return

    def _layers(self, lock: Lock | None, bound: Source | None) -> Iterator[Layer]:
        yield self._given
        if bound:
            yield Layer(find_links=(bound.url,), no_index=True) if bound.flat else Layer(index_url=bound.url)
        if lock:
            yield _layer(lock, lock.path)
        configured = self._configured
        named = configured.index_url or configured.no_index
        yield configured if named else replace(configured, index_url=default_index())

    def connection(self) -> Connection:
        options, configured = self.options, self._configured
        from_variables = next(filter(None, map(os.environ.get, _CERTIFICATE_VARIABLES)), None)
        bound = as_urls(sorted(filter(None, self._bound)), "the lock")
        locked = tuple(url for layer in self._locked for url in layer.urls)
        return Connection(
            known_urls=self._given.urls + locked + bound + configured.urls,
            cert=options.cert or configured.cert or from_variables,
            client_cert=options.client_cert or configured.client_cert,
            proxy=options.proxy or configured.proxy,
            timeout=min(_LONGEST_TIMEOUT, options.timeout or DEFAULT_TIMEOUT),
            retries=DEFAULT_RETRIES if options.retries is None else options.retries,
        )
