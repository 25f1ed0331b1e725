"""What the user's indexes list: asked anew, and remembered for when they do not answer."""

import contextlib
import functools
import threading
import zlib
from collections.abc import Callable
from time import monotonic

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wheelguard.errors import IncompleteError
from wheelguard.gate.errands import BusyError, Errands, NotYetError, Wait
from wheelguard.gate.journal import Journal
from wheelguard.gate.project import Project
from wheelguard.gate.recent import Recent
from wheelguard.gate.state import State
from wheelguard.index.address import is_local, public
from wheelguard.index.choice import offering
from wheelguard.index.client import Session
from wheelguard.index.listing import Listing
from wheelguard.index.settings import IndexSource

# With its place in a page, each takes about 1.5 kB.
_MOST_FILES = 200_000
# What a project weighs beside its files.
_OVERHEAD = 20
_THREADS, _MOST_WAITING = 32, 2048
# How long a client waits for upstream while an older answer is at hand: at first, and once it has failed.
_PATIENCE, _LITTLE_PATIENCE = 4.0, 0.2
# A session reads the user's settings and logins once.
_SESSION_SECONDS = 60.0


class _Known(Struct, frozen=True):
    project: Project
    # Each source's last answer, by its label.
    listings: dict[str, Listing]
    asked: float


def without_secrets(url: str) -> str:
    return url if is_local(url) else public(url)


def _storable(listing: Listing) -> Listing:
    """A link's query or login may be a credential."""

    def clean(link: str) -> str:
        with contextlib.suppress(ValueError):
            return without_secrets(link) if "?" in link or "@" in link else link
        return ""

    files = list(listing.files)
    for at, file in enumerate(files):
        proof = clean(file.provenance) if isinstance(file.provenance, str) else file.provenance
        if (url := clean(file.url)) != file.url or proof != file.provenance:
            files[at] = replace(file, url=url, provenance=proof)
    return replace(listing, base=clean(listing.base), files=tuple(files))


class Upstreams:
    """Thread-safe. A project's name is all that a request contributes to an address."""

    def __init__(self, connect: Callable[[], Session], state: State, journal: Journal) -> None:
        self._connect, self._state, self._journal = connect, state, journal
        self._lock = threading.Lock()
        self._session, self._since = connect(), monotonic()
        self.rounds = list(self._session.settings.rounds())
        self.sources = [source for sources in self.rounds for source in sources]
        # A session reads a flat page only once.
        self._session_seconds = 1.0 if any(each.flat for each in self.sources) else _SESSION_SECONDS
        self._known: Recent[_Known] = Recent(_MOST_FILES)
        self._errands = Errands(_THREADS, _MOST_WAITING)
        # Why the last request failed, until one succeeds.
        self.trouble: str | None = None
        self._answered = float("-inf")

    def session(self) -> Session:
        with self._lock:
            if monotonic() - self._since > self._session_seconds:
                self._session, self._since = self._connect(), monotonic()
            return self._session

    def renew_session(self) -> None:
        """A session keeps its limits, and leaves a server alone for a minute once it has failed."""
        self._since = float("-inf")

    def projects(self) -> list[Project]:
        """Those that have been asked for."""
        return [each.project for each in self._known.values() if each.project.found]

    def project(self, name: str, seconds: float, wait: Wait) -> Project:
        """As upstream listed it within that many seconds, or else when it last answered.

        Raises IncompleteError if it never did.
        """
        known = self._known.get(name)
        if known and monotonic() - known.asked <= seconds:
            return known.project
        try:
            future = self._errands.share(name, functools.partial(self._refresh, name))
            fresh: Project = wait(future, _LITTLE_PATIENCE if self.trouble else _PATIENCE)
        except (IncompleteError, NotYetError, BusyError) as error:
            known = self._known.get(name) or self._stored(name)
            if known and known.project.found:
                if isinstance(error, NotYetError) and monotonic() - self._answered > _PATIENCE:
                    self._note_trouble(self.trouble or "It is slow to answer.")
                return known.project
            if not isinstance(error, NotYetError):
                raise
            fresh = wait(future, None)
        return fresh

    def close(self) -> None:
        self._errands.close()

    def _note_trouble(self, trouble: str | None) -> None:
        was, self.trouble = self.trouble, trouble
        if bool(was) != bool(trouble):
            self._journal.log("upstream-down" if trouble else "upstream-up", reason=trouble)

    def _refresh(self, name: str) -> Project:
        known, asked, session = self._known.get(name), monotonic(), self.session()
        old = known.listings if known else {}
        try:
            listings, deciding = self._gather(lambda at: session.listing(at, name, old.get(at.label)))
        except IncompleteError as error:
            # A refusal of one name says nothing of the others.
            if getattr(error, "status", None) != 403:
                self.renew_session()
                self._note_trouble(str(error))
            raise
        self._answered = monotonic()
        self._note_trouble(None)
        if known and listings.keys() == old.keys() and all(listings[at] is old[at] for at in old):
            return self._keep(_Known(known.project, old, asked))
        project = self._keep(_Known(Project(name, deciding), listings, asked))
        if project.found:
            stored = msgspec.msgpack.encode([_storable(each) for each in listings.values()])
            self._state.save("listings", name, self._key, zlib.compress(stored, 1))
        else:
            self._state.remove("listings", name, self._key)
        return project

    def _gather(self, ask: Callable[[IndexSource], Listing]) -> tuple[dict[str, Listing], list[Listing]]:
        """Every answer, and those of the first round that has the project.

        One source's failure is everyone's, or a second would have the name to itself while the first is down.
        """
        listings: dict[str, Listing] = {}
        for sources in self.rounds:
            answers = {source.label: ask(source) for source in sources}
            listings |= answers
            if offering(answers.values()):
                return listings, [each for each in answers.values() if each.found]
        return listings, list(listings.values())

    def _keep(self, known: _Known) -> Project:
        weight = _OVERHEAD + sum(len(each.files) for each in known.listings.values())
        return self._known.put(known.project.name, known, weight).project

    @functools.cached_property
    def _key(self) -> str:
        return repr([[each.label for each in sources] for sources in self.rounds])

    def _stored(self, name: str) -> _Known | None:
        try:
            data = zlib.decompress(self._state.load("listings", name, self._key) or b"")
            # With no digest, they are read anew once upstream answers: their links have lost any query.
            stored = {
                each.source: replace(each, digest="")
                for each in msgspec.msgpack.decode(data, type=list[Listing])
            }
            listings, deciding = self._gather(lambda source: stored[source.label])
        except (zlib.error, msgspec.DecodeError, KeyError):
            return None
        known = _Known(Project(name, deciding), listings, float("-inf"))
        if not self._known.get(name):
            self._keep(known)
        return known
