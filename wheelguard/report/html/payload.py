"""The files of each package as data for the page's script, within the page's budget."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelguard.compare.review.hunks import context_text, split_lines
from wheelguard.model.changes import FileReview, Hunk, Row
from wheelguard.model.findings import Finding
from wheelguard.report import phrases, upgrades
from wheelguard.report.finding_evidence import Citation
from wheelguard.report.upgrades import SECTIONS, UpgradeView
from wheelguard.support.inert import shorten, visible
from wheelguard.support.wording import counted

MOST_FILES_PER_PACKAGE = 3_000
# Characters of hunks in one page. Whole files, kept for more context, get a share of what is left.
HUNK_BUDGET = 16 << 20
_LEAST_SOURCE_BUDGET, _MOST_SOURCE_BUDGET = 1 << 20, 4 << 20
_ROW_OVERHEAD = 20
_SMALL_FILE = 1_000
_MOST_REMARKS = 200

Json = dict[str, object]


class _Claim(NamedTuple):
    """A file's claim on the budget. The least comes first."""

    is_uncited: bool
    is_large: bool
    rank: int
    cost: int


def _claim(upgrade: UpgradeView, file: FileReview) -> _Claim:
    cost = sum(len(row.text) + _ROW_OVERHEAD for hunk in file.hunks for row in hunk.rows)
    section = upgrade.section(file)
    rank = SECTIONS.index("binary" if file.status == "removed" else section)
    return _Claim(file.path not in upgrade.citations and section != "flagged", cost > _SMALL_FILE, rank, cost)


def _affordable(costs: Sequence[tuple[str, int]], budget: int) -> set[str]:
    kept = set()
    for name, cost in costs:
        if cost <= budget:
            budget -= cost
            kept.add(name)
    return kept


def _with_cited_lines(file: FileReview, citations: Sequence[Citation]) -> list[Hunk]:
    """Rules over the whole set speak after the review is made, so their lines may be missing from it."""
    shown = {row.new for hunk in file.hunks for row in hunk.rows}
    wanted = {each.place.line for each in citations if each.place.line and not each.in_baseline} - shown
    if not wanted or file.source is None:
        return list(file.hunks)
    lines, hunks = split_lines(file.source), list(file.hunks)
    context = [row for hunk in hunks for row in hunk.rows if row.sign == " "]
    for line in sorted(each for each in wanted if each <= len(lines)):
        shift = next((row.old - row.new for row in reversed(context) if row.new < line), 0)
        hunks.append(Hunk("", (Row(" ", line + shift, line, context_text(lines[line - 1])),)))
    return sorted(hunks, key=lambda hunk: max(row.new for row in hunk.rows))


class Payload:
    """Also names the page's anchors, so that the template and the script agree on them."""

    def __init__(self, every: Sequence[UpgradeView]) -> None:
        self._every = every
        self._package_ids = {id(each): f"p{number}" for number, each in enumerate(every)}
        self._finding_ids: dict[int, str] = {}
        self._file_ids: dict[tuple[int, str], str] = {}
        for each in every:
            quoted = [path for path in each.citations if each.quotes(path)]
            paths = [file.path for file in each.files[:MOST_FILES_PER_PACKAGE]]
            for number, path in enumerate(quoted + paths):
                self._file_ids[id(each), path] = f"{self.package_id(each)}f{number}"
        named = [
            (_claim(each, file), name, file)
            for each in every
            for file in each.files
            if (name := self._file_ids.get((id(each), file.path)))
        ]
        named.sort(key=lambda entry: entry[0])
        self._files = [file for _, _, file in named]
        self._with_hunks = _affordable([(name, claim.cost) for claim, name, _ in named], HUNK_BUDGET)
        sources = [(name, len(file.source)) for _, name, file in named if file.source]
        left = HUNK_BUDGET - sum(claim.cost for claim, _, _ in named)
        self._with_source = _affordable(sources, min(max(left, _LEAST_SOURCE_BUDGET), _MOST_SOURCE_BUDGET))

    def package_id(self, upgrade: UpgradeView) -> str:
        return self._package_ids[id(upgrade)]

    def finding_id(self, finding: Finding) -> str:
        return self._finding_ids.setdefault(id(finding), f"finding-{len(self._finding_ids)}")

    def link(self, upgrade: UpgradeView, citation: Citation) -> str | None:
        name = self._file_ids.get((id(upgrade), citation.path))
        return name and name + _line_suffix(citation)

    def cuts(self) -> Iterator[str]:
        """What the page leaves out."""
        if unlisted := sum(max(0, len(each.files) - MOST_FILES_PER_PACKAGE) for each in self._every):
            yield f"{counted(unlisted, 'file')} past the first {MOST_FILES_PER_PACKAGE:,} of a package"
        if unshown := len(self._files) - len(self._with_hunks):
            yield f"the lines of {counted(unshown, 'file')}, to keep the page small"
        if shortened := sum(bool(file.cut and not file.folded) for file in self._files):
            yield f"parts of {counted(shortened, 'very large or minified file')}, each marked"

    def _remarks(self, citations: Sequence[Citation]) -> list[Json]:
        return [
            {
                "anchor": _line_suffix(each),
                "level": phrases.level_label(each.finding),
                "rule": each.finding.rule,
                "text": visible(shorten(each.remark, 600)),
                "finding": self.finding_id(each.finding),
            }
            for each in citations[:_MOST_REMARKS]
        ]

    def _common(self, upgrade: UpgradeView, path: str) -> Json:
        citations = upgrade.citations.get(path, [])
        rules = dict.fromkeys((phrases.level_label(each.finding), each.finding.rule) for each in citations)
        name = self._file_ids[id(upgrade), path]
        return {
            "id": name,
            "path": visible(path),
            "remarks": self._remarks(citations),
            "tags": list(rules)[:3],
        }

    def _quoted_file(self, upgrade: UpgradeView, path: str) -> Json:
        texts = {each.place.line: each.place.text for each in upgrade.citations[path] if each.place.line}
        rows = [Row(" ", 0, line, context_text(text)) for line, text in sorted(texts.items())]
        return self._common(upgrade, path) | {
            "status": "cited",
            "section": "flagged",
            "kind": "python" if path.endswith(".py") else "text",
            "note": "These lines are as the finding quotes them.",
            "hunks": [{"heading": "", "rows": [row]} for row in rows],
        }

    def _file(self, upgrade: UpgradeView, file: FileReview) -> Json:
        name = self._file_ids[id(upgrade), file.path]
        fits = name in self._with_hunks
        hunks = _with_cited_lines(file, upgrade.citations.get(file.path, [])) if fits else []
        source = file.source if fits and name in self._with_source else None
        return self._common(upgrade, file.path) | {
            "status": file.status,
            "section": upgrade.section(file),
            "kind": file.member.kind,
            "added": file.added,
            "removed": file.removed,
            "cautions": file.cautions,
            "folded": file.folded and visible(file.folded),
            "renamed_from": visible(upgrades.renamed_from(file) or ""),
            "sides": [(label, *upgrades.member_facts(member)) for label, member in upgrades.sides(file)],
            "note": _note(file),
            "cut": file.cut if fits else "its lines, to keep this page small",
            "hunks": [{"heading": hunk.heading, "rows": hunk.rows} for hunk in hunks],
            "source": source and list(map(context_text, split_lines(source))),
        }

    def packages(self) -> list[Json]:
        packages: list[Json] = []
        for each in self._every:
            files = [self._quoted_file(each, path) for path in each.citations if each.quotes(path)]
            files += (self._file(each, file) for file in each.files[:MOST_FILES_PER_PACKAGE])
            files.sort(key=lambda file: (SECTIONS.index(file["section"]), file["path"]))
            both = f"{each.result.baseline and each.result.baseline.sha256} {each.result.sha256}"
            key = hashlib.sha256(both.encode()).hexdigest()
            packages.append({"id": self.package_id(each), "key": key, "files": files})
        return packages


def _line_suffix(citation: Citation) -> str:
    return f"-{'O' if citation.in_baseline else 'L'}{citation.place.line}" if citation.place.line else ""


def _note(file: FileReview) -> str | None:
    if file.status == "cited":
        return "Shown because a finding cites it."
    if file.same_bytes:
        return None if file.folded else "The bytes are the same."
    return "The file is empty." if file.compared and not file.member.size and not file.hunks else None
