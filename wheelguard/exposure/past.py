"""What a baseline could reach, read only as far as it takes to tell whether something is new."""

import functools
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence

from wheelguard.exposure.files import Use
from wheelguard.exposure.members import MemberReader, form_of_member, is_aside, members_to_read
from wheelguard.model.exposure import ExposureKind
from wheelguard.model.policy import Limits
from wheelguard.model.release import Member, Release
from wheelguard.support.grouping import grouped
from wheelguard.wheel.hosts import KnownHosts, registrable_domain


class Past:
    """What the baseline could reach. The members that the upgrade replaced are asked first."""

    def __init__(self, baseline: Release, release: Release, limits: Limits) -> None:
        self._reader = MemberReader(baseline, limits)
        self._gone: dict[str, dict[str, str]] = {}
        self._replaced = [
            each for each in members_to_read(baseline, release) if form_of_member(each) != "native"
        ]
        self._in_place = {each.install_path: each for each in self._replaced}
        self._named_in_replaced = KnownHosts(baseline, self._replaced, limits)
        others = set(baseline.facts.members).difference(self._replaced)
        self._named_elsewhere = KnownHosts(baseline, sorted(others, key=lambda each: each.path), limits)

    def digests_inside(self, member: Member) -> frozenset[bytes]:
        """Those of the files in the archive that a new one replaces."""
        old = self._in_place.get(member.install_path)
        return self._reader.digests_inside(old) if old and old.kind == "archive" else frozenset()

    def _uses(self, members: Iterable[Member], kind: ExposureKind) -> Iterator[Use]:
        return (use for each in members for use in self._reader.uses(each) if use.sighting.kind == kind)

    @functools.cached_property
    def _domains_used(self) -> set[str]:
        """It finds those that are built from pieces, which no search of the bytes does."""
        members = (each for each in self._replaced if form_of_member(each) != "prose")
        return {registrable_domain(use.sighting.value) for use in self._uses(members, "host")}

    def names(self, host: str) -> bool:
        return (
            host in self._named_in_replaced
            or host in self._named_elsewhere
            or registrable_domain(host) in self._domains_used
        )

    def replaced_by(self, member: Member, use: Use, hosts: Container[str]) -> str | None:
        """The host that stood after the same words in the same file, unless it is still among `hosts`."""
        if member.path not in self._gone:
            old = self._in_place.get(member.install_path)
            uses = self._uses([old] if old else [], "host")
            self._gone[member.path] = {
                each.before: each.sighting.value for each in uses if each.sighting.value not in hosts
            }
        return self._gone[member.path].get(use.before) if use.before else None

    @functools.cached_property
    def _replaced_uses(self) -> dict[tuple[str, str], list[Use]]:
        uses = (
            use
            for each in self._replaced
            if form_of_member(each) != "prose"
            for use in self._reader.uses(each)
        )
        return grouped((use.sighting[:2], use) for use in uses)

    @functools.cached_property
    def _certificates(self) -> set[str]:
        members = (each for each in self._replaced if not is_aside(each.path))
        return {use.sighting.value for use in self._uses(members, "certificate")}

    def fresh(self, uses: Sequence[Use]) -> list[Use]:
        """Of all the uses of one thing in the changed files, those that are new."""
        kind, value = uses[0].sighting[:2]
        if kind == "host":
            return [] if self.names(value) else list(uses)
        if kind == "certificate":
            return [] if value in self._certificates else list(uses)
        # What a test did excuses nothing in the library.
        in_tests = all(is_aside(each.place.path) for each in uses)
        before = self._replaced_uses.get((kind, value), [])
        before = [each for each in before if in_tests or not is_aside(each.place.path)]
        if kind == "call":
            return _fresh_calls(uses, before)
        return [] if before else list(uses)


def _fresh_calls(now: Sequence[Use], before: Sequence[Use]) -> list[Use]:
    """Those with a new target. If there are more than before, also those in new surroundings.

    A rebuild moves code between files and changes its neighbours, but adds no call.
    """
    targets = Counter(each.sighting.target for each in before)
    surroundings = {(each.before, each.after) for each in before}
    more = Counter(each.sighting.target for each in now if not each.sighting.quiet) - targets
    return [
        each
        for each in now
        if each.sighting.target not in targets
        or (each.sighting.target in more and (each.before, each.after) not in surroundings)
    ]
