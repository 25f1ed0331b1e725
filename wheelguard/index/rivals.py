"""Whether sources that offer one name agree, so that it makes no difference which of them serves it."""

import contextlib
from collections.abc import Sequence

from msgspec.structs import replace

from wheelguard.index.address import is_local, local_path
from wheelguard.index.choice import Candidate
from wheelguard.index.digests import sha256_of
from wheelguard.index.listing import ListedFile, Listing, Offer


def _identity(listing: Listing, file: ListedFile) -> set[str]:
    """The digests that stand for the file's bytes. Collisions can be made for md5 and sha1."""
    digests = {digest for digest in file.digests if not digest.startswith(("md5:", "sha1:"))}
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


def rivals_of(chosen: Candidate, listings: Sequence[Listing]) -> list[Listing]:
    """The sources that offer the name but not these bytes, other than local copies of a remote index."""
    offering = [listing for listing in listings if listing.files]
    holders = [listing for listing in offering if _copy_in(listing, chosen.listing, chosen.file)]
    remote = [listing for listing in holders if not is_local(listing.base)]

    def is_local_copy(listing: Listing) -> bool:
        return is_local(listing.base) and any(
            all(_copy_in(index, listing, file) for file in listing.files) for index in remote
        )

    held = set(map(id, holders))
    return [listing for listing in offering if id(listing) not in held and not is_local_copy(listing)]


def best_offer(chosen: Candidate, listings: Sequence[Listing]) -> Offer:
    """Where several sources have the file: the facts of the one that knows most, and the nearest bytes."""
    copies = ((listing, _copy_in(listing, chosen.listing, chosen.file)) for listing in listings)
    offers = [listing.offer(file) for listing, file in copies if file]

    def knowledge(offer: Offer) -> tuple[bool, ...]:
        if (release := offer.release) is None:
            return ()
        warns = release.project_status not in (None, "active")
        return release.yanked, warns, offer.offers_provenance, release.uploaded is not None

    informed = max(offers, key=knowledge)
    nearest = next((offer for offer in offers if is_local(offer.url)), informed)
    return replace(informed, url=nearest.url)
