from pathlib import Path

import pytest

from tests.kit.git_host import GitHost
from tests.locks.repository import UNCONFIGURED_GIT


@pytest.fixture(autouse=True)
def _unconfigured_git(monkeypatch):
    for name, value in UNCONFIGURED_GIT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def host():
    with GitHost(Path.cwd()) as served:
        yield served
