"""A fortnight of nightlies, with trouble on some days. benchmarks/watch.py does the same with real ones."""

import pytest

from tests.kit.index import status
from tests.kit.index_runs import ask, write_lock
from tests.watch.days import LAUNCH, STATE, publish
from wheelguard import IndexOptions, Request, watch

BAD = {3: {"files": LAUNCH}, 4: {"files": LAUNCH}, 9: {"requires": ["other"]}}
DOWN = {2: "/simple", 3: "/simple", 7: "/files"}
UNDELIVERED = {4, 9, 10}


def lose(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("is_pinned", [True, False])
def test_each_release_is_reported_once_with_the_result_of_verify(index, is_pinned):
    lock = write_lock(pins={"demo==1.0": [publish(index, "1.0")]})
    named = {"locks": lock} if is_pinned else {"targets": "demo"}
    request = Request(**named, index=IndexOptions(index_url=index.url, retries=0), jobs=1)
    watch(request, STATE)
    reported = []
    for day in range(1, 14):
        publish(index, f"1.{day}", **BAD.get(day, {}))
        index.faults = {DOWN[day]: status(503)} if day in DOWN else {}
        if day in UNDELIVERED:
            with pytest.raises(KeyboardInterrupt):
                watch(request, STATE, publish=lose)
            continue
        digest = watch(request, STATE)
        assert digest.exit_code == (3 if day in DOWN else 1 if day in (5, 11) else 0)
        judged = [each for each in digest.results if each.verdict != "incomplete"]
        reported += sorted(judged, key=lambda each: int(each.version[2:]))
    assert [each.version for each in reported] == [f"1.{day}" for day in range(1, 14)]
    assert [each.version for each in reported if each.verdict == "fail"] == ["1.3", "1.4", "1.9"]
    baseline = "1.0"
    for result in reported:
        (alone,) = ask(index, f"demo=={result.version}", baseline=f"demo=={baseline}").results
        assert (result.verdict, result.baseline, result.findings) == (
            alone.verdict,
            alone.baseline,
            alone.findings,
        )
        baseline = result.version if result.verdict == "pass" and not is_pinned else baseline
