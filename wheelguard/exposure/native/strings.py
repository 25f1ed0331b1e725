"""Finds the hosts among a binary's strings, and tells the likely destinations from the links.

Rust and Go put nothing between one string and the next, so neither end of an address need be marked.
"""

import functools
import re
from collections.abc import Iterator
from string import ascii_lowercase
from typing import NamedTuple

from wheelguard.exposure.certificates import certificates_in_text
from wheelguard.exposure.native.image import Source
from wheelguard.wheel.hosts import find_urls, host_of, is_nowhere

_PIECE = 1 << 20
_BEFORE, _AFTER = 120, 300
_STEPS_PER_ADDRESS = 10
_LONGEST_CERTIFICATE = 1 << 14
# Where only its ending says that something is a host, the ending must be one that few other names have.
_ENDINGS = "invalid|online|onion|cloud|click|site|shop|com|net|org|xyz|top|biz|dev|app|icu|io|ru|su|cn|ai"
_PRINTABLE = bytes(range(0x20, 0x7F)) + b"\t\n\r"
_URL, _WIDE_URL = re.compile(b"://"), re.compile(b":\0/\0/\0")
_BARE_END = re.compile(rb"\.(?:%b|\d{1,3}\.\d{1,3}\.\d{1,3})(?::\d{2,5})?\0" % _ENDINGS.encode())
_WIDE_BARE_END = re.compile(
    rb"\.\0(?:%b|(?:[\d.]\0){5,11})\0\0" % re.sub(r"\w", "\\g<0>\0", _ENDINGS).encode()
)
# An address that starts with a small number is far likelier to be a version or an object identifier.
_BARE = re.compile(r"(?:(?:[a-z0-9-]{1,63}\.){1,6}[a-z]+|(?:[3-9]\d|[12]\d\d)(?:\.\d+){3})(?::\d+)?")
_RECIPIENT = re.compile(r"(?:(?:to|b?cc): ?)?([\w.+-]{1,64}@(?:[a-z0-9-]{1,63}\.){1,6}[a-z]+)", re.IGNORECASE)
_RUNS_ON = re.compile(rf"://(?:[a-z0-9-]{{1,63}}\.){{1,6}}(?:{_ENDINGS})")
_SCHEME = re.compile(r"(?:https?|wss?|s?ftps?|tcp)\Z", re.IGNORECASE)
_FETCHES = re.compile(
    r"(?:curl|wget|iwr|irm|Invoke-\w+|certutil|bitsadmin|mshta|git clone|--(?:extra-)?index-url) [^\n]*\Z"
    r"|(?:url(?:open|retrieve)|Request|get|post|put|fetch|Download\w+)\(['\"]\Z",
    re.IGNORECASE,
)
_PROSE_ENDS = (" ", "\t", "\n", "(", "<", "[", "'", '"', "`")
_PAGE = re.compile(r"[^\s]*?(?:/(?:issues|docs?|wiki|licenses?|blob|manual|rfc\d*)\b|\.html?\b|#)")
# How a certificate, such as that of a file's signature, marks a URI or a string: a tag, then a length.
_IN_CERTIFICATE = re.compile(rb"[\x86\x16].(?:https?|ldap)\Z", re.DOTALL)


class Hosts(NamedTuple):
    # Each host that is likely a destination, with the text around it.
    used: dict[str, str]
    # Those, and the hosts of links.
    named: set[str]


def _around(data: bytes, at: int, width: int) -> tuple[str, str]:
    """The printable text before and from `at`, in characters of `width` bytes."""
    before = data[max(at % width, at - _BEFORE * width) : at : width]
    after = data[at : at + _AFTER * width : width]
    start, end = len(before.rstrip(_PRINTABLE)), len(after) - len(after.lstrip(_PRINTABLE))
    return before[start:].decode(), after[:end].decode()


@functools.lru_cache(maxsize=1024)
def _host_at(text: str) -> str | None:
    """The host of the URL whose `://` starts the text, which may run on into the next string."""
    first = next((each for each in find_urls(text) if each.start == 0), None)
    found = _RUNS_ON.match(text)
    # Capitals after a name in lower case are the next string's.
    if first and (not found or text[: first.end].islower() or "/" in text[3 : first.end]):
        return first.host
    return host_of(found[0][1:]) if found else None


def _is_link(before: str, after: str, has_reach: bool) -> bool:
    scheme = _SCHEME.search(before)
    lead = before[: scheme.start()] if scheme else before.rstrip(ascii_lowercase)
    if _FETCHES.search(lead):
        return False
    return (bool(lead.strip()) and lead.endswith(_PROSE_ENDS)) or (not has_reach and bool(_PAGE.match(after)))


def _sites(
    source: Source, patterns: list[re.Pattern[bytes]]
) -> Iterator[tuple[re.Pattern[bytes], bytes, int]]:
    """Each match, as an offset into a piece of the file that holds its surroundings too."""
    margin = 2 * _AFTER
    for start in range(0, source.size, _PIECE):
        lead = min(start, margin)
        data = source.read(start - lead, lead + _PIECE + margin)
        for pattern in patterns:
            for found in pattern.finditer(data, lead):
                if found.start() < lead + _PIECE:
                    source.spend(_STEPS_PER_ADDRESS)
                    yield pattern, data, found.start()


def find_hosts(source: Source, *, has_reach: bool, is_windows: bool) -> Hosts:
    """`has_reach` says that the binary could contact a host itself, so that a bare name is worth telling."""
    wide = [_WIDE_URL, *[_WIDE_BARE_END] * has_reach] if is_windows else []
    hosts = Hosts({}, set())
    for pattern, data, at in _sites(source, [_URL, _BARE_END, *wide]):
        before, after = _around(data, at, 2 if pattern in wide else 1)
        if pattern in (_URL, _WIDE_URL):
            host = _host_at(after)
            is_link = _is_link(before, after, has_reach) or bool(_IN_CERTIFICATE.search(data, at - 7, at))
        elif mail := _RECIPIENT.fullmatch(before + after):
            host, is_link = mail[1].lower(), False
        else:
            is_bare = has_reach and _BARE.fullmatch(before + after)
            host, is_link = host_of(before + after) if is_bare else None, False
        if host and not is_nowhere(host):
            hosts.named.add(host)
            if not is_link:
                hosts.used.setdefault(host, before[-40:] + after[:120])
    return hosts


def find_certificates(source: Source) -> Iterator[str]:
    for start in range(0, source.size, _PIECE):
        if b"BEGIN CERTIFICATE" in (data := source.read(start, _PIECE + _LONGEST_CERTIFICATE)):
            for each in certificates_in_text(data.decode("latin-1")):
                source.spend(_STEPS_PER_ADDRESS)
                yield each.name
