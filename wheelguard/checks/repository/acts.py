"""What a release can do that it could not if it were as its commit has it."""

import hashlib
import re
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from wheelguard.behaviour.analysis import analyse_changes
from wheelguard.checks.repository.gaps import Gap, Gaps, lines_of
from wheelguard.exposure.survey import survey
from wheelguard.model.behaviour import LITERALS, Ability, Behaviour, Moment
from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Place
from wheelguard.model.release import Member, Release, ReleaseFacts
from wheelguard.repository.tree import Tree
from wheelguard.support.inert import shorten

_WORD = re.compile(rb"\w+")
_ASKED = (Moment.CALL, Moment.BY_HAND)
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


class Act(NamedTuple):
    place: Place
    # It follows "what the commit lacks".
    what: str
    is_grave: bool
    chain: tuple[Place, ...] = ()


class _View:
    """The release with other content, and no hooks, in some files."""

    def __init__(self, whole: Gaps, contents: Mapping[str, bytes]) -> None:
        self._release, self._contents, facts = whole.case.release, contents, whole.case.release.facts

        def seen(member: Member) -> Member:
            if (content := contents.get(member.path)) is None:
                return member
            return replace(member, size=len(content), sha256=hashlib.sha256(content).hexdigest())

        hooks = (each for each in facts.hooks if each.path not in contents)
        self._facts = replace(facts, members=tuple(map(seen, facts.members)), hooks=tuple(hooks))

    @property
    def facts(self) -> ReleaseFacts:
        return self._facts

    def stream(self, member: Member) -> Iterator[bytes]:
        content = self._contents.get(member.path)
        return self._release.stream(member) if content is None else iter([content])

    def read(self, member: Member, limit: int) -> bytes:
        content = self._contents.get(member.path)
        return self._release.read(member, limit) if content is None else content


def _as_committed(whole: Gaps, gaps: Mapping[str, Gap]) -> Release:
    return _View(whole, {path: gap.reference() for path, gap in gaps.items()})


def _uncommitted_hook_files(release: Release, tree: Tree) -> set[str]:
    paths = {hook.path for hook in release.facts.hooks}
    return {
        each.member.path for each in tree.files if each.member.path in paths and not tree.holds_by_name(each)
    }


def _of_hooks(whole: Gaps) -> Iterator[Act]:
    release, baseline, known = whole.case.release, whole.case.baseline, set[str]()
    if baseline and whole.old:
        paths = _uncommitted_hook_files(baseline, whole.old)
        known = {each.text for each in baseline.facts.hooks if each.path in paths}
    committed = {
        path: set(lines_of(gap.committed())) if (gap := whole.by_path.get(path)) else set()
        for path in _uncommitted_hook_files(release, whole.new)
    }
    for hook in release.facts.hooks:
        line = hook.text.encode(errors="replace")
        if hook.path in committed and hook.text not in known and line not in committed[hook.path]:
            text = "" if hook.kind == "module" else shorten(hook.text, 200)
            yield Act(Place(hook.path, hook.line, text), "is a start-up hook", is_grave=True)


def _new_words(gaps: Mapping[str, Gap]) -> set[str]:
    """The words that the project's own modules have gained, among which are the functions that they call."""
    texts = ((each.content(), each.committed()) for each in gaps.values() if each.blob)
    words = (set(_WORD.findall(built)).difference(_WORD.findall(committed)) for built, committed in texts)
    return {word.decode() for each in words for word in each}


def _of_behaviour(found: Behaviour, gaps: Mapping[str, Gap], called: Container[str]) -> Act:
    """The act may stand in a file that the commit holds, and be newly reached from one that it lacks."""
    steps = [step for step in (found.place, *found.chain) if step.path in gaps]
    # Another project's code gains such functions as it goes, and no commit here could show them.
    is_foreign = all(gaps[step.path].is_foreign for step in steps)
    is_excused = found.moment in _ASKED and is_foreign and found.scope.rpartition(".")[2] not in called
    is_grave = found.ability in _GRAVE and not is_excused
    what = found.ability.value + f" ({found.target})" * bool(found.target) + f" {found.moment.value}"
    return Act(steps[0] if steps else found.place, what, is_grave and bool(steps), found.chain)


def _of_exposure(found: Exposure, gaps: Mapping[str, Gap]) -> Iterator[Act]:
    for place in found.places if found.kind in ("program", "host") else ():
        if (gap := gaps.get(place.path)) and not (gap.is_foreign and found.kind == "host"):
            # To a script, a host is as good as a request.
            is_grave = not gap.is_python or (found.kind == "program" and not (found.quiet or gap.is_foreign))
            yield Act(place, f"names the {found.kind} {found.value}", is_grave)


def _of_python(whole: Gaps, gaps: Mapping[str, Gap]) -> Iterator[Act]:
    release, python = whole.case.release, whole.case.job.python
    analysis = analyse_changes(release, _as_committed(whole, gaps), whole.limit, python, every_call=True)
    called, behaviours = _new_words(gaps), analysis.behaviours
    yield from (_of_behaviour(each, gaps, called) for each in behaviours if each.ability not in LITERALS)
    yield from (act for each in analysis.exposure for act in _of_exposure(each, gaps))
    for unread in analysis.unread:
        if gap := gaps.get(unread.path):
            # Else whoever alters a module could hide the act behind its size or its syntax.
            is_grave = unread.at_start or (unread.importable and not gap.is_foreign)
            yield Act(
                Place(unread.path, unread.line, ""), f"was not analysed, because {unread.reason}", is_grave
            )


def _of_scripts(whole: Gaps, gaps: Mapping[str, Gap]) -> Iterator[Act]:
    found = survey(whole.case.release, _as_committed(whole, gaps), whole.case.job.policy.limits)
    return (act for each in found.exposure for act in _of_exposure(each, gaps))


def acts_of(whole: Gaps) -> Iterator[Act]:
    """What the baseline's build added in the same way is no news."""
    yield from _of_hooks(whole)
    fresh = {path: gap for path, gap in whole.by_path.items() if not gap.is_known}
    python = {path: gap for path, gap in fresh.items() if gap.is_python}
    scripts = {
        path: gap
        for path, gap in fresh.items()
        if gap.member.kind == "script" and not (gap.is_python or gap.is_foreign)
    }
    for read, gaps in ((_of_python, python), (_of_scripts, scripts)):
        for act in read(whole, gaps) if gaps else ():
            if act.place.path not in gaps or act.place.line not in gaps[act.place.path].patched_lines:
                yield act
