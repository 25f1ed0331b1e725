"""The indexes that one command turns out to use, each behind a keeper of its own."""

import base64
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from msgspec.structs import replace

from wheelguard.errors import IncompleteError
from wheelguard.gate.engine import GateEngine, Terms
from wheelguard.gate.errands import NotYetError
from wheelguard.gate.journal import Journal
from wheelguard.gate.keeper import Keeper
from wheelguard.gate.standing import Standing
from wheelguard.gate.state import State
from wheelguard.index.address import Origin, is_local, origin, public, without_login
from wheelguard.index.client import IndexClient, Session
from wheelguard.index.digests import agreement, sha256_of
from wheelguard.index.listing import Candidate, ListedFile, Listing, Offer
from wheelguard.index.settings import Connection, IndexSource, Settings
from wheelguard.index.source_access import Access, server_of
from wheelguard.model.lock import Lock, Pin

# The address under which the command is given a folder of this machine.
_STAND_IN = "https://local.wheelguard.invalid/"
_NO_LIMIT = 1 << 62


def wait(future: Future[Any], seconds: float | None) -> Any:
    """The command's installers have been told to be patient."""
    try:
        future.exception(seconds)
    except TimeoutError:
        raise NotYetError from None
    return future.result()


class _Settings(Settings):
    """The user's settings, with one fixed round of sources and more logins."""

    asked: tuple[IndexSource, ...] = ()
    logins: tuple[Access, ...] = ()

    def rounds(self, lock: Lock | None = None, pin: Pin | None = None) -> Iterator[tuple[IndexSource, ...]]:
        yield self.asked

    def connection(self) -> Connection:
        own = super().connection()
        return replace(own, indexes=(*self.logins, *own.indexes))


class _LoneFile(Session):
    """Takes its source for one file on disk. The digest in the listing ties a verdict to those bytes."""

    path: Path
    sha256: str

    def listing(self, source: IndexSource, project: str, known: Listing | None = None) -> Listing:
        file = ListedFile(self.path.name, self.path.as_uri(), {"sha256": self.sha256})
        return known or Listing(project=project, source=source.label, flat=True, files=(file,))


class Sources:
    """Thread-safe. `known` are the sources in which a file may be listed that is asked for with no page."""

    def __init__(self, engine: GateEngine, terms: Terms, state: State, journal: Journal) -> None:
        self._engine, self._terms, self._state, self._journal = engine, terms, state, journal
        self._options = terms.context.request.index
        self._client = IndexClient(self._options)
        self._lock = threading.RLock()
        self._keepers: dict[object, Keeper] = {}
        self.known: dict[str, IndexSource] = {}
        self._stand_ins: dict[IndexSource, str] = {}
        # By project, the sources whose page of it the command was given.
        self._offering: dict[str, dict[IndexSource, None]] = {}
        # Why a source gave the command no page of a project.
        self._silent: dict[tuple[str, IndexSource], str] = {}
        self._logins: dict[Access, None] = {}
        self._shown: set[tuple[Origin, str]] = set()
        self._servers: set[tuple[str, int]] = set()
        self._downloads: dict[str, Callable[[], str]] = {}
        self._is_closed = False

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for keeper in self._keepers.values():
                keeper.close()
        self._client.close()

    def address(self, source: IndexSource) -> str:
        """Notes the source, and gives the URL by which the command asks for it. That holds no credential."""
        with self._lock:
            if is_local(source.url):
                url = self._stand_ins.setdefault(source, f"{_STAND_IN}{len(self._stand_ins)}/")
            else:
                url = public(source.url)
                self._servers.add(origin(url)[1:])
                self._logins[Access(url=source.url)] = None
            self.known.setdefault(url.rstrip("/"), source)
        return url

    def at(self, url: str, *, flat: bool) -> IndexSource:
        """The source at an address that the command asks. It is noted, if it is new."""
        if (known := self.known.get(public(url).rstrip("/"))) and known.flat == flat:
            return known
        self.address(source := IndexSource(url, flat))
        return source

    def is_gated(self, host: str, port: int) -> bool:
        return (host, port) in self._servers or f"https://{host}/" == _STAND_IN

    def add_logins(self, logins: Iterable[Access]) -> None:
        with self._lock:
            self._logins = dict.fromkeys((*logins, *self._logins))
            for keeper in self._keepers.values():
                keeper.upstreams.renew_session()

    def note_login(self, url: str, authorization: str) -> None:
        """An installer's own login for a server, from wherever it keeps that, is used for the same server."""
        scheme, _, token = authorization.partition(" ")
        with self._lock, contextlib.suppress(ValueError):
            if not token or (origin(url), authorization) in self._shown:
                return
            self._shown.add((origin(url), authorization))
            if scheme.lower() == "basic":
                user, _, password = base64.b64decode(token).decode(errors="surrogateescape").partition(":")
                self.add_logins([Access(url=public(url), user=user, password=password)])
            elif scheme.lower() == "bearer":
                self.add_logins([Access(url=public(url), bearer_token=token)])

    def session(self, asked: Sequence[IndexSource] = (), kind: type[Session] = Session) -> Session:
        context = self._terms.context
        settings = _Settings(self._options, (), context.request.target.python)
        with self._lock:
            settings.asked, settings.logins = tuple(asked), tuple(self._logins)
        return kind(self._client, settings, lambda name: context.policy_for(name).limits, context.progress)

    def _keeper(self, key: object, connect: Callable[[], Session]) -> Keeper:
        with self._lock:
            if self._is_closed:
                raise IncompleteError("The command has ended, and its gate with it.")
            if key not in self._keepers:
                parts = self._engine, self._terms, self._state, self._journal
                self._keepers[key] = Keeper(*parts, _NO_LIMIT, connect)
            return self._keepers[key]

    def keeper(self, *sources: IndexSource) -> Keeper:
        return self._keeper(sources, functools.partial(self.session, sources))

    def page(self, source: IndexSource, name: str) -> Standing:
        try:
            standing = self.keeper(source).page(name, wait)
        except IncompleteError as error:
            if getattr(error, "status", None) != 403:
                self._silent[name, source] = str(error)
            raise
        self._silent.pop((name, source), None)
        if standing.project.files and not source.flat:
            self.note_offer(source, name)
        return standing

    def note_offer(self, source: IndexSource, name: str) -> None:
        with self._lock:
            self._offering.setdefault(name, {})[source] = None

    def link(self, source: IndexSource, file: Candidate) -> str:
        """The file's own URL, so that a lock comes out as it would with no gate."""
        url = file.file.url
        if not url.startswith(("https://", "http://")) or "@" in url:
            url = file.listing.offer(file.file).url
            url = url if is_local(url) else without_login(url)
        if is_local(url) or not url:
            return f"{self._stand_ins.get(source, _STAND_IN)}-/{quote(file.filename)}"
        if not url.startswith(_STAND_IN) and (server := _server_at("/".join(url.split("/", 3)[:3]))):
            self._servers.add(server)
        return url

    def find(self, url: str, name: str, filename: str) -> tuple[Keeper, Candidate] | None:
        """The file that a source lists at that URL. Raises IncompleteError if one that might is down."""
        with self._lock:
            offering, known = list(self._offering.get(name, ())), list(self.known.values())
        for source in known:
            # pip passes over an index that is down, which would leave the name to any other.
            if why := self._silent.get((name, source)):
                raise IncompleteError(f"Another index may be the one that has {name}.", why)
        if len(known) > 1 and not offering:
            from pypi_simple import PYPI_SIMPLE_ENDPOINT

            # The public index is not told a private name that another has.
            last = server_of(PYPI_SIMPLE_ENDPOINT)
            known.sort(key=lambda each: (server_of(each.url) != origin(url), server_of(each.url) == last))
        failure = None
        for source in dict.fromkeys((*offering, *known)):
            try:
                _, file = self.keeper(source).find(filename, wait)
            except IncompleteError as error:
                failure = failure or error
                continue
            if file and unquote(public(self.link(source, file))) == unquote(public(url)):
                # Where the installer chose between sources, they are judged together, as by `verify`.
                together = sorted(
                    dict.fromkeys((source, *offering)), key=lambda each: not self._dates(each, file)
                )
                keeper = self.keeper(*together)
                return keeper, keeper.find(filename, wait)[1] or file
        if failure:
            raise failure
        return None

    def find_in(self, index: str, filename: str) -> tuple[Keeper, Candidate] | None:
        """That index's file, wherever it has moved. To uv's lock, a page of links is an index too."""
        is_simple = index.rstrip("/").endswith("simple")
        for flat in (False,) if is_simple else (False, True):
            keeper = self.keeper(IndexSource(index, flat))
            if file := keeper.find(filename, wait)[1]:
                return keeper, file
        return None

    def _dates(self, source: IndexSource, file: Candidate) -> bool:
        """Whether it lists those bytes with their upload time, by which a baseline is chosen."""
        _, copy = self.keeper(source).find(file.filename, wait)
        return bool(copy and copy.file.uploaded and agreement(copy.file.digests, file.file.digests))

    def download(self, url: str, name: str, filename: str) -> str:
        """The path of a file that no source lists."""
        with self._lock:
            if not (known := self._downloads.get(url)):
                known = self._downloads[url] = functools.cache(
                    lambda: self.session().fetch(Offer(project=name, filename=filename, url=url)).path
                )
        return known()

    def lone(self, path: str) -> tuple[Keeper, Candidate]:
        """A file on disk, with no release before it and no facts from an index."""
        file, sha256 = Path(os.path.abspath(path)), sha256_of(path)

        def connect() -> Session:
            session = self.session([IndexSource(file.parent.as_uri(), flat=True)], _LoneFile)
            assert isinstance(session, _LoneFile)
            session.path, session.sha256 = file, sha256
            return session

        keeper = self._keeper((file, sha256), connect)
        _, found = keeper.find(file.name, wait)
        assert found
        return keeper, found


@functools.lru_cache(maxsize=256)
def _server_at(site: str) -> tuple[str, int] | None:
    server = server_of(site)
    return server[1:] if server else None
