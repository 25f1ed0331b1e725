import json

import pytest

from tests.formats.browser import find_programs, resize, start_chromium
from wheelguard.report.formats import render


@pytest.fixture(scope="session")
def chromium():
    if find_programs() is None:
        pytest.skip("chromium and chromedriver are not both on PATH")
    browser = start_chromium()
    browser.get("about:blank")
    yield browser
    browser.quit()


def _requests(browser):
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    return [
        each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"
    ]


@pytest.fixture
def open_page(chromium, tmp_path):
    """Opens a report's page. Whatever the test does there, the page logs nothing and asks for nothing."""
    path = tmp_path / "report.html"

    def opener(report, width=1280):
        path.write_text(render(report, "html"), encoding="utf-8")
        resize(chromium, width, 800)
        chromium.get(path.as_uri())
        return chromium

    _requests(chromium)
    yield opener
    chromium.execute_script("localStorage.clear()")
    chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {})
    assert chromium.get_log("browser") == []
    assert {url for url in _requests(chromium) if not url.startswith("data:")} == {path.as_uri()}
