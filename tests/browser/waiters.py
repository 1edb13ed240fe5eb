"""Conditions that browser tests wait on, in place of sleeping."""

from playwright.sync_api import expect

PLOT = ".js-plotly-plot"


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
    expect(page.locator(f"#{name}-job")).to_have_attribute("data-phase", phase)
