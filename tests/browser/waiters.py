"""Conditions that browser tests wait on, in place of sleeping."""

from playwright.sync_api import expect

PLOT = ".js-plotly-plot"
# Jobs run at low priority, so that on a busy machine they can take minutes.
JOB_TIMEOUT_MS = 300_000

_IS_AT_REST = """seen => {
    const isWorking = document.querySelector(`._dash-loading-callback,
        .live:not([data-status=ready], [data-status=failed]),
        [data-job]:is([data-phase=checking], [data-phase=waiting], [data-phase=running])`);
    const plots = [...document.querySelectorAll(".graph > .js-plotly-plot")]
        .filter(plot => plot.clientWidth);
    const fits = plot => Math.abs(plot._fullLayout?.width - plot.clientWidth) < 2
        && Math.abs(plot._fullLayout.height - plot.clientHeight) < 2;
    const isFading = document.getAnimations().some(each => each instanceof CSSTransition);
    const picture = JSON.stringify(plots.filter(fits).map(plot =>
        [plot.getBoundingClientRect(), explorer.plotly.pixelsOf(plot, [1, 1, 1])?.map(Math.round)]
    ));
    const isStill = !isWorking && !isFading && plots.every(fits) && picture === seen.picture;
    Object.assign(seen, { picture, frames: isStill ? seen.frames + 1 : 0 });
    return seen.frames > 2 && Boolean(document.querySelector(".page"));
}"""


def wait_for_rest(page):
    """Wait until the page has done all that it was asked, and its plots have stopped moving.

    Before that, a plot may be an earlier or a partial one, it may yet be resized, and a control
    may be made anew while it is being typed in.
    """
    page.wait_for_function(_IS_AT_REST, arg={"frames": 0}, timeout=JOB_TIMEOUT_MS)


def wait_for_timers(page, milliseconds):
    """Let every timer fire that the page has set for less, to show that something does not happen.

    Timers fire in order however busy the machine is, which a sleep outside the page cannot promise.
    """
    page.evaluate("delay => new Promise(resolve => setTimeout(resolve, delay))", milliseconds)


def reload(page):
    """Reload without breaking off a request, which would be logged as an error."""
    wait_for_rest(page)
    page.reload()
    wait_for_rest(page)


def wait_for_plot(page, within="body", condition="plot.data.length > 0"):
    """Wait until the first plot in `within` satisfies `condition`, JavaScript about `plot`."""
    page.wait_for_function(
        f"""selector => {{
            const plot = document.querySelector(selector);
            return Boolean(plot && plot._fullLayout && plot.data && ({condition}));
        }}""",
        arg=f"{within} {PLOT}",
    )


def read_plot(page, expression, within="body"):
    """The value of JavaScript about `plot`, such as ``plot._fullData[0].x.length``."""
    return page.locator(f"{within} {PLOT}").first.evaluate(f"plot => {expression}")


def wait_for_job(page, name, phase="done"):
    """Wait until the job's strip is idle, waiting, running, done, cancelled or failed."""
    strip = page.locator(f"#{name}-job")
    expect(strip).to_have_attribute("data-phase", phase, timeout=JOB_TIMEOUT_MS)
