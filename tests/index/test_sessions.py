"""What one client shares between its runs, and what each run keeps to itself."""

import contextlib
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.index.test_connection import secure_index, self_signed
from tests.kit.index import Index, status
from tests.kit.wheels import build_wheel
from wheelguard.index.client import IndexClient
from wheelguard.index.failures import UnavailableError
from wheelguard.index.settings import IndexSource
from wheelguard.model.lock import Lock
from wheelguard.model.policy import Limits
from wheelguard.model.request import IndexOptions, Progress


@pytest.fixture
def client():
    with contextlib.closing(IndexClient(IndexOptions(retries=0))) as opened:
        yield opened


def run(client, *locks):
    return client.session(locks, lambda _: Limits(), Progress())


def listing(session, index):
    return session.listing(IndexSource(index.url), "demo")


def serving_threads(index):
    """Fills with the server's threads. Each serves one connection, and ends when that closes."""
    threads = set()
    index.faults["/"] = lambda _: threads.add(threading.current_thread()) or False
    return threads


def test_runs_share_a_connection_until_the_client_is_closed(client, monkeypatch):
    monkeypatch.setenv("PIP_CERT", "server.pem")
    with secure_index() as index:
        threads = serving_threads(index)
        sessions = [run(client), run(client)]
        assert all(listing(each, index).found for each in sessions)
        (thread,) = threads
        assert thread.is_alive()
        client.close()
        thread.join(5)
        assert not thread.is_alive()


def test_closing_reaches_the_connection_to_a_proxy(client, index, other_index, monkeypatch):
    monkeypatch.setenv("http_proxy", other_index.root)
    threads = serving_threads(other_index)
    listing(run(client), index)
    client.close()
    (thread,) = threads
    thread.join(5)
    assert not thread.is_alive()


@pytest.mark.parametrize("replacement", ["server.pem", "other.pem"])
def test_a_connection_is_not_reused_once_its_authority_is_dropped(client, monkeypatch, replacement):
    monkeypatch.setenv("PIP_CERT", "server.pem")
    with secure_index() as index:
        assert listing(run(client), index).found
        monkeypatch.setenv("PIP_CERT", self_signed(replacement, "127.0.0.2"))
        with pytest.raises(UnavailableError, match="not trusted"):
            listing(run(client), index)


def test_runs_that_want_one_file_at_once_download_it_once(client, index):
    wheel = build_wheel("w")
    index.add(wheel)
    index.faults["/files/"] = lambda _: time.sleep(0.2) or False
    together = threading.Barrier(8)

    def fetch(session):
        listed = listing(session, index)
        together.wait(30)
        return session.fetch(listed.offer(listed.files[0])).path

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(fetch, [run(client) for _ in range(8)]))) == 1
    assert index.downloads == [wheel.name]


def test_a_flat_page_is_read_once_in_each_run(client, index):
    index.add(build_wheel("w"))
    flat, first = IndexSource(f"{index.url}/demo/", flat=True), run(client)
    assert len(first.listing(flat, "demo").files) == 1
    index.add(build_wheel("w", version="2.0"))
    assert len(first.listing(flat, "demo").files) == 1
    assert len(run(client).listing(flat, "demo").files) == 2


def test_an_index_that_one_run_gave_up_on_is_asked_by_the_next(client, index):
    index.add(build_wheel("w"))
    index.faults["/"] = status(503, times=3)
    first = run(client)
    for cause in ("Gave up", "Gave up", "Gave up", "keeps failing"):
        with pytest.raises(UnavailableError, match=cause):
            listing(first, index)
    assert listing(run(client), index).found


def test_a_login_in_a_lock_serves_that_run_alone(client):
    with Index(login="me:secret") as index:
        index.add(build_wheel("w"))
        lock = Lock(path="lock.txt", format="requirements", pins=(), index_url=index.url_with_login)
        assert listing(run(client, lock), index).found
        with pytest.raises(UnavailableError, match="401"):
            listing(run(client), index)
        assert "Authorization" not in index.requests[-1].headers


def test_each_run_reads_the_installers_settings_anew(client, index, other_index, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    for each in (index, other_index):
        monkeypatch.setenv("PIP_INDEX_URL", each.url)
        assert list(run(client).settings.rounds()) == [(IndexSource(each.url),)]


def test_a_client_that_only_reads_folders_loads_no_http_code():
    code = """
import pathlib, sys
from wheelguard.index.client import *
client = IndexClient(IndexOptions())
session = client.session((), lambda _: Limits(), Progress())
print(session.projects(IndexSource(pathlib.Path("w").resolve().as_uri(), flat=True)))
client.close()
print({"requests", "urllib3"} & set(sys.modules))
"""
    build_wheel("w")
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["['demo']", "set()"]
