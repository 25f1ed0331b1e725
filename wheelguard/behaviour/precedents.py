"""Holds each use that found no partner against the baseline once more, so that what is said of it is true.

Pairing counts uses, and the baseline is read only in part. So a use can be left over although the function
that a finding would name did the same before.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.objects import with_nested
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary, Use
from wheelguard.behaviour.past import Past
from wheelguard.behaviour.sightings import AnalysedRelease, Sighting
from wheelguard.model.behaviour import LITERALS, RISKY, Ability, Moment

_CALLS = (Ability.PROCESS, Ability.NETWORK)
_DYNAMIC = (Ability.EXEC, Ability.COMPUTED_IMPORT)
_UNASKED = (Moment.START, Moment.IMPORT)
_FAR = "the data comes a long way through code that did not change, and may be replaced on the way"
_COMMON = "what it acts on is unknown, and the baseline reaches the same call at import from other places"


def _targets(use: Use) -> set[str]:
    return set(use.target.split(", ")) - {""}


def _wrapper(release: AnalysedRelease, use: Use) -> tuple[object, ...] | None:
    """What identifies a use on something unknown deep in a helper, wherever that has moved."""
    if use.ability not in _CALLS + _DYNAMIC or use.target or len(use.chain) < 3:
        return None
    return (use.ability, *((site.scope, release.excerpt(site)) for site in use.chain[-2:]))


class Precedents:
    def __init__(self, past: Past, had: Sequence[Sighting], newness: Callable[[CodeSite], int]) -> None:
        self._past, self._newness = past, newness
        self._had = [each for each in had if each.use.ability not in LITERALS]
        self._called = functools.cache(self._when_called)

    def checked(self, fresh: Sequence[Sighting]) -> Iterator[Sighting]:
        """The sightings that are news after all, with what the baseline did and any doubt that this gives."""
        for sighting in fresh:
            if sighting.use.ability in LITERALS or sighting.use.ability in RISKY:
                yield sighting
            elif found := self._check(sighting):
                yield found

    def _check(self, sighting: Sighting) -> Sighting | None:
        use, site = sighting.use, sighting.place(self._newness)
        before = self._before(sighting, site)
        wrapper = _wrapper(self._past.new, use)
        if sighting.moment is Moment.CALL and use.ability in _CALLS:
            did = before is not None or self._before(sighting, use.chain[0]) is not None
            is_old = did and all(self._newness(step) < 2 for step in use.chain)
            if is_old or self._wrappers[wrapper] >= Budget.COMMON_CALLERS:
                return None
        elif sighting.moment is Moment.IMPORT and self._is_common(sighting, wrapper):
            return sighting._replace(use=use._replace(doubt=_COMMON), has_precedent=True)
        elif use.doubt and self._is_everywhere(use):
            return None
        elif self._is_far(use):
            if use.doubt:
                return None
            use = use._replace(doubt=_FAR)
        has_precedent = before is not None and _targets(use) <= before
        # Which of a function's downloads runs where is a guess. On old lines, an old host is no news.
        is_guess = use.ability is Ability.DOWNLOAD_EXECUTE and use.target and sighting.moment is Moment.CALL
        if (
            has_precedent
            and is_guess
            and not any(map(self._past.lacks_lines, (use.source or site, *use.chain)))
        ):
            return None
        return sighting._replace(use=use, has_precedent=has_precedent)

    def _is_common(self, sighting: Sighting, wrapper: object) -> bool:
        """A helper that runs text is a way in. So new lines may lead to it only where old ones did."""
        if self._wrappers[wrapper] < Budget.COMMON_CALLERS:
            return False
        use, site = sighting.use, sighting.place(self._newness)
        if use.ability in _CALLS or self._newness(site) < 2:
            return True
        return bool(site.scope) and self._before(sighting, site) is not None

    def _is_everywhere(self, use: Use) -> bool:
        """Whether data that is only possible has spread so far that it tells nothing."""
        if len(use.trail) + len(use.chain) >= Budget.POSSIBLE_STEPS:
            return True
        if use.source is None or self._past.lacks_lines(use.source):
            return False
        return len({each.path for each in (use.source, *use.trail, *use.chain)}) >= Budget.POSSIBLE_FILES

    def _is_far(self, use: Use) -> bool:
        """Whether old lines fetch the data and hand it on many times, with no new line asking for it."""
        if use.source is None:
            return False
        is_long = len(use.trail) + len(use.chain) >= Budget.SURE_STEPS
        return is_long and not any(map(self._past.lacks_lines, (use.source, *use.trail, use.chain[0])))

    @functools.cached_property
    def _wrappers(self) -> Counter[object]:
        unasked = (each.use for each in self._had if each.moment in _UNASKED)
        return Counter(filter(None, (_wrapper(self._past.old, use) for use in unasked)))

    def _before(self, sighting: Sighting, site: CodeSite) -> set[str] | None:
        """What the baseline's version of the place had the ability on, as early. None if it lacked it."""
        path, ability = self._past.path(site.path), sighting.use.ability
        if path is None:
            return None
        moments = list(Moment)[: list(Moment).index(sighting.moment) + 1]
        found = [self._passing.get((path, site.scope, ability, moment)) for moment in moments]
        if site.scope and sighting.moment is Moment.CALL:
            found.append(self._called(path, site.scope, len(sighting.use.chain)).get(ability))
        known = [each for each in found if each is not None]
        return set[str]().union(*known) if known else None

    @functools.cached_property
    def _passing(self) -> dict[tuple[str, str, Ability, Moment], set[str]]:
        """The targets of the baseline's uses, under each function or body that makes or calls them."""
        found = defaultdict(set)
        for each in self._had:
            steps = each.steps()
            # A module that only imports another does not do what that one does.
            start = max((index for index, step in enumerate(steps) if not step.scope), default=0)
            for step in steps[start:]:
                found[step.path, step.scope, each.use.ability, each.moment].update(_targets(each.use))
        return found

    def _when_called(self, path: str, scope: str, depth: int) -> dict[Ability, set[str]]:
        """What a function of the baseline does, with all that it calls down to this depth."""
        program = self._past.old.program
        functions = program.module(program.members[path]).functions
        around = with_nested(each for each in functions if f"{scope}.".startswith(f"{each.name}."))
        walked: list[tuple[str, CodeSummary]] = []
        with program.seeing(max(depth, Budget.HORIZON)):
            program.attempt(
                path, lambda: walked.extend((each.name, program.summary(each)) for each in around)
            )
        pending = [summary for name, summary in walked if name == scope]
        seen, found = set(pending), defaultdict(set)
        while pending and len(seen) < Budget.CALLEES:
            summary = pending.pop()
            for use in summary.uses.values():
                found[use.ability].update(_targets(use))
            callees = [edge.callee for edge in summary.edges if edge.callee not in seen]
            seen.update(callees)
            pending += dict.fromkeys(callees)
        return dict(found)
