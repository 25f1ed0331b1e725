"""Judges each file that a commit lacks by what the difference can do."""

import hashlib
import posixpath
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import NamedTuple

from msgspec.structs import replace

from wheelguard.behaviour.analysis import analyse_changes
from wheelguard.behaviour.module_map import ModuleMap
from wheelguard.checks.family import Case
from wheelguard.checks.repository.rules import DIFFERS
from wheelguard.checks.repository.stamps import is_stamped
from wheelguard.exposure.survey import survey
from wheelguard.model.behaviour import LITERALS, Ability, Moment
from wheelguard.model.findings import Finding, Level, Place
from wheelguard.model.release import Member, Release, ReleaseFacts
from wheelguard.repository.blobs import File, folded
from wheelguard.repository.clone import Clone
from wheelguard.repository.tree import Tree
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import shorten
from wheelguard.support.wording import counted, listed

_GRAVE = frozenset(
    {
        Ability.PROCESS,
        Ability.NETWORK,
        Ability.EXEC,
        Ability.DECODE_EXECUTE,
        Ability.DOWNLOAD_EXECUTE,
        Ability.SEND_ENVIRONMENT,
        Ability.SEND_CREDENTIALS,
        Ability.SEND_SECRET,
        Ability.PERSIST,
        Ability.DISGUISED_NATIVE,
    }
)
_COMPILED = ("native-library", "native-executable", "wasm")
_RUNNING = ("script", "bytecode", "pickle", "archive")
_RUNNING_TEXT = (".js", ".mjs", ".cjs", ".html", ".htm")
# More files than this that differ in one way share a finding.
_MOST_APART = 5
_MOST_PLACES = 20


class Way(Enum):
    """How a file differs, short of an act. `{commit}` and `{files}` are filled in."""

    ALTERED = "{commit} has other content for {files}"
    ADDED = "{commit} lacks the code of {files}"
    KNOWN = "{commit} lacks {files}, as the baseline's commit did"
    COMPILED = "No commit can vouch for the compiled code of {files}"
    GENERATED = "{commit} lacks the generated data of {files}"

    @property
    def level(self) -> Level:
        return "warning" if self in (Way.ALTERED, Way.ADDED) else "note"


class _Act(NamedTuple):
    """Something that the release does and the commit does not."""

    place: Place
    what: str
    level: Level
    chain: tuple[Place, ...] = ()


class _AsCommitted:
    """The release as it would be with other content in some files, and none of their hooks."""

    def __init__(self, release: Release, contents: Mapping[str, bytes]) -> None:
        self._release, self._contents = release, contents
        members = (
            replace(each, size=len(content), sha256=hashlib.sha256(content).hexdigest())
            if (content := contents.get(each.path)) is not None
            else each
            for each in release.facts.members
        )
        hooks = (each for each in release.facts.hooks if each.path not in contents)
        self._facts = replace(release.facts, members=tuple(members), hooks=tuple(hooks))

    @property
    def facts(self) -> ReleaseFacts:
        return self._facts

    def stream(self, member: Member) -> Iterator[bytes]:
        content = self._contents.get(member.path)
        return self._release.stream(member) if content is None else iter([content])

    def read(self, member: Member, limit: int) -> bytes:
        content = self._contents.get(member.path)
        return self._release.read(member, limit) if content is None else content


def _lines(content: bytes) -> list[bytes]:
    return [line.rstrip() for line in content.splitlines()]


class Differences:
    """`new` is the release's commit, and `old` the baseline's."""

    def __init__(self, case: Case, clone: Clone, old: Tree | None, new: Tree) -> None:
        self._case, self._release, self._new = case, case.release, new
        self._limit, self._name = case.job.policy.limits.source_size, new.tag or new.commit[:12]
        self._old = old = None if DIFFERS.name in case.job.unvouched_rules else old
        self._python = {each.path for each in ModuleMap(case.release.facts, case.job.python).sources}
        self._lacked = {each.member.path: each for each in new.lacked}
        before = {each.member.install_path: each for each in old.lacked} if old else {}
        # What the baseline's commit lacked too, by the new file's path.
        self._before = {
            path: before[file.member.install_path]
            for path, file in self._lacked.items()
            if file.member.install_path in before
        }
        self._foreign_folders = self._find_foreign_folders()
        wanted = [new.counterpart(each) for each in new.lacked if self._is_read(each)]
        wanted += (old.counterpart(each) for each in self._before.values() if old and self._is_read(each))
        self._blobs = clone.read(set(filter(None, wanted)), self._limit)

    def _find_foreign_folders(self) -> set[str]:
        """The baseline's folders of which its commit had nothing: built, vendored or in a submodule."""
        if not self._old:
            return set()
        strange = {each.path for each in self._old.lacked if not self._old.counterpart(each)}
        files = (each for each in self._old.files if each.member.size)
        folders = grouped((folder, each.path in strange) for each in files for folder in _folders(each.path))
        return {folder for folder, are_strange in folders.items() if all(are_strange)}

    def _is_foreign(self, file: File) -> bool:
        folders = list(_folders(file.path))
        in_submodule = not self._new.submodules.isdisjoint(map(posixpath.basename, folders[1:]))
        return not self._new.counterpart(file) and (
            in_submodule or not self._foreign_folders.isdisjoint(folders)
        )

    def _is_read(self, file: File) -> bool:
        member = file.member
        is_text = member.path in self._python or member.kind in ("python", "script", "text")
        return is_text and member.size <= self._limit

    def _content(self, file: File) -> bytes:
        return folded(self._release.read(file.member, self._limit))

    def _committed(self, tree: Tree | None, file: File) -> bytes:
        return folded(self._blobs.get((tree and tree.counterpart(file)) or "", b""))

    def _in_baseline(self, file: File) -> bytes:
        """The baseline's version of the file, if its commit lacked that too."""
        earlier, baseline = self._before.get(file.member.path), self._case.baseline
        if earlier and baseline and self._is_read(earlier):
            return folded(baseline.read(earlier.member, self._limit))
        return b""

    def _reference(self, file: File) -> bytes:
        """What the file is held against: the commit's version, and with none the baseline's."""
        return self._committed(self._new, file) if self._new.counterpart(file) else self._in_baseline(file)

    def _patch_of_baseline(self, file: File) -> tuple[set[bytes], set[bytes]]:
        """The lines that the baseline's build added to the commit's version of the file, and took from it."""
        earlier = self._before.get(file.member.path)
        if not (earlier and self._old and self._old.counterpart(earlier)):
            return set(), set()
        built, committed = (
            set(_lines(self._in_baseline(file))),
            set(_lines(self._committed(self._old, earlier))),
        )
        return built - committed, committed - built

    def _is_known(self, file: File) -> bool:
        """Whether the baseline differed from its commit in just this way."""
        earlier = self._before.get(file.member.path)
        if not (earlier and self._old):
            return False
        if file.blobs & earlier.blobs and self._new.counterpart(file) == self._old.counterpart(earlier):
            return True
        if not (self._is_read(file) and self._new.counterpart(file)):
            return False
        added, removed = self._patch_of_baseline(file)
        kept = [each for each in _lines(self._content(file)) if each not in added]
        return kept == [each for each in _lines(self._reference(file)) if each not in removed]

    def _hooks(self) -> Iterator[_Act]:
        baseline, files = self._case.baseline, {each.member.path: each for each in self._new.files}
        strange = (
            {each.member.path for each in self._old.files if not self._old.holds_by_name(each)}
            if self._old
            else ()
        )
        known = {each.text for each in baseline.facts.hooks if each.path in strange} if baseline else ()
        for hook in self._release.facts.hooks:
            file = files.get(hook.path)
            if not file or hook.text in known or self._new.holds_by_name(file):
                continue
            if hook.kind == "module" or hook.text.encode() not in _lines(self._committed(self._new, file)):
                text = "" if hook.kind == "module" else shorten(hook.text, 200)
                yield _Act(Place(hook.path, hook.line, text), "is a start-up hook", "error")

    def _python_acts(self, files: Mapping[str, File]) -> Iterator[_Act]:
        references = {path: self._reference(each) for path, each in files.items() if path in self._python}
        if not references:
            return
        committed = _AsCommitted(self._release, references)
        analysis = analyse_changes(
            self._release, committed, self._limit, self._case.job.python, every_call=True
        )
        for each in analysis.behaviours:
            # The act may stand in a file that the commit holds, and be newly reached from one that it lacks.
            place = next((step for step in (each.place, *each.chain) if step.path in files), None)
            if place is None or each.ability in LITERALS:
                continue
            # Another project's code gains such functions as it goes, and no commit here could show them.
            is_excused = each.moment is Moment.CALL and self._is_foreign(files[place.path])
            is_grave = each.ability in _GRAVE and each.moment is not Moment.BY_HAND and not is_excused
            what = each.ability.value + f" ({each.target})" * bool(each.target) + f" {each.moment.value}"
            yield _Act(place, what, "error" if is_grave else "warning", each.chain)
        for found in analysis.exposure:
            for place in found.places:
                if found.kind in ("program", "host") and place.path in files:
                    is_grave = found.kind == "program" and not (
                        found.quiet or self._is_foreign(files[place.path])
                    )
                    yield _Act(
                        place, f"names the {found.kind} {found.value}", "error" if is_grave else "warning"
                    )
        for unread in analysis.unread:
            if unread.path in files:
                # Else whoever alters a module could hide the act behind its size or its syntax.
                matters = unread.at_start or (unread.importable and not self._is_foreign(files[unread.path]))
                what = f"was not analysed, because {unread.reason}"
                yield _Act(Place(unread.path, unread.line, ""), what, "error" if matters else "warning")

    def _script_acts(self, files: Mapping[str, File]) -> Iterator[_Act]:
        scripts = {
            path: self._reference(each)
            for path, each in files.items()
            if each.member.kind == "script" and path not in self._python and not self._is_foreign(each)
        }
        if not scripts:
            return
        for found in survey(
            self._release, _AsCommitted(self._release, scripts), self._case.job.policy.limits
        ).exposure:
            if found.kind in ("program", "host"):
                what = f"names the {found.kind} {found.value}"
                yield from (_Act(place, what, "error") for place in found.places if place.path in scripts)

    def _is_news(self, act: _Act) -> bool:
        """Whether the act is on a line that the baseline's build did not add too."""
        file = self._lacked[act.place.path]
        added, _ = self._patch_of_baseline(file)
        at = act.place.line
        return not (
            added
            and at
            and self._is_read(file)
            and added.issuperset(_lines(self._content(file))[at - 1 : at])
        )

    def _way(self, file: File) -> Way:
        member, is_altered = file.member, self._new.counterpart(file) is not None
        if member.path in self._python and self._is_read(file):
            content = self._content(file)
            earlier = self._in_baseline(file)
            originals = (self._committed(self._new, file), *[earlier] * (bool(earlier) and not is_altered))
            if any(is_stamped(file.path, content, each) for each in originals):
                return Way.GENERATED
        elif is_altered and member.kind == "text" and self._is_read(file) and self._differs_by_version(file):
            return Way.GENERATED
        if is_altered:
            return Way.ALTERED
        if member.kind in _COMPILED:
            baseline = self._case.baseline
            is_first = baseline and not any(each.kind in _COMPILED for each in baseline.facts.members)
            return Way.ADDED if is_first else Way.COMPILED
        if member.path in self._python:
            return Way.ADDED
        if member.kind in _RUNNING or member.path.lower().endswith(_RUNNING_TEXT):
            return Way.KNOWN if self._is_foreign(file) and self._old else Way.ADDED
        return Way.GENERATED

    def _differs_by_version(self, file: File) -> bool:
        new, old = _lines(self._content(file)), _lines(self._reference(file))
        version = self._release.facts.version.encode()
        return len(new) == len(old) and all(
            line == was or _is_filled_in(line, was, version) for line, was in zip(new, old, strict=True)
        )

    def _first_difference(self, file: File) -> Place:
        if self._is_read(file) and (reference := set(_lines(self._reference(file)))):
            for number, line in enumerate(_lines(self._content(file)), 1):
                if line not in reference:
                    return Place(
                        file.member.path, number, shorten(line.decode(errors="replace").strip(), 200)
                    )
        return Place(file.member.path, None, "")

    def _of_acts(self, acts: list[_Act]) -> Finding:
        first, *others = sorted(acts, key=lambda each: each.level != "error")
        place = first.place
        elsewhere = dict.fromkeys(each.place for each in others if each.place.line != place.line)
        also = [Place(each.path, each.line, f"also: {each.text}") for each in elsewhere][:_MOST_PLACES]
        return DIFFERS.found(
            f"What {self._name} lacks of this file {first.what}.",
            place.path,
            line=place.line,
            observed=place.text or None,
            places=(*first.chain, *also),
            level=first.level,
        )

    def _of_way(self, way: Way, files: list[File]) -> Iterator[Finding]:
        level = way.level
        if len(files) > _MOST_APART:
            paths = [each.member.path for each in files]
            said = way.value.format(commit=self._name, files=counted(len(paths), "file"))
            message = f"{said}: {listed(paths, 3)}."
            yield DIFFERS.finding(f"{posixpath.commonpath(paths)}/**".lstrip("/"), message, level=level)
            return
        for file in files:
            place = self._first_difference(file) if level == "warning" else Place(file.member.path, None, "")
            message = way.value.format(commit=self._name, files="this file") + "."
            yield DIFFERS.found(
                message, place.path, line=place.line, observed=place.text or None, level=level
            )

    def findings(self) -> list[Finding]:
        known = {path for path, file in self._lacked.items() if self._is_known(file)}
        fresh = {path: file for path, file in self._lacked.items() if path not in known}
        found = filter(self._is_news, (*self._python_acts(fresh), *self._script_acts(fresh)))
        acts = grouped((each.place.path, each) for each in (*self._hooks(), *found))
        ways = grouped(
            (Way.KNOWN if path in known else self._way(file), file)
            for path, file in sorted(self._lacked.items())
            if path not in acts
        )
        return [
            *map(self._of_acts, acts.values()),
            *(finding for way, files in ways.items() for finding in self._of_way(way, files)),
        ]


def _folders(path: str) -> Iterator[str]:
    """The folders that a file lies in, the outermost first."""
    parts = path.split("/")
    return ("/".join(parts[:count]) for count in range(1, len(parts)))


def _is_filled_in(line: bytes, was: bytes, version: bytes) -> bool:
    before, found, after = line.partition(version)
    return bool(found) and was.startswith(before) and was.endswith(after)
