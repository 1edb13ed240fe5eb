"""Serves the picture behind a data point, for assets/shared/hover-images.js to show on hover."""

import flask
from dash import Dash

from ..common.address import read_query
from ..figures.points import picture
from ..figures.theme import png_bytes
from .data import current_data


def install_routes(app: Dash) -> None:
    @app.server.get(f"{app.config.routes_pathname_prefix}image/<int:row>")
    def image_of_row(row: int) -> flask.Response:
        try:
            images = current_data(read_query(flask.request.query_string.decode())).images
        except ValueError:
            images = None
        if images is None or row >= len(images):
            flask.abort(404)
        return flask.Response(png_bytes(picture(images[row], 0, 1)), mimetype="image/png")
