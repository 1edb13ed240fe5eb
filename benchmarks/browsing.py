"""A new server, a Chromium page on it, and how an action on that page is measured."""

import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import Row, timed
from benchmarks.load import memory_of
from scripts.launch import installed_browser
from tests.servers import Server

_TIMEOUT_MS = 180_000
_SECONDS_BETWEEN_SAMPLES = 0.5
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


def visit(page: Page, address: str) -> None:
    page.goto(address)
    wait_for_rest(page)


def upload(page: Page, file: Path) -> None:
    """Send a file from the Data page, and wait for its picture."""
    page.set_input_files("#data-sources input[type=file]", file)
    page.wait_for_selector(f".plot h2 >> text={file.name}")
    wait_for_rest(page)


def measure_action(server: Server, name: str, action: Callable[[], object], note: str = "") -> Row:
    """Time `action` once, with the most memory that the server and its jobs were seen to hold."""
    samples, has_ended = [], threading.Event()

    def sample() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_SAMPLES):
            samples.append(memory_of([server]))

    threading.Thread(target=sample).start()
    try:
        seconds = timed(action)
    finally:
        has_ended.set()
    return Row(name, seconds, peak_bytes=max([*samples, memory_of([server])]), note=note)


def measure_visit(page: Page, server: Server, name: str, address: str) -> Row:
    """A first visit, with the time of a second one in the note."""
    action = partial(visit, page, address)
    first = measure_action(server, name, action)
    return replace(first, note=f"reloads in {timed(action):.1f} s")
