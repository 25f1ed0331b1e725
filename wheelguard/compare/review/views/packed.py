"""Shows the inside of a compressed file or an archive, and folds one whose inside is the same."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from wheelguard.compare.renames import is_executable
from wheelguard.compare.review.layout import Layout, row_count
from wheelguard.compare.review.line_display import clipped
from wheelguard.compare.review.texts import as_exact_text, odd_encoding
from wheelguard.compare.review.views.wrapping import wrapping
from wheelguard.model.changes import FileChange, FileReview, Hunk, Row
from wheelguard.model.release import Kind, Member, Release
from wheelguard.support.wording import counted
from wheelguard.wheel.kinds import kind_of_content
from wheelguard.wheel.packed import Allowance, contents, packing

SAME = "the same once unpacked, and its headers differ in no more than times and owners"
COPY = "a compressed copy of the changed file beside it"
_HIDES = "its headers or spare bytes changed, and could hide something"
_GREW = "it grew though its content is the same, which could hide something"
# Another compressor or level explains this much growth. More could be data in blocks that yield nothing.
_MOST_GROWTH, _FREE_GROWTH = 1.25, 64


class _Inner(NamedTuple):
    size: int
    sha256: str
    kind: Kind
    # None if it is no text, or too large to keep.
    text: str | None

    def __str__(self) -> str:
        return f"{self.kind}, {counted(self.size, 'byte')}, sha256:{self.sha256}"


@dataclass
class _Inside:
    # By name, and by how many of that name came before: an archive can hold a name twice.
    files: dict[tuple[str, int], _Inner] = field(default_factory=dict)
    wrapping: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)


class PackedViews:
    def __init__(
        self, old: Release | None, new: Release, changes: Sequence[FileChange], layout: Layout
    ) -> None:
        self._old, self._new, self._layout = old, new, layout
        changed = {each.path for each in changes}
        self._changed = {each.path: each for each in new.facts.members if each.path in changed}
        self._old_allowance, self._new_allowance = Allowance(layout.limits), Allowance(layout.limits)

    def _inside(self, name: str, release: Release, member: Member, allowance: Allowance) -> _Inside:
        limits, inside = self._layout.limits, _Inside()
        text_left, seen = limits.inflate_ratio_floor, Counter[str]()
        if member.size > limits.inflate_ratio_floor:
            return _Inside(problems=["it is larger than limits.inflate-ratio-floor"])
        for inner, data, problem in contents(name, release.read(member, member.size), allowance, layers=True):
            if problem:
                inside.problems.append(problem if inner == name else f"{inner}: {problem}")
            elif form := packing(inner, data[:512]):
                where = "" if inner == name else f"{inner}: "
                inside.wrapping.update(where + line for line in (f"packed as {form}", *wrapping(form, data)))
            else:
                kind = kind_of_content(inner, data)
                fits = len(data) <= min(limits.source_size, text_left)
                text = as_exact_text(inner, kind, data) if fits else None
                text_left -= len(text or "")
                inside.files[inner, seen[inner]] = _Inner(
                    len(data), hashlib.sha256(data).hexdigest(), kind, text
                )
                seen[inner] += 1
        return inside

    def _with_inner(
        self, file: FileReview, name: str, old: _Inner | None, new: _Inner | None, room: int
    ) -> FileReview:
        """A review of one inner file alone."""
        before, after = (side.text if side else "" for side in (old, new))
        heading = clipped(name.removeprefix(file.path.rpartition("/")[0] + "/"))
        if new is None or after is None or not (before or after):
            rows = [self._layout.item("-", str(old))] * bool(old) + [self._layout.item("+", str(new))] * bool(
                new
            )
            return replace(
                file,
                hunks=(Hunk(heading, tuple(rows)),) * (room > 0),
                cut=None if room > 0 else "an inner file not shown",
            )
        diff = self._layout.diff(before or "", after)
        hunks = tuple(Hunk(heading, hunk.rows) for hunk in diff.hunks((), room))
        cautions = (*diff.cautions(), *odd_encoding(new.kind, after))
        return replace(
            file, added=diff.added, removed=diff.removed, hunks=hunks, cautions=cautions, cut=diff.cut()
        )

    def _inner_reviews(self, file: FileReview, old: _Inside, new: _Inside) -> Iterator[FileReview]:
        room = self._layout.room
        for key in new.files | old.files:
            before, after = old.files.get(key), new.files.get(key)
            if not (before and after and before.sha256 == after.sha256):
                inner = self._with_inner(replace(file, cautions=()), key[0], before, after, room)
                room -= row_count(inner.hunks)
                yield inner

    def _wrapping_rows(self, old: _Inside, new: _Inside) -> list[Row]:
        rows = [self._layout.item("-", line) for line in sorted(old.wrapping - new.wrapping)]
        return rows + [self._layout.item("+", line) for line in sorted(new.wrapping - old.wrapping)]

    def _is_copy(self, file: FileReview, inside: _Inside) -> bool:
        """Web servers are given `a.js.gz` beside `a.js`. It must hold that file, with no room for more."""
        twin = self._changed[file.path.removesuffix(".gz")]
        if twin.kind != "text" or inside.problems or is_executable(file.member):
            return False
        plain = {"packed as gzip", f"stored name: {twin.path.rpartition('/')[2]!r}"}
        if not inside.wrapping <= plain or [each.sha256 for each in inside.files.values()] != [twin.sha256]:
            return False
        least = len(zlib.compress(self._new.read(twin, twin.size), 1))
        return file.member.size <= least * _MOST_GROWTH + _FREE_GROWTH

    def view(self, file: FileReview, may_fold: bool) -> FileReview:
        old, was = _Inside(), file.old if file.old and file.old.kind == "archive" else None
        has_twin = file.path.endswith(".gz") and file.path.removesuffix(".gz") in self._changed
        if not (was or has_twin or self._layout.room):
            return file
        # Both go by the new name, so that what is inside a renamed file still pairs up.
        new = self._inside(file.path, self._new, file.member, self._new_allowance)
        if has_twin and not file.cautions and self._is_copy(file, new):
            return replace(file, folded=COPY)
        if self._old and was:
            old = self._inside(file.path, self._old, was, self._old_allowance)
        if not new.files:
            return replace(
                file, summary=f"not unpacked: {clipped(new.problems[0], 200)}" if new.problems else None
            )
        inners, rows = list(self._inner_reviews(file, old, new)), self._wrapping_rows(old, new)
        cautions = [*file.cautions, *(caution for each in inners for caution in each.cautions)]
        problems = new.problems + old.problems
        if was and not (inners or problems):
            grew = file.member.size > was.size * _MOST_GROWTH + _FREE_GROWTH
            if may_fold and not (rows or grew):
                return replace(file, folded=SAME)
            cautions += [_HIDES] if rows else [_GREW] * grew
        shown = rows[: self._layout.room]
        cuts = [f"not unpacked: {clipped(each, 200)}" for each in problems[:1]]
        cut_files = [each.cut for each in inners if each.cut] + ["headers not shown"] * (rows != shown)
        cuts += (
            cut_files if len(cut_files) < 2 else [f"{counted(len(cut_files), 'inner file')} not shown whole"]
        )
        total = len(new.files.keys() | old.files.keys())
        return replace(
            file,
            view="The inside of the file, unpacked.",
            summary=f"{len(inners):,} of {total:,} files inside {'differ' if was else 'are new'}"
            if total > 1
            else None,
            added=sum(each.added for each in inners),
            removed=sum(each.removed for each in inners),
            hunks=(
                *[Hunk("headers and spare bytes", tuple(shown))] * bool(shown),
                *(hunk for each in inners for hunk in each.hunks),
            ),
            cautions=tuple(dict.fromkeys(cautions)),
            cut="; ".join(cuts) or None,
        )
