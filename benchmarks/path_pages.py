"""Paths and clusters in Chromium, at a usual size and at ten times, until all is drawn or saved."""

from collections.abc import Callable, Iterator
from functools import partial

from playwright.sync_api import Page

from benchmarks.browsing import browsing, measure_action, upload, visit, wait_for_rest
from benchmarks.harness import Row
from benchmarks.samples import write_cells
from tests.browser.exports import download, open_menu


def rows() -> Iterator[Row]:
    with browsing() as (page, server):
        row, change = partial(measure_action, server), partial(_change, page)
        for size in (2000, 20_000):
            file = write_cells(server.home / f"cells-{size}.h5ad", size)
            visit(page, "/")
            note = f"{file.stat().st_size / 1e6:.2g} MB"
            yield row(f"Upload to picture, h5ad of {size:,}", partial(upload, page, file), note)
            dataset = page.evaluate("explorer.address.values().dataset")
            address = f"/geodesics?dataset={dataset}&dimensions=5&profile=0"
            actions: dict[str, Callable[[], object]] = {
                "a first path": partial(visit, page, address),
                "the profile along it": partial(change, profile="1"),
                "the distance from a row": partial(change, distances="1"),
                "a bundle of 100, with bands": partial(change, distances=None, resample="1"),
            }
            for name, action in actions.items():
                yield row(f"{size:,} cells in 5-D: {name}", action)

        for size in (200, 2000):
            visit(page, f"/geodesics?size={size}")
            yield row(f"All distances between {size:,} rows", partial(_compute_matrix, page))
            yield row("The same, exported", partial(download, open_menu(page), "Distance matrix"))

        for size in (400, 4000):
            visit(page, f"/density?dataset=moons&size={size}")
            yield row(f"Three clusters of {size:,}, with stability", partial(change, clusters="3"))
            visit(page, f"/embedding?dataset=swiss_roll&size={size}")
            path = f"/embedding?dataset=swiss_roll&size={size}&part=path"
            yield row(f"A first latent path, Swiss roll of {size:,}", partial(visit, page, path))
            yield row("The same, to another row", partial(change, path_b="7"))


def _change(page: Page, **settings: str | None) -> None:
    page.evaluate("changes => explorer.address.set(changes)", settings)
    wait_for_rest(page)


def _compute_matrix(page: Page) -> None:
    page.get_by_text("Advanced").click()
    page.get_by_role("button", name="Compute all distances").click()
    page.get_by_role("link", name="Download the matrix").wait_for()
