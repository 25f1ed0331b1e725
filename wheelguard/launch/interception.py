"""Answers a command's requests as their servers would, had those only what passes."""

import contextlib
import functools
import re
from collections.abc import Iterator
from email.message import Message
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

from wheelguard.errors import IncompleteError, describe
from wheelguard.gate import simple
from wheelguard.gate.journal import Journal
from wheelguard.gate.keeper import Keeper
from wheelguard.gate.project import path_of
from wheelguard.gate.replies import Reply, problem
from wheelguard.gate.routes import Routes
from wheelguard.index.address import origin, public
from wheelguard.index.listing import Candidate, identify, is_safe_filename
from wheelguard.index.settings import IndexSource
from wheelguard.index.source_access import server_of
from wheelguard.launch.named import ARCHIVES
from wheelguard.launch.proxy import Answer
from wheelguard.launch.release_facts import release_facts
from wheelguard.launch.sources import Sources, wait
from wheelguard.launch.survey import Survey
from wheelguard.support.names import normalise
from wheelguard.support.versions import parse_version

_PROJECT_PAGE = re.compile(r"(.+)/([A-Za-z0-9](?:[A-Za-z0-9._-]{0,200}[A-Za-z0-9])?)/")
_RELEASE_FACTS = re.compile(r"(.+)/pypi/([A-Za-z0-9][A-Za-z0-9._-]{0,200})/([\w.!+%-]+)/json")
_INSTALLER = re.compile(r"(?i)(?:pip|uv|poetry|pdm|pipenv|unearth)/")
_MOST_NOTED = 100
_PIECE = 1 << 18
_NOT_FOUND = problem(404, "Not Found")
_DELISTED = (
    "The index that the lock names for it no longer lists it, as happens to malware. "
    "Find out why, and lock another release."
)


def _answer(reply: Reply) -> Answer:
    assert isinstance(reply.body, bytes)
    headers = {"Cache-Control": "no-store", **reply.headers, "Content-Length": str(len(reply.body))}
    return Answer(reply.status, list(headers.items()), [reply.body])


def _pieces(file: BinaryIO, size: int) -> Iterator[bytes]:
    while size:
        if not (piece := file.read(min(size, _PIECE))):
            raise OSError("The file ended early.")
        size -= len(piece)
        yield piece


class Interception:
    """Thread-safe. All but an index's pages and releases is turned away, unless its host is allowed."""

    def __init__(self, sources: Sources, journal: Journal, survey: Survey, *, no_index: bool) -> None:
        self._sources, self._journal = sources, journal
        self._allowed, self._locked, self._no_index = survey.allowed_hosts, survey.locked, no_index
        # Files that cannot be judged, and hosts, each with what to tell the user.
        self.unjudgeable: dict[str, str] = {}
        self.turned_away: dict[str, str] = {}
        self.let_through: dict[str, None] = {}

    def lets_through(self, host: str, port: int) -> bool:
        if is_free := host in self._allowed and not self._sources.is_gated(host, port):
            self.let_through[host] = None
        return is_free

    def distrusted(self, host: str) -> None:
        self._turn_away(host, "Its client does not trust the gate's certificate.")

    def _turn_away(self, host: str, why: str) -> str:
        advice = f"To let the command reach it unchecked, add --allow-host {host}."
        if host in self._allowed:
            advice = "It also serves an index, so --allow-host does not open it."
        if len(self.turned_away) < _MOST_NOTED:
            self.turned_away[host] = f"A request to {host} was turned away. {why} {advice}"
        return f"{why} {advice}"

    def refuse_unjudgeable(self, place: str) -> Reply:
        why = "It is not named as a wheel or an sdist, so the gate cannot judge it."
        advice = "Pin a release or a commit and use `wheelguard install -r`."
        if server := server_of(place):
            advice += f" If it is no package, such as a Python for uv, add --allow-host {server[1]}."
        return self._refuse(place, f"{why} {advice}")

    def _refuse(self, place: str, detail: str) -> Reply:
        if len(self.unjudgeable) < _MOST_NOTED:
            self.unjudgeable[place] = f"{place} was refused. {detail}"
        return problem(403, f"wheelguard refused {place}", detail)

    @contextlib.contextmanager
    def answer(self, method: str, url: str, headers: Message) -> Iterator[Answer]:
        self._sources.note_login(url, headers.get("Authorization", ""))
        with contextlib.ExitStack() as files:
            place = public(url)
            try:
                answer = self._route(method, url, headers, files)
                self._journal.answered(place)
            except Exception as error:
                answer = _answer(self._failure(place, error))
            yield answer

    def _failure(self, place: str, error: Exception) -> Reply:
        status = getattr(error, "status", None)
        if status == 404:
            return _NOT_FOUND
        # Some indexes answer 403 for a name that they lack. What follows is for the installer to say.
        if status != 403:
            self._journal.unanswered(place, f"There was no answer for {place}. {describe(error)}")
        challenge = {"WWW-Authenticate": 'Basic realm="index"'} if status == 401 else {}
        # An installer would try again and again after a 502, and the gate has done that already.
        code = status if status in (401, 403) else 424 if isinstance(error, IncompleteError) else 500
        return problem(code, f"wheelguard has no answer for {place}", describe(error), challenge)

    def _route(self, method: str, url: str, headers: Message, files: contextlib.ExitStack) -> Answer:
        place, accept = public(url), headers.get("Accept", "")
        last = unquote(urlsplit(url).path.rpartition("/")[2])
        is_installer = "vnd.pypi." in accept or bool(_INSTALLER.match(headers.get("User-Agent", "")))
        known, page = self._sources.known.get(place.rstrip("/")), _PROJECT_PAGE.fullmatch(place)
        if method in ("GET", "HEAD"):
            if known and known.flat:
                return _answer(self._links(known))
            if (filename := last.removesuffix(".metadata")).lower().endswith(ARCHIVES):
                if is_safe_filename(filename) and (identity := identify(filename)):
                    if found := self._file(url, identity[0], filename, is_metadata=filename != last):
                        return self._from_gate(*found, last, method, headers, files)
                    return _answer(self._refuse(place, _DELISTED))
                if is_installer:
                    return _answer(self.refuse_unjudgeable(place))
            elif page and (is_installer or page[1] in self._sources.known):
                return _answer(self._page(page[1], normalise(page[2]), headers))
            elif facts := _RELEASE_FACTS.fullmatch(place):
                return _answer(self._facts(*facts.groups()))
            elif is_installer and ("html" in accept or last.endswith((".html", ".htm"))):
                return _answer(self._links(self._sources.at(url, flat=True)))
        host = origin(url)[1]
        detail = self._turn_away(host, "It asks for neither an index's page nor a release.")
        return _answer(problem(403, f"wheelguard turned away a request to {host}", detail))

    def _page(self, index: str, name: str, headers: Message) -> Reply:
        if self._no_index:
            return _NOT_FOUND
        form = simple.form_for(headers.get("Accept", "")) or "text/html"
        standing = self._sources.page(source := self._sources.at(index, flat=False), name)
        if not standing.project.found:
            return _NOT_FOUND
        link = functools.partial(self._sources.link, source)
        page = simple.project_page(standing, form, headers.get("User-Agent", ""), link)
        return Reply(200, {"Content-Type": form}, page.body)

    def _links(self, source: IndexSource) -> Reply:
        """A folder or a page of files. Installers keep the whole of it, so it counts for every project."""
        standings = []
        for name in self._sources.keeper(source).upstreams.session().projects(source):
            standings.append(self._sources.keeper(source).standing(name, float("inf"), wait))
            self._sources.note_offer(source, name)
        page = simple.links_page(standings, functools.partial(self._sources.link, source))
        return Reply(200, {"Content-Type": "text/html; charset=utf-8"}, page.body)

    def _facts(self, site: str, name: str, version: str) -> Reply:
        source = self._sources.at(f"{site}/simple", flat=False)
        standing, wanted = self._sources.page(source, normalise(name)), parse_version(unquote(version))
        if self._no_index or not (release := wanted and standing.project.releases.get(wanted)):
            return _NOT_FOUND
        link = functools.partial(self._sources.link, source)
        body = release_facts(self._sources.keeper(source), standing, release, link)
        return Reply(200, {"Content-Type": "application/json"}, body)

    def _file(
        self, url: str, name: str, filename: str, *, is_metadata: bool
    ) -> tuple[Keeper, Candidate] | None:
        """None for a locked file that its index has dropped. Its file host may go on serving it."""
        if is_metadata:
            parts = urlsplit(url)
            url = parts._replace(path=parts.path.removesuffix(".metadata")).geturl()
        if found := self._sources.find(url, name, filename):
            return found
        if index := self._locked.get(public(url)):
            return self._sources.find_in(index, filename)
        return self._sources.lone(self._sources.download(url, name, filename))

    def _from_gate(
        self,
        keeper: Keeper,
        file: Candidate,
        asked: str,
        method: str,
        headers: Message,
        files: contextlib.ExitStack,
    ) -> Answer:
        """What `serve` would answer, once it has its verdict."""
        started: list[Answer] = []
        path = unquote(path_of(file), "latin-1") + asked.removeprefix(file.filename)

        def send(opened: BinaryIO) -> Iterator[bytes]:
            return _pieces(files.enter_context(opened), int(dict(started[-1].headers)["Content-Length"]))

        environ: dict[str, Any] = {
            f"HTTP_{name.upper().replace('-', '_')}": value for name, value in headers.items()
        }
        environ |= {"REQUEST_METHOD": method, "PATH_INFO": f"/files{path}", "wsgi.file_wrapper": send}
        routes: Any = Routes(keeper, None, contextlib.nullcontext)
        while True:
            body = routes(environ, lambda status, headers: started.append(Answer(status, headers)))
            # That is how it asks a client to go on waiting.
            if not started[-1].status.startswith("307"):
                return started[-1]._replace(body=body)
            started.clear()
