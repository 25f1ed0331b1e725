"""A Simple API index on loopback that can say anything a real one can, and fail in every way."""

import base64
import hashlib
import html
import json
import os
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from packaging.utils import canonicalize_name

LONG_AGO = "2020-01-01T00:00:00.000000Z"


def isolate_installer_settings(monkeypatch):
    """Keeps this machine's pip, uv, netrc and proxy settings out of a test."""
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "POETRY_", "PDM_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    for name in ("NETRC", "UV_CREDENTIALS_DIR", "POETRY_CONFIG_DIR", "PDM_CONFIG_FILE"):
        monkeypatch.setenv(name, os.devnull)
    # pip would otherwise ask this machine's keyring.
    monkeypatch.setenv("PIP_NO_INPUT", "1")


@dataclass
class Served:
    """One file. Change `data` to make the index serve other bytes than it lists."""

    project: str
    data: bytes
    hashes: dict
    size: int
    uploaded: str | None = LONG_AGO
    yanked: bool | str = False
    requires_python: str | None = None
    provenance: bytes | None = None
    url: str | None = None


@dataclass
class Seen:
    method: str
    path: str
    headers: dict


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_GET(self):
        index = self.server.index
        # Asked as a proxy, the request names a whole URL.
        path = unquote(urlsplit(self.path).path)
        index.requests.append(Seen(self.command, self.path, dict(self.headers)))
        fault = next((fault for prefix, fault in index.faults.items() if path.startswith(prefix)), None)
        if fault and fault(self) is not False:
            return
        if index.login and self.headers.get("Authorization") != index.authorization:
            self.reply(401, headers={"WWW-Authenticate": 'Basic realm="index"'})
        else:
            self.reply(*index.answer(path))

    def do_HEAD(self):
        self.do_GET()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """Clients hang up on purpose."""


class Index:
    """Use it in a `with` block. `form` is "json" or "html", and `login` is `user:password`.

    `faults` maps a path prefix to a function of the request's handler, which answers in the index's place,
    or returns False to let it answer. `statuses` maps a project to its status.
    """

    def __init__(self, form="json", login=None, offers_provenance=False, tls=None):
        self.form, self.login, self.offers_provenance = form, login, offers_provenance
        self.files, self.statuses, self.faults, self.requests = {}, {}, {}, []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), Handler)
        self._server.index = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.root = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/simple"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def authorization(self):
        return "Basic " + base64.b64encode(self.login.encode()).decode()

    @property
    def url_with_login(self):
        user, _, password = self.login.partition(":")
        return self.url.replace("://", f"://{quote(user, safe='')}:{quote(password, safe='')}@")

    @property
    def downloads(self):
        paths = (seen.path for seen in self.requests if seen.method == "GET")
        return [unquote(path.rpartition("/")[2]) for path in paths if "/files/" in path]

    def add(self, path, **facts):
        """Lists a wheel or an sdist. The facts are fields of `Served`; `uploaded` may be a datetime."""
        path = Path(path)
        data = path.read_bytes()
        stem = path.name.partition("-")[0] if path.suffix == ".whl" else path.name.rpartition("-")[0]
        if hasattr(facts.get("uploaded"), "strftime"):
            facts["uploaded"] = facts["uploaded"].strftime("%Y-%m-%dT%H:%M:%SZ")
        facts = {"hashes": {"sha256": hashlib.sha256(data).hexdigest()}, "size": len(data), **facts}
        self.files[path.name] = Served(canonicalize_name(stem), data, **facts)
        return self.files[path.name]

    def answer(self, path):
        kind, _, name = path.strip("/").partition("/")
        projects = sorted({file.project for file in self.files.values()} | set(self.statuses))
        if kind == "files" and name in self.files:
            return 200, self.files[name].data
        if kind == "provenance" and name in self.files and self.files[name].provenance:
            return 200, self.files[name].provenance
        if kind != "simple" or (name and name not in projects):
            return (404,)
        if self.form == "json":
            page = self._json(name) if name else {"projects": [{"name": each} for each in projects]}
            body = json.dumps({"meta": {"api-version": "1.4"}, **page})
            return 200, body.encode(), {"Content-Type": "application/vnd.pypi.simple.v1+json"}
        body = self._html(name) if name else "".join(f'<a href="{each}/">{each}</a>' for each in projects)
        return 200, f"<!DOCTYPE html><html>{body}</html>".encode(), {"Content-Type": "text/html"}

    def _entries(self, project):
        for name, file in self.files.items():
            if file.project == project:
                provenance = f"{self.root}/provenance/{quote(name)}" if file.provenance else None
                yield name, file, file.url or f"../../files/{quote(name)}", provenance

    def _json(self, project):
        files = []
        for name, file, url, provenance in self._entries(project):
            entry = {"filename": name, "url": url, "hashes": file.hashes, "yanked": file.yanked}
            optional = {
                "size": file.size,
                "upload-time": file.uploaded,
                "requires-python": file.requires_python,
            }
            entry |= {key: value for key, value in optional.items() if value}
            files.append(entry | ({"provenance": provenance} if provenance or self.offers_provenance else {}))
        status = {"project-status": {"status": self.statuses[project]}} if project in self.statuses else {}
        return {"name": project, "files": files, **status}

    def _html(self, project):
        lines = [f'<meta name="pypi:project-status" content="{self.statuses.get(project, "active")}">']
        for name, file, url, provenance in self._entries(project):
            fragment = "".join(f"#{key}={value}" for key, value in list(file.hashes.items())[:1])
            values = {
                "href": url + fragment,
                "data-yanked": "" if file.yanked is True else file.yanked or None,
                "data-requires-python": file.requires_python,
                "data-provenance": provenance,
            }
            attributes = (
                f'{key}="{html.escape(value)}"' for key, value in values.items() if value is not None
            )
            lines.append(f"<a {' '.join(attributes)}>{name}</a><br>")
        return "\n".join(lines)


def status(code, headers=None, times=None):
    """A fault: answers with that status, always or only the first few times."""
    answered = []

    def fault(handler):
        if times is not None and len(answered) >= times:
            return False
        answered.append(code)
        return handler.reply(code, headers=headers)

    return fault


def stall(handler):
    """A fault: never answers."""
    handler.server.index.closing.wait()


def half_a_file(*, declare_length=True, then_stall=False):
    """A fault: sends the first half of the file, then hangs up or goes silent."""

    def fault(handler):
        data = handler.server.index.answer(unquote(handler.path))[1]
        handler.reply(200, data[: len(data) // 2], {"Content-Length": len(data) if declare_length else None})
        handler.close_connection = True
        if then_stall:
            stall(handler)

    return fault
