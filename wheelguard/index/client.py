"""Lists what an index offers and fetches its files, for any number of runs and threads."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from msgspec import UNSET

from wheelguard.errors import describe
from wheelguard.index.address import child, is_local, local_path, public
from wheelguard.index.cache import Cache
from wheelguard.index.digests import Promise, last_sha256_of
from wheelguard.index.failures import LATER, PassingError, UnavailableError
from wheelguard.index.listing import ListedFile, Listing, Offer, by_release, is_safe_filename
from wheelguard.index.pages import ACCEPT, Page, local_page, parse_page, read_local
from wheelguard.index.settings import Connection, IndexSource, Settings
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Lock
from wheelguard.model.policy import Limits
from wheelguard.model.provenance import IndexEvidence
from wheelguard.model.request import IndexOptions, Progress
from wheelguard.support.grouping import grouped
from wheelguard.support.names import is_wheel_name, normalise

if TYPE_CHECKING:
    from wheelguard.index.transport import ConnectionPools, Reply, Transport

_ACCEPT_PROVENANCE = "application/vnd.pypi.integrity.v1+json, application/json;q=0.5"
_ONLINE_FIRST = "Run once without --offline to fill the cache."
_ZIP_END = b"PK\x05\x06"
# The end record and the longest comment that may follow it.
_ZIP_TAIL = 22 + 0xFFFF


class IndexClient:
    """Keeps what runs can share: the cache, open connections and downloads in progress. Thread-safe."""

    def __init__(self, options: IndexOptions) -> None:
        self.cache = Cache(options.cache_dir)
        self._options = options
        self._guard = threading.Lock()
        self._pools: ConnectionPools | None = None
        self._download_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def session(
        self,
        locks: Sequence[Lock],
        limits_for: Callable[[str], Limits],
        progress: Progress,
        python: str | None = None,
    ) -> "Session":
        """Starts one run. `locks` may name indexes and logins; `limits_for` gives a project's limits."""
        return Session(self, Settings(self._options, locks, python), limits_for, progress)

    def close(self) -> None:
        """Closes the sockets. One that a run is reading from closes when that answer ends."""
        with self._guard:
            pools, self._pools = self._pools, None
        if pools:
            pools.close()

    def transport(self, connection: Connection) -> "Transport":
        """One run's way to the network, over the shared connections. Only this imports the HTTP code."""
        from wheelguard.index.transport import ConnectionPools, Transport

        with self._guard:
            # A connection that was opened with other certificates must not be reused.
            if self._pools is None or not self._pools.suit(connection):
                self._pools = ConnectionPools(connection)
            return Transport(connection, self._pools)

    def download_lock(self, filename: str) -> threading.Lock:
        """The lock to hold while fetching that file, so that whoever else wants it finds it in the cache."""
        with self._guard:
            return self._download_locks.setdefault(filename, threading.Lock())


class Session:
    """One run's use of the indexes. Its settings, logins, pages and failures end with it. Thread-safe."""

    def __init__(
        self, client: IndexClient, settings: Settings, limits_for: Callable[[str], Limits], progress: Progress
    ) -> None:
        self.cache = client.cache
        self.offline = settings.options.offline
        self.settings = settings
        # Whether each listing is kept for offline runs. Writing one costs as much as reading it.
        self.keeps_listings = True
        self._client = client
        self._limits_for = limits_for
        self._progress = progress
        self._connected: Transport | None = None
        self._connecting = threading.Lock()
        self._flat_pages: dict[str, tuple[Page, dict[str, list[ListedFile]]] | UnavailableError] = {}
        self._reading_flat = threading.Lock()

    def projects(self, source: IndexSource) -> list[str]:
        """Every project that the source names, normalised and sorted."""
        if source.flat:
            return sorted(self._flat_page(source)[1])
        entries = _safe_files(self._page(source.url, "", flat=False))
        return sorted({normalise(each.filename) for each in entries if each.filename != "index.html"})

    def listing(self, source: IndexSource, project: str, known: Listing | None = None) -> Listing:
        """What the source lists for the project. One that does not know it gives `found=False`.

        If it still lists what `known` does, that very one comes back, and its page is not parsed again.
        """
        if is_local(source.url):
            return self._read_listing(source, project, known)
        if self.offline:
            if listing := self.cache.load_listing(source.label, project):
                return listing
            raise UnavailableError(
                f"The run is offline, and the cache holds no listing of {project} from {source.label}.",
                _ONLINE_FIRST,
            )
        # Always asked anew: a file may have been yanked, and a cached answer may have been planted.
        listing = self._read_listing(source, project, known)
        if listing is not known and self.keeps_listings:
            self.cache.save_listing(listing)
        return listing

    def fetch(self, offer: Offer, accepted: tuple[str, ...] = ()) -> WheelFile:
        """The file on local disk. Its bytes match the index's hashes, and one of `accepted` if any.

        Raises OtherBytesError if they do not, and UnavailableError if they cannot be had.
        """
        if is_local(offer.url):
            path, sha256 = _local_file(offer, accepted)
        else:
            with self._client.download_lock(offer.filename):
                path, sha256 = self._cached(offer, accepted) or self._download(offer, accepted)
        return WheelFile(
            path=path,
            filename=offer.filename,
            sha256=sha256,
            beside=path if is_local(offer.url) else None,
            release=offer.release,
            evidence=self.evidence(offer, sha256 or ""),
        )

    def evidence(self, offer: Offer, sha256: str) -> IndexEvidence | None:
        """The provenance document that the index links to. None where there is no index to ask."""
        if offer.provenance_url is None:
            answered = offer.release and not offer.release.unknown
            return IndexEvidence(offer.offers_provenance) if answered else None
        try:
            return IndexEvidence(True, self._provenance(offer, offer.provenance_url, sha256) or None)
        except UnavailableError as error:
            return IndexEvidence(True, problem=str(error))

    def _provenance(self, offer: Offer, url: str, sha256: str) -> bytes:
        """Empty when the index has none for this file."""
        source = offer.release.index if offer.release else ""
        limit = self._limits_for(offer.project).index_reply_size
        if self.offline and not is_local(url):
            if (document := self.cache.load("provenance", (source, sha256))) is None:
                raise UnavailableError(f"The provenance of {offer.filename} is not cached.", _ONLINE_FIRST)
            return document
        try:
            if is_local(url):
                return read_local(url, limit)
            transport = self._transport(url, f"the provenance of {offer.filename}")
            document = transport.get(url, lambda reply: reply.read(limit), _ACCEPT_PROVENANCE)
        except UnavailableError as error:
            if error.status != 404:
                raise
            document = b""
        self.cache.save("provenance", (source, sha256), document)
        return document

    def _cached(self, offer: Offer, accepted: tuple[str, ...]) -> tuple[str, str] | None:
        if not (offer.digests or accepted or self.offline):
            # With no hash at all, only the server can tell whether it still serves the same file.
            note = self.cache.load("downloads", (public(offer.url), offer.filename)) or b""
            stamp, _, sha256 = note.decode(errors="replace").partition(" ")
            if not sha256 or self._transport(offer.url, offer.filename).stamp(offer.url) != stamp:
                return None
            accepted = (f"sha256:{sha256}",)
        return self.cache.find(offer.project, offer.filename, offer.digests, accepted)

    def _download(self, offer: Offer, accepted: tuple[str, ...]) -> tuple[str, str]:
        """Gives the file's path in the cache, and its sha256. Only the promised bytes are kept."""
        transport = self._transport(offer.url, offer.filename)
        limit = self._limits_for(offer.project).download_size

        def save(reply: "Reply") -> tuple[str, str]:
            promise = Promise(offer.filename, offer.digests, accepted)
            size, tail = 0, b""
            with self.cache.scratch() as scratch:
                for chunk in reply.chunks(limit, "download-size"):
                    promise.update(chunk)
                    scratch.write(chunk)
                    self._progress.downloaded(len(chunk))
                    size += len(chunk)
                    if not reply.delimited:
                        tail = (tail + chunk)[-_ZIP_TAIL:]
                if not reply.delimited and _ends_early(offer, size, tail):
                    raise PassingError(f"The download of {public(offer.url)} was cut short.")
                sha256 = promise.keep()
                scratch.publish(path := self.cache.path_for(offer.project, sha256, offer.filename))
            if reply.stamp and not (offer.digests or accepted):
                self.cache.save(
                    "downloads", (public(offer.url), offer.filename), f"{reply.stamp} {sha256}".encode()
                )
            return path, sha256

        try:
            return transport.get(offer.url, save)
        except UnavailableError as error:
            if error.advice != LATER:
                raise
            # The cache was asked first, so going offline would not help.
            raise type(error)(error.cause, "Try again later.", error.status) from None
        except OSError as error:
            raise UnavailableError(
                f"Cannot write to the cache in {self.cache.folder}: {error.strerror}.",
                "Free some space, or choose another folder with --cache-dir.",
            ) from None

    def _transport(self, url: str, what: str) -> "Transport":
        """Raises UnavailableError if `url` may not be asked. `what` names the thing wanted."""
        if self.offline:
            raise UnavailableError(f"The run is offline, and the cache lacks {what}.", _ONLINE_FIRST)
        if not url:
            raise UnavailableError(f"The link to {what} is not an HTTP URL.", "Tell the index's operator.")
        with self._connecting:
            if self._connected is None:
                self._connected = self._client.transport(self.settings.connection())
            return self._connected

    def _page(self, url: str, project: str, *, flat: bool, known: str = "") -> Page:
        """A page whose digest is the `known` one is left unread."""
        limit = self._limits_for(project).index_reply_size
        if is_local(url):
            return local_page(url, limit, flat=flat)

        def read(reply: "Reply") -> Page:
            data = reply.read(limit)
            digest = hashlib.sha256(data)
            digest.update(os.fsencode(public(reply.url)))
            is_known = digest.hexdigest() == known
            page = Page(base="") if is_known else parse_page(data, reply.url, public(url), reply.content_type)
            page.digest = digest.hexdigest()
            return page

        return self._transport(url, public(url)).get(url, read, ACCEPT)

    def _flat_page(self, source: IndexSource) -> tuple[Page, dict[str, list[ListedFile]]]:
        """Read once and grouped by project, since every project is looked up in the same page."""
        with self._reading_flat:
            if source.url not in self._flat_pages:
                try:
                    page = self._page(source.url, "", flat=True)
                    runs = by_release(_safe_files(page))
                    projects = grouped((project, file) for project, _, files in runs for file in files)
                    self._flat_pages[source.url] = page, projects
                except UnavailableError as error:
                    self._flat_pages[source.url] = error
        if isinstance(known := self._flat_pages[source.url], UnavailableError):
            raise UnavailableError(known.cause, known.advice, known.status)
        return known

    def _read_listing(self, source: IndexSource, project: str, known: Listing | None) -> Listing:
        digest = known.digest if known else ""
        try:
            if source.flat:
                page, projects = self._flat_page(source)
                files = tuple(projects.get(project, ()))
            else:
                page = self._page(child(source.url, project), project, flat=False, known=digest)
                files = _safe_files(page)
        except UnavailableError as error:
            if error.status != 404:
                raise
            absent = Listing(project=project, source=source.label, flat=source.flat, found=False)
            return known if known and known == absent else absent
        if known and digest and page.digest == digest:
            return known
        listing = Listing(
            project=project,
            source=source.label,
            flat=source.flat,
            base=page.base,
            files=files,
            found=bool(files) or not source.flat,
            status=page.status.lower() if page.status else None,
            status_reason=page.status_reason,
            offers_provenance=any(file.provenance is not UNSET for file in files),
            digest=page.digest,
        )
        return known if known and known == listing else listing


def _safe_files(page: Page) -> tuple[ListedFile, ...]:
    return tuple(file for file in page.files if is_safe_filename(file.filename))


def _ends_early(offer: Offer, size: int, tail: bytes) -> bool:
    """For a body that ends when the connection does."""
    return size < offer.size if offer.size else is_wheel_name(offer.filename) and _ZIP_END not in tail


def _local_file(offer: Offer, accepted: tuple[str, ...]) -> tuple[str, str | None]:
    """A file on this machine is used in place, and hashed only if something was promised about it."""
    path = local_path(offer.url)
    if not os.path.isfile(path):
        raise UnavailableError(f"{path} does not exist, or is not a regular file.", "Check the path.")
    if not (offer.digests or accepted):
        return path, None
    try:
        # Whoever opens the file holds it to the digest that is given here.
        if not offer.digests and f"sha256:{(sha256 := last_sha256_of(path))}" in accepted:
            return path, sha256
        return path, Promise(offer.filename, offer.digests, accepted).read(path).keep()
    except OSError as error:
        raise UnavailableError(describe(error), "Check the file's permissions.") from None
