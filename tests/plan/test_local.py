import gzip
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit.index_runs import filenames, why_incomplete, write_sdist
from tests.kit.run import check, rules
from tests.kit.wheels import build_wheel
from wheelguard.errors import UsageError

LINUX = "cp311-cp311-manylinux_2_28_x86_64"


def baselines(report):
    return {result.filename: result.baseline and result.baseline.filename for result in report.results}


def test_a_folder_is_searched_at_any_depth_and_the_rest_is_listed():
    wheels = [build_wheel("house", "one"), build_wheel("house/deep/er", "two")]
    build_wheel("house/.venv", "three")
    sdist = write_sdist("house")
    Path("house/photos.zip").touch()
    Path("house/README.md").touch()
    Path("house", f"._{wheels[0].name}").touch()
    Path("house/deep/loop").symlink_to("..")
    report = check("house", wheels[0], "./house/")
    assert (report.exit_code, filenames(report)) == (0, [each.name for each in (sdist, *wheels)])
    assert {each.name for each in report.not_checked} == {".venv", "photos.zip", f"._{wheels[0].name}"}


def test_a_folder_with_no_wheel_is_incomplete_even_beside_a_good_one():
    Path("house").mkdir()
    assert "house is empty" in why_incomplete(check("house", build_wheel("w")))
    Path("house/photos.zip").touch()
    assert "holds only photos.zip" in why_incomplete(check("house"))


@pytest.mark.parametrize("name", ["gone-1.0-py3-none-any.whl", "volume"])
def test_a_broken_link_in_a_folder_is_incomplete(name):
    build_wheel("house")
    Path("house", name).symlink_to("absent")
    assert "broken link" in why_incomplete(check("house"))


@pytest.mark.parametrize(
    ("target", "advice"),
    [
        ("wheels/x.whl", "Check the path."),
        ("numpy", "numpy@latest"),
        ("numpy>=2.0", "numpy==VERSION"),
        ("https://a.invalid/x.whl", "download it"),
    ],
)
def test_a_missing_path_is_never_looked_up(target, advice):
    with pytest.raises(UsageError, match="does not exist") as raised:
        check(target)
    assert advice in raised.value.advice


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_for():
    os.mkfifo("pipe.whl")
    with pytest.raises(UsageError, match="not a regular file"):
        check("pipe.whl")


def test_a_named_file_is_examined_whatever_its_name():
    report = check(write_sdist("a==b").rename("a==b/download"))
    assert (report.exit_code, filenames(report)) == (1, ["download"])


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (["1.2", "1.10", "2.0", "3.0"], "1.10"),
        (["2.0", "3.0"], "2.0"),
        (["4.0", "3.0"], "3.0"),
    ],
)
def test_the_closest_lower_version_is_the_baseline(versions, expected):
    for version in versions:
        build_wheel("old", "My.Demo", version)
    assert check(build_wheel("new", "my-demo", "2.0"), baseline="old").results[0].baseline.version == expected


def test_the_closest_tags_are_paired():
    pairs = {
        LINUX: "cp311-cp311-manylinux2014_x86_64",
        "cp312-cp312-manylinux_2_28_x86_64": "cp312-cp312-manylinux2014_x86_64",
        "cp311-cp311-manylinux_2_28_aarch64": "cp310-cp310-manylinux2014_aarch64",
        "cp311-cp311-macosx_14_0_arm64": "cp311-cp311-macosx_10_9_universal2",
        "cp311-cp311-win_amd64": "py3-none-any",
    }
    expected = {
        build_wheel("new", version="2.0", tag=new).name: build_wheel("old", tag=old).name
        for new, old in pairs.items()
    }
    build_wheel("old", tag="cp311-cp311-musllinux_1_2_x86_64")
    assert baselines(check("new", baseline="old")) == expected


def test_an_older_wheel_for_this_machine_beats_a_newer_one_for_another():
    build_wheel("old", version="1.5", tag="cp311-cp311-win_amd64")
    build_wheel("old", version="1.0", tag=LINUX)
    assert (
        check(build_wheel("new", version="2.0", tag=LINUX), baseline="old").results[0].baseline.version
        == "1.0"
    )


def test_a_folder_as_its_own_baseline_pairs_each_release_with_the_one_before():
    first, second = (build_wheel("house", version=version).name for version in ("1.0", "2.0"))
    assert baselines(check("house", baseline="house")) == {first: None, second: first}


def test_a_project_that_the_baseline_lacks_is_skipped():
    old = build_wheel("old")
    new, other = build_wheel("new", version="2.0"), build_wheel("new", "other")
    for baseline in (old, "old"):
        report = check("new", baseline=baseline)
        assert baselines(report) == {new.name: old.name, other.name: None}
        assert report.results[1].checks["baseline"].status == "skipped"


@pytest.mark.parametrize("baseline", ["old/other-1.0-py3-none-any.whl", "other==1.0"])
def test_a_baseline_of_another_project_is_a_usage_error(baseline):
    build_wheel("old", "other")
    with pytest.raises(UsageError, match="a release of other, not of demo"):
        check(build_wheel("new"), baseline=baseline)


def test_a_baseline_is_known_as_an_archive_by_its_content():
    new = build_wheel("new", version="2.0", requires=["extra"])
    assert "dependency-added" in rules(check(new, baseline=build_wheel("old").rename("download")))
    Path("demo-1.0.tar.gz").write_bytes(gzip.compress(bytes(1024)))
    assert "sdist" in why_incomplete(check(new, baseline="demo-1.0.tar.gz"))


@pytest.mark.parametrize("baseline", ["absent", "absent.whl"])
def test_a_missing_baseline_is_a_usage_error(baseline):
    with pytest.raises(UsageError, match="The baseline absent"):
        check(build_wheel("new"), baseline=baseline)


def test_local_files_load_no_network_code_and_ask_no_index(index):
    script = (
        "import sys, wheelguard;"
        "wheelguard.verify(wheelguard.Request(targets=('new',), baseline='old', jobs=1));"
        "print([name for name in ('requests', 'http', 'ssl', 'wheelguard.index') if name in sys.modules])"
    )
    build_wheel("old")
    build_wheel("new", version="2.0")
    environment = os.environ | {"PIP_INDEX_URL": index.url, "PIP_NO_INDEX": ""}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "[]\n"
    assert index.requests == []


def test_a_lock_that_is_named_as_a_wheel_is_a_mistake_on_the_command_line():
    Path("requirements.txt").write_text("demo==1.0\n")
    with pytest.raises(UsageError, match=r"-r requirements\.txt"):
        check("requirements.txt")
