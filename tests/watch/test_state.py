"""The state file: when it is written, what it may hold, and what it cannot do."""

import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from tests.kit.index import Index, stall
from tests.kit.index_runs import write_lock
from tests.kit.run import COMMAND, in_process
from tests.watch.days import LAUNCH, STATE, morning, publish, told
from wheelguard import IncompleteError, IndexOptions, Request, UsageError, watch


@pytest.fixture(autouse=True)
def seen(index):
    wheel = publish(index, "1.0")
    morning(index, "demo")
    return wheel


def words(index, *more):
    return ["watch", "demo", "--state", str(STATE), "-i", index.url, "--jobs=1", *more]


def test_a_state_that_calls_a_bad_release_good_does_not_make_it_a_baseline(index):
    for version in ("1.1", "1.2"):
        publish(index, version, LAUNCH)
    morning(index, "demo")
    STATE.write_text(STATE.read_text().replace('"fail"', '"pass"'))
    publish(index, "1.3", LAUNCH)
    assert told(morning(index, "demo")) == [("1.0", "1.3", "fail")]


def test_a_run_that_is_killed_leaves_the_news_for_the_next(index):
    publish(index, "1.1", LAUNCH)
    before, asked = STATE.read_bytes(), threading.Event()
    index.faults["/files/demo-1.1"] = lambda handler: asked.set() or stall(handler)
    with subprocess.Popen([*COMMAND, *words(index)], start_new_session=True) as process:
        assert asked.wait(120)
        os.killpg(process.pid, signal.SIGKILL)
    index.faults.clear()
    assert STATE.read_bytes() == before
    assert told(morning(index, "demo")) == [("1.0", "1.1", "fail")]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no device that is always full")
def test_a_report_that_cannot_be_written_leaves_the_news_for_the_next(index):
    publish(index, "1.1", LAUNCH)
    with pytest.raises(IncompleteError, match="could not be written"):
        in_process(*words(index, "--output=json=/dev/full"))
    assert [in_process(*words(index, *more)).exit_code for more in ([], [])] == [1, 0]


def test_report_only_still_remembers(index):
    publish(index, "1.1", LAUNCH)
    first = in_process(*words(index, "--report-only"))
    assert (first.exit_code, first.stdout.startswith("FAIL"), morning(index, "demo").news) == (0, True, ())


def test_nothing_new_leaves_the_same_bytes_and_other_projects_are_kept(index):
    before = STATE.read_bytes()
    morning(index, "demo")
    assert STATE.read_bytes() == before
    publish(index, "1.0", name="other")
    morning(index, "other")
    assert morning(index, "demo").news == ()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:40], "is damaged"),
        (lambda _: "demo==1.0\n", "no state of"),
        (lambda _: '{"results": []}', "no state of"),
        (lambda _: '{"a":' + "[" * 100_000, "no state of"),
        (lambda text: text.replace('"1.0"', '"1.0; rm"'), "is damaged"),
        (lambda text: text.replace('"1.0"', '"one"'), "is damaged"),
        (lambda _: json.dumps({"wheelguard_watch": 2, "projects": []}), "has format 2"),
    ],
)
def test_a_file_that_is_no_state_is_refused_and_kept(index, edit, message):
    STATE.write_text(text := edit(STATE.read_text()))
    with pytest.raises(UsageError, match=message):
        morning(index, "demo")
    assert STATE.read_text() == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_state_is_read_however_it_was_saved(index, encoding):
    STATE.write_text(STATE.read_text(), encoding=encoding, newline="\r\n")
    assert morning(index, "demo").news == ()


def test_an_empty_file_is_a_first_run_and_a_folder_is_made(index):
    STATE.write_text("")
    assert told(morning(index, "demo")) == [(None, "1.0", "pass")]
    in_process(*words(index, "--state=new/state.json"))
    assert Path("new/state.json").read_bytes() == STATE.read_bytes()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--output=json=state.json"], "would overwrite"),
        (["--state=a.json", "--output=json=a.json"], "would overwrite"),
        (["--state="], "is empty"),
        (["--state=."], "Cannot read"),
        (["demo==1.0"], "not a project's name"),
        (["--output=patch=a.patch"], "Only `wheelguard diff`"),
    ],
)
def test_a_wrong_command_line(index, more, message):
    with pytest.raises(UsageError, match=message):
        in_process(*words(index, *more))


def test_an_offline_run_is_no_all_clear(index):
    assert in_process(*words(index, "--offline")).exit_code == 3


def test_no_credential_reaches_the_state_or_the_digest(seen):
    with Index(login="user:hunter2secret") as private:
        private.add(seen)
        publish(private, "1.1", requires=["other"])
        lock = write_lock(pins={"demo==1.0": [seen]}, header=f"--index-url {private.url_with_login}")
        digest = watch(Request(locks=lock, index=IndexOptions(retries=0), jobs=1), STATE)
    assert (digest.exit_code, private.url in digest.next_command) == (1, True)
    assert "hunter2" not in repr(digest) + STATE.read_text()
