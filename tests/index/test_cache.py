import hashlib
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from tests.kit.index import half_a_file, stall, status
from tests.kit.index_runs import ask, cached, why_incomplete, write_lock
from tests.kit.run import COMMAND, rules
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.index.cache import scratch_file
from wheelguard.model.provenance import IndexEvidence

OFFLINE = {"offline": True}
LONG_AGO = "Wed, 01 Jan 2020 00:00:00 GMT"


@pytest.fixture
def wheel(index):
    path = build_wheel("w")
    index.add(path)
    return path


def start(index):
    command = [*COMMAND, "verify", "demo==1.0", "--index-url", index.url]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("hash_from", ["index", "index as md5", "lock"])
def test_a_second_run_downloads_no_wheel(index, wheel, hash_from):
    md5 = hashlib.md5(wheel.read_bytes()).hexdigest()
    if hash_from != "index":
        index.files[wheel.name].hashes = {} if hash_from == "lock" else {"md5": md5}
    lock = write_lock(pins={"demo==1.0": [wheel] if hash_from == "lock" else []})
    assert [ask(index, lock=lock).exit_code for _ in range(2)] == [0, 0]
    assert index.downloads == [wheel.name]


def described_by(index, headers):
    """Makes the index send these headers with every file."""

    def fault(handler):
        handler.reply(*index.answer(handler.path), headers)

    index.faults["/files"] = fault


@pytest.mark.parametrize("header", ["ETag", "Last-Modified"])
def test_a_file_with_no_hash_anywhere_is_kept_while_the_server_describes_it_alike(index, wheel, header):
    first, second = ('"a"', '"b"') if header == "ETag" else (LONG_AGO, LONG_AGO.replace("2020", "2019"))
    index.files[wheel.name].hashes = {}
    described_by(index, {header: first})
    assert [ask(index, "demo==1.0").exit_code for _ in range(2)] == [0, 0]
    assert index.downloads == [wheel.name]
    changed = build_wheel("other", files={"demo/__init__.py": "x = 1"})
    index.add(changed, hashes={})
    described_by(index, {header: second})
    assert ask(index, "demo==1.0").results[0].sha256 == sha256_of(changed)
    index.add(wheel, hashes={})
    described_by(index, {header: first})
    assert ask(index, "demo==1.0").results[0].sha256 == sha256_of(wheel)


@pytest.mark.parametrize("headers", [{}, {"ETag": 'W/"weak"'}])
def test_a_file_with_no_hash_and_no_description_is_downloaded_again(index, wheel, headers):
    index.files[wheel.name].hashes = {}
    described_by(index, headers)
    assert [ask(index, "demo==1.0").exit_code for _ in range(2)] == [0, 0]
    assert index.downloads == [wheel.name] * 2


def test_a_server_that_refuses_head_requests_is_asked_for_the_file(index, wheel):
    index.files[wheel.name].hashes = {}
    described_by(index, {"ETag": '"a"'})
    ask(index, "demo==1.0")
    index.faults["/files"] = lambda handler: handler.command == "HEAD" and handler.reply(501)
    assert ask(index, "demo==1.0").exit_code == 0
    assert index.downloads == [wheel.name] * 2


def test_a_warm_cache_hides_neither_a_yank_nor_an_outage(index, wheel):
    ask(index, "demo==1.0")
    index.files[wheel.name].yanked = True
    assert rules(ask(index, "demo==1.0")) == {"release-yanked"}
    index.faults["/"] = status(500)
    assert "--offline" in why_incomplete(ask(index, "demo==1.0"))


def test_a_poisoned_entry_is_never_used_and_is_replaced(index, wheel):
    ask(index, "demo==1.0")
    (entry,) = cached("files")
    entry.write_bytes(build_wheel("other", files={"demo/__init__.py": "x = 1"}).read_bytes())
    assert "offline" in why_incomplete(ask(index, "demo==1.0", options=OFFLINE))
    assert ask(index, "demo==1.0").results[0].sha256 == sha256_of(wheel) == sha256_of(entry)


def test_offline_gives_the_same_findings_with_no_request(index, wheel):
    index.add(build_wheel("w", version="1.1", requires=["extra"]), yanked="broken")
    online = ask(index, "demo==1.1", baseline="previous")
    index.requests.clear()
    offline = ask(index, "demo==1.1", baseline="previous", options=OFFLINE)
    assert rules(offline) == rules(online) == {"release-yanked", "dependency-added"}
    assert "offline" in offline.results[0].checks["release"].detail
    assert index.requests == []


def test_offline_with_a_cold_or_damaged_cache_is_incomplete(index, wheel):
    assert "without --offline" in why_incomplete(ask(index, "demo==1.0", options=OFFLINE))
    ask(index, "demo==1.0")
    cached("listings")[0].write_bytes(b"\xff{")
    assert "without --offline" in why_incomplete(ask(index, "demo==1.0", options=OFFLINE))


def test_offline_a_hash_finds_a_wheel_that_came_from_another_index(index, other_index, wheel):
    lock = write_lock(pins={"demo==1.0": [wheel]})
    ask(index, lock=lock)
    (result,) = ask(other_index, lock=lock, options=OFFLINE).results
    assert (result.verdict, result.checks["release"].status) == ("pass", "skipped")


def evidence(index, **options):
    return ask(index, "demo==1.0", options=options).attachments[0].file.evidence


def test_provenance_is_fetched_and_kept_for_offline_runs(index, wheel):
    assert evidence(index) == IndexEvidence(offered=False)
    index.offers_provenance = True
    assert evidence(index) == IndexEvidence(offered=True)
    index.files[wheel.name].provenance = b"{}"
    assert evidence(index) == evidence(index, offline=True) == IndexEvidence(True, b"{}")


def test_provenance_that_cannot_be_fetched_is_a_problem_unless_there_is_none(index, wheel):
    index.files[wheel.name].provenance = b"{}"
    index.faults["/provenance"] = status(403)
    assert "403" in evidence(index).problem
    assert "not cached" in evidence(index, offline=True).problem
    index.faults["/provenance"] = status(404)
    assert evidence(index) == evidence(index, offline=True) == IndexEvidence(offered=True)


def test_a_cache_that_cannot_be_written_is_named(index, wheel):
    Path("a-file").touch()
    assert "--cache-dir" in why_incomplete(ask(index, "demo==1.0", options={"cache_dir": "a-file"}))


def test_concurrent_runs_share_a_cache(index, wheel):
    together = threading.Barrier(3, timeout=120)
    index.faults["/files"] = lambda _: together.wait() < 0
    runs = [start(index) for _ in range(3)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 3
    assert [sha256_of(path) for path in cached("files")] == [sha256_of(wheel)]


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="elsewhere a later run sweeps the leftover")
@pytest.mark.parametrize(
    ("path", "signal_name"), [("/simple", "SIGINT"), ("/files", "SIGINT"), ("/files", "SIGKILL")]
)
def test_an_interrupted_run_leaves_nothing_behind(index, wheel, path, signal_name):
    under_way = threading.Event()

    def fault(handler):
        if path == "/files":
            half_a_file()(handler)
        under_way.set()
        stall(handler)

    index.faults[path] = fault
    with start(index) as run:
        assert under_way.wait(120)
        run.send_signal(getattr(signal, signal_name))
        assert "Traceback" not in run.communicate()[1]
    assert run.returncode in (130, -getattr(signal, signal_name))
    assert len(index.requests) <= 2, "it went on retrying"
    assert cached("files") == cached("partial") == []


def test_without_anonymous_files_leftovers_are_removed(monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    Path("partial").mkdir()
    for name in ("abandoned", "in-use"):
        Path("partial", name).touch()
    os.utime("partial/abandoned", (0, 0))
    with scratch_file("partial") as unfinished, scratch_file("partial") as finished:
        unfinished.write(b"half")
        finished.write(b"whole")
        finished.publish("kept/file")
    assert os.listdir("partial") == ["in-use"]
    assert Path("kept/file").read_bytes() == b"whole"
