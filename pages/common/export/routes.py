"""The addresses behind the export menu."""

import io
import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from flask import Blueprint, Response, abort, render_template, request, send_file
from plotly.io.json import to_json_plotly
from werkzeug.exceptions import RequestEntityTooLarge

from . import sizes
from .bitmaps import to_gif, to_png
from .offers import offered
from .scripts import header
from .spreadsheet import to_csv
from .standalone import to_html
from .vectors import to_pdf, to_svg

_MEDIA_TYPES = {
    "csv": "text/csv",
    "gif": "image/gif",
    "html": "text/html",
    "pdf": "application/pdf",
    "png": "image/png",
    "py": "text/x-python",
    "svg": "image/svg+xml",
}


def file_name(title: str, extension: str) -> str:
    """Return a name that suits any file system, a header and LaTeX's \\includegraphics."""
    words = re.findall(r"[a-z0-9]+", title.lower().replace("σ", " sigma ").replace("ρ", " rho "))
    return f"{'-'.join(words)[:80] or 'figure'}.{extension}"


def _download(content: bytes, title: str, extension: str) -> Response:
    response = send_file(
        io.BytesIO(content),
        mimetype=_MEDIA_TYPES[extension],
        as_attachment=True,
        download_name=file_name(title, extension),
    )
    response.headers["Cache-Control"] = "no-store"
    return response


def _title(graph_id: str) -> str:
    return re.sub(r"-(plot|graph)$", "", graph_id)


def _picture(form: str, title: str) -> bytes:
    if form == "gif":
        return to_gif([frame.read() for frame in request.files.getlist("frame")])
    if form == "png":
        return to_png(request.get_data(), sizes.checked(request.args, "dpi"))
    if form == "html":
        return to_html(request.get_data(), title)
    width, height = (sizes.checked(request.args, side) for side in ("width", "height"))
    return (to_pdf if form == "pdf" else to_svg)(request.get_data(), width, height)


def make_blueprint(read_state: Callable[[str], Any]) -> Blueprint:
    """Return the routes. `read_state` turns the query of a page's address into its state."""
    routes = Blueprint("export", __name__, template_folder="templates")

    def state() -> Any:
        return read_state(request.query_string.decode())

    @routes.get("/<graph_id>/menu")
    def menu(graph_id: str) -> str:
        settings = {
            "sizes": {name: asdict(size) for name, size in sizes.SIZES.items()},
            "maxPixels": sizes.MAX_PIXELS,
            "sweepFrames": sizes.SWEEP_FRAMES,
            "sweepPixels": sizes.SWEEP_PIXELS,
        }
        return render_template(
            "export/menu.html", offer=offered(graph_id), settings=settings, limits=sizes.LIMITS
        )

    @routes.post("/<graph_id>/picture/<any(pdf, svg, png, html, gif):form>")
    def picture(graph_id: str, form: str) -> Response:
        request.max_content_length = sizes.MAX_REQUEST_BYTES
        return _download(_picture(form, _title(graph_id)), _title(graph_id), form)

    @routes.get("/<graph_id>/table/<int:position>")
    def table(graph_id: str, position: int) -> Response:
        tables = list(offered(graph_id).tables.items())
        if position >= len(tables):
            abort(404)
        title, make_table = tables[position]
        return _download(to_csv(make_table(state())), title, "csv")

    @routes.get("/<graph_id>/script")
    def script(graph_id: str) -> Response:
        make_script = offered(graph_id).script or abort(404)
        # The prefix keeps a script from taking the name of a module that it imports.
        title = f"reproduce {_title(graph_id)}"
        source = header(file_name(title, "py")) + make_script(state())
        return _download(source.encode(), title, "py")

    @routes.get("/<graph_id>/frame/<int:position>")
    def frame(graph_id: str, position: int) -> Response:
        make_frame = offered(graph_id).sweep
        if make_frame is None or position >= sizes.SWEEP_FRAMES:
            abort(404)
        caption, figure = make_frame(state(), position / (sizes.SWEEP_FRAMES - 1))
        body = to_json_plotly({"caption": caption, "figure": figure})
        return Response(body, mimetype="application/json")

    @routes.errorhandler(ValueError)
    def refuse(error: ValueError) -> Response:
        return Response(str(error), 422, mimetype="text/plain")

    @routes.errorhandler(RequestEntityTooLarge)
    def refuse_large(_: RequestEntityTooLarge) -> Response:
        limit = sizes.MAX_REQUEST_BYTES // 10**6
        return refuse(ValueError(f"The figure is larger than {limit} MB. Try a smaller PNG."))

    return routes
