"""How soon an HTML report opens and responds in headless Chromium.

wheelguard diff OLD_LOCK NEW_LOCK --output html=review.html
python benchmarks/html_speed.py review.html
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.formats.browser import resize, start_chromium

# Chromium goes on starting after it answers, and that work is not the page's.
_BROWSER_START_SECONDS = 3
# Each step is timed until the second frame after it, which is when its result has been drawn.
_TIMED = """
const done = arguments[0], began = %s;
%s;
setTimeout(() => requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now() - began))));
"""
_LARGEST = """[...document.querySelectorAll("#package-list a")]
    .sort((a, b) => b.lastChild.textContent.replace(",", "") - a.lastChild.textContent.replace(",", ""))[0]"""
_SEARCH = """const box = document.querySelector("#search");
    box.value = "subprocess"; box.dispatchEvent(new Event("input", {bubbles: true}))"""
STEPS = {
    "follow a link to a line": 'document.querySelector("a.place")?.click()',
    "open the largest package": f"{_LARGEST}?.click()",
    "switch to side by side": 'document.querySelector("#split").click()',
    "search every package": _SEARCH,
    "clear the search": 'document.querySelector("#clear").click()',
}


def one_visit(page: Path) -> tuple[dict[str, float], str]:
    """In a new browser, so that nothing is warm."""
    browser = start_chromium()
    try:
        resize(browser, 1400, 900)
        time.sleep(_BROWSER_START_SECONDS)
        browser.get(page.resolve().as_uri())
        times = {"open": browser.execute_async_script(_TIMED % ("0", ""))}
        for label, script in STEPS.items():
            times[label] = browser.execute_async_script(_TIMED % ("performance.now()", script))
        if errors := browser.get_log("browser"):
            sys.exit(f"The page logged: {errors}")
        return times, browser.execute_script('return document.querySelector("#cuts")?.textContent')
    finally:
        browser.quit()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    visits = [one_visit(options.page) for _ in range(options.rounds)]
    print(f"{options.page.stat().st_size / 1e6:.1f} MB. {visits[0][1] or 'Nothing is cut.'}")
    for label in visits[0][0]:
        seconds = [times[label] / 1000 for times, _ in visits]
        print(f"  {label:<26}{statistics.median(seconds):6.2f} s ({min(seconds):.2f} to {max(seconds):.2f})")


if __name__ == "__main__":
    main()
