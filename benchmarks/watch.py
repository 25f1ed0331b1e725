"""`wheelguard watch` on real data. Run from the checkout's root.

python benchmarks/watch.py nightlies [--pinned] [--rough]   real nightlies, revealed day by day
python benchmarks/watch.py quiet LOCK                       a morning with nothing new, against its listings
"""

import argparse
import compileall
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

from timing import ratio, side_by_side

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.kit.index import Index, stall, status
from tests.kit.index_runs import write_lock
from tests.kit.real import ROOT, index_url, manifest, real_file
from tests.kit.run import COMMAND, wheelguard

PROJECTS = ("skypilot-nightly", "torchx-nightly")
# With --rough. The run is killed in a download, and in the middle of its checks.
INDEX_DOWN, FILES_DOWN, KILLED, KILLED_LATER = {4, 5, 6, 21}, {10, 25}, {13, 14, 27}, {17, 22}
# The least that any tool must do: ask for each page once, on as many connections as `watch` uses.
FETCH_LISTINGS = """
import re, sys, requests
from concurrent.futures import ThreadPoolExecutor
session = requests.Session()
for scheme in ("http://", "https://"):
    session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=16))
session.headers["Accept"] = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
names = re.findall(r"(?m)^([\\w.-]+)(?:\\[.*\\])?==", open(sys.argv[2]).read())
with ThreadPoolExecutor(16) as threads:
    for reply in threads.map(session.get, [f"{sys.argv[1].rstrip('/')}/{name}/" for name in names]):
        reply.raise_for_status()
"""


def kill(index: Index, words: list[str], *, in_download: bool) -> None:
    asked = threading.Event()
    index.faults["/files"] = lambda handler: asked.set() or (stall(handler) if in_download else False)
    with subprocess.Popen([*COMMAND, *words], start_new_session=True, stdout=subprocess.PIPE) as process:
        assert asked.wait(300)
        threading.Event().wait(0 if in_download else 0.4)
        os.killpg(process.pid, signal.SIGKILL)
        assert not process.stdout.read(), "The run ended before it could be killed."


def outcome(result: dict) -> tuple[object, ...]:
    return result["verdict"], result["sha256"], result["baseline"], result["findings"]


def nightlies(projects: list[str], is_pinned: bool, is_rough: bool) -> None:
    rows = manifest("nightly-runs.tsv")
    runs = {name: [row for row in rows if row["project"] == name] for name in projects}
    reported: Counter[tuple[str, str]] = Counter()
    verdicts: Counter[tuple[str, str]] = Counter()
    with Index() as index:
        common = ["--policy=nightly", "--index-url", index.url, "--retries=0", "--format=json"]
        first = {
            f"{name}=={run[0]['version']}": [real_file(run[0]["filename"])] for name, run in runs.items()
        }
        words = [
            "watch",
            *(["-r", write_lock(pins=first)] if is_pinned else projects),
            "--state=state",
            *common,
        ]
        baselines = {name: run[0]["version"] if is_pinned else None for name, run in runs.items()}
        for day in range(max(map(len, runs.values()))):
            for row in (run[day] for run in runs.values() if day < len(run)):
                index.add(real_file(row["filename"]))
            index.faults.clear()
            if is_rough and day in KILLED | KILLED_LATER:
                kill(index, words, in_download=day in KILLED)
                continue
            if is_down := is_rough and day in INDEX_DOWN | FILES_DOWN:
                index.faults["/simple" if day in INDEX_DOWN else "/files"] = status(503)
            done = wheelguard(*words)
            judged = [each for each in done.json["results"] if each["verdict"] != "incomplete"]
            fails = any(each["verdict"] == "fail" for each in judged)
            assert done.exit_code == (1 if fails else 3 if is_down else 0), done.output
            order = {row["filename"]: number for number, row in enumerate(rows)}
            for result in sorted(judged, key=lambda each: order[each["filename"]]):
                name, version, old = result["name"], result["version"], baselines[result["name"]]
                pair = [f"{name}=={version}", *([f"--baseline={name}=={old}"] if old else [])]
                (verified,) = wheelguard("verify", *pair, *common).json["results"]
                assert outcome(result) == outcome(verified), f"watch and verify differ on {pair}"
                reported[name, version] += 1
                verdicts[name, result["verdict"]] += 1
                if result["verdict"] == "pass" and not is_pinned:
                    baselines[name] = version
        last = wheelguard(*words)
    assert (last.exit_code, last.json["news"]) == (0, [])
    assert reported == {(name, row["version"]): 1 for name, run in runs.items() for row in run[is_pinned:]}
    print(f"{len(reported)} releases, each reported once with verify's result: {dict(verdicts)}")
    print(f"{len(last.json['waiting'])} still wait for a review")


def quiet(lock: str, state: str, rounds: int) -> None:
    words = ["watch", "-r", lock, "--state", state, "--index-url", index_url()]
    for _ in range(2):
        digest = wheelguard(*words, "--last=1", "--format=json").json
        print(f"{digest['watched']} projects, {len(digest['news'])} new, {len(digest['waiting'])} waiting")
    # As an installer leaves it. Under PYTHONDONTWRITEBYTECODE each run would compile it anew.
    compileall.compile_dir(ROOT / "wheelguard", quiet=1)
    # With an empty cache, any wheel that a run needed would have to arrive in it.
    commands: dict[str, list[object]] = {
        "watch": [*COMMAND, *words, "--cache-dir=empty"],
        "listings": [sys.executable, "-c", FETCH_LISTINGS, index_url(), lock],
    }
    timings = side_by_side(commands, rounds)
    for label, timing in timings.items():
        print(f"{label:<10}{timing}, exit {timing.exit_code}")
    print(f"time, as a multiple of the listings': {ratio(*timings.values())}")
    print(f"files downloaded: {sum(each.is_file() for each in Path('empty/files').rglob('*'))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["nightlies", "quiet"])
    parser.add_argument("lock", nargs="?", type=os.path.abspath)
    parser.add_argument(
        "--pinned", action="store_true", help="Pin the first release, in place of a bare name."
    )
    parser.add_argument("--rough", action="store_true", help="Kill the run, or stop the index, on 11 days.")
    parser.add_argument("--project", action="append", choices=PROJECTS, help="Default: both.")
    parser.add_argument("--state", type=os.path.abspath, help="Keep it here, to spare the next first run.")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["WHEELGUARD_CACHE_DIR"] = os.path.join(scratch, "cache")
        if options.what == "nightlies":
            nightlies(options.project or list(PROJECTS), options.pinned, options.rough)
        else:
            quiet(options.lock or parser.error("Name a lock."), options.state or "state", options.rounds)


if __name__ == "__main__":
    main()
