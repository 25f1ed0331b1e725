"""The gate as a WSGI application."""

import base64
import binascii
import hmac
import re
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from time import monotonic
from typing import Any
from urllib.parse import quote, unquote
from wsgiref.types import StartResponse

from wheelguard.errors import IncompleteError, describe
from wheelguard.gate import simple
from wheelguard.gate.advice import AGAIN
from wheelguard.gate.errands import BusyError, NotYetError
from wheelguard.gate.keeper import Keeper
from wheelguard.gate.path_tokens import PathTokens
from wheelguard.gate.project import path_of
from wheelguard.gate.replies import Reply, problem, refusal, tagged
from wheelguard.index.listing import is_safe_filename
from wheelguard.support.inert_json import inert_json
from wheelguard.support.names import is_wheel_name, normalise
from wheelguard.version import __version__

Environ = dict[str, Any]

# How long a request is held, and how often it is then sent round again. pip and Poetry give up after 15 s of
# silence or 30 redirects, and uv after 30 s or 10.
HOLD_SECONDS = 10.0
_REDIRECTS = 27
_UV_HOLD_FACTOR, _UV_REDIRECTS = 2.4, 8
_PROJECT = re.compile(r"/simple/([A-Za-z0-9](?:[A-Za-z0-9._-]{0,200}[A-Za-z0-9])?)(/?)")
_HTML = {"Content-Type": "text/html; charset=utf-8", "Referrer-Policy": "no-referrer"}
_FILE = {"Content-Type": "application/octet-stream"}
_NOT_FOUND = problem(404, "Not Found", "The gate's indexes list nothing by that name.")


class _Visit:
    """One request, and how long it may still be kept waiting."""

    def __init__(self, environ: Environ, waiting: Callable[[], AbstractContextManager[None]]) -> None:
        self.environ, self._waiting = environ, waiting
        self.path: str = environ["PATH_INFO"]
        self.is_uv = environ.get("HTTP_USER_AGENT", "").startswith("uv/")
        self._deadline = monotonic() + HOLD_SECONDS * (_UV_HOLD_FACTOR if self.is_uv else 1)
        # The project or file that it is about.
        self.subject = ""

    def wait(self, future: Future[Any], seconds: float | None) -> Any:
        left = max(0.0, self._deadline - monotonic())
        try:
            with self._waiting():
                future.exception(left if seconds is None else min(left, seconds))
        except TimeoutError:
            raise NotYetError from None
        return future.result()

    def again(self) -> Reply:
        found = re.fullmatch(r"wait=(\d{1,3})", self.environ.get("QUERY_STRING", ""))
        turn = int(found[1]) if found else 0
        if turn < (_UV_REDIRECTS if self.is_uv else _REDIRECTS):
            here = quote(self.path.rpartition("/")[2])
            return Reply(307, {"Location": f"./{here}?wait={turn + 1}", "Cache-Control": "no-store"})
        return problem(
            503, f"wheelguard is still checking {self.subject}", "Try again.", {"Retry-After": "1"}
        )


class Routes:
    """`waiting` is entered for as long as a request keeps its thread idle."""

    def __init__(
        self, keeper: Keeper, password: str | None, waiting: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._keeper, self._journal, self._waiting = keeper, keeper.journal, waiting
        self._password = password
        self._tokens = PathTokens(each.url for each in keeper.upstreams.sources)

    def __call__(self, environ: Environ, start: StartResponse) -> Iterable[bytes]:
        reply = self._reply(_Visit(environ, self._waiting))
        body, headers = reply.body, {"X-Content-Type-Options": "nosniff", **reply.headers}
        if isinstance(body, bytes) and reply.code != 304:
            if headers.get("Content-Type") != _FILE["Content-Type"]:
                body = self._tokens.masked_bytes(body)
            headers["Content-Length"] = str(len(body))
        start(self._tokens.masked(reply.status), list(headers.items()))
        if environ["REQUEST_METHOD"] == "HEAD" or reply.code == 304:
            if not isinstance(body, bytes):
                body.close()
            return []
        sent: Iterable[bytes] = [body] if isinstance(body, bytes) else environ["wsgi.file_wrapper"](body)
        return sent

    def _reply(self, visit: _Visit) -> Reply:
        if visit.environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
            return problem(405, "Method Not Allowed", "The gate is read-only.", {"Allow": "GET, HEAD"})
        is_admitted = self._is_admitted(visit.environ.get("HTTP_AUTHORIZATION", ""))
        if visit.path in ("/health", "/healthz"):
            return self._health(is_admitted)
        if not is_admitted:
            challenge = {"WWW-Authenticate": 'Basic realm="wheelguard", charset="UTF-8"'}
            return problem(401, "Unauthorized", "Give the gate's password, with any user name.", challenge)
        told = None
        try:
            return self._route(visit)
        except NotYetError:
            self._journal.unanswered(visit.subject, f"The client did not wait for {visit.subject}.")
            return visit.again()
        except BusyError:
            code, cause, headers = 503, "The gate has too much to do. Try again.", {"Retry-After": "5"}
        except Exception as error:
            # Never 403 or 404 for a page: either sends a client on to its next index without a word.
            code, cause, headers = 502 if isinstance(error, IncompleteError) else 500, describe(error), {}
            # Its advice names the gate's own options, which a client would take for its installer's.
            told = f"{error.cause} {AGAIN}" if isinstance(error, IncompleteError) else None
        self._journal.unanswered(visit.subject, f"There was no answer for {visit.subject}. {cause}")
        self._journal.log("unanswered", subject=visit.subject, reason=cause)
        return problem(code, f"wheelguard has no answer for {visit.subject}", told or cause, headers)

    def _is_admitted(self, authorization: str) -> bool:
        if self._password is None:
            return True
        scheme, _, token = authorization.partition(" ")
        try:
            given = base64.b64decode(token).partition(b":")[2] if scheme.lower() == "basic" else b""
        except (binascii.Error, ValueError):
            return False
        # pip and Poetry send Latin-1, and uv and browsers UTF-8.
        spellings = self._password.encode(), given.decode("latin-1").encode()
        return hmac.compare_digest(given, spellings[0]) or hmac.compare_digest(*spellings)

    def _route(self, visit: _Visit) -> Reply:
        path = visit.path
        if path.startswith("/files/"):
            return self._file(visit)
        if path.startswith("/simple"):
            return self._simple(visit)
        if path.startswith("/review/") and is_safe_filename(filename := path.removeprefix("/review/")):
            return self._review(visit, filename)
        if path == "/":
            from wheelguard.gate.overview import overview

            return Reply(200, {**_HTML, "Cache-Control": "no-store"}, overview(self._keeper))
        return _NOT_FOUND

    def _health(self, is_admitted: bool) -> Reply:
        """Always 200: a gate whose upstream is down still serves what has passed."""
        keeper = self._keeper
        troubles = {"upstream": keeper.upstreams.trouble, "edit": keeper.broken_edit}
        health: dict[str, object] = {"status": "degraded" if any(troubles.values()) else "ok"}
        if is_admitted:
            policy = keeper.terms.context.criteria.policy.identity
            health |= {"version": __version__, "policy": policy, "checking": len(keeper.errands), **troubles}
        headers = {"Content-Type": "application/json", "Cache-Control": "no-store"}
        return Reply(200, headers, inert_json(health).encode())

    def _simple(self, visit: _Visit) -> Reply:
        found = _PROJECT.fullmatch(visit.path)
        if visit.path == "/simple":
            return Reply(301, {"Location": "simple/"})
        if not (found or visit.path == "/simple/"):
            return _NOT_FOUND
        if found and (not found[2] or normalise(found[1]) != found[1]):
            return Reply(301, {"Location": f"{'../' if found[2] else ''}{normalise(found[1])}/"})
        if not (form := simple.form_for(visit.environ.get("HTTP_ACCEPT", ""))):
            return problem(406, "Not Acceptable", f"Ask for {simple.JSON} or text/html.")
        if found:
            visit.subject = found[1]
            standing = self._keeper.page(found[1], visit.wait)
            if not standing.project.found:
                return _NOT_FOUND
            page = simple.project_page(standing, form, visit.environ.get("HTTP_USER_AGENT", ""))
        else:
            page = simple.front_page(sorted(each.name for each in self._keeper.upstreams.projects()), form)
        return tagged(
            visit.environ, page.tag, {"Content-Type": form, "Vary": "Accept, User-Agent"}, page.body
        )

    def _file(self, visit: _Visit) -> Reply:
        path = visit.path.removeprefix("/files").removesuffix(".metadata")
        visit.subject = filename = path.rpartition("/")[2]
        is_metadata = visit.path.endswith(".metadata")
        if not is_safe_filename(filename) or (is_metadata and not is_wheel_name(filename)):
            return _NOT_FOUND
        masked = self._tokens.masked
        answer = self._keeper.file(
            filename, lambda file: masked(unquote(path_of(file), "latin-1")) == masked(path), visit.wait
        )
        if answer is None:
            self._journal.answered(filename)
            return _NOT_FOUND
        judgement, file = answer.judgement, answer.file
        asked = "metadata" if is_metadata else "head" if visit.environ["REQUEST_METHOD"] == "HEAD" else "file"
        self._journal.decided(judgement, asked=asked, client=visit.environ.get("REMOTE_ADDR"))
        if file is None:
            return refusal(judgement)
        if not is_metadata:
            return tagged(visit.environ, f'"{judgement.sha256}"', _FILE, file)
        limit = self._keeper.terms.context.policy_for(judgement.name).limits.metadata_size
        with file:
            metadata = self._keeper.files.metadata(judgement.sha256 or "", file, limit)
        if metadata is None:
            return _NOT_FOUND
        return tagged(visit.environ, f'"{judgement.sha256}.metadata"', _FILE, metadata)

    def _review(self, visit: _Visit, filename: str) -> Reply:
        try:
            page = self._keeper.review(filename, visit.wait)
        except NotYetError:
            return Reply(
                202, {**_HTML, "Refresh": "1"}, b"<!DOCTYPE html><title>Wait</title>Making the review."
            )
        return _NOT_FOUND if page is None else Reply(200, {**_HTML, "Cache-Control": "no-store"}, page)
