from pathlib import Path

import pytest

from tests.kit.run import check
from tests.kit.wheels import build_wheel
from wheelguard.api.evidence import generate_key, sign_verdict
from wheelguard.report import json_report


@pytest.fixture
def save_report():
    """Verifies the folder `house`, and saves the JSON report."""

    def save(**options):
        text = json_report.render(check("house", **options))
        Path("report.json").write_bytes(text if isinstance(text, bytes) else text.encode())

    return save


@pytest.fixture
def house(monkeypatch, save_report):
    """In the working directory: two wheels in `house`, `report.json`, `key`, `key.pub` and `verdict`."""
    monkeypatch.delenv("WHEELGUARD_KEY_PASSPHRASE", raising=False)
    wheels = [build_wheel("house", name) for name in ("alpha", "beta")]
    save_report()
    generate_key("key")
    sign_verdict("report.json", "key", "verdict")
    return wheels
