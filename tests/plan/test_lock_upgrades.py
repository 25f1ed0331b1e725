import pytest

from tests.kit.index_runs import EVERYWHERE, ask, why_incomplete, write_lock, write_sdist
from tests.kit.run import findings, rules
from tests.kit.wheels import build_wheel
from wheelguard.errors import UsageError


def lock_of(index, name, *files):
    pins = {}
    for file in files:
        index.add(file)
        project, version = file.name.removesuffix(".tar.gz").split("-")[:2]
        pins.setdefault(f"{project}=={version}", []).append(file)
    return write_lock(name, pins)


def test_each_package_is_paired_with_its_old_pin(index):
    same = build_wheel("w", "same")
    old = lock_of(index, "old.txt", same, build_wheel("w"), build_wheel("w", "leaves"))
    upgraded = build_wheel("w", version="2.0", requires=["same"])
    new = lock_of(index, "new.txt", same, upgraded, build_wheel("w", "enters"))
    report = ask(index, lock=new, baseline=old)
    paired = {each.name: each.baseline and each.baseline.version for each in report.results}
    assert paired == {"demo": "1.0", "same": "1.0", "enters": None}
    assert [(each.subject, each.level) for each in findings(report, "dependency-added")] == [("same", "note")]
    assert rules(report, "error") == {"lock-package-added"}
    assert sorted(name.partition("-")[0] for name in index.downloads) == ["demo", "demo", "enters", "same"]


def test_a_hook_is_new_in_a_package_that_enters_but_not_in_one_that_stays(index):
    hooked = build_wheel("w", files={"demo.pth": "import demo\n", "demo.py": ""})
    new = lock_of(index, "new.txt", hooked)
    assert findings(ask(index, lock=new, baseline=new), "startup-") == []
    old = lock_of(index, "old.txt", build_wheel("w", "other"))
    assert findings(ask(index, lock=new, baseline=old), "startup-", "error")


def test_a_wheel_added_to_a_locked_version_is_compared_with_the_old_wheel(index):
    pure = build_wheel("w")
    added = build_wheel("w", tag="cp311-cp311-win_amd64", requires=["extra"])
    old, new = lock_of(index, "old.txt", pure), lock_of(index, "new.txt", pure, added)
    report = ask(index, lock=new, baseline=old, target=EVERYWHERE)
    assert [each.baseline.filename for each in report.results] == [pure.name] * 2
    assert "dependency-added" in rules(report, "error")


def test_a_baseline_is_held_to_the_old_locks_hash(index):
    old = lock_of(index, "old.txt", build_wheel("w"))
    new = lock_of(index, "new.txt", build_wheel("w", version="2.0"))
    index.add(build_wheel("swapped", files={"demo/__init__.py": "x = 1"}))
    report = ask(index, lock=new, baseline=old)
    assert (rules(report), report.results[0].checks["baseline"].status) == ({"lock-hash-mismatch"}, "failed")


def test_a_baseline_that_was_deleted_from_the_index_comes_from_the_cache(index):
    first = build_wheel("w")
    old, new = lock_of(index, "old.txt", first), lock_of(index, "new.txt", build_wheel("w", version="2.0"))
    served = index.files.pop(first.name)
    assert "demo 1.0 was not found" in why_incomplete(ask(index, lock=new, baseline=old))
    index.files[first.name] = served
    ask(index, lock=old)
    del index.files[first.name]
    assert ask(index, lock=new, baseline=old).results[0].baseline.version == "1.0"
    assert ask(index, lock=old).exit_code == 3


def test_an_old_pin_with_only_an_sdist_gives_no_baseline(index):
    old, new = (
        lock_of(index, "old.txt", write_sdist("w")),
        lock_of(index, "new.txt", build_wheel("w", version="2")),
    )
    (result,) = ask(index, lock=new, baseline=old).results
    assert (result.verdict, result.checks["baseline"].status) == ("pass", "skipped")


def test_since_needs_a_lock():
    with pytest.raises(UsageError, match="-r LOCK"):
        ask(None, build_wheel("w"), since="main")


def test_a_baseline_is_held_to_the_hash_that_its_index_lists(index):
    index.add(build_wheel("w")).data = b"other bytes"
    index.add(build_wheel("w", version="2.0"))
    report = ask(index, "demo==2.0", baseline="previous")
    assert (report.exit_code, rules(report)) == (1, {"release-hash-mismatch"})


def test_a_checked_package_cannot_become_a_local_folder_unseen(index):
    old = lock_of(index, "old.txt", build_wheel("w"))
    new = write_lock("new.txt", {"./vendor/demo": []})
    assert rules(ask(index, lock=new, baseline=old), "error") == {"lock-source-changed"}
    unchanged = ask(index, lock=new, baseline=new)
    assert (rules(unchanged), unchanged.exit_code) == (set(), 3)
