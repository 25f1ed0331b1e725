import pytest

from tests.kit.index import Index, isolate_installer_settings
from tests.locks.shelf import Shelf


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    isolate_installer_settings(monkeypatch)
    with Index() as index:
        yield Shelf(index, tmp_path / "shelf")
