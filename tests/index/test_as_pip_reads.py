"""Careless indexes that real pip installs from."""

import json
import ssl
import sys
from pathlib import Path

import pytest

from tests.index.test_connection import secure_index, self_signed
from tests.kit.index import status
from tests.kit.index_runs import ask, filenames
from tests.kit.venvs import run
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.index.pages import parse_page

JSON = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
ODD_FIELDS = [
    {"provenance": ""},
    {"provenance": False},
    {"filename": None},
    {"size": "unknown", "upload-time": None, "requires-python": False},
    {"yanked": [], "hashes": None},
]


def pip_downloads(index, *arguments, start=()):
    command = ["download", "--no-cache-dir", "--disable-pip-version-check", "-d", "got", "-i", index.url]
    run(*start, sys.executable, "-m", "pip", *command, *arguments)
    return sorted(path.name for path in Path("got").iterdir())


def serve(index, project, page):
    index.faults[f"/simple/{project}/"] = lambda handler: handler.reply(200, json.dumps(page).encode(), JSON)


def test_odd_fields_a_raw_plus_and_a_cookie(index):
    def gate(handler):
        if handler.headers.get("Cookie") != "seen=1":
            return handler.reply(302, headers={"Set-Cookie": "seen=1; Path=/", "Location": handler.path})
        # As an object store does, it reads a raw plus as a space.
        return "+" in handler.path and handler.reply(404)

    index.faults["/files"] = gate
    pins = []
    for number, odd in enumerate(ODD_FIELDS):
        wheel = build_wheel("w", f"demo{number}", version="1.0+cpu")
        index.add(wheel)
        entry = {
            "filename": wheel.name,
            "url": f"/files/{wheel.name}",
            "hashes": {"sha256": sha256_of(wheel)},
        }
        files = [entry | odd, {"filename": "gone", "url": None}] if number else [entry | odd]
        serve(index, f"demo{number}", {"files": files} | ({"meta": None} if number else {}))
        pins.append(f"demo{number}==1.0+cpu")
    report = ask(index, *pins)
    assert (report.exit_code, filenames(report)) == (0, pip_downloads(index, *pins))


def test_a_cookie_stays_with_its_server(index, other_index):
    wheel = build_wheel("w")
    index.add(wheel)
    other_index.add(wheel)
    index.faults["/files"] = status(
        302, {"Set-Cookie": "a=1", "Location": f"{other_index.root}/files/{wheel.name}"}
    )
    assert ask(index, "demo==1.0").exit_code == 0
    assert [seen.headers.get("Cookie") for seen in other_index.requests] == [None]


def test_a_careless_entry_keeps_its_yank_its_hash_and_the_name_that_pip_sees():
    names = ["demo-1.0-py3-none-win32.whl", "demo-1.0-py3-none-any.whl"]
    entry = {"filename": names[0], "url": f"{names[1]}#egg=demo&sha256=ab", "yanked": {"why": "bad"}}
    page = parse_page(json.dumps({"files": [entry]}).encode(), "https://a.invalid/", "the page")
    assert [(each.filename, each.digests, each.is_yanked) for each in page.files] == [
        (name, ("sha256:ab",), True) for name in names
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="the system's store is OpenSSL's only on Linux")
def test_the_systems_authorities_count_beside_a_configured_bundle(monkeypatch):
    # OpenSSL's own variable stands in for the store, which a test must not change.
    store = ssl.get_default_verify_paths().openssl_cafile_env
    settings = {store: "server.pem", "PIP_CERT": self_signed("other.pem")}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with secure_index() as index:
        report = ask(index, "demo==1.0")
        theirs = pip_downloads(index, "demo", start=["env", *map("=".join, settings.items())])
        assert (report.exit_code, filenames(report)) == (0, theirs)
        assert ask(index, "demo==1.0", options={"cert": "other.pem"}).exit_code == 3
