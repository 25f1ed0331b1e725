import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from pypi_simple import PyPISimple

from tests.kit.index_runs import ask, filenames
from tests.kit.run import rules
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.index.choice import candidates_in
from wheelguard.index.client import IndexClient
from wheelguard.index.failures import UnavailableError
from wheelguard.index.listing import ListedFile, Listing, identify
from wheelguard.index.pages import parse_page
from wheelguard.index.settings import IndexSource
from wheelguard.model.policy import Limits
from wheelguard.model.request import IndexOptions, Progress

URL = "https://a.invalid/simple/demo/"


def client():
    return IndexClient(IndexOptions()).session((), lambda _: Limits(), Progress())


@pytest.mark.parametrize("form", ["json", "html"])
def test_pypi_simple_reads_the_same_files(index, form):
    index.form = form
    index.add(build_wheel("w", version="1.0+cpu"), yanked="old & <bad>", requires_python=">=3.9,<4")
    index.add(build_wheel("w", version="2.0"), provenance=b"{}")
    listing = client().listing(IndexSource(index.url), "demo")
    ours = [
        (
            file.filename,
            offer.url,
            file.hashes,
            file.requires_python,
            offer.release.yank_reason,
            offer.provenance_url,
        )
        for file, offer in zip(listing.files, map(listing.offer, listing.files), strict=True)
    ]
    with PyPISimple(index.url) as second_opinion:
        theirs = second_opinion.get_project_page("demo").packages
    assert len(ours) == 2
    assert ours == [
        (each.filename, each.url, each.digests, each.requires_python, each.yanked_reason, each.provenance_url)
        for each in theirs
    ]
    assert client().projects(IndexSource(index.url)) == ["demo"]


@pytest.mark.parametrize(
    "part",
    [
        {"project-status": {"status": "archived", "reason": "done"}},
        {"meta": {"project-status": {"state": "archived", "reason": "done"}}},
        {"meta": {"project-status": "archived", "project-status-reason": "done"}},
    ],
)
def test_each_place_of_a_project_status(part):
    page = parse_page(json.dumps({"files": [], **part}).encode(), URL, URL)
    assert (page.status, page.status_reason) == ("archived", "done")


def test_sloppy_html():
    text = "\ufeff<BASE HREF='/x/'><A HREF=a%2B.whl?t=1#md5=AB data-yanked>other text<a name=top><a href='b"
    page = parse_page(text.encode("utf-16-le"), URL, URL)
    assert page.base == "https://a.invalid/x/"
    assert [(file.filename, file.digests, file.is_yanked) for file in page.files] == [
        ("a+.whl", ("md5:ab",), True)
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"files": [', "not a valid index page"),
        (b'{"message": "log in"}', "neither files nor projects"),
        (b'{"files": [], "meta": {"api-version": "2.0"}}', "version 2.0"),
    ],
)
def test_a_page_that_cannot_be_trusted(body, cause):
    with pytest.raises(UnavailableError, match=cause):
        parse_page(body, URL, URL)


PIECES = [
    "<a href=",
    "<base href=",
    "<![",
    "<!--",
    "'",
    ">",
    "//[",
    "#",
    "=",
    "%",
    "{",
    '"files":',
    "[",
    "\0",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_page_is_refused_or_gives_only_links_that_can_be_followed(text):
    try:
        page = parse_page(text.encode(), URL, URL)
    except UnavailableError:
        return
    listing = Listing(project="demo", source=URL, base=page.base)
    assert all(re.match("https://|$", listing.offer(file).url) for file in page.files)


@pytest.mark.parametrize(
    ("filename", "expected"),
    [
        ("Zope.Interface-5.0-1-py3-none-any.whl", "zope-interface 5.0"),
        ("python-dateutil-2.8.2.tar.gz", "python-dateutil 2.8.2"),
        ("demo-1.0-1.zip", "demo 1.0.post1"),
        ("demo-2-3.tar.gz", "demo-2 3"),
        ("demo-1.0.win32.exe", None),
        ("demo-latest-py3-none-any.whl", None),
    ],
)
def test_what_a_file_name_says(filename, expected):
    identity = identify(filename)
    assert (identity and f"{identity[0]} {identity[1]}") == expected


def test_files_of_other_projects_and_unsafe_names_are_not_offered(index):
    served = index.add(build_wheel("w"))
    index.files["demo-2.0-py3-none-any/../../x.whl"] = index.files["other-3.0-py3-none-any.whl"] = served
    assert filenames(ask(index, "demo@latest")) == ["demo-1.0-py3-none-any.whl"]


@pytest.mark.parametrize("as_uri", [True, False])
def test_an_index_on_disk(as_uri):
    wheel = build_wheel("my index/demo")
    location = Path("my index").absolute().as_uri() if as_uri else "my index"
    assert ask(location, "demo==1.0").results[0].sha256 == sha256_of(wheel)
    Path("my index/demo/index.html").write_text(f'<a href="{wheel.name}#sha256={"0" * 64}">x</a>')
    assert rules(ask(location, "demo==1.0")) == {"release-hash-mismatch"}


def test_find_links_may_be_a_page(index):
    index.form = "html"
    index.add(build_wheel("w"))
    report = ask(None, "demo==1.0", options={"find_links": (f"{index.url}/demo/",)})
    assert (report.exit_code, report.results[0].checks["release"].status) == (0, "skipped")


def test_json_is_read_as_leniently_as_installers_read_it():
    entry = {"filename": "a", "url": "a", "size": "12", "yanked": "", "hashes": {"sha256": "AB", "md5": None}}
    (file,) = parse_page(json.dumps({"meta": {"api-version": 1.0}, "files": [entry]}).encode(), URL, "").files
    assert (file.size, file.is_yanked, file.digests) == (12, False, ("sha256:ab",))


@pytest.mark.parametrize("wanted", ["0", "1", "1.0.0", "1.10", "2024.1.2", "1!2.0", "1.0rc1", "1.0.post1"])
def test_looking_for_one_version_misses_no_spelling_of_it(wanted):
    spellings = "0.0 0.1 1 1.0 v1.0 01.00 1.0.1 1.1 1.10.0 10 2024.01.02 1!2 1.0rc1 1.0.RC1 1.0_1 1.0+cpu"
    names = [f"demo-{each}{end}" for each in spellings.split() for end in ("-py3-none-any.whl", ".tar.gz")]
    names += ["other-1.0-py3-none-any.whl", "demo-1.0.egg"]
    listing = Listing(project="demo", source=URL, files=tuple(ListedFile(name, "") for name in names))
    specifier = SpecifierSet(f"=={wanted}", prereleases=True)
    expected = [each.filename for each in candidates_in([listing]) if each.version in specifier]
    assert [each.filename for each in candidates_in([listing], Version(wanted))] == expected != []
    assert set(expected).isdisjoint(names[-2:])
