"""Which repository each project is compared with, by the request and the policy."""

import os
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from wheelguard.checks.policy import IGNORED
from wheelguard.errors import UsageError
from wheelguard.model.findings import Finding
from wheelguard.model.policy import PackagePolicy
from wheelguard.model.repository import RepositoryAccess
from wheelguard.model.request import Request
from wheelguard.support.git_places import remote_url
from wheelguard.support.names import normalise
from wheelguard.support.wording import nearest
from wheelguard.wheel.names import split_filename

_ADVICE = "Give a git URL or the path of a clone, as in --repository NAME=PLACE."


def _located(place: str) -> str:
    return remote_url(place) or os.path.abspath(os.path.expanduser(place))


def _named_places(request: Request) -> dict[str | None, str]:
    """The request's repositories by project. One that is given with no name stands under None."""
    places: dict[str | None, str] = {}
    for given in request.repositories:
        named = re.fullmatch(r"(?s)([A-Za-z0-9][\w.-]*)=(.*)", given)
        name, written = (normalise(named[1]), named[2]) if named else (None, given)
        try:
            place = _located(written)
        except ValueError as error:
            raise UsageError(f"A --repository cannot be used: {error}.", _ADVICE) from None
        if not (remote_url(written) or os.path.isdir(place)):
            raise UsageError(f"The repository {written} is no folder.", _ADVICE)
        if places.setdefault(name, place) != place:
            raise UsageError(f"Two repositories are given for {name or 'the target'}.", "Keep one of them.")
    return places


def _projects(targets: Sequence[str]) -> set[str]:
    """The projects that the targets are releases of, going by their names."""
    from wheelguard.engine.planning.local_files import find_wheels

    files, _ = find_wheels(filter(os.path.exists, targets))
    named = (re.split(r"[^\w.-]", each.strip())[0] for each in targets if not os.path.exists(each))
    return {*map(normalise, named), *(split_filename(each.filename).name for each in files)}


def check_places(request: Request, *, is_for_any: bool = False) -> None:
    """Raises UsageError, before any work, if a repository of the request cannot be used.

    `is_for_any` says that the packages are not known yet.
    """
    is_a_set = is_for_any or request.locks or request.env
    if None in _named_places(request) and (is_a_set or len(_projects(request.targets)) > 1):
        raise UsageError("With several packages, a --repository must say which it is for.", _ADVICE)


def access_for(request: Request, name: str, policy: PackagePolicy) -> RepositoryAccess | None:
    """None unless a comparison is asked for, since it contacts git hosts."""
    places, settings = _named_places(request), policy.repository
    place = places.get(name) or places.get(None)
    if not (place or (settings.url if settings.compare is None else settings.compare)):
        return None
    return RepositoryAccess(
        place=place or (_located(settings.url) if settings.url else None),
        cache_dir=request.index.cache_dir,
        offline=request.index.offline,
    )


def places_of(request: Request, name: str) -> tuple[str, ...]:
    """Those of the request's repositories that a run on this project alone would use."""
    return tuple(
        each
        for each in request.repositories
        if not _named_places(replace(request, repositories=(each,))).keys().isdisjoint((name, None))
    )


def idle_places(request: Request, names: Collection[str]) -> Iterator[Finding]:
    """A slip in a name must not leave a package uncompared unnoticed."""
    if names and (request.targets or request.locks):
        for name in sorted(set(filter(None, _named_places(request))).difference(names)):
            message, guess = f"It has no effect, because this run has no {name}.", nearest(name, names)
            yield IGNORED.finding(f"--repository {name}", message, advice=f"Did you mean `{guess}`?")
