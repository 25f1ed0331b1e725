"""Fixtures for the folders whose tests need an index."""

import pytest

from tests.kit.index import Index, isolate_installer_settings


@pytest.fixture(autouse=True)
def no_configured_index(monkeypatch):
    """A test that names no index of its own reaches none."""
    isolate_installer_settings(monkeypatch)
    monkeypatch.setenv("PIP_NO_INDEX", "1")


@pytest.fixture
def index():
    with Index() as running:
        yield running


@pytest.fixture
def other_index():
    with Index() as running:
        yield running
