"""The Analysis page in Chromium, from an upload to its files, at a usual size and at ten times."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from playwright.sync_api import Page
from sklearn.datasets import make_blobs

from benchmarks.browsing import browsing, measure_action, upload, visit, wait_for_rest
from benchmarks.harness import Row


def rows() -> Iterator[Row]:
    with browsing() as (page, server):
        for size in (1000, 10_000):
            X = make_blobs(2 * size, 10, centers=5, cluster_std=3, random_state=0)[0]
            table, new = (server.home / f"{name}-{size}.csv" for name in ("table", "new"))
            for file, part in ((table, X[:size]), (new, X[size:])):
                pd.DataFrame(part).add_prefix("c").to_csv(file, index=False)
            visit(page, "/")
            upload(page, table)
            actions = {
                "run": partial(_run, page),
                "score as many new rows": partial(_score, page, new),
                "download the report": partial(_download, page, "Report"),
                "download the rows": partial(_download, page, "Rows"),
                "download the analysis": partial(_download, page, "Analysis"),
                "save": partial(_save, page, f"Saved {size}"),
                "open the saved one": partial(_open, page, f"Saved {size}"),
            }
            for name, action in actions.items():
                yield measure_action(server, f"Analysis of {size:,} × 10: {name}", action)


def _run(page: Page) -> None:
    page.click(".bar nav >> text=Analysis")
    _wait_for_findings(page)


def _wait_for_findings(page: Page) -> None:
    page.wait_for_selector("#analysis-findings >> text=now open on these choices")
    wait_for_rest(page)


def _score(page: Page, file: Path) -> None:
    page.set_input_files("[data-store=scored-rows-uploaded] input[type=file]", file)
    page.get_by_role("link", name="their scores").wait_for()
    wait_for_rest(page)


def _download(page: Page, name: str) -> None:
    with page.expect_download() as started:
        page.locator("#analysis-downloads").get_by_role("link", name=name).click()
    started.value.path()


def _save(page: Page, name: str) -> None:
    page.fill("#analysis-name", name)
    page.keyboard.press("Enter")
    page.get_by_role("link", name=name, exact=True).wait_for()


def _open(page: Page, name: str) -> None:
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_selector("#analysis-list [aria-current=true]")
    _wait_for_findings(page)
