"""What is newly within reach of the files that an upgrade changed, apart from what Python code does."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

from wheelguard.errors import IncompleteError
from wheelguard.exposure.files import Use
from wheelguard.exposure.members import MemberReader, form_of_member, is_aside, members_to_read
from wheelguard.exposure.past import Past
from wheelguard.exposure.sightings import Sighting
from wheelguard.model.exposure import MOST_PLACES, Exposure, Survey, UnreadFile
from wheelguard.model.policy import Limits
from wheelguard.model.release import Member, Release
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import encodable
from wheelguard.wheel.hosts import KnownHosts

# Only so many places of a host are asked what stood there before.
_MOST_COMPARED = 20


def survey(release: Release, baseline: Release | None, limits: Limits) -> Survey:
    """With no baseline, everything is new."""
    members = members_to_read(release, baseline)
    reader = MemberReader(release, limits)
    past = Past(baseline, release, members, limits) if baseline else None
    binaries = [each for each in members if form_of_member(each) == "native"]
    uses = {
        use: member
        for member in members
        if form_of_member(member) != "native" and not (past and past.is_only_rebuilt(member))
        for use in reader.uses(member, past.predecessor(member) if past else None)
    }
    gains = dict(_in_binaries(binaries, release, baseline, reader.unread)) if binaries else {}
    if past:
        past.look_for(use.sighting.value for use in (*uses, *gains) if use.sighting.kind == "host")
    exposure = list(_fresh(uses, past, functools.cache(lambda member: KnownHosts(release, [member], limits))))
    exposure += (
        _exposure(use)
        for use, member in gains.items()
        if not (past and use.sighting.kind == "host" and past.names(use.sighting.value, member))
    )
    return Survey(tuple(exposure), _dangerous_globals(uses), tuple(reader.unread), len(members))


def _exposure(use: Use, replaces: str | None = None) -> Exposure:
    kind, value = use.sighting[:2]
    quiet = use.sighting.quiet or is_aside(use.place.path)
    return Exposure(kind=kind, value=encodable(value), replaces=replaces, places=(use.place,), quiet=quiet)


def _fresh(
    uses: dict[Use, Member], past: Past | None, named_in: Callable[[Member], KnownHosts]
) -> Iterator[Exposure]:
    for (kind, _), same in grouped((use.sighting[:2], use) for use in uses).items():
        fresh = sorted(
            past.fresh(same, uses[same[0]]) if past else same, key=lambda use: is_aside(use.place.path)
        )
        # Two readers may see one thing on one line.
        by_line = grouped(((use.place.path, use.place.line), use) for use in fresh)
        for count, (use, *_others) in enumerate(list(by_line.values())[:MOST_PLACES]):
            member, is_compared = uses[use], kind == "host" and count < _MOST_COMPARED
            yield _exposure(
                use, past.replaced_by(member, use, named_in(member)) if past and is_compared else None
            )


def _in_binaries(
    members: Sequence[Member], release: Release, baseline: Release | None, unread: list[UnreadFile]
) -> Iterator[tuple[Use, Member]]:
    from wheelguard.exposure.native.gains import Binaries

    binaries = Binaries(baseline, release)
    for member in members:
        try:
            for each in binaries.gains(member):
                yield Use(Sighting(each.kind, each.value, 0, 0, quiet=each.quiet), each.places[0]), member
        except IncompleteError as error:
            reason = str(error).rstrip(".")
            unread.append(UnreadFile(member.path, reason, is_code=True, is_aside=is_aside(member.path)))


def _dangerous_globals(uses: Iterable[Use]) -> tuple[Exposure, ...]:
    if not (named := [use for use in uses if use.sighting.kind == "pickle-global"]):
        return ()
    from wheelguard.exposure.pickles import is_dangerous

    return tuple(_exposure(use) for use in named if is_dangerous(use.sighting.value))
