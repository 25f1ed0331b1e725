"""Searches the indexes for one project's files, such as those of `name==version`, `@latest` or `previous`."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from wheelguard.checks.advisory import is_known_malware
from wheelguard.checks.lock.rules import AMBIGUOUS_SOURCE, ambiguous_source
from wheelguard.checks.release import QUARANTINED, is_young, project_findings
from wheelguard.engine.planning.local_baselines import closest_release, version_of
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.index.choice import (
    Chooser,
    best_offer,
    by_version,
    candidates_in,
    conflicting_sources,
    offering,
    without_prereleases,
)
from wheelguard.index.client import Session
from wheelguard.index.failures import UnavailableError
from wheelguard.index.listing import Candidate, Listing, Offer
from wheelguard.index.settings import IndexSource
from wheelguard.index.shapes import shape_of
from wheelguard.index.target import Target
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import IndexFacts
from wheelguard.model.lock import Lock, Pin
from wheelguard.model.policy import PackagePolicy
from wheelguard.support.grouping import grouped
from wheelguard.support.names import normalise
from wheelguard.support.versions import parse_version
from wheelguard.support.wording import listed

if TYPE_CHECKING:
    from wheelguard.advisories.copy import Advisories

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,200}[A-Za-z0-9])?"
_RELEASE = re.compile(rf"\s*({_NAME})\s*(?:\[[\w\s,.-]*\]\s*)?(?:===?\s*(\S+)|@latest)\s*")

Pick = Callable[[list[Candidate]], list[Candidate]]


class IndexFindingError(IncompleteError):
    """What the indexes say is a finding in itself, and leaves no file to examine."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message, finding.advice)
        self.finding = finding


class NotListedError(IncompleteError):
    """Every source answered, and none has what was asked for."""

    def __init__(self, name: str, listings: Sequence[Listing]) -> None:
        knowing = [listing.source for listing in listings if listing.found]
        self.sources = listed(knowing or [listing.source for listing in listings])
        self.listings = listings
        if not listings:
            cause = f"There is nowhere to look for {name}: indexes are switched off and no folder is named."
        elif any(listing.source.startswith("http") for listing in listings):
            cause = f"{name} is not on {self.sources} (HTTP 404 Not Found)."
        else:
            cause = f"{name} was not found in {self.sources}."
        super().__init__(cause, "Check the name, or say where it is with --index-url or --find-links.")


class NoSuchFileError(NotListedError):
    """The same, where a source does know the project."""


class Constraint(Struct, frozen=True):
    """What a lock or an approval says about where to look and which bytes will do."""

    # The lock that the pin is in, if that is not the run's own.
    lock: Lock | None = None
    pin: Pin | None = None
    accepted: tuple[str, ...] = ()
    # Whether installers choose among what the sources list, and the lock names no file.
    is_choice: bool = False


ANYWHERE = Constraint()


def _with_shapes(offers: list[Offer], chosen: list[Candidate], candidates: list[Candidate]) -> list[Offer]:
    """Each offer with what else its index lists for that version."""
    versions = {each.version for each in chosen}
    files = grouped(
        ((each.listing.source, each.version), each.file) for each in candidates if each.version in versions
    )
    shapes = {key: shape_of(together) for key, together in files.items()}
    return [
        replace(offer, release=replace(facts, shape=shapes.get((facts.index, candidate.version))))
        if (facts := offer.release) and not facts.unknown
        else offer
        for offer, candidate in zip(offers, chosen, strict=True)
    ]


class Finder:
    """Remembers the listings, so that a wheel and its baseline cost one request."""

    def __init__(
        self,
        name: str,
        client: Session,
        policy: PackagePolicy,
        lock: Lock | None = None,
        target: Target | None = None,
    ) -> None:
        self.target = target
        self.name = name
        self.client = client
        self.policy = policy
        self.lock = lock
        self._listings: dict[IndexSource, Listing] = {}

    def search(
        self, pick: Pick, constraint: Constraint = ANYWHERE, version: Version | None = None
    ) -> list[Offer]:
        """What `pick` takes from the first round of sources in which it takes anything."""
        asked: list[Listing] = []
        for sources in self._rounds(constraint):
            listings, errors = self._ask(sources)
            # Some indexes answer 403 for a name that they lack. With a hash, another index may serve it.
            if serious := [error for error in errors if error.status != 403 or not constraint.accepted]:
                if not (self.client.offline and constraint.accepted):
                    raise serious[0]
                # A hash finds a file in the cache, whichever index it once came from.
                listings.append(self.client.cache.listing_of(self.name, constraint.accepted))
            if chosen := pick(list(candidates := candidates_in(listings, version))):
                return _with_shapes(self._settle(chosen, listings, constraint), chosen, candidates)
            if errors:
                raise errors[0]
            asked += listings
        for listing in asked:
            for finding in project_findings(self.name, listing.release()):
                if finding.rule == QUARANTINED.name:
                    raise IndexFindingError(finding)
        raise (NoSuchFileError if any(each.found for each in asked) else NotListedError)(self.name, asked)

    def listings(self, constraint: Constraint = ANYWHERE) -> list[Listing]:
        """The answers of the first round of sources that knows the project, or else those of all rounds."""
        asked: list[Listing] = []
        for sources in self._rounds(constraint):
            listings, errors = self._ask(sources)
            is_known = any(each.found for each in listings)
            for error in errors:
                if not (is_known and error.status == 403 and constraint.accepted):
                    raise error
            if is_known:
                return listings
            asked += listings
        return asked

    def _rounds(self, constraint: Constraint) -> Iterable[tuple[IndexSource, ...]]:
        """Installers read folders together with the index, which may have another of a pin's files."""
        settings, lock = self.client.settings, constraint.lock or self.lock
        rounds = settings.rounds(lock, constraint.pin)
        added = settings.beside(lock) if lock and constraint.is_choice else ()
        if constraint.accepted:
            has_rivals = len(constraint.accepted) > 1
        else:
            has_rivals = bool(added or (lock and lock.find_links and not settings.names_sources))
        if not (has_rivals and constraint.is_choice) or self.client.offline:
            return rounds
        return [tuple(dict.fromkeys(source for sources in (*rounds, added) for source in sources))]

    def without_facts(self, error: IncompleteError) -> IndexFacts:
        """For a file that is at hand although the search for it failed."""
        if isinstance(error, NotListedError):
            unknown = Check("skipped", f"the file is not listed on {error.sources or 'any index'}")
        else:
            unknown = Check("skipped", error.cause) if self.client.offline else Check("failed", str(error))
        return IndexFacts(index="", unknown=unknown)

    def with_history(self, offer: Offer) -> Offer:
        """The offer with its project's age and number of releases, from a listing that was read anyway."""
        facts = offer.release
        listing = next(
            (each for each in self._listings.values() if facts and each.source == facts.index), None
        )
        if not (facts and listing and (files := candidates_in([listing]))):
            return offer
        times = [each.file.uploaded for each in files]
        # A file with no date may be the first.
        first = min(filter(None, times)) if all(times) else None
        releases = len({each.version for each in files})
        return replace(offer, release=replace(facts, first_uploaded=first, releases=releases))

    def _ask(self, sources: Sequence[IndexSource]) -> tuple[list[Listing], list[UnavailableError]]:
        errors = []
        for source in sources:
            try:
                if source not in self._listings:
                    self._listings[source] = self.client.listing(source, self.name)
            except UnavailableError as error:
                errors.append(error)
        return [self._listings[source] for source in sources if source in self._listings], errors

    def _settle(
        self, chosen: list[Candidate], listings: list[Listing], constraint: Constraint
    ) -> list[Offer]:
        offers = [best_offer(candidate, listings) for candidate in chosen]
        if constraint.accepted or not any(conflicting_sources(candidate, listings) for candidate in chosen):
            return offers
        sources = tuple(listing.source for listing in offering(listings))
        if self.policy.rules.get(AMBIGUOUS_SOURCE.name, AMBIGUOUS_SOURCE.level) == "error":
            raise IndexFindingError(
                ambiguous_source(self.name, sources, constraint.pin.location if constraint.pin else None)
            )
        return [replace(offer, contested_by=sources) for offer in offers]


class ReleaseName(Struct, frozen=True):
    name: str
    # None for the latest.
    version: str | None


def project_name(text: str) -> str:
    if not re.fullmatch(_NAME, text.strip()):
        raise UsageError(f"{text} is not a project's name.", "Give the name alone, with no version.")
    return normalise(text)


def parse_release(text: str) -> ReleaseName:
    found = _RELEASE.fullmatch(text)
    if not found or (found[2] and parse_version(found[2]) is None):
        raise UsageError(
            f"{text} does not name one release.", "Write NAME==VERSION with an exact version, or NAME@latest."
        )
    return ReleaseName(normalise(found[1]), found[2])


def find_version(
    finder: Finder, version: str, pick: Pick, wanted: str, constraint: Constraint = ANYWHERE
) -> list[Offer]:
    """`wanted` says in words what `pick` looks for among the version's files."""
    if (parsed := parse_version(version)) is None:
        raise IncompleteError(
            f"{finder.name} {version} is not a version that installers accept.", "Pin another."
        )
    try:
        return finder.search(pick, constraint, parsed)
    except NoSuchFileError as error:
        if files := candidates_in(error.listings, parsed):
            needs = next((each.file.requires_python for each in files if each.file.requires_python), None)
            raise IncompleteError(
                f"{finder.name} {version} has no {wanted} on {error.sources}, which lists "
                f"{listed(sorted(each.filename for each in files), 2)}"
                f"{f' for Python {needs}' if needs else ''}.",
                "Choose the target with --python, or with --platform and --python-version. "
                "A .python-version file sets the Python for every run.",
            ) from None
        newest = [str(files[0].version) for files in by_version(candidates_in(error.listings))]
        raise IncompleteError(
            f"{finder.name} {version} was not found on {error.sources}, which lists "
            f"{listed(newest, 3) or 'no release of it'}.",
            "Check the version: a release that was deleted may have been malicious.",
        ) from None


def describe_wanted(chooser: Chooser, *, hashed: bool = False) -> str:
    what = "file with a hash in the lock" if hashed else "wheel"
    return f"{what} for {chooser.target}" if chooser.target else what


def find_release(finder: Finder, release: ReleaseName, chooser: Chooser, pick: Pick) -> list[Offer]:
    """The latest release is the one that an installer would take, however young it is."""
    if release.version:
        return find_version(finder, release.version, pick, describe_wanted(chooser))

    def latest(candidates: list[Candidate]) -> list[Candidate]:
        usable = chooser.installable(each for each in candidates if not each.file.is_yanked)
        usable = usable if finder.policy.releases.pre_releases else without_prereleases(usable)
        return next(filter(None, map(pick, by_version(usable))), [])

    try:
        return finder.search(latest)
    except NoSuchFileError as error:
        raise IncompleteError(
            f"{finder.name} has no {describe_wanted(chooser)} on {error.sources} that is not yanked.",
            "Name a version, or choose the target with --platform and --python-version.",
        ) from None


def find_previous(
    finder: Finder, filename: str, now: datetime, advisories: "Advisories | None" = None
) -> Offer | None:
    """The newest lower release that is not yanked, young or known malware: bad releases come in pairs."""
    own, policy = version_of(filename), finder.policy.releases

    def previous(candidates: list[Candidate]) -> list[Candidate]:
        usable = [
            each
            for each in candidates
            if each.version < own
            and not each.file.is_yanked
            and not is_young(each.file.uploaded, policy, now)
        ]
        if not (policy.pre_releases or own.is_prerelease):
            usable = without_prereleases(usable)
        while found := closest_release(filename, usable):
            if not is_known_malware(advisories, finder.name, str(found.version)):
                return [found]
            usable = [each for each in usable if each.version != found.version]
        return []

    try:
        return finder.search(previous)[0]
    except NoSuchFileError:
        return None
