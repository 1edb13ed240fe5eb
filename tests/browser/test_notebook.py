"""The dashboard as a notebook opens it."""

import socket
import sys
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

from manifold_core import load_example
from manifold_explorer.notebook import open_dashboard
from tests.browser.waiters import read_plot, wait_for_plot
from tests.servers import Process, wait_for_exit

ARC = load_example("arc", size=60).features.to_numpy()


def test_a_frame_opens_with_its_names_and_ids_until_the_dashboard_is_stopped(new_page):
    frame = pd.DataFrame(ARC, columns=["length", "width"]).rename("cell {}".format)
    with open_dashboard(frame, "My cells", browser=False) as dashboard:
        page = new_page(base_url=dashboard.url)
        page.goto(dashboard.url)
        wait_for_plot(page)
        expect(page.locator("#data-title")).to_contain_text("My cells")
        expect(page.locator(".xtitle").first).to_have_text("length")
        assert read_plot(page, "plot.data[0].hovertext") == frame.index.tolist()
        page.close()
    assert not dashboard.is_running
    # Its port is free again.
    socket.create_server(("127.0.0.1", urlsplit(dashboard.url).port)).close()


def test_the_server_ends_when_its_notebook_is_killed(home):
    code = (
        "import time, numpy; from manifold_explorer.notebook import open_dashboard; "
        "rows = numpy.random.default_rng(0).normal(size=(30, 3)); "
        "print(open_dashboard(rows, browser=False), flush=True); time.sleep(600)"
    )
    with Process([sys.executable, "-c", code], home, "Dashboard at .*dataset=") as kernel:
        _, *served = kernel.family()
        assert served
        kernel.process.kill()
        for process in served:
            wait_for_exit(process.pid)


def test_a_server_that_cannot_start_says_why():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ValueError, match="in use"):
        open_dashboard(ARC, port=taken.getsockname()[1], browser=False)
