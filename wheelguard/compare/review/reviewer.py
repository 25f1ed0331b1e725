"""Chooses how each file of an upgrade is shown: folded, by its lines, or by a view that says more."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from wheelguard.compare.renames import TEXT_KINDS, is_executable
from wheelguard.compare.review import python_layout
from wheelguard.compare.review.folding import FoldReasons
from wheelguard.compare.review.layout import Layout
from wheelguard.compare.review.texts import exact_text, readable
from wheelguard.compare.review.views import certificates
from wheelguard.compare.review.views.binary import BinaryViews
from wheelguard.compare.review.views.bundle import BundleViews
from wheelguard.compare.review.views.packed import PackedViews
from wheelguard.exposure.native import NATIVE_KINDS
from wheelguard.model.changes import FileChange, FileReview
from wheelguard.model.release import Member, Release


def _role_changes(old: Member, new: Member) -> Iterator[str]:
    if is_executable(new) and not is_executable(old):
        yield "now executable"
    if old.kind != new.kind and old.size and new.size:
        yield f"was {old.kind}, now {new.kind}"


def _with_mode(file: FileReview) -> FileReview:
    """Setting the bit is a caution already."""
    if not (file.old and file.new) or is_executable(file.old) == is_executable(file.new):
        return file
    said = [file.summary, "only its executable bit changed" * file.same_bytes]
    said.append("no longer executable" * is_executable(file.old))
    return replace(file, summary="; ".join(filter(None, said)) or None)


class FileReviewer:
    def __init__(
        self,
        old: Release | None,
        new: Release,
        changes: Sequence[FileChange],
        folds: FoldReasons | None,
        layout: Layout,
    ) -> None:
        self._old, self._new, self._folds, self._layout = old, new, folds, layout
        self._layout_proof = python_layout.LayoutProof(new, layout.limits.source_size)
        self._binaries = BinaryViews(old, new, layout)
        self._bundles = BundleViews(old, changes, layout)
        self._packed = PackedViews(old, new, changes, layout)

    def changed(
        self, change: FileChange, old: Member | None, new: Member | None, wanted: Collection[int]
    ) -> FileReview:
        file = FileReview(path=change.path, status=change.status, old=old, new=new)
        before = after = None
        if wanted or not file.same_bytes:
            before, after = self._text(self._old, old), self._text(self._new, new)
        if self._folds and old and new:
            texts = None if before is None or after is None else (before, after)
            folded = self._folds.reason(change, old, new, texts)
            file = replace(file, folded=folded, cautions=tuple(_role_changes(old, new)))
        if after is not None and (before is not None or new):
            # What could not be read as text before is shown whole.
            shown = readable(old, before) if old and before else "", readable(new, after) if new else ""
            file = self._as_text(file, *shown, wanted)
        elif not file.same_bytes:
            file = self._as_binary(file)
        return self._layout.charge(_with_mode(file))

    def cited(self, member: Member, wanted: Collection[int]) -> FileReview:
        file = FileReview(path=member.path, status="cited", old=None, new=member)
        if not wanted or (text := self._text(self._new, member)) is None:
            return file
        text = readable(member, text)
        return self._layout.charge(self._layout.with_hunks(file, self._layout.diff(text, text), text, wanted))

    def _text(self, release: Release | None, member: Member | None) -> str | None:
        return exact_text(release, member, self._layout.limits.source_size) if release and member else ""

    def _may_fold(self, file: FileReview) -> bool:
        if not (self._folds and file.old and file.new) or file.cautions:
            return False
        return self._folds.may_fold(file.old, file.new)

    def _as_text(self, file: FileReview, old: str, new: str, wanted: Collection[int]) -> FileReview:
        is_open = not (file.folded or file.same_bytes)
        if is_open and (view := certificates.in_text(file, old, new, self._layout)):
            return view
        diff = self._layout.diff(old, new)
        is_python = file.member.kind == "python" and file.status == "modified" and not wanted
        if is_open and is_python and self._may_fold(file):
            holds = self._layout_proof.holds(file.member, old, new, diff)
            file = replace(file, folded=python_layout.REASON if holds else None)
        if is_open and (view := self._bundles.view(file, old, new, diff, wanted)):
            return view
        return self._layout.with_hunks(file, diff, new, wanted)

    def _as_binary(self, file: FileReview) -> FileReview:
        if file.member.kind in TEXT_KINDS:
            return replace(file, cut="too large to compare by line (limits.source-size, or 500,000 lines)")
        if file.new is None:
            return file
        if file.new.kind in NATIVE_KINDS:
            return self._binaries.view(file)
        if file.new.kind == "archive":
            return self._packed.view(file, self._may_fold(file))
        return certificates.in_store(file, self._old, self._new, self._layout)
