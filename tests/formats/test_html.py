"""The page in a real browser. The `open_page` fixture checks the console and the network each time."""

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.formats.pages import find, is_on_screen, press, soon, texts, upgrade
from tests.formats.samples import MARKED_NAME, UPGRADES, hostile_pair, lock_report, real_report, reviewed
from tests.kit.run import check
from tests.kit.wheels import build_wheel
from tests.review.pairs import program
from wheelguard.report.html import payload


@pytest.fixture
def small(tmp_path):
    old = {"demo/a.py": program("a", 100), "demo/b.txt": "keep\nthe old word\n", "demo/gone.py": "x = 1\n"}
    new = {"demo/a.py": old["demo/a.py"].replace("= 50", "= 'needle'"), "demo/b.txt": "keep\nthe new word\n"}
    return upgrade(tmp_path, old, new | {"demo/c.png": b"\x89PNG\0"})


@pytest.mark.parametrize("name", UPGRADES)
def test_every_finding_of_a_real_upgrade_links_to_its_line(open_page, name):
    report = real_report(name)
    page = open_page(report)
    assert texts(page, "header .verdict") == [report.verdict]
    links = {
        link.get_attribute("textContent"): link for link in page.find_elements(By.CSS_SELECTOR, "a.place")
    }
    expected = {
        "august": {
            "METADATA:26": "Requires-Dist: pip",
            "the baseline's METADATA:62": "Requires-Dist: aiosqlite",
        },
        "torchx": {"torchx/distributed/__init__.py:22": "from typing_extensions import Literal"},
    }
    for label, line in expected.get(name, {}).items():
        page.execute_script("scrollTo(0, 0)")
        links[label].click()
        soon(page, lambda line=line: texts(page, "tr.target td.code") == [line])
        assert is_on_screen(page, "tr.target")
        assert texts(page, "tr.target + .remarks b")[0].startswith("dependency-")


def test_a_chain_of_calls_links_into_unchanged_files_and_past_the_first_rows(open_page, tmp_path):
    old = {
        "demo/__init__.py": "from demo import work\nwork.start()\n",
        "demo/work.py": "def start():\n    pass\n",
    }
    work = program("pad", 2000) + "import os\ndef start():\n    os.system('true')\n"
    page = open_page(upgrade(tmp_path, old, old | {"demo/work.py": work}))
    assert texts(page, ".finding b")[0].startswith("code-")
    for line in ("    os.system('true')", "work.start()"):
        press(page, "f")
        soon(page, lambda line=line: texts(page, "tr.target td.code") == [line])


def test_a_finding_over_the_whole_set_links_to_a_line_far_from_any_hunk(open_page, tmp_path):
    source = program("a") + "import helper  # the real line\n" + program("b")
    old = build_wheel(tmp_path, files={"demo/__init__.py": source}, requires=["helper"])
    new = build_wheel(tmp_path, version="1.1", files={"demo/__init__.py": "first = 1\n" + source})
    page = open_page(reviewed(old, new))
    page.find_element(By.LINK_TEXT, "demo/__init__.py:42").click()
    soon(page, lambda: texts(page, "tr.target td") == ["41", "42", "import helper  # the real line"])


def test_folded_changes_are_closed_but_there(open_page):
    page = open_page(real_report("october"))
    assert len(texts(page, ".file.folded")) == 19
    assert texts(page, ".file.folded td") == []
    find(page, "#search").send_keys("404.html")
    find(page, ".file.folded:not([hidden]) summary").click()
    assert "3xvBA5BSGbiQ87tVmfbpY" in soon(page, lambda: texts(page, ".file.folded td.added .word"))


def test_filters_and_search(open_page, small):
    page = open_page(small)

    def shown():
        paths = texts(page, ".file .path")
        assert texts(page, "#tree .leaf .name") == [path.removeprefix("demo/") for path in paths]
        return paths

    find(page, "#statuses [value=removed]").click()
    assert shown() == ["demo/gone.py"]
    find(page, "#clear").click()
    Select(find(page, "#kind")).select_by_value("image")
    assert shown() == ["demo/c.png"]
    assert "5 bytes" in texts(page, ".file .facts td")
    find(page, "#clear").click()
    press(page, "/NEEDLE" + Keys.ENTER)
    assert shown() == ["demo/a.py"]
    assert texts(page, "td.added .hit") == ["needle"]


def test_both_layouts_mark_the_changed_words(open_page, small):
    page = open_page(small)
    for button, rows in (("#split", 1), ("#unified", 2)):
        find(page, button).click()
        assert texts(page, ".file.data .word") == ["old", "new"]
        assert len(texts(page, ".file.data tr:has(.word)")) == rows


def test_more_context_can_be_opened(open_page, small):
    page = open_page(small)
    assert "a_46 = 46" not in texts(page, "td.code")
    find(page, ".gap button").click()
    assert texts(page, ".file.code tr:has(td.code)")[:30] == [
        f"{n + 1}{n + 1}a_{n} = {n}" for n in range(17, 47)
    ]


def test_keys_move_through_files_and_viewed_marks_outlast_a_reload(open_page, small):
    page = open_page(small)
    press(page, "jjjk")
    (second,) = texts(page, ".file.current .path")
    press(page, "v")
    assert texts(page, ".file.current .path") != [second]
    page.refresh()
    assert texts(page, ".file:has(:checked):not([open]) .path") == [second]
    assert texts(page, "#progress span") == ["1 of 4 viewed"]
    press(page, "?")
    assert texts(page, "dialog h2") == ["Keys"]


def test_markup_stays_text(open_page, tmp_path):
    page = open_page(reviewed(*hostile_pair(tmp_path)))
    press(page, "s")
    assert page.execute_script("return [window.ran, document.images.length, document.scripts.length]") == [
        None,
        0,
        2,
    ]
    assert page.execute_script("return [...document.links].every(a => a.getAttribute('href')[0] === '#')")
    assert MARKED_NAME in texts(page, ".file .path")
    for place in (".finding code", "table.list code", "td.code"):
        assert any("<img src=//x.invalid/i" in text for text in texts(page, place)), place
    assert {"⟨U+202E⟩", "⟨U+001B⟩"} <= set(texts(page, ".marker"))
    assert "\u202e" not in page.page_source


def test_a_lock_upgrade_has_a_package_list_and_one_search(open_page, tmp_path):
    page = open_page(lock_report(tmp_path))
    assert texts(page, "#package-list .name") == ["come 1.0", "alpha 2.0"]
    assert "leaves the lock" in texts(page, "#packages")[0]
    press(page, "]")
    soon(page, lambda: "three = 'tres'" in texts(page, "td.code"))
    find(page, "#search").send_keys("'dos'")
    assert texts(page, "#package-list .name") == ["come 1.0", "beta 2.0"]
    page.find_element(By.PARTIAL_LINK_TEXT, "beta").click()
    soon(page, lambda: texts(page, ".file .path") == ["beta/b.py"])


def test_dark_narrow_and_print(open_page, small):
    page = open_page(small, width=380)

    def background():
        return page.execute_script("return getComputedStyle(document.body).backgroundColor")

    assert page.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert texts(page, "nav") == []
    find(page, "#menu").click()
    assert texts(page, "nav")
    light = background()
    dark_mode = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", dark_mode)
    assert background() != light
    find(page, "#theme").click()
    assert background() == light
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print", **dark_mode})
    assert (texts(page, "nav"), background()) == ([], light)
    assert "the new word" in texts(page, "td.code")


def test_what_the_budget_cuts_is_stated(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(payload, "HUNK_BUDGET", 5000)
    page = open_page(upgrade(tmp_path, {}, {"demo/big.py": program("b", 500), "demo/small.py": "s = 1\n"}))
    assert "the lines of 1 file" in texts(page, "#cuts")[0]
    assert texts(page, ".file:has(.cut) .path") == ["demo/big.py"]
    assert "s = 1" in texts(page, "td.code")


def test_verify_with_no_baseline_and_with_no_wheel(open_page, tmp_path):
    (tmp_path / "empty").mkdir()
    page = open_page(check(tmp_path / "empty"))
    assert "not done" in texts(page, "#verdict")[0]
    page = open_page(check(build_wheel(tmp_path, files={"x.pth": "import os\n"})))
    assert "no baseline" in texts(page, "h1")[0]
    assert "no change" not in texts(page, "main")[0]
    press(page, "f")
    soon(page, lambda: texts(page, "tr.target td.code") == ["import os"])
