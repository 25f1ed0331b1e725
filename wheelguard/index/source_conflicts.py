"""Whether sources that offer one name agree, so that it makes no difference which of them serves it."""

import contextlib
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wheelguard.index.address import is_local, local_path
from wheelguard.index.choice import Candidate, candidates_in, offering
from wheelguard.index.digests import agreement, sha256_of
from wheelguard.index.listing import ListedFile, Listing, Offer
from wheelguard.model.job import IndexFacts
from wheelguard.model.lock import strong


def _identity(listing: Listing, file: ListedFile) -> set[str]:
    """The digests that stand for the file's bytes."""
    digests = set(strong(file.digests))
    if not digests and is_local(url := listing.offer(file).url):
        with contextlib.suppress(OSError):
            return {f"sha256:{sha256_of(local_path(url))}"}
    return digests


def _copy_in(listing: Listing, original: Listing, file: ListedFile) -> ListedFile | None:
    if listing is original:
        return file
    for other in listing.files:
        if other.filename == file.filename and _identity(listing, other) & _identity(original, file):
            return other
    return None


def conflicting_sources(chosen: Candidate, listings: Sequence[Listing]) -> list[Listing]:
    """The sources that offer the name but not these bytes, other than local copies of a remote index."""
    sources = offering(listings)
    holders = [listing for listing in sources if _copy_in(listing, chosen.listing, chosen.file)]
    remote = [listing for listing in holders if not is_local(listing.base)]

    def is_local_copy(listing: Listing) -> bool:
        return is_local(listing.base) and any(
            all(_copy_in(index, listing, each.file) for each in candidates_in([listing])) for index in remote
        )

    held = set(map(id, holders))
    return [listing for listing in sources if id(listing) not in held and not is_local_copy(listing)]


def _knowledge(release: IndexFacts | None, offers_provenance: bool = False) -> tuple[bool, ...]:
    if release is None:
        return ()
    status = release.project_status
    warns = status not in (None, "active")
    return release.yanked, status == "quarantined", warns, offers_provenance, release.uploaded is not None


def _warnings(chosen: Candidate, listings: Sequence[Listing]) -> Iterator[IndexFacts]:
    """What indexes hold against a file that may be this one, although no shared hash shows it."""
    for listing in (each for each in listings if each is not chosen.listing):
        namesakes = [file for file in listing.files if file.filename == chosen.filename]
        for file in (each for each in namesakes if each.is_yanked or listing.status == "quarantined"):
            if agreement(file.digests, tuple(_identity(chosen.listing, chosen.file))) is not False:
                yield listing.release(file)
        # A quarantined project lists no files, so a copy on this machine is all that is left of it.
        if listing.status == "quarantined" and not namesakes and is_local(chosen.listing.base):
            yield listing.release()


def best_offer(chosen: Candidate, listings: Sequence[Listing]) -> Offer:
    """Where several sources have the file: the facts of the one that knows most, and the nearest bytes."""
    copies = ((listing, _copy_in(listing, chosen.listing, chosen.file)) for listing in listings)
    offers = [listing.offer(file) for listing, file in copies if file]
    informed = max(offers, key=lambda offer: _knowledge(offer.release, offer.offers_provenance))
    nearest = next((offer for offer in offers if is_local(offer.url)), informed)
    release = max([informed.release, *_warnings(chosen, listings)], key=_knowledge)
    return replace(informed, url=nearest.url, release=release)
