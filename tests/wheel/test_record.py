import base64
import hashlib

import pytest

from tests.kit.run import check, findings, rules
from tests.kit.wheels import build_wheel, record_hash, save_wheel, wheel_entries
from tests.kit.zips import Entry, pack

NAME, SOURCE = "demo/core.py", b"value = 1\n"
HASH, DIGEST = record_hash(SOURCE), hashlib.sha256(SOURCE).digest()
ROW = f"{NAME},{HASH},10\n"


def with_row(folder, row):
    return check(build_wheel(folder, files={NAME: SOURCE}, record=lambda text: text.replace(ROW, row)))


@pytest.mark.parametrize(
    ("row", "kind"),
    [
        (f"{NAME},{record_hash(b'other')},10\n", "hash-mismatch"),
        (f"{NAME},{record_hash(b'other', 'sha512')},10\n", "hash-mismatch"),
        (f"{NAME},{HASH[:20]}!{HASH[20:]},10\n", "hash-mismatch"),
        # The last character's two spare bits, which a decoder would ignore.
        (f"{NAME},{HASH[:-1]}{chr(ord(HASH[-1]) + 1)},10\n", "hash-mismatch"),
        (f"{ROW}{NAME},{record_hash(b'other')},10\n", "hash-mismatch"),
        (f"{NAME},{HASH},11\n", "size-mismatch"),
        (f"{NAME},{HASH},1_0\n", "size-mismatch"),
        ("", "unlisted-file"),
        (f"{ROW}demo/gone.py,{HASH},10\n", "missing-file"),
        (f"{ROW}../../bin/python,,\n", "missing-file"),
        (f"{ROW}pip/,,\n", "missing-file"),
        (f"{ROW}/,,\n", "missing-file"),
        (f"{NAME},,\n", "weak-hash"),
        (f"{NAME},sha256=,10\n", "weak-hash"),
        *((f"{NAME},{record_hash(SOURCE, weak)},10\n", "weak-hash") for weak in ("md5", "sha1", "sha224")),
        (f"{ROW}two,columns\n", "unreadable"),
        (f"{ROW}{'a' * 140_000},,\n", "unreadable"),
        (f'{ROW}"a"b,,\n', "unreadable"),
    ],
    ids=lambda value: value[-30:],
)
def test_refused(tmp_path, row, kind):
    assert rules(with_row(tmp_path, row)) == {f"record-{kind}"}
    assert with_row(tmp_path, row).verdict == "fail"


@pytest.mark.parametrize(
    ("row", "kind"),
    [
        (f"{NAME},sha256={DIGEST.hex()},10\n", "hash-encoding"),
        (f"{NAME},{HASH}=,10\n", "hash-encoding"),
        (f"{NAME},sha256={base64.b64encode(DIGEST).decode()},10\n", "hash-encoding"),
        (f"{NAME},SHA{HASH[3:]},10\n", "hash-encoding"),
        (f"/{ROW}", "sloppy-row"),
        (ROW.replace("/", "\\"), "sloppy-row"),
        (f"{ROW}demo/,{record_hash(b'')},0\n", "sloppy-row"),
        (ROW * 2, "sloppy-row"),
        (f"{NAME},{HASH},\n", "sloppy-row"),
        (f"\ufeff{ROW}", "sloppy-row"),
    ],
)
def test_sloppy_rows_only_warn(tmp_path, row, kind):
    report = with_row(tmp_path, row)
    assert (report.verdict, rules(report)) == ("pass", {f"record-{kind}"})


@pytest.mark.parametrize(
    "row",
    [
        f'"{NAME}",{HASH},10\r\n',
        f"\n{ROW}\n",
        *(f"{NAME},{record_hash(SOURCE, strong)},10\n" for strong in ("sha384", "sha512", "blake2b")),
    ],
)
def test_accepted(tmp_path, row):
    report = with_row(tmp_path, row)
    assert findings(report) == []
    assert report.results[0].checks["record"].detail == "3 hashes recomputed"


def test_a_sloppy_row_is_still_checked(tmp_path):
    assert "record-hash-mismatch" in rules(with_row(tmp_path, f"/{NAME},sha256={'0' * 64},10\n"))


def test_evidence_gives_both_digests_and_the_row(tmp_path):
    (finding,) = findings(with_row(tmp_path, f"{NAME},{record_hash(b'other')},10\n"))
    evidence = finding.evidence
    assert (finding.subject, evidence.expected, evidence.observed) == (NAME, record_hash(b"other"), HASH)
    assert (evidence.places[0].path, evidence.places[0].line) == ("demo-1.0.dist-info/RECORD", 1)


def test_a_row_that_only_pip_would_split(tmp_path):
    assert "record-unreadable" in rules(with_row(tmp_path, f"{NAME},{HASH},10\u2028x,,\n"))


@pytest.mark.parametrize(
    ("record", "rule"), [(None, "record-missing"), (b"", "record-unreadable"), (b"\xff", "record-unreadable")]
)
def test_no_usable_record(tmp_path, record, rule):
    *entries, last = wheel_entries()
    report = check(save_wheel(tmp_path, pack(entries + [Entry(last.name, record)] * (record is not None))))
    assert rules(report, "error") == {rule}
    assert report.results[0].checks["record"].status == "failed"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("demo-1.0.dist-info/RECORD.jws", {"record-signature"}),
        ("demo-1.0.dist-info/RECORD.p7s", {"record-signature"}),
        ("demo/_vendor/six-1.0.dist-info/RECORD", {"record-unlisted-file"}),
        ("demo/RECORD.jws", {"record-unlisted-file"}),
    ],
)
def test_only_the_top_level_record_and_its_signatures_go_unhashed(tmp_path, name, expected):
    assert rules(check(save_wheel(tmp_path, pack([*wheel_entries(), Entry(name, b"{}")])))) == expected


def lacking(folder, version, *paths):
    files = {"demo/__init__.py": "", "space/own/__init__.py": ""}
    rows = "".join(f"{path},{HASH},10\n" for path in paths)
    return build_wheel(folder, version=version, files=files, record=lambda text: rows + text)


def test_a_habit_of_listing_sources_that_are_left_out_is_one_warning(tmp_path):
    old = lacking(tmp_path, "1", "demo/a.c")
    new = lacking(tmp_path, "2", "demo/a.c", "demo/fast/b.pyx", "space/own/README.md")
    report = check(new, baseline=old)
    (finding,) = findings(report)
    assert (finding.rule, finding.level, report.verdict) == ("record-missing-file", "warning", "pass")
    assert "3 files" in finding.message
    assert check(new).verdict == "fail"
    for baseline in (lacking(tmp_path, "0"), lacking(tmp_path, "0.1", "other/a.c")):
        assert len(findings(check(new, baseline=baseline), "record-missing-file", "error")) == 3


@pytest.mark.parametrize(
    "path",
    [
        *("demo/a.py", "demo/a.PY", "demo/a.py.", "demo/a.abi3.so", "demo/liba.so.1", "demo/plugins"),
        *("a.c", "other/a.c", "space/a.c", "demo/../other/a.c", "demo/..\\other\\a.c", "/demo/a.c"),
    ],
)
def test_that_habit_excuses_no_other_row(tmp_path, path):
    old, new = (lacking(tmp_path, version, "demo/a.c", path) for version in "12")
    assert [each.subject for each in findings(check(new, baseline=old), "record-", "error")] == [path]
