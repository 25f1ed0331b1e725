"""Reads the changed files of an upgrade for a reviewer: hunks, folds and the complete patch."""

import codecs
import contextlib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from wheelguard.compare.renames import TEXT_KINDS, is_executable
from wheelguard.compare.review.folding import FoldReasons
from wheelguard.compare.review.hunks import TextDiff
from wheelguard.compare.review.metadata_order import requirement_notes, with_asides
from wheelguard.model.changes import Changes, FileChange, FileReview, Review
from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Evidence, Finding, Place
from wheelguard.model.policy import Limits
from wheelguard.model.release import Member, Release
from wheelguard.support.credentials import redact, redact_quotation
from wheelguard.wheel.kinds import claimed_kind

# An SVG is an image and text at once, and one odd byte makes a script opaque.
_SOMETIMES_TEXT = frozenset({"image", "opaque"})
_MOST_LINES = 500_000
_CODING = re.compile(r"(?:[^\n]{0,500}\n)??[ \t\f]*+#[^\n]{0,500}?coding[:=][ \t]*+([-\w.]{1,40})", re.ASCII)
_PLAIN_CODING = re.compile(
    r"utf[-_]?8(-sig)?|(us-)?ascii|latin[-_]?\d|iso[-_]?8859[-_]\d+|(cp|windows-)125\d", re.I
)
_SAMPLE_BYTES = 4096
_ODD_BYTES = bytes([*range(0x09), *range(0x0E, 0x20)])
MOST_ROWS_PER_FILE = 20_000
MOST_ROWS_PER_WHEEL = 300_000
_MOST_SOURCE_PER_FILE = 512 << 10
_MOST_SOURCE_PER_WHEEL = 4 << 20
# A wheel with a finding for each of its files needs no copy of each in the report.
_MOST_CITED_FILES = 200


def _exact_text(release: Release, member: Member, most_bytes: int) -> str | None:
    """Text from which the bytes can be had again, so that equal texts prove equal bytes."""
    if member.kind not in TEXT_KINDS | _SOMETIMES_TEXT or member.size > most_bytes:
        return None
    data = release.read(member, most_bytes)
    if member.kind in _SOMETIMES_TEXT:
        sample = data[:_SAMPLE_BYTES]
        odd = len(sample) - len(sample.translate(None, _ODD_BYTES))
        allowed = len(sample) // 16 + 1 if claimed_kind(member.path) in TEXT_KINDS else 0
        if odd > allowed:
            return None
    return data.decode("utf-8", "surrogateescape") if data.count(b"\n") <= _MOST_LINES else None


def _odd_encoding(member: Member, text: str) -> list[str]:
    """A caution for Python source in an encoding such as UTF-7, where a comment can turn into code."""
    found = _CODING.match(text) if member.kind == "python" else None
    return [f"Python reads it as {found[1]}"] if found and not _PLAIN_CODING.fullmatch(found[1]) else []


def _readable(member: Member, text: str) -> str:
    """The text as its reader would take it."""
    if member.install_path.endswith(".dist-info/METADATA"):
        # Never in code, where a mask could hide it.
        return redact_quotation(re.sub(r"(?im)^requires-dist:.*", lambda line: redact(line[0]), text))
    has_utf16_mark = text[:2].encode("utf-8", "surrogateescape") in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    if has_utf16_mark and member.kind != "python":
        with contextlib.suppress(UnicodeDecodeError):
            return text.encode("utf-8", "surrogateescape").decode("utf-16")
    return text


def _role_changes(old: Member, new: Member) -> Iterator[str]:
    if is_executable(new) and not is_executable(old):
        yield "now executable"
    if old.kind != new.kind and old.size and new.size:
        yield f"was {old.kind}, now {new.kind}"


class _FileReviewer:
    """Lays out one file after another, within a budget for the whole release."""

    def __init__(self, old: Release | None, new: Release, folds: FoldReasons | None, most_bytes: int) -> None:
        self._old, self._new, self._folds, self._most_bytes = old, new, folds, most_bytes
        self._rows_left, self._source_left = MOST_ROWS_PER_WHEEL, _MOST_SOURCE_PER_WHEEL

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
            shown = _readable(old, before) if old and before else "", _readable(new, after) if new else ""
            return self._with_hunks(file, *shown, wanted)
        if not file.same_bytes and file.member.kind in TEXT_KINDS:
            return replace(file, cut="too large to compare by line (limits.source-size, or 500,000 lines)")
        return file

    def cited(self, member: Member, wanted: Collection[int]) -> FileReview:
        file = FileReview(path=member.path, status="cited", old=None, new=member)
        if not wanted or (text := self._text(self._new, member)) is None:
            return file
        text = _readable(member, text)
        return self._with_hunks(file, text, text, wanted)

    def _text(self, release: Release | None, member: Member | None) -> str | None:
        return _exact_text(release, member, self._most_bytes) if release and member else ""

    def _with_hunks(self, file: FileReview, old: str, new: str, wanted: Collection[int]) -> FileReview:
        diff = TextDiff(old, new)
        hunks = diff.hunks(wanted, min(self._rows_left, MOST_ROWS_PER_FILE))
        self._rows_left -= sum(len(hunk.rows) for hunk in hunks)
        cut = diff.cut()
        expandable = bool(hunks and old and new) and not cut and not file.folded
        keep = expandable and len(new) <= min(self._source_left, _MOST_SOURCE_PER_FILE)
        self._source_left -= keep * len(new)
        cautions = [] if file.folded else diff.cautions() + _odd_encoding(file.member, new)
        return replace(
            file,
            compared=True,
            added=diff.added,
            removed=diff.removed,
            hunks=hunks,
            cautions=(*file.cautions, *cautions),
            cut=cut,
            source=new if keep else None,
        )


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
    limits: Limits,
) -> list[FileReview]:
    olds = {member.path: member for member in old.facts.members} if old else {}
    news = {member.path: member for member in new.facts.members}
    folds = FoldReasons(old.facts, new.facts, changes) if old else None
    reviewer = _FileReviewer(old, new, folds, limits.source_size)

    def urgency(change: FileChange) -> tuple[bool, bool, bool]:
        """What matters most has first call on the budget."""
        member = news.get(change.path)
        return change.path not in cited, member is None, member is None or member.kind == "text"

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
) -> tuple[Review, Changes | None]:
    """The review, and `changes` with the reason for each fold filled in.

    With no baseline only the lines that findings cite are laid out, unless the package enters a
    lock: then every file is new.
    """
    listed = changes.files if changes else ()
    if enters_lock and old is None:
        listed = tuple(FileChange(member.path, None, "added") for member in new.facts.members)
    files = _review_files(old, new, listed, _cited_lines(findings, exposure), limits)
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
