"""Compressed files and archives: folded when only their packing differs, and otherwise shown inside."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from tests.review.pairs import program, review, rows
from wheelguard.compare.review.views.packed import COPY, SAME
from wheelguard.model.policy import Limits

TEXT = program("a").encode()


def gz(data=TEXT, when=1):
    return gzip.compress(data, mtime=when)


def zipped(files=None, when=1, comment=b"", **fields):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.comment = comment
        for name, data in files or [("a.txt", TEXT)]:
            entry = zipfile.ZipInfo(name, (2020, 1, when, 0, 0, 0))
            for field, value in fields.items():
                setattr(entry, field, value)
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def tarred(data=TEXT, when=1, link=None, **fields):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        entry = tarfile.TarInfo("a.txt")
        for field, value in {"size": len(data), "mtime": when, **fields}.items():
            setattr(entry, field, value)
        archive.addfile(entry, io.BytesIO(data))
        if link:
            entry = tarfile.TarInfo("b")
            entry.type, entry.linkname = tarfile.SYMTYPE, link
            archive.addfile(entry)
    return packed.getvalue()


def changed(old, new, **options):
    return review({"demo/a.gz": old}, {"demo/a.gz": new}, **options)["demo/a.gz"]


def with_field(flag, field):
    return gz()[:3] + bytes([flag]) + gz()[4:10] + field + gz()[10:]


@pytest.mark.parametrize(
    "pack",
    [
        lambda when: gz(when=when),
        lambda when: bz2.compress(TEXT, when),
        lambda when: lzma.compress(TEXT, preset=when),
        lambda when: zipped(when=when),
        lambda when: gz(tarred(when=when, uid=when)),
        lambda when: zipped([("inner.tgz", gz(tarred(when=when), when))]),
    ],
)
def test_only_times_or_the_compressor_differ(pack):
    assert changed(pack(1), pack(2)).folded == SAME


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (gz(), gz() + b"hidden"),
        (gz(), with_field(16, b"hidden\0")),
        (gz(), with_field(8, b"hidden\0")),
        (gz(), with_field(4, b"\6\0hidden")),
        (gz(), gz() + b"\x1f\x8b\x08\x10" + bytes(6) + b"hidden\0" + gz(b"")[10:]),
        (zipped(), zipped(comment=b"hidden")),
        (zipped(), zipped() + b"hidden"),
        (zipped(), zipped(extra=b"zz\6\0hidden")),
        (zipped(), zipped([("a.txt", TEXT), ("hidden", b"")])),
        (gz(tarred()), gz(tarred(link="hidden"))),
        (gz(tarred()), gz(tarred(pax_headers={"comment": "hidden"}))),
        (gz(tarred()), gz(tarred() + b"hidden")),
    ],
    ids=lambda _: "",
)
def test_what_is_beside_the_content_is_shown(old, new):
    file = changed(old, new)
    assert not file.folded
    assert any("hidden" in row.text for row in rows(file, "+"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (gz(), gz()[:10] + b"\0\0\0\xff\xff" * 100 + gz()[10:]),
        (gz(), bz2.compress(TEXT)),
        (zipped(), zipped(external_attr=0o100755 << 16)),
        (tarred(), tarred(mode=0o4755)),
    ],
    ids=["empty blocks", "another format", "zip mode", "tar mode"],
)
def test_the_same_content_in_a_suspect_wrapping_gets_a_caution(old, new):
    file = changed(old, new)
    assert not file.folded
    assert "could hide something" in file.cautions[0]


def test_the_inside_of_a_nested_archive_is_shown_by_line():
    def pack(text):
        return zipped([("same.txt", b"x"), ("inner.tgz", gz(tarred(text)))])

    file = changed(pack(TEXT), pack(TEXT.replace(b"= 20", "= \u202erun()".encode())))
    assert [hunk.heading for hunk in file.hunks] == ["a.gz!inner.tgz!a.txt"]
    assert [(row.new, row.text) for row in rows(file, "+")] == [(21, "a_20 = ⟨U+202E⟩run()")]
    assert (file.summary, file.cautions) == ("1 of 2 files inside differ", ("bidirectional characters",))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_second_file_of_one_name_is_not_lost():
    file = changed(zipped(), zipped([("a.txt", b"run()\n"), ("a.txt", TEXT)]))
    assert "run()" in [row.text for row in rows(file, "+")]


def test_a_binary_inside_is_shown_by_kind_size_and_digest():
    (row,) = rows(changed(gz(b"\0\1"), gz(b"\0\2\3")), "+")
    assert row.text.startswith("opaque, 3 bytes, sha256:")


@pytest.mark.parametrize(
    ("pack", "why"),
    [
        (lambda when: gz(when=when)[:-20], "damaged"),
        (lambda when: gz(bytes(1 << 20), when), "more than limits"),
    ],
)
def test_what_cannot_be_unpacked_is_never_folded(pack, why):
    limits = Limits(inflate_ratio_floor=1 << 16)
    file = changed(pack(1), pack(2), limits=limits)
    assert not file.folded
    assert why in file.summary


@pytest.mark.parametrize(
    ("packed", "folded"),
    [
        (gz(), COPY),
        (with_field(8, b"a.js\0"), COPY),
        (gz(TEXT + b"more"), None),
        (gz() + gz(b"more"), None),
        (gz() + b"more", None),
        (with_field(16, b"a comment\0"), None),
        (gz()[:10] + b"\0\0\0\xff\xff" * 200 + gz()[10:], None),
    ],
    ids=["plain", "named", "other", "two streams", "spare bytes", "comment", "empty blocks"],
)
def test_a_compressed_copy_of_a_changed_file_is_folded_only_if_it_holds_no_more(packed, folded):
    files = review({}, {"demo/a.js": TEXT, "demo/a.js.gz": packed})
    assert (files["demo/a.js.gz"].folded, files["demo/a.js"].folded) == (folded, None)


def test_a_compressed_copy_of_an_unchanged_file_is_shown():
    files = review({"demo/a.js": TEXT}, {"demo/a.js": TEXT, "demo/a.js.gz": gz()})
    assert files["demo/a.js.gz"].hunks
