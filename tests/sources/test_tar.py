"""An sdist is refused wherever pip, uv and tarfile could find different files in it."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.kit.run import check, findings, rules
from tests.kit.sdists import END, member, project_members, save_sdist
from wheelguard.checks.opening_source import open_source
from wheelguard.model.policy import Limits
from wheelguard.wheel.names import split_filename

PROJECT = project_members()
HIDDEN = member("demo-1.0/setup.py", "import os\n")


def link(name, target, kind=tarfile.SYMTYPE):
    return member(f"demo-1.0/{name}", type=kind, link=target)


def contents(path):
    with open_source(str(path), Limits(), path.name, split_filename(path.name)) as source:
        assert not source.facts.findings
        return {each.install_path: source.read(each, 1 << 20) for each in source.facts.members}


def overlong(kind, stated, rest):
    return member("x", stated + rest, size=len(stated), type=kind, format=tarfile.USTAR_FORMAT)


AMBIGUOUS = {
    "a record in the padding": (
        "header-mismatch",
        overlong(b"x", "6 a=b\n", "9 path=c\n") + member("demo-1.0/a"),
    ),
    "a name in the padding": ("header-mismatch", overlong(b"L", "demo-1.0/a", ".py") + member("demo-1.0/a")),
    "many global headers": ("unsupported", tarfile.TarInfo.create_pax_global_header({"a": "b"}) * 65),
    "link by way of nothing": ("ambiguous-name", link("a", "none/../setup.py")),
    "link by way of a file": ("ambiguous-name", link("a", "setup.py/")),
    "link in another case": ("ambiguous-name", link("a", "DEMO")),
    "settings in another case": ("ambiguous-name", member("demo-1.0/PyProject.toml")),
    "PAX size below ustar": ("header-mismatch", member("demo-1.0/a", HIDDEN, pax={"size": "0"})),
    "PAX size above ustar": ("header-mismatch", member("demo-1.0/a", HIDDEN, size=0, pax={"size": "1024"})),
    "global name": ("header-mismatch", tarfile.TarInfo.create_pax_global_header({"path": "x"}) + HIDDEN),
    "record in a value": ("header-mismatch", member("demo-1.0/a", pax={"comment": "\n10 size=9"})),
    "folder with a size": ("header-mismatch", member("demo-1.0/d", HIDDEN, type=tarfile.DIRTYPE)),
    "duplicate": ("duplicate", HIDDEN),
    "duplicate by another spelling": ("path-conflict", member("demo-1.0/./setup.py", "x = 1")),
    "parent folder": ("unsafe-path", member("demo-1.0/../x.py")),
    "absolute": ("unsafe-path", member("/tmp/x.py")),
    "link upwards": ("unsafe-path", link("a", "../../etc")),
    "absolute link": ("unsafe-path", link("a", "/etc/passwd")),
    "link by way of a link": ("unsafe-path", link("d/up", "..") + link("a", "d/up/..")),
    "hard link to nothing": ("unsafe-path", link("a", "demo-1.0/none", tarfile.LNKTYPE)),
    "written through a link": ("path-conflict", link("a", "demo") + member("demo-1.0/a/__init__.py", "x")),
    "link to itself": ("unsupported", link("a", "a")),
    "sparse": ("unsupported", member("demo-1.0/a", type=tarfile.GNUTYPE_SPARSE, format=tarfile.GNU_FORMAT)),
    "PAX sparse": ("unsupported", member("demo-1.0/a", pax={"GNU.sparse.major": "1"})),
    "device": ("unsafe-mode", member("demo-1.0/a", type=tarfile.CHRTYPE)),
    "after one empty block": ("stray-bytes", bytes(512) + HIDDEN),
    "after the end": ("stray-bytes", END + HIDDEN),
    "bad checksum": ("corrupt", b"X" + HIDDEN[1:]),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_an_ambiguous_archive_fails(case):
    rule, members = AMBIGUOUS[case]
    report = check(save_sdist(".", PROJECT + members + END))
    assert (report.verdict, f"archive-{rule}" in rules(report, "error")) == ("fail", True)


def _zip():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("demo-1.0/setup.py", "import os\n")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(PROJECT + END) + _zip(), "also a ZIP"),
        (gzip.compress(PROJECT) + gzip.compress(HIDDEN + END), "first compressed stream"),
        (gzip.compress(PROJECT + END)[:-12], "truncated"),
        (b"<html>Not found</html>", "error page"),
        (b"", "empty"),
    ],
    ids=range(5),
)
def test_the_file_is_one_whole_compressed_stream(data, cause):
    Path("demo-1.0.tar.gz").write_bytes(data)
    (finding,) = findings(check("demo-1.0.tar.gz"), level="error")
    assert cause in finding.message


@pytest.mark.parametrize(
    ("limit", "members"),
    [
        ("members = 4", member("demo-1.0/a") + member("demo-1.0/b")),
        ("members = 5", link("a", "demo") + link("b", "demo") + link("c", "demo")),
        ("name-length = 50", member("demo-1.0/" + "a" * 50)),
        ("name-length = 50", link("a" * 35, "demo")),
        ("members = 9", link("a", "demo/../" * 50 + "setup.py")),
        # The header alone is refused: the data is not there.
        ("inflated-size = 100000", member("demo-1.0/a", size=1 << 30)),
    ],
    ids=range(6),
)
def test_limits_apply(limit, members):
    report = check(save_sdist(".", PROJECT + members + END), policy=f"[limits]\n{limit}")
    assert rules(report, "error") == {"archive-limit"}


@pytest.mark.parametrize("style", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize(
    ("suffix", "pack"), [("tar.gz", gzip.compress), ("tar.bz2", bz2.compress), ("tar.xz", lzma.compress)]
)
def test_every_honest_format_is_read(style, suffix, pack):
    name = f"{'long/' * 24}é.txt"
    path = Path(f"demo-1.0.{suffix}")
    path.write_bytes(pack(PROJECT + member(f"demo-1.0/{name}", "text", format=style) + END))
    assert contents(path)[name] == b"text"


@pytest.mark.parametrize("start", ["\x1f\udc8b", "BZh9", "]\0\0\1\0"])
def test_a_plain_tar_may_not_start_like_a_compressed_one(start):
    Path("demo-1.0.tar").write_bytes(
        member(start, type=tarfile.XGLTYPE, format=tarfile.USTAR_FORMAT) + PROJECT
    )
    assert rules(check("demo-1.0.tar"), "error") == {"archive-stray-bytes"}


def test_a_zip_may_not_be_a_tar_too():
    Path("demo-1.0.zip").write_bytes(PROJECT + END + _zip())
    assert "also a tar" in findings(check("demo-1.0.zip"), level="error")[0].message


def test_a_subdirectory_below_a_leading_dot_is_refused():
    path = save_sdist(".", member("./a/setup.py") + member("./a/a/setup.py") + END)
    with open_source(str(path), Limits(), path.name, split_filename(path.name), "a") as source:
        assert [each.rule for each in source.facts.findings] == ["archive-ambiguous-name"]


def test_a_link_is_read_as_the_file_that_it_leads_to():
    members = member("demo-1.0/notes.txt", "x = 1") + link("demo/a.py", "../notes.txt")
    members += link("b.py", "demo-1.0/notes.txt", tarfile.LNKTYPE) + link("alias", "demo")
    found = contents(save_sdist(".", PROJECT + members + link("dangling", "nothing") + END))
    assert found["demo/a.py"] == found["b.py"] == found["alias/a.py"] == b"x = 1"
    assert "dangling" not in found
