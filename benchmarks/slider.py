"""Dragging σ in Chromium, beside a bare plot that is handed the same frames ready-made."""

import statistics
from collections.abc import Iterator
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
from playwright.sync_api import FilePayload, Page

from benchmarks.browsing import browsing, wait_for_rest
from benchmarks.harness import Row
from manifold_core.metrics import FAMILIES

STEPS, DRAG_STEPS, BARE_SECONDS = 12, 150, 3
# Curves, points, and the goal in frames a second.
CASES = [("pair", 300, 30), ("many", 300, 30), ("pair", 100_000, 20), ("many", 100_000, 20)]
SPIRAL_ROWS, SPIRAL_DIMENSIONS, SPIRAL_GOAL = 2000, 10, 10
# A frame is on screen once the browser has gone on from the animation frame that follows its plot.
# Two that are drawn before one such frame are seen as one, and only new curves count.
RECORDER = """() => {
    Object.assign(window, {paints: [], figures: []});
    window.addEventListener("pointermove", event => (window.moved = event.timeStamp), true);
    const plot = document.querySelector("#geodesics-plot .js-plotly-plot");
    let isDue = false;
    let lines;
    const drawn = () => {
        const now = plot.data.map(trace => trace.x.bdata).join();
        if (isDue || now === lines) return;
        lines = now;
        isDue = true;
        const layout = {...plot.layout, images: [{...plot.layout.images[0]}]};
        figures.push({data: plot.data.map(trace => ({...trace})), layout});
        requestAnimationFrame(() => {
            isDue = false;
            setTimeout(() => paints.push(performance.now()));
        });
    };
    plot.on("plotly_afterplot", drawn);
    plot.on("plotly_animated", drawn);
}"""
# No server and no framework: only the lines and the heatmap's image are replaced, once a paint.
BARE_RATE = """async seconds => {
    const {width, height} = document.getElementById("geodesics-plot").getBoundingClientRect();
    const plot = document.body.appendChild(document.createElement("div"));
    document.querySelector(".shell").hidden = true;
    const {data, layout} = figures[0];
    await Plotly.newPlot(plot, data.map(trace => ({...trace})), {...layout, width, height});
    const lines = [...data.keys()].filter(index => data[index].mode === "lines");
    const began = performance.now();
    let count = 0;
    while (performance.now() - began < 1000 * seconds) {
        const next = figures[++count % figures.length];
        const [x, y] = ["x", "y"].map(axis => lines.map(index => next.data[index][axis]));
        const image = {"images[0].source": next.layout.images[0].source};
        await Plotly.update(plot, {x, y}, image, lines);
        await new Promise(requestAnimationFrame);
    }
    return (1000 * count) / (performance.now() - began);
}"""


def rows() -> Iterator[Row]:
    with browsing() as (page, _):
        for curves, size, goal in CASES:
            shown = "one geodesic" if curves == "pair" else "50 geodesics"
            yield _drag(page, f"curves={curves}&size={size}", f"{shown}, N = {size:,}", goal)
        key = _upload_spiral(page)
        for family in FAMILIES:
            query = f"dataset={key}&dimensions={SPIRAL_DIMENSIONS}&metric={family}"
            shown = f"one geodesic, {family} metric, {SPIRAL_ROWS:,} × {SPIRAL_DIMENSIONS}"
            # Far below its default, σ makes a job of the geodesic.
            yield _drag(page, query, shown, SPIRAL_GOAL, lowest=0.3)


def _drag(page: Page, query: str, shown: str, goal: int, lowest: float = 0.1) -> Row:
    page.goto(f"/geodesics?{query}")
    page.wait_for_selector("#geodesics-plot .point")
    wait_for_rest(page)
    page.evaluate(RECORDER)
    delay, rate = _step_seconds(page, lowest), _frames_a_second(page, lowest)
    bare = page.evaluate(BARE_RATE, BARE_SECONDS)
    note = (
        f"{rate:.1f} frames a second in a drag (goal {goal}), "
        f"{rate / bare:.0%} of a bare plot's {bare:.1f}"
    )
    return Row(f"Slider, pointer to paint, {shown}", delay, note=note)


def _upload_spiral(page: Page) -> str:
    """A noisy helix, turned at random in all the dimensions. Returns the upload's key."""
    random = np.random.default_rng(0)
    angles = random.uniform(0, 3 * np.pi, SPIRAL_ROWS)
    points = random.normal(0, 0.08, (SPIRAL_ROWS, SPIRAL_DIMENSIONS))
    points[:, :3] += np.column_stack([np.cos(angles), np.sin(angles), angles / 4])
    turn = np.linalg.qr(random.normal(size=(SPIRAL_DIMENSIONS, SPIRAL_DIMENSIONS)))[0]
    text = pd.DataFrame(points @ turn).add_prefix("x").to_csv(index=False)
    page.goto("/")
    wait_for_rest(page)
    file = FilePayload(name="spiral.csv", mimeType="text/csv", buffer=text.encode())
    page.set_input_files("#data-sources input[type=file]", file)
    page.wait_for_url("**/*dataset=*")
    return parse_qs(urlsplit(page.url).query)["dataset"][0]


def _grab(page: Page, start: float, stop: float, count: int) -> list[tuple[float, float]]:
    """Press the slider at `start`, a share of its length; return `count` places up to `stop`."""
    box = page.locator('[data-setting="sigma"] [type=range]').bounding_box()
    assert box is not None
    shares = [start + (stop - start) * step / count for step in range(count + 1)]
    places = [(box["x"] + share * box["width"], box["y"] + box["height"] / 2) for share in shares]
    page.mouse.move(*places[0])
    page.mouse.down()
    page.wait_for_timeout(150)
    # The page's other regions wait for the release.
    page.wait_for_selector(".live[data-status=ready] #geodesics-plot")
    page.wait_for_timeout(100)
    page.evaluate("paints.length = 0")
    return places[1:]


def _step_seconds(page: Page, lowest: float) -> float:
    delays = []
    for place in _grab(page, lowest, 0.9, STEPS):
        page.mouse.move(*place)
        page.wait_for_function("paints.length > 0", polling=50)
        delays.append(page.evaluate("paints.splice(0)[0] - moved") / 1000)
    page.mouse.up()
    return statistics.median(delays)


def _frames_a_second(page: Page, lowest: float) -> float:
    """Each move returns once the page has taken it, so the pointer never waits on a timer."""
    places = _grab(page, 0.87, lowest + 0.02, DRAG_STEPS)
    began = page.evaluate("performance.now()")
    for place in places:
        page.mouse.move(*place)
    frames, ended = page.evaluate("[paints.length, performance.now()]")
    page.mouse.up()
    wait_for_rest(page)
    return 1000 * frames / (ended - began)
