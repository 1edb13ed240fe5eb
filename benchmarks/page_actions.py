"""Each page and action in Chromium, until everything on the page has been computed and drawn.

Memory is that of the server and its jobs, once the action has ended.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Page

from benchmarks.browsing import browsing, wait_for_rest
from benchmarks.harness import Row, timed
from benchmarks.load import memory_of
from tests.browser.exports import download, open_menu

_VISITS = {
    "Data, N = 100,000": "/?size=100000",
    "Data, MNIST 1": "/?dataset=mnist_1",
    "Geodesics with contours and ellipses": "/geodesics?contours=1&ellipses=1",
    "Geodesics at several σ, N = 100,000": "/geodesics?curves=sigmas&size=100000",
    "Geodesics, MNIST 1 on 5 components": "/geodesics?dataset=mnist_1&dimensions=5",
    "Likelihood, N = 100,000": "/likelihood?size=100000",
    "Density and its scores, moons": "/density?dataset=moons",
    "Density and its scores, moons, N = 100,000": "/density?dataset=moons&size=100000",
    "Density and its scores, MNIST 1 on 4 components": "/density?dataset=mnist_1&dimensions=4",
    "Embedding, Swiss roll": "/embedding?dataset=swiss_roll",
    "Embedding, Swiss roll of 100,000": "/embedding?dataset=swiss_roll&size=100000",
    "Embedding, one edge added": "/embedding?dataset=swiss_roll&part=edges&add_edges=1-2",
    "Embedding, bound against k and dimension": "/embedding?dataset=swiss_roll&part=bound",
    "Embedding, all methods on MNIST 0 to 4": "/embedding?dataset=mnist_0_to_4&part=methods",
    "Lessons, the first": "/lessons",
    "Lessons, the slowest": "/lessons?lesson=normalising",
}


def rows() -> Iterator[Row]:
    with browsing() as (page, server):

        def row(name: str, action: Callable[[], object], note: str = "") -> Row:
            return Row(name, timed(action), peak_bytes=memory_of([server]), note=note)

        yield row("First load of the app", partial(_visit, page, "/"))
        for name, address in _VISITS.items():
            first = timed(partial(_visit, page, address))
            again = row(name, partial(_visit, page, address))
            yield Row(name, first, None, again.peak_bytes, f"reloads in {again.seconds:.1f} s")

        _visit(page, "/geodesics?curves=many")
        menu = open_menu(page)
        for form in (
            "PDF",
            "SVG",
            "PNG",
            "HTML",
            "GIF of the σ sweep",
            "Distances",
            "Python script",
        ):
            yield row(f"Export of 50 geodesics: {form}", partial(download, menu, form))
        for count in (300, 100_000, 1_000_000):
            _visit(page, "/")
            file = _write_scores(server.home / f"scores-{count}.csv", count)
            note = f"{file.stat().st_size / 1e6:.2g} MB"
            yield row(f"Upload to picture, {count:,} × 4", partial(_upload, page, file), note)


def _visit(page: Page, address: str) -> None:
    page.goto(address)
    wait_for_rest(page)


def _write_scores(file: Path, count: int) -> Path:
    scores = pd.DataFrame(np.random.default_rng(0).normal(size=(count, 4)).round(5))
    scores.add_prefix("PC").to_csv(file, index=False)
    return file


def _upload(page: Page, file: Path) -> None:
    page.set_input_files("#data-sources input[type=file]", file)
    page.wait_for_selector(".xtitle >> text=PC0")
