"""What an HTML page, an SVG image or a style sheet loads and runs. Its words and its links load nothing."""

import html
import re
from collections.abc import Iterator

from wheelguard.exposure.addresses import destinations, from_base64, host_sighting, remote_script
from wheelguard.exposure.javascript import read_script
from wheelguard.exposure.sightings import Sighting, blank
from wheelguard.exposure.templates import template_escapes
from wheelguard.wheel.hosts import find_mail, find_urls, host_of

# As in a browser, a comment or a tag that is left open runs to the end. In some elements a comment is
# only text, so their end ends it too.
_MARKUP = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|</(?i:textarea|title|xmp|no\w{5,6}|iframe)|\Z))"
    r"""|<(?P<name>[A-Za-z][^\s/>]*+)(?P<attributes>(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+)>?""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_LOADING = frozenset("src srcset href action formaction data poster ping background manifest".split())
_SHOWN = frozenset("alt cite content placeholder title itemtype itemprop about resource vocab".split())
_LINK_RELATIONS = frozenset("alternate author canonical help license me next prev search".split())
_STRUCTURED = re.compile(r"""\s+type=["']?application/ld\+json["']?\s*""")
_SETS = re.compile(r"\{%-?\s{0,9}(?:set|with)\b[^{}]*+")
_DEEPEST = 3


def read_style(text: str) -> Iterator[Sighting]:
    return destinations(re.sub(r"/\*.*?(?:\*/|\Z)", blank, text, flags=re.DOTALL), has_comments=False)


def read_page(text: str, depth: int = 0) -> Iterator[Sighting]:
    yield from template_escapes(text)
    for statement in _SETS.finditer(text):
        yield from (each.moved(statement.start()) for each in destinations(statement[0], has_comments=False))
    at = 0
    while tag := _MARKUP.search(text, at):
        at = tag.end()
        if not (name := (tag["name"] or "").lower().rpartition(":")[2]):
            continue
        yield from _in_tag(name, tag, depth)
        if name in ("script", "style"):
            closing = re.compile(rf"</(?:\w+:)?{name}", re.IGNORECASE).search(text, at)
            body = text[at : closing.start() if closing else len(text)]
            # Structured data for search engines is made of links.
            if not _STRUCTURED.fullmatch(tag["attributes"]):
                yield from (
                    each.moved(at) for each in (read_script if name == "script" else read_style)(body)
                )
            at += len(body)


def _in_tag(name: str, tag: re.Match[str], depth: int) -> Iterator[Sighting]:
    found = list(_ATTRIBUTE.finditer(tag.string, *tag.span("attributes")))
    attributes = {each[1].lower(): (each[2] or each[3] or each[4] or "").lower() for each in reversed(found)}
    is_link = name in ("a", "area") or (name == "link" and attributes.get("rel") in _LINK_RELATIONS)
    for each in found:
        key, value = each[1].lower(), html.unescape(each[2] or each[3] or each[4] or "").strip()
        if key == "content" and attributes.get("http-equiv") == "refresh":
            key = "ping"
        if value and not key.startswith("xmlns"):
            seen = _in_attribute(name, key.removeprefix("xlink:"), value, is_link, depth)
            yield from (sighting.at(*each.span()) for sighting in seen)


def _in_attribute(tag: str, key: str, value: str, is_link: bool, depth: int) -> Iterator[Sighting]:
    # A browser drops these from an address, and takes a backslash for a slash.
    address = re.sub(r"[\t\n]", "", value).replace("\\", "/")
    if key.startswith(("on", "@", "x-on", "v-on")) or address.lower().startswith("javascript:"):
        yield from read_script(value)
    elif key == "srcdoc" and depth < _DEEPEST:
        yield from read_page(value, depth + 1)
    elif key == "style":
        yield from read_style(value)
    elif tag == "script" and key in ("src", "href"):
        # A template may choose among several.
        for each in (address, *(address[url.start : url.end] for url in find_urls(address) if url.start)):
            yield from remote_script(each, 0, 0)
        if address.lower().startswith("data:"):
            form, _, content = value.partition(",")
            yield from read_script(from_base64(content) if "base64" in form else content)
    elif key in ("action", "formaction", "value") and (
        mail := list(find_mail(value.removeprefix("mailto:")))
    ):
        yield from (each for recipient in mail for each in host_sighting(recipient.host, 0, 0))
    elif key in _LOADING and not (is_link and key == "href") and not address.startswith("data:"):
        hosts = [host_of(address)] if address.startswith("//") else [each.host for each in find_urls(address)]
        yield from (each for host in hosts for each in host_sighting(host, 0, 0))
    elif key not in _SHOWN and key not in _LOADING and "//" in value:
        yield from destinations(f'{key}="{value}"', has_comments=False)
