"""One HTML file that holds an interactive figure and all that it needs to draw it."""

import json

from flask import render_template
from plotly.offline import get_plotlyjs


def to_html(content: bytes, title: str) -> bytes:
    """Return a page for the figure, which comes as JSON."""
    try:
        figure = json.loads(content)
        data, layout = list(figure["data"]), dict(figure["layout"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError("The figure did not arrive whole.") from None
    # Only these two are taken: a "config" beside them could switch sharing back on.
    page = render_template(
        "export/standalone.html", title=title, data=data, layout=layout, library=get_plotlyjs()
    )
    return page.encode()
