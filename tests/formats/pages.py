"""What the tests of the HTML page do and ask in the browser."""

from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.formats.samples import reviewed
from tests.kit.wheels import build_wheel


def find(page, selector):
    return page.find_element(By.CSS_SELECTOR, selector)


def texts(page, selector):
    """The text of each match that is rendered."""
    script = "return [...document.querySelectorAll(arguments[0])].filter(n => n.checkVisibility())"
    return page.execute_script(script + ".map(n => n.textContent)", selector)


def press(page, keys):
    ActionChains(page).send_keys(keys).perform()


def soon(page, condition):
    return WebDriverWait(page, 30, 0.05).until(lambda _: condition())


def is_on_screen(page, selector):
    script = "const box = document.querySelector(arguments[0])?.getBoundingClientRect();"
    return page.execute_script(
        script + "return Boolean(box && box.top >= 40 && box.top < innerHeight)", selector
    )


def upgrade(folder, old, new):
    return reviewed(build_wheel(folder, files=old), build_wheel(folder, version="1.1", files=new))


def settle(page):
    """Waits until a scroll has been heard, and the cards near the screen are drawn."""
    frames = "requestAnimationFrame(() => setTimeout(() => requestAnimationFrame(arguments[0])))"
    page.execute_async_script(frames)


def reopen(page, address=None):
    """As when the address is pasted into a new tab."""
    url = page.current_url if address is None else f"{page.current_url.partition('#')[0]}#{address}"
    page.get("about:blank")
    page.get(url)
    settle(page)


def current(page):
    return texts(page, ".file.current .path")


def focused(page):
    return page.execute_script("return document.activeElement.textContent")


def top_of(page, selector):
    return page.execute_script(
        "return document.querySelector(arguments[0]).getBoundingClientRect().top", selector
    )


def fits_the_width(page):
    return page.execute_script(
        "return document.documentElement.scrollWidth <= document.documentElement.clientWidth"
    )
