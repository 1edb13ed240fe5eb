"""Find places of a plot in the window, and click them."""

from tests.browser.waiters import read_plot, wait_for_rest, wait_for_timers

# Plotly looks for the hovered point at most this often.
HOVER_MILLISECONDS = 50
CLEAR_PIXELS = 5


def pixels_of(page, place, within="body"):
    """Where `place`, a list or JavaScript about `plot`, is in the window once the page rests."""
    wait_for_rest(page)
    return read_plot(
        page,
        f"""{{
            const {{ left, top }} = plot.getBoundingClientRect();
            const [x, y] = explorer.plotly.pixelsOf(plot, {place});
            return [left + x, top + y];
        }}""",
        within,
    )


def extreme(page, within, pick, axis=0):
    """The pixels and the id of the row that is drawn at the "min" or "max" across (0) or down (1).

    In a scene a click takes the marker in front, so rows that touch another are passed over.
    """
    wait_for_rest(page)
    place, row_id = read_plot(
        page,
        f"""{{
            const rows = plot._fullData.find(trace => trace.customdata);
            const places = Array.from(rows.x, (x, i) => [x, rows.y[i], rows.z?.[i] ?? 0]);
            const pixels = places.map(explorer.plotly.projection(plot));
            const isClear = ([x, y]) => !rows.z
                || pixels.filter(([u, v]) => Math.hypot(u - x, v - y) < {CLEAR_PIXELS}).length < 2;
            const best = Math.{pick}(...pixels.filter(isClear).map(pixel => pixel[{axis}]));
            const i = pixels.findIndex(pixel => pixel[{axis}] === best);
            return [places[i], rows.hovertext[i]];
        }}""",
        within,
    )
    return pixels_of(page, place, within), row_id


def centre(locator):
    wait_for_rest(locator.page)
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def hurried_click(page, start, end):
    """Hover at `start` of a flat plot, and click at `end` before plotly has looked there.

    The pointer jumps, and the clock by which plotly spaces its hovers stands still.
    """
    wait_for_timers(page, 2 * HOVER_MILLISECONDS)
    page.evaluate("{ const now = (window.clock = Date.now)(); Date.now = () => now; }; 0")
    page.mouse.move(*start)
    wait_for_timers(page, 2 * HOVER_MILLISECONDS)
    mouse = page.context.new_cdp_session(page)
    for kind in ("mousePressed", "mouseReleased"):
        event = {"type": kind, "x": end[0], "y": end[1], "button": "left", "clickCount": 1}
        mouse.send("Input.dispatchMouseEvent", event)
    page.evaluate("Date.now = window.clock; 0")
