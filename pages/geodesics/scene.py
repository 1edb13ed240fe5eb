"""One view of the Geodesics page: its curves, and the figure, caption and strips that show them."""

from typing import Any

import numpy as np
from dash import html

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.geodesics import Routes, even_stops
from manifold_core.threads import lazy

from ..common.data import COLOUR, colour_values, current_data, data_spec
from ..common.layout import statistic
from ..common.model import RHO, SIGMA, shown_axes
from ..common.settings import View
from ..figures import geodesics as draw
from ..figures.labelling import labelled
from ..figures.points import picture, point_traces, sample_note
from ..figures.theme import INK, Figure, Trace
from .settings import (
    COMPARED,
    CONTOURS,
    COUNT,
    CURVES,
    DRAW,
    ELLIPSES,
    END,
    PATTERN,
    START,
    STRIP_IMAGES,
    locate,
    terrain,
)

# Plotly redraws every point in every frame of a drag, and the heatmap shows all the data anyway.
MAX_POINTS = 1000
STRIP_LENGTH = 9


class Scene:
    """`kind` is "pair", "sigmas", "fan" or "random". `sigma` overrides the view's own."""

    def __init__(self, view: View, sigma: float | None = None) -> None:
        self.view = view
        self.data = current_data(view)
        self.terrain = terrain(view)
        self.sigma, self.rho = sigma or view[SIGMA], view[RHO]
        self.kind = view[PATTERN] if view[CURVES] == "many" else view[CURVES]
        self.is_pair = view[CURVES] != "many"
        self.a, self.b = locate(view, view[START]), locate(view, view[END])
        self.has_contours = view[CONTOURS] and self.terrain.is_flat

    @lazy
    def rows(self) -> tuple[Integers | None, Integers | None]:
        """The data rows at which the curves start and end; None stands for A or B."""
        if self.is_pair:
            return None, None
        starts, ends = self.terrain.random_rows(self.view[COUNT], self.view[DRAW])
        return (starts if self.kind == "random" else None), ends

    @lazy
    def ends(self) -> tuple[Floats, Floats]:
        starts, ends = self.rows
        X = self.terrain.X
        return self.a if starts is None else X[starts], self.b if ends is None else X[ends]

    @lazy
    def routes(self) -> Routes:
        return self.terrain.routes(self.sigma, self.rho, *self.ends)

    @lazy
    def compared(self) -> list[Routes]:
        sigmas = self.view[COMPARED] if self.kind == "sigmas" else ()
        return [self.terrain.compared_routes(sigma, self.rho, *self.ends) for sigma in sigmas]

    def figure(self) -> Figure:
        terrain, axes, metric = self.terrain, self.terrain.axes, (self.sigma, self.rho, self.a)
        traces = []
        if self.has_contours:
            traces.append(draw.contour_trace(*terrain.distances(*metric)))
        if self.view[ELLIPSES]:
            traces.append(draw.ellipse_trace(terrain.ellipses(*metric)))
        # Among curves told apart by colour, points are coloured only on request.
        is_plain = self.kind == "sigmas" and COLOUR.name not in self.view.address
        colour = None if is_plain else colour_values(self.view)
        traces += point_traces(
            terrain.plane,
            colour,
            most=MAX_POINTS,
            images=self.data.image_shape is not None,
            # An outline keeps blue points apart from the blue beneath them.
            line={"color": INK, "width": 0 if colour is None else 0.6},
        )
        figure = draw.metric_figure(
            terrain.log_volume(*metric),
            [*traces, *self._curve_traces()],
            terrain.window,
            [self.data.axis_names[axis] for axis in axes],
            revision=f"{data_spec(self.view).content_digest} {shown_axes(self.view)}",
            **draw.handles(self._handles(), terrain.bounds, [] if terrain.is_flat else axes),
        )
        return labelled(figure, self.data, axes)

    def caption(self) -> list[Any]:
        routes = self.routes
        if self.is_pair:
            numbers = [
                statistic("Geodesic", f"{routes.length[0]:.4g}"),
                statistic("Straight line", f"{routes.straight_length[0]:.4g}"),
            ]
        else:
            numbers = [
                statistic("Curves", str(len(routes.length))),
                statistic("Median geodesic", f"{np.median(routes.length):.4g}"),
                statistic("Median straight line", f"{np.median(routes.straight_length):.4g}"),
            ]
        lengths = f"Lengths under the metric at σ = {self.sigma:.4g}, ρ = {self.rho:.4g}."
        # A warning takes the hint's place, so that the caption keeps its height during a drag.
        return [
            html.P([*numbers, html.Span(lengths, className="conditions")]),
            html.P([self._warning() or self._hint(), " ", " ".join(self._notes())]),
        ]

    def strips(self) -> Figure:
        """The images at equal steps along the geodesic, and along the straight line."""
        paths = {"Geodesic": self.routes.points[0], "Straight": np.array([self.a, self.b])}
        return draw.strips_figure(
            {
                name: [picture(image, 0, 1) for image in self._images(path)]
                for name, path in paths.items()
            }
        )

    def _images(self, path: Floats) -> Floats:
        stops = even_stops(path, STRIP_LENGTH)
        if self.view[STRIP_IMAGES] == "nearest" and self.data.images is not None:
            return self.data.images[self.terrain.nearest_rows(stops)]
        return self.data.images_at(stops)

    def _curve_traces(self) -> list[Trace]:
        axes, routes = self.terrain.axes, self.routes
        curves = routes.points[..., axes]
        traces = [draw.straight_trace(curves[0, [0, -1]])] if self.is_pair else []
        for other, colour in zip(self.compared, draw.SWEEP_COLOURS, strict=False):
            name = f"σ = {other.sigma:.4g}"
            traces += draw.geodesic_traces(
                other.points[..., axes], other.converged, name, colour, width=2.4
            )
        name = {"pair": "Geodesic", "sigmas": f"σ = {self.sigma:.4g}"}.get(self.kind, "Geodesics")
        width = 4 if self.is_pair else 1.5
        own = draw.geodesic_traces(curves, routes.converged, name, width=width)
        # Their names may change with σ, and a hidden one must stay hidden.
        traces += [trace | {"uid": f"{self.kind} curves"} for trace in own]
        return [*traces, draw.dot_trace(curves[:, [0, -1]].reshape(-1, 2))]

    def _handles(self) -> dict[str, tuple[str, Floats]]:
        axes = self.terrain.axes
        handles = {}
        if self.kind != "random" or self.has_contours or not self.terrain.is_flat:
            handles[START.name] = "A", self.a[axes]
        if self.is_pair:
            handles[END.name] = "B", self.b[axes]
        return handles

    def _warning(self) -> html.Span | None:
        converged = np.concatenate([routes.converged for routes in (self.routes, *self.compared)])
        if converged.all():
            return None
        which = f"{(~converged).sum()} of {len(converged)}" if len(converged) > 1 else "The curve"
        text = f"{which} did not converge (dotted): a shorter path may exist."
        return html.Span(text, className="warning-text")

    def _hint(self) -> str:
        letters = " or ".join(letter for letter, _ in self._handles().values())
        moving = f"Drag {letters}, or click in the plot. " if letters else ""
        return moving + "Travel is cheap where the blue is deep."

    def _notes(self) -> list[str]:
        notes = []
        if not self.terrain.is_flat:
            notes.append(
                f"Curves run through all {self.data.n_dimensions} dimensions between data points, "
                "and are projected here; the blue is a slice through A."
            )
        if count := self.terrain.n_outside:
            notes.append(f"Zoom out to find {count:,} far outlier{'s' * (count > 1)}.")
        return [*notes, sample_note(len(self.terrain.X), MAX_POINTS)]
