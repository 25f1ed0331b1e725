"""What a release can do that it could not if it were as its commit has it."""

import hashlib
import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from msgspec.structs import replace

from wheelguard.behaviour.analysis import analyse_changes
from wheelguard.behaviour.module_map import is_command
from wheelguard.checks.repository.gaps import Gap, Gaps, lines_of
from wheelguard.exposure.members import form_of_member
from wheelguard.exposure.survey import survey
from wheelguard.model.behaviour import LITERALS, Ability, Behaviour
from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Place
from wheelguard.model.release import Member, Release, ReleaseFacts
from wheelguard.repository.tree import Tree
from wheelguard.support.inert import shorten

# A plain comment or setting. What is a comment to one shell, or outside quotes, may run elsewhere.
_IDLE_LINE = re.compile(
    rb'(?i)\s*(?:(?:#|::|rem\s)[^;&|`(]*|(?:export |set )?\w+=(?:[^\s;&|`(]*|"[^"`(]*"))?'
)
# Builds write these anew from a program's options, so only the programs and hosts in them count.
_COMPLETION = re.compile(r"(?:share|etc)/.*(?:completion|site-functions)")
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


def _of_behaviour(found: Behaviour, gaps: Mapping[str, Gap]) -> Act:
    """The act may stand in a file that the commit holds, and be newly reached from one that it lacks."""
    steps = [step for step in (found.place, *found.chain) if step.path in gaps]
    what = found.ability.value + f" ({found.target})" * bool(found.target) + f" {found.moment.value}"
    return Act(steps[0] if steps else found.place, what, found.ability in _GRAVE and bool(steps), found.chain)


def _of_exposure(found: Exposure, gaps: Mapping[str, Gap]) -> Iterator[Act]:
    for place in found.places:
        if (gap := gaps.get(place.path)) is None:
            continue
        if found.kind == "program" or (found.kind == "host" and not gap.is_foreign):
            # To a script, a host is as good as a request.
            is_grave = not found.quiet and (found.kind == "program" or not gap.is_python)
            yield Act(place, f"names the {found.kind} {found.value}", is_grave)
        elif found.kind == "call" and not gap.is_python:
            yield Act(place, f"uses {found.value}", not found.quiet)


def _of_python(whole: Gaps, gaps: Mapping[str, Gap]) -> Iterator[Act]:
    release, python = whole.case.release, whole.case.job.python
    analysis = analyse_changes(release, _as_committed(whole, gaps), whole.limit, python, every_call=True)
    yield from (_of_behaviour(each, gaps) for each in analysis.behaviours if each.ability not in LITERALS)
    yield from (act for each in analysis.exposure for act in _of_exposure(each, gaps))
    for unread in analysis.unread:
        if gap := gaps.get(unread.path):
            # Else whoever alters a module could hide the act behind its size or its syntax.
            is_grave = unread.importable or is_command(gap.member)
            yield Act(
                Place(unread.path, unread.line, ""), f"was not analysed, because {unread.reason}", is_grave
            )


def _of_commands(gap: Gap) -> Iterator[Act]:
    """To a shell every line is a program to start, whatever its name."""
    if gap.is_filled_in or (gap.was_lacked and not gap.blob and _COMPLETION.match(gap.file.path)):
        return
    if not gap.is_text:
        yield Act(Place(gap.member.path, None, ""), "is a script that is too large to read", is_grave=True)
    known = {*lines_of(gap.reference()), *gap.added_before}
    for number, line in enumerate(lines_of(gap.content()), 1):
        if not (line in known or _IDLE_LINE.fullmatch(line)):
            text = shorten(line.decode(errors="replace").strip(), 200)
            yield Act(Place(gap.member.path, number, text), "is a command in a script", is_grave=True)
            return


def _of_bytecode(whole: Gaps, gap: Gap) -> Iterator[Act]:
    """Python passes over a stray cache file, which is dated for a source that installing dates anew."""
    folder, name = posixpath.split(gap.member.install_path)
    if posixpath.basename(folder) == "__pycache__" and name.count(".") > 1:
        head = bytes(islice(chain.from_iterable(whole.case.release.stream(gap.member)), 8))
        is_imported = head[4:] in (b"\1\0\0\0", b"\3\0\0\0")
    else:
        is_imported = gap.member.path[:-1] not in whole.python
    if is_imported:
        yield Act(Place(gap.member.path, None, ""), "is bytecode, which cannot be analysed", is_grave=True)


def _of_scripts(whole: Gaps, gaps: Mapping[str, Gap]) -> Iterator[Act]:
    found = survey(whole.case.release, _as_committed(whole, gaps), whole.case.job.policy.limits)
    yield from (act for each in found.exposure for act in _of_exposure(each, gaps))
    yield from (act for gap in gaps.values() if gap.is_script for act in _of_commands(gap))


def acts_of(whole: Gaps) -> Iterator[Act]:
    """What the baseline's build added in the same way is no news."""
    yield from _of_hooks(whole)
    fresh = {path: gap for path, gap in whole.by_path.items() if not gap.is_known}
    for path, gap in fresh.items():
        if path.lower().endswith(".pyc"):
            yield from _of_bytecode(whole, gap)
    python = {path: gap for path, gap in fresh.items() if gap.is_python}
    # JavaScript that no commit has is a build's bundle, which names hosts of its own.
    scripts = {
        path: gap
        for path, gap in fresh.items()
        if gap.is_script or (gap.blob and form_of_member(gap.member) in ("script", "page"))
    }
    for read, gaps in ((_of_python, python), (_of_scripts, scripts)):
        for act in read(whole, gaps) if gaps else ():
            if act.place.path not in gaps or act.place.line not in gaps[act.place.path].patched_lines:
                yield act
