import os
import sys
import venv
from pathlib import Path

import pytest

from tests.kit.index_fixtures import index, no_configured_index, other_index

__all__ = ["index", "no_configured_index", "other_index"]


@pytest.fixture(autouse=True)
def _own_folders(no_configured_index, tmp_path, monkeypatch):
    """The installers' caches are on, as a user has them, and are this test's own."""
    monkeypatch.setenv("WHEELGUARD_STATE_DIR", str(tmp_path / "state"))
    for name in (
        "XDG_CACHE_HOME",
        "XDG_CONFIG_HOME",
        "XDG_CONFIG_DIRS",
        "XDG_DATA_HOME",
        "POETRY_CONFIG_DIR",
    ):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    for name in ("UV_NO_CONFIG", "UV_CREDENTIALS_DIR", "PDM_CONFIG_FILE"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("POETRY_KEYRING_ENABLED", "false")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Activates an empty environment, and gives a function that lists what it holds."""
    root = tmp_path / "venv"
    venv.create(root, symlinks=True)
    for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"):
        monkeypatch.setenv(name, str(root))
    return lambda: sorted(each.stem for each in Path(root).glob("lib/*/site-packages/*.dist-info"))
