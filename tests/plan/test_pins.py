import hashlib
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.kit.index import status
from tests.kit.index_runs import EVERYWHERE, LINUX, ask, filenames, why_incomplete, write_lock, write_sdist
from tests.kit.run import rules
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.checks.table import CATALOGUE
from wheelguard.engine.plan import Context
from wheelguard.engine.planning import make_plan
from wheelguard.index.client import IndexClient
from wheelguard.model.policy import Limits
from wheelguard.model.request import IndexOptions, Request
from wheelguard.policy.criteria import load_criteria

NATIVE = "cp311-cp311-manylinux2014_x86_64"
WINDOWS = "cp311-cp311-win_amd64"
OTHER_CONTENT = {"demo/__init__.py": "x = 1"}
SDISTS_ALLOWED = '[dependencies]\nsdists = ["demo"]'


def plan_for(request):
    context = Context(request=request, criteria=load_criteria(request, CATALOGUE), now=datetime.now(UTC))
    client = IndexClient(request.index)
    return make_plan(context, lambda locks: client.session(locks, lambda _: Limits(), context.progress))


def published(index, *files):
    for file in files:
        index.add(file)
    return list(files)


def write_pylock(wheel, url, index_url=None):
    bound = f'index = "{index_url}"' if index_url else ""
    Path("pylock.toml").write_text(
        f"""lock-version = "1.0"
        created-by = "tests"
        [[packages]]
        name = "demo"
        version = "1.0"
        {bound}
        wheels = [{{ name = "{wheel.name}", url = "{url}", hashes = {{ sha256 = "{sha256_of(wheel)}" }} }}]"""
    )
    return "pylock.toml"


def test_a_better_wheel_that_the_lock_does_not_accept_is_passed_over(index):
    pure, _ = published(index, build_wheel("w"), build_wheel("w", tag=NATIVE))
    (result,) = ask(index, lock=write_lock(pins={"demo==1.0": [pure]}), target=LINUX).results
    assert (result.verdict, result.filename, result.trust) == ("pass", pure.name, ("lock-hash",))


def test_a_hash_of_another_algorithm_than_the_index_lists(index):
    (wheel,) = published(index, build_wheel("w"))
    for data, exit_code in ((wheel.read_bytes(), 0), (b"other", 1)):
        lock = write_lock(pins={f"demo==1.0 --hash=sha512:{hashlib.sha512(data).hexdigest()}": []})
        assert ask(index, lock=lock).exit_code == exit_code


def test_markers_follow_the_target(index):
    published(index, build_wheel("w"), build_wheel("w", "winonly"))
    lock = write_lock(pins={"demo==1.0": [], "winonly==1.0 ; sys_platform == 'win32'": []})
    report = ask(index, lock=lock, target=LINUX)
    assert ([each.name for each in report.results], [each.name for each in report.not_checked]) == (
        ["demo"],
        ["winonly"],
    )
    assert len(ask(index, lock=lock, target=EVERYWHERE).results) == 2


def test_all_platforms_takes_every_wheel_in_the_lock_and_no_other(index):
    locked = published(index, build_wheel("w", tag=NATIVE), build_wheel("w", tag=WINDOWS), write_sdist("w"))
    published(index, build_wheel("w"))
    report = ask(index, lock=write_lock(pins={"demo==1.0": locked}), target=EVERYWHERE)
    assert (report.exit_code, filenames(report)) == (0, [wheel.name for wheel in locked[:2]])


def test_all_platforms_notices_a_wheel_that_was_replaced_or_deleted(index):
    locked = published(index, build_wheel("w", tag=NATIVE), build_wheel("w", tag=WINDOWS), write_sdist("w"))
    lock = write_lock(pins={"demo==1.0": locked})
    published(index, build_wheel("other", tag=WINDOWS, files=OTHER_CONTENT))
    assert rules(ask(index, lock=lock, target=EVERYWHERE)) == {"lock-hash-mismatch"}
    del index.files[locked[1].name]
    assert "No source lists 1 file" in why_incomplete(ask(index, lock=lock, target=EVERYWHERE))


def test_all_platforms_from_a_wheelhouse_may_lack_the_sdist_but_no_wheel():
    locked = [build_wheel("house", tag=NATIVE), build_wheel("house", tag=WINDOWS), write_sdist("elsewhere")]
    lock, options = write_lock(pins={"demo==1.0": locked}), {"find_links": ("house",)}
    report = ask(None, lock=lock, options=options, target=EVERYWHERE)
    assert (report.exit_code, [each.name for each in report.not_checked]) == (0, ["demo"])
    locked[1].unlink()
    assert "No source lists 2 files" in why_incomplete(
        ask(None, lock=lock, options=options, target=EVERYWHERE)
    )


def test_a_replaced_wheel_is_a_mismatch_though_the_sdist_still_matches(index):
    lock = write_lock(pins={"demo==1.0": published(index, build_wheel("w"), write_sdist("w"))})
    published(index, build_wheel("other", files=OTHER_CONTENT))
    assert rules(ask(index, lock=lock)) == {"lock-hash-mismatch"}


def test_a_lock_made_for_another_platform(index):
    windows, _ = published(index, build_wheel("w", tag=WINDOWS), build_wheel("w", tag=NATIVE))
    report = ask(index, lock=write_lock(pins={"demo==1.0": [windows]}), target=LINUX)
    assert "no file with a hash in the lock for Python 3.11" in why_incomplete(report)


def test_an_sdist_passes_only_if_the_policy_names_it(index):
    (sdist,) = published(index, write_sdist("w"))
    lock = write_lock(pins={"demo==1.0": [sdist]})
    assert rules(ask(index, lock=lock), "error") == {"lock-sdist-only"}
    assert len(index.downloads) == 1
    report = ask(index, lock=lock, policy=SDISTS_ALLOWED)
    assert (report.exit_code, report.results[0].trust) == (0, ("lock-hash",))
    assert sha256_of(report.attachments[0].file.path) == report.results[0].sha256 == sha256_of(sdist)


def test_an_allowed_sdist_is_still_held_to_its_hash_and_its_release(index):
    (sdist,) = published(index, write_sdist("w"))
    lock = write_lock(pins={"demo==1.0": [sdist]})
    index.add(sdist, yanked=True)
    assert rules(ask(index, lock=lock, policy=SDISTS_ALLOWED), "error") == {"release-yanked"}
    sdist.write_bytes(b"other")
    index.add(sdist)
    assert rules(ask(index, lock=lock, policy=SDISTS_ALLOWED), "error") == {"lock-hash-mismatch"}


@pytest.mark.parametrize("named_by", ["find-links", "target"])
def test_local_wheels_are_held_to_the_lock(named_by):
    lock = write_lock(pins={"demo==1.0": [build_wheel("house")]})
    targets, options = ((), {"find_links": ("house",)}) if named_by == "find-links" else (("house",), {})
    (result,) = ask(None, *targets, lock=lock, options=options).results
    assert (result.verdict, result.trust) == ("pass", ("lock-hash",))
    build_wheel("house", files=OTHER_CONTENT)
    assert rules(ask(None, *targets, lock=lock, options=options)) == {"lock-hash-mismatch"}


def test_a_wheel_by_url_is_fetched_and_checked(index):
    (wheel,) = published(index, build_wheel("w"))
    lock = write_lock(pins={f"demo @ {index.root}/files/{wheel.name}": [wheel]})
    report = ask(None, lock=lock, policy='[dependencies]\nurls = ["demo"]')
    assert (report.exit_code, report.results[0].sha256) == (0, sha256_of(wheel))


def test_a_repository_is_a_finding_and_nothing_is_fetched():
    lock = write_lock(pins={f"demo @ git+https://git.invalid/demo.git@{'0' * 40}": []})
    assert rules(ask(None, lock=lock), "error") == {"lock-vcs-source"}


def test_a_file_named_by_url_gets_its_facts_from_the_configured_index(index, other_index, monkeypatch):
    (wheel,) = published(other_index, build_wheel("w"))
    lock = write_pylock(wheel, f"{other_index.root}/files/{wheel.name}")
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", index.url)
    (result,) = ask(None, lock=lock).results
    assert (result.verdict, result.checks["release"].status) == ("pass", "skipped")
    index.add(wheel, yanked=True)
    assert rules(ask(None, lock=lock)) == {"release-yanked"}
    index.faults["/"] = status(500)
    assert "500" in why_incomplete(ask(None, lock=lock))


def test_a_url_slipped_into_a_lock_cannot_pose_as_the_index(index, other_index):
    published(index, build_wheel("w"))
    for tag, exit_code in (("py3-none-any", 1), (NATIVE, 3)):
        (planted,) = published(other_index, build_wheel("planted", tag=tag, files=OTHER_CONTENT))
        lock = write_pylock(planted, f"{other_index.root}/files/{planted.name}", index.url)
        assert ask(None, lock=lock, target=LINUX).exit_code == exit_code
    assert other_index.requests == []


def test_for_every_platform_the_largest_file_is_fetched_first(index):
    for name, size in (("small", 10), ("large", 9999), ("medium", 5000)):
        index.add(build_wheel("w", name), size=size)
    request = Request(
        targets=("small==1.0", "large==1.0", "medium==1.0"),
        index=IndexOptions(index_url=index.url),
        target=EVERYWHERE,
    )
    plan = plan_for(request)
    assert index.downloads == []
    assert [fetch()[0].wheel.filename.partition("-")[0] for fetch in plan.pending] == [
        "large",
        "medium",
        "small",
    ]


def test_for_one_target_no_listing_holds_up_the_work_and_the_slowest_go_first(index):
    for name, size in (("small", 10), ("large", 9999), ("uncached", 10)):
        index.add(build_wheel("w", name, files={"data.bin": os.urandom(size)}))
    targets = ("small==1.0", "large==1.0", "uncached==1.0")
    ask(index, *targets[:2])
    index.requests.clear()
    plan = plan_for(Request(targets=targets, index=IndexOptions(index_url=index.url)))
    assert index.requests == []
    order = [fetch()[0].wheel.filename.partition("-")[0] for fetch in plan.pending]
    assert order == ["uncached", "large", "small"]
