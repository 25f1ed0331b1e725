"""Which files of an index a lock's pin stands for, and which one a wheel on disk is."""

import contextlib
from collections.abc import Collection, Sequence
from urllib.parse import unquote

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
from wheelguard.index.address import as_url, is_local, public, without_login
from wheelguard.index.choice import candidates_in
from wheelguard.index.digests import Promise, agreement, sha256_of
from wheelguard.index.failures import OtherBytesError, UnavailableError
from wheelguard.index.listing import Candidate, ListedFile, Listing, Offer, is_safe_filename
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import IndexFacts, WheelFile
from wheelguard.model.lock import Lock, LockedFile, Pin, strong
from wheelguard.support.names import is_wheel_name
from wheelguard.support.versions import parse_version
from wheelguard.support.wording import listed


class Wanted(Struct, frozen=True):
    """A file to fetch, and the hashes of which it must have one."""

    offer: Offer
    accepted: tuple[str, ...] = ()
    # The name of the file that is handed over, if this is another installer's choice.
    instead_of: str | None = None
    # Why an sdist is taken although there is a wheel.
    why_built: str | None = None


def find_pin(finder: Finder, pin: Pin, lock: Lock, pick: Pick, wanted: str) -> list[Wanted]:
    """`pick` chooses among the release's files, and `wanted` says in words what it looks for."""
    if pin.source != "index":
        return [Wanted(_direct(pin, file), file.hashes or pin.hashes) for file in pin.files[:1]]
    constraint = Constraint(lock, pin, strong(pin.hashes), is_choice=lock is finder.lock and not pin.files)
    if not pin.files:
        return [
            Wanted(offer, pin.hashes)
            for offer in find_version(finder, pin.version or "", pick, wanted, constraint)
        ]
    # Installers choose among the files that the lock names, whatever else the index has gained since.
    linked = [file for file in pin.files if file.url]
    chosen = _pick_locked(pin, pin.files, pick)
    if not chosen:
        raise IncompleteError(
            f"{pin.name} {pin.version} has no {wanted}.",
            "Lock for this platform, or choose the target with --platform and --python-version.",
        )
    if len(linked) < len(pin.files):
        # Where only some have a URL, PDM sees only those.
        chosen = list(dict.fromkeys([*chosen, *_pick_locked(pin, linked, pick)]))
    if finder.client.settings.options.no_index and finder.target:
        # The install is from the folder too, so it can take only what is there.
        with contextlib.suppress(NotListedError):
            return _pick_listed(finder, pin, pick, constraint)
    found = _locate(finder, chosen, constraint, pin)
    if not linked and finder.target:
        # Poetry and PDM choose on the index's page, where a file may be yanked or need another Python.
        with contextlib.suppress(NotListedError):
            known = {(each.offer.filename, each.offer.url) for each in found}
            listed_files = _pick_listed(finder, pin, pick, constraint, by_hash="pdm.lock" in lock.format)
            found += [each for each in listed_files if (each.offer.filename, each.offer.url) not in known]
    if lock.format == "uv.lock" and (yanked := {each.offer.filename for each in found if _is_yanked(each)}):
        # A lock does not say what is yanked, and such a file counts only if uv itself would take it.
        others = yanked - {file.filename for file in _pick_locked(pin, pin.files, pick, yanked)}
        return [each for each in found if each.offer.filename not in others] or found
    return found


def _is_yanked(wanted: Wanted) -> bool:
    return bool(wanted.offer.release and wanted.offer.release.yanked)


def _pick_locked(
    pin: Pin, files: Sequence[LockedFile], pick: Pick, yanked: Collection[str] = ()
) -> list[LockedFile]:
    by_entry = {
        id(entry): (entry, file) for file in files for entry in [_as_listed(file, file.filename in yanked)]
    }
    entries = tuple(entry for entry, _ in by_entry.values())
    listing = Listing(project=pin.name, source=pin.location.path, files=entries)
    return [by_entry[id(each.file)][1] for each in pick(candidates_in([listing]))]


def _pick_listed(
    finder: Finder, pin: Pin, pick: Pick, constraint: Constraint, *, by_hash: bool = False
) -> list[Wanted]:
    """Picks among the sources' files that the lock names. `by_hash` ignores names, as PDM does."""
    names = {file.filename for file in pin.files}
    version = parse_version(pin.version or "") if by_hash else None
    offers = finder.search(
        lambda files: pick([each for each in files if by_hash or each.filename in names]), constraint, version
    )
    return [Wanted(offer, pin.hashes_of(offer.filename)) for offer in offers]


def _as_listed(file: LockedFile, yanked: bool) -> ListedFile:
    return ListedFile(
        file.filename, "", dict(each.partition(":")[::2] for each in file.hashes), yanked=yanked
    )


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


def _search_named(finder: Finder, files: list[LockedFile], constraint: Constraint, pin: Pin) -> list[Offer]:
    """uv.lock and pylock.toml name a flat page or folder just as they name an index."""
    pick = named_files({file.filename: file.hashes for file in files})
    try:
        return finder.search(pick, constraint)
    except (NotListedError, UnavailableError):
        may_be_flat = pin.origin and not (pin.origin_is_flat or pin.origin.rstrip("/").endswith("/simple"))
        if may_be_flat and all(file.url for file in files):
            with contextlib.suppress(NotListedError, UnavailableError):
                return finder.search(pick, replace(constraint, pin=replace(pin, origin_is_flat=True)))
        raise


def _locate(finder: Finder, files: list[LockedFile], constraint: Constraint, pin: Pin) -> list[Wanted]:
    """A pin that is bound to an index must have its files on that index, whatever URL stands beside them."""
    by_url = pin.origin is None and all(file.url for file in files)
    if by_url and not finder.client.settings.names_sources:
        return [
            Wanted(_with_facts(finder, _direct(pin, file), file, constraint), file.hashes) for file in files
        ]
    try:
        offers = {offer.filename: offer for offer in _search_named(finder, files, constraint, pin)}
        sources = "the source that has its other files"
    except NotListedError as error:
        if not (by_url or isinstance(error, NoSuchFileError)):
            raise
        offers, sources = {}, error.sources
    missing = [file for file in files if file.filename not in offers]
    if offers and missing:
        # A folder that the options name may hold one wheel of the pin, and the index the others.
        with contextlib.suppress(NotListedError):
            offers |= {offer.filename: offer for offer in _search_named(finder, missing, constraint, pin)}
        missing = [file for file in files if file.filename not in offers]
    if missing and not by_url:
        raise IncompleteError(
            f"The lock names {listed([file.filename for file in missing], 2)}, not found on {sources}.",
            "Lock again: a file that was deleted may have been malicious.",
        )
    return [Wanted(offers.get(file.filename) or _direct(pin, file), file.hashes) for file in files]


def _place(url: str) -> str:
    return unquote(public(url))


def as_installed(finder: Finder, pin: Pin, wanted: Wanted) -> Wanted:
    """The file as a tool would get it that follows the lock's URL, where the source links to another.

    Raises IncompleteError if neither a hash nor the pin's own index vouches for that URL.
    """
    settings, offer = finder.client.settings, wanted.offer
    named = (each for each in pin.files if each.filename == offer.filename and each.url)
    file = next((each for each in named if each.hashes == wanted.accepted), None)
    if file is None or pin.source != "index" or settings.options.no_index:
        return wanted
    url = _direct(pin, file).url
    is_same = unquote(without_login(url)) == unquote(without_login(offer.url))
    # pdm.lock binds no package to an index, so nothing vouches for its URLs.
    is_unbound = bool(finder.lock and "pdm.lock" in finder.lock.format) and pin.origin is None
    if (is_same and not (is_unbound and len(pin.hashes) > 1)) or agreement(
        offer.digests, file.hashes
    ) is False:
        return wanted
    own_index = _place(as_url(pin.origin, pin.location.path)).rstrip("/") if pin.origin else None
    is_mirror = settings.names_sources and not (offer.release and _place(offer.release.index) == own_index)
    if strong(file.hashes) and is_mirror:
        return wanted
    if not (strong(file.hashes) or is_mirror or _place(url) == _place(offer.url)):
        raise IncompleteError(
            f"The lock gives no hash for {file.filename}, and takes it from {public(url)}, "
            f"where its index links to {public(offer.url)}.",
            "Find out who changed the lock, then lock again.",
        )
    # Not by its hash, which the cache could answer: uv and PDM accept any of the package's hashes here.
    return replace(wanted, offer=replace(offer, url=url, digests=(), size=None), accepted=())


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


def other_new_wheels(pin: Pin, old: Sequence[Pin], taken: Sequence[Wanted], seen: Sequence[Candidate]) -> int:
    """How many wheels the pin accepts that no old pin did, besides those taken. `seen` is what is listed."""
    known = {digest for each in old for digest in each.hashes}
    names = {each.offer.filename for each in taken}
    if pin.files:
        named = {file.filename for each in old for file in each.files}
        new = (f for f in pin.files if (known.isdisjoint(f.hashes) if f.hashes else f.filename not in named))
        return len({file.filename for file in new if is_wheel_name(file.filename)} - names)
    # Bare hashes do not say what they stand for, so each counts unless a source lists it otherwise.
    fresh = set(pin.hashes) - known
    others = [each for each in seen if each.filename in names or not is_wheel_name(each.filename)]
    unlisted = {each.filename for each in others if not each.file.digests}
    return max(0, len(fresh - {digest for each in others for digest in each.file.digests}) - len(unlisted))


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
