"""One real server and one Chromium for the run, and pages that must stay free of errors."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from scripts.launch import installed_browser
from tests.servers import ROOT, Server

TIMEOUT_MS = 60_000

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    examples = ROOT.parent / "shared" / "data" / "examples"
    settings = {"EXAMPLES": examples} if examples.is_dir() else {}
    with Server(tmp_path_factory.mktemp("server"), settings=settings) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        # With none on the path, Playwright uses the one that scripts/test fetched.
        chromium = playwright.chromium.launch(
            executable_path=installed_browser(), args=["--enable-unsafe-swiftshader"]
        )
        yield chromium
        chromium.close()


@pytest.fixture
def problems():
    """Console errors and outside requests. A test that expects some must remove them."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def new_page(browser, problems, request):
    """Opens a page as a new visitor; keywords go to Playwright's `new_context`."""
    contexts = []

    def on_console(message):
        if message.type == "error":
            problems.append(f"console: {message.text} ({message.location['url']})")

    def on_request(sent):
        address = urlsplit(sent.url)
        if address.scheme in ("http", "https") and address.hostname != "127.0.0.1":
            problems.append(f"outside request: {sent.url}")

    def open_page(**options):
        if "base_url" not in options:
            options["base_url"] = request.getfixturevalue("server").url
        context = browser.new_context(**{"viewport": {"width": 1366, "height": 768}, **options})
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        context.on("console", on_console)
        context.on("request", on_request)
        context.on("weberror", lambda error: problems.append(f"exception: {error.error}"))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.remove_listener("console", on_console)
        context.close()


@pytest.fixture
def page(new_page):
    return new_page()
