"""A real conda-forge environment is clean, and changes to it are seen."""

import fcntl
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.kit.real import CACHE
from tests.kit.run import findings, rules
from tests.kit.venvs import Venv
from tests.kit.wheels import build_wheel, sha256_of
from tests.locks.tools import DOWNLOADING

# A compiled package, one with an .egg-info and a hook, and one whose commands conda generates.
PACKAGES = ("python=3.12", "pyyaml", "setuptools", "wheel")
SITE = "lib/python3.12/site-packages"
NO_BYTECODE = '[rules]\ninstalled-bytecode = "off"'


@pytest.fixture(scope="module")
def fresh():
    if not (micromamba := shutil.which("micromamba")):
        pytest.skip("micromamba is not installed")
    folder = CACHE.parent.resolve() / "conda with a space"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            create = [micromamba, "create", "-q", "-y", "--always-copy", "-p", folder, "-c", "conda-forge"]
            subprocess.run([*create, *PACKAGES], env=DOWNLOADING, check=True)
            (folder / "complete").touch()
    return folder


@pytest.fixture
def conda(fresh):
    """A copy of the parts that are checked."""
    for part in ("conda-meta", SITE):
        shutil.copytree(fresh / part, Path("conda", part), ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(fresh / "bin", "conda/bin", ignore=shutil.ignore_patterns("[!pw]*", "python*"))
    return Venv(Path("conda").resolve())


def errors(report):
    return {(each.rule, each.evidence.path) for each in findings(report) if each.level == "error"}


def test_a_fresh_environment_is_clean(inspect, fresh):
    report = inspect(fresh, policy=NO_BYTECODE)
    assert (report.verdict, findings(report)) == ("pass", [])
    assert {"pyyaml", "setuptools", "wheel"} <= {each.name for each in report.results}


def test_edited_deleted_and_planted_files(inspect, conda):
    info = next(conda.site.glob("pyyaml-*.dist-info")).name
    conda.forge("yaml/loader.py", "edited = True", info)
    conda.forge("yaml/planted.py", "", info)
    (conda.site / "distutils-precedence.pth").unlink()
    (conda.site / "planted.pth").write_text("import os\n")
    with open(conda.root / "bin/wheel", "a") as command:
        command.write("import this\n")
    assert errors(inspect(conda.root)) == {
        ("installed-modified", "yaml/loader.py"),
        ("installed-modified", f"{info}/RECORD"),
        ("installed-modified", "bin/wheel"),
        ("installed-missing", "distutils-precedence.pth"),
        ("installed-unowned-module", "yaml/planted.py"),
        ("installed-unowned-hook", "planted.pth"),
    }


def test_a_wheel_that_was_installed_over_condas_copy(inspect, conda, fresh):
    version = next(conda.site.glob("pyyaml-*.dist-info")).stem.partition("-")[2]
    wheel = build_wheel("w", "pyyaml", version=version)
    Venv(fresh).install("uv", "--reinstall", "--prefix", conda.root, wheel)
    assert (inspect(conda.root).verdict, (conda.site / "yaml/loader.py").exists()) == ("pass", False)


def add_package(root, name, path, text):
    """A conda package that brings one file and no distribution."""
    (root / path).write_text(text)
    paths = [{"_path": path, "sha256": sha256_of(root / path)}]
    record = {"name": name, "version": "1", "paths_data": {"paths": paths}}
    (root / "conda-meta" / f"{name}-1-0.json").write_text(json.dumps(record))


def test_the_second_site_packages_of_newer_pythons_is_checked_too(inspect, conda):
    shared = conda.root / "lib/python/site-packages"
    add_package(conda.root, "python", f"{SITE}/conda-site.pth", f"{shared}\n")
    assert findings(inspect(conda.root)) == []
    shared.mkdir(parents=True)
    (shared / "planted.py").touch()
    assert errors(inspect(conda.root)) == {("installed-unowned-module", "planted.py")}


def test_a_planted_conda_record_excuses_no_hook(inspect, conda):
    add_package(conda.root, "planted", f"{SITE}/planted.pth", "import os\n")
    assert rules(inspect(conda.root)) == {"startup-unreviewed"}
    assert errors(inspect(conda.root, True)) >= {("installed-unlocked-hook", "planted.pth")}
