"""The audit's JSON Lines file: appended to as results arrive, and read back to resume."""

import contextlib
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wheelguard.errors import IncompleteError, UsageError
from wheelguard.model.advisories import AdvisoryCopy
from wheelguard.model.findings import Verdict
from wheelguard.model.report import AuditHeader, AuditResult, AuditSummary
from wheelguard.support.atomic import replacing
from wheelguard.support.credentials import redact
from wheelguard.support.inert_json import inert_json
from wheelguard.version import __version__

_PROBLEMS_KEPT = 100
_LONGEST_HEADER = 16 << 20
_HEADER_START = b'{"type":"audit"'
_TABLE = "CREATE TABLE wheels (source PRIMARY KEY, stamp, verdict, errors, position, seen) WITHOUT ROWID"
_read_line = msgspec.json.Decoder(AuditResult | AuditSummary).decode


def _floor_of(header: AuditHeader) -> str | None:
    return header.policy.base.sha256 if header.policy.base else None


class LedgerEntry(Struct, frozen=True):
    """A result as a worker hands it over: its line, and the little that the client must know of it."""

    source: str
    stamp: str
    verdict: Verdict
    errors: tuple[str, ...]
    line: bytes

    @classmethod
    def of(cls, result: AuditResult, line: bytes | None = None) -> "LedgerEntry":
        errors = tuple(sorted({finding.rule for finding in result.findings if finding.blocks}))
        return cls(result.source, result.stamp, result.verdict, errors, line or _encode(result))


def _encode(value: Struct) -> bytes:
    return inert_json(value, indent=-1).encode()


class Ledger:
    """Its index of the file lives in a temporary database, so memory does not follow the mirror's size."""

    def __init__(self, path: str, file: BinaryIO, index: sqlite3.Connection, header: AuditHeader) -> None:
        self._path, self._file, self._index, self._header = path, file, index, header
        self._lines = 0
        self._resumed = 0
        self._problems: list[str] = []
        self._problem_count = 0
        index.execute(_TABLE)

    def start(self, resume: bool | None) -> None:
        """By default an interrupted audit goes on, and a finished one starts afresh."""
        earlier = self._earlier_header()
        if earlier and resume is not False:
            finished = self._load()
            if resume or not finished:
                self._require_same(earlier)
                # The file goes on naming the version that began it, for as long as it may hold its results.
                self._header = replace(self._header, tool=earlier.tool)
                self._file.truncate()
                return
        self._index.execute("DELETE FROM wheels")
        self._lines = 0
        self._file.seek(0)
        self._file.truncate()
        self._file.write(_encode(self._header))
        self.flush()

    def _earlier_header(self) -> AuditHeader | None:
        self._file.seek(0)
        line = self._file.readline(_LONGEST_HEADER)
        # Empty, or cut off while the header was being written.
        if not line.endswith(b"\n") and line[: len(_HEADER_START)] == _HEADER_START[: len(line)]:
            return None
        try:
            return msgspec.json.decode(line, type=AuditHeader)
        except ValueError:
            raise UsageError(
                f"{self._path} exists and is not an audit in this version's format, so it is left as it is.",
                "Choose another --out.",
            ) from None

    def _require_same(self, earlier: AuditHeader) -> None:
        changes = {
            "base policy": _floor_of(earlier) != _floor_of(self._header),
            "policy": earlier.policy.sha256 != self._header.policy.sha256,
            "set of sources": earlier.sources != self._header.sources,
            "trust root, approvals file, copy of the advisories or --all-code": (
                earlier.settings != self._header.settings
            ),
        }
        if changed := [name for name, differs in changes.items() if differs]:
            raise UsageError(
                f"{self._path} holds an audit with another {changed[0]}, so it cannot be resumed.",
                "Add --restart to discard it, or choose another --out.",
            )

    def _load(self) -> bool:
        """Indexes the results, and stops after the last whole one. Says whether the audit had finished."""
        finished = False
        end = position = self._file.tell()
        for line in self._file:
            try:
                value = _read_line(line) if line.endswith(b"\n") else None
            except (ValueError, RecursionError):
                value = None
            finished = isinstance(value, AuditSummary) or (finished and not line.strip())
            self._lines += not finished
            if isinstance(value, AuditResult):
                self._note(LedgerEntry.of(value, line), position, seen=False)
                end = position + len(line)
            position += len(line)
        self._file.seek(end)
        return finished

    def _note(self, entry: LedgerEntry, position: int, *, seen: bool) -> None:
        row = (entry.source, entry.stamp, entry.verdict, " ".join(entry.errors), position, seen)
        self._index.execute("REPLACE INTO wheels VALUES (?, ?, ?, ?, ?, ?)", row)

    def wants(self, source: str, stamp: str) -> bool:
        """Whether the wheel is still to be checked: it is new, has changed or was left incomplete."""
        query = "SELECT stamp, verdict, seen FROM wheels WHERE source = ?"
        known, verdict, seen = self._index.execute(query, (source,)).fetchone() or (None, None, False)
        if seen:
            return False
        if known == stamp and verdict != "incomplete":
            self._index.execute("UPDATE wheels SET seen = 1 WHERE source = ?", (source,))
            self._resumed += 1
            return False
        self._note(LedgerEntry(source, stamp, "incomplete", (), b""), -1, seen=True)
        return True

    def add(self, entry: LedgerEntry) -> None:
        self._note(entry, self._file.tell(), seen=True)
        self._file.write(entry.line)
        self._lines += 1

    def flush(self) -> None:
        self._file.flush()

    def problem(self, text: str) -> None:
        """Part of the mirror could not be listed, so the audit cannot pass."""
        self._problem_count += 1
        if len(self._problems) < _PROBLEMS_KEPT:
            self._problems.append(redact(text))

    def finish(self, warnings: tuple[str, ...], advisories: AdvisoryCopy | None) -> AuditSummary:
        """Leaves one line for each wheel, then the summary."""
        # A wheel that was not seen again has left the mirror, unless its folder could not be read.
        if not self._problems and self._index.execute("SELECT 1 FROM wheels WHERE seen").fetchone():
            self._index.execute("DELETE FROM wheels WHERE NOT seen")
        elif not self._problems:
            self.problem("No wheels found. Name a folder that holds .whl files, or an index that lists some.")
        if self._resumed and (began := self._header.tool.version) != __version__:
            older = f"wheelguard {began} began this audit, and its results were kept."
            warnings = (*warnings, f"{older} Add --restart to judge them by today's rules.")
        summary = replace(self._summarise(warnings), advisories=advisories or msgspec.UNSET)
        if self._lines == sum(summary.wheels.values()):
            self._file.write(_encode(summary))
            self._file.flush()
            os.fsync(self._file.fileno())
            return summary
        with replacing(self._path) as compact:
            compact.write(_encode(self._header))
            for (position,) in self._index.execute(
                "SELECT position FROM wheels WHERE position > 0 ORDER BY 1"
            ):
                self._file.seek(position)
                compact.write(self._file.readline())
            compact.write(_encode(summary))
        return summary

    def _summarise(self, warnings: tuple[str, ...]) -> AuditSummary:
        wheels: dict[Verdict, int] = {"pass": 0, "fail": 0, "incomplete": 0}
        errors: Counter[str] = Counter()
        for verdict, rules in self._index.execute("SELECT verdict, errors FROM wheels"):
            wheels[verdict] += 1
            errors.update(rules.split())
        unfinished = wheels["incomplete"] or self._problems
        # A failure on a volume that is gone stays on record, but this run has not confirmed it.
        failed = self._index.execute("SELECT 1 FROM wheels WHERE seen AND verdict = 'fail'").fetchone()
        return AuditSummary(
            verdict="fail" if failed else "incomplete" if unfinished else "pass",
            wheels=wheels,
            resumed=self._resumed,
            errors=dict(sorted(errors.items(), key=lambda item: (-item[1], item[0]))),
            problems=tuple(self._problems),
            problem_count=self._problem_count,
            warnings=warnings,
        )


def _open_alone(path: str) -> BinaryIO:
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(
            f"{path} is not a regular file, so an audit could not resume.", "Choose another --out."
        )
    try:
        file = open(os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666), "r+b")  # noqa: SIM115
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.", "Choose another --out.") from None
    # Windows and some network file systems have no such locks. Worker processes do not inherit one.
    with contextlib.suppress(ImportError, OSError):
        import fcntl

        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            file.close()
            raise UsageError(f"Another audit is writing {path}.", "Wait for it to end.") from None
    return file


@contextlib.contextmanager
def open_ledger(path: str, header: AuditHeader, resume: bool | None) -> Iterator[Ledger]:
    try:
        # With no name, SQLite keeps a small cache in memory and the rest in a file that nothing outlives.
        with _open_alone(path) as file, contextlib.closing(sqlite3.connect("")) as index:
            ledger = Ledger(path, file, index, header)
            ledger.start(resume)
            yield ledger
    except (OSError, sqlite3.OperationalError) as error:
        raise IncompleteError(
            f"Cannot go on writing {path}: {getattr(error, 'strerror', None) or error}.",
            "Free some space there and in the temporary folder. The same command then resumes the audit.",
        ) from None
