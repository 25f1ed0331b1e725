"""Decides whether a substitution, where it stands, can be nothing more than a new label."""

import ast
import posixpath
import re
import warnings
from bisect import bisect_right
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from wheelguard.compare.review.edits import common_ends
from wheelguard.model.release import Member

_NEIGHBOURHOOD = 100
_MOST_SITES = 10_000
_LARGEST_PARSED = 1 << 20
# Beside these a string is code, or the name of code.
_RUNS_STRINGS = re.compile(
    r"\b(?:eval|exec\w{0,4}|getattr|attrgetter|methodcaller|__import__|import_module|Function|system|[pP]open)"
    r" ?\(|decode\b|\batob\b"
)
_CALL = re.compile(r"[\w.+!-]++\(")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_SETTINGS = re.compile(r"\.(?:cfg|ini|json|toml|ya?ml)")
_IN_HOST = re.compile(r"//[^/\s\"']*\Z")
_IN_ABSOLUTE_URL = re.compile(r"//[^\s\"']*\Z")
_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
# The closing quote is optional so that an unclosed string is passed over once, not from each quote in it.
_STRING = re.compile(r"""(["'])(?:(?!\1)[^\\\n]|\\.)*+(\1)?|url\([^()\s]*+(\))?""")
_HASH = re.compile(
    r"(?=.*\d)[0-9a-f]{6,64}|(?=.*\d)[\w-]{8,64}|(?=.*[A-Z])(?=.*[a-z])(?!.*[a-z]{5})[\w-]{8,64}"
)

# Formats that nothing runs, so that a label may stand anywhere in them.
_PROSE_AND_DATA = re.compile(r"\.(?:cfg|css|csv|ini|json|map|md|pc|rst|toml|txt|xml|ya?ml)")
# With any other ending, `a.b` may as well be an attribute of a module.
_FILE_SUFFIX = re.compile(
    rf"{_PROSE_AND_DATA.pattern}|\.(?:bin|dat|dll|dylib|eot|gif|gz|html?|ico|jar|jpe?g|[cm]?js|[ot]tf|pdf|png"
    r"|pyd?|so|svg|wasm|webp|woff2?|zip)"
)


class Site(NamedTuple):
    """One place in the new text where `old` became `new`."""

    offset: int
    old: str
    new: str
    is_version: bool = False
    # The rest of a renamed file's path, when the text spells it out from here.
    path: str | None = None


def _is_generated(site: Site) -> bool:
    """Whether the part that differs is a hash or a build id on both sides, rather than a word."""
    old, new = re.split(r"([.-])", site.old), re.split(r"([.-])", site.new)
    head, tail = common_ends(old, new)
    return all(_HASH.fullmatch("".join(parts[head : len(parts) - tail])) for parts in (old, new))


def _before(text: str, site: Site) -> str:
    return text[max(0, site.offset - _NEIGHBOURHOOD) : site.offset].rpartition("\n")[2]


def _may_be_a_quantity(text: str, site: Site) -> bool:
    return bool(_NUMBER.fullmatch(site.new)) and "version" not in _before(text, site).lower()


def _is_label(text: str, site: Site) -> bool:
    before = _before(text, site)
    after = text[site.offset : site.offset + len(site.new) + _NEIGHBOURHOOD].partition("\n")[0]
    if _IN_HOST.search(before) or _RUNS_STRINGS.search(before + after) or _CALL.match(after):
        return False
    if site.is_version:
        return not _ADDRESS.fullmatch(site.new) or "version" in before.lower()
    names_the_file = site.path is not None and bool(_FILE_SUFFIX.fullmatch(posixpath.splitext(site.path)[1]))
    return _is_generated(site) or (names_the_file and not _IN_ABSOLUTE_URL.search(before))


def _shape(node: ast.AST) -> object:
    """A node without its children, and without its value if it is a string."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        return type(node.value)
    fields = [value if isinstance(value, list) else [value] for _, value in ast.iter_fields(node)]
    return type(node), [
        [... if isinstance(each, ast.AST) else repr(each) for each in field] for field in fields
    ]


def _only_strings_differ(old: str, new: str) -> bool:
    """Asks Python's own parser, since an f-string holds code and a coding line changes what is a string."""
    if len(new) > _LARGEST_PARSED:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            trees = [ast.parse(text.encode("utf-8", "surrogateescape")) for text in (old, new)]
        shapes = zip_longest(*(map(_shape, ast.walk(tree)) for tree in trees))
        return all(before == after for before, after in shapes)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _all_quoted(text: str, sites: Sequence[Site]) -> bool:
    strings = [found.span() for found in _STRING.finditer(text) if found[2] or found[3]]
    for site in sites:
        place = bisect_right(strings, (site.offset, 0))
        if not place or strings[place - 1][1] <= site.offset:
            return False
    return True


def all_harmless(member: Member, old: str, new: str, sites: Sequence[Site]) -> bool:
    if len(sites) > _MOST_SITES or not all(_is_label(new, site) for site in sites):
        return False
    if member.kind == "python":
        return _only_strings_differ(old, new)
    suffix = posixpath.splitext(member.path)[1].lower()
    if member.kind == "text" and _SETTINGS.fullmatch(suffix):
        return _all_quoted(new, [site for site in sites if _may_be_a_quantity(new, site)])
    if member.kind == "text" and (not suffix or _PROSE_AND_DATA.fullmatch(suffix)):
        return True
    return _all_quoted(new, sites)
