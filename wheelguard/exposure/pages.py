"""What an HTML page, an SVG image or a style sheet loads and runs. Its words and its links load nothing."""

import html
import re
from collections.abc import Iterator
from urllib.parse import unquote

from wheelguard.exposure.addresses import destinations, from_base64, host_sighting, remote_script
from wheelguard.exposure.javascript import read_script
from wheelguard.exposure.sightings import Sighting, UnfinishedError, blank
from wheelguard.exposure.templates import template_escapes
from wheelguard.wheel.hosts import find_mail, find_urls, host_of

# HTML's own white space, and its grammar of attributes: a quote opens a value only after a name and `=`.
_SPACE = r"\t\n\f "
_ATTRIBUTE = re.compile(
    rf"([^{_SPACE}/>][^{_SPACE}/>=]*+)"
    rf"""(?:[{_SPACE}]*+=[{_SPACE}]*+(?:"([^"]*+)"?|'([^']*+)'?|([^{_SPACE}>]*+)))?"""
)
_ATTRIBUTES = rf"(?:[{_SPACE}/]++|{re.sub(r'[(](?![?])', '(?:', _ATTRIBUTE.pattern)})*+"
# As in a browser, a comment or a tag that is left open runs to the end.
_MARKUP = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))|<!\[CDATA\[[^>]*+(?:>(?:(?!\]\]>|<[A-Za-z]|<!\[).)*+(?:\]\]>)?)?"
    rf"|<(?P<closes>/)?(?P<name>[A-Za-z][^{_SPACE}/>]*+)(?P<attributes>{_ATTRIBUTES})>?|<[!?/][^>]*+",
    re.DOTALL,
)
# Their content is text up to their end tag in HTML, and markup in SVG or with scripts off.
_TEXT_OR_MARKUP = frozenset("script style textarea title xmp iframe noembed noframes noscript".split())
_END_TAG = re.compile(rf"</([A-Za-z][^{_SPACE}/><]*+)(?=[{_SPACE}/>])")
_IN_SCRIPT = re.compile(rf"<!(?=--)|-->|</?script(?=[{_SPACE}/>])", re.IGNORECASE | re.ASCII)
# A comment, or what may hold `/*` without starting one.
_STYLE_PARTS = re.compile(
    r"""(/\*.*?(?:\*/|\Z))|\\.|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|url\([^)"']*+""", re.S | re.I
)
_LOADING = frozenset(
    "src srcset imagesrcset href action formaction data poster ping background manifest".split()
)
_FRAMES = ("iframe", "frame", "object", "embed")
_SHOWN = frozenset("alt cite content placeholder title itemtype itemprop about resource vocab".split())
_LINK_RELATIONS = frozenset("alternate author canonical help license me next prev search".split())
_STRUCTURED = re.compile(r"""\s+type=["']?application/ld\+json["']?\s*""")
_SETS = re.compile(r"\{%-?\s{0,9}(?:set|with)\b[^{}]*+")
_DEEPEST = 3


def read_style(text: str) -> Iterator[Sighting]:
    text = _STYLE_PARTS.sub(lambda found: blank(found) if found[1] else found[0], text)
    yield from destinations(text, has_comments=False)
    for found in re.finditer(r"(?i)url\(\s*+(//[^\s)]*+)", text):
        yield from host_sighting(host_of(found[1]), *found.span(1))


def read_page(text: str, depth: int = 0) -> Iterator[Sighting]:
    yield from template_escapes(text)
    for statement in _SETS.finditer(text):
        yield from (each.moved(statement.start()) for each in destinations(statement[0], has_comments=False))
    yield from _in_markup(text, depth)


def _in_markup(
    text: str, depth: int, *, is_inside: bool = False, is_foreign: bool = False
) -> Iterator[Sighting]:
    at = 0
    while tag := _MARKUP.search(text, at):
        at, whole = tag.end(), (tag["name"] or "").lower()
        is_foreign = is_foreign or whole in ("svg", "math")
        if not (name := whole.rpartition(":")[2]) or tag["closes"]:
            continue
        yield from _in_tag(name, tag, depth)
        if name not in _TEXT_OR_MARKUP or (is_inside and name not in ("script", "style")):
            continue
        body = text[at : _end_of_element(text, at, whole)]
        # Structured data for search engines is made of links.
        if name == "script" and not _STRUCTURED.fullmatch(tag["attributes"]):
            yield from (each.moved(at) for each in read_script(body))
            if is_foreign and (plain := html.unescape(body)) != body:
                known = {each.value for each in read_script(body)}
                yield from (each.at(*tag.span()) for each in read_script(plain) if each.value not in known)
        elif name == "style":
            yield from (each.moved(at) for each in read_style(body))
        if is_foreign or whole not in ("script", "style"):
            if depth == _DEEPEST:
                raise UnfinishedError(f"its markup is nested more than {_DEEPEST} times over")
            inner = _in_markup(body, depth + 1, is_inside=True) if "<" in body else ()
            yield from (each.moved(at) for each in inner)
        at += len(body)


def _end_of_element(text: str, start: int, name: str) -> int:
    if name != "script":
        ends = (each for each in _END_TAG.finditer(text, start) if each[1].lower() == name)
        return next((each.start() for each in ends), len(text))
    # After `<!--` and then `<script`, the next `</script` is part of the script.
    escapes = 0
    for mark in _IN_SCRIPT.finditer(text, start):
        if mark[0].startswith("</"):
            if escapes < 2:
                return mark.start()
            escapes = 1
        elif mark[0] == "-->":
            escapes = 0
        elif escapes == (mark[0] != "<!"):
            escapes += 1
    return len(text)


def _as_browsers_read(address: str) -> str:
    """They drop some characters, take a backslash for a slash, and need no two slashes after the scheme."""
    address = re.sub(r"^[\0- ]++|[\t\n\r]", "", address).replace("\\", "/")
    return re.sub(r"(?i)^(?:(https?:)/*+|//++)", r"\1//", address)


def _content_of(data_url: str) -> str:
    form, _, content = unquote(data_url).partition(",")
    return from_base64(content) if "base64" in form.lower() else content


def _in_tag(name: str, tag: re.Match[str], depth: int) -> Iterator[Sighting]:
    found = list(_ATTRIBUTE.finditer(tag.string, *tag.span("attributes")))
    attributes = {each[1].lower(): (each[2] or each[3] or each[4] or "").lower() for each in reversed(found)}
    is_link = name in ("a", "area") or (name == "link" and attributes.get("rel") in _LINK_RELATIONS)
    for each in found:
        key, value = each[1].lower(), html.unescape(each[2] or each[3] or each[4] or "").strip()
        if key == "content" and attributes.get("http-equiv") == "refresh":
            key, value = "ping", re.sub(r"(?i)^[\d.\s;,]*+(?:url\s*+=)?[\s\"']*+", "", value)
        if value and not key.startswith("xmlns"):
            seen = _in_attribute(name, key.removeprefix("xlink:"), value, is_link, depth)
            yield from (sighting.at(*each.span()) for sighting in seen)


def _in_attribute(tag: str, key: str, value: str, is_link: bool, depth: int) -> Iterator[Sighting]:
    address = _as_browsers_read(value)
    if key.startswith(("on", "@", "x-on", "v-on")):
        yield from read_script(value)
    elif address.lower().startswith("javascript:"):
        yield from read_script(unquote(re.sub(r"[\t\n\r]", "", value)))
    elif key == "srcdoc" or (tag in _FRAMES and address.lower().startswith("data:")):
        if depth == _DEEPEST:
            raise UnfinishedError(f"its markup is nested more than {_DEEPEST} times over")
        yield from read_page(value if key == "srcdoc" else _content_of(value), depth + 1)
    elif key == "style":
        yield from read_style(value)
    elif tag == "script" and key in ("src", "href"):
        # A template may choose among several.
        for each in (address, *(address[url.start : url.end] for url in find_urls(address) if url.start)):
            yield from remote_script(each, 0, 0)
        if address.lower().startswith("data:"):
            yield from read_script(_content_of(value))
    elif key in ("action", "formaction", "value") and (
        mail := list(find_mail(value.removeprefix("mailto:")))
    ):
        yield from (each for recipient in mail for each in host_sighting(recipient.host, 0, 0))
    elif key in _LOADING and not (is_link and key == "href") and not address.startswith("data:"):
        several = re.split(r"[\s,]+", address) if key in ("srcset", "imagesrcset", "ping") else [address]
        hosts = [host_of(each) for each in several if each.startswith("//")]
        hosts += [] if hosts and len(several) == 1 else [each.host for each in find_urls(address)]
        yield from (each for host in hosts for each in host_sighting(host, 0, 0))
    elif key not in _SHOWN and key not in _LOADING and "//" in value:
        yield from destinations(f'{key}="{value}"', has_comments=False)
