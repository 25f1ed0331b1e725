"""Links, keys, marks and the search keep the reader's place, in a real browser."""

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.formats.pages import (
    current,
    find,
    fits_the_width,
    focused,
    is_on_screen,
    press,
    reopen,
    settle,
    soon,
    texts,
    top_of,
    upgrade,
)
from tests.formats.samples import lock_report, reviewed, write_lock
from tests.kit.binaries import elf
from tests.kit.wheels import build_wheel
from tests.review.pairs import program
from wheelguard import IndexOptions, Request, verify
from wheelguard.report.html import payload

NAMES = [f"demo/{letter}.py" for letter in "abcdef"]


def edited(source, *numbers):
    for number in numbers:
        source = source.replace(f"= {number}\n", f"= 'edit {number}'\n")
    return source


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    """Six files, each with three hunks."""
    old = {name: program(name[5], 100) for name in NAMES}
    return upgrade(tmp_path_factory.mktemp("six"), old, {name: edited(old[name], 20, 50, 80) for name in old})


@pytest.fixture(scope="module")
def lock(tmp_path_factory):
    return lock_report(tmp_path_factory.mktemp("lock"))


def viewed(page):
    return texts(page, ".file:has(:checked) .path")


def target(page):
    assert is_on_screen(page, "tr.target")
    return texts(page, "tr.target td.code")


@pytest.mark.parametrize(("width", "layout"), [(1280, "split"), (390, "unified")])
def test_a_link_to_an_unchanged_or_a_removed_line_reopens_there(open_page, six, width, layout):
    page = open_page(six, width)
    press(page, "s")
    assert texts(page, f".diff.{layout}")
    find(page, ".gap button").click()
    page.find_element(By.LINK_TEXT, "5").click()
    reopen(page)
    assert set(target(page)) == {"a_4 = 4"}
    find(page, ".file:nth-of-type(4) td.gutter.removed a").click()
    reopen(page)
    assert (page.current_url.partition("#")[2], target(page)[0]) == ("demo/demo/d.py:O21", "d_20 = 20")
    reopen(page, "demo/demo/f.py:O66")
    assert set(target(page)) == {"f_65 = 65"}


def test_a_link_to_what_the_page_lacks_says_so(open_page, six):
    page = open_page(six)
    reopen(page, "demo/demo/c.py:L900")
    assert (current(page), texts(page, "#notice")) == (
        ["demo/c.py"],
        ["This page does not hold line 900 of demo/c.py."],
    )
    reopen(page, "other/other/x.py:L1")
    assert "has no other/other/x.py" in texts(page, "#notice")[0]


def test_any_path_has_an_address_of_its_own(open_page, tmp_path):
    names = ["demo/a b%20#?.txt", "demo/a b #?.txt", "demo/é;L1", "demo/x-L1.txt"]
    page = open_page(upgrade(tmp_path, {}, {name: f"in {name}\n" for name in names}))
    for link in [each.get_attribute("hash") for each in page.find_elements(By.CSS_SELECTOR, "td.gutter a")]:
        reopen(page, link[1:])
        names.remove(target(page)[0].removeprefix("in "))
    assert names == []


def test_a_link_outlives_a_change_in_the_order_of_packages_and_files(open_page, lock, tmp_path):
    page = open_page(lock)
    reopen(page, "beta/")
    find(page, ".package:not(.elsewhere) .code td.gutter.added a").click()
    address = page.current_url.partition("#")[2]
    old = build_wheel(tmp_path, "beta", files={"beta/b.py": "two = 2\n"})
    new = build_wheel(tmp_path, "beta", "2.0", files={"beta/a.py": "a = 1\n", "beta/b.py": "two = 'dos'\n"})
    reopen(open_page(reviewed(old, new)), address)
    assert target(page) == ["two = 'dos'"]


def test_back_returns_to_where_a_link_was_followed(open_page, lock):
    page = open_page(lock)
    find(page, "#packages a[href='#beta/']").click()
    assert focused(page).split()[0] == "beta"
    page.back()
    soon(page, lambda: is_on_screen(page, "#packages a[href='#beta/']"))
    assert texts(page, ".package-title")[0].startswith("come")


def test_two_tabs_lose_no_mark(open_page, six):
    page = open_page(six)
    first, url = page.current_window_handle, page.current_url
    page.switch_to.new_window("tab")
    try:
        page.get(url)
        press(page, "jjjv")
    finally:
        page.close()
        page.switch_to.window(first)
    soon(page, lambda: viewed(page) == ["demo/c.py"])
    press(page, "jv")
    page.refresh()
    assert viewed(page) == ["demo/a.py", "demo/c.py"]


def test_v_only_marks_and_goes_to_what_is_not_viewed(open_page, six):
    page = open_page(six)
    press(page, "jjvvvv")
    page.refresh()
    assert current(page) == ["demo/f.py"]
    press(page, "v")
    assert (viewed(page), current(page)) == (NAMES[1:], ["demo/a.py"])
    press(page, "vv")
    assert (viewed(page), texts(page, "#notice")) == (NAMES, ["No file is left to view."])
    press(page, "u")
    assert viewed(page) == NAMES[1:]


def test_the_current_file_follows_the_keys_the_scroll_and_the_address(open_page, six):
    page = open_page(six)
    press(page, "nnnnv")
    assert viewed(page) == ["demo/b.py"]
    page.execute_script("scrollBy(0, arguments[0])", top_of(page, ".file:nth-of-type(5)"))
    soon(page, lambda: page.current_url.endswith("#demo/demo/e.py"))
    press(page, "v")
    page.execute_script("location.hash = 'demo/demo/a.py'")
    soon(page, lambda: current(page) == ["demo/a.py"])
    press(page, "v")
    assert viewed(page) == ["demo/a.py", "demo/b.py", "demo/e.py"]


def test_s_keeps_the_line_and_what_was_opened(open_page, six):
    page = open_page(six)
    reopen(page, "demo/demo/d.py:L37")
    line = "a[href='#demo/demo/d.py:L51']"
    page.execute_script("scrollBy(0, arguments[0] - 150)", top_of(page, line))
    settle(page)
    for _ in range(2):
        press(page, "s")
        settle(page)
        assert abs(top_of(page, line) - 150) <= 21
        assert "d_36 = 36" in texts(page, "td.code")


def test_n_and_p_skip_no_hunk_of_a_long_file(open_page, tmp_path):
    old = {"demo/a.py": program("a", 1000), "demo/b.py": "b = 1\n"}
    new = {"demo/a.py": edited(old["demo/a.py"], *range(780), 850, 900), "demo/b.py": "b = 2\n"}
    page = open_page(upgrade(tmp_path, old, new))
    starts = ["a_0 = 0", "a_847 = 847", "a_897 = 897", "b = 1"]
    for key, expected in (("n", starts), ("p", starts[-2::-1])):
        for start in expected:
            press(page, key)
            assert focused(page).endswith(start)
            assert is_on_screen(page, ":focus")


def test_the_focus_follows_the_keys_and_no_key_changes_a_filter(open_page, tmp_path):
    files = {"demo/a.py": "a = 1\n", "demo/b.py": "b = 1\n", "demo/lib.so": elf(), "x.pth": "import os\n"}
    page = open_page(upgrade(tmp_path, {}, files))
    for key in "jf":
        press(page, key + Keys.TAB)
        assert page.execute_script("return Boolean(document.activeElement.closest('.file.current'))")
    page.execute_script("document.querySelector('#kind').focus()")
    press(page, "n")
    assert find(page, "#kind").get_attribute("value") == ""
    assert page.switch_to.active_element.tag_name == "tr"


def test_the_single_keys_can_be_switched_off(open_page, six):
    page = open_page(six)
    press(page, "?")
    find(page, "#single-keys").click()
    page.refresh()
    press(page, "jjv")
    assert viewed(page) == []


def test_the_search_names_what_it_could_not_read(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(payload, "HUNK_BUDGET", 5000)
    files = {"demo/big.py": program("b", 500) + "sparse_axpy = 1\n", "demo/small.py": "s = 1\n"}
    files["demo/bundle.js"] = "f(1);" * 300
    page = open_page(upgrade(tmp_path, {}, files))
    press(page, "/sparse_axpy")
    assert texts(page, "#filtered [role=status], #unsearched summary") == [
        "No file matches",
        "2 files not searched in full",
    ]
    find(page, "#unsearched summary").click()
    soon(page, lambda: sorted(texts(page, "#unsearched a")) == ["demo/big.py", "demo/bundle.js"])


def test_enter_goes_from_match_to_match_through_the_packages(open_page, lock):
    page = open_page(lock)
    press(page, "/beta/b.py" + Keys.ENTER)
    assert current(page) == ["beta/b.py"]
    press(page, "/s'" + Keys.ENTER)
    assert target(page) == ["two = 'dos'"]
    press(page, Keys.ENTER)
    assert target(page) == ["three = 'tres'"]


def test_native_code_is_one_kind(open_page, tmp_path):
    files = {"demo/lib.so": elf(), "demo/tool": elf(file_type=2), "demo/a.py": "a = 1\n"}
    report = upgrade(tmp_path, {}, files)
    assert {"native-library", "native-executable"} <= {
        each.member.kind for each in report.attachments[0].review.files
    }
    page = open_page(report, width=390)
    find(page, "#menu").click()
    Select(find(page, "#kind")).select_by_visible_text("native code")
    assert sorted(texts(page, "#tree .leaf[title] .name")) == ["demo/lib.so", "demo/tool"]


BROKEN_VERSIONS = """
const broken = [], walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
for (let node; (node = walker.nextNode()); ) {
  if (node.parentElement.closest("pre, .file")) continue;
  for (const found of node.data.matchAll(/\\d+\\.\\d[\\w.]*/g)) {
    const range = new Range();
    range.setStart(node, found.index);
    range.setEnd(node, found.index + found[0].length);
    if (range.getClientRects().length > 1) broken.push(found[0]);
  }
}
return broken;
"""


def test_a_phone_has_no_wide_tag_broken_version_lost_header_or_covering_drawer(open_page, tmp_path):
    name, path = "a_package_with_a_long_name", "demo/" + "a_folder_with_a_long_name/" * 3 + "tool.so"
    old = build_wheel(tmp_path, name, "1.0.0.dev20250829", requires=["a_required_project>=3.15.0.post1"])
    files = {path: elf(), "demo/z.py": program("z", 200)}
    new = build_wheel(
        tmp_path, name, "1.0.0.dev20250831", files=files, requires=["a_required_project>=3.6.0.post1"]
    )
    index = IndexOptions(no_index=True, find_links=(str(tmp_path),))
    before, after = (str(write_lock(tmp_path / f"{each.stem}.txt", [each])) for each in (old, new))
    page = open_page(
        verify(Request(baseline=before, locks=(after,), index=index, review=True, jobs=1)), width=390
    )
    assert any(path in text for text in texts(page, ".tags .tag"))
    assert fits_the_width(page)
    assert page.execute_script(BROKEN_VERSIONS) == []
    press(page, "/z_150" + Keys.ENTER)
    assert (texts(page, "nav"), target(page)) == ([], ["z_150 = 150"])
    assert top_of(page, ".file.current > summary") == 48
    find(page, "#menu").click()
    press(page, Keys.ESCAPE)
    assert texts(page, "nav") == []


def test_the_counts_and_the_notes_agree_with_what_is_listed(open_page, tmp_path):
    files = {
        "demo/__init__.py": "from demo import work\nwork.start()\n",
        "demo/work.py": "def start():\n    pass\n",
    }
    requires, extras = ['one; extra == "a"'], "Provides-Extra: a\nProvides-Extra: b"
    old = build_wheel(tmp_path, files=files, requires=requires, metadata=extras)
    files["demo/work.py"] = "import os\ndef start():\n    os.system('true')\n"
    new = build_wheel(
        tmp_path, version="1.1", files=files, requires=[*requires, 'one; extra == "b"'], metadata=extras
    )
    page = open_page(reviewed(old, new))
    assert texts(page, ".file:has(.cited):not(:has(input)) .path") == ["demo/__init__.py"]
    assert texts(page, "#tree .done") == []
    assert "2 to read" in texts(page, ".totals")[0]
    assert texts(page, "#progress span") == ["0 of 2 viewed"]
    assert texts(page, ".dependencies .tag") == ["added"]
    assert texts(page, ".requirement-notes") == [
        "Taking all the requirements together, no project is added or removed."
    ]
