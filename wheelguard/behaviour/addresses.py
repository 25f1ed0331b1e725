"""The hosts that a release's code names, and which of them are destinations and not links."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelguard.behaviour.interpreter.summaries import CodeSite
from wheelguard.behaviour.sightings import AnalysedRelease
from wheelguard.behaviour.tables.vocabulary import (
    CLIENTS,
    ENDPOINTS,
    LINKS,
    RECIPIENTS,
    words_of,
)
from wheelguard.behaviour.usage import REQUEST, Usage, usages
from wheelguard.support.grouping import grouped


class Address(NamedTuple):
    """One place where a value holds a host."""

    host: str
    text: str
    site: CodeSite
    usage: Usage
    # Whether the analysis saw this text reach a request.
    requested: bool

    @property
    def is_link(self) -> bool:
        """Whether here it is for people to read, or only identifies something."""
        if self.usage.role == "shown":
            return True
        for label in self.usage.labels:
            words = words_of(label)
            if label == REQUEST or not (ENDPOINTS | RECIPIENTS).isdisjoint(words[-1:]):
                return False
            if label[:2] == label[-2:] == "__" or label.startswith("$") or not LINKS.isdisjoint(words):
                return True
        return False


def located(release: AnalysedRelease, named: Iterable[tuple[str, str, CodeSite]]) -> list[Address]:
    """Each host, text and site with its usage. Every file among them is parsed once more."""
    requested, found = release.program.ledger.requested, []
    for path, here in grouped((each[2].path, each) for each in named).items():
        usage = usages(release.source(path), (site for _, _, site in here))
        found += [Address(host, text, site, usage[site], text in requested) for host, text, site in here]
    return sorted(found, key=lambda each: each.site)


def destinations(addresses: Iterable[Address]) -> Iterator[tuple[str, list[Address]]]:
    """Each host that something may be sent to or fetched from, with the places that say so."""
    for host, places in grouped((each.host, each) for each in addresses).items():
        others = [each for each in places if not each.is_link]
        if any(each.requested for each in places) or (others and not _is_only_shown(places, others)):
            yield host, others or places


def _is_only_shown(places: list[Address], others: list[Address]) -> bool:
    """Whether it is one variable that only messages use. An endpoint that is logged is also handed on."""
    is_one_variable = len({(each.site.path, each.usage.line) for each in others}) == 1 and all(
        each.usage.role == "held" and not each.usage.is_stored for each in others
    )
    return is_one_variable and any(each.usage.role == "shown" for each in places)


def describes(release: AnalysedRelease, address: Address) -> bool:
    """Whether it looks like the home page of what a class stands for, which its file never uses."""
    usage = address.usage
    is_attribute = (
        usage.role == "held" and usage.labels == ("url",) and usage.scope and not address.site.scope
    )
    if not is_attribute or address.requested or not CLIENTS.isdisjoint(words_of(usage.scope)):
        return False
    return not _uses_url(release.source(address.site.path).text)


@functools.lru_cache(maxsize=4)
def _uses_url(source: str) -> bool:
    return "self.url" in source or "cls.url" in source


def names_an_endpoint(usage: Usage) -> bool:
    labels = (re.sub("(?i)end_?point", "_endpoint_", label) for label in usage.labels)
    return any(label == REQUEST or not ENDPOINTS.isdisjoint(words_of(label)) for label in labels)
