"""A new server, and a Chromium page on it."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from scripts.launch import installed_browser
from tests.servers import Server

_TIMEOUT_MS = 180_000
_AT_REST = """() => document.querySelector(".page .js-plotly-plot") && !document.querySelector(`
    .live:not([data-status=ready]), [data-dash-is-loading=true],
    .job:is([data-phase=checking], [data-phase=waiting], [data-phase=running])`)"""


@contextmanager
def browsing(
    program: tuple[str, ...] = (sys.executable, "app.py"),
) -> Iterator[tuple[Page, Server]]:
    with (
        tempfile.TemporaryDirectory() as home,
        Server(home, program=program) as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(
            executable_path=installed_browser(), args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768}, base_url=server.url)
        page.set_default_timeout(_TIMEOUT_MS)
        yield page, server
        browser.close()


def wait_for_rest(page: Page) -> None:
    """Wait until every plot is drawn and no job is under way."""
    page.wait_for_function(_AT_REST, polling=25)
