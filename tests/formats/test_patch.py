import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.formats.samples import (
    UPGRADES,
    hostile_pair,
    lock_report,
    real_pair,
    real_report,
    reviewed,
    write_lock,
)
from tests.kit.run import check, wheelguard
from tests.kit.wheels import build_wheel
from wheelguard import IndexOptions, Request, UsageError, verify
from wheelguard.compare.review import patch as building
from wheelguard.report.formats import render


def unpack(wheels, folder):
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            for info in archive.infolist():
                os.chmod(archive.extract(info, folder), 0o755 if info.external_attr >> 16 & 0o111 else 0o644)
    return folder


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): (path.read_bytes(), path.stat().st_mode & 0o100) for path in files}


def apply(patch, folder):
    plain_git = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    done = subprocess.run(
        ["git", "apply"], input=patch, cwd=folder, env=os.environ | plain_git, capture_output=True
    )
    assert done.returncode == 0, done.stderr


def assert_round_trip(patch, old, new):
    with tempfile.TemporaryDirectory() as scratch:
        before, after = unpack(old, Path(scratch, "old")), unpack(new, Path(scratch, "new"))
        apply(patch, before)
        assert tree(before) == tree(after)


@pytest.mark.parametrize("name", UPGRADES)
def test_the_real_upgrades_round_trip(name):
    old, new = real_pair(name)
    assert_round_trip(render(real_report(name), "patch"), [old], [new])


PATHS = st.sampled_from(
    [
        *("p/a.py", "p/b.py", "p/q/a.py", "p/app-0a1b2c3d.js", "p/app-4e5f6a7b.js", "p/x.bin"),
        *(
            "p/a b.txt",
            'p/"q".txt',
            "p/é日.txt",
            "p/-- a",
            "p/[x]#.txt",
            "{data}/scripts/s",
            "{dist_info}/LICENSE",
        ),
    ]
)
PIECES = st.sampled_from(
    [
        *(
            b"one\n",
            b"two\n",
            b"three\n",
            b"crlf\r\n",
            b"\n",
            b"no end",
            b"\r",
            b"\0",
            b"\xff",
            b"\x0c\n",
            b" \n",
        ),
        *(b"-- a/x\n", b"++ b/x\n", b"\\ No newline at end of file\n", b"@@ -1 +1 @@\n", b"many\n" * 9),
    ]
)
FILES = st.dictionaries(PATHS, st.lists(PIECES, max_size=7).map(b"".join), max_size=6)


@settings(max_examples=120)
@given(FILES, FILES, FILES, st.sets(PATHS), st.sets(PATHS), st.sampled_from(["1.0", "1.1"]))
@example({"p/a": b"file"}, {"p/a/b": b"folder"}, {}, set(), set(), "1.1")
@example({"p/a/b": b"same"}, {"p/a": b"same"}, {}, set(), set(), "1.1")
@example({"p/a": b"same"}, {"p/a/b": b"same"}, {}, set(), set(), "1.1")
@example({"{data}/purelib/p/a.py": b"1"}, {"p/a.py": b"2"}, {}, set(), set(), "1.1")
def test_generated_pairs_round_trip(before, after, shared, old_executables, new_executables, version):
    # Shared content at the start of both sides makes hunks with context, and renames with changes.
    lead = b"".join(shared.values())
    sides = [shared | {path: lead + data for path, data in side.items()} for side in (before, after)]
    with tempfile.TemporaryDirectory() as folder:
        old = build_wheel(f"{folder}/old", files=sides[0], modes=dict.fromkeys(old_executables, 0o755))
        files, modes = sides[1] | {"p/new.txt": "new"}, dict.fromkeys(new_executables, 0o755)
        new = build_wheel(f"{folder}/new", version=version, files=files, modes=modes)
        assert_round_trip(render(reviewed(old, new, patch=True), "patch"), [old], [new])


def test_the_command_prints_a_patch_that_is_inert_and_complete(tmp_path):
    old, new = hostile_pair(tmp_path)
    run = wheelguard("diff", old, new, "--format", "patch")
    assert run.exit_code == 1
    assert not any(active in run.stdout for active in ("\x1b", "\u202e", "##[", "\n ::"))
    assert_round_trip(run.stdout.encode(), [old], [new])


def test_a_lock_upgrade_is_one_patch(tmp_path):
    patch = render(lock_report(tmp_path, patch=True), "patch")
    old = [*tmp_path.glob("wheels/[ab]*-1.0-*")]
    assert_round_trip(patch, old, [*tmp_path.glob("wheels/*-2.0-*"), *tmp_path.glob("wheels/come*")])
    assert b"# Not in this patch: gone 1.0, which leaves the lock." in patch


def test_wheels_that_share_a_path_get_a_folder_each(tmp_path):
    for name in ("one", "two"):
        old = build_wheel(tmp_path / "old", name, files={"tests/t.py": f"{name} = 1\n"})
        new = build_wheel(tmp_path / "new", name, "1.1", files={"tests/t.py": f"{name} = 2\n"})
        unpack([old], tmp_path / "before" / new.stem)
        unpack([new], tmp_path / "after" / new.stem)
    apply(render(reviewed(tmp_path / "old", tmp_path / "new", patch=True), "patch"), tmp_path / "before")
    assert tree(tmp_path / "before") == tree(tmp_path / "after")


def test_a_wheel_that_was_not_compared_is_named(tmp_path):
    report = check(build_wheel(tmp_path), review=True, patch=True)
    assert b"Not in this patch: demo-1.0-py3-none-any.whl" in render(report, "patch")


def test_a_patch_past_its_limit_is_never_a_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "MOST_PATCHED_BYTES", 10)
    report = reviewed(build_wheel(tmp_path), build_wheel(tmp_path, version="1.1"), patch=True)
    assert report.verdict == "incomplete"
    assert "Choose another format" in report.results[0].checks["baseline"].detail


@pytest.mark.parametrize("review", [False, True])
def test_a_report_made_without_a_patch_says_how_to_get_one(tmp_path, review):
    report = check(build_wheel(tmp_path, version="1.1"), baseline=build_wheel(tmp_path), review=review)
    with pytest.raises(UsageError) as raised:
        render(report, "patch")
    assert "Request(patch=True)" in raised.value.advice


def test_a_package_that_enters_a_lock_needs_the_request_too(tmp_path):
    steady, come = build_wheel(tmp_path, "steady"), build_wheel(tmp_path, "come")
    old, new = write_lock(tmp_path / "old.txt", [steady]), write_lock(tmp_path / "new.txt", [steady, come])
    index = IndexOptions(no_index=True, find_links=(str(tmp_path),))
    with pytest.raises(UsageError, match="without a patch"):
        render(verify(Request(locks=(new,), baseline=old, index=index, jobs=1)), "patch")


def test_a_wheel_with_no_baseline_is_named_whatever_was_asked_for(tmp_path):
    assert b"which could not be compared" in render(check(build_wheel(tmp_path)), "patch")
