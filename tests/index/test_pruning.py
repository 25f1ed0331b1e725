import os
import threading
import time
from pathlib import Path

import click
import pytest

import wheelguard
from tests.kit.index_runs import ask
from tests.kit.run import in_process
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.index import pruning
from wheelguard.index.cache import Cache

DAY = 24 * 3600


def put(project, size, days_ago):
    path = Path(Cache().path_for(project, f"{size:064x}", f"{project}-1-py3-none-any.whl"))
    path.parent.mkdir(parents=True)
    path.write_bytes(bytes(size))
    age(path.parent, days_ago)
    return path


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)


def kept():
    return list(wheelguard.cache_usage().projects)


def test_show_counts_what_a_run_left(index):
    index.add(wheel := build_wheel("w"))
    ask(index, "demo==1.0")
    usage = in_process("cache", "--format", "json").json
    assert (usage["releases"], usage["answers"]) == (1, 1)
    assert usage["projects"] == {"demo": wheel.stat().st_size}
    assert "1 file of 1 project, and 1 index answer" in in_process("cache", "show").stdout
    assert "0 files" in in_process("cache", "--cache-dir", "absent", "show").stdout


@pytest.mark.parametrize(
    ("options", "left"),
    [
        (["--max-size", "6kB"], ["new", "middle", "old"]),
        (["--max-size", "5k"], ["new", "middle"]),
        (["--max-size", "3 KiB"], ["new"]),
        (["--max-size", "0"], []),
        (["--max-size", "0", "--dry-run"], ["new", "middle", "old"]),
        (["--unused-days", "10"], ["new", "middle"]),
        (["--unused-days", "10", "--max-size", "4000"], ["new"]),
    ],
)
def test_the_least_lately_used_go_first(options, left):
    put("old", 1000, 30), put("middle", 2000, 5), put("new", 3000, 1)
    assert in_process("cache", "prune", *options).exit_code == 0
    assert kept() == left


def test_a_file_that_a_run_has_just_found_stays(index):
    index.add(build_wheel("w"))
    ask(index, "demo==1.0")
    (folder,) = Path(Cache().folder).glob("files/demo/*")
    age(folder, 90)
    ask(index, "demo==1.0")
    assert "--force" in in_process("cache", "prune", "--max-size", "0").stdout
    assert kept() == ["demo"]
    in_process("cache", "prune", "--max-size", "0", "--force")
    assert wheelguard.cache_usage().size == 0
    assert ask(index, "demo==1.0").exit_code == 0


def test_a_file_that_is_found_while_the_cache_is_measured_stays(monkeypatch):
    path, remove = put("demo", 10, 9), pruning._remove
    monkeypatch.setattr(pruning, "_remove", lambda entry: Cache().note_use(str(path)) or remove(entry))
    assert wheelguard.prune_cache(max_size=0).spared == 10
    assert path.exists()


def test_an_approved_local_wheel_stays_as_the_next_baseline():
    wheel = build_wheel("w")
    Cache().keep("demo", wheel.name, str(wheel), sha256_of(wheel))
    age(next(Path(Cache().folder).glob("files/demo/*")), 90)
    put("other", 10, 1)
    assert list(wheelguard.prune_cache(unused_days=0).left.projects) == kept() == ["demo"]


def test_nothing_but_the_caches_own_files_goes(tmp_path):
    root, digest = Path(Cache().folder), "a" * 64
    others = [root / "notes.txt", root / "files/demo/drafts/a.txt", root / "listings/a.txt"]
    others += [root / "receipts" / digest, tmp_path / digest / "a.whl"]
    for path in others:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    (root / "files/linked").symlink_to(tmp_path)
    (root / "files/demo" / digest).symlink_to(tmp_path / digest)
    assert wheelguard.prune_cache(max_size=0, force=True).removed == 0
    assert all(path.exists() for path in others)


def test_files_can_be_added_while_all_are_pruned():
    wheel, over = build_wheel("w"), threading.Event()

    def prune():
        while not over.is_set():
            wheelguard.prune_cache(max_size=0, force=True)

    pruner = threading.Thread(target=prune)
    pruner.start()
    try:
        for _ in range(300):
            Cache().keep("demo", wheel.name, str(wheel), sha256_of(wheel))
    finally:
        over.set()
        pruner.join()
    assert wheelguard.cache_usage().releases <= 1


@pytest.mark.parametrize(
    "options",
    [[], ["--unused-days", "-1"], ["--unused-days", "nan"], ["--max-size", "0", "--cache-dir", ""]],
)
def test_a_wrong_request_removes_nothing(options):
    put("demo", 10, 9)
    with pytest.raises(wheelguard.UsageError):
        in_process("cache", "prune", *options)
    assert kept() == ["demo"]


def test_a_size_that_is_none_is_explained():
    assert "such as 500MB" in click.unstyle(in_process("cache", "prune", "--max-size", "lots").stderr)
