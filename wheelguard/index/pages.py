"""Reads the Simple API's JSON and HTML forms into one shape, in time linear in the page."""

from html.parser import HTMLParser
from urllib.parse import unquote, urljoin

import msgspec
from msgspec import Struct

from wheelguard.index.failures import UnavailableError
from wheelguard.index.listing import ListedFile
from wheelguard.support.user_files import detect_encoding

ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_ADVICE = "Check that the URL is that of a Simple API index: it usually ends in /simple."


class Page(Struct, kw_only=True):
    base: str
    # On an index's front page, each entry is a project.
    files: list[ListedFile] = []
    status: str | None = None
    status_reason: str | None = None
    api_version: str = "1.0"


class _Status(Struct):
    status: str | None = None
    # The name in the first edition of the standard.
    state: str | None = None
    reason: str | None = None


class _Meta(Struct, rename="kebab"):
    api_version: str | float = "1.0"
    project_status: _Status | str | None = None
    project_status_reason: str | None = None


class _Project(Struct):
    name: str


class _Document(Struct, rename="kebab"):
    meta: _Meta = msgspec.field(default_factory=_Meta)
    files: list[ListedFile] | None = None
    projects: list[_Project] | None = None
    project_status: _Status | str | None = None


def _from_json(data: bytes, url: str) -> Page:
    # Not strict, since installers accept a size that is written as a string.
    document = msgspec.json.decode(data, type=_Document, strict=False)
    if document.files is None and document.projects is None:
        raise ValueError("it lists neither files nor projects")
    status = document.project_status or document.meta.project_status
    if not isinstance(status, _Status):
        status = _Status(status, reason=document.meta.project_status_reason)
    return Page(
        base=url,
        files=document.files or [ListedFile(project.name, "") for project in document.projects or ()],
        status=status.status or status.state,
        status_reason=status.reason,
        api_version=str(document.meta.api_version),
    )


def _from_anchor(link: str, attributes: dict[str, str | None]) -> ListedFile:
    """Like installers, takes the file's name from the link and not from its text."""
    url, _, fragment = link.strip().partition("#")
    algorithm, _, digest = fragment.partition("&")[0].partition("=")
    return ListedFile(
        filename=unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2]),
        url=url,
        hashes={algorithm: digest} if digest else None,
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
    """Static hosts label pages carelessly, so content that starts like JSON is read as JSON."""
    text = data.decode(detect_encoding(data), "replace").lstrip("\ufeff \t\r\n")
    try:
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
