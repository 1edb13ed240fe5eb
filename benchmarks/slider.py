"""The σ slider, from pointer to paint in Chromium, against the same page with ready-made frames.

Run as a program, this module is the app with one addition: it replays its answer to any request
that it has seen before. So a first pass over the slider computes, and a second one does not.
"""

import statistics
import sys
from collections.abc import Iterator
from typing import Any

import flask
from playwright.sync_api import Page

from benchmarks.browsing import browsing
from benchmarks.harness import Row

STEPS = 12
DRAG_STEPS, DRAG_STEP_MS = 90, 16
GOAL_RATIO = 1.5
CASES = [("pair", 300), ("many", 300), ("pair", 100_000), ("many", 100_000)]
# A frame is on screen once the browser has gone on from the animation frame that follows its plot.
RECORDER = """() => {
    window.paints = [];
    window.addEventListener("pointermove", event => (window.moved = event.timeStamp), true);
    document.querySelector("#geodesics-plot .js-plotly-plot").on("plotly_afterplot", () =>
        requestAnimationFrame(() => setTimeout(() => paints.push(performance.now()))));
}"""
READY = '[data-live="geodesics"][data-status="ready"]'


def rows() -> Iterator[Row]:
    with browsing((sys.executable, "-m", "benchmarks.slider")) as (page, _):
        for curves, size in CASES:
            page.goto(f"/geodesics?curves={curves}&size={size}")
            page.wait_for_selector(READY, state="attached")
            page.wait_for_selector("#geodesics-plot .point")
            page.evaluate(RECORDER)
            live, ready_made = _step_seconds(page), _step_seconds(page)
            note = (
                f"{live / ready_made:.2f} times a ready-made frame ({1000 * ready_made:.0f} ms; "
                f"goal {GOAL_RATIO}); {_frames_a_second(page):.1f} frames a second in a drag"
            )
            shown = "one geodesic" if curves == "pair" else "50 geodesics"
            yield Row(f"Slider, pointer to paint, {shown}, N = {size:,}", live, note=note)


def _grab(page: Page, start: float, stop: float, count: int) -> list[tuple[float, float]]:
    """Press the slider at `start`, a share of its length; return `count` places up to `stop`."""
    box = page.locator('[data-setting="sigma"] .dash-slider-track').bounding_box()
    assert box is not None
    shares = [start + (stop - start) * step / count for step in range(count + 1)]
    places = [(box["x"] + share * box["width"], box["y"] + box["height"] / 2) for share in shares]
    page.mouse.move(*places[0])
    page.mouse.down()
    _settle(page)
    return places[1:]


def _settle(page: Page) -> None:
    page.wait_for_timeout(150)
    page.wait_for_selector(READY, state="attached")
    page.wait_for_timeout(100)
    page.evaluate("paints.length = 0")


def _step_seconds(page: Page) -> float:
    delays = []
    for place in _grab(page, 0.1, 0.9, STEPS):
        page.mouse.move(*place)
        page.wait_for_function("paints.length > 0", polling=50)
        delays.append(page.evaluate("paints.splice(0)[0] - moved") / 1000)
    page.mouse.up()
    return statistics.median(delays)


def _frames_a_second(page: Page) -> float:
    places = _grab(page, 0.87, 0.12, DRAG_STEPS)
    began = page.evaluate("performance.now()")
    for place in places:
        page.mouse.move(*place)
        page.wait_for_timeout(DRAG_STEP_MS)
    frames, ended = page.evaluate("[paints.length, performance.now()]")
    page.mouse.up()
    return 1000 * frames / (ended - began)


def _serve_with_replay() -> None:
    import app

    create_app = app.create_app
    answers: dict[bytes, bytes] = {}

    def replay() -> flask.Response | None:
        answer = answers.get(flask.request.get_data())
        return None if answer is None else flask.Response(answer, mimetype="application/json")

    def record(response: flask.Response) -> flask.Response:
        if b"geodesics-reply" in flask.request.get_data() and response.status_code == 200:
            answers[flask.request.get_data()] = response.get_data()
        return response

    def create_replaying_app(*arguments: Any, **options: Any) -> Any:
        made = create_app(*arguments, **options)
        made.server.before_request(replay)
        made.server.after_request(record)
        return made

    app.create_app = create_replaying_app
    app.main()


if __name__ == "__main__":
    _serve_with_replay()
