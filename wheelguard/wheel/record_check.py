"""Holds RECORD's rows against the members, both ways."""

import bisect
import functools
from collections.abc import Callable

from wheelguard.model.findings import Evidence, Place
from wheelguard.model.release import Fault
from wheelguard.wheel.directory import Entry
from wheelguard.wheel.faults import fault
from wheelguard.wheel.paths import tidy
from wheelguard.wheel.record import STRONG_HASHES, Row, encode_digest, sloppy_spellings


class RecordCheck:
    """`rehash` gives an entry's digest under another algorithm than sha256."""

    def __init__(self, entries: list[Entry], record_path: str, rehash: Callable[[Entry, str], bytes]) -> None:
        self.faults: list[Fault] = []
        self.hashes_checked = 0
        self._entries = entries
        self._record_path = record_path
        self._signatures = (f"{record_path}.jws", f"{record_path}.p7s")
        self._rehash = rehash
        self._other_digests: dict[tuple[int, str], bytes] = {}
        self._listed: dict[str, Row] = {}
        # Of several entries with one name, each different content is checked, and no content twice.
        self._files: dict[str, list[Entry]] = {}
        for entry in {(entry.name, entry.digest): entry for entry in entries}.values():
            if not entry.name.endswith("/") and len(same_name := self._files.setdefault(entry.name, [])) < 2:
                same_name.append(entry)

    def run(self, rows: list[Row]) -> None:
        for row in rows:
            name = row.path if row.path in self._files else self._resolve(row)
            if name is None:
                continue
            first = self._listed.setdefault(name, row)
            if first is not row and (first.hash, first.size) == (row.hash, row.size):
                self._add("sloppy-row", "RECORD lists it twice.", name, row)
                continue
            for entry in self._files[name]:
                if row.hash == f"sha256={encode_digest(entry.digest)}" and row.size == str(entry.size):
                    self.hashes_checked += 1
                else:
                    self._look_closer(entry, row)
        self._check_unlisted()

    def _add(
        self, kind: str, message: str, name: str, row: Row, values: tuple[str, str] | None = None
    ) -> None:
        expected, observed = values or (None, None)
        place = Place(self._record_path, row.line, f"{row.path},{row.hash},{row.size}"[:1200])
        self.faults.append(Fault(kind, message, Evidence(name, None, expected, observed, (place,))))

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

    def _resolve(self, row: Row) -> str | None:
        """The one member that a misspelt row stands for."""
        path = tidy(row.path.replace("\\", "/"))
        names = [] if row.path.endswith("/") else self._by_tidy_name.get(path, [])
        if len(names) == 1:
            self._add(
                "sloppy-row", "RECORD spells its path in another way.", names[0], row, (names[0], row.path)
            )
            return names[0]
        if path and self._is_folder(path):
            self._add("sloppy-row", "RECORD lists a folder.", row.path, row)
        else:
            self._add("missing-file", "RECORD lists it, but the wheel does not hold it.", row.path, row)
        return None

    def _look_closer(self, entry: Entry, row: Row) -> None:
        if entry.name == self._record_path:
            if row.size.strip("0123456789"):
                self._check_size(entry, row)
            if row.hash:
                self._add(
                    "sloppy-row", "RECORD gives a hash for itself, which cannot be right.", entry.name, row
                )
        elif entry.digest and (row.hash or entry.name not in self._signatures):
            self._check_hash(entry, row)
            self._check_size(entry, row)

    def _digest(self, entry: Entry, algorithm: str) -> bytes:
        key = (entry.offset, algorithm)
        if algorithm != "sha256" and key not in self._other_digests:
            self._other_digests[key] = self._rehash(entry, algorithm)
        return self._other_digests.get(key, entry.digest)

    def _check_hash(self, entry: Entry, row: Row) -> None:
        written, _, value = row.hash.partition("=")
        algorithm = written.lower()
        if algorithm not in STRONG_HASHES or not value:
            message = "RECORD's hash for it is weak or unknown." if value else "RECORD gives no hash for it."
            self._add(
                "weak-hash", message, entry.name, row, ("sha256 or stronger", row.hash[:200] or "no hash")
            )
            return
        digest = self._digest(entry, algorithm)
        self.hashes_checked += 1
        right = f"{algorithm}={encode_digest(digest)}"
        if row.hash == right:
            return
        form = "upper case" if value == encode_digest(digest) else sloppy_spellings(digest).get(value)
        if form:
            message = f"RECORD has the right digest, but in {form}."
            self._add("hash-encoding", message, entry.name, row, (right, row.hash))
        else:
            message = "Its content differs from the hash in RECORD."
            self._add("hash-mismatch", message, entry.name, row, (row.hash[:200], right))

    def _check_size(self, entry: Entry, row: Row) -> None:
        if not row.size:
            if row.hash:
                self._add("sloppy-row", "RECORD gives no size for it.", entry.name, row)
        elif row.size != str(entry.size):
            message = "Its size differs from the size in RECORD."
            self._add("size-mismatch", message, entry.name, row, (row.size[:200], str(entry.size)))

    def _check_unlisted(self) -> None:
        for name in self._signatures:
            if name in self._files:
                self.faults.append(fault("signature", "It is a signature that no installer checks.", name))
        for name in self._files:
            if name in self._listed or name in self._signatures:
                continue
            if name == self._record_path:
                self.faults.append(fault("sloppy-row", "RECORD does not list itself.", name))
            else:
                observed = f"sha256={encode_digest(self._files[name][0].digest)}"
                message = "The wheel holds it, but RECORD does not list it."
                self.faults.append(fault("unlisted-file", message, name, expected="a row", observed=observed))
