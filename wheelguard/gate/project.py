"""One project's files as upstream lists them, and the paths at which the gate offers them."""

import bisect
import functools
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from msgspec.structs import replace
from packaging.version import Version

from wheelguard.index.address import is_local
from wheelguard.index.choice import best_offer, candidates_in, conflicting_sources, offering
from wheelguard.index.listing import Candidate, Listing, Offer
from wheelguard.index.shapes import shape_of
from wheelguard.support.grouping import grouped

_PLAIN_LINK = re.compile(r"(https?://[^/?#\\]+/|/|(?:\.\./)*)((?:[\w+%~-][\w.+%~-]*/)*)[^/]*", re.ASCII)


@functools.lru_cache(maxsize=1024)
def _folder_of(base: str, link: str) -> str:
    try:
        url = urljoin(base, link or ".")
        path = urlsplit(url).path.rpartition("/")[0]
    except ValueError:
        return "/"
    # This machine's folders are no client's business.
    return "/local/" if is_local(url) else quote(f"/{path.lstrip('/')}/".replace("//", "/"), "/%+@=,:")


def path_of(candidate: Candidate) -> str:
    """Upstream's own path for the file, with no host or query, so that a client can swap one prefix."""
    base, link = candidate.listing.base, candidate.file.url
    # Pages list thousands of links, and resolving each in full would take longer than all the rest.
    plain = None if is_local(base) else _PLAIN_LINK.fullmatch(link)
    folder = _folder_of(base, plain[1]) + plain[2] if plain else _folder_of(base, link)
    name = candidate.filename
    return folder + (quote(name) if "+" in name or "!" in name else name)


class Project:
    """It lasts for as long as upstream's pages stay the same, and so does what `notes` holds."""

    def __init__(self, name: str, listings: Sequence[Listing]) -> None:
        self.name, self.listings = name, listings
        self.found = any(each.found for each in listings)
        self.files: dict[str, Candidate] = {}
        for candidate in candidates_in(listings):
            self.files.setdefault(candidate.filename, candidate)
        self.releases: dict[Version, list[Candidate]] = grouped((c.version, c) for c in self.files.values())
        # What was worked out from the listings, each with the circumstances in which it holds.
        self.notes: dict[object, tuple[object, Any]] = {}
        self._uploads = sorted(filter(None, (each.file.uploaded for each in self.files.values())))

    def young_files(self, days: float, now: datetime) -> int:
        """It changes whenever a file comes of age."""
        return len(self._uploads) - bisect.bisect_right(self._uploads, now - timedelta(days=days))

    def offer(self, candidate: Candidate) -> Offer:
        """With `contested_by` set if another source has the name and not these bytes."""
        offer = best_offer(candidate, self.listings)
        if offer.release and not offer.release.unknown:
            shape = shape_of([each.file for each in self.releases[candidate.version]])
            offer = replace(offer, release=replace(offer.release, shape=shape))
        if len(self.listings) > 1 and conflicting_sources(candidate, self.listings):
            return replace(offer, contested_by=tuple(each.source for each in offering(self.listings)))
        return offer
