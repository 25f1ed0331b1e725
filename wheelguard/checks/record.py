"""The record check: RECORD, the wheel's own list of its files, against its members. pip and uv skip this."""

import binascii
import bisect
import csv
import functools
import io
import itertools
import posixpath
import re
from collections.abc import Callable

from msgspec import Struct

from wheelguard.checks.archive.content import Archive
from wheelguard.checks.archive.directory import Entry
from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.model.examination import Footprint
from wheelguard.model.findings import Check, Finding, Place
from wheelguard.model.release import ReleaseFacts
from wheelguard.model.rule import Rule, rules_in
from wheelguard.support.wording import counted
from wheelguard.wheel.footprint import footprint
from wheelguard.wheel.names import fold, tidy

_HARMLESS = "Nothing is needed. The publisher may like to know."

_rule = functools.partial(
    Rule,
    is_damage=True,
    quotes="digest",
    advice="Do not install it. If the publisher confirms a packaging slip, waive the rule for this "
    "wheel's sha256.",
)

HASH_MISMATCH = _rule(
    name="record-hash-mismatch",
    summary="A file's content differs from its hash in RECORD.",
    explanation="The file was changed after RECORD was written.",
)
SIZE_MISMATCH = _rule(
    name="record-size-mismatch",
    summary="A file's size differs from its size in RECORD.",
    explanation="The file or its row was changed after RECORD was written.",
)
UNLISTED_FILE = _rule(
    name="record-unlisted-file",
    summary="The wheel holds a file that RECORD does not list.",
    explanation="Installers install it all the same, and uninstalling may leave it behind.",
)
MISSING_FILE = _rule(
    name="record-missing-file",
    summary="RECORD lists a file that the wheel does not hold.",
    explanation="pip keeps the row, and deletes whatever is at that path when the package is uninstalled. "
    "Rows that lie in the wheel's own packages and name nothing importable are one warning, if the baseline "
    "has such rows too.",
)
WEAK_HASH = _rule(
    name="record-weak-hash",
    summary="A row has no hash, or one weaker than sha256.",
    explanation="Only RECORD itself and its two signature files may go unhashed.",
)
MISSING = _rule(
    name="record-missing",
    summary="The wheel has no RECORD.",
    explanation="Without it, no file can be checked.",
    advice="Do not install it. Ask the publisher for a rebuilt wheel.",
)
UNREADABLE = _rule(
    name="record-unreadable",
    summary="RECORD, or a row of it, is not three-column CSV in UTF-8.",
    explanation="Installers may read such a row in different ways. The other rows are still checked.",
)
HASH_ENCODING = _rule(
    name="record-hash-encoding",
    level="warning",
    summary="A row has the right digest in the wrong encoding.",
    explanation="Some build tools write hex or padded base64. The content was checked and matches.",
    advice=_HARMLESS,
)
SLOPPY_ROW = _rule(
    name="record-sloppy-row",
    level="warning",
    summary="A row is off the specification, but can mean only one thing.",
    explanation="It names a folder, repeats another row, lacks a size, or spells a member's path with a "
    "leading slash or with backslashes. Its file is checked as usual.",
    advice=_HARMLESS,
)
SIGNATURE = _rule(
    name="record-signature",
    level="warning",
    summary="The wheel holds RECORD.jws or RECORD.p7s.",
    explanation="These signatures are obsolete. Nothing verifies them, and RECORD need not hash them.",
    advice="Do not rely on it. Pin a publisher in the policy to check who built a wheel.",
)

STRONG_HASHES = frozenset(
    {"sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", "blake2b", "blake2s"}
)
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
# pip splits RECORD with str.splitlines(), which also breaks at these.
_OTHER_LINE_ENDS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_LOADABLE = re.compile(r"\.(?:py[cdow]?|so(?:\.\d+){0,4}|dll|dylib|zip|egg)$")
# Deeper than any real one, and keeps the work linear in the length of a path.
_DEEPEST_PACKAGE = 6


class RecordRow(Struct, frozen=True, gc=False):
    """A row's three fields, as written."""

    path: str
    hash: str
    size: str
    line: int


def encode_digest(digest: bytes) -> str:
    """URL-safe base64 with no padding. Compare this form: decoding would ignore junk and spare bits."""
    return binascii.b2a_base64(digest).translate(_URL_SAFE, b"=\n").decode("ascii")


def sloppy_spellings(digest: bytes) -> dict[str, str]:
    """The other ways in which real tools have written a digest, each with its description."""
    standard = binascii.b2a_base64(digest, newline=False).decode("ascii")
    return {
        standard: "standard base64",
        standard.rstrip("="): "standard base64",
        standard.replace("+", "-").replace("/", "_"): "padded base64",
        digest.hex(): "hex",
        digest.hex().upper(): "hex",
    }


def _decode(data: bytes, path: str, findings: list[Finding]) -> str:
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        findings.append(UNREADABLE.found("It is not valid UTF-8.", path, line=line))
        text = data.decode("utf-8", "surrogateescape")
    if text.startswith("\ufeff"):
        findings.append(SLOPPY_ROW.found("It starts with a byte-order mark.", path, line=1))
    if found := [at for mark in _OTHER_LINE_ENDS if (at := text.find(mark)) >= 0]:
        message = "It holds a character that only some installers read as the end of a row."
        findings.append(UNREADABLE.found(message, path, line=text.count("\n", 0, min(found)) + 1))
    return text.removeprefix("\ufeff")


def parse_record(data: bytes, path: str = "RECORD") -> tuple[list[RecordRow], list[Finding]]:
    """Every row that can be read, duplicates included, and a finding for each that cannot."""
    rows: list[RecordRow] = []
    findings: list[Finding] = []
    reader = csv.reader(io.StringIO(_decode(data, path, findings), newline=""), strict=True)
    while True:
        try:
            for fields in reader:
                if len(fields) == 3:
                    rows.append(RecordRow(fields[0], fields[1], fields[2], reader.line_num))
                elif text := ",".join(fields).strip():
                    message = f"A row has {len(fields)} columns, not three."
                    findings.append(
                        UNREADABLE.found(message, path, line=reader.line_num, observed=text[:200])
                    )
            return rows, findings
        except csv.Error as error:
            findings.append(UNREADABLE.found(f"A row is not valid CSV: {error}.", path, line=reader.line_num))


class _Comparison:
    """Holds RECORD's rows against the members, both ways. `rehash` gives a digest by another algorithm."""

    def __init__(self, entries: list[Entry], record_path: str, rehash: Callable[[Entry, str], bytes]) -> None:
        self.findings: list[Finding] = []
        self.hashes_checked = 0
        self._entries = entries
        self._record_path = record_path
        self._signatures = (f"{record_path}.jws", f"{record_path}.p7s")
        self._rehash = rehash
        self._other_digests: dict[tuple[int, str], bytes] = {}
        self._listed: dict[str, RecordRow] = {}
        # Of several entries with one name, each different content is checked, and no content twice.
        self._files: dict[str, list[Entry]] = {}
        for entry in {(entry.name, entry.digest): entry for entry in entries}.values():
            if not entry.name.endswith("/") and len(same_name := self._files.setdefault(entry.name, [])) < 2:
                same_name.append(entry)

    def run(self, rows: list[RecordRow]) -> None:
        for row in rows:
            name = row.path if row.path in self._files else self._resolve(row)
            if name is None:
                continue
            first = self._listed.setdefault(name, row)
            if first is not row and (first.hash, first.size) == (row.hash, row.size):
                self._add(SLOPPY_ROW, "RECORD lists it twice.", name, row)
                continue
            for entry in self._files[name]:
                if row.hash == f"sha256={encode_digest(entry.digest)}" and row.size == str(entry.size):
                    self.hashes_checked += 1
                else:
                    self._look_closer(entry, row)
        self._check_unlisted()

    def _add(self, rule: Rule, message: str, name: str, row: RecordRow, *values: str) -> None:
        """`values` are what was expected and what was observed, if the finding has them."""
        expected, observed = values or (None, None)
        place = Place(self._record_path, row.line, f"{row.path},{row.hash},{row.size}"[:1200])
        self.findings.append(rule.found(message, name, expected=expected, observed=observed, places=[place]))

    @functools.cached_property
    def _sorted_names(self) -> list[str]:
        return sorted(entry.name for entry in self._entries)

    @functools.cached_property
    def _by_tidy_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self._files:
            names.setdefault(tidy(name), []).append(name)
        return names

    def _is_folder(self, path: str) -> bool:
        at = bisect.bisect_left(self._sorted_names, f"{path}/")
        return at < len(self._sorted_names) and self._sorted_names[at].startswith(f"{path}/")

    def _resolve(self, row: RecordRow) -> str | None:
        """The one member that a misspelt row stands for."""
        path = tidy(row.path.replace("\\", "/"))
        names = [] if row.path.endswith("/") else self._by_tidy_name.get(path, [])
        if len(names) == 1:
            self._add(SLOPPY_ROW, "RECORD spells its path in another way.", names[0], row, names[0], row.path)
            return names[0]
        if path and self._is_folder(path):
            self._add(SLOPPY_ROW, "RECORD lists a folder.", row.path, row)
        else:
            self._add(MISSING_FILE, "RECORD lists it, but the wheel does not hold it.", row.path, row)
        return None

    def _look_closer(self, entry: Entry, row: RecordRow) -> None:
        if entry.name == self._record_path:
            if row.size.strip("0123456789"):
                self._check_size(entry, row)
            if row.hash:
                self._add(
                    SLOPPY_ROW, "RECORD gives a hash for itself, which cannot be right.", entry.name, row
                )
        elif entry.digest and (row.hash or entry.name not in self._signatures):
            self._check_hash(entry, row)
            self._check_size(entry, row)

    def _digest(self, entry: Entry, algorithm: str) -> bytes:
        key = (entry.offset, algorithm)
        if algorithm != "sha256" and key not in self._other_digests:
            self._other_digests[key] = self._rehash(entry, algorithm)
        return self._other_digests.get(key, entry.digest)

    def _check_hash(self, entry: Entry, row: RecordRow) -> None:
        written, _, value = row.hash.partition("=")
        algorithm = written.lower()
        if algorithm not in STRONG_HASHES or not value:
            message = "RECORD's hash for it is weak or unknown." if value else "RECORD gives no hash for it."
            self._add(WEAK_HASH, message, entry.name, row, "sha256 or stronger", row.hash[:200] or "no hash")
            return
        digest = self._digest(entry, algorithm)
        self.hashes_checked += 1
        right = f"{algorithm}={encode_digest(digest)}"
        if row.hash == right:
            return
        form = "upper case" if value == encode_digest(digest) else sloppy_spellings(digest).get(value)
        if form:
            message = f"RECORD has the right digest, but in {form}."
            self._add(HASH_ENCODING, message, entry.name, row, right, row.hash)
        else:
            message = "Its content differs from the hash in RECORD."
            self._add(HASH_MISMATCH, message, entry.name, row, row.hash[:200], right)

    def _check_size(self, entry: Entry, row: RecordRow) -> None:
        if not row.size:
            if row.hash:
                self._add(SLOPPY_ROW, "RECORD gives no size for it.", entry.name, row)
        elif row.size != str(entry.size):
            message = "Its size differs from the size in RECORD."
            self._add(SIZE_MISMATCH, message, entry.name, row, row.size[:200], str(entry.size))

    def _check_unlisted(self) -> None:
        for name in self._signatures:
            if name in self._files:
                self.findings.append(SIGNATURE.found("It is a signature that no installer checks.", name))
        for name in self._files:
            if name in self._listed or name in self._signatures:
                continue
            if name == self._record_path:
                self.findings.append(SLOPPY_ROW.found("RECORD does not list itself.", name))
            else:
                observed = f"sha256={encode_digest(self._files[name][0].digest)}"
                message = "The wheel holds it, but RECORD does not list it."
                self.findings.append(UNLISTED_FILE.found(message, name, expected="a row", observed=observed))


def check_record(archive: Archive, path: str, data: bytes) -> tuple[int, list[Finding]]:
    """How many hashes of the RECORD at `path` were recomputed, and what is wrong with it."""
    rows, findings = parse_record(data, path)
    if not rows:
        return 0, findings or [UNREADABLE.found("It is empty or damaged.", path)]
    comparison = _Comparison(archive.entries, path, archive.rehash)
    comparison.run(rows)
    return comparison.hashes_checked, findings + comparison.findings


def _idle_rows(facts: ReleaseFacts, brought: Footprint) -> set[Finding]:
    """The missing files whose rows can delete no code, and nothing outside the wheel's own packages."""
    # A namespace is left out, because other projects share it.
    packages = {path.removesuffix("__init__.py") for path in brought.roots.values()}

    def is_idle(path: str) -> bool:
        folders = itertools.accumulate(f"{part}/" for part in path.split("/")[:_DEEPEST_PACKAGE])
        is_plain = fold(path) == tidy(path).lower() and "\\" not in path and ":" not in path
        is_data = bool(posixpath.splitext(path)[1]) and not _LOADABLE.search(fold(path))
        return is_plain and is_data and not packages.isdisjoint(folders)

    return {each for each in facts.findings if each.rule == MISSING_FILE.name and is_idle(each.subject)}


def habitual_rows(case: Case) -> set[Finding]:
    """Both releases' findings about harmless rows for missing files, if each has some: a build's habit."""
    if not (case.baseline and any(each.rule == MISSING_FILE.name for each in case.baseline.facts.findings)):
        return set()
    new = _idle_rows(case.release.facts, case.footprint)
    old = _idle_rows(case.baseline.facts, footprint(case.baseline.facts))
    return new | old if new and old else set()


def _findings(case: Case) -> list[Finding]:
    findings, habitual = case.release.facts.findings_of("record"), habitual_rows(case)
    if not habitual:
        return findings
    rows = [each.evidence.places[0] for each in findings if each in habitual]
    message = (
        f"It lists {counted(len(rows), 'file')} that the wheel does not hold, as the baseline's does. "
        "None can be imported, and all lie in the wheel's own packages."
    )
    summary = MISSING_FILE.found(message, rows[0].path, places=rows[:5], level="warning", advice=_HARMLESS)
    return [*(each for each in findings if each not in habitual), summary]


def run(case: Case) -> Outcome[None]:
    if case.release.facts.build:
        return Outcome(Check("skipped", "an sdist has no RECORD"))
    facts, findings = case.release.facts, _findings(case)
    if unread := sum(not member.sha256 for member in facts.members):
        return Outcome(Check("failed", f"{counted(unread, 'file')} could not be read"), findings)
    if findings and not facts.hashes_checked:
        return Outcome(Check("failed", "RECORD holds no usable hash"), findings)
    return Outcome(Check("ran", f"{counted(facts.hashes_checked, 'hash', 'hashes')} recomputed"), findings)


FAMILY = Family("record", rules_in(globals()), run)
