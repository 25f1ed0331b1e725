"""The page in a real browser, and a wheel's text wherever the gate repeats it."""

from datetime import UTC, datetime

import pytest
from selenium.webdriver.common.by import By

from tests.formats.browser import find_programs, resize, start_chromium
from tests.kit.gates import LATER, NEW, Served, entries, eventually, fetch, hooked_wheel
from tests.kit.wheels import build_wheel
from wheelguard.gate.replies import problem

HOSTILE = "<img src=x onerror=document.title=1>##[error]\u202e\u2028é\x85\x1b[31m\r\nX-Forged: 1\n.pth"


@pytest.fixture
def gate(index, tmp_path):
    index.add(build_wheel(tmp_path))
    index.add(hooked_wheel(tmp_path, hook=HOSTILE), uploaded=LATER)
    index.add(build_wheel(tmp_path, version="1.2"), uploaded=datetime.now(UTC))
    with Served(tmp_path, "-i", index.url, "-j", 1) as running:
        yield running


def test_a_wheels_text_stays_text(gate, tmp_path):
    got = fetch(gate, NEW)
    assert (got.status, got.headers["X-Forged"]) == (403, None)
    refusal = eventually(lambda: [each for each in gate.log if each["event"] == "refused"])[0]
    log = next(tmp_path.glob("*.jsonl")).read_text()
    for text in (got.reason, got.json["detail"], entries(gate)[NEW]["yanked"], log.replace("}\n", "}")):
        assert "onerror" in text
        assert text.isprintable()
        assert "##[" not in text
    assert got.reason.isascii()
    assert refusal["filename"] == NEW

    if find_programs() is None:
        pytest.skip("chromium and chromedriver are not both on PATH")
    with start_chromium(reaching="127.0.0.1") as browser:
        resize(browser, 400, 800)
        for section, rule, version in (
            ("refused", "startup-hook", "1.1"),
            ("withheld", "release-young", "1.2"),
        ):
            browser.get(f"http://127.0.0.1:{gate.port}/")
            assert (browser.title, browser.find_elements(By.CSS_SELECTOR, "img, script")) == (
                "wheelguard gate",
                [],
            )
            assert "<img src=x onerror" in browser.find_element(By.ID, "refused").text
            assert browser.execute_script("return document.documentElement.scrollWidth") <= 400
            (row,) = browser.find_elements(By.CSS_SELECTOR, f"#{section} li")
            assert rule in row.text
            assert row.find_element(By.TAG_NAME, "code").text.startswith("wheelguard ")
            row.find_element(By.LINK_TEXT, f"demo {version}").click()
            eventually(lambda rule=rule: rule in browser.find_element(By.TAG_NAME, "body").text)
            assert version in browser.find_element(By.TAG_NAME, "body").text
        assert "approve demo==1.2 --baseline demo==1.0" in browser.find_element(By.TAG_NAME, "body").text
        assert browser.get_log("browser") == []


def test_a_status_line_is_short():
    assert len(problem(403, "\u202e" * 5000, "x" * 5000).status) < 2000
