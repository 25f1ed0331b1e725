import pytest

from tests.kit.index import status
from tests.kit.index_runs import ask, why_incomplete, write_lock
from tests.kit.run import rules
from tests.kit.wheels import build_wheel, sha256_of

OTHER_CONTENT = {"demo/__init__.py": "x = 1"}


@pytest.fixture
def ours(index):
    wheel = build_wheel("ours")
    index.add(wheel)
    return wheel


@pytest.fixture
def both(index, other_index):
    return lambda *targets, **more: ask(
        index, *targets, options={"extra_index_urls": (other_index.url,)}, **more
    )


@pytest.mark.parametrize("target", ["demo==1.0", "demo@latest"])
@pytest.mark.parametrize("their_version", ["1.0", "99.0"])
def test_two_indexes_that_offer_one_name_are_ambiguous(index, other_index, ours, both, target, their_version):
    other_index.add(build_wheel("theirs", version=their_version, files=OTHER_CONTENT))
    report = both(target)
    assert (report.exit_code, rules(report)) == (1, {"lock-ambiguous-source"})
    assert index.downloads == other_index.downloads == []


def test_a_policy_that_tolerates_ambiguity_gets_the_wheel_that_pip_would_take(other_index, ours, both):
    other_index.add(build_wheel("theirs", version="99.0"))
    report = both("demo@latest", policy='[rules]\nlock-ambiguous-source = "warning"')
    assert (report.exit_code, rules(report, "warning")) == (0, {"lock-ambiguous-source"})
    assert (report.results[0].version, report.results[0].checks["record"].status) == ("99.0", "ran")


def test_a_name_on_one_index_alone_is_not(ours, both):
    assert both("demo==1.0").exit_code == 0


def test_a_hash_decides(index, other_index, ours, both):
    theirs = build_wheel("theirs", files=OTHER_CONTENT)
    other_index.add(theirs)
    for wheel in (ours, theirs):
        (result,) = both(lock=write_lock(pins={"demo==1.0": [wheel]})).results
        assert (result.verdict, result.sha256) == ("pass", sha256_of(wheel))


def test_mirrors_that_hold_the_same_bytes_agree_and_a_yank_on_either_counts(other_index, ours, both):
    served = other_index.add(ours)
    assert both("demo==1.0").exit_code == 0
    served.yanked = True
    assert rules(both("demo==1.0")) == {"release-yanked"}


def test_copying_our_files_does_not_let_another_index_add_a_release(other_index, ours, both):
    other_index.add(ours)
    other_index.add(build_wheel("theirs", version="99.0"))
    assert rules(both("demo@latest")) == {"lock-ambiguous-source"}


def test_a_local_copy_of_an_index_is_no_rival_but_a_private_build_is(index, ours):
    index.add(build_wheel("w", version="2.0"))
    options = {"find_links": ("ours",)}
    assert ask(index, "demo==2.0", options=options).exit_code == 0
    build_wheel("ours", version="1.5")
    assert rules(ask(index, "demo==2.0", options=options)) == {"lock-ambiguous-source"}


def test_local_bytes_are_used_with_the_facts_of_the_index(index, ours):
    index.files[ours.name].yanked = True
    assert rules(ask(index, "demo==1.0", options={"find_links": ("ours",)})) == {"release-yanked"}
    assert index.downloads == []


def test_an_index_that_fails_might_have_been_a_rival(other_index, ours, both):
    other_index.faults["/"] = status(403)
    assert "403" in why_incomplete(both("demo==1.0"))
    lock = write_lock(pins={"demo==1.0": [ours]})
    assert both(lock=lock).exit_code == 0
    other_index.faults["/"] = status(500)
    assert "500" in why_incomplete(both(lock=lock))


def test_a_quarantined_namesake_does_not_touch_a_hashed_pin(other_index, ours, both):
    other_index.statuses["demo"] = "quarantined"
    assert both(lock=write_lock(pins={"demo==1.0": [ours]})).exit_code == 0


def test_the_configured_index_is_asked_only_for_what_the_folder_lacks(index, ours, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", index.url)
    index.add(build_wheel("w", "other"))
    assert ask(None, "demo==1.0", "other==1.0", options={"find_links": ("ours",)}).exit_code == 0
    assert [seen.path for seen in index.requests if "demo" in seen.path] == []


def test_a_configured_folder_that_is_gone_is_ignored_as_pip_does(index, ours, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", index.url)
    monkeypatch.setenv("PIP_FIND_LINKS", "gone")
    assert ask(None, "demo==1.0").exit_code == 0


@pytest.mark.parametrize("hashes", [{}, {"md5": "0" * 32}])
def test_a_copy_in_a_folder_does_not_hide_a_yank_on_an_index_with_no_usable_hash(index, ours, hashes):
    index.add(ours, hashes=hashes, yanked=True)
    report = ask(index, lock=write_lock(pins={"demo==1.0": [ours]}), options={"find_links": ("ours",)})
    assert rules(report) == {"release-yanked"}


def test_a_yank_of_other_bytes_under_the_same_name_does_not_count(other_index, ours, both):
    other_index.add(build_wheel("theirs", files=OTHER_CONTENT), yanked=True)
    assert both(lock=write_lock(pins={"demo==1.0": [ours]})).exit_code == 0


def test_a_copy_in_a_folder_does_not_hide_a_quarantine(index):
    build_wheel("kept")
    index.statuses["demo"] = "Quarantined"
    assert rules(ask(index, "demo==1.0", options={"find_links": ("kept",)})) == {"release-quarantined"}


def test_a_squatter_in_quarantine_does_not_fail_the_project_on_its_own_index(other_index, ours, both):
    other_index.statuses["demo"] = "quarantined"
    assert both("demo==1.0").exit_code == 0
