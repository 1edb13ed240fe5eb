"""Each page and action in Chromium, until everything on the page has been computed and drawn."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.browsing import browsing, measure_action, measure_visit, upload, visit
from benchmarks.harness import Row
from tests.browser.exports import download, open_menu

_VISITS = {
    "Data, MNIST 1": "/?dataset=mnist_1",
    "Geodesics with contours and ellipses": "/geodesics?contours=1&ellipses=1",
    "Geodesics, MNIST 1 on 5 components": "/geodesics?dataset=mnist_1&dimensions=5",
    "Density and its scores, moons": "/density?dataset=moons",
    "Embedding, Swiss roll": "/embedding?dataset=swiss_roll",
    "Embedding, one edge added": "/embedding?dataset=swiss_roll&part=edges&add_edges=1-2",
    "Embedding, bound against k and dimension": "/embedding?dataset=swiss_roll&part=bound",
    "Embedding, all methods on MNIST 0 to 4": "/embedding?dataset=mnist_0_to_4&part=methods",
    "Lessons, the first": "/lessons",
    "Lessons, the slowest": "/lessons?lesson=normalising",
}


def rows() -> Iterator[Row]:
    with browsing() as (page, server):
        row = partial(measure_action, server)
        yield row("First load of the app", partial(visit, page, "/"))
        for name, address in _VISITS.items():
            yield measure_visit(page, server, name, address)

        visit(page, "/geodesics?curves=many")
        menu = open_menu(page)
        for form in (
            "PDF",
            "SVG",
            "PNG",
            "HTML",
            "GIF of the σ sweep",
            "Path lengths",
            "Python script",
        ):
            yield row(f"Export of 50 geodesics: {form}", partial(download, menu, form))
        for count in (300, 100_000, 1_000_000):
            visit(page, "/")
            file = _write_scores(server.home / f"scores-{count}.csv", count)
            note = f"{file.stat().st_size / 1e6:.2g} MB"
            yield row(f"Upload to picture, {count:,} × 4", partial(upload, page, file), note)


def _write_scores(file: Path, count: int) -> Path:
    scores = pd.DataFrame(np.random.default_rng(0).normal(size=(count, 4)).round(5))
    scores.add_prefix("PC").to_csv(file, index=False)
    return file
