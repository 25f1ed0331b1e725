"""The ways into the analysis, and its results as a reviewer reads them."""

from collections.abc import Callable, Iterable, Sequence

from wheelguard.behaviour.interpreter.summaries import CodeSite
from wheelguard.behaviour.sightings import AnalysedRelease, Sighting
from wheelguard.behaviour.upgrade import UpgradeSearch
from wheelguard.model.behaviour import LITERALS, Ability, Analysis, Behaviour, Unread
from wheelguard.model.findings import Place
from wheelguard.model.release import Release
from wheelguard.support.process import with_deep_stack

_EXECUTING = frozenset({Ability.PROCESS, Ability.EXEC, Ability.DECODE_EXECUTE, Ability.DOWNLOAD_EXECUTE})
_SHOWN_STEPS = 24


def _unread(release: AnalysedRelease, paths: Iterable[str]) -> tuple[Unread, ...]:
    finder = release.finder
    found = []
    for path in sorted(paths):
        error, at_start = finder.program.unread[path], path in finder.started
        found.append(Unread(path, error.line, error.reason, at_start or finder.is_library(path), at_start))
    return tuple(found)


@with_deep_stack
def analyse_changes(wheel: Release, baseline: Release, size_limit: int) -> Analysis:
    """What the wheel can do that the baseline could not. A file over `size_limit` bytes is left unread."""
    new = AnalysedRelease(wheel, size_limit, baseline)
    search = UpgradeSearch(new, AnalysedRelease(baseline, size_limit, wheel, is_baseline=True))
    fresh = search.run()
    return Analysis(
        _behaviours(fresh, search.sightings, new.excerpt, search.newness),
        _unread(new, filter(search.is_news, new.finder.program.unread)),
        len(search.changed),
    )


@with_deep_stack
def analyse_alone(wheel: Release, size_limit: int, *, hooks_only: bool) -> Analysis:
    """All that the wheel can do, or with `hooks_only` what its start-up hooks can."""
    release = AnalysedRelease(wheel, size_limit)
    release.finder.add_hooks()
    if not hooks_only:
        release.finder.add_everything()
    sightings = release.finder.sightings()
    program = release.finder.program
    return Analysis(
        _behaviours(sightings, sightings, release.excerpt, lambda site: 0),
        _unread(release, program.unread),
        len(program.modules.keys() | release.finder.started),
    )


def _behaviours(
    fresh: Sequence[Sighting],
    every: Sequence[Sighting],
    excerpt: Callable[[CodeSite], str],
    newness: Callable[[CodeSite], int],
) -> tuple[Behaviour, ...]:
    """The fresh sightings as a reviewer reads them. Each is placed at its step with the highest `newness`."""
    executing = [each.use for each in fresh if each.use.ability in _EXECUTING]
    scopes = {(use.chain[0].path, use.chain[0].scope) for use in executing}
    files = {site.path for each in every if each.use.suspect for site in each.use.chain}
    anywhere = any(use.suspect for use in executing)
    found = []
    for sighting in fresh:
        use, steps = sighting.use, sighting.steps()
        site = use.chain[0] if use.ability in LITERALS else max(reversed(steps), key=newness)
        if len(steps) > _SHOWN_STEPS:
            steps = steps[:4] + steps[4 - _SHOWN_STEPS :]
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
