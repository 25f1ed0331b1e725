"""A release that lacks kinds of file which its baseline had."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.kit.index import LONG_AGO
from tests.kit.index_runs import LINUX, ask, write_lock
from tests.kit.run import findings
from tests.kit.sdists import build_sdist
from tests.kit.wheels import build_wheel

TAGS = {
    "any": "py3-none-any",
    "linux": "py3-none-manylinux_2_28_x86_64",
    "arm": "py3-none-musllinux_1_2_aarch64",
    "mac": "py3-none-macosx_11_0_arm64",
    "win": "py3-none-win_amd64",
}


def publish(index, version, kinds, uploaded=LONG_AGO):
    files = [
        build_sdist(".", version=version)
        if kind == "sdist"
        else build_wheel(".", version=version, tag=TAGS[kind])
        for kind in kinds.split()
    ]
    for file in files:
        index.add(file, uploaded=uploaded)
    return files


def shape(index, **request):
    return findings(ask(index, "demo==2.0", baseline="demo==1.0", target=LINUX, **request), "release-shape")


@pytest.mark.parametrize(
    ("old", "new", "gone"),
    [
        ("sdist any", "any", "no sdist"),
        ("sdist linux mac win", "sdist any", "no Linux wheel and no macOS wheel and no Windows wheel"),
        ("linux win", "sdist linux", "no Windows wheel"),
        ("sdist linux arm", "sdist linux", None),
        ("sdist any", "sdist linux", None),
        ("any", "any", None),
    ],
)
def test_what_is_gone_is_named_from_the_listing_alone(index, old, new, gone):
    publish(index, "1.0", old)
    publish(index, "2.0", new)
    told = [(each.level, f"lists {gone} for" in each.message) for each in shape(index)]
    assert told == [("warning", True)] * bool(gone)
    assert len(index.downloads) == 2


@pytest.mark.parametrize(("minutes", "levels"), [(50, []), (70, ["warning"]), (None, ["note"])])
def test_an_upload_that_may_be_under_way_does_not_count(index, minutes, levels):
    publish(index, "1.0", "sdist linux win")
    publish(index, "2.0", "linux")
    publish(index, "2.0", "win", minutes and datetime.now(UTC) - timedelta(minutes=minutes))
    assert [each.level for each in shape(index)] == levels


def test_a_cached_listing_is_judged_as_of_when_it_was_read(index):
    publish(index, "1.0", "sdist any")
    publish(index, "2.0", "any", datetime.now(UTC))
    later = datetime.now(UTC) + timedelta(days=1)
    assert [len(shape(index, now=later, options={"offline": each})) for each in (False, True)] == [1, 0]


def test_a_lock_upgrade_is_judged_by_the_index_and_not_by_the_hashes_that_it_holds(index):
    old = write_lock("old.txt", {"demo==1.0": publish(index, "1.0", "any sdist")})
    new = write_lock("new.txt", {"demo==2.0": publish(index, "2.0", "any")})
    assert len(findings(ask(index, lock=new, baseline=old), "release-shape")) == 1
    publish(index, "2.0", "sdist")
    assert findings(ask(index, lock=new, baseline=old), "release-shape") == []
