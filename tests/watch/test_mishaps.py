"""What an index does on a bad day makes no release pass, and loses none."""

from pathlib import Path

import pytest

from tests.kit.index import status
from tests.kit.index_runs import write_lock
from tests.kit.osv import record, write_dump
from tests.watch.days import LAUNCH, STATE, alerts, morning, publish, run, told, waiting
from wheelguard import Engine, IndexOptions, Request


def test_a_release_is_not_judged_alone_because_the_first_could_not_be_had(index):
    publish(index, "1.0")
    publish(index, "1.1", LAUNCH)
    index.faults["/files/demo-1.0"] = status(500)
    assert [verdict for *_, verdict in told(morning(index, "demo"))] == ["incomplete", "incomplete"]
    index.faults.clear()
    assert told(morning(index, "demo")) == [(None, "1.0", "pass"), ("1.0", "1.1", "fail")]


def test_a_failed_download_does_not_advise_going_offline(index):
    publish(index, "1.0")
    index.faults["/files/demo-1.0"] = status(500)
    (result,) = morning(index, "demo").results
    assert result.checks["archive"].detail.endswith(". Try again later.")


def test_one_engine_watches_morning_after_morning(index):
    with Engine(index=IndexOptions(index_url=index.url), jobs=1) as engine:
        for version, files, news in (
            ("1.0", None, (None, "1.0", "pass")),
            ("1.1", LAUNCH, ("1.0", "1.1", "fail")),
        ):
            publish(index, version, files)
            digest = engine.watch(Request(targets=("demo",)), STATE)
            assert told(digest) == [news]
    assert index.url in digest.next_command


@pytest.mark.parametrize("count", [1, 4])
def test_a_release_below_withdrawn_ones_is_told_once_and_waits(index, count):
    publish(index, "1.0")
    mistakes = [publish(index, f"9.{number}") for number in range(count)]
    morning(index, "demo")
    for each in mistakes:
        index.files[each.name].yanked = "A slip"
    publish(index, "1.1", LAUNCH)
    assert ("1.0", "1.1", "fail") in told(morning(index, "demo"))
    later = morning(index, "demo")
    assert (later.news, waiting(later)) == ((), [("1.1", "code-process-at-import")])


@pytest.mark.parametrize("uploaded", ["9999-12-31T00:00:00Z", "2999-01-01T00:00:00+23:59:59"])
def test_no_upload_time_spoils_the_state(index, uploaded):
    Path("wheelguard.toml").write_text(
        "version = 1\nreleases.minimum-age-days = 3\nrules.release-young = 'error'"
    )
    publish(index, "1.0", facts={"uploaded": uploaded})
    assert [morning(index, "demo").exit_code for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(("first", "waits"), [("PYSEC-1", []), ("MAL-1", [("1.0", "advisory-malicious")])])
def test_an_advisory_is_no_news_for_another_id_or_after_a_day_with_no_copy(index, first, waits):
    lock = write_lock(pins={"demo==1.0": [publish(index, "1.0")]})
    records = [record(first, versions=["1.0"]), record("GHSA-1", versions=["1.0"], aliases=[first])]
    assert len(alerts(morning(index, lock=lock, advisories=write_dump(records[0])))) == 1
    both = write_dump(*records)
    for copy in (both, None, both):
        digest = morning(index, lock=lock, advisories=copy)
        assert (alerts(digest), waiting(digest)) == ([], waits)


def test_each_approved_release_that_was_malware_is_told_once(index):
    for version in ("1.0", "1.1", "1.2"):
        publish(index, version)
        assert run(f"wheelguard approve demo=={version} -i {index.url} --reason Read").exit_code == 0
    for versions, count in ((["1.0"], 1), (["1.0", "1.1"], 1), (["1.0", "1.1"], 0)):
        copy = write_dump(record("MAL-1", versions=versions, aliases=["GHSA-1"]))
        assert alerts(morning(index, "demo", advisories=copy)) == [("advisory-hit", "warning")] * count
