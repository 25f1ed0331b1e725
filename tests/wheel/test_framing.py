"""Each way in which a ZIP's framing is refused, and each oddity that is accepted."""

import io
import struct
import zipfile
import zlib
from dataclasses import replace

import pytest

from tests.kit.run import check, findings, rules
from tests.kit.wheels import save_wheel, wheel_entries
from tests.kit.zips import Entry, deflate, extra_field, pack

SOURCE = b"value = 1\n" * 40
NAME = "demo/core.py"


def entries(**changes):
    first, *others = wheel_entries(files={NAME: SOURCE})
    return [replace(first, **changes), *others]


def unicode_path(name):
    return extra_field(0x7075, struct.pack("<BI", 1, zlib.crc32(NAME.encode())) + name)


HIDDEN = Entry("demo/hidden.py", b"pass\n", central={"listed": False})
HONEST = pack(entries())

REFUSED = {
    "local name": (pack(entries(local={"name": b"demo/evil.py"})), "header-mismatch"),
    "local size": (pack(entries(local={"size": 3})), "header-mismatch"),
    "local packed size": (pack(entries(local={"packed": 3})), "header-mismatch"),
    "local crc": (pack(entries(local={"crc": 1})), "header-mismatch"),
    "local method": (pack(entries(local={"method": 0})), "header-mismatch"),
    "local encryption": (pack(entries(local={"flags": 1})), "header-mismatch"),
    "local zip64 size": (pack(entries(zip64=("local",), local={"size": 3})), "header-mismatch"),
    "descriptor crc": (pack(entries(descriptor="signed", trailer={"crc": 1})), "header-mismatch"),
    "descriptor size": (pack(entries(descriptor="bare", trailer={"size": 1})), "header-mismatch"),
    "descriptor absent": (pack(entries(flags=8)), "header-mismatch"),
    "size beside a descriptor": (pack(entries(descriptor="signed", local={"size": 3})), "header-mismatch"),
    "two zip64 fields": (pack(entries(zip64=("central",), extra=extra_field(1, b""))), "header-mismatch"),
    "needless zip64 that differs": (pack(entries(extra=extra_field(1, bytes(16)))), "header-mismatch"),
    "count too low": (pack(entries(), end={"count": 2}), "header-mismatch"),
    "end records differ": (pack(entries(), zip64_end=True, end={"count": 2}), "header-mismatch"),
    "junk in front": (b"#!/bin/sh\n" + HONEST, "stray-bytes"),
    "junk in front, offsets adjusted": (pack(entries(before=b"junk")), "stray-bytes"),
    "junk behind": (HONEST + b"junk", "stray-bytes"),
    "junk before the directory": (pack(entries(), before_directory=b"junk"), "stray-bytes"),
    "junk after the directory": (HONEST[:-22] + b"junk" + HONEST[-22:], "stray-bytes"),
    "junk after a descriptor": (
        pack([*entries(descriptor="signed")[:1], HIDDEN, *entries()[1:]]),
        "stray-bytes",
    ),
    "member that only a stream finds": (pack([*entries()[:1], HIDDEN, *entries()[1:]]), "stray-bytes"),
    "junk inside a member": (pack(entries(payload=deflate(SOURCE) + b"junk")), "stray-bytes"),
    "second archive in front": (pack([Entry("x.py", b"pass")]) + HONEST, "stray-bytes"),
    "binary comment": (pack(entries(), comment=b"\0\1"), "stray-bytes"),
    "long comment": (pack(entries(), comment=b"a" * 5000), "stray-bytes"),
    "binary member comment": (pack(entries(comment=b"PK\3\4")), "stray-bytes"),
    "folder with data": (pack([Entry("demo/", b"data", 0o040755), *entries()]), "stray-bytes"),
    "shared offset": (pack([*entries(), Entry("demo/b.py", SOURCE, central={"offset": 0})]), "overlap"),
    "data into the next member": (pack(entries(both={"packed": 90})), "overlap"),
    "offset past the end": (pack(entries(central={"offset": 1 << 30})), "overlap"),
    "second name": (pack(entries(central={"extra": unicode_path(b"evil.pth")})), "ambiguous-name"),
    "second local name": (pack(entries(local={"extra": unicode_path(b"evil.pth")})), "ambiguous-name"),
    "unmarked utf-8": (pack(entries(name="demo/é.py".encode())), "ambiguous-name"),
    "invalid utf-8": (pack(entries(name=b"demo/\xff.py", flags=0x800)), "ambiguous-name"),
    "wrong crc": (pack(entries(both={"crc": 1})), "crc-mismatch"),
    "longer than declared": (pack(entries(both={"size": 10})), "size-mismatch"),
    "far longer than declared": (pack(entries(payload=deflate(bytes(1 << 22)))), "size-mismatch"),
    "shorter than declared": (pack(entries(both={"size": 1000})), "size-mismatch"),
    "stored with two sizes": (pack(entries(method=0, both={"size": 10})), "size-mismatch"),
    "encrypted": (pack(entries(flags=1)), "unsupported"),
    "bzip2": (pack(entries(method=12)), "unsupported"),
    "lzma": (pack(entries(method=14)), "unsupported"),
    "future version": (pack(entries(both={"version": 99})), "unsupported"),
    "future local version": (pack(entries(local={"version": 99})), "unsupported"),
    "several disks": (pack(entries(), end={"disk": 1}), "unsupported"),
    "symbolic link": (pack(entries(mode=0o120777)), "unsafe-mode"),
    "device": (pack(entries(mode=0o020644)), "unsafe-mode"),
    "folder by mode only": (pack(entries(mode=0o040755)), "unsafe-mode"),
    "setuid": (pack(entries(mode=0o104755)), "unsafe-mode"),
    "setgid": (pack(entries(mode=0o102755)), "unsafe-mode"),
    "damaged stream": (pack(entries(payload=b"\xff" * 20)), "corrupt"),
    "stream cut short": (pack(entries(payload=deflate(SOURCE)[:-2])), "corrupt"),
    "extra field cut short": (pack(entries(extra=b"\x55\x54\x09\x00ab")), "corrupt"),
    "no local header": (b"XX" + HONEST[2:], "corrupt"),
    "comment cut short": (pack(entries(), comment=b"hello")[:-2], "corrupt"),
    "start missing": (HONEST[10:], "corrupt"),
    "duplicate with other bytes": (pack([Entry(NAME, b"evil"), *entries()]), "duplicate"),
    "duplicate with another mode": (pack([Entry(NAME, SOURCE, 0o100755), *entries()]), "duplicate"),
}

SIZES = struct.pack("<QQ", len(SOURCE), len(deflate(SOURCE)))
ACCEPTED = {
    "plain": HONEST,
    "stored": pack(entries(method=0)),
    "signed descriptor": pack(entries(descriptor="signed")),
    "bare descriptor": pack(entries(descriptor="bare")),
    "stored with a descriptor": pack(entries(method=0, descriptor="signed")),
    "zip64 descriptor": pack(entries(descriptor="signed", zip64=("local",))),
    "zip64 in the local header only": pack(entries(zip64=("local",))),
    "zip64 everywhere": pack(entries(zip64=("local", "central")), zip64_end=True),
    "needless zip64 that agrees": pack(entries(extra=extra_field(1, SIZES))),
    "short comment": pack(entries(), comment=b"zip-rs"),
    "same name twice over": pack(entries(extra=unicode_path(NAME.encode()))),
    "timestamp field": pack(entries(extra=extra_field(0x5455, b"\1\0\0\0\0"))),
    "empty folders": pack([Entry("demo/", mode=0o042755), Entry("demo/x/", method=0), *entries()]),
    **{f"mode {mode:o}": pack(entries(mode=mode)) for mode in (0o100777, 0o100666, 0o100230, 0o644, 0)},
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused(tmp_path, case):
    data, kind = REFUSED[case]
    report = check(save_wheel(tmp_path, data))
    assert f"archive-{kind}" in rules(report, "error")
    assert report.exit_code == 1


@pytest.mark.parametrize("case", ACCEPTED)
def test_accepted(tmp_path, case):
    report = check(save_wheel(tmp_path, ACCEPTED[case]))
    assert (report.verdict, findings(report)) == ("pass", [])
    assert zipfile.ZipFile(io.BytesIO(ACCEPTED[case])).read(NAME) == SOURCE


def test_identical_duplicates_only_warn(tmp_path):
    report = check(save_wheel(tmp_path, pack([Entry(NAME, SOURCE), *entries()])))
    assert (report.verdict, rules(report)) == ("pass", {"archive-duplicate-identical"})


def test_every_fault_is_reported_not_only_the_first(tmp_path):
    extra = [Entry("../up.py"), Entry("demo/link", mode=0o120777), Entry("demo/z.py", b"z", method=12)]
    report = check(save_wheel(tmp_path, pack([*entries(data=b"changed"), *extra]) + b"junk"))
    assert rules(report, "error") == {
        "archive-stray-bytes",
        "archive-unsafe-path",
        "archive-unsafe-mode",
        "archive-unsupported",
        "record-hash-mismatch",
        "record-size-mismatch",
        "record-unlisted-file",
    }


def test_a_member_that_cannot_be_read_never_passes_even_with_the_rule_off(tmp_path):
    report = check(save_wheel(tmp_path, REFUSED["bzip2"][0]), policy='rules.archive-unsupported = "off"')
    assert (report.verdict, report.results[0].unfinished) == ("incomplete", ("record",))


@pytest.mark.parametrize("junk", [b"", b"junk"])
def test_large_members_are_judged_alike_on_one_thread_and_on_several(tmp_path, junk):
    content = b"".join(b"%d," % (number * number) for number in range(900_000))
    first, *others = wheel_entries(files={"demo/table.csv": content})
    wheel = save_wheel(tmp_path, pack([replace(first, payload=deflate(content, 1) + junk), *others]))
    alone, threaded = check(wheel, jobs=1), check(wheel, jobs=4)
    assert alone.results == threaded.results
    assert rules(threaded) == ({"archive-stray-bytes"} if junk else set())
