"""Turns sightings into what a reviewer reads: the line, its source, and the way to it."""

from collections.abc import Callable, Sequence

from wheelguard.behaviour.flow.summary import Site
from wheelguard.behaviour.survey import Sighting
from wheelguard.model.behaviour import LITERALS, Ability, Behaviour
from wheelguard.model.findings import Place

_EXECUTING = frozenset({Ability.PROCESS, Ability.EXEC, Ability.DECODE_EXECUTE, Ability.DOWNLOAD_EXECUTE})
_LONGEST_CHAIN = 24


def behaviours(
    fresh: Sequence[Sighting],
    every: Sequence[Sighting],
    excerpt: Callable[[Site], str],
    newness: Callable[[Site], int],
) -> tuple[Behaviour, ...]:
    """`newness` ranks a place: the newest step of each chain is the one to read."""
    executing = [each.use for each in fresh if each.use.ability in _EXECUTING]
    scopes = {(use.chain[0].path, use.chain[0].scope) for use in executing}
    files = {site.path for each in every if each.use.suspect for site in each.use.chain}
    anywhere = any(use.suspect for use in executing)
    found = []
    for sighting in fresh:
        use, steps = sighting.use, sighting.steps()
        site = use.chain[0] if use.ability in LITERALS else max(reversed(steps), key=newness)
        if len(steps) > _LONGEST_CHAIN:
            steps = steps[:4] + steps[4 - _LONGEST_CHAIN :]
        is_literal = use.ability in LITERALS
        chain = [Place(step.path, step.line, excerpt(step)) for step in steps if not is_literal]
        if use.source and use.source[:2] != steps[-1][:2]:
            chain.append(Place(use.source.path, use.source.line, f"the data: {excerpt(use.source)}"))
        beside = anywhere or site.path in files or (site.path, site.scope) in scopes
        found.append(
            Behaviour(
                ability=use.ability,
                moment=sighting.moment,
                place=Place(site.path, site.line, excerpt(site)),
                scope=site.scope,
                target=use.target,
                chain=tuple(dict.fromkeys(chain)),
                beside_execution=is_literal and beside,
            )
        )
    return tuple(found)
