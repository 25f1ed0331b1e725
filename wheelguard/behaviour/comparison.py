"""Finds what a release can do that its baseline could not, reading no more of either than that needs."""

from wheelguard.behaviour.flow.summary import Site
from wheelguard.behaviour.layout import by_hand_marker, looks_run_by_hand
from wheelguard.behaviour.novelty import Described, unmatched
from wheelguard.behaviour.release import Release
from wheelguard.behaviour.survey import Sighting
from wheelguard.model.behaviour import LITERALS, Ability, Moment
from wheelguard.model.wheel import Member

_MOST_TRACES = 200


class Comparison:
    def __init__(self, new: Release, old: Release) -> None:
        self.new, self.old = new, old
        self.changed = new.layout.changed_since(old.layout)
        self._changed_paths = {member.path for member in self.changed}
        self.sightings: list[Sighting] = []
        self._old: list[Described] = []

    def run(self) -> list[Sighting]:
        """The new uses. Each stage runs only if the one before leaves a question open."""
        new, old = self.new, self.old
        new.survey.add_hooks()
        new.survey.add(self.changed)
        self.sightings = new.survey.sightings()
        offered = new.offers(self.changed)
        if self.sightings:
            old.survey.add_hooks()
        places = {new.members[each.root].install_path for each in self.sightings} | {
            each[0] for each in offered
        }
        earlier = [member for member in old.layout.sources if member.install_path in places]
        old.survey.add(earlier)
        fresh = self._compare()
        gained = offered - old.offers(earlier)

        if fresh:
            self._look_for_moves(fresh)
            fresh = self._compare()
        unread = [path for path in new.survey.program.unread if path in self._changed_paths]
        widened = self._look_for_importers({each.sighting.root for each in fresh} | set(unread))
        widened |= self._look_for_users({name for _, name, what in gained if not isinstance(what, Ability)})
        callable_ = any(self._may_be_reached(each.sighting) for each in fresh)
        if callable_ or any(isinstance(what, Ability) for _, _, what in gained):
            # An unchanged module may run the new code at import, or may have run the same before.
            new.survey.add_bodies(new.library)
            old.survey.add_bodies(old.library)
            widened = True
        if widened:
            self.sightings = new.survey.sightings()
            self._cover_roots()
            fresh = self._compare()
        had = {(each.path, each.scope, each.sighting.use.ability) for each in self._old}
        return [each.sighting for each in fresh if not self._is_routine(each, had)]

    @staticmethod
    def _may_be_reached(sighting: Sighting) -> bool:
        return sighting.moment is not Moment.BY_HAND and sighting.use.ability not in LITERALS

    @staticmethod
    def _is_routine(use: Described, had: set[tuple[str, str, Ability]]) -> bool:
        """One more request in a function that already made some is not worth a note."""
        ability = use.sighting.use.ability
        calls = ability in (Ability.PROCESS, Ability.NETWORK) and use.sighting.moment is Moment.CALL
        return calls and (use.path, use.scope, ability) in had

    def _compare(self) -> list[Described]:
        if not self.sightings:
            return []
        self._old = self.old.describe(self.old.survey.sightings(), self.new)
        return unmatched(self.new.describe(self.sightings, self.old), self._old)

    def _cover_roots(self) -> None:
        """Surveys the earlier version of every file that now has a use."""
        members = [self.new.members[path] for path in dict.fromkeys(each.root for each in self.sightings)]
        whole = [member for member in members if member.path in self.new.survey.whole]
        self.old.survey.add(filter(None, map(self.old.counterpart, whole)))

    def _look_for_moves(self, fresh: list[Described]) -> None:
        """Code can have come only from a file that is gone, or that changed and held something like it."""
        traces = set()
        for use in fresh:
            site = use.sighting.use.chain[0]
            traces |= {self._line(site)[:60], use.scope.rpartition(".")[2], *use.target.split(", ")}
        traces = set(sorted(traces - {""})[:_MOST_TRACES])
        by_hand = any(use.sighting.moment is Moment.BY_HAND for use in fresh)

        def may_hold(member: Member) -> bool:
            if looks_run_by_hand(member) and not by_hand:
                return False
            text = self.old.source(member.path).text
            return self.new.counterpart(member) is None or any(trace in text for trace in traces)

        self.old.survey.add(filter(may_hold, self.old.layout.changed_since(self.new.layout)))

    def _look_for_importers(self, paths: set[str]) -> bool:
        """Surveys the library files that may import one of these tests, examples or scripts."""
        members = [self.new.members[path] for path in paths if not self.new.survey.is_library(path)]
        markers = set(filter(None, map(by_hand_marker, members)))
        return self._add_to_both(self.new.importing(markers))

    def _look_for_users(self, names: set[str]) -> bool:
        """Surveys the library files that may use a name which now stands for a sink or for tainted data."""
        return self._add_to_both(self.new.mentioning(names, self.new.library))

    def _add_to_both(self, members: list[Member]) -> bool:
        self.new.survey.add(members)
        self.old.survey.add(filter(None, map(self.old.counterpart, members)))
        return bool(members)

    def _line(self, site: Site) -> str:
        return "".join(self.new.source(site.path).lines[site.line - 1 : site.line]).strip()

    def newness(self, site: Site) -> int:
        """2 for a line that the baseline's file lacks, 1 for another line of a changed file."""
        member = self.new.members[site.path]
        if site.path not in self._changed_paths:
            return 0 if self.new.counterpart(member) else 1
        earlier = self.old.counterpart(member)
        return 1 if earlier and self._line(site) in self.old.lines(earlier.path) else 2

    def is_news(self, path: str) -> bool:
        """Whether it is news that a file cannot be read."""
        member, program = self.new.members[path], self.new.survey.program
        if path in program.abandoned:
            earlier = self.old.counterpart(member)
            if path in self._changed_paths or not (
                earlier and earlier.path in self.old.survey.program.abandoned
            ):
                return True
        was_library = [not looks_run_by_hand(each) for each in self.old.with_digest(member.sha256)]
        newly_imported = path in self.new.survey.imported and path not in self.old.survey.imported
        moved_in = path in self._changed_paths and self.new.survey.is_library(path) and not any(was_library)
        return not was_library or newly_imported or moved_in
