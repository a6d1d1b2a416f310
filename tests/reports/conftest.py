import pytest
from playwright.sync_api import sync_playwright

from tests.reports.runs import make_run
from tools.start import system_browser

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="package")  # and no longer: Playwright's event loop would stop other tests from running theirs
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=system_browser(), args=[*QUIET, "--disable-gpu"])
        yield browser.new_page(offline=True)


@pytest.fixture
def visit(tab):
    """Loads a file afresh in the one tab. The test fails on any console error, dialog or request for anything else."""
    allowed, troubles = ["data:"], []
    listeners = {
        "console": lambda message: message.type == "error" and troubles.append(message.text),
        "pageerror": lambda error: troubles.append(error),
        "dialog": lambda dialog: (troubles.append(dialog.message), dialog.dismiss()),
        "request": lambda request: request.url.startswith(tuple(allowed)) or troubles.append(request.url),
    }

    def load(path, fragment="", width=1200):
        allowed.append(url := path.as_uri())
        if tab.url.startswith(url):
            tab.goto("about:blank")  # or only the fragment would change
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(url + fragment)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield load
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not troubles


@pytest.fixture
def made(tmp_path):
    return make_run(tmp_path)
