"""Opening a report's page in Chromium, and reading its leaderboard."""

import importlib.util
import shutil
from contextlib import contextmanager

from support import require

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
READ_TABLE = """() => [...document.querySelectorAll("#board-table tbody tr")].map((line) => [
    line.dataset.row, [...line.cells].map((cell) => (cell.querySelector(".value") ?? cell).textContent)])"""


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    require(path and importlib.util.find_spec("playwright"), "install Chromium and playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=path, args=QUIET))
        browser.close()


@contextmanager
def opened(browser, file):
    """The page may ask for no other file and log no error."""
    page, address, complaints = browser.new_page(offline=True, has_touch=True), file.as_uri(), []
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: request.url.split("?")[0] == address or complaints.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert complaints == []


def table(page):
    """By row: its label, mean, mean rank and time, then its cells."""
    return dict(page.evaluate(READ_TABLE))


def choose(page, **choices):
    for name, label in choices.items():
        page.select_option(f"#board-{name}", label=label)


def ticked(page):
    return page.locator("#board-datasets label:has(:checked)").all_inner_texts()


def details(page, row):
    page.click(f"#board-table [data-row='{row}'] .name")
    text = page.inner_text("#board-dialog")
    page.keyboard.press("Escape")
    return text
