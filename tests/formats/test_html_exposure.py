"""The page leads with the exposure, and spends its budget in the order of risk, in a real browser."""

import gzip

import pytest
from msgspec.structs import replace
from selenium.webdriver.common.by import By

from tests.formats.pages import find, fits_the_width, is_on_screen, press, reopen, texts, top_of, upgrade
from tests.formats.samples import MARKUP, reviewed, write_lock
from tests.kit.binaries import elf
from tests.kit.wheels import build_wheel
from tests.review.pairs import program
from wheelguard import Check, Exposure, IndexOptions, Place, Request, verify
from wheelguard.report.html import payload

CLIENT = "import os\nimport requests\ndef call():\n    return requests.get('https://api.{}.invalid/v1')\n"
SETTINGS = "def settings():\n    return os.environ['A_COLOUR'], os.environ['Z_API_KEY']\n"
EVAL = "def run(text):\n    return eval(text)\n"


@pytest.fixture(scope="module")
def reaching(tmp_path_factory):
    old = {"demo/client.py": CLIENT.format("old")}
    new = {
        "demo/client.py": CLIENT.format("new") + program("pad", 300) + SETTINGS + EVAL,
        "demo/a.json": "[\n" + "1,\n" * 60 + "2]\n",
        "demo/a_test.py": program("t", 40),
        "demo/lib.so": elf(),
        "demo/plain.py": program("p", 80),
    }
    return upgrade(tmp_path_factory.mktemp("reaching"), old, new)


def with_result(report, **changes):
    return replace(report, results=(replace(report.results[0], **changes),))


def test_the_exposure_follows_the_verdict_and_links_to_each_line(open_page, reaching):
    page = open_page(reaching)
    assert find(page, "#verdict + section").get_attribute("id") == "exposure"
    assert texts(page, "#exposure .value") == ["api.new.invalid", "eval", "Z_API_KEY", "A_COLOUR"]
    assert texts(page, "#exposure .replaces code") == ["api.old.invalid"]
    assert not any("exposure-" in rule for rule in texts(page, ".finding b"))
    for value in ("api.new.invalid", "eval", "Z_API_KEY"):
        press(page, "f")
        assert value in texts(page, "tr.target")[0]
        assert is_on_screen(page, "tr.target")
    find(page, "tr.target + .remarks a").click()
    assert texts(page, ".pointed .value") == ["Z_API_KEY"]


def test_files_go_by_risk_and_a_long_one_opens_at_what_is_pointed_to(open_page, reaching):
    page = open_page(reaching)
    paths = texts(page, ".file:not(.folded) .path")
    assert [path[5:] for path in paths if "lib.so" not in path] == [
        "client.py",
        "plain.py",
        "a_test.py",
        "a.json",
    ]
    assert "pad_150 = 150" not in texts(page, "td.code")
    find(page, ".gap.more button").click()
    assert "pad_150 = 150" in texts(page, "td.code")


@pytest.mark.parametrize(
    ("budget", "cut"),
    [(1000, ["client.py", "plain.py", "a_test.py", "a.json"]), (13_500, ["a_test.py", "a.json"])],
)
def test_the_budget_goes_first_to_what_is_pointed_to(open_page, reaching, monkeypatch, budget, cut):
    monkeypatch.setattr(payload, "HUNK_BUDGET", budget)
    page = open_page(reaching)
    assert texts(page, ".file:not(.folded):has(.cut) .path") == [f"demo/{name}" for name in cut]
    press(page, "fff")
    assert "Z_API_KEY" in texts(page, "tr.target")[0]


def test_a_value_stays_text_and_a_host_is_never_a_link(open_page, reaching):
    place = Place("demo/client.py", 4, MARKUP)
    hostile = Exposure(kind="host", value=MARKUP + "x" * 300, replaces=MARKUP, places=(place,))
    page = open_page(with_result(reaching, exposure=(hostile, *reaching.results[0].exposure)), width=390)
    assert page.execute_script("return [window.ran, document.images.length]") == [None, 0]
    assert page.execute_script("return [...document.links].every(a => a.getAttribute('href')[0] === '#')")
    assert not any(".invalid" in text for text in texts(page, "#verdict a, #exposure a"))
    assert "\u202e" not in page.page_source
    assert fits_the_width(page)


def test_only_a_check_that_ran_says_that_nothing_is_new(open_page, tmp_path):
    report = upgrade(tmp_path, {"demo/a.py": "a = 1\n"}, {"demo/a.py": "a = 2\n"})
    assert texts(open_page(report), ".all-clear")
    checks = report.results[0].checks | {"exposure": Check("failed", "out of time")}
    page = open_page(with_result(report, checks=checks, unfinished=("exposure",)))
    assert texts(page, ".all-clear") == []
    assert "out of time" in texts(page, "#verdict")[0]


def test_a_lock_opens_with_one_overview_and_an_entering_package_has_a_profile(open_page, tmp_path):
    run = "import subprocess\ndef run():\n    subprocess.run(['git', 'status'])\n"
    old = [build_wheel(tmp_path, name, files={f"{name}/a.py": "a = 1\n"}) for name in ("calm", "loud")]
    new = [
        build_wheel(tmp_path, "calm", "2.0", files={"calm/a.py": "a = 2\n"}),
        build_wheel(tmp_path, "loud", "2.0", files={"loud/a.py": CLIENT.format("loud")}, requires=["come"]),
        build_wheel(tmp_path, "come", files={"come/a.py": run}),
    ]
    before, after = str(write_lock(tmp_path / "old.txt", old)), str(write_lock(tmp_path / "new.txt", new))
    index = IndexOptions(no_index=True, find_links=(str(tmp_path),))
    page = open_page(verify(Request(baseline=before, locks=(after,), index=index, review=True, jobs=1)))
    assert texts(page, "#exposure :is(.value, .owner a)") == ["api.loud.invalid", "loud"]
    assert top_of(page, "#exposure") < top_of(page, "#packages")
    assert find(page, "#packages tr:has([href='#calm/'])").size["height"] < 35
    assert "calm" not in texts(page, "#exposure")[0]
    assert texts(page, "#verdict .errors code") == ["come"]
    assert texts(page, ".entrant .finding b") == ["lock-package-added", "dependency-added"]
    assert texts(page, "#findings .tag.error") == []
    assert texts(page, ".entrant .values code") == ["git"]
    find(page, ".entrant .values a").click()
    assert texts(page, ".pointed mark") == ["git"]
    page.find_element(By.LINK_TEXT, "come/a.py:3").click()
    assert "subprocess.run" in texts(page, "tr.target")[0]
    reopen(page, "come/")
    assert texts(page, ".package .profile :is(dt, dd)")[:2] == ["Required by", "loud"]
    assert texts(page, ".package .value") == ["git"]
    press(page, "f")
    assert texts(page, ".package-title")[0].startswith("come")


def test_unread_files_are_owned_up_to_and_long_lists_do_not_push_the_hunks_down(open_page, tmp_path):
    files = {f"demo/{number}.txt.gz": b"\x1f\x8b\x08\0" + bytes([number]) * 20 for number in range(9)}
    requires, extra = [f'project{number}; extra == "a"' for number in range(9)], "Provides-Extra: a"
    new = build_wheel(tmp_path, version="1.1", files=files, requires=requires, metadata=extra)
    page = open_page(reviewed(build_wheel(tmp_path, files={}), new))
    assert "could not be read" in texts(page, "#exposure .unread")[0]
    assert texts(page, ".finding .places summary") == ["6 more places"]
    assert texts(page, ".dependencies") == []
    find(page, ".package .more summary").click()
    assert len(texts(page, ".dependencies .now")) == 9


def test_a_host_inside_a_compressed_file_leads_to_its_unpacked_line(open_page, tmp_path):
    old, new = (f'{{\n"url": "https://api.{name}.invalid/v1"\n}}\n'.encode() for name in ("old", "new"))
    page = open_page(upgrade(tmp_path, *({"demo/a.json.gz": gzip.compress(each)} for each in (old, new))))
    assert texts(page, ".file.exposed .path") == ["demo/a.json.gz"]
    press(page, "f")
    assert "api.new.invalid" in texts(page, "tr.target td.added.code")[0]
