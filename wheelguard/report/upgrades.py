"""A report's results and files in the order of what matters, and the wording that their formats share."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.changes import FieldChange, FileChange, FileReview, Hunk, Review, Row
from wheelguard.model.lock import PackageChange
from wheelguard.model.release import KINDS, Member
from wheelguard.model.report import Report, Result
from wheelguard.report import risk
from wheelguard.report.dependency_lines import dependency_lines
from wheelguard.report.exposure_words import NOUNS, value_words
from wheelguard.report.finding_evidence import Citation, cite
from wheelguard.report.phrases import file_tally, level_label, title
from wheelguard.report.repeats import platform_labels, without_repeats
from wheelguard.report.risk import Tier
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import shorten
from wheelguard.support.wording import counted, listed

_LONGEST_VALUE = 160
_LEAD_IN = 30
# A line's text, and its role for `style.Painter`.
Line = tuple[str, str]
_ROLES = {" ": "", "-": "removed", "+": "added"}


def is_metadata(file: FileReview) -> bool:
    folder, _, name = file.path.partition("/")
    return folder.endswith(".dist-info") and name == "METADATA"


def _flags(citation: Citation, file: FileReview) -> bool:
    """A step in a chain of calls does not, and the dependency table says more than METADATA's lines."""
    finding = citation.finding
    is_requirement = CATALOGUE.rule_of(finding).quotes == "requirement" and is_metadata(file)
    return finding.level != "note" and not is_requirement and (citation.is_main or file.status == "cited")


def _is_bundled(file: FileReview) -> bool:
    """Bundles are full of odd characters. Their cautions are shown, but do not put them first."""
    is_for_a_browser = file.path.removesuffix(".gz").endswith((".js", ".mjs", ".css", ".map"))
    return bool(file.cut and file.member.kind == "text") or bool(file.view and is_for_a_browser)


def _holders(files: Sequence[FileReview]) -> dict[str, str]:
    """By the names that `wheel.packed` gives to what is inside. A file's own path comes first."""
    packed = [file.path for file in files if file.new and file.new.kind == "archive"]
    inner = {posixpath.splitext(path)[0] + end: path for path in packed for end in ("", ".tar")}
    return inner | {file.path: file.path for file in files if file.new}


class UpgradeView:
    """One result with its review. A result that has no review is an upgrade with no files."""

    def __init__(
        self, result: Result, review: Review | None, platform: str = "", *, is_one_of_many: bool = False
    ) -> None:
        """`platform` tells the file from others of its release, and `name` it from other releases."""
        self.result = result
        self.name = f"{result.name} {result.version}" if is_one_of_many else result.name
        self.platform = platform
        self.title = f"{title(result)} ({platform})" if platform else title(result)
        self.review = review or Review()
        self.findings = sorted(result.findings, key=risk.urgency)
        self.citations = grouped((each.path, each) for each in cite(self.findings, self.review.files))
        # For each path, the exposures that point into it, the gravest first.
        self._holders = _holders(self.review.files)
        self.exposed = risk.exposed_paths(result.exposure, self.holder)
        self._exposed_order = {path: order for order, path in enumerate(self.exposed)}
        self.files = sorted(self.review.files, key=self.rank)
        # All that is known of the files when there is no review, as with `verify`.
        self._file_changes = result.changes.files if result.changes else ()
        self._by_path = {file.path: file for file in self.files}
        self.changed = [file for file in self.files if file.status != "cited"]
        self.to_read = [file for file in self.changed if not file.folded]

    def holder(self, path: str) -> str:
        """The compressed file or archive of the review that holds this path, or else the path itself."""
        return self._holders.get(path) or self._holders.get(path.partition("!")[0], path)

    def tier(self, file: FileReview) -> Tier:
        """The part of the review in which the file is listed."""
        flags = [each.finding for each in self.citations.get(file.path, ()) if _flags(each, file)]
        if not all(map(risk.is_told_by_exposure, flags)):
            return "flagged"
        if flags or file.path in self.exposed:
            return "exposed"
        if file.cautions and not _is_bundled(file):
            return "flagged"
        return "folded" if file.folded else risk.tier_by_nature(file.path, file.member.kind)

    def rank(self, file: FileReview) -> tuple[int, int, bool, str]:
        """A sort key: by tier, then in the order of the exposure, with what was removed last."""
        order = self._exposed_order.get(file.path, len(self._exposed_order))
        return risk.TIERS.index(self.tier(file)), order, file.status == "removed", file.path

    def file_at(self, path: str | None) -> FileReview | None:
        return self._by_path.get(path or "")

    def hunk_lines(self, file: FileReview) -> Iterator[Line]:
        """The file's hunks as a unified diff, with each finding and exposure after the line that it cites."""
        remarks = grouped(self._remarks(file)) if file.compared else {}
        for label, member in sides(file):
            yield f"  {label}: {', '.join(member_facts(member))}", ""
        if file.view:
            yield f"  Shown as: {file.view}", "dim"
        for hunk in file.hunks:
            yield _heading(hunk), "note"
            for row in hunk.rows:
                yield row_line(row)
                yield from remarks.pop((True, row.old), ())
                yield from remarks.pop((False, row.new), ())
        if file.cut:
            yield f"! Cut: {file.cut}. --format patch holds everything.", "warning"

    def _remarks(self, file: FileReview) -> Iterator[tuple[tuple[bool, int | None], Line]]:
        """Keyed by whether the line is the baseline's, and its number."""
        citations = self.citations.get(file.path, ())
        for each in citations:
            remark = f"! {level_label(each.finding)} {each.finding.rule}: {each.remark}"
            yield (each.in_baseline, each.place.line), (remark, each.finding.level)
        told = {each.finding.subject for each in citations}
        for found in self.exposed.get(file.path, ()):
            lines = {place.line for place in found.places if place.path == file.path}
            remark = f"! new {NOUNS[found.kind]}: {value_words(found)}"
            yield from (((False, line), (remark, "note")) for line in lines if found.value not in told)

    def quotes(self, path: str) -> bool:
        """Whether the review lacks this file, so that a finding's own quotes are all there is of it."""
        is_users = self.result.location is not None and path == self.result.location.path
        is_quoted = any(each.place.line and each.place.text for each in self.citations[path])
        return is_quoted and not is_users and path not in self._by_path

    @property
    def is_same(self) -> bool:
        """Whether a lock upgrade left the wheel as it was."""
        return self.result.baseline is not None and self.result.baseline.sha256 == self.result.sha256

    @property
    def is_quiet(self) -> bool:
        """Whether there is nothing to show: no finding, changed file or unfinished check."""
        return not (self.findings or self.files or self._file_changes or self.result.unfinished)

    def dependency_lines(self) -> list[str]:
        """Empty when there was no comparison, so that silence never reads as "no change"."""
        changes = self.result.changes
        if changes is None or self.result.checks["dependency"].status != "ran":
            return []
        return dependency_lines(changes.dependencies) or ["no change"]

    def metadata_lines(self) -> list[str]:
        return [field_line(each) for each in self.result.changes.metadata] if self.result.changes else []

    def totals(self) -> str:
        """How many files changed, and how many of them need reading."""
        if not self.changed:
            return file_tally(self._file_changes) or "no change"
        counts = line_counts(self.to_read)
        folded = len(self.changed) - len(self.to_read)
        parts = [f"{len(self.to_read):,} to read{f' ({counts})' if counts else ''}", f"{folded:,} folded"]
        return f"{counted(len(self.changed), 'file')} changed: {', '.join(parts[: 1 + bool(folded)])}"

    def binaries(self) -> list[FileChange]:
        """The binaries that are new or changed, which is known without a review."""
        return [
            each
            for each in self._file_changes
            if each.kind in risk.BINARY_KINDS and each.status != "removed" and not each.folded
        ]

    def by_kind(self) -> list[tuple[str, list[FileReview]]]:
        """The files to read, grouped by kind."""
        kinds = grouped((file.member.kind, file) for file in self.to_read)
        return [(kind, kinds[kind]) for kind in KINDS if kind in kinds]

    def folds(self) -> list[tuple[str, str]]:
        """What was folded, and why."""
        groups = grouped((file.folded, file) for file in self.changed if file.folded)
        ordered = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
        return [(_some_files(files), reason) for reason, files in ordered]


def _story(result: Result, review: Review | None) -> object:
    """What there is to read of a file's changes, less what its tags alone bring about."""
    own = (".dist-info/WHEEL", ".dist-info/RECORD")
    changes = result.changes
    if changes:
        changes = replace(changes, files=tuple(each for each in changes.files if not each.path.endswith(own)))
    contents = [
        each.member.sha256 for each in (review.files if review else ()) if not each.path.endswith(own)
    ]
    return result.verdict, result.unfinished, changes, contents


def upgrade_views(report: Report) -> list[UpgradeView]:
    """A view of each result: the gravest first, then by name."""
    reviews = [attachment.review for attachment in report.attachments] or [None] * len(report.results)
    pairs = list(zip(without_repeats(report).results, reviews, strict=True))
    # An alternative that changes just what the file that is handed over does gets no view of its own.
    firsts = {result.filename: (result, review) for result, review in pairs if not result.instead_of}
    pairs = [
        (result, review)
        for result, review in pairs
        if result.findings
        or result.exposure
        or not (first := firsts.get(result.instead_of or ""))
        or _story(result, review) != _story(*first)
    ]
    labels = platform_labels([result for result, _ in pairs])
    versions = grouped((result.name, result.version) for result, _ in pairs)
    every = [
        UpgradeView(result, review, label, is_one_of_many=len(set(versions[result.name])) > 1)
        for (result, review), label in zip(pairs, labels, strict=True)
    ]
    return sorted(every, key=lambda each: (risk.gravity(each.result), each.is_quiet))


def short_path(file: FileReview) -> str:
    """Without the version in a `.dist-info` or `.data` folder's name."""
    return file.member.install_path if file.path.partition("/")[0].endswith(".dist-info") else file.path


def _some_files(files: Sequence[FileReview]) -> str:
    if len(files) == 1:
        return short_path(files[0])
    suffixes = {posixpath.splitext(file.path)[1] for file in files}
    suffix = f"{suffixes.pop()} " if len(suffixes) == 1 else ""
    folder = posixpath.commonpath([posixpath.dirname(file.path).lstrip("/") for file in files])
    return f"{len(files):,} {suffix.lstrip()}files" + (f" in {folder}/" if folder else "")


def line_counts(files: Iterable[FileReview]) -> str:
    """As in "+12 -3". Empty if no line changed."""
    counts = [(file.added, file.removed) for file in files if file.added or file.removed]
    return "+{:,} -{:,}".format(*map(sum, zip(*counts, strict=True))) if counts else ""


def status_counts(files: Iterable[FileReview]) -> str:
    """As in "4 modified, 1 added"."""
    return ", ".join(
        f"{count:,} {status}" for status, count in Counter(map(status_words, files)).most_common()
    )


def status_words(file: FileReview) -> str:
    return "renamed and changed" if file.status == "renamed" and not file.same_bytes else file.status


def renamed_from(file: FileReview) -> str | None:
    """The old path, or the old name alone if the folder is the same."""
    if file.status != "renamed" or file.old is None:
        return None
    folder, name = posixpath.split(file.old.path)
    return name if folder == posixpath.dirname(file.path) else file.old.path


def member_facts(member: Member) -> tuple[str, str, str]:
    """The kind, the size and the digest, in words."""
    return member.kind, counted(member.size, "byte"), f"sha256:{member.sha256}"


def sides(file: FileReview) -> Iterator[tuple[str, Member]]:
    """The old and the new member of a file whose lines were not compared."""
    if not file.compared and not file.same_bytes:
        yield from ((label, member) for label, member in (("old", file.old), ("new", file.new)) if member)


def uncompared_summary(file: FileReview) -> str:
    """Size and the start of the digest, for a list of files."""
    facts = (f"{member.size:,} B {member.sha256[:12]}" for _, member in sides(file))
    return " → ".join(facts)


def field_values(change: FieldChange) -> list[list[str]]:
    """The old values and the new. A long one, such as a licence's text, starts where the two part."""
    values = [*change.old, *change.new]
    is_long_pair = len(change.old) == len(change.new) == 1 and max(map(len, values)) > _LONGEST_VALUE
    start = max(0, len(posixpath.commonprefix(values)) - _LEAD_IN) if is_long_pair else 0
    return [
        [shorten("…" * bool(start) + value[start:], _LONGEST_VALUE) for value in side]
        for side in (change.old, change.new)
    ]


def field_line(change: FieldChange) -> str:
    """A change to a metadata field, in one line."""
    old, new = (listed(side, 8) for side in field_values(change))
    return f"{change.field}: " + (
        f"{old} → {new}" if old and new else f"adds {new}" if new else f"drops {old}"
    )


def lock_note(change: PackageChange) -> str:
    """What happened to a package in the lock, and what requires it."""
    words = {"added": "enters the lock", "removed": "leaves the lock"}.get(change.change, change.change)
    explained = change.required_by and change.change in ("added", "removed")
    verb = "was required" if change.change == "removed" else "required"
    return f"{words}, {verb} by {listed(change.required_by, 3)}" if explained else words


def _range(numbers: set[int]) -> str:
    numbers.discard(0)
    return f"{min(numbers, default=0)},{len(numbers)}"


def _heading(hunk: Hunk) -> str:
    if not any(row.old or row.new for row in hunk.rows):
        return f"@@ {hunk.heading} @@"
    old, new = _range({row.old for row in hunk.rows}), _range({row.new for row in hunk.rows})
    return f"@@ -{old} +{new} @@ {hunk.heading}".rstrip()


def row_line(row: Row) -> Line:
    """One row of a hunk as a diff line, with its role."""
    column = f"[column {row.column:,}] " if row.column else ""
    text = row.sign + column + row.text.expandtabs(4)
    return (f"{text}  ⟨{row.aside}⟩", "dim") if row.aside else (text, _ROLES[row.sign])
