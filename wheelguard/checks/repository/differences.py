"""Judges each file that a commit lacks by what the difference can do."""

import posixpath
from collections.abc import Iterator
from enum import Enum

from wheelguard.checks.family import Case
from wheelguard.checks.repository.acts import Act, acts_of
from wheelguard.checks.repository.gaps import Gap, Gaps, lines_of
from wheelguard.checks.repository.rules import DIFFERS
from wheelguard.checks.repository.stamps import is_stamped
from wheelguard.model.findings import Finding, Level, Place
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import shorten
from wheelguard.support.wording import counted, listed

_COMPILED = ("native-library", "native-executable", "wasm")
_RUNNING = ("script", "bytecode", "pickle", "archive")
_RUNNING_TEXT = (".js", ".mjs", ".cjs", ".html", ".htm")
# More files than this that differ in one way share a finding.
_MOST_APART = 5
_MOST_PLACES = 20


class Way(Enum):
    """How a file differs, short of an act."""

    ALTERED = "{commit} has other content for {files}"
    ADDED = "{commit} lacks the code of {files}"
    KNOWN = "{commit} lacks {files}, as the baseline's commit did"
    COMPILED = "No commit can vouch for the compiled code of {files}"
    GENERATED = "{commit} lacks the generated data of {files}"

    @property
    def level(self) -> Level:
        return "warning" if self in (Way.ALTERED, Way.ADDED) else "note"


def _is_generated_text(gap: Gap) -> bool:
    """Whether a text is plain data, or differs only by what a build fills in."""
    if not gap.is_python:
        return gap.is_filled_in
    reference = gap.reference() if gap.blob or gap.was_lacked else b""
    return is_stamped(gap.file.path, gap.content(), reference, is_committed=bool(gap.blob))


def _was_data(gap: Gap) -> bool:
    """Code where the baseline had a version file is not what its build made before."""
    return is_stamped(gap.file.path, gap.reference(), b"", is_committed=False)


def _way(gap: Gap, case: Case) -> Way:
    member = gap.member
    if gap.is_known:
        return Way.KNOWN
    if gap.is_text and _is_generated_text(gap):
        return Way.GENERATED
    if gap.blob:
        return Way.ALTERED
    if member.kind in _COMPILED:
        is_first = case.baseline and not any(each.kind in _COMPILED for each in case.baseline.facts.members)
        return Way.ADDED if is_first else Way.COMPILED
    if gap.was_lacked and not (gap.is_python and _was_data(gap)):
        return Way.KNOWN
    if gap.is_python:
        return Way.ADDED
    if member.kind in _RUNNING or member.path.lower().endswith(_RUNNING_TEXT):
        return Way.KNOWN if gap.is_foreign and case.baseline else Way.ADDED
    return Way.GENERATED


def _first_difference(gap: Gap) -> Place:
    if gap.is_text and (reference := set(lines_of(gap.reference()))):
        for number, line in enumerate(lines_of(gap.content()), 1):
            if line not in reference:
                return Place(gap.member.path, number, shorten(line.decode(errors="replace").strip(), 200))
    return Place(gap.member.path, None, "")


def _of_acts(commit: str, acts: list[Act], advice: str | None) -> Finding:
    """The gravest leads, and the others are further places."""
    first, *others = sorted(acts, key=lambda each: not each.is_grave)
    place = first.place
    elsewhere = dict.fromkeys(each.place for each in others if each.place.line != place.line)
    also = [Place(each.path, each.line, f"also: {each.text}") for each in elsewhere][:_MOST_PLACES]
    return DIFFERS.found(
        f"What {commit} lacks {first.what}.",
        place.path,
        line=place.line,
        observed=place.text or None,
        places=(*first.chain, *also),
        level="error" if first.is_grave else "warning",
        advice=advice,
    )


def _of_way(commit: str, way: Way, gaps: list[Gap], advice: str | None) -> Iterator[Finding]:
    if len(gaps) > _MOST_APART:
        paths = [each.member.path for each in gaps]
        message = f"{way.value.format(commit=commit, files=counted(len(paths), 'file'))}: {listed(paths, 3)}."
        folder = "/".join(posixpath.commonprefix([posixpath.dirname(each).split("/") for each in paths]))
        shown = gaps[:_MOST_PLACES] if way.level == "warning" else []
        subject, places = f"{folder}/**" if folder else "several folders", map(_first_difference, shown)
        yield DIFFERS.finding(subject, message, places=places, level=way.level, advice=advice)
        return
    message = f"{way.value.format(commit=commit, files='this file')}."
    for gap in gaps:
        at = _first_difference(gap) if way.level == "warning" else Place(gap.member.path, None, "")
        text = at.text or None
        yield DIFFERS.found(message, at.path, line=at.line, observed=text, level=way.level, advice=advice)


def differences(whole: Gaps, advice: str | None) -> Iterator[Finding]:
    """`advice` takes the place of the rule's."""
    commit = whole.new.tag or whole.new.commit[:12]
    acts = grouped((each.place.path, each) for each in acts_of(whole))
    yield from (_of_acts(commit, each, advice) for each in acts.values())
    rest = (whole.by_path[path] for path in sorted(whole.by_path) if path not in acts)
    for way, gaps in grouped((_way(each, whole.case), each) for each in rest).items():
        yield from _of_way(commit, way, gaps, advice)
