"""A RECORD that we accept has the same rows for us, for pip and for installer."""

import csv
import io

from installer.records import InvalidRecordEntry, parse_record_file

from tests.fuzz.targets import any_error
from tests.kit.wheels import record_text
from wheelguard.checks.record import parse_record

_TEXT = record_text([("a.py", b"x"), ('b,"c".py', b""), ("é.txt", b"y")], "demo-1.0.dist-info")
SEEDS = [_TEXT.encode(), _TEXT.replace("\n", "\r\n").encode(), b"a,,\n\nb,sha256=,0"]
WORDS = [b'"', b'""', b",", b",,", b"\r", b"\r\n", b"\n", b"\0", b"\x0c", b"\xc2\x85", b"\xef\xbb\xbf", b"\\"]


def _is_blank(row):
    return len(row) < 2 and not "".join(row).strip()


def check(data):
    rows, findings = parse_record(data)
    assert all(1 <= row.line <= len(data) for row in rows)
    if any_error(findings):
        return False
    ours = [[row.path, row.hash, row.size] for row in rows]
    written = io.StringIO()
    csv.writer(written, quoting=csv.QUOTE_ALL).writerows([["first", "", ""], *ours])
    assert [
        [row.path, row.hash, row.size] for row in parse_record(written.getvalue().encode())[0][1:]
    ] == ours
    # A line end inside quotes is lost on pip. No member, hash or size may hold one, so that row fails later.
    if any("\n" in field or "\r" in field for row in ours for field in row):
        return False
    lines = data.decode("utf-8-sig").splitlines()
    assert [row for row in csv.reader(lines) if not _is_blank(row)] == ours
    try:
        theirs = list(parse_record_file(lines))
    except InvalidRecordEntry:
        return True
    assert [row[1:] for row in theirs] == [(row.hash, row.size) for row in rows]
    return True
