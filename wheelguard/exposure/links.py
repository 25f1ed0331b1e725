"""Whether an address is only shown to a reader, by the words around it. The rest are destinations."""

import functools
import re

from wheelguard.exposure.sightings import line_around
from wheelguard.wheel.hosts import Mention, is_nowhere

_REACH = 120
# Their URLs name formats and licences.
_NAMESPACES = re.compile(
    r"(?:.*\.)?(?:w3\.org|json-schema\.org|schema\.org|purl\.org|ns\.adobe\.com|openxmlformats\.org"
    r"|schemas\.microsoft\.com|xmlsoap\.org|oasis-open\.org|inkscape\.org|sodipodi\.sourceforge\.net"
    r"|creativecommons\.org|opensource\.org|spdx\.org|ietf\.org|rfc-editor\.org|doi\.org|arxiv\.org"
    r"|wikipedia\.org|schemastore\.org|opengis\.net)"
)
_OPENING = r"""\\?["'`]?\]?\s*(?:=>|[:=,(>])\s*[\[{(]?\s*\\?["'`]?$"""
_LOADED = re.compile(
    rf"(?:\b(?:src|srcset|action|formaction|poster|ping)|location(?:\.href)?){_OPENING}"
    r"|(?:\burl\(|@import)\W{0,4}$"
    r"|<(?:link|base|script|use|image)\b[^<>]*$"
    r"|\b(?:curl|wget|iwr|irm|invoke-\w+|git clone|(?:pip3?|npm) install"
    r"|(?:index|registry)[-_ ]?url)\b[^;|&]*$",
    re.IGNORECASE,
)
_IN_SCHEMA_LIST = re.compile(r'schemaLocation="[^"]*$')
_KEY = re.compile(rf"([\w$:.-]{{1,60}}){_OPENING}")
_LINK_WORDS = frozenset(
    """
    about attribution author authors blog bugs changelog citation cite contact contributors copyright credit
    credits description doc docs doctype documentation example examples faq funding guide help hint homepage
    href issue issues learn licence license link links maintainer maintainers more namespace note notes ns
    placeholder policy pricing privacy readme ref reference references schema see
    spec support terms title tooltip tracker tutorial vocabulary website xmlns
    """.split()
)
# These name a page about the project if the address is on a forge, and otherwise a place to download from.
_SOURCE_WORDS = frozenset("repo repository source sources".split())
_FORGE = re.compile(r"git[\w.]*\.\w+/|bitbucket\.org/|codeberg\.org/")
_FORGE_PAGE = re.compile(r"/(?:blob|commit|discussions|issues|pull|tree|wiki)(?:/|$)")
_PAGE = re.compile(r"\w/docs?/|\.(?:html?|dtd|xsd)$")
# These say nothing by themselves, so the key of what holds them decides.
_PLAIN_KEYS = ("url", "email", "web")
_OUTER_KEY = re.compile(r"""(\w++)["']?:\s*+(?:\[?\s*+\{[^{}]*+|(?<=\s\s)[^{}\n]*+(?:\n  [^{}\n]*+)?)$""")
_DOWNLOAD = re.compile(
    r"/(?!.*/(?:blob|tree)/)\S*\.(?:bat|bin|ckpt|dll|exe|m?js|pickle|pkl|ps1|pth?|py|sh|so|t?gz|whl|zip)$"
)
_SENDING_WORDS = frozenset(
    """
    api bcc callback cc endpoint hook host proxy recipient recipients server telemetry to upload webhook
    """.split()
)
_LEADS_TO_NEXT_LINE = re.compile(r"[:=(]\s*[\"'`]$|[\w,] (?:see|visit|at|from):?\s*$")
_SENTENCE_BEFORE = re.compile(
    r"(?:[A-Za-z]{2}[,.:;)`'\"]{0,2} +[A-Za-z(]+[,.:;)]?|\b(?:see|visit|at|from|or|and|e\.g\.|[a-z]+\.)[:,]?)"
    r"(?:\s|\\[nt])+[(<\[`]?$|\]\($|\]: +$|[a-z.:]\\n$",
    re.IGNORECASE,
)
_SENTENCE_AFTER = re.compile(r"[^\s\"'`]*+ +[a-z]+ +[a-z]+\b")
_COMMENT = re.compile(
    r"\s*(?:#(?!!)|//|/?\*(?!\))|;|--\s|<!|\{#|rem\s|::)|.*\s(?:#|//)\s[^\"']*$", re.IGNORECASE
)
# A link that is given data at the end of its query carries that data away.
_CARRIES_DATA = re.compile(r"[^\s\"'`]*?[?&#][\w-]*=?(?:\0|\$\{|[\"'`]\s*\+)")


@functools.lru_cache(maxsize=1024)
def _is_link_key(key: str, is_source: bool) -> bool:
    words = {each.lower() for each in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", key)}
    is_named = not words.isdisjoint(_LINK_WORDS) or (is_source and not words.isdisjoint(_SOURCE_WORDS))
    return key in ("window.open", "id", "$id") or (is_named and words.isdisjoint(_SENDING_WORDS))


def _is_under_link_key(text: str, mention: Mention, key: str) -> bool:
    address = text[mention.start : mention.end]
    if key in _PLAIN_KEYS and (
        outer := _OUTER_KEY.search(text[max(0, mention.start - _REACH) : mention.start])
    ):
        key = outer[1]
    is_source = bool(_FORGE.match(mention.host)) or address.endswith(".git")
    return _is_link_key(key, is_source) and not _DOWNLOAD.search(address.partition("//")[2])


def is_inert(host: str) -> bool:
    """Whether nothing can be gained by sending to it, however it is used."""
    return is_nowhere(host) or bool(_NAMESPACES.fullmatch(host))


def is_link(text: str, mention: Mention, *, has_comments: bool = True) -> bool:
    before, after = line_around(text, mention.start, mention.end, _REACH)
    if before.endswith(
        ('<a href="', '<a href=\\"', "mailto:", "<code>", "<p>", "<li>")
    ) or _IN_SCHEMA_LIST.search(before):
        return True
    if after.startswith("</a>"):
        return True
    if has_comments and len(before) < _REACH and _COMMENT.match(before):
        return True
    if _LOADED.search(before):
        return False
    if _CARRIES_DATA.match(after):
        return bool(_SENTENCE_BEFORE.search(before[-50:]))
    if _FORGE.match(mention.host) and _FORGE_PAGE.search(text, mention.start, mention.end):
        return not after.startswith("?raw")
    if mention.form == "mail" and before.endswith(" <"):
        return not re.search(r"\b(?:to|b?cc)\W{1,6}[\w .]*<$", before, re.IGNORECASE)
    if not before.strip(" \t\"'`"):
        # A formatter may put a long value on the line after its key.
        before = text[max(0, mention.start - _REACH) : mention.start]
        before = before if _LEADS_TO_NEXT_LINE.search(before) else ""
    if (key := _KEY.search(before[-80:])) and _is_under_link_key(text, mention, key[1]):
        return True
    if not key and _PAGE.search(text, mention.start, mention.end) and not after.startswith("?"):
        return True
    return bool(_SENTENCE_BEFORE.search(before[-50:]) or _SENTENCE_AFTER.match(after))
