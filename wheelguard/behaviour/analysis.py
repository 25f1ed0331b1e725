"""The three ways into the analysis: an upgrade, a whole wheel, and a wheel's start-up hooks."""

from collections.abc import Iterable

from wheelguard.behaviour.comparison import Comparison
from wheelguard.behaviour.evidence import behaviours
from wheelguard.behaviour.release import Side
from wheelguard.model.behaviour import Analysis, Unread
from wheelguard.model.release import Release
from wheelguard.support.process import with_deep_stack


def _unread(release: Side, paths: Iterable[str]) -> tuple[Unread, ...]:
    survey = release.survey
    errors = ((path, survey.program.unread[path]) for path in sorted(paths))
    return tuple(
        Unread(
            path,
            error.line,
            error.reason,
            path in survey.started or survey.is_library(path),
            path in survey.started,
        )
        for path, error in errors
    )


@with_deep_stack
def analyse_changes(wheel: Release, baseline: Release, size_limit: int) -> Analysis:
    new = Side(wheel, size_limit, baseline)
    comparison = Comparison(new, Side(baseline, size_limit, wheel, is_baseline=True))
    fresh = comparison.run()
    return Analysis(
        behaviours(fresh, comparison.sightings, new.excerpt, comparison.newness),
        _unread(new, filter(comparison.is_news, new.survey.program.unread)),
        len(comparison.changed),
    )


def _survey_everything(release: Side) -> None:
    survey, waiting = release.survey, release.layout.sources
    # Twice, since the library may turn out to import a test, an example or a script.
    for _ in range(2):
        for member in waiting:
            survey.add_bodies([member])
            if survey.is_callable(member):
                survey.add_functions(member, survey.roots[member.path].functions)
        survey.find_imported()
        waiting = [member for member in waiting if member.path not in survey.chosen]


@with_deep_stack
def analyse_alone(wheel: Release, size_limit: int, *, hooks_only: bool) -> Analysis:
    release = Side(wheel, size_limit)
    release.survey.add_hooks()
    if not hooks_only:
        _survey_everything(release)
    sightings = release.survey.sightings()
    program = release.survey.program
    return Analysis(
        behaviours(sightings, sightings, release.excerpt, lambda site: 0),
        _unread(release, program.unread),
        len(program.modules.keys() | release.survey.started),
    )
