"""The ways into the analysis, and its results as a reviewer reads them."""

from collections.abc import Callable, Iterable, Sequence

from wheelguard.behaviour.budget import UnreadableError
from wheelguard.behaviour.dialects import is_template
from wheelguard.behaviour.interpreter.summaries import CodeSite
from wheelguard.behaviour.past import Past
from wheelguard.behaviour.precedents import Precedents
from wheelguard.behaviour.reach import NewReach, whole_exposure
from wheelguard.behaviour.sightings import AnalysedRelease, Sighting
from wheelguard.behaviour.upgrade import UpgradeSearch
from wheelguard.model.behaviour import LITERALS, RISKY, Ability, Analysis, Behaviour, Unread
from wheelguard.model.findings import Place
from wheelguard.model.release import Release
from wheelguard.support.process import with_deep_stack
from wheelguard.wheel.hosts import KnownHosts
from wheelguard.wheel.stdlib import Python

_EXECUTING = frozenset({Ability.PROCESS, Ability.EXEC, Ability.DECODE_EXECUTE, Ability.DOWNLOAD_EXECUTE})
_SHOWN_STEPS = 24
_TEMPLATE = UnreadableError(
    "it is a template, which no Python can compile", advice="Read it, if you use what is made from it."
)


def _unread(
    release: AnalysedRelease, paths: Iterable[str], baseline: AnalysedRelease | None = None
) -> tuple[Unread, ...]:
    finder, members = release.finder, [release.members[path] for path in sorted(paths)]
    # What was refused for its cost has no line, and is not searched again.
    invalid = (
        each for each in members if each.path.endswith(".py") and finder.program.unread[each.path].line
    )
    templates = {each for each in invalid if is_template(release.source(each.path).text)}
    if baseline:
        # One in the place of a working module breaks whoever imports that.
        earlier = ((each, baseline.counterpart(each)) for each in members if each in templates)
        release.set_aside(
            [each for each, old in earlier if not old or is_template(baseline.source(old.path).text)]
        )
    found = []
    for member in members:
        path, at_start = member.path, member.path in finder.started
        error = _TEMPLATE if member in templates else finder.program.unread[path]
        line, importable = finder.program.unread[path].line, at_start or finder.is_library(path)
        found.append(Unread(path, line, error.reason, importable, at_start, error.advice))
    return tuple(found)


@with_deep_stack
def analyse_changes(
    wheel: Release,
    baseline: Release,
    size_limit: int,
    python: Python = None,
    known_hosts: KnownHosts | None = None,
    *,
    every_call: bool = False,
) -> Analysis:
    """What the wheel can do that the baseline could not. A file over `size_limit` bytes is left unread.

    With `every_call`, a launch or request counts also in a function that had some, and in code run by hand.
    """
    new = AnalysedRelease(wheel, size_limit, baseline, python=python)
    old = AnalysedRelease(baseline, size_limit, wheel, baseline_of=new, python=python)
    search = UpgradeSearch(new, old)
    fresh = search.run(every_call)
    past = Past(new, old)
    reach = NewReach(past, KnownHosts(baseline) if known_hosts is None else known_hosts)
    exposure, reached = reach.exposure(fresh), list(reach.sightings())
    fresh = [*Precedents(past, search.baseline_sightings, search.newness).checked(fresh), *reached]
    new.program.trees.release_all()
    return Analysis(
        _behaviours(fresh, search.sightings, new.excerpt, search.newness),
        _unread(new, filter(search.is_news, new.finder.program.unread), old),
        len(search.changed),
        exposure,
    )


@with_deep_stack
def analyse_alone(wheel: Release, size_limit: int, python: Python, *, hooks_only: bool) -> Analysis:
    """All that the wheel can do, or with `hooks_only` what its start-up hooks can."""
    release = AnalysedRelease(wheel, size_limit, python=python)
    release.finder.add_hooks()
    if not hooks_only:
        release.finder.add_everything()
    sightings = release.finder.sightings()
    program = release.finder.program
    program.trees.release_all()
    return Analysis(
        _behaviours(sightings, sightings, release.excerpt, lambda site: 0),
        _unread(release, program.unread),
        len(program.modules.keys() | release.finder.started),
        whole_exposure(release, sightings),
    )


def _behaviours(
    fresh: Sequence[Sighting],
    every: Sequence[Sighting],
    excerpt: Callable[[CodeSite], str],
    newness: Callable[[CodeSite], int],
) -> tuple[Behaviour, ...]:
    """The fresh sightings as a reviewer reads them. Each is placed at its step with the highest `newness`."""
    executing = [each.use for each in fresh if each.use.ability in _EXECUTING and not each.use.doubt]
    scopes = {(use.chain[0].path, use.chain[0].scope) for use in executing}
    files = {site.path for each in every if each.use.suspect for site in each.use.chain}
    anywhere = any(use.suspect for use in executing)
    found = []
    for sighting in (each for each in fresh if each.use.ability not in RISKY):
        use, steps = sighting.use, sighting.steps()
        site = sighting.place(newness)
        if len(steps) > _SHOWN_STEPS:
            steps = steps[:4] + steps[4 - _SHOWN_STEPS :]
        is_literal = use.ability in LITERALS
        chain = [Place(step.path, step.line, excerpt(step)) for step in steps if not is_literal]
        if use.source and use.source[:2] != steps[-1][:2]:
            chain.append(Place(use.source.path, use.source.line, f"the data: {excerpt(use.source)}"))
        passed = (
            step for step in use.trail if all(step[:2] != each[:2] for each in (*steps, use.source or site))
        )
        chain += (Place(step.path, step.line, f"by way of: {excerpt(step)}") for step in passed)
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
                doubt=use.doubt,
                has_precedent=sighting.has_precedent,
            )
        )
    return tuple(found)
