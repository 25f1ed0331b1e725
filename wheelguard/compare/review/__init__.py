"""Reads the changed files of an upgrade for a reviewer: hunks, folds and the complete patch."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from wheelguard.compare.review.folding import Folder
from wheelguard.compare.review.layout import Layout
from wheelguard.compare.review.metadata_order import requirement_notes, with_asides
from wheelguard.model.changes import Changes, FileChange, FileReview, Review
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Limits
from wheelguard.model.release import Metadata, Release

# A wheel with a finding for each of its files needs no copy of each in the report.
_MOST_CITED_FILES = 200


def _cited_lines(findings: Iterable[Finding]) -> dict[str, set[int]]:
    cited: dict[str, set[int]] = {}
    for finding in findings:
        evidence = finding.evidence
        for path, line in [
            (evidence.path, evidence.line),
            *((each.path, each.line) for each in evidence.places),
        ]:
            if path:
                cited.setdefault(path, set()).update([line] if line else [])
    return cited


def _review_files(
    old: Release | None,
    new: Release,
    changes: Sequence[FileChange],
    findings: Sequence[Finding],
    limits: Limits,
) -> list[FileReview]:
    olds = {member.path: member for member in old.facts.members} if old else {}
    news = {member.path: member for member in new.facts.members}
    cited = _cited_lines(findings)
    folder = Folder(old.facts, new.facts, changes, findings) if old else None
    layout = Layout(old, new, folder, limits.source_size)

    def urgency(change: FileChange) -> tuple[bool, bool, bool]:
        """What matters most has first call on the budget."""
        member = news.get(change.path)
        return change.path not in cited, member is None, member is None or member.kind == "text"

    files = [
        layout.changed(
            change,
            olds.get(change.old_path or change.path),
            news.get(change.path),
            cited.pop(change.path, ()),
        )
        for change in sorted(changes, key=urgency)
    ]
    others = [path for path in cited if path in news][:_MOST_CITED_FILES]
    files += (layout.cited(news[path], cited[path]) for path in others)
    return sorted(files, key=lambda file: file.path)


def _by_meaning(review: Review, old: Metadata, new: Metadata) -> Review:
    files = (
        replace(file, hunks=with_asides(file.hunks, old, new)) if file.path == new.path else file
        for file in review.files
    )
    return replace(review, files=tuple(files), requirement_notes=requirement_notes(old, new))


def build_review(
    old: Release | None,
    new: Release,
    changes: Changes | None,
    findings: Sequence[Finding],
    limits: Limits,
    *,
    patch: bool,
    enters_lock: bool = False,
) -> tuple[Review, Changes | None]:
    """The review, and `changes` with the reason for each fold filled in.

    With no baseline only the lines that findings cite are laid out, unless the package enters a
    lock: then every file is new.
    """
    listed = changes.files if changes else ()
    if enters_lock and old is None:
        listed = tuple(FileChange(member.path, None, "added") for member in new.facts.members)
    files = _review_files(old, new, listed, findings, limits)
    review = Review(files=tuple(files))
    if old and old.facts.metadata and new.facts.metadata:
        review = _by_meaning(review, old.facts.metadata, new.facts.metadata)
    if patch and new.facts.readable and (old or enters_lock):
        from wheelguard.compare.review.patch import build_patch

        review = replace(review, patch=build_patch(old, new, listed, limits.source_size))
    if changes:
        reasons = {file.path: file.folded for file in files}
        changes = replace(changes, files=tuple(replace(each, folded=reasons[each.path]) for each in listed))
    return review, changes
