"""Finds where a new host stands in the place that another had in the baseline."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelguard.behaviour.addresses import Address, located, names_an_endpoint
from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.hosts import hosts_in
from wheelguard.behaviour.parsing import mentions
from wheelguard.behaviour.past import Past
from wheelguard.behaviour.sightings import AnalysedRelease
from wheelguard.behaviour.tables.vocabulary import ADDRESSES, CLIENTS, SERVICES, may_request, words_of
from wheelguard.behaviour.usage import REQUEST
from wheelguard.support.grouping import grouped
from wheelguard.wheel.hosts import registrable_domain

# The classes and functions around a value, and what it is given to there.
_Slot = tuple[str, tuple[str, ...]]
_API_PATH = re.compile(r"/(?:api|v\d|graphql|rpc)(?:/v\d)?/?$")
_LOCAL = re.compile(r"\b(\w{1,100}+)(?:: \w{1,20})? ?= ?[\"']\w{2,5}://localhost[:/\"']")
_REQUEST_LINE = re.compile(r"(?:requests|httpx|session|client)\.\w{1,9}\((.{0,200})|urlopen\((.{0,200})")


class Replacement(NamedTuple):
    address: Address
    # None where the baseline left the host to its caller or its settings.
    replaces: str | None
    # Whether requests go there, so far as the code shows.
    is_endpoint: bool


def _slots(release: AnalysedRelease, path: str) -> dict[_Slot, list[Address]]:
    sites = (each for each in release.program.ledger.sites("address") if each[1].path == path)
    # The start of a longer text is no address by itself.
    whole = (
        (text, site)
        for site, texts in grouped((site, text) for text, site in sites).items()
        for text in texts
        if not any(other != text and other.startswith(text) for other in texts[: Budget.TEXTS])
    )
    addresses = located(release, ((host, text, site) for text, site in whole for host in hosts_in(text)))
    return grouped((_slot(each), each) for each in addresses if not each.is_link)


def _slot(address: Address) -> _Slot:
    labels = address.usage.labels
    # An address may be given by position or by keyword.
    return address.usage.scope, (REQUEST,) if labels[-1:] == (REQUEST,) else labels


def _domains(addresses: Iterable[Address]) -> Counter[str]:
    """How often each domain is named."""
    distinct = {(each.usage.line, each.host) for each in addresses}
    return Counter(registrable_domain(host) for _, host in distinct)


def _is_a_service(address: str) -> bool:
    return not SERVICES.isdisjoint(words_of(address.partition(".")[0])) or bool(_API_PATH.search(address))


class _FilePair:
    """The addresses of one file in both releases."""

    def __init__(self, past: Past, path: str, old_path: str) -> None:
        self.past, self.path = past, path
        self.old_source = past.old.source(old_path)
        self.had, self.has = _slots(past.old, old_path), _slots(past.new, path)
        self._gone = functools.cache(self._find_gone)

    def _find_gone(self, slot: _Slot) -> Address | None:
        """One whose domain the slot names less often now."""
        before = self.had.get(slot, [])
        fewer = _domains(before) - _domains(self.has.get(slot, []))
        return next((old for old in before if registrable_domain(old.host) in fewer), None)

    def replacement(self, address: Address) -> Replacement | None:
        slot = _slot(address)
        if address.usage.rewrites:
            return self._rewritten(address)
        if not slot[1] or self.past.lacks_choice(self.path, address.usage.guards):
            return None
        before, now = self.had.get(slot, []), self.has.get(slot, [])
        if len(_domains([*before, *now])) > 2 and not self.past.lacks_lines(address.site):
            # An old line that many addresses pass through. Each is judged where it is written.
            return None
        overridden = (
            old for old in before[: Budget.PLACES] if self._overrides(address, old, now[: Budget.TRACES])
        )
        if old := self._gone(slot) or next(overridden, None):
            return Replacement(address, old.host, self._is_endpoint(address, old))
        if not before and slot[1][-1] in self._no_longer_local and not address.usage.is_listed:
            return Replacement(address, "localhost", True)
        if not before and self.past.lacks_lines(address.site) and self._takes_over(address):
            return Replacement(address, self._nearest_old_host(address), True)
        return None

    def _rewritten(self, address: Address) -> Replacement | None:
        """If old code always puts it in the place of a host that the file's requests went to."""
        usage, hosts = address.usage, hosts_in(address.usage.rewrites)
        if usage.guards or not self.past.has_scope(self.path, usage.scope):
            return None
        had = (each for same in self.had.values() for each in same)
        endpoints = {each.host for each in had if each.requested or names_an_endpoint(each.usage)}
        old = next((host for host in hosts if host in endpoints or _is_a_service(host)), None)
        return Replacement(address, old, True) if old else None

    @staticmethod
    def _overrides(address: Address, old: Address, now: list[Address]) -> bool:
        """Whether a later assignment undoes the one that is still there."""
        usage, kept = address.usage, [each.usage for each in now if each.host == old.host]
        if usage.role == "default":
            return any(each.is_fallback and each.role != "default" for each in kept)
        is_assigned = usage.role == "held" and not usage.is_listed
        return is_assigned and all(
            each.line < usage.line and len(each.guards) >= len(usage.guards) for each in kept
        )

    def _takes_over(self, address: Address) -> bool:
        """Whether it is put into a setting that the baseline filled in some other way."""
        usage = address.usage
        label = usage.labels[-1]
        if usage.is_listed or "@" in address.host or not self.past.has_scope(self.path, usage.scope):
            return False
        before = self.past.function_text(self.path, usage.scope)
        if label == REQUEST:
            # No call was added, so one that was there has a new address.
            now = "".join(map(self.past.new.text_of, self.past.new.functions_at(self.path, [address.site])))
            return 0 < now.count(f"{usage.callee}(") <= (before or "").count(f"{usage.callee}(")
        if not (names_an_endpoint(usage) or address.requested) or usage.role == "used":
            return False
        if usage.role == "default" or usage.is_fallback:
            return any(scope == usage.scope for scope, _ in self.had)
        if len(usage.labels) > 1:
            return False
        # The variable must be one that the baseline had, and not a new one beside it.
        if before is None and (usage.scope or usage.is_stored):
            return self.past.has_word(label)
        return mentions(self.old_source.text if before is None or usage.is_stored else before, {label})

    def _nearest_old_host(self, address: Address) -> str | None:
        """The host of the same setting elsewhere in the file, or of the same function."""
        scope, labels = _slot(address)
        alike = [each for (_, given_to), each in self.had.items() if given_to[-1:] == labels[-1:]]
        near = alike or [each for (around, _), each in self.had.items() if around == scope]
        return near[0][0].host if near else None

    def _is_endpoint(self, address: Address, old: Address) -> bool:
        if "@" in address.host:
            return False
        if address.requested or old.requested or names_an_endpoint(address.usage):
            return True
        words = {word for label in address.usage.labels for word in words_of(label)}
        if words & ADDRESSES and (words & SERVICES or may_request(self.old_source.text)):
            return True
        if words == {"default", "url"}:
            return True
        if words & ADDRESSES and not CLIENTS.isdisjoint(words_of(address.usage.scope)):
            return True
        return _is_a_service(old.text) or mentions(self._requests, set(address.usage.labels[-1:]))

    @functools.cached_property
    def _no_longer_local(self) -> set[str]:
        """The variables and parameters that held an address on this machine, which is no host elsewhere."""
        now = self.past.new.source(self.path).text
        return set(_LOCAL.findall(self.old_source.text)) - set(_LOCAL.findall(now))

    @functools.cached_property
    def _requests(self) -> str:
        """The arguments of what look like the baseline's requests, also in functions that were not walked."""
        return "\n".join(map("".join, _REQUEST_LINE.findall(self.old_source.text)))


def replacements(past: Past, addresses: list[Address]) -> Iterator[Replacement]:
    """Those of the new hosts' places where the baseline had another host, or none that was fixed."""
    pair = functools.cache(functools.partial(_FilePair, past))
    places = ((each, past.path(each.site.path)) for each in addresses)
    found = [one for each, old in places if old and (one := pair(each.site.path, old).replacement(each))]
    # Many callers' addresses pass through an old line, so that only confirms what a new line shows.
    edited = {(each.address.host, each.replaces) for each in found if past.lacks_lines(each.address.site)}
    for each in found:
        if (each.address.host, each.replaces) in edited or str(each.replaces) in past.text(
            each.address.site.path
        ):
            yield each
