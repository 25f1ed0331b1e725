"""An sdist that the policy allows goes through a worker like a wheel, and must gain nothing by it."""

import sys
from pathlib import Path

import pytest

from tests.kit.sdists import build_sdist
from tests.kit.venvs import make_venv, run
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard import Request, verify


@pytest.mark.parametrize(("version", "verdict"), [("1.0", "pass"), ("2.0", "incomplete")])
def test_an_installed_package_must_have_the_version_of_the_sdist_that_is_locked_by_url(version, verdict):
    make_venv("venv")
    pip = [sys.executable, "-m", "pip", "--python", "venv/bin/python"]
    run(*pip, "install", "--no-index", build_wheel("."))
    sdist = build_sdist(".", version=version).absolute()
    Path("lock.txt").write_text(f"demo @ {sdist.as_uri()} --hash=sha256:{sha256_of(sdist)}")
    Path("wheelguard.toml").write_text('version = 1\n[dependencies]\nurls = ["demo"]')
    assert verify(Request(env="venv", locks="lock.txt")).verdict == verdict
