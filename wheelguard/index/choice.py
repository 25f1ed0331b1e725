"""Which of the listed files installers would take, and from which source."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from wheelguard.index.address import is_local, local_path
from wheelguard.index.digests import agreement, algorithm_of, last_sha256_of
from wheelguard.index.listing import (
    Candidate,
    ListedFile,
    Listing,
    Offer,
    build_of,
    by_release,
    maybe_of,
    tags_of,
)
from wheelguard.index.rankings import Installer, preferred
from wheelguard.index.target import Target
from wheelguard.model.job import IndexFacts
from wheelguard.model.lock import strong
from wheelguard.support.grouping import grouped
from wheelguard.support.names import is_wheel_name


def _matches(version: Version, wanted: Version) -> bool:
    """As with `==`, 2.1 is matched by 2.1.0 and by 2.1+cpu."""
    return version == wanted or (version.local is not None and Version(version.public) == wanted)


def _candidates(listing: Listing, wanted: Version | None = None) -> Iterator[Candidate]:
    for project, version, files in by_release(maybe_of(wanted, listing.files) if wanted else listing.files):
        if project == listing.project and (wanted is None or _matches(version, wanted)):
            yield from (Candidate(listing, file, version) for file in files)


def candidates_in(listings: Iterable[Listing], wanted: Version | None = None) -> list[Candidate]:
    """The project's wheels and sdists of every version, or of the wanted one."""
    return [candidate for listing in listings for candidate in _candidates(listing, wanted)]


def offering(listings: Iterable[Listing]) -> list[Listing]:
    """Those that have any wheel or sdist of the project."""
    return [listing for listing in listings if next(_candidates(listing), None)]


def by_version(candidates: Iterable[Candidate]) -> list[list[Candidate]]:
    """The files of each version, the newest version first."""
    versions = grouped((each.version, each) for each in candidates)
    return [versions[version] for version in sorted(versions, reverse=True)]


def without_prereleases(candidates: list[Candidate]) -> list[Candidate]:
    """As installers do, keeps pre-releases only where a project has nothing else."""
    return [each for each in candidates if not each.version.is_prerelease] or candidates


def _possible(candidates: Iterable[Candidate], accepted: tuple[str, ...]) -> list[Candidate]:
    return [each for each in candidates if agreement(each.file.digests, accepted) is not False]


class Chooser(Struct, frozen=True):
    """Picks among candidates as an installer on the target would."""

    # None takes the wheels of every platform.
    target: Target | None
    # The tags of the wheel that is installed already, which counts for more than the target.
    installed_tags: frozenset[str] = frozenset()

    def installable(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return [each for each in candidates if self._fits(each)]

    def wheels(self, candidates: Iterable[Candidate], accepted: tuple[str, ...] = ()) -> list[Candidate]:
        """The target's best wheel, or with no target one of each file name."""
        wheels = self.installable(each for each in candidates if is_wheel_name(each.filename))
        wheels.sort(key=lambda each: self._preference(each, accepted), reverse=True)
        if self.target:
            return wheels[:1]
        return list({each.filename: each for each in reversed(wheels)}.values())

    def files(
        self, candidates: Sequence[Candidate], accepted: tuple[str, ...] = (), *, sdist_allowed: bool = False
    ) -> list[Candidate]:
        """The wheels of one release, else its sdist. Files that a lock's hashes rule out come last."""
        possible = _possible(candidates, accepted)
        if wheels := self.wheels(possible, accepted):
            return wheels
        # A hash that fits no listed file may be that of a wheel which was replaced.
        replaced = not {digest for each in candidates for digest in each.file.digests}.issuperset(accepted)
        sdist = self._sdist(possible, accepted)
        if sdist and (sdist_allowed or not replaced):
            return sdist
        if accepted and not replaced:
            return []
        return self.wheels(candidates) or self._sdist(candidates, accepted)

    def rivals(self, candidates: Sequence[Candidate], accepted: tuple[str, ...] = ()) -> list[Candidate]:
        """The wheels of one release that any installer would take for the target."""
        wheels = [each for each in _possible(candidates, accepted) if is_wheel_name(each.filename)]
        return preferred(wheels, self.target, accepted, ()) if self.target else []

    def sdist(self, candidates: Sequence[Candidate], accepted: tuple[str, ...] = ()) -> list[Candidate]:
        """One release's sdist, unless a lock's hashes rule it out."""
        return self._sdist(_possible(candidates, accepted), accepted)

    def _sdist(self, candidates: Iterable[Candidate], accepted: tuple[str, ...]) -> list[Candidate]:
        sdists = self.installable(each for each in candidates if not is_wheel_name(each.filename))
        return sorted(sdists, key=lambda each: self._preference(each, accepted))[-1:]

    def _fits(self, candidate: Candidate) -> bool:
        wheel = is_wheel_name(candidate.filename)
        if self.target is None or (wheel and self.installed_tags & tags_of(candidate.filename)):
            return True
        if wheel and self.target.rank(candidate.filename) is None:
            return False
        return self.target.admits(candidate.file.requires_python)

    def _preference(self, candidate: Candidate, accepted: tuple[str, ...]) -> tuple[object, ...]:
        """pip's order: a known hash, not yanked, the version, the best tag, the build number."""
        filename = candidate.filename
        tags = tags_of(filename) if is_wheel_name(filename) else frozenset()
        rank = self.target.rank(filename) if self.target and tags else None
        return (
            tags == self.installed_tags,
            len(tags & self.installed_tags),
            bool(agreement(candidate.file.digests, accepted)),
            not candidate.file.is_yanked,
            candidate.version,
            -(rank or 0),
            build_of(filename),
            filename,
        )


EVERY_PLATFORM = Chooser(None)


class Installers(Struct, frozen=True):
    """The tools that may install a package, and those of them that are set to build it from source."""

    tools: frozenset[Installer] = frozenset()
    builders: frozenset[Installer] = frozenset()
    # The moments after which one of them may pass over an upload.
    cutoffs: frozenset[datetime] = frozenset()


class PinChoice:
    """Picks every file of one pin that an installer would take, the one to hand over first.

    With no one target, it notes how many of the pin's files no source has.
    """

    def __init__(
        self,
        chooser: Chooser,
        installers: Installers,
        accepted: tuple[str, ...] = (),
        *,
        sdist_allowed: bool = False,
        is_refused: Callable[[Candidate], bool] = lambda _: False,
    ) -> None:
        """`is_refused` tells whether `accepted` rules out a file that is listed with no digest."""
        self._chooser, self._accepted, self._sdist_allowed = chooser, accepted, sdist_allowed
        self._installers, self._is_refused = installers, is_refused
        # Whether some tool takes an sdist although there is a wheel.
        self.passes_over_wheels = False
        # The files that it last chose among.
        self.seen: list[Candidate] = []
        self.missing = 0
        # Wheelhouses and many mirrors hold no sdist, whose hash locks give all the same.
        self.may_lack_only_sdist = False

    def __call__(self, candidates: list[Candidate]) -> list[Candidate]:
        self.seen = candidates
        files = self._chooser.files(candidates, self._accepted, sdist_allowed=self._sdist_allowed)
        # What the lock rules out is a mismatch, and nothing beside it would make that a pass.
        if self._installers.tools and files and _possible(files, self._accepted):
            has_wheel = is_wheel_name(files[0].filename)
            files = self._widened(files, _possible(candidates, self._accepted))
            self.passes_over_wheels |= has_wheel and not all(is_wheel_name(each.filename) for each in files)
        if self._chooser.target or not (files and self._accepted):
            return files
        return self._with_strangers(files, candidates)

    def _widened(self, own: list[Candidate], possible: list[Candidate]) -> list[Candidate]:
        """Some tools go on to the next file when the bytes of one prove not to be the locked ones."""
        # One hash leaves one file, unless the lock itself names others with no hash.
        if len(self._accepted) == 1 and all(each.file.url for each in possible):
            return own
        while True:
            taken = self._taken(own, possible)
            refused = {
                id(each) for each in taken if not any(each is one for one in own) and self._refused(each)
            }
            if not refused:
                return _distinct(taken)
            possible = [each for each in possible if id(each) not in refused]

    def _refused(self, candidate: Candidate) -> bool:
        is_open = bool(self._accepted and candidate.file.url)
        return (
            is_open and not agreement(candidate.file.digests, self._accepted) and self._is_refused(candidate)
        )

    def _taken(self, own: list[Candidate], possible: list[Candidate]) -> list[Candidate]:
        tools, builders, target = self._installers.tools, self._installers.builders, self._chooser.target
        built = [each for each in possible if builders and not is_wheel_name(each.filename)]
        if target:
            built = preferred(built, target, self._accepted, builders)
        if built and builders == tools:
            return built
        views = [possible, *(_before(cutoff, possible) for cutoff in sorted(self._installers.cutoffs))]
        rivals = (each for view in views if target for each in preferred(view, target, self._accepted, tools))
        return [*built, *own, *rivals]

    def _with_strangers(self, files: list[Candidate], candidates: list[Candidate]) -> list[Candidate]:
        accepted = self._accepted
        verdicts = [(each, agreement(each.file.digests, accepted)) for each in candidates]
        locked = max(Counter(map(algorithm_of, accepted)).values())
        missing = locked - len({each.filename for each, verdict in verdicts if verdict is not False})
        # Wheels that the lock rules out may have replaced the missing ones. Fetching them will tell.
        strangers = [each for each, verdict in verdicts if verdict is False and is_wheel_name(each.filename)]
        if missing > 0 and strangers:
            return list({each.filename: each for each in (*strangers, *files)}.values())
        self.missing = max(0, missing)
        self.may_lack_only_sdist = missing == 1 and all(is_wheel_name(each.filename) for each in candidates)
        return files


def _before(cutoff: datetime, files: list[Candidate]) -> list[Candidate]:
    return [each for each in files if (uploaded := each.file.uploaded) and uploaded < cutoff]


def _identity(listing: Listing, file: ListedFile) -> set[str]:
    """The digests that stand for the file's bytes."""
    digests = set(strong(file.digests))
    if not digests and is_local(url := listing.offer(file).url):
        with contextlib.suppress(OSError):
            return {f"sha256:{last_sha256_of(local_path(url))}"}
    return digests


def _distinct(files: list[Candidate]) -> list[Candidate]:
    """Leaves out what is known to be the same file as an earlier one."""
    kept: dict[str, list[Candidate]] = {}
    for each in files:
        same_name = kept.setdefault(each.filename, [])
        if not any(
            each is other or _identity(each.listing, each.file) & _identity(other.listing, other.file)
            for other in same_name
        ):
            same_name.append(each)
    return [each for same_name in kept.values() for each in same_name]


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
