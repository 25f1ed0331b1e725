"""The exposure of a release's Python code, and the uses that only a new host makes worth telling."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import Literal, get_args

from wheelguard.behaviour.addresses import Address, describes, destinations, located
from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.endpoints import replacements
from wheelguard.behaviour.interpreter.hosts import hosts_in
from wheelguard.behaviour.interpreter.ledger import Named
from wheelguard.behaviour.interpreter.summaries import CodeSite, Use
from wheelguard.behaviour.leaks import leaks
from wheelguard.behaviour.past import Past
from wheelguard.behaviour.sightings import AnalysedRelease, Sighting
from wheelguard.behaviour.written import names_in, written_paths
from wheelguard.model.behaviour import RISKY, Ability, Moment
from wheelguard.model.exposure import MOST_PLACES, Exposure, ExposureKind
from wheelguard.model.findings import Place
from wheelguard.support.grouping import grouped
from wheelguard.wheel.hosts import KnownHosts, is_nowhere, registrable_domain

_Entries = list[tuple[str, CodeSite]]
_Listed = Literal["program", "variable", "write"]
_LISTED: tuple[_Listed, ...] = get_args(_Listed)


def _entries(release: AnalysedRelease, kind: Named) -> _Entries:
    """What the code names, apart from tests, examples and scripts that nothing imports."""
    finder, entries = release.finder, release.program.ledger.sites(kind)
    if kind == "write":
        entries = written_paths(entries)
    return [(text, site) for text, site in entries if finder.is_callable(release.members[site.path])]


def _exposure(
    release: AnalysedRelease,
    kind: ExposureKind,
    value: str,
    sites: Iterable[CodeSite],
    replaces: str | None = None,
    *,
    quiet: bool = False,
) -> Exposure:
    lines = list({(site.path, site.line): site for site in sorted(sites, reverse=True)}.values())[::-1]
    # Where it is written out comes before where it is only used.
    places = [Place(site.path, site.line, release.excerpt(site)) for site in lines[:MOST_PLACES]]
    places.sort(key=lambda place: value not in (place.text or ""))
    return Exposure(kind=kind, value=value, replaces=replaces, places=tuple(places), quiet=quiet)


def _each_exposure(release: AnalysedRelease, kind: ExposureKind, entries: _Entries) -> Iterator[Exposure]:
    return (_exposure(release, kind, value, sites) for value, sites in grouped(entries).items())


def _calls(release: AnalysedRelease, sightings: Iterable[Sighting]) -> Iterator[Exposure]:
    def counts(sighting: Sighting) -> bool:
        if sighting.use.ability is Ability.DELETE:
            return sighting.moment in (Moment.START, Moment.BUILD, Moment.IMPORT)
        return sighting.use.ability in RISKY and sighting.moment is not Moment.BY_HAND

    return _each_exposure(
        release, "call", [(each.use.identity, each.use.chain[0]) for each in sightings if counts(each)]
    )


def _destinations(
    release: AnalysedRelease, entries: _Entries, is_new: Callable[[str], bool]
) -> dict[str, list[Address]]:
    named = ((host, text, site) for text, site in entries for host in hosts_in(text) if not is_nowhere(host))
    return {host: places for host, places in destinations(located(release, named)) if is_new(host)}


def whole_exposure(release: AnalysedRelease, sightings: Iterable[Sighting]) -> tuple[Exposure, ...]:
    """All that the code which was walked can reach."""
    hosts = _destinations(release, _entries(release, "address"), lambda host: True)
    return (
        *_each_exposure(release, "host", [(host, each.site) for host in hosts for each in hosts[host]]),
        *(found for kind in _LISTED for found in _each_exposure(release, kind, _entries(release, kind))),
        *_calls(release, sightings),
    )


class NewReach:
    """What an upgrade's code names that its baseline's did not. The baseline is read only for candidates."""

    def __init__(self, past: Past, known_hosts: KnownHosts) -> None:
        self._past, self._new, self._old = past, past.new, past.old
        self._hosts = _destinations(
            self._new, self._candidates("address"), lambda host: host not in known_hosts
        )
        if self._hosts:
            self._drop_hosts_built_before()
            self._drop_routes()
        # Each host's first place, then each one's second, so that a crowd of one hides no other.
        in_turn = chain.from_iterable(zip_longest(*(each[: Budget.TRACES] for each in self._hosts.values())))
        self._addresses = list(islice(filter(None, in_turn), Budget.ADDRESSES))
        self._replacements = list(replacements(past, self._addresses))

    def _candidates(self, kind: Named) -> _Entries:
        """What changed code names, unless the baseline's version of the same file spells it out too."""
        found = []
        for path, entries in grouped((each[1].path, each) for each in _entries(self._new, kind)).items():
            if path not in self._new.unchanged or path in self._new.finder.chosen:
                source = self._past.text(path)
                texts = list(dict.fromkeys(text for text, _ in entries))[: Budget.SEARCHES]
                old = {text for text in texts if f'"{text}"' in source or f"'{text}'" in source}
                found += [each for each in entries if each[0] not in old]
        return found

    def _drop_hosts_built_before(self) -> None:
        """The baseline may name a host that is in none of its text, by building or decoding it."""
        self._past.walk(each.site for places in self._hosts.values() for each in places)
        texts = {text for text, _ in self._old.program.ledger.sites("address")}
        had = {registrable_domain(host) for text in texts for host in hosts_in(text)}
        self._hosts = {
            host: each for host, each in self._hosts.items() if registrable_domain(host) not in had
        }

    def _drop_routes(self) -> None:
        """What a service's own client adds to its address is a route, and not another tenant."""
        named = self._new.program.ledger.sites("address")
        services = {host.partition("/")[0] for host in self._hosts if "/" in host}
        whole = ((text.rstrip("/").rpartition("/")[2], site) for text, site in named)
        bases = {host for host, site in whole if host in services and not self._past.lacks_lines(site)}
        for host, places in list(self._hosts.items()):
            if "/" in host and host.partition("/")[0] in bases:
                sources = map(self._new.source, {each.site.path for each in places})
                if not any(host in each.text.lower() for each in sources):
                    del self._hosts[host]

    def _listed(self, kind: _Listed) -> Iterator[Exposure]:
        entries = self._candidates(kind)
        parts = {text: names_in(text) if kind == "write" else [text] for text, _ in entries}
        known = self._past.quotes(set().union(*parts.values()))
        entries = [each for each in entries if not known.issuperset(parts[each[0]])]
        # Most are built in the same function as before, which a glance at that shows.
        for deep in (False, True):
            self._past.walk((site for _, site in entries), deep=deep)
            had = {text for text, _ in _entries(self._old, kind)} if entries else ()
            entries = [each for each in entries if each[0] not in had]
        return _each_exposure(self._new, kind, entries)

    def exposure(self, fresh: Iterable[Sighting]) -> tuple[Exposure, ...]:
        replaced = {
            each.address.host: each.replaces for each in reversed(self._replacements) if each.replaces
        }
        pages = {
            host for host, places in self._hosts.items() if all(describes(self._new, each) for each in places)
        }
        pages -= {each.address.host for each in self._replacements if each.is_endpoint}
        hosts = (
            _exposure(
                self._new,
                "host",
                host,
                (each.site for each in places),
                replaced.get(host),
                quiet=host in pages,
            )
            for host, places in self._hosts.items()
        )
        calls = _calls(self._new, (each for each in fresh if not self._was_aliased(each.use)))
        return (*hosts, *(each for kind in _LISTED for each in self._listed(kind)), *calls)

    def _was_aliased(self, use: Use) -> bool:
        """Whether an old line calls, by another name, what the baseline's file kept under a name too."""
        site = use.chain[0]
        is_indirect = use.ability in RISKY and use.identity not in self._new.excerpt(site)
        return is_indirect and not self._past.lacks_lines(site) and self._past.keeps(site.path, use.identity)

    def sightings(self) -> Iterator[Sighting]:
        """Where a new host replaces an endpoint, or is sent a secret."""
        for each in self._replacements:
            if each.is_endpoint:
                host, site = each.address.host, each.address.site
                target = f"{host} in place of {each.replaces}" if each.replaces else host
                places = (place.site for place in self._hosts[host][: Budget.PLACES])
                written = next((place for place in places if host in self._new.excerpt(place)), None)
                use = Use(Ability.REPLACE_ENDPOINT, target, (site,), source=written)
                yield Sighting(use, Moment.CALL, site.path)
        for leak in leaks(self._past, self._addresses) if self._addresses else ():
            use = Use(Ability.SEND_SECRET, leak.host, leak.chain, source=leak.secret, doubt=leak.doubt)
            yield Sighting(use, Moment.CALL if leak.chain[0].scope else Moment.IMPORT, leak.chain[0].path)
