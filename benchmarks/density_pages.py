"""The Likelihood and Density pages in Chromium, from an action to its picture."""

import statistics
from collections.abc import Iterator
from functools import partial

from playwright.sync_api import Page, Request

from benchmarks.browsing import browsing, wait_for_rest
from benchmarks.harness import Row, timed
from tests.browser.waiters import read_plot, wait_for_plot

CURVE, DENSITY = "#likelihood-plot", "#density-plot"
HAS_FIELD = "plot.data[0]?.type === 'contour'"
SIGMAS = ["0.08", "0.2"]
HOVERED_ROWS = range(2, 18, 2)


def rows() -> Iterator[Row]:
    with browsing() as (page, _):
        jobs: list[Request] = []
        page.on("request", lambda sent: jobs.append(sent) if _is_job(sent) else None)
        # Other data first, so that the browser has its scripts and the server its job process.
        page.goto("/density?seed=1")
        _finish(page, "density")
        page.goto("/geodesics")
        wait_for_plot(page)

        yield Row("Density page, click to picture, N = 300", timed(partial(_density, page)))
        _finish(page, "density")
        first = timed(partial(_likelihood, page))
        yield Row("Likelihood page, click to first point", first, note="goal about 1 s")
        rest = timed(partial(_finish, page, "sweep"))
        yield Row("Likelihood page, click to whole curve and references", first + rest)
        wait_for_plot(page, CURVE, "plot.data.some(trace => trace.name === 'Kernel estimate')")
        hovers = [_hover_seconds(page, row) for row in HOVERED_ROWS]
        yield Row("Likelihood page, hover to density", statistics.median(hovers))

        for title, visit, job in (
            ("Density", _density, "density"),
            ("Likelihood", _likelihood, "sweep"),
        ):
            jobs.clear()
            seconds = timed(partial(visit, page))
            _finish(page, job)
            note = f"{len(jobs)} requests for a job (goal 0)"
            yield Row(f"{title} page, opened again from another page", seconds, note=note)

        _density(page)
        for sigma in SIGMAS:
            _set_sigma(page, sigma)
            wait_for_rest(page)
        jobs.clear()
        seconds = statistics.median(timed(partial(_set_sigma, page, s)) for s in SIGMAS * 4)
        note = f"{len(jobs)} requests for a job (goal 0)"
        yield Row("Density page, return to a computed σ", seconds, note=note)


def _is_job(sent: Request) -> bool:
    return "-job-ended" in (sent.post_data or "")


def _finish(page: Page, job: str) -> None:
    page.wait_for_selector(f"#{job}-job[data-phase=done]")


def _density(page: Page) -> None:
    page.click(".bar nav >> text=Density")
    wait_for_plot(page, DENSITY, HAS_FIELD)


def _set_sigma(page: Page, sigma: str) -> None:
    page.fill("[data-setting=sigma] input", sigma)
    page.keyboard.press("Enter")
    page.wait_for_function(
        "text => document.querySelector('#density-plot-caption strong')?.textContent === text",
        arg=sigma,
    )
    page.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")


def _likelihood(page: Page) -> None:
    page.click(".bar nav >> text=Likelihood")
    wait_for_plot(page, CURVE)


def _hover_seconds(page: Page, row: int) -> float:
    sigma = float(read_plot(page, f"plot.layout.meta.picks[{row}].sigma", CURVE))
    across = read_plot(page, f"(x => x._offset + x.d2p({sigma}))(plot._fullLayout.xaxis)", CURVE)
    box = page.locator(CURVE).bounding_box()
    assert box is not None

    def hover() -> None:
        page.mouse.move(box["x"] + across, box["y"] + box["height"] / 2)
        page.wait_for_function(
            "([place, text]) => document.querySelector(place)?.textContent === text",
            arg=["#likelihood-beside-caption strong", f"{sigma:g}"],
        )

    return timed(hover)
