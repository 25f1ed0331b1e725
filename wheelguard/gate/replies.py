"""HTTP answers: refusals in the places where clients show them, and files in whole or in part."""

import re
from collections.abc import Mapping
from http import HTTPStatus

from msgspec import Struct

from wheelguard.gate.judged_files import JudgedFile
from wheelguard.gate.verdicts import Judgement
from wheelguard.support.credentials import redact
from wheelguard.support.inert import inert
from wheelguard.support.inert_json import inert_json
from wheelguard.support.wording import listed

_LONGEST_PHRASE = 1500
_RANGE = re.compile(r"bytes=(\d{0,19})-(\d{0,19})")


class Reply(Struct, frozen=True):
    code: int
    headers: Mapping[str, str] = {}
    # A file is sent from where it stands, for as long as Content-Length says.
    body: bytes | JudgedFile = b""
    phrase: str | None = None

    @property
    def status(self) -> str:
        """One line of printable ASCII. Poetry would read `<b>` in it as markup."""
        phrase = inert(self.phrase or HTTPStatus(self.code).phrase).replace("…", "...")
        plain = phrase.encode("ascii", "backslashreplace").decode().replace("<", r"\x3c")
        return f"{self.code} {plain[:_LONGEST_PHRASE]}"


def problem(
    code: int, title: str, detail: str = "", headers: Mapping[str, str] = {}, **more: object
) -> Reply:
    """pip and Poetry show only the reason phrase, and uv shows the body."""
    title, detail = inert(redact(title)), inert(redact(detail))
    body = inert_json({"type": "about:blank", "status": code, "title": title, "detail": detail, **more})
    kind = {"Content-Type": "application/problem+json", "Cache-Control": "no-store"}
    return Reply(code, {**kind, **headers}, body.encode(), f"{title}. {detail}".strip())


def refusal(judgement: Judgement) -> Reply:
    release = f"{judgement.name} {judgement.version}"
    if judgement.rules:
        title = f"wheelguard refused {release} for {listed(judgement.rules)}"
    else:
        title = f"wheelguard refused {release}, which could not be checked"
    detail = " ".join(filter(None, (judgement.reason, judgement.next_step, judgement.command)))
    return problem(403, title, detail, verdict=judgement.verdict, rules=judgement.rules)


def tagged(
    request: Mapping[str, str], tag: str, headers: Mapping[str, str], body: bytes | JudgedFile
) -> Reply:
    """A client that keeps a copy must ask before each use, since a verdict can change."""
    headers = {**headers, "ETag": tag, "Cache-Control": "private, no-cache"}
    if tag in request.get("HTTP_IF_NONE_MATCH", ""):
        return Reply(304, headers, body)
    if isinstance(body, bytes):
        return Reply(200, headers, body)
    headers |= {"Accept-Ranges": "bytes", "Content-Length": str(body.size)}
    # Anything but one well-formed range may be answered with the whole file.
    found = _RANGE.fullmatch(request.get("HTTP_RANGE", "").strip())
    if not (found and any(found.groups())) or request.get("HTTP_IF_RANGE", tag) != tag:
        return Reply(200, headers, body)
    if found[1] and found[2] and int(found[2]) < int(found[1]):
        return Reply(200, headers, body)
    first = int(found[1]) if found[1] else max(0, body.size - int(found[2]))
    last = min(int(found[2]), body.size - 1) if found[1] and found[2] else body.size - 1
    if first > last:
        body.close()
        return Reply(416, {"Content-Range": f"bytes */{body.size}"})
    body.seek(first)
    part = {"Content-Range": f"bytes {first}-{last}/{body.size}", "Content-Length": str(last - first + 1)}
    return Reply(206, headers | part, body)
