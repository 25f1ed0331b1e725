"""Reads the Simple API's JSON and HTML forms, and local folders, into one shape in linear time."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urljoin

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wheelguard.errors import describe
from wheelguard.index.address import local_path
from wheelguard.index.failures import UnavailableError, too_large
from wheelguard.index.listing import ListedFile, identify

ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_HASH_IN_LINK = re.compile(r"(?:^|&)(sha\d+|md5)=([^&]+)", re.IGNORECASE)
_ADVICE = "Check that the URL is that of a Simple API index: it usually ends in /simple."


class Page(Struct, kw_only=True):
    base: str
    # On an index's front page, each entry is a project.
    files: list[ListedFile] = []
    status: str | None = None
    status_reason: str | None = None
    api_version: str = "1.0"
    digest: str = ""


class _Status(Struct):
    status: str | None = None
    # The name in the first edition of the standard.
    state: str | None = None
    reason: str | None = None


class _PageMeta(Struct, rename="kebab"):
    api_version: str | float = "1.0"
    project_status: _Status | str | None = None
    project_status_reason: str | None = None


class _Project(Struct):
    name: str


class _JsonPage(Struct, rename="kebab"):
    meta: _PageMeta = msgspec.field(default_factory=_PageMeta)
    files: list[ListedFile] | None = None
    projects: list[_Project] | None = None
    project_status: _Status | str | None = None


def _usable(table: Any, shape: type[Struct], **required: str) -> dict[str, Any]:
    """The fields of a JSON object that have the type which `shape` gives them."""
    fields: dict[str, Any] = dict(required)
    for key, value in table.items() if isinstance(table, dict) else ():
        with contextlib.suppress(msgspec.ValidationError):
            msgspec.convert({**required, key: value}, shape, strict=False)
            fields[key] = value
    return fields


def _repaired(document: Any) -> dict[str, Any]:
    """A page without the fields of a wrong type. pip reads few of them, so indexes get away with it."""
    page = _usable(document, _JsonPage)
    if isinstance(document, dict):
        page["meta"] = _usable(document.get("meta"), _PageMeta)
        if isinstance(entries := document.get("files"), list):
            page["files"] = [
                _repaired_file(each) for each in entries if isinstance(each, dict) and each.get("url")
            ]
    return page


def _repaired_file(entry: dict[str, Any]) -> dict[str, Any]:
    file = _usable(entry, ListedFile, filename="", url="")
    file.setdefault("yanked", bool(entry.get("yanked")))
    if isinstance(hashes := entry.get("hashes"), dict):
        file["hashes"] = {name: digest for name, digest in hashes.items() if isinstance(digest, str)}
    return file


def _under_each_name(files: Iterable[ListedFile]) -> Iterator[ListedFile]:
    """uv goes by an entry's `filename` and pip by its link, so where they differ the file has both names."""
    for listed in files:
        # An empty link means that there is none, but in a cached listing that it was left out.
        file = replace(listed, provenance=None) if listed.provenance == "" else listed
        if file.filename and file.url.rpartition("/")[2] == file.filename:
            yield file
            continue
        linked = _from_anchor(file.url, {})
        named = replace(file, filename=file.filename or linked.filename, hashes=file.hashes or linked.hashes)
        yield named
        if linked.filename != named.filename and identify(linked.filename):
            yield replace(named, filename=linked.filename)


def _from_json(data: bytes, url: str) -> Page:
    try:
        # Not strict, since installers accept a size that is written as a string.
        document = msgspec.json.decode(data, type=_JsonPage, strict=False)
    except msgspec.ValidationError:
        document = msgspec.convert(_repaired(msgspec.json.decode(data)), _JsonPage, strict=False)
    if document.files is None and document.projects is None:
        raise ValueError("it lists neither files nor projects")
    status = document.project_status or document.meta.project_status
    if not isinstance(status, _Status):
        status = _Status(status, reason=document.meta.project_status_reason)
    return Page(
        base=url,
        files=list(_under_each_name(document.files or ()))
        or [ListedFile(project.name, "") for project in document.projects or ()],
        status=status.status or status.state,
        status_reason=status.reason,
        api_version=str(document.meta.api_version),
    )


def _from_anchor(link: str, attributes: dict[str, str | None]) -> ListedFile:
    """Like installers, takes the file's name from the link and not from its text."""
    url, _, fragment = link.strip().partition("#")
    hashed = _HASH_IN_LINK.search(fragment)
    return ListedFile(
        filename=unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2]),
        url=url,
        hashes={hashed[1]: hashed[2]} if hashed else None,
        requires_python=attributes.get("data-requires-python"),
        upload_time=attributes.get("data-upload-time"),
        yanked=attributes.get("data-yanked") or "data-yanked" in attributes,
        provenance=attributes.get("data-provenance") or msgspec.UNSET,
    )


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.files: list[ListedFile] = []
        self.meta: dict[str | None, str | None] = {}
        self.base: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "a" and (link := attributes.get("href")):
            self.files.append(_from_anchor(link, attributes))
        elif tag == "meta":
            self.meta.setdefault(attributes.get("name"), attributes.get("content"))
        elif tag == "base" and self.base is None:
            self.base = attributes.get("href")


def _from_html(text: str, url: str) -> Page:
    anchors = _Anchors()
    # Never closed: that would only flush an unfinished tag, which some Pythons do in quadratic time.
    anchors.feed(text)
    return Page(
        base=urljoin(url, anchors.base or ""),
        files=anchors.files,
        status=anchors.meta.get("pypi:project-status"),
        status_reason=anchors.meta.get("pypi:project-status-reason"),
        api_version=anchors.meta.get("pypi:repository-version") or "1.0",
    )


def parse_page(data: bytes, url: str, place: str, content_type: str = "") -> Page:
    """The page that came from `url`, which messages call `place`. Raises UnavailableError for anything else.

    Static hosts label pages carelessly, so content that starts like JSON is read as JSON.
    """
    try:
        if data.startswith(b'{"') and data.isascii():
            # Most pages, some of many megabytes, which need not be copied twice.
            page = _from_json(data, url)
        else:
            text = data.decode(json.detect_encoding(data), "replace").lstrip("\ufeff \t\r\n")
            is_json = "json" in content_type.lower() or text.startswith("{")
            page = _from_json(text.encode(), url) if is_json else _from_html(text, url)
    except (ValueError, AssertionError, RecursionError, msgspec.DecodeError) as error:
        raise UnavailableError(f"{place} is not a valid index page: {error}.", _ADVICE) from None
    if page.api_version.partition(".")[0] != "1":
        raise UnavailableError(
            f"{place} uses version {page.api_version[:20]} of the Simple API, and wheelguard reads 1.x.",
            "Upgrade wheelguard.",
        )
    return page


def read_local(url: str, limit: int) -> bytes:
    """The bytes at a file: URL. Raises UnavailableError, with status 404 if there is no such file."""
    path = local_path(url)
    if not os.path.isfile(path):
        raise UnavailableError(f"{path} does not exist.", "Check the path.", 404)
    try:
        if os.path.getsize(path) > limit:
            raise too_large(path, limit, "index-reply-size")
        return Path(path).read_bytes()
    except OSError as error:
        raise UnavailableError(describe(error), "Check the file's permissions.") from None


def local_page(url: str, limit: int, *, flat: bool) -> Page:
    """A page, a folder's index.html or index.json, or else the folder's own entries."""
    path = Path(local_path(url))
    pages = [path] if flat else [path, path / "index.json", path / "index.html"]
    if page := next(filter(os.path.isfile, pages), None):
        if page.suffix == ".whl":
            return Page(base=page.as_uri(), files=[ListedFile(page.name, page.as_uri())])
        return parse_page(read_local(page.as_uri(), limit), page.as_uri(), str(page))
    try:
        with os.scandir(path) as entries:
            files = [
                ListedFile(entry.name, quote(os.fsencode(entry.name)), size=entry.stat().st_size)
                for entry in entries
                if os.path.exists(entry)
            ]
    except (FileNotFoundError, NotADirectoryError):
        raise UnavailableError(f"{path} does not exist.", "Check the path.", 404) from None
    except OSError as error:
        raise UnavailableError(describe(error), "Check the folder's permissions.") from None
    return Page(base=path.as_uri() + "/", files=sorted(files, key=lambda file: file.filename))
