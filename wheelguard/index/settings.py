"""Which indexes to ask and how to reach them: the options, then the lock, then pip's and uv's settings."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.errors import UsageError
from wheelguard.index.address import as_url, is_local, local_path, public
from wheelguard.index.installer_config import (
    IndexConfig,
    as_urls,
    read_installer_config,
    read_pip_config,
    read_uv_config,
)
from wheelguard.index.source_access import (
    Access,
    PoetrySettings,
    pdm_sources,
    pdm_stored_indexes,
    pipenv_sources,
    uv_store,
)
from wheelguard.model.lock import Lock, Pin
from wheelguard.model.request import IndexOptions
from wheelguard.support.grouping import grouped

DEFAULT_TIMEOUT = 15.0
DEFAULT_RETRIES = 4
_LONGEST_TIMEOUT = 86400.0
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")


class IndexSource(Struct, frozen=True):
    """A Simple API index, or with `flat` a folder or page of files. `url` may hold credentials."""

    url: str
    flat: bool = False

    @property
    def label(self) -> str:
        """The address with no credentials, for messages and the cache."""
        return public(self.url).rstrip("/")


class Connection(Struct, frozen=True, kw_only=True):
    """How one run reaches servers."""

    # Every index that the user named anywhere, for the credentials in them.
    indexes: tuple[Access, ...] = ()
    uses_keyring: bool = False
    cert: str | None = None
    # Otherwise `cert` adds to the system's authorities and certifi's, as it does for pip.
    trusts_only_cert: bool = False
    client_cert: str | None = None
    proxy: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    retries: int = DEFAULT_RETRIES


def _config_of(given: IndexOptions | Lock, named_by: str) -> IndexConfig:
    return IndexConfig(
        index_url=as_url(given.index_url, named_by) if given.index_url else None,
        extra_index_urls=as_urls(given.extra_index_urls, named_by),
        find_links=as_urls(given.find_links, named_by),
        no_index=given.no_index,
    )


def _distinct(sources: Iterable[IndexSource]) -> tuple[IndexSource, ...]:
    return tuple(same[0] for same in grouped(((each.label, each.flat), each) for each in sources).values())


def _access_in(config: IndexConfig) -> list[Access]:
    return [Access(url=url, always_logs_in=url in config.always_log_in) for url in config.urls]


def _tools_access(locks: Sequence[Lock], configured: IndexConfig) -> tuple[list[Access], bool]:
    """The logins of each lock's own tool and project, and whether one of the tools would ask a keyring."""
    found: list[Access] = []
    keyring = configured.keyring in ("subprocess", "import")
    # Left to itself, pip asks one. The tools that install their own locks have settings of their own.
    by_pip = not locks or any("requirements" in lock.format or "pylock" in lock.format for lock in locks)
    keyring |= by_pip and configured.keyring == "auto"
    for lock in locks:
        for folder in sorted(map(Path, {os.path.dirname(pin.location.path) for pin in lock.pins})):
            if "poetry" in lock.format:
                poetry = PoetrySettings(folder)
                found += poetry.sources()
                keyring |= poetry.uses_keyring
            if "pdm" in lock.format or "pylock" in lock.format:
                found += pdm_sources(folder)
                keyring |= "pdm" in lock.format
            if "Pipfile" in lock.format:
                found += pipenv_sources(folder)
                keyring |= os.environ.get("PIPENV_KEYRING_PROVIDER") in ("subprocess", "import")
            if "uv" in lock.format or "pylock" in lock.format:
                uv = read_uv_config(str(folder))
                found += _access_in(uv)
                keyring |= uv.keyring == "subprocess"
    return found, keyring


class Settings:
    """One run's index settings. pip's and uv's are read once, when they are first needed."""

    def __init__(self, options: IndexOptions, locks: Sequence[Lock] = (), python: str | None = None) -> None:
        """`python` names the interpreter whose pip.conf counts."""
        if "" in (options.index_url, *options.extra_index_urls, *options.find_links):
            # An unset variable in a pipeline must not send a private name to the public index.
            raise UsageError("An index option is empty.", "Give it a value, or leave it out.")
        self.options = options
        self._python = python
        self._given = _config_of(options, "the options")
        self.names_sources = bool(self._given.urls or options.no_index)
        self._locked = [_config_of(lock, lock.path) for lock in locks]
        self._locks = locks
        self._bound = {pin.origin for lock in locks for pin in lock.pins if pin.source == "index"}
        for url in filter(is_local, self._given.urls):
            if not os.path.exists(local_path(url)):
                raise UsageError(
                    f"The index or folder of wheels {local_path(url)} does not exist.",
                    "Check the path. A URL starts with https://, http:// or file://.",
                )

    @functools.cached_property
    def _configured(self) -> IndexConfig:
        return read_installer_config(self._python)

    @functools.cached_property
    def _by_tool(self) -> tuple[IndexConfig, IndexConfig]:
        return read_pip_config(self._python), read_uv_config()

    @functools.cached_property
    def _stored_by_pdm(self) -> IndexConfig:
        """The indexes in `pdm config`, which PDM asks beside those of the project."""
        locks = [lock for lock in self._locks if "pdm.lock" in lock.format]
        folders = sorted({os.path.dirname(pin.location.path) for lock in locks for pin in lock.pins})
        urls = {name: url for folder in folders for name, url in pdm_stored_indexes(Path(folder)).items()}
        main = as_urls(filter(None, [urls.pop("pypi", None)]), "PDM's settings")
        return IndexConfig(
            index_url=next(iter(main), None), extra_index_urls=as_urls(urls.values(), "PDM's settings")
        )

    def rounds(self, lock: Lock | None = None, pin: Pin | None = None) -> Iterator[tuple[IndexSource, ...]]:
        """The sources to ask together. A later round is for what the earlier ones lack.

        The strongest config that names a main index ends the search. One that names only folders makes a
        round of its own, and one that names only extra indexes adds them to the next config's.
        """
        bound = None
        if pin and pin.source == "index" and pin.origin:
            bound = IndexSource(as_url(pin.origin, pin.location.path), pin.origin_is_flat)
        together: list[IndexSource] = []
        for config in self._configs(lock, bound):
            indexes = [] if config.no_index else [config.index_url, *config.extra_index_urls]
            together += [IndexSource(url) for url in indexes if url]
            together += [IndexSource(url, flat=True) for url in config.find_links]
            last = bool(config.index_url or config.no_index)
            if last or (together and all(source.flat for source in together)):
                named = [source for source in together if bound and source.label == bound.label]
                # The lock decides between the indexes that the options name.
                yield _distinct([*named, bound] if bound and named else together)
                together = []
            if last:
                return

    def beside(self, lock: Lock) -> tuple[IndexSource, ...]:
        """The sources that an installer's own settings add, although the lock names its index."""
        if self.names_sources or not ("requirements" in lock.format or "Pipfile" in lock.format):
            return ()
        pip, uv = self._by_tool
        if "requirements" in lock.format:
            # To pip a file's -i replaces all other indexes. To uv it comes after them.
            indexes, folders = (uv.index_url, *uv.extra_index_urls), pip.find_links + uv.find_links
        else:
            indexes, folders = pip.extra_index_urls, pip.find_links
        extra = [IndexSource(url) for url in indexes if url and not lock.no_index]
        return (*extra, *(IndexSource(url, flat=True) for url in folders))

    def _configs(self, lock: Lock | None, bound: IndexSource | None) -> Iterator[IndexConfig]:
        yield self._given
        if bound and bound.flat:
            yield IndexConfig(find_links=(bound.url,), no_index=True)
        elif bound:
            yield IndexConfig(index_url=bound.url)
        stored = self._stored_by_pdm if lock and "pdm.lock" in lock.format else IndexConfig()
        yield replace(stored, index_url=None)
        if lock:
            yield _config_of(lock, lock.path)
        if stored.index_url:
            yield IndexConfig(index_url=stored.index_url)
        configured = self._configured
        if configured.index_url or configured.no_index:
            yield configured
        else:
            # Only now: the library loads pydantic, which takes longer than all our own imports.
            from pypi_simple import PYPI_SIMPLE_ENDPOINT

            yield replace(configured, index_url=PYPI_SIMPLE_ENDPOINT)

    def connection(self) -> Connection:
        """The certificates, proxy, time-out and logins. The options beat pip's and uv's settings."""
        options, configured = self.options, self._configured
        from_variables = next(filter(None, map(os.environ.get, _CERTIFICATE_VARIABLES)), None)
        bound = as_urls(sorted(filter(None, self._bound)), "the lock")
        locked = tuple(url for config in self._locked for url in config.urls)
        of_tools, uses_keyring = _tools_access(self._locks, configured)
        return Connection(
            indexes=(
                *(Access(url=url) for url in self._given.urls + locked + bound),
                *of_tools,
                *_access_in(configured),
                *uv_store(),
            ),
            uses_keyring=uses_keyring,
            trusts_only_cert=bool(options.cert),
            cert=options.cert or configured.cert or from_variables,
            client_cert=options.client_cert or configured.client_cert,
            proxy=options.proxy or configured.proxy,
            timeout=min(_LONGEST_TIMEOUT, options.timeout or DEFAULT_TIMEOUT),
            retries=DEFAULT_RETRIES if options.retries is None else options.retries,
        )
