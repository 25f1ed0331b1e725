import email.utils
import gzip
import socket
import time

import pytest

from tests.kit.index import half_a_file, stall, status
from tests.kit.index_runs import ask, cached, why_incomplete, write_lock
from tests.kit.run import findings, rules
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.index import transport

QUICK = {"timeout": 0.5}


@pytest.fixture
def served(index):
    return index.add(build_wheel("w"))


@pytest.fixture
def pauses(monkeypatch):
    """The waits between attempts, recorded and not taken."""
    taken = []
    monkeypatch.setattr(transport, "sleep", taken.append)
    return taken


@pytest.mark.parametrize("path", ["/simple", "/files"])
@pytest.mark.parametrize(
    ("code", "cause"),
    [(401, "credentials"), (403, "Forbidden"), (404, "Not Found"), (429, "Too Many"), (500, "server error")],
)
def test_an_error_status_is_incomplete_and_named(index, served, path, code, cause):
    index.faults[path] = status(code)
    why = why_incomplete(ask(index, "demo==1.0"))
    assert f"HTTP {code}" in why
    assert cause in why
    assert cached("files") == []


def test_an_index_that_is_down():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        report = ask(f"http://127.0.0.1:{not_listening.getsockname()[1]}/simple", "demo==1.0")
    assert "Cannot reach" in why_incomplete(report)


def drip(start):
    def fault(handler):
        handler.wfile.write(start)
        while not handler.server.index.closing.wait(0.05):
            handler.wfile.write(b"x")

    return fault


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        ("/simple", stall),
        ("/files", half_a_file(then_stall=True)),
        ("/files", drip(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")),
        ("/files", drip(b"HTTP/1.1 200 OK\r\nX-Slow: ")),
    ],
    ids=["no answer", "half a body", "dripping body", "dripping headers"],
)
def test_a_stall_times_out(index, served, path, fault):
    index.faults[path] = fault
    assert "stalled" in why_incomplete(ask(index, "demo==1.0", options=QUICK))
    assert cached("files") == cached("partial") == []


@pytest.mark.parametrize(("declare_length", "listed_size"), [(True, False), (False, True), (False, False)])
def test_a_download_cut_short_is_incomplete_and_not_a_mismatch(index, served, declare_length, listed_size):
    served.size *= listed_size
    index.faults["/files"] = half_a_file(declare_length=declare_length)
    assert "cut short" in why_incomplete(ask(index, "demo==1.0"))
    assert cached("files") == cached("partial") == []


def test_other_bytes_than_the_index_lists_fail_and_are_not_kept(index, served):
    other = build_wheel("other", files={"demo/__init__.py": "x = 1"})
    served.data = other.read_bytes()
    report = ask(index, "demo==1.0")
    assert (report.exit_code, rules(report)) == (1, {"release-hash-mismatch"})
    assert findings(report)[0].evidence.observed == f"sha256:{sha256_of(other)}"
    assert cached("files") == []


@pytest.mark.parametrize("listed_hash", ["the old one", "the new one", "none"])
def test_other_bytes_than_the_lock_accepts_fail_and_are_not_kept(index, listed_hash):
    locked = build_wheel("w")
    served = index.add(build_wheel("other", files={"demo/__init__.py": "x = 1"}))
    served.hashes = {"the old one": {"sha256": sha256_of(locked)}, "none": {}}.get(listed_hash, served.hashes)
    report = ask(index, lock=write_lock(pins={"demo==1.0": [locked]}))
    assert (report.exit_code, rules(report)) == (1, {"lock-hash-mismatch"})
    assert cached("files") == []


def test_switching_a_rule_off_does_not_pass_a_file_that_was_never_examined(index, served):
    served.data = b"other"
    report = ask(index, "demo==1.0", policy='[rules]\nrelease-hash-mismatch = "off"')
    assert "No file was examined" in why_incomplete(report)


def test_passing_failures_are_retried_with_growing_pauses(index, served, pauses):
    index.faults["/files"] = status(503, times=3)
    assert ask(index, "demo==1.0", options={"retries": None}).exit_code == 0
    assert pauses == [0.25, 0.5, 1]


def test_a_refusal_is_not_retried(index, served, pauses):
    index.faults["/simple"] = status(403)
    assert ask(index, "demo==1.0", options={"retries": None}).exit_code == 3
    assert len(index.requests) == 1


def test_retry_after_is_honoured(index, served, pauses):
    index.faults["/simple"] = status(429, {"Retry-After": "7"}, times=1)
    assert ask(index, "demo==1.0", options={"retries": None}).exit_code == 0
    assert pauses == [7]


def test_a_wait_beyond_patience_ends_the_run_at_once(index, served, pauses):
    in_an_hour = email.utils.formatdate(time.time() + 3600, usegmt=True)
    index.faults["/simple"] = status(429, {"Retry-After": in_an_hour})
    assert "asked for a wait" in why_incomplete(ask(index, "demo==1.0", options={"retries": None}))
    assert pauses == []


def test_a_dead_index_is_not_asked_about_every_package(index, pauses):
    index.faults["/"] = status(500)
    report = ask(index, *(f"demo{number}==1.0" for number in range(200)))
    assert [result.verdict for result in report.results] == ["incomplete"] * 200
    assert len(index.requests) < 50


def test_failing_packages_do_not_stop_the_others(index, served):
    index.faults["/simple/broken"] = status(500)
    report = ask(index, "demo==1.0", *(f"broken{number}==1.0" for number in range(3)), options={"retries": 1})
    assert [each.verdict for each in report.results] == ["incomplete"] * 3 + ["pass"]


@pytest.mark.parametrize("setting", ["index-reply-size", "download-size"])
def test_a_reply_past_its_limit_is_refused(index, served, setting):
    assert f"limits.{setting}" in why_incomplete(ask(index, "demo==1.0", policy=f"[limits]\n{setting} = 100"))


def test_the_limit_counts_inflated_bytes(index):
    bomb = gzip.compress(bytes(5_000_000))
    index.faults["/"] = lambda handler: handler.reply(200, bomb, {"Content-Encoding": "gzip"})
    report = ask(index, "demo==1.0", policy="[limits]\nindex-reply-size = 100000")
    assert "limits.index-reply-size" in why_incomplete(report)


@pytest.mark.parametrize(
    ("location", "cause"), [("/simple/demo/", "in a loop"), ("file:///absent", "insecure or invalid")]
)
def test_a_bad_redirect(index, location, cause):
    index.faults["/"] = status(302, {"Location": location})
    assert cause in why_incomplete(ask(index, "demo==1.0"))


def test_a_remote_index_cannot_point_at_a_local_file(index):
    wheel = build_wheel("w")
    index.add(wheel, url=wheel.absolute().as_uri())
    assert "not an HTTP URL" in why_incomplete(ask(index, "demo==1.0"))


def test_a_missing_version_names_those_that_exist(index, served):
    assert "which lists 1.0" in why_incomplete(ask(index, "demo==2.0"))
