"""What a baseline could reach, read only as far as it takes to tell whether something is new."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from wheelguard.exposure.files import Use
from wheelguard.exposure.members import MemberReader, Predecessor, form_of_member, is_aside, members_to_read
from wheelguard.exposure.rebuilt import only_renamed
from wheelguard.model.exposure import ExposureKind
from wheelguard.model.policy import Limits
from wheelguard.model.release import Member, Release
from wheelguard.support.grouping import grouped
from wheelguard.wheel.hosts import KnownHosts, registrable_domain

_LARGEST_RESTAMPED = 16 << 20


class Past:
    """What the baseline could reach. The members that the upgrade replaced are asked first."""

    def __init__(
        self, baseline: Release, release: Release, changed: Sequence[Member], limits: Limits
    ) -> None:
        self._baseline, self._release = baseline, release
        self._reader = MemberReader(baseline, limits)
        self._gone: dict[str, dict[str, str]] = {}
        self._domains: dict[str, set[str]] = {}
        gone = members_to_read(baseline, release)
        self._renamed, twins = only_renamed(release, changed, baseline, gone)
        self._replaced = [each for each in gone if form_of_member(each) != "native" and each not in twins]
        self._in_place = {each.install_path: each for each in self._replaced}
        replaced = set(self._replaced)
        self._named = KnownHosts(
            baseline, sorted(baseline.facts.members, key=lambda each: each not in replaced), limits
        )

    def is_only_rebuilt(self, member: Member) -> bool:
        """A build names a script's neighbours anew, and stamps what it compresses with gzip with the time."""
        if member in self._renamed:
            return True
        old = self._in_place.get(member.install_path)
        if not old or (old.kind, old.size) != ("archive", member.size) or member.size > _LARGEST_RESTAMPED:
            return False
        was, now = self._baseline.read(old, old.size), self._release.read(member, member.size)
        return was.startswith(b"\x1f\x8b") and (was[:4], was[8:]) == (now[:4], now[8:])

    def predecessor(self, member: Member) -> Predecessor | None:
        """Only where it saves work: for data and archives."""
        old = self._in_place.get(member.install_path)
        is_worth_it = old and (old.kind == "archive" or form_of_member(old) == "data")
        return self._reader.as_predecessor(old) if old and is_worth_it else None

    def _uses(self, members: Iterable[Member], kind: ExposureKind) -> Iterator[Use]:
        return (use for each in members for use in self._reader.uses(each) if use.sighting.kind == kind)

    @functools.cached_property
    def _domains_used(self) -> set[str]:
        """It finds those that are built from pieces, which no search of the bytes does."""
        code = (each for each in self._replaced if form_of_member(each) in ("script", "page", "commands"))
        return {registrable_domain(use.sighting.value) for use in self._uses(code, "host")}

    def look_for(self, hosts: Iterable[str]) -> None:
        self._named.look_for(hosts)

    def names(self, host: str, member: Member) -> bool:
        """`member` names it now."""
        domain = registrable_domain(host)
        return host in self._named or domain in self._domains_used or domain in self._domains_before(member)

    def _hosts_before(self, member: Member) -> Iterator[Use]:
        old = self._in_place.get(member.install_path)
        return self._uses([old] if old else [], "host")

    def _domains_before(self, member: Member) -> set[str]:
        if member.path not in self._domains:
            self._domains[member.path] = {
                registrable_domain(each.sighting.value) for each in self._hosts_before(member)
            }
        return self._domains[member.path]

    def replaced_by(self, member: Member, use: Use, kept: KnownHosts) -> str | None:
        """The host that stood after the same words in the same file, unless that file has `kept` it."""
        if member.path not in self._gone:
            self._gone[member.path] = {
                each.before: each.sighting.value for each in self._hosts_before(member)
            }
        old = self._gone[member.path].get(use.before) if use.before else None
        return old if old and old not in kept else None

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
        """Also those in archives that stay: a newer wheel may be embedded beside an older one."""
        archives = (each for each in self._baseline.facts.members if each.path.endswith((".whl", ".zip")))
        members = (each for each in (*self._replaced, *archives) if not is_aside(each.path))
        return {use.sighting.value for use in self._uses(members, "certificate")}

    def fresh(self, uses: Sequence[Use], member: Member) -> list[Use]:
        """Of all the uses of one thing in the changed files, those that are new. `member` holds one."""
        kind, value = uses[0].sighting[:2]
        if kind == "host":
            return [] if self.names(value, member) else list(uses)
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
