"""Which of the listed files an installer would take. Nothing here touches the network."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from packaging.specifiers import Specifier
from packaging.version import Version

from wheelguard.index.digests import agreement
from wheelguard.index.filenames import build_of, identify, is_wheel, tags_of
from wheelguard.index.listing import ListedFile, Listing
from wheelguard.index.target import Target
from wheelguard.support.versions import parse_version


class Candidate(Struct, frozen=True, gc=False):
    listing: Listing
    file: ListedFile
    version: Version

    @property
    def filename(self) -> str:
        return self.file.filename


def candidates_in(listings: Iterable[Listing]) -> list[Candidate]:
    return [
        Candidate(listing, file, identity[1])
        for listing in listings
        for file in listing.files
        if (identity := identify(file.filename))
    ]


def of_version(candidates: Iterable[Candidate], version: str) -> list[Candidate]:
    """As with `==`, 2.1 matches 2.1.0 and 2.1+cpu."""
    if (wanted := parse_version(version)) is None:
        return []
    pin = Specifier(f"=={wanted}")
    return [
        each for each in candidates if each.version == wanted or (each.version.local and each.version in pin)
    ]


def by_version(candidates: Iterable[Candidate]) -> list[list[Candidate]]:
    """The files of each version, the newest version first."""
    grouped: dict[Version, list[Candidate]] = {}
    for each in candidates:
        grouped.setdefault(each.version, []).append(each)
    return [grouped[version] for version in sorted(grouped, reverse=True)]


def without_prereleases(candidates: list[Candidate]) -> list[Candidate]:
    """As installers do, keeps pre-releases only where a project has nothing else."""
    return [each for each in candidates if not each.version.is_prerelease] or candidates


class Chooser(Struct, frozen=True):
    # None takes the wheels of every platform.
    target: Target | None
    # The tags of the wheel that is installed already, which counts for more than the target.
    installed_tags: frozenset[str] = frozenset()

    def installable(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return [each for each in candidates if self._fits(each)]

    def wheels(self, candidates: Iterable[Candidate], accepted: tuple[str, ...] = ()) -> list[Candidate]:
        """The target's best wheel, or with no target one of each file name."""
        wheels = self.installable(each for each in candidates if is_wheel(each.filename))
        wheels.sort(key=lambda each: self._preference(each, accepted), reverse=True)
        if self.target:
            return wheels[:1]
        return list({each.filename: each for each in reversed(wheels)}.values())

    def files(
        self, candidates: Sequence[Candidate], accepted: tuple[str, ...] = (), *, sdist_allowed: bool = False
    ) -> list[Candidate]:
        """The wheels of one release, else its sdist. Files that a lock's hashes rule out come last."""
        possible = [each for each in candidates if agreement(each.file.digests, accepted) is not False]
        if wheels := self.wheels(possible, accepted):
            return wheels
        # A hash that fits no listed file may be that of a wheel which was replaced.
        replaced = bool(unlisted_hashes(candidates, accepted))
        sdist = self._sdist(possible, accepted)
        if sdist and (sdist_allowed or not replaced):
            return sdist
        if accepted and not replaced:
            return []
        return self.wheels(candidates) or self._sdist(candidates, accepted)

    def _sdist(self, candidates: Iterable[Candidate], accepted: tuple[str, ...]) -> list[Candidate]:
        sdists = self.installable(each for each in candidates if not is_wheel(each.filename))
        return sorted(sdists, key=lambda each: self._preference(each, accepted))[-1:]

    def _fits(self, candidate: Candidate) -> bool:
        wheel = is_wheel(candidate.filename)
        if self.target is None or (wheel and self.installed_tags & tags_of(candidate.filename)):
            return True
        if wheel and self.target.rank(candidate.filename) is None:
            return False
        return self.target.admits(candidate.file.requires_python)

    def _preference(self, candidate: Candidate, accepted: tuple[str, ...]) -> tuple[object, ...]:
        """pip's order: a known hash, not yanked, the version, the best tag, the build number."""
        filename = candidate.filename
        tags = tags_of(filename) if is_wheel(filename) else frozenset()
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


def unlisted_hashes(candidates: Iterable[Candidate], accepted: tuple[str, ...]) -> list[str]:
    listed = {digest for each in candidates for digest in each.file.digests}
    return [digest for digest in accepted if digest not in listed]
