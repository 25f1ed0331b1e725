"""Finds what a release can do that its baseline could not, reading no more of either than that needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial

from wheelguard.behaviour import gains
from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.edits import FileEdit, users_of
from wheelguard.behaviour.interpreter.objects import Function
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary, leads_to_an_act
from wheelguard.behaviour.options import UnaskedOptions
from wheelguard.behaviour.pairing import Described, describe, unmatched
from wheelguard.behaviour.parsing import SourceText, mentioned, mentions
from wheelguard.behaviour.relays import Relayed, Relays, from_imports
from wheelguard.behaviour.sightings import AnalysedRelease, Sighting
from wheelguard.behaviour.tables.sinks import PLAIN_WORDS
from wheelguard.model.behaviour import COMMONPLACE, LITERALS, PLAIN, TIMELESS, UNASKED, Ability, Moment
from wheelguard.model.release import Member
from wheelguard.support.grouping import grouped


class UpgradeSearch:
    """Chooses what to read of an upgrade, and so what to skip because it did not change."""

    def __init__(self, new: AnalysedRelease, old: AnalysedRelease) -> None:
        self.new, self.old = new, old
        self.changed = new.changed
        # The releases are read in different orders, and a name must resolve alike in both.
        new.finder.program.search_path.update(old.finder.program.search_path)
        old.finder.program.search_path = new.finder.program.search_path
        self.sightings: list[Sighting] = []
        self._changed_paths = {member.path for member in self.changed}
        self._old: list[Described] = []
        self._edit = cache(self._make_edit)
        self.newness = cache(self._find_newness)
        self._old_lines = lru_cache(maxsize=16)(lambda path: set(map(str.strip, old.source(path).lines)))
        # The files that use a variable which gained something, so that their old lines may do new things.
        self._users: set[str] = set()
        # The variables that gained a sink or a source, which may reach old lines in any file.
        self._armed: set[str] = set()
        # The names of functions that newly do something with an argument, or return something that matters.
        self._carriers: set[str] = set()
        # What new lines of functions call.
        self._new_calls: list[CodeSummary] = []

    def run(self, every_call: bool = False) -> list[Sighting]:
        """The new uses. Each stage runs only if the one before leaves a question open."""
        new, old = self.new, self.old
        new.finder.counts_all = old.finder.counts_all = every_call
        new.finder.add_hooks()
        self._read_new(member for member in self.changed if member.path not in new.module_map.by_hand)
        self._read_by_hand([member for member in self.changed if member.path in new.module_map.by_hand])
        self._follow_gains()
        fresh = self._compare()
        if fresh:
            self._look_for_moves(fresh)
            fresh = self._compare()
        if _acts(fresh, Moment.CALL) or leads_to_an_act(self._new_calls):
            # An unchanged module may call the changed function at import.
            new.finder.add_bodies(new.module_map.library)
            fresh = self._compare()
        while self._set_scripts_aside(fresh):
            fresh = self._compare()
        if _acts(fresh, Moment.IMPORT):
            # Another module may have run the same code before.
            old.finder.add_bodies(old.module_map.library)
            fresh = self._compare()
        options = UnaskedOptions(new.finder, lambda site: self.newness(site) == 3)
        sightings = [each.sighting for each in fresh] if every_call else self._without_routine(fresh)
        return list(map(options.with_doubt, sightings))

    @property
    def baseline_sightings(self) -> list[Sighting]:
        return [each.sighting for each in self._old]

    def _make_edit(self, path: str) -> FileEdit:
        earlier = self.old.counterpart(self.new.members[path])
        return FileEdit(self.new.reader(path), self.old.reader(earlier.path if earlier else None))

    def _read_new(self, members: Iterable[Member]) -> None:
        finder = self.new.finder
        for member in members:
            finder.add_bodies([member])
            if finder.is_callable(member):
                edit = self._edit(member.path)
                functions = self._add_functions(member, edit.affected(finder.roots[member.path]))
                self._new_calls += edit.new_calls(functions)
                self._carriers |= {
                    gains.called_as(each) for each in functions if gains.carries_anew(each, edit)
                }

    def _read_users(self, member: Member, variables: set[str], functions: set[str]) -> None:
        """Reads a file's body, and its functions that use one of the names."""
        self.new.finder.add_bodies([member])
        module, source = self.new.finder.roots[member.path], self.new.source(member.path)
        uses_gain = partial(gains.uses_gain, variables, functions, module)
        chosen = self.new.finder.chosen.get(member.path, ())
        users = users_of(variables | functions, module, source, uses_gain, besides=chosen)
        self._add_functions(member, users + [each for each in module.functions if each.pinned])

    def _add_functions(self, member: Member, wanted: list[Function]) -> list[Function]:
        """Functions of one name go together, so that the baseline's can be chosen by name."""
        names = {each.name for each in wanted}
        functions = [each for each in self.new.finder.roots[member.path].functions if each.name in names]
        self.new.finder.add_functions(member, functions)
        return functions

    def _read_by_hand(self, members: list[Member]) -> None:
        """Tests, examples and scripts count in full if the library imports them after all."""
        self.new.find_importers(members)
        self._read_new(members)
        imported = (member.path for member in members if member.path in self.new.finder.imported)
        self.old.find_importers(self._counterparts(imported))

    def _read_old(self, member: Member, is_wanted: Callable[[Function], bool]) -> None:
        """Reads a baseline file's wanted functions, but not those that were skipped in the new release.

        Their uses would have no partner there, and so could excuse a new use.
        """
        finder, later = self.old.finder, self.new.counterpart(member)
        finder.add_bodies([member])
        if finder.is_callable(member) and (
            wanted := list(filter(is_wanted, finder.roots[member.path].functions))
        ):
            left_out = self.new.finder.left_out(later) if later else set()
            finder.add_functions(member, [each for each in wanted if each.name not in left_out])

    def _read_namesakes(self, functions: Iterable[tuple[str, str]]) -> None:
        """Reads the baseline's version of each file, and of each function named with it."""
        names = defaultdict(set)
        for path, name in functions:
            names[path].add(name)
        for path, wanted in names.items():
            for member in self._counterparts([path]):
                self._read_old(member, lambda function: function.name in wanted)  # noqa: B023

    def _counterparts(self, paths: Iterable[str]) -> list[Member]:
        members = (self.old.counterpart(self.new.members[path]) for path in paths)
        return [member for member in members if member]

    def _is_touched(self, sighting: Sighting) -> bool:
        """Whether the upgrade can have brought it about."""
        paths = (sighting.root, *(site.path for site in sighting.steps()))
        return sighting.moment in UNASKED or any(
            path in self.new.finder.chosen or path in self._changed_paths for path in paths
        )

    def _is_settled(self, sighting: Sighting) -> bool:
        """Whether it is minor and wholly on old lines, so that the baseline need not be read for it."""
        ability = sighting.use.ability
        if ability in TIMELESS and self._was_skipped(sighting.use.chain[0]):
            return True
        minor = ability in COMMONPLACE - TIMELESS or (ability in PLAIN and sighting.moment is Moment.CALL)
        steps = sighting.use.chain if ability in LITERALS else sighting.steps()
        edited = (site for site in steps if site.path in self._changed_paths)
        # No variable can change a literal that is written out.
        gained = not _is_written(sighting) and (
            self._armed or any(each.path in self._users for each in steps)
        )
        # A hook's line is in no source file, so no edit shows it.
        if gained or sighting.moment in UNASKED:
            return False
        return minor and not any(self._edit(site.path).is_new(site) for site in edited)

    def _was_skipped(self, site: CodeSite) -> bool:
        """Whether it is in a function whose text, and the names in it, are as they were."""
        around = self.new.functions_at(site.path, [site]) if site.scope else []
        chosen = self.new.finder.chosen.get(site.path, {})
        is_old_file = self.old.counterpart(self.new.members[site.path]) is not None
        return is_old_file and bool(around) and not any(each in chosen for each in around)

    def _compare(self) -> list[Described]:
        self.sightings = list(filter(self._is_touched, self.new.finder.sightings()))
        doubtful = {each.use: each for each in self.sightings if not self._is_settled(each)}
        if not doubtful:
            return []
        self.old.finder.add_hooks()
        self._read_namesakes((each.root, each.function) for each in doubtful.values())
        # Data that passes through a file is seen only once the function that fetches it has been walked.
        on_the_way = {site for use in doubtful for site in use.trail if site.path in self.new.members}
        self._read_namesakes((site.path, site.scope) for site in sorted(on_the_way))
        self._old = describe(self.old.finder.sightings(), self.old, self.new)
        # Those on old lines go first, and take their own partners.
        described = sorted(
            describe(self.sightings, self.new, self.old), key=lambda each: each.sighting.use in doubtful
        )
        return [each for each in unmatched(described, self._old) if each.sighting.use in doubtful]

    def _follow_gains(self) -> None:
        """Reads the code that uses a name which gained something, or another name for it."""
        new, functions, variables = self.new, set(self._carriers), set[str]()
        for path in [each.path for each in self.changed if new.finder.is_library(each.path)]:
            gained = gains.gained_variables(new, self.old, path, self._edit(path))
            variables.update(gained)
            self._armed.update(filter(gained.get, gained))
        # A large release's texts do not all stay at hand from one round to the next.
        vocabulary = cache(lambda path: new.source(path).vocabulary)
        from_lines = cache(lambda path: from_imports(new.source(path)))
        gained_names, relayed = set(variables), set[Relayed]()
        seen_relayed, seen_functions = set[Relayed](), set[str]()
        for _ in range(1 + Budget.RENAMES):
            seen_relayed |= relayed
            seen_functions |= functions
            is_many = len(gained_names) + len(seen_relayed) + len(seen_functions) > 8
            relays = Relays(relayed, (vocabulary(each.path) for each in new.module_map.library))
            more_relayed, more_functions = set[Relayed](), set[str]()
            wanted = variables | functions | relays.words | PLAIN_WORDS
            for member in new.module_map.library if variables or relayed or functions else ():
                path = member.path
                words = " ".join(mentioned(vocabulary(path), wanted)) if is_many else new.source(path).text
                held, starred = relays.held_by(path, words, new.reader(path), partial(from_lines, path))
                held.update(mentioned(words, variables))
                called = set(mentioned(words, functions))
                if held or (called and mentions(words, PLAIN_WORDS)):
                    self._read_users(member, held, called)
                if held:
                    self._users.add(path)
                    source = new.source(path)
                    others = starred | gains.other_names(new.finder.roots[path], source, held, texts=True)
                    more_relayed.update((name, path) for name in others - gained_names)
                    more_functions.update(gains.getters(new.finder.chosen[path], source, held))
                if called and gains.may_rename(new.source(path), called):
                    module = new.finder.program.module(member)
                    more_functions |= gains.other_names(module, new.source(path), called, texts=False)
            variables, relayed, functions = (
                set(),
                more_relayed - seen_relayed,
                more_functions - seen_functions,
            )

    def _set_scripts_aside(self, fresh: list[Described]) -> bool:
        """Treats a module as a script if importing it could never work, and nothing tries."""
        roots = {each.sighting.root for each in fresh if each.sighting.moment is Moment.IMPORT}
        scripts = []
        for path in sorted(roots - self.new.module_map.by_hand.keys()):
            # By the baseline's text too, or a payload could declare its own file a script.
            earlier = self._counterparts([path])
            if self.new.reads_as_script(path) and all(
                self.old.reads_as_script(each.path) for each in earlier
            ):
                scripts.append(self.new.members[path])
        if scripts:
            self.new.set_aside(scripts)
            self.old.set_aside(self._counterparts(each.path for each in scripts))
        return bool(scripts)

    def _look_for_moves(self, fresh: list[Described]) -> None:
        """Reads the baseline functions that new uses may have left: those gone, or with similar text."""
        found = set()
        for use in fresh:
            found |= {
                self._line(site)[:60] for site in (use.sighting.use.chain[0], use.sighting.use.chain[-1])
            }
            found |= {f"def {use.scope.rpartition('.')[2]}(", *use.target.split(", ")}
        self._read_namesakes(self._new_callers(fresh))
        traces = sorted(found - {""})[: Budget.TRACES]
        paths = {use.path for use in fresh}
        by_hand = any(use.sighting.moment is Moment.BY_HAND for use in fresh)
        for member in self.old.changed:
            if by_hand or member.path not in self.old.module_map.by_hand:
                source, later = self.old.source(member.path), self.new.counterpart(member)
                if (
                    later is None
                    or member.install_path in paths
                    or any(each in source.text for each in traces)
                ):
                    self._read_old(member, partial(_may_have_held, source, self.new.scopes(later), traces))

    def _new_callers(self, fresh: list[Described]) -> Iterator[tuple[str, str]]:
        """The functions that newly call one in their file which has a new use: it may be their old code."""
        helpers = grouped((each.sighting.root, each.scope.rpartition(".")[2]) for each in fresh if each.scope)
        for path, names in helpers.items():
            for function in self.new.finder.chosen.get(path, ()):
                if mentions(self._edit(path).new_text(function), set(names)):
                    yield path, function.name

    def _without_routine(self, fresh: list[Described]) -> list[Sighting]:
        """Drops a process or network call in a function that had some, or in a helper for old calls."""
        had = {(each.path, each.scope, each.sighting.use.ability) for each in self._old}
        new_uses = {each.sighting.use for each in fresh}
        old_sinks = {each.use.chain[-1] for each in self.sightings if each.use not in new_uses}

        def is_routine(each: Described) -> bool:
            use = each.sighting.use
            calls = use.ability in (Ability.PROCESS, Ability.NETWORK) and each.sighting.moment is Moment.CALL
            return calls and ((each.path, each.scope, use.ability) in had or use.chain[0] in old_sinks)

        return [each.sighting for each in fresh if not is_routine(each)]

    def _line(self, site: CodeSite) -> str:
        return self.new.source(site.path).between(site.line, site.line, Budget.LINE_LENGTH).strip()

    def _find_newness(self, site: CodeSite) -> int:
        """3 for a line that the baseline's file lacks, 2 for one in a new setting, 1 in any changed file."""
        earlier = self.old.counterpart(self.new.members[site.path])
        if site.path not in self._changed_paths:
            return 0 if earlier else 1
        if not (earlier and self._line(site) in self._old_lines(earlier.path)):
            return 3
        return 1 + self._edit(site.path).is_new(site)

    def is_news(self, path: str) -> bool:
        """Whether it is news that a file cannot be read."""
        member, finder = self.new.members[path], self.new.finder
        if path in finder.program.abandoned:
            return True
        # An unchanged function in a newer syntax does run, and nobody has read what it does with the gain.
        is_read_in_part = path in self._users and bool(finder.chosen.get(path))
        if is_read_in_part and mentions(self.new.source(path).text, self._armed):
            return True
        was_library = self.old.library_digests.get(member.sha256)
        return was_library is None or (finder.is_library(path) and not was_library)


def _may_have_held(source: SourceText, remaining: set[str], traces: list[str], function: Function) -> bool:
    text = source.between(*function.span, Budget.LINE_LENGTH)
    return function.name not in remaining or any(trace in text for trace in traces)


def _is_written(sighting: Sighting) -> bool:
    """Whether it is a literal of the file itself, and not of code that is run from a string."""
    return sighting.use.ability in LITERALS and not sighting.use.source


def _acts(uses: list[Described], moment: Moment) -> bool:
    """Whether one of them runs at that moment, and would matter more or less at another."""
    timed = (each.sighting for each in uses if each.sighting.use.ability not in TIMELESS)
    return any(each.moment is moment and not _is_written(each) for each in timed)
