"""`wheelguard fetch`: a wheelhouse of verified wheels, or nothing."""

import os
from pathlib import Path

import pytest

from tests.kit.run import wheelguard
from tests.kit.venvs import snapshot, write_lock
from tests.kit.wheels import build_wheel
from wheelguard.api.fetch import fetch
from wheelguard.model.request import Progress, Request

LOCK = ("-r", "lock.txt", "--no-index", "--find-links", "wheels")


@pytest.fixture
def wheels():
    built = [build_wheel("wheels", "demo"), build_wheel("wheels", "other")]
    write_lock("lock.txt", *built)
    return built


@pytest.fixture
def used_house():
    build_wheel("house", "demo", "0.9")
    Path("house/demo-0.9-py3-none-any.whl.provenance").write_text("{}")
    Path("house/notes.txt").write_text("mine")
    return snapshot("house")


def test_a_pass_yields_exactly_the_locked_bytes(wheels):
    wanted = snapshot("wheels")
    build_wheel("wheels", "unlocked")
    for _ in range(2):
        assert wheelguard("fetch", *LOCK, "--dest", "new/house").exit_code == 0
        assert snapshot("new/house") == wanted
    assert os.listdir("new") == ["house"]


def test_the_copies_are_not_links_to_their_source(wheels):
    wheelguard("fetch", *LOCK, "--dest", "house")
    wanted = wheels[0].read_bytes()
    wheels[0].write_bytes(b"changed")
    assert Path("house", wheels[0].name).read_bytes() == wanted


@pytest.mark.parametrize(
    ("spoil", "exit_code"), [(lambda path: path.write_bytes(b"other"), 1), (Path.unlink, 3)]
)
def test_any_other_verdict_leaves_everything_untouched(wheels, used_house, spoil, exit_code):
    spoil(wheels[1])
    before = snapshot(".")
    for dest in ("house", "new/house"):
        assert wheelguard("fetch", *LOCK, "--dest", dest, "--others", "delete").exit_code == exit_code
    assert snapshot(".") == before


def test_unverified_wheels_in_the_folder_are_never_left_in_silence(wheels, used_house):
    refused = wheelguard("fetch", *LOCK, "--dest", "house")
    assert (refused.exit_code, "demo-0.9" in refused.stderr, snapshot("house")) == (2, True, used_house)
    assert wheelguard("fetch", *LOCK, "--dest", "house", "--others", "keep").exit_code == 0
    assert snapshot("house") == used_house | snapshot("wheels")
    assert wheelguard("fetch", *LOCK, "--dest", "house", "--others", "delete").exit_code == 0
    assert snapshot("house") == {"notes.txt": b"mine"} | snapshot("wheels")


def test_a_lock_upgrade_refreshes_the_folder(wheels):
    wheelguard("fetch", *LOCK, "--dest", "house")
    newer = build_wheel("wheels", "demo", "2.0")
    write_lock("lock.txt", newer)
    assert (wheelguard("fetch", *LOCK, "--dest", "house").exit_code, os.listdir("house")) == (0, [newer.name])


def test_another_lock_replaces_other_versions_and_nothing_more(wheels):
    wheelguard("fetch", *LOCK, "--dest", "house")
    before, newer = snapshot("house"), build_wheel("wheels", "demo", "2.0")
    words = ("fetch", "-r", "next.txt", *LOCK[2:], "--dest", "house")
    write_lock("next.txt", newer)
    assert (wheelguard(*words).exit_code, snapshot("house")) == (2, before)
    write_lock("next.txt", newer, wheels[1])
    assert (wheelguard(*words).exit_code, sorted(os.listdir("house"))) == (0, [newer.name, wheels[1].name])


def test_a_file_that_someone_replaced_is_no_longer_ours_to_delete(wheels):
    wheelguard("fetch", *LOCK, "--dest", "house")
    build_wheel("house", files={"demo/__init__.py": "patched = True\n"})
    before = snapshot("house")
    write_lock("lock.txt", build_wheel("wheels", "demo", "2.0"), wheels[1])
    assert (wheelguard("fetch", *LOCK, "--dest", "house").exit_code, snapshot("house")) == (2, before)


def test_a_file_that_changes_after_its_check_is_not_handed_over(wheels):
    class Swapper(Progress):
        def advance(self):
            build_wheel("wheels", files={"demo/__init__.py": "swapped = True\n"})

    report = fetch(Request(targets=(str(wheels[0]),), jobs=1), "house", progress=Swapper())
    assert (report.exit_code, "changed after it was verified" in report.problems[0]) == (3, True)
    assert sorted(os.listdir()) == ["lock.txt", "wheels"]


@pytest.mark.parametrize("moves_allowed", range(4))
def test_an_interrupted_swap_is_undone(wheels, used_house, monkeypatch, moves_allowed):
    real, calls = os.replace, []

    def interrupted(source, target):
        calls.append(source)
        if len(calls) == moves_allowed + 1:
            raise KeyboardInterrupt
        real(source, target)

    build_wheel("house", files={"demo/__init__.py": "older = True\n"})
    before = snapshot("house")
    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fetch(Request(targets=("wheels",), jobs=1), "house", others="delete")
    assert snapshot("house") == before


def test_two_files_of_one_name_are_refused(wheels):
    twin = build_wheel("twin", files={"demo/__init__.py": "twin = True\n"})
    run = wheelguard("fetch", wheels[0], twin, "--dest", "house", "--format", "json")
    assert (run.exit_code, run.json["verdict"], Path("house").exists()) == (3, "incomplete", False)
    assert run.json["next_command"].startswith("wheelguard fetch ")


@pytest.mark.parametrize("dest", ["lock.txt", "lock.txt/below", ""])
def test_a_destination_that_is_no_folder(wheels, dest):
    run = wheelguard("fetch", *LOCK, "--dest", dest)
    assert (run.exit_code, "not a folder" in run.stderr) == (2, True)
