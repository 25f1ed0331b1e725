"""A project's page in the Simple API's two forms."""

import contextlib
import hashlib
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import Any
from urllib.parse import urljoin

import msgspec
from msgspec import Struct

from wheelguard.gate.project import Project, path_of
from wheelguard.gate.standing import Hold, Standing
from wheelguard.index.address import public
from wheelguard.index.listing import Candidate
from wheelguard.support.credentials import redact
from wheelguard.support.inert import inert
from wheelguard.support.names import is_wheel_name

JSON = "application/vnd.pypi.simple.v1+json"
HTML = "application/vnd.pypi.simple.v1+html"
_FORMS = {
    JSON: JSON,
    "application/vnd.pypi.simple.latest+json": JSON,
    HTML: HTML,
    "application/vnd.pypi.simple.latest+html": HTML,
    "text/html": "text/html",
    "text/*": "text/html",
    "application/*": JSON,
    "*/*": "text/html",
}
_QUALITY = re.compile(r";\s*q=([01](?:\.\d{0,3})?)")
_ATTRIBUTES = ("requires-python", "upload-time", "provenance")


class Page(Struct, frozen=True):
    """Compressed, since it is kept for as long as its project is."""

    packed: bytes
    tag: str

    @property
    def body(self) -> bytes:
        return zlib.decompress(self.packed)


def form_for(accept: str) -> str | None:
    """The content type that the client likes best. None if it takes none of ours."""
    best, most = None, 0.0
    for wish in (accept or "*/*").lower().split(","):
        quality = float(found[1]) if (found := _QUALITY.search(wish)) else 1.0
        if (form := _FORMS.get(wish.partition(";")[0].strip())) and quality > most:
            best, most = form, quality
    return best


def _provenance(candidate: Candidate, link: str) -> str | None:
    with contextlib.suppress(ValueError):
        url = link if link.startswith("https://") else urljoin(candidate.listing.base, link)
        if url.startswith(("https://", "http://")):
            return public(url) if "@" in url or "?" in url else url
    return None


def _own_link(candidate: Candidate) -> str:
    """Relative, so that it holds behind any proxy, and a client sends its password there too."""
    return f"../../files{path_of(candidate)}"


def _entry(candidate: Candidate, hold: Hold | None, link: Callable[[Candidate], str]) -> dict[str, Any]:
    file = candidate.file
    entry: dict[str, Any] = {
        "filename": file.filename,
        "url": link(candidate),
        "hashes": dict(each.split(":", 1) for each in file.digests),
        "requires-python": file.requires_python,
        "size": file.size,
        "upload-time": file.upload_time,
        "core-metadata": is_wheel_name(file.filename) or None,
        "provenance": _provenance(candidate, file.provenance) if isinstance(file.provenance, str) else None,
    }
    if file.yanked:
        entry["yanked"] = file.yanked is True or inert(redact(str(file.yanked)))
    elif hold:
        entry["yanked"] = inert(f"Withheld by wheelguard for {hold.rule}: {hold.reason}")
    return {key: value for key, value in entry.items() if value is not None}


def _anchors(entries: Sequence[dict[str, Any]]) -> Iterator[str]:
    for entry in entries:
        digest = next((f"#{name}={value}" for name, value in entry["hashes"].items()), "")
        attributes = {"href": entry["url"] + digest} | {
            f"data-{k}": entry[k] for k in _ATTRIBUTES if k in entry
        }
        if "core-metadata" in entry:
            attributes |= {"data-core-metadata": "true", "data-dist-info-metadata": "true"}
        if yanked := entry.get("yanked"):
            attributes["data-yanked"] = "" if yanked is True else yanked
        written = " ".join(f'{key}="{escape(value)}"' for key, value in attributes.items())
        yield f"<a {written}>{entry['filename']}</a><br>"


def _html(title: str, facts: dict[str, str], lines: Iterator[str]) -> bytes:
    head = "".join(f'<meta name="pypi:{key}" content="{escape(value)}">' for key, value in facts.items())
    start = f'<!DOCTYPE html>\n<html><head><meta charset="utf-8">{head}<title>{title}</title></head><body>'
    return "\n".join((start, *lines, "</body></html>\n")).encode("utf-8", "backslashreplace")


def _page(body: bytes) -> Page:
    return Page(zlib.compress(body, 1), f'"{hashlib.sha256(body).hexdigest()[:32]}"')


def links_page(standings: Sequence[Standing], link: Callable[[Candidate], str]) -> Page:
    """Several projects' files on one page, as --find-links takes them."""
    entries = [
        _entry(file, each.holds().get(name), link)
        for each in standings
        for name, file in each.project.files.items()
    ]
    return _page(_html("Links", {}, _anchors(entries)))


def project_page(
    standing: Standing, form: str, user_agent: str, link: Callable[[Candidate], str] = _own_link
) -> Page:
    is_poetry = user_agent.startswith("poetry/")
    holds = standing.holds_for_poetry if is_poetry else standing.holds
    subject = form == JSON, is_poetry
    return standing.noted(subject, lambda: _project_page(standing.project, holds(), form, link))


def _project_page(
    project: Project, holds: dict[str, Hold], form: str, link: Callable[[Candidate], str]
) -> Page:
    entries = [_entry(each, holds.get(name), link) for name, each in project.files.items()]
    # From 1.1 on, every file must have its size.
    api = "1.4" if all("size" in each for each in entries) else "1.0"
    marked = next((each for each in project.listings if each.status not in (None, "active")), None)
    status = {"status": marked.status or "", "reason": inert(marked.status_reason or "")} if marked else {}
    if form == JSON:
        versions = [str(each) for each in sorted(project.releases)]
        document = {
            "meta": {"api-version": api},
            "name": project.name,
            "versions": versions,
            "files": entries,
        }
        return _page(msgspec.json.encode(document | ({"project-status": status} if status else {})))
    facts = {"repository-version": api}
    if status:
        facts |= {"project-status": status["status"], "project-status-reason": status["reason"]}
    return _page(_html(f"Links for {project.name}", facts, _anchors(entries)))


def front_page(names: Sequence[str], form: str) -> Page:
    if form == JSON:
        return _page(
            msgspec.json.encode({"meta": {"api-version": "1.0"}, "projects": [{"name": n} for n in names]})
        )
    links = (f'<a href="{name}/">{name}</a><br>' for name in names)
    return _page(_html("Simple index", {"repository-version": "1.0"}, links))
