"""Which files of an index a lock's pin stands for, and which one a wheel on disk is."""

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.checks.release import hash_mismatch
from wheelguard.engine.planning.finder import (
    Constraint,
    Finder,
    IndexFindingError,
    NoSuchFileError,
    NotListedError,
    Pick,
    find_version,
)
from wheelguard.errors import IncompleteError
from wheelguard.index.address import as_url, is_local
from wheelguard.index.choice import Candidate, candidates_in
from wheelguard.index.digests import Promise, agreement, sha256_of
from wheelguard.index.failures import OtherBytesError
from wheelguard.index.listing import ListedFile, Listing, Offer, is_safe_filename
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import IndexFacts, WheelFile
from wheelguard.model.lock import Lock, LockedFile, Pin, strong
from wheelguard.support.wording import listed


class Wanted(Struct, frozen=True):
    """A file to fetch, and the hashes of which it must have one."""

    offer: Offer
    accepted: tuple[str, ...] = ()


def find_pin(finder: Finder, pin: Pin, lock: Lock, pick: Pick, wanted: str) -> list[Wanted]:
    """`pick` chooses among the release's files, and `wanted` says in words what it looks for."""
    if pin.source != "index":
        return [Wanted(_direct(pin, file), file.hashes or pin.hashes) for file in pin.files[:1]]
    constraint = Constraint(lock, pin, strong(pin.hashes))
    if not pin.files:
        return [
            Wanted(offer, pin.hashes)
            for offer in find_version(finder, pin.version or "", pick, wanted, constraint)
        ]
    # Installers choose among the files that the lock names, whatever else the index has gained since.
    named = {file.filename: file for file in pin.files}
    listing = Listing(project=pin.name, source=lock.path, files=tuple(map(_as_listed, pin.files)))
    if not (chosen := [named[each.filename] for each in pick(candidates_in([listing]))]):
        raise IncompleteError(
            f"{pin.name} {pin.version} has no {wanted}.",
            "Lock for this platform, or choose the target with --platform and --python-version.",
        )
    return [
        Wanted(offer, pin.hashes_of(offer.filename)) for offer in _locate(finder, chosen, constraint, pin)
    ]


def _as_listed(file: LockedFile) -> ListedFile:
    return ListedFile(file.filename, "", dict(digest.partition(":")[::2] for digest in file.hashes))


def _direct(pin: Pin, file: LockedFile) -> Offer:
    url = as_url(file.url or pin.origin or "", pin.location.path)
    if not (is_local(url) or is_safe_filename(file.filename)):
        raise IncompleteError(f"{file.filename} is not the name of a wheel or an sdist.", "Correct the lock.")
    return Offer(project=pin.name, filename=file.filename, url=url)


def named_files(accepted: dict[str, tuple[str, ...]]) -> Pick:
    """Picks files by name. Where two sources have one, that with an accepted hash wins."""

    def pick(candidates: list[Candidate]) -> list[Candidate]:
        named = [each for each in candidates if each.filename in accepted]
        order = {False: 0, None: 1, True: 2}
        named.sort(key=lambda each: order[agreement(each.file.digests, accepted[each.filename])])
        return list({each.filename: each for each in named}.values())

    return pick


def _locate(finder: Finder, files: list[LockedFile], constraint: Constraint, pin: Pin) -> list[Offer]:
    """A pin that is bound to an index gets its files from that index, never from a URL beside it."""
    by_url = pin.origin is None and all(file.url for file in files)
    if by_url and not finder.client.settings.names_sources:
        return [_with_facts(finder, _direct(pin, file), file, constraint) for file in files]
    try:
        offers = finder.search(named_files({file.filename: file.hashes for file in files}), constraint)
        sources = "the source that has its other files"
    except NotListedError as error:
        if not (by_url or isinstance(error, NoSuchFileError)):
            raise
        offers, sources = [], error.sources
    found = {offer.filename for offer in offers}
    missing = [file for file in files if file.filename not in found]
    if missing and not by_url:
        raise IncompleteError(
            f"The lock names {listed([file.filename for file in missing], 2)}, not found on {sources}.",
            "Lock again: a file that was deleted may have been malicious.",
        )
    return offers + [_direct(pin, file) for file in missing]


def _with_facts(finder: Finder, offer: Offer, file: LockedFile, constraint: Constraint) -> Offer:
    """For a URL with no index: the user's index may know the same bytes, and whether they are yanked."""
    if is_local(offer.url) or not file.hashes:
        return offer
    try:
        (listed_offer,) = finder.search(named_files({file.filename: file.hashes}), constraint)
    except IndexFindingError:
        raise
    except IncompleteError as error:
        return replace(offer, release=finder.without_facts(error))
    if agreement(listed_offer.digests, file.hashes):
        return replace(listed_offer, url=offer.url)
    unknown = Check("skipped", "the lock names a URL but no index, and no index lists these bytes")
    return replace(offer, release=IndexFacts(index="", unknown=unknown))


def look_up(finder: Finder, wheel: WheelFile) -> tuple[WheelFile, tuple[Finding, ...]]:
    """The wheel with the index's release facts and provenance, and what the lookup itself found."""

    def refuted(finding: Finding) -> tuple[WheelFile, tuple[Finding, ...]]:
        return replace(wheel, release=IndexFacts(index="", unknown=Check("ran", finding.message))), (finding,)

    try:
        sha256 = sha256_of(wheel.path)
        accepted = (f"sha256:{sha256}",)
        (offer,) = finder.search(
            named_files({wheel.filename: accepted}), Constraint(None, wheel.pin, accepted)
        )
        if offer.digests != accepted:
            Promise(wheel.filename, offer.digests, ()).read(wheel.path).keep()
    except OtherBytesError as error:
        return refuted(hash_mismatch(finder.name, wheel.filename, error.expected, error.observed))
    except IndexFindingError as error:
        return refuted(error.finding)
    except IncompleteError as error:
        return replace(wheel, release=finder.without_facts(error)), ()
    except OSError:
        # The worker cannot read the file either, and says so.
        return wheel, ()
    evidence = finder.client.evidence(offer, sha256)
    return replace(wheel, sha256=sha256, release=offer.release, evidence=evidence), ()
