"""The Simple API, as the gate speaks it."""

import base64
import zipfile
import zlib
from pathlib import Path
from urllib.parse import unquote

import pytest
from pypi_simple import ACCEPT_HTML_ONLY, ACCEPT_JSON_ONLY, PyPISimple

from tests.kit.gates import GOOD, JSON, NEW, entries, eventually, fetch, get, install_with
from tests.kit.index import Index
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard import UsageError
from wheelguard.gate.project import path_of
from wheelguard.gate.simple import form_for
from wheelguard.index.listing import Candidate, ListedFile, Listing


def test_both_forms_keep_what_upstream_says(index, start, tmp_path):
    wheel = build_wheel(tmp_path)
    index.add(wheel, requires_python='>=3.8,<"4', yanked='A "<b>" slip', provenance=b"{}")
    index.statuses["demo"] = "archived"
    gate = start()
    for accept in (ACCEPT_JSON_ONLY, ACCEPT_HTML_ONLY):
        with PyPISimple(gate.url, accept=accept) as client:
            page = client.get_project_page("Demo")
            assert client.get_index_page().projects == ["demo"]
        (file,) = page.packages
        assert (file.url, file.digests) == (
            f"{gate.root_url}files/files/{GOOD}",
            {"sha256": sha256_of(wheel)},
        )
        assert (file.requires_python, file.yanked_reason) == ('>=3.8,<"4', 'A "<b>" slip')
        assert (file.has_metadata, file.provenance_url) == (True, f"{index.root}/provenance/{GOOD}")
        assert page.status.value == "archived"
    listed = entries(gate)[GOOD]
    assert (listed["size"], listed["upload-time"][:4]) == (wheel.stat().st_size, "2020")
    assert index.downloads == []


def test_a_file_comes_whole_in_part_or_as_metadata(index, start, tmp_path):
    data = index.add(wheel := build_wheel(tmp_path)).data
    gate, size = start(), len(data)
    whole, head = fetch(gate, GOOD), fetch(gate, GOOD, method="HEAD")
    assert (whole.body, head.body) == (data, b"")
    assert (head.headers["Content-Length"], head.headers["Accept-Ranges"]) == (str(size), "bytes")
    with zipfile.ZipFile(wheel) as archive:
        assert fetch(gate, GOOD, ".metadata").body == archive.read("demo-1.0.dist-info/METADATA")
    for asked, (first, last) in {
        "0-0": (0, 0),
        "10-19": (10, 19),
        "-22": (size - 22, size - 1),
        "100-": (100, size - 1),
        "5-999999": (5, size - 1),
        "-999999": (0, size - 1),
    }.items():
        part = fetch(gate, GOOD, Range=f"bytes={asked}")
        assert (part.status, part.body) == (206, data[first : last + 1])
        assert part.headers["Content-Range"] == f"bytes {first}-{last}/{size}"
    assert [fetch(gate, GOOD, Range=f"bytes={each}").status for each in (f"{size}-", "-0")] == [416, 416]
    for odd in ("bytes=5-1", "bytes=0-1,5-6", "bytes=-", "lines=1-2", f"bytes={'9' * 99}-"):
        assert fetch(gate, GOOD, Range=odd).body == data
    assert fetch(gate, GOOD, Range="bytes=0-1", If_Range='"another"').body == data
    assert fetch(gate, GOOD, If_None_Match=whole.headers["ETag"]).status == 304
    assert index.downloads == [GOOD]


def test_no_way_of_asking_gets_a_refused_file(bad_upgrade, index, start):
    gate, tag = start(), f'"{index.files[NEW].hashes["sha256"]}"'
    for suffix, how in [
        (".metadata", {}),
        ("", {"Range": "bytes=0-99"}),
        ("", {"method": "HEAD"}),
        ("", {"If_None_Match": tag}),
        ("?wait=999", {}),
    ]:
        got = fetch(gate, NEW, suffix, **how)
        assert (got.status, got.headers["Content-Type"]) == (403, "application/problem+json")
        assert "startup-hook" in got.reason
    assert got.json["rules"] == ["startup-hook"]


def test_a_request_cannot_name_an_address(index, other_index, start, tmp_path):
    index.add(wheel := build_wheel(tmp_path))
    other_index.add(wheel)
    gate, other = start(), other_index.root
    for path in (
        f"/files/{other}/files/{GOOD}",
        f"/files/{other.removeprefix('http:')}/files/{GOOD}",
        f"/files/../files/{GOOD}",
        f"/files/{wheel}",
        "/files/files/demo-9-py3-none-any.whl",
        "/files/files/%00.whl",
        f"/simple/{other}/",
        "/simple/..%2f..%2ffiles/",
        "/simple/d%C3%A9mo/",
        "/simple/absent/",
        f"/review/{GOOD}",
        "/review/../../etc/passwd",
    ):
        assert get(gate, path).status == 404, path
    assert get(gate, f"{other}/simple/demo/", Host=other.removeprefix("http://")).status == 200
    assert (other_index.requests, index.downloads) == ([], [])
    assert get(gate, "/simple/demo/", "POST").status == 405
    assert get(gate, "/simple/demo/", Accept="image/png").status == 406
    moved = [get(gate, each).headers["Location"] for each in ("/simple", "/simple/De.mo", "/simple/De_mo/")]
    assert moved == ["simple/", "de-mo/", "../de-mo/"]


def test_a_page_follows_upstream(index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    gate = start()
    tag = get(gate, "/simple/demo/").headers["ETag"]
    assert get(gate, "/simple/demo/", If_None_Match=tag).status == 304
    index.add(build_wheel(tmp_path, version="1.1"))
    eventually(lambda: fetch(gate, NEW).status == 200)
    assert get(gate, "/simple/demo/", If_None_Match=tag).status == 200
    index.files[NEW].yanked = "Compromised"
    eventually(lambda: entries(gate)[NEW].get("yanked"))
    assert fetch(gate, NEW).json["rules"] == ["release-yanked"]


def test_upstreams_credentials_reach_nobody(start, tmp_path, monkeypatch):
    monkeypatch.setenv("WHEELGUARD_STATE_DIR", str(tmp_path / "state"))
    with Index(login="robot:hunter22") as private:
        login = private.root.replace("://", "://robot:hunter22@")
        private.add(build_wheel(tmp_path), url=f"{login}/files/{GOOD}?token=opensesame")
        private.add(build_wheel(tmp_path, version="1.1"), url=f"{login}/gone/{NEW}?token=opensesame")
        gate = start({"index_url": private.url_with_login})
        assert fetch(gate, GOOD).status == 200
        paths = (f"/files/gone/{NEW}", "/simple/demo/", "/", "/health", f"/review/{NEW}")
        answers = [get(gate, each) for each in paths] + [get(gate, "/simple/demo/", Accept=JSON)]
    assert [each.status for each in answers] == [403, 200, 200, 200, 200, 200]
    (listing,) = (tmp_path / "state" / "listings").glob("*/*")
    said = repr([*answers, gate.log, gate.report(), zlib.decompress(listing.read_bytes())])
    assert "hunter22" not in said
    assert "opensesame" not in said


@pytest.mark.parametrize(
    "token", ["Zk3fQw9xLm2aPb7c", "ab-0f3e7a1c-9d2b-4c6e-8a5f-1b7d3e9c", "dG9r%2BZW4xMjM0"]
)
def test_a_token_in_upstreams_path_reaches_nobody(token, bad_upgrade, index, start, tmp_path):
    prefix = unquote(f"/{token}/python3-releases")
    index.faults[prefix] = lambda asked: asked.reply(*index.answer(unquote(asked.path).removeprefix(prefix)))
    index.faults = {f"{prefix}/simple/down": lambda asked: asked.reply(500), **index.faults}
    gate = start({"index_url": f"{index.root}/{token}/python3-releases/simple"})
    good, bad = (each["url"].removeprefix("../..") for each in entries(gate).values())
    assert good == f"/files/***/python3-releases/files/{GOOD}"
    paths = (good, good.replace("***", token), bad, "/simple/demo/", "/simple/down/", "/", "/health")
    answers = [get(gate, each) for each in (*paths, f"/review/{NEW}")]
    assert [each.status for each in answers] == [200, 200, 403, 200, 502, 200, 200, 200]
    assert token[-7:] not in repr([*answers, gate.log, gate.upstreams])
    assert install_with("uv", gate.url, "demo==1.0", tmp_path)[1] == ["demo-1.0"]


def test_a_password_guards_all_but_the_health_route(bad_upgrade, index, start):
    gate = start(gate={"password": "sésame"})

    def basic(login, encoding="utf-8"):
        return "Basic " + base64.b64encode(login.encode(encoding)).decode()

    for path in ("/", "/simple/", "/simple/demo/", f"/files/files/{GOOD}", f"/review/{NEW}", "/nothing"):
        for wrong in ("", basic("sésame"), basic("me:"), basic("me:sesame"), "Basic é", "Bearer sésame"):
            assert get(gate, path, Authorization=wrong).status == 401
    assert index.requests == []
    assert get(gate, "/health").json == {"status": "ok"}
    for encoding in ("utf-8", "latin-1"):
        assert fetch(gate, GOOD, Authorization=basic("anyone:sésame", encoding)).status == 200
    assert not any("Authorization" in each.headers for each in index.requests)


def test_a_folder_of_wheels_can_stand_upstream(start, tmp_path):
    wheel = build_wheel(tmp_path / "wheels")
    gate = start({"index_url": None, "no_index": True, "find_links": [wheel.parent]})
    assert entries(gate)[GOOD]["url"] == f"../../files/local/{GOOD}"
    assert get(gate, f"/files/local/{GOOD}").body == wheel.read_bytes()
    # With no hash to go by, other bytes under the same name and size need a verdict of their own.
    wheel.write_bytes(bytes(wheel.stat().st_size))
    assert get(gate, f"/files/local/{GOOD}").status == 403


@pytest.mark.parametrize(
    ("link", "folder"),
    [
        ("https://files.invalid/packages/ab/cd/X", "/packages/ab/cd/"),
        ("https://me:secret@files.invalid/a/X?token=b/c", "/a/"),
        ("//files.invalid/a/X", "/a/"),
        ("../../packages/ab/X", "/root/packages/ab/"),
        ("../../../../../X", "/"),
        ("./a/../b/X#sha256=0", "/root/simple/demo/b/"),
        ("X", "/root/simple/demo/"),
        ("/+f/a b/X", "/+f/a%20b/"),
        ("/+f/a%20b/X", "/+f/a%20b/"),
    ],
)
def test_a_files_path_mirrors_upstreams(link, folder):
    listing = Listing(project="demo", source="", base="https://index.invalid/root/simple/demo/")
    assert path_of(Candidate(listing, ListedFile(GOOD, link.replace("X", GOOD)), None)) == folder + GOOD


@pytest.mark.parametrize(
    ("accept", "form"),
    [("", "text/html"), (f"text/html;q=0.1, {JSON}", JSON), (f"{JSON};q=0, */*;q=0.5", "text/html")],
)
def test_the_client_chooses_the_form(accept, form):
    assert form_for(accept) == form


def test_a_wrong_setting_is_refused_at_the_start(start, tmp_path):
    first = start()
    (shared := Path(tmp_path, "shared", "verdicts")).mkdir(parents=True)
    shared.chmod(0o777)
    for cause, settings in {
        "Cannot listen on 127.0.0.1": {"gate": {"port": first.port}},
        "password is empty": {"gate": {"password": ""}},
        "could forge a verdict": {"gate": {"state_dir": shared.parent}},
        "cannot keep its verdicts": {"gate": {"state_dir": Path(__file__, "state")}},
        "chooses each baseline itself": {"baseline": "previous"},
        "does not exist": {"policy": "absent.toml"},
    }.items():
        with pytest.raises(UsageError, match=cause):
            start(**settings)
    first.close()
    with pytest.raises(UsageError, match="is this gate itself"):
        start({"index_url": first.url}, {"port": first.port})
