"""Reads the RECORD that an installer left."""

import os

from msgspec import Struct

from wheelguard.installed.disk import read_bytes
from wheelguard.installed.layout import Layout
from wheelguard.model.findings import Evidence
from wheelguard.model.policy import Limits
from wheelguard.model.release import Fault
from wheelguard.wheel.record import STRONG_HASHES, encode_digest, parse_record, sloppy_spellings


class Row(Struct, frozen=True, gc=False):
    # None when the row has no hash that is worth checking.
    algorithm: str | None
    # The whole field, as in `sha256=...`.
    digest: str
    line: int

    def spell(self, digest: bytes) -> str:
        return f"{self.algorithm}={encode_digest(digest)}"

    def matches(self, digest: bytes) -> bool:
        """Installers copy a wheel's rows as they are, sloppy spellings included."""
        written = self.digest.partition("=")[2]
        return written == encode_digest(digest) or written in sloppy_spellings(digest)


def read_record(info: str, layout: Layout, limits: Limits) -> tuple[dict[str, Row], list[Fault]]:
    """Each row that names a file of the environment, by absolute path."""
    shown = f"{layout.show(info)}/RECORD"
    try:
        # With a row for each file's bytecode, it is up to twice as long as the wheel's.
        data = read_bytes(os.path.join(info, "RECORD"), 2 * limits.metadata_size)
    except OSError as error:
        return {}, [Fault("record", f"RECORD cannot be read: {error.strerror}.", Evidence(shown))]
    parsed, flaws = parse_record(data, shown)
    faults = [Fault("record", flaw.message, flaw.evidence) for flaw in flaws if flaw.kind == "unreadable"]
    rows: dict[str, Row] = {}
    site = os.path.dirname(info)
    never_installed = os.path.basename(info)[: -len("dist-info")] + "data/"
    for each in parsed:
        # uv keeps the wheel's row for a script that a generated command replaces.
        if each.path.endswith("/") or each.path.startswith(never_installed):
            continue
        path = _locate(each.path, site, layout)
        if path is None:
            evidence = Evidence(shown, each.line, None, each.path)
            faults.append(Fault("record", "A row names a path outside the environment.", evidence))
            continue
        algorithm = each.hash.partition("=")[0].lower()
        row = Row(algorithm if algorithm in STRONG_HASHES else None, each.hash, each.line)
        if row.algorithm:
            # uv adds its own row after the wheel's, for a file that it writes anew.
            rows[path] = row
        elif os.path.isfile(path):
            # virtualenv also lists folders, and bytecode that may never exist.
            rows.setdefault(path, row)
    if not parsed:
        faults.append(Fault("record", "RECORD lists no file.", Evidence(shown)))
    return rows, faults


def _locate(written: str, site: str, layout: Layout) -> str | None:
    if "\0" in written:
        return None
    if site == layout.root:
        # pip's --target lays the files out as for a prefix, and then moves them all into one folder.
        written = written.removeprefix("../../")
    written = written.replace("\\", "/") if layout.windows else written
    path = os.path.normpath(os.path.join(site, written))
    if layout.holds(path):
        return path
    # Some wheels start their rows with a slash, and installers keep it.
    path = os.path.normpath(os.path.join(site, written.lstrip("/")))
    return path if layout.holds(path) and os.path.lexists(path) else None
