"""Searches the sources, round by round, for the files of one project."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from wheelguard.errors import IncompleteError
from wheelguard.index.choice import Candidate, candidates_in, offering
from wheelguard.index.client import Session
from wheelguard.index.failures import UnavailableError
from wheelguard.index.listing import Listing, Offer
from wheelguard.index.settings import IndexSource
from wheelguard.index.source_conflicts import best_offer, conflicting_sources
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import IndexFacts
from wheelguard.model.lock import Lock, Pin
from wheelguard.model.policy import PackagePolicy
from wheelguard.rules.lock import AMBIGUOUS_SOURCE, ambiguous_source
from wheelguard.rules.release import QUARANTINED, project_findings
from wheelguard.support.wording import listed

Pick = Callable[[list[Candidate]], list[Candidate]]


class RefusedError(IncompleteError):
    """What the indexes say is a finding in itself, and leaves no file to examine."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message, finding.advice)
        self.finding = finding


class NotListedError(IncompleteError):
    """Every source answered, and none has what was asked for."""

    def __init__(self, name: str, listings: Sequence[Listing]) -> None:
        knowing = [listing.source for listing in listings if listing.found]
        self.sources = listed(knowing or [listing.source for listing in listings])
        self.known = bool(knowing)
        self.listings = listings
        if not listings:
            cause = f"There is nowhere to look for {name}: indexes are switched off and no folder is named."
        elif any(listing.source.startswith("http") for listing in listings):
            cause = f"{name} is not on {self.sources} (HTTP 404 Not Found)."
        else:
            cause = f"{name} was not found in {self.sources}."
        super().__init__(cause, "Check the name, or say where it is with --index-url or --find-links.")


class Scope(Struct, frozen=True):
    """What a lock or an approval says about where to look and which bytes will do."""

    # The lock that the pin is in, if that is not the run's own.
    lock: Lock | None = None
    pin: Pin | None = None
    accepted: tuple[str, ...] = ()


ANYWHERE = Scope()


class Finder:
    """Remembers the listings, so that a wheel and its baseline cost one request."""

    def __init__(self, name: str, client: Session, policy: PackagePolicy, lock: Lock | None = None) -> None:
        self.name = name
        self.client = client
        self.policy = policy
        self.lock = lock
        self._listings: dict[IndexSource, Listing] = {}

    def search(self, pick: Pick, scope: Scope = ANYWHERE, version: Version | None = None) -> list[Offer]:
        """What `pick` takes from the first round of sources in which it takes anything."""
        asked: list[Listing] = []
        for sources in self.client.settings.rounds(scope.lock or self.lock, scope.pin):
            listings, errors = self._ask(sources)
            # Some indexes answer 403 for a name that they lack. With a hash, another index may serve it.
            if serious := [error for error in errors if error.status != 403 or not scope.accepted]:
                if not (self.client.offline and scope.accepted):
                    raise serious[0]
                # A hash finds a file in the cache, whichever index it once came from.
                listings.append(self.client.cache.listing_of(self.name, scope.accepted))
            if chosen := pick(candidates_in(listings, version)):
                return self._settle(chosen, listings, scope)
            if errors:
                raise errors[0]
            asked += listings
        for listing in asked:
            for finding in project_findings(self.name, listing.release()):
                if finding.rule == QUARANTINED.name:
                    raise RefusedError(finding)
        raise NotListedError(self.name, asked)

    def without_facts(self, error: IncompleteError) -> IndexFacts:
        """For a file that is at hand although the search for it failed."""
        if isinstance(error, NotListedError):
            unknown = Check("skipped", f"the file is not listed on {error.sources or 'any index'}")
        else:
            unknown = Check("skipped", error.cause) if self.client.offline else Check("failed", str(error))
        return IndexFacts(index="", unknown=unknown)

    def _ask(self, sources: Sequence[IndexSource]) -> tuple[list[Listing], list[UnavailableError]]:
        errors = []
        for source in sources:
            try:
                if source not in self._listings:
                    self._listings[source] = self.client.listing(source, self.name)
            except UnavailableError as error:
                errors.append(error)
        return [self._listings[source] for source in sources if source in self._listings], errors

    def _settle(self, chosen: list[Candidate], listings: list[Listing], scope: Scope) -> list[Offer]:
        offers = [best_offer(candidate, listings) for candidate in chosen]
        if scope.accepted or not any(conflicting_sources(candidate, listings) for candidate in chosen):
            return offers
        sources = tuple(listing.source for listing in offering(listings))
        if self.policy.rules.get(AMBIGUOUS_SOURCE.name, AMBIGUOUS_SOURCE.level) == "error":
            raise RefusedError(
                ambiguous_source(self.name, sources, scope.pin.location if scope.pin else None)
            )
        return [replace(offer, contested_by=sources) for offer in offers]
