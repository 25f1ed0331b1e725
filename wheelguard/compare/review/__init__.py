"""Reads the changed files of an upgrade for a reviewer: hunks, folds and the complete patch."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from wheelguard.compare.review.folding import FoldReasons
from wheelguard.compare.review.layout import Layout
from wheelguard.compare.review.metadata_order import requirement_notes, with_asides
from wheelguard.compare.review.reviewer import FileReviewer
from wheelguard.model.changes import Changes, FileChange, FileReview, Review
from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Evidence, Finding, Place
from wheelguard.model.policy import Limits
from wheelguard.model.release import Release

# A wheel with a finding for each of its files needs no copy of each in the report.
_MOST_CITED_FILES = 200
_IN_TESTS = re.compile(r"(?:^|/)(?:_?tests?/|test_)")


def _cited_lines(findings: Iterable[Finding], exposure: Iterable[Exposure]) -> dict[str, set[int]]:
    places: list[Evidence | Place] = []
    for finding in findings:
        places += (finding.evidence, *finding.evidence.places)
    places += (place for each in exposure for place in each.places)
    cited: dict[str, set[int]] = {}
    for place in places:
        if place.path:
            cited.setdefault(place.path, set()).update([place.line] if place.line else [])
    return cited


def _review_files(
    old: Release | None,
    new: Release,
    changes: Sequence[FileChange],
    cited: dict[str, set[int]],
    layout: Layout,
) -> list[FileReview]:
    olds = {member.path: member for member in old.facts.members} if old else {}
    news = {member.path: member for member in new.facts.members}
    folds = FoldReasons(old.facts, new.facts, changes) if old else None
    reviewer = FileReviewer(old, new, changes, folds, layout)

    def urgency(change: FileChange) -> tuple[bool, ...]:
        """What matters most has first call on the budget."""
        member = news.get(change.path)
        is_data = member is None or member.kind in ("text", "archive")
        return change.path not in cited, member is None, bool(_IN_TESTS.search(change.path)), is_data

    files = []
    for change in sorted(changes, key=urgency):
        before, after = olds.get(change.old_path or change.path), news.get(change.path)
        files.append(reviewer.changed(change, before, after, cited.pop(change.path, ())))
    others = [path for path in cited if path in news][:_MOST_CITED_FILES]
    files += (reviewer.cited(news[path], cited[path]) for path in others)
    return sorted(files, key=lambda file: file.path)


def build_review(
    old: Release | None,
    new: Release,
    changes: Changes | None,
    findings: Sequence[Finding],
    limits: Limits,
    *,
    patch: bool,
    enters_lock: bool = False,
    exposure: Sequence[Exposure] = (),
    uncut: bool = False,
) -> tuple[Review, Changes | None]:
    """The review, and `changes` with the reason for each fold filled in.

    With no baseline only the lines that findings cite are laid out, unless the package enters a
    lock: then every file is new. With `uncut`, no change is left out of the hunks or shortened.
    """
    listed = changes.files if changes else ()
    if enters_lock and old is None:
        listed = tuple(
            FileChange(member.path, None, "added", kind=member.kind) for member in new.facts.members
        )
    files = _review_files(old, new, listed, _cited_lines(findings, exposure), Layout(limits, uncut))
    review = Review(files=tuple(files))
    if old and (was := old.facts.metadata) and (now := new.facts.metadata):
        marked = (
            replace(each, hunks=with_asides(each.hunks, was, now)) if each.path == now.path else each
            for each in files
        )
        review = Review(files=tuple(marked), requirement_notes=requirement_notes(was, now))
    if patch and new.facts.readable and (old or enters_lock):
        from wheelguard.compare.review.patch import build_patch

        review = replace(review, patch=build_patch(old, new, listed, limits.source_size))
    if changes:
        reasons = {file.path: file.folded for file in files}
        changes = replace(changes, files=tuple(replace(each, folded=reasons[each.path]) for each in listed))
    return review, changes
