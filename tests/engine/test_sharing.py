"""One engine for many runs and threads, in a process that is not wheelguard's."""

import gc
import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.kit.index import Index, isolate_installer_settings
from tests.kit.mirror import read_audit
from tests.kit.run import rules
from tests.kit.venvs import make_venv
from tests.kit.wheels import build_wheel
from wheelguard import Engine, IndexOptions, Request, UsageError, approve, render, verify, with_next_command

LAUNCH = "import os\nos.system('true')\n"
# An invalid escape makes the parser warn, and the sum is deeper than Python's default recursion limit.
AWKWARD = 'pattern = "\\d"\ntotal = ' + "+".join(["len(pattern)"] * 1500) + "\n"

# Notes every call that changes the whole process, since a change that is undone still reaches other threads.
CALLER = """
import gc, json, logging, os, signal, sys, threading, warnings
import psutil, wheelguard

touched, caller = [], os.getpid()
def watch(owner, name):
    real = getattr(owner, name)
    def noting(*arguments, **keywords):
        if os.getpid() == caller and sys._getframe(1).f_globals["__name__"].startswith("wheelguard"):
            touched.append(name)
        return real(*arguments, **keywords)
    setattr(owner, name, noting)
for owner, names in {
    gc: "enable disable freeze set_threshold", sys: "setrecursionlimit", threading: "stack_size",
    warnings: "catch_warnings simplefilter filterwarnings", signal: "signal", os: "chdir putenv umask",
    logging.Logger: "setLevel addHandler",
}.items():
    for name in names.split():
        watch(owner, name)

def state():
    me = psutil.Process()
    return [
        id(sys.modules["__main__"]), sys.getrecursionlimit(), gc.isenabled(), gc.get_threshold(), os.getcwd(),
        dict(os.environ), sys.path[:], me.children(), me.num_fds(), threading.active_count(),
        signal.pthread_sigmask(signal.SIG_BLOCK, []),
    ]

def call(request):
    return wheelguard.verify(wheelguard.Request(**request)).verdict

warnings.resetwarnings()
warnings.simplefilter("error", SyntaxWarning)
warnings.filterwarnings("error", "invalid escape")
before, threads, requests = state(), int(sys.argv[1]), json.loads(sys.argv[2])
if threads:
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(threads) as pool:
        verdicts = list(pool.map(call, requests))
else:
    verdicts = list(map(call, requests))
print(json.dumps({"verdicts": verdicts, "touched": touched, "same": state() == before}))
"""


def from_a_script(threads, requests):
    Path("caller.py").write_text(CALLER)
    command = [sys.executable, "caller.py", str(threads), json.dumps(requests)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.stderr == ""
    return json.loads(done.stdout)


@pytest.fixture
def upgrades():
    """Folders of two wheels that are large enough for two workers: the old ones, honest and hostile."""
    for folder, version, code in (("old", "1", ""), ("honest", "2", AWKWARD), ("hostile", "2", LAUNCH)):
        for name in ("one", "two"):
            noise = random.Random(name).randbytes(600_000)
            build_wheel(
                folder, name, version, files={f"{name}/__init__.py": code, f"{name}/noise.dat": noise}
            )
    return [{"targets": folder, "baseline": "old"} for folder in ("honest", "hostile")]


def test_sixteen_calls_from_four_threads_get_their_verdicts_and_change_nothing(upgrades):
    said = from_a_script(4, [each | {"jobs": 2} for each in upgrades] * 8)
    assert said == {"verdicts": ["pass", "fail"] * 8, "touched": [], "same": True}


def test_calls_with_one_job_change_nothing_either(upgrades):
    make_venv("venv", with_pip=True)
    build_wheel("hooked", files={"a.pth": "import demo", "demo/__init__.py": AWKWARD})
    others = [
        {"env": "venv"},
        {"targets": "hooked"},
        {"targets": "honest"},
        {"targets": "honest", "review": True},
    ]
    said = from_a_script(0, [each | {"jobs": 1} for each in (*upgrades, *others)])
    assert said == {"verdicts": ["pass", "fail", *["pass"] * 4], "touched": [], "same": True}


def test_threads_share_one_engine_and_its_two_workers(upgrades):
    requests = [Request(**each) for each in upgrades]
    expected = [render(verify(each), "json") for each in requests]
    before = set(psutil.Process().children())
    with Engine(jobs=2) as engine, ThreadPoolExecutor(4) as threads:
        first = [render(each, "json") for each in threads.map(engine.verify, requests * 8)]
        workers = set(psutil.Process().children()) - before
        engine.verify(requests[0])
        assert (len(workers), set(psutil.Process().children()) - before) == (2, workers)
    assert (first, set(psutil.Process().children())) == (expected * 8, before)


def test_threads_that_outlive_the_main_thread_finish_their_calls(upgrades):
    script = (
        "import threading, wheelguard\n"
        "def later():\n"
        "    threading.main_thread().join()\n"
        "    print(wheelguard.verify(wheelguard.Request(targets='hostile', baseline='old')).verdict)\n"
        "threading.Thread(target=later).start()\n"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    # Python 3.12 alone starts no thread once the main one has ended.
    assert done.stdout == "fail\n" or sys.version_info[:2] == (3, 12)


def test_a_forked_worker_keeps_none_of_the_callers_files_open():
    script = (
        "import os, wheelguard\n"
        "reader, writer = os.pipe()\n"
        "with wheelguard.Engine() as engine:\n"
        f"    engine.verify(wheelguard.Request(targets={str(build_wheel('.'))!r}, all_code=True))\n"
        "    os.close(writer)\n"
        "    print(os.read(reader, 1))\n"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120).stdout == b"b''\n"


def test_one_engine_verifies_replays_and_audits(monkeypatch):
    isolate_installer_settings(monkeypatch)
    with Index() as index:
        index.add(build_wheel("mirror"))
        index.add(build_wheel("mirror", version="2.0", requires=["more"]))
        with Engine(index=IndexOptions(index_url=index.url), jobs=1) as engine:
            assert rules(engine.verify(Request(targets="demo==2.0", baseline="demo==1.0")), "error") == {
                "dependency-added"
            }
            assert [each.verdict for each in engine.replay("demo", 2).results] == ["pass", "fail"]
            assert engine.audit(Request(), "out.jsonl").verdict == "pass"
    assert len(read_audit("out.jsonl")[0]) == 2


def test_an_edit_counts_after_a_reload_and_a_broken_one_changes_nothing():
    request = Request(targets=build_wheel(".", version="2", requires=["more"]), baseline=build_wheel("."))
    with Engine() as engine:
        approve(request, "Reviewed")
        assert engine.verify(request).verdict == "fail"
        engine.reload()
        assert engine.verify(request).verdict == "pass"
        Path("wheelguard.toml").write_text("version = ")
        with pytest.raises(UsageError, match="not valid TOML"):
            engine.reload()
        assert engine.verify(request).verdict == "pass"


@pytest.mark.parametrize(
    "setting",
    [{"policy": "default"}, {"approvals": os.devnull}, {"jobs": 3}, {"index": IndexOptions(offline=True)}],
)
def test_a_request_cannot_change_the_engines_settings_unnoticed(setting):
    wheel = build_wheel(".")
    with Engine(policy="strict") as engine:
        assert engine.verify(Request(targets=wheel, policy="strict")).policy.source == "strict"
        with pytest.raises(UsageError, match=f"`{next(iter(setting))}` is not the engine's"):
            engine.verify(Request(targets=wheel, **setting))
    with pytest.raises(UsageError, match="closed"):
        engine.verify(Request(targets=wheel))


def test_a_reload_in_another_folder_does_not_swap_the_policy(tmp_path, monkeypatch):
    Path("wheelguard.toml").write_text('version = 1\nfiles.deny = ["python"]')
    request = Request(targets=build_wheel(tmp_path))
    with Engine() as engine:
        monkeypatch.chdir(tmp_path)
        with pytest.raises(UsageError, match="Reload it from there"):
            engine.reload()
        assert engine.verify(request).verdict == "fail"


def test_the_next_command_can_carry_the_engines_settings():
    request = Request(targets=build_wheel(".", version="2", requires=["more"]), baseline=build_wheel("."))
    with Engine(policy="strict") as engine:
        report = with_next_command(engine.verify(request), engine.complete(request))
    assert "--policy strict" in report.next_command


def test_a_dropped_engine_ends_its_workers(upgrades):
    before = set(psutil.Process().children())
    assert Engine(jobs=2).verify(Request(**upgrades[0])).verdict == "pass"
    gc.collect()
    assert set(psutil.Process().children()) == before


def test_a_python_that_cannot_start_workers_is_named(upgrades, monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    # From a second thread, so that workers are not forked.
    with ThreadPoolExecutor(1) as thread:
        report = thread.submit(verify, Request(**upgrades[0], jobs=2)).result()
    assert (report.verdict, "sys.executable" in report.results[0].checks["archive"].detail) == (
        "incomplete",
        True,
    )
