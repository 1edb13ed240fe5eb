"""The Likelihood and Density pages in Chromium, from an action to its picture."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from playwright.sync_api import Page, Request

from benchmarks.browsing import browsing, wait_for_rest
from benchmarks.harness import Row, timed
from tests.browser.pointer import pixels_of
from tests.browser.waiters import read_plot, wait_for_plot

CURVE, DENSITY = "#likelihood-plot", "#density-plot"
HAS_FIELD = "plot.data.some(trace => trace.type === 'contour')"
SIGMAS = ["0.08", "0.2"]
_COUNT_PICTURES = """() => {
    window.pictures = new Set();
    const look = () => {
        window.pictures.add(document.querySelector("#density-plot image")?.href.baseVal);
        requestAnimationFrame(look);
    };
    look();
}"""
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
        yield Row("Likelihood page, click to both families' curves and the baselines", first + rest)
        wait_for_plot(page, CURVE, "plot.data.some(trace => trace.name === 'KDE')")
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

        for size in (300, 100_000):
            page.goto(f"/density?size={size}")
            wait_for_rest(page)
            jobs.clear()
            seconds = _seconds_a_preview(page)
            note = f"{1 / seconds:.1f} frames a second (goal 5), {len(jobs)} job requests (goal 0)"
            page.mouse.up()
            yield Row(f"Density page, a frame while σ is dragged, N = {size:,}", seconds, note=note)

        _upload(page)
        first = timed(partial(_density, page, "plot.layout.images"))
        yield Row("Density page, an upload of 1,000 rows, click to preview", first)
        rest = timed(partial(wait_for_plot, page, DENSITY, HAS_FIELD))
        yield Row("The same, to the full fit", first + rest, note="goal 60 B")


def _upload(page: Page) -> None:
    """Three noisy rings, which no example is."""
    rng = np.random.default_rng(0)
    rings = np.exp(2j * np.pi * rng.random(1000)) + 3 * rng.integers(3, size=1000)
    rows = np.column_stack([rings.real, rings.imag]) + rng.normal(0, 0.1, (1000, 2))
    text = "a,b\n" + "\n".join(f"{a:.4f},{b:.4f}" for a, b in rows)
    page.goto("/")
    wait_for_rest(page)
    page.set_input_files(
        "#data-sources input[type=file]",
        {"name": "rings.csv", "mimeType": "text/csv", "buffer": text.encode()},
    )
    page.wait_for_url("**dataset=*")


def _seconds_a_preview(page: Page, duration: float = 5) -> float:
    """Drag σ to and fro, and leave the slider held."""
    box = page.get_by_role("slider", name="Bandwidth σ").bounding_box()
    assert box is not None
    page.evaluate(_COUNT_PICTURES)
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + box["width"] / 2, middle)
    page.mouse.down()
    start = time.perf_counter()
    while (spent := time.perf_counter() - start) < duration:
        page.mouse.move(box["x"] + box["width"] * (0.5 + 0.3 * np.sin(2 * spent)), middle)
    return spent / max(page.evaluate("window.pictures.size"), 1)


def _is_job(sent: Request) -> bool:
    return "-job-ended" in (sent.post_data or "")


def _finish(page: Page, job: str) -> None:
    page.wait_for_selector(f"#{job}-job[data-phase=done]")


def _density(page: Page, condition: str = HAS_FIELD) -> None:
    page.click(".bar nav >> text=Density")
    wait_for_plot(page, DENSITY, condition)


def _set_sigma(page: Page, sigma: str) -> None:
    page.fill("[data-setting=sigma] [type=text]", sigma)
    page.keyboard.press("Enter")
    page.wait_for_function(
        "s => document.querySelectorAll('#density-plot-caption strong')[1]?.textContent === s",
        arg=sigma,
    )
    page.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")


def _likelihood(page: Page) -> None:
    page.click(".bar nav >> text=Likelihood")
    wait_for_plot(page, CURVE)


def _hover_seconds(page: Page, row: int) -> float:
    sigma = float(read_plot(page, f"plot.layout.meta.picks[0][{row}].sigma", CURVE))
    score = read_plot(page, f"plot.data.find(t => t.name === 'Local variance').y[{row}]", CURVE)
    place = pixels_of(page, f"[{np.log10(sigma)}, {score}]", CURVE)

    def hover() -> None:
        page.mouse.move(*place)
        page.wait_for_function(
            "([place, text]) => document.querySelectorAll(place)[1]?.textContent === text",
            arg=["#likelihood-beside-caption strong", f"{sigma:g}"],
        )

    return timed(hover)
