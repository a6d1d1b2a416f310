import pytest
from playwright.sync_api import sync_playwright

from tools.start import system_browser

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=system_browser(), args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails on any console error, dialog or request for anything else."""
    context, troubles = browser.new_context(offline=True), []

    def open_page(path, fragment="", width=1200):
        page, url = context.new_page(), path.as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith((url, "data:")) or troubles.append(request.url))
        page.goto(url + fragment)
        return page

    yield open_page
    context.close()
    assert not troubles
