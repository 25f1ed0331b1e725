"""Says why a reviewer need not read a change, when that can be proved.

Most such files changed only by the version, or by the new name of another file.
Whoever builds a wheel chooses its version and its file names, and so could choose a substitution
that rewrites code. So equal bytes are not enough: each place must also be no more than a label.
"""

import ast
import posixpath
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from wheelguard.compare.renames import is_executable
from wheelguard.compare.review.edits import common_ends
from wheelguard.compare.review.metadata_order import in_order, same_requirements
from wheelguard.model.changes import FileChange
from wheelguard.model.release import Member, ReleaseFacts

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
_RUN = re.compile(r"[A-Za-z0-9._-]+")
_TOKEN = re.compile(r"[A-Za-z0-9._-]+|[^A-Za-z0-9._-]+")
_REST_OF_PATH = re.compile(r"[\w./@~+\[\]-]{1,1024}")


class _SwapSite(NamedTuple):
    """One place in the new text where `old` became `new`."""

    offset: int
    old: str
    new: str
    is_version: bool = False
    # The rest of a renamed file's path, when the text spells it out from here.
    path: str | None = None


def _is_generated(site: _SwapSite) -> bool:
    """Whether the part that differs is a hash or a build id on both sides, rather than a word."""
    old, new = re.split(r"([.-])", site.old), re.split(r"([.-])", site.new)
    head, tail = common_ends(old, new)
    return all(_HASH.fullmatch("".join(parts[head : len(parts) - tail])) for parts in (old, new))


def _before(text: str, site: _SwapSite) -> str:
    return text[max(0, site.offset - _NEIGHBOURHOOD) : site.offset].rpartition("\n")[2]


def _may_be_a_quantity(text: str, site: _SwapSite) -> bool:
    return bool(_NUMBER.fullmatch(site.new)) and "version" not in _before(text, site).lower()


def _is_label(text: str, site: _SwapSite) -> bool:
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


def _all_quoted(text: str, sites: Sequence[_SwapSite]) -> bool:
    strings = [found.span() for found in _STRING.finditer(text) if found[2] or found[3]]
    for site in sites:
        place = bisect_right(strings, (site.offset, 0))
        if not place or strings[place - 1][1] <= site.offset:
            return False
    return True


def _all_harmless(member: Member, old: str, new: str, sites: Sequence[_SwapSite]) -> bool:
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


class Swap(NamedTuple):
    old: str
    new: str


def _version_pattern(version: str) -> re.Pattern[str]:
    """The version, but not as a part of a longer number."""
    text = re.escape(version)
    # The text comes before the look-behinds so that the search can skip ahead to it.
    return re.compile(rf"{text}(?<![0-9]{text})(?<![0-9]\.{text})(?!\.?[0-9])")


def _differing_tokens(old: str, new: str) -> Iterator[tuple[int, Swap]]:
    """Each token that is not the same in both, with its offset in the new text."""
    offset = 0
    for old_line, new_line in zip(old.split("\n"), new.split("\n"), strict=True):
        if old_line != new_line:
            for before, after in zip_longest(_TOKEN.finditer(old_line), _TOKEN.finditer(new_line)):
                if not (before and after):
                    yield offset, Swap("", "")
                elif before[0] != after[0]:
                    yield offset + after.start(), Swap(before[0], after[0])
        offset += len(new_line) + 1


class Substitutions:
    """The substitutions that one upgrade offers."""

    def __init__(self, version: Swap, renames: Iterable[Swap]) -> None:
        self._version = version
        self._old_version, self._new_version = map(_version_pattern, version)
        # For each swap, the new paths that it came from, each from the swapped run onward.
        self._tails: dict[Swap, set[str]] = {}
        for old_path, new_path in renames:
            olds, news = _RUN.findall(old_path), list(_RUN.finditer(new_path))
            # Where the depth changed, only the file's own name has a counterpart.
            start = 0 if len(olds) == len(news) else -1
            for before, after in zip(olds[start:], news[start:], strict=False):
                if before != after[0]:
                    self._tails.setdefault(Swap(before, after[0]), set()).add(new_path[after.start() :])

    def explain(self, member: Member, old: str, new: str) -> list[Swap] | None:
        """The swaps that turn `old` into `new` when made everywhere, or None if there are no such."""
        if old.count("\n") != new.count("\n"):
            return None
        bumped = self._old_version.sub(lambda _: self._version.new, old)
        for start in dict.fromkeys((bumped, old)):
            sites = self._renamed_sites(start, new)
            if sites is None:
                continue
            if start != old:
                found = self._new_version.finditer(new)
                sites += (_SwapSite(each.start(), *self._version, is_version=True) for each in found)
            if sites and _all_harmless(member, old, new, sites):
                return sorted({Swap(site.old, site.new) for site in sites})
        return None

    def _renamed_sites(self, old: str, new: str) -> list[_SwapSite] | None:
        sites = []
        for offset, swap in _differing_tokens(old, new):
            if swap not in self._tails:
                return None
            rest = _REST_OF_PATH.match(new, offset)
            path = rest[0] if rest and rest[0] in self._tails[swap] else None
            sites.append(_SwapSite(offset, *swap, path=path))
        replaced = {site.old for site in sites}
        one_way = len(replaced) == len({(site.old, site.new) for site in sites})
        return sites if one_way and (not sites or replaced.isdisjoint(_RUN.findall(new))) else None


MOVED = "moved, with the same bytes"
RECORD = "compared by meaning: every hash was recomputed"


def _after(swaps: Iterable[Swap]) -> str:
    return "the same after " + ", ".join(f"{swap.old} → {swap.new}" for swap in swaps)


class FoldReasons:
    """Tells which changed files of one upgrade need no reading."""

    def __init__(self, old: ReleaseFacts, new: ReleaseFacts, changes: Iterable[FileChange]) -> None:
        self._old, self._new = old, new
        renames = (
            Swap(each.old_path, each.path) for each in changes if each.status == "renamed" and each.old_path
        )
        self._substitutions = Substitutions(Swap(old.version, new.version), renames)
        self._record_holds = not any(each.blocks for each in new.findings_of("record"))
        # In these a name is an instruction.
        self._never = {hook.path for hook in new.hooks} | {f"{new.dist_info}/entry_points.txt"}

    def may_fold(self, old: Member, new: Member) -> bool:
        """Whether the file acts as it did, so that only its content is in question."""
        return (
            new.path not in self._never
            and is_executable(old) == is_executable(new)
            and _role(old) == _role(new)
        )

    def reason(
        self, change: FileChange, old: Member, new: Member, texts: tuple[str, str] | None
    ) -> str | None:
        """Why the change needs no reading, or None. `texts` holds both contents, if they could be read."""
        if new.path in self._never or is_executable(old) != is_executable(new):
            return None
        if change.status == "renamed":
            return MOVED if old.sha256 == new.sha256 and _role(old) == _role(new) else None
        if new.path == f"{self._new.dist_info}/RECORD":
            return RECORD if self._record_holds else None
        if texts is None:
            return None
        if new.path == f"{self._new.dist_info}/METADATA":
            return self._metadata_reason(new, *texts)
        swaps = self._substitutions.explain(new, *texts)
        return _after(swaps) if swaps else None

    def _metadata_reason(self, member: Member, old_text: str, new_text: str) -> str | None:
        old, new = self._old.metadata, self._new.metadata
        if not (old and new and same_requirements(old, new)):
            return None
        before, after = in_order(old_text, old), in_order(new_text, new)
        if before is None or after is None:
            return None
        swaps = [] if before == after else self._substitutions.explain(member, before, after)
        if swaps is None:
            return None
        versions = Swap(*(side.headers.get("version", ("",))[0] for side in (old, new)))
        if versions.old != versions.new:
            swaps = sorted({*swaps, versions})
        return f"compared by meaning: {_after(swaps) if swaps else 'only order or spelling differs'}"


def _role(member: Member) -> tuple[str, bool]:
    """What decides whether a file runs: its suffix or a name such as `__init__.py`, and being importable."""
    name = posixpath.basename(member.path)
    return name if name.startswith("__") else posixpath.splitext(name)[1], member.site_path is None
