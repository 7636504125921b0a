"""The Chromium on PATH, driven by Playwright."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

from dev.process import NotInstalled

_NAMES = ["chromium", "chromium-browser", "google-chrome"]
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (path := next(filter(None, map(shutil.which, _NAMES)), None)):
        raise NotInstalled("chromium on PATH")
    with sync_playwright() as driver, closing(driver.chromium.launch(executable_path=path, args=_FLAGS)) as browser:
        yield browser


def sign_in(page: Page, url: str, key: str, at: str = "") -> None:
    """Open the console at one of its pages, such as `health`."""
    page.goto(f"{url}/console#/{at}" if at else f"{url}/console")
    page.locator("input[type=password]").fill(key)
    page.keyboard.press("Enter")
    page.locator("nav").wait_for()
