"""The destinations that any text names: as URLs, as mail addresses, as bare names, or encoded."""

import binascii
import itertools
import re
from collections.abc import Iterator
from urllib.parse import unquote

from wheelguard.exposure.links import is_inert, is_link
from wheelguard.exposure.sightings import Sighting
from wheelguard.wheel.hosts import Mention, find_hosts, find_urls, host_of

# Endings that few file or attribute names have, so that a value with one is a host under any key.
HOST_ENDINGS = "com|net|org|io|invalid|xyz|onion|ru|cn|biz|co|ai|dev|cloud|site|online|club|top|tk"
_SURE_ENDINGS = (".com", ".net", ".org", ".invalid", ".onion", ".xyz", ".biz")
_BARE = re.compile(rf"\.(?:{HOST_ENDINGS})(?=(?::\d{{1,5}})?(?:[/\"'`,;<\]\s]|$))")
_NAME_BEFORE = re.compile(
    r"(?:^|[\"'`,>]|[:=-] |=|[}\0]\.|(?:stun|turn)s?:)\s*(?P<slashes>//)?(?P<name>[a-z0-9][a-z0-9.-]*)$", re.M
)
_KEYED = re.compile(
    r"(?:ost(?:name)?|OST(?:NAME)?|erver|ERVER|ndpoint|NDPOINT|omain|OMAIN|roxy|ROXY|ddress)s?"
    r"[\"']?[ \t]*[:=][ \t]*\[?[\"'`]?(?P<name>[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++)"
    r"(?=(?::\d{1,5})?(?:[/\"'`]|[ \t]*$))",
    re.MULTILINE,
)
_REST_OF_KEY = re.compile(r"/[\w.-]{1,63}:\s")
_KEY_MARKS = (
    "ost",
    "OST",
    "erver",
    "ERVER",
    "ndpoint",
    "NDPOINT",
    "omain",
    "OMAIN",
    "roxy",
    "ROXY",
    "ddress",
)
_RUN_REACH = 4096
_SHORTEST_NAME = 4
_BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/_-"
_ESCAPE = re.compile(r"\\+(?:u00|x)([0-9a-fA-F]{2})|\\+(/)")


def host_sighting(host: str | None, start: int, end: int) -> Iterator[Sighting]:
    if host and not is_inert(host):
        yield Sighting("host", host, start, end)


def _places_of(mark: str, text: str) -> Iterator[int]:
    at = text.find(mark)
    while at >= 0:
        yield at
        at = text.find(mark, at + len(mark))


def _is_a_label(text: str, name: re.Match[str], end: int) -> bool:
    """Whether it starts a line as the prefix of a key, as in `example.io/role: worker`."""
    return not name[0][: name.start("name") - name.start()].strip() and bool(_REST_OF_KEY.match(text, end))


def _is_a_field(text: str, start: int, end: int) -> bool:
    """As in a shader's `vec3 colour = sample.xyz;`."""
    is_assigned = text.endswith(" = ", 0, start) and text.startswith((";", " * ", " + ", " - ", " / "), end)
    return is_assigned and text.endswith(".xyz", 0, end) and "vec" in text[max(0, start - _RUN_REACH) : end]


def _bare_names(text: str) -> Iterator[Mention]:
    """Names that are a whole value: under a key that says so, or with an ending that does."""
    for at in (at for mark in _KEY_MARKS for at in _places_of(mark, text)):
        if (found := _KEYED.match(text, at)) and (host := host_of(found["name"])):
            yield Mention(host, *found.span("name"), "url")
    for ending in _BARE.finditer(text):
        if found := _NAME_BEFORE.search(text, max(0, ending.start() - 80), ending.start()):
            start = found.start("slashes" if found["slashes"] else "name")
            # Other endings also end the names of libraries and keys, such as socket.io and margin.top.
            is_plain = (
                found["slashes"] or ending[0] in _SURE_ENDINGS or text.startswith((":", "/"), ending.end())
            )
            is_plain = is_plain or (len(ending[0]) == 3 and "." in found["name"])
            if (
                is_plain
                and not _is_a_label(text, found, ending.end())
                and not _is_a_field(text, start, ending.end())
                and (host := host_of(text[start : ending.end() + 120]))
            ):
                yield Mention(host, start, ending.end(), "url")


def from_base64(digits: str) -> str:
    digits = re.sub(r"[^A-Za-z0-9+/]", "", digits.replace("-", "+").replace("_", "/"))
    return binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + "==").decode(errors="replace")


def from_hex(digits: str) -> str:
    digits = re.sub(r"[^0-9a-fA-F]", "", digits)
    return bytes.fromhex(digits[: len(digits) // 2 * 2]).decode(errors="replace")


def _unescaped(run: str) -> str:
    return _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), run)


# What `://` becomes, what the rest of the address is then made of, and how to decode that.
# In base64 it has three forms, by where it falls in a group of three bytes.
_ENCODINGS = (
    (("Oi8v",), r"[\w+/-]*", lambda run: from_base64(run)),
    (("ovL",), r"[\w+/-]*", lambda run: from_base64("D" + run)),
    (("6Ly",), r"[\w+/-]*", lambda run: from_base64("AAA" + run)),
    (("3a2f2f", "3A2F2F"), r"[0-9a-fA-F]*", from_hex),
    (("%3A%2F%2F", "%3a%2f%2f"), r"[\w%.~-]*", unquote),
    ((":\\/\\/", ":\\u002", "\\u003a", "\\u003A", "\\x3a", "\\x3A"), r"[\w\\/:.@-]*", _unescaped),
)


def encoded_destinations(text: str) -> Iterator[Sighting]:
    """URLs in base64, in hex, in escapes or written backwards. Each is found by the form that `://` takes."""
    for marks, characters, decode in _ENCODINGS:
        run = re.compile(characters, re.ASCII)
        for at in (at for mark in marks for at in _places_of(mark, text)):
            encoded = run.match(text, at, at + 400)[0]  # type: ignore[index]
            if not (plain := next(find_urls(decode(encoded)), None)):
                continue
            mention = Mention(plain.host, at - len(_letters_before(text, at)), at + len(encoded), "url")
            # Some writers of JSON escape every slash, also in links.
            if not (decode in (_unescaped, unquote) and is_link(text, mention)) and not _in_media(text, at):
                yield from host_sighting(plain.host, mention.start, mention.end)
    for found in re.finditer(r"//:s?(?:ptth|sw)", text):
        start = max(0, found.start() - 200)
        for backwards in find_urls(text[start : found.end()][::-1]):
            yield from host_sighting(backwards.host, found.end() - backwards.end, found.end())


def _letters_before(text: str, at: int) -> str:
    before = text[max(0, at - 12) : at]
    return before[len(before.rstrip(_BASE64)) :]


def _in_media(text: str, at: int) -> bool:
    """Whether it lies in an embedded image, font or source map, which holds its maker's links."""
    before = text[max(0, at - _RUN_REACH) : at]
    rest = before.rstrip(_BASE64 + "%.")
    return (not rest and len(before) == _RUN_REACH) or bool(
        re.search(r"(?:data:(?:image|font|application/(?:x-)?font)|sourceMappingURL=)[^,\s]*,$", rest[-80:])
    )


def names_among_bytes(data: bytes) -> Iterator[bytes]:
    """The bare hosts and mail addresses that are whole strings of a binary format."""
    for ending in re.finditer(
        rf"\.(?:{'|'.join(each[1:] for each in _SURE_ENDINGS)})(?![ -~])".encode(), data
    ):
        before = data[max(0, ending.start() - 100) : ending.start()]
        rest = before.rstrip(b"abcdefghijklmnopqrstuvwxyz0123456789.-_@")
        if len(before) - len(rest) >= _SHORTEST_NAME and not b" " <= rest[-1:] <= b"~":
            yield before[len(rest) :] + ending[0]


def _is_unfinished(text: str, mention: Mention) -> bool:
    """Whether a placeholder gives the end of its name, as in `https://api.global.{suffix}`."""
    has_path = "/" in text[mention.start : mention.end].partition("//")[2]
    return not has_path and text.startswith((".{", ".${", ".\0"), mention.end - 1)


def destinations(text: str, *, has_comments: bool = True) -> Iterator[Sighting]:
    """Every address in a text that is no link."""
    for mention in itertools.chain(find_hosts(text), _bare_names(text)):
        if is_inert(mention.host) or _is_unfinished(text, mention):
            continue
        if not is_link(text, mention, has_comments=has_comments):
            yield Sighting("host", mention.host, mention.start, mention.end)
    yield from encoded_destinations(text)


def remote_script(address: str, start: int, end: int) -> Iterator[Sighting]:
    """A script that is loaded from elsewhere. Another version of the same one is no other."""
    if re.match(r"\s*(?:\w+:)?//", address) and (host := host_of(address)) and not is_inert(host):
        unversioned = re.sub(
            r"\d[\w.]*?(?=[/-]|\.min|\.m?js|$)", "", address.partition("//")[2].partition("?")[0]
        )
        yield Sighting("host", host, start, end)
        yield Sighting("call", "remote script", start, end, unversioned)
