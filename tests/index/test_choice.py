import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from packaging.tags import sys_tags

from tests.kit.index_runs import EVERYWHERE, LINUX, ask, filenames, why_incomplete, write_sdist
from tests.kit.run import rules
from tests.kit.wheels import build_wheel
from wheelguard.errors import UsageError
from wheelguard.index.target import resolve_target
from wheelguard.model.request import TargetOptions

TAGS = (
    "py3-none-any",
    "cp39-abi3-manylinux2014_x86_64",
    "cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64",
    "cp311-cp311-manylinux_2_28_x86_64",
    "cp311-cp311-musllinux_1_1_x86_64",
    "cp311-cp311-macosx_10_9_universal2",
    "cp312-cp312-win_amd64",
    "cp314-cp314t-manylinux_2_28_aarch64",
)


@pytest.fixture
def many(index):
    for tag in TAGS:
        index.add(build_wheel("w", tag=tag))
    return index


@pytest.mark.parametrize(
    ("platform", "python", "expected"),
    [
        ("manylinux_2_35_x86_64", "3.11", 3),
        ("manylinux2014_x86_64", "311", 2),
        ("x86_64-unknown-linux-gnu", "3.13.2", 1),
        ("musllinux_1_2_x86_64", "3.11", 4),
        ("macos", "3.11", 5),
        ("win_amd64", "3.12", 6),
        ("win_amd64", "3.11", 0),
        ("aarch64-manylinux_2_28", "3.14t", 7),
    ],
)
def test_the_wheel_for_a_described_target(many, platform, python, expected):
    report = ask(many, "demo==1.0", target=TargetOptions(platforms=(platform,), python_version=python))
    assert filenames(report) == [f"demo-1.0-{TAGS[expected]}.whl"]


def test_all_platforms_takes_every_wheel(many):
    assert len(set(filenames(ask(many, "demo==1.0", target=EVERYWHERE)))) == len(TAGS)


def test_pip_takes_the_same_wheel(many):
    # Versions of pip disagree on where the bare linux tag ranks.
    best = next(str(tag) for tag in sys_tags() if not tag.platform.startswith("linux"))
    for build in ("2", "10"):
        many.add(build_wheel("w", tag=best).rename(f"w/demo-1.0-{build}-{best}.whl"))
    many.add(build_wheel("w", version="2.0"), requires_python=">=4")
    many.add(build_wheel("w", version="3.0"), yanked=True)
    many.add(build_wheel("w", version="4.0rc1"))
    download = [sys.executable, "-m", "pip", "download", "--no-cache-dir", "--disable-pip-version-check"]
    environment = {key: value for key, value in os.environ.items() if key != "PIP_NO_INDEX"}
    subprocess.run([*download, "-q", "-d", "pip", "-i", many.url, "demo"], env=environment, check=True)
    handed_over = [each.filename for each in ask(many, "demo@latest").results if not each.instead_of]
    assert handed_over == os.listdir("pip") == [f"demo-1.0-10-{best}.whl"]


def test_latest_takes_pre_releases_by_policy_or_when_there_is_nothing_else(index):
    index.add(build_wheel("w", version="2.0.dev1"))
    assert ask(index, "demo@latest").results[0].version == "2.0.dev1"
    index.add(build_wheel("w", version="1.0"))
    assert ask(index, "demo@latest").results[0].version == "1.0"
    assert ask(index, "demo@latest", policy="nightly").results[0].version == "2.0.dev1"


def test_names_and_versions_are_matched_by_meaning(index):
    index.add(build_wheel("w", "My.Demo", "1.0.0+cpu"))
    assert ask(index, "MY_demo[extra] == 1.0").results[0].version == "1.0.0+cpu"


@pytest.mark.parametrize("target", ["demo==1.*", "demo==", "==1", "demo==1,<2", "@latest"])
def test_a_target_that_is_no_one_release(index, target):
    with pytest.raises(UsageError, match="exact version"):
        ask(index, target)


def test_no_wheel_for_the_target(index):
    index.add(build_wheel("w", tag="cp312-cp312-win_amd64"))
    assert "no wheel for Python 3.11.0 on manylinux_2_28" in why_incomplete(
        ask(index, "demo==1.0", target=LINUX)
    )
    index.add(write_sdist("w"))
    assert rules(ask(index, "demo==1.0", target=LINUX), "error") == {"lock-sdist-only"}


def test_another_interpreter_is_asked_without_running_its_hooks():
    venv.create("env", symlinks=os.name != "nt")
    (next(Path("env").rglob("site-packages")) / "hook.pth").write_text("import os; os.mkdir('ran')\n")
    target = resolve_target(TargetOptions(python="env"))
    assert target.environment == resolve_target(TargetOptions()).environment
    assert target.rank(f"demo-1.0-{next(iter(sys_tags()))}.whl") == 0
    assert not os.path.exists("ran")


def test_an_interpreter_that_cannot_load_our_packaging_is_known_by_its_version(monkeypatch):
    own = resolve_target(TargetOptions())
    monkeypatch.setattr("packaging.__file__", "absent/__init__.py")
    target = resolve_target(TargetOptions(python=sys.executable))
    assert target.environment == own.environment
    assert target.rank(f"demo-1.0-{next(iter(sys_tags()))}.whl") == 0
    monkeypatch.setattr("platform.machine", lambda: "another")
    with pytest.raises(UsageError, match="did not answer"):
        resolve_target(TargetOptions(python=sys.executable))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"python": "absent/python"}, "No Python interpreter"),
        ({"python": __file__}, "did not answer"),
        ({"platforms": ("linux64",)}, "not one that wheelguard knows"),
        ({"platforms": ("win_amd64", "linux")}, "different kinds of machine"),
        ({"python_version": "3"}, "not a Python version"),
        ({"all_platforms": True, "python_version": "3.12"}, "contradicts"),
    ],
)
def test_a_target_that_makes_no_sense(options, cause):
    with pytest.raises(UsageError, match=cause):
        resolve_target(TargetOptions(**options))
