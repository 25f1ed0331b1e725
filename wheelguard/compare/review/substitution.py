"""Proves that a file changed only by the version, or by the new name of another file.

Whoever builds a wheel chooses its version and its file names, and so could choose a substitution
that rewrites code. Equal bytes are therefore not enough: `sites` must accept every place as well.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from wheelguard.compare.review.sites import Site, all_harmless
from wheelguard.model.release import Member

_RUN = re.compile(r"[A-Za-z0-9._-]+")
_TOKEN = re.compile(r"[A-Za-z0-9._-]+|[^A-Za-z0-9._-]+")
_REST_OF_PATH = re.compile(r"[\w./@~+\[\]-]{1,1024}")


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
                sites += (Site(each.start(), *self._version, is_version=True) for each in found)
            if sites and all_harmless(member, old, new, sites):
                return sorted({Swap(site.old, site.new) for site in sites})
        return None

    def _renamed_sites(self, old: str, new: str) -> list[Site] | None:
        sites = []
        for offset, swap in _differing_tokens(old, new):
            if swap not in self._tails:
                return None
            rest = _REST_OF_PATH.match(new, offset)
            path = rest[0] if rest and rest[0] in self._tails[swap] else None
            sites.append(Site(offset, *swap, path=path))
        replaced = {site.old for site in sites}
        one_way = len(replaced) == len({(site.old, site.new) for site in sites})
        return sites if one_way and (not sites or replaced.isdisjoint(_RUN.findall(new))) else None
